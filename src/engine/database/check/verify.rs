//! Checks every byte that a database depends on, trusting nothing that earlier reads have checked.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::checker::{Checker, Depth, Whereabouts};
use super::damage::Damage;
use super::share::Share;
use crate::engine::database::Database;
use crate::engine::error::{Error, ErrorKind, Result, unless_damaged};
use crate::engine::folder::lines::{self, Company};
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::ledger::Sealed;
use crate::engine::format::span::Span;
use crate::engine::region::Region;
use crate::engine::view::View;
use crate::engine::view::walk::is_masked;

/// What [`Database::verify`] found.
#[derive(Clone, Debug)]
#[must_use = "damage is in the report, not an error"]
#[non_exhaustive]
pub struct VerifyReport {
    /// Region files checked.
    pub files: u64,
    /// Chunks and values checked, older versions that are not yet archived included.
    pub chunks: u64,
    /// What is wrong: the first 2²⁰ findings.
    pub damage: Vec<Damage>,
    /// Region files in the folder that belong to no state of this world, and that no writer will
    /// delete: those of a [line](crate::lines) that was set aside, or that a sync tool has brought
    /// back. They are no damage.
    pub strays: Vec<PathBuf>,
}

impl VerifyReport {
    /// Whether nothing is wrong.
    pub fn is_sound(&self) -> bool {
        self.damage.is_empty()
    }
}

impl Database {
    /// Checks every header, index, record and parity block of the last commit and of the
    /// checkpoints, and decodes every version of every chunk, on several threads. Commits go on
    /// meanwhile. Another [line](crate::lines) of the world in the folder counts as damage.
    ///
    /// ```
    /// # let db = regionstore::Database::in_memory()?;
    /// for damage in db.verify()?.damage {
    ///     eprintln!("{damage}");
    /// }
    /// # Ok::<(), regionstore::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only if the check itself cannot go on. Damage and unreadable files go into the report.
    pub fn verify(&self) -> Result<VerifyReport> {
        self.verify_parts(0..1, 1)
    }

    /// Does a share of [`verify`](Self::verify): recent changes, and some `parts` of the other files,
    /// which are dealt into `of` parts. Parts count round, so `verify_parts(day..day + 1, 28)` each
    /// day checks every file that lives for four weeks.
    ///
    /// # Errors
    /// As for `verify`.
    pub fn verify_parts(&self, parts: Range<u64>, of: u16) -> Result<VerifyReport> {
        let (progress, share) = (&self.progress(), &Share { parts, of: of.into() });
        let engine = self.engine();
        let (now, bucket) = engine.current.afresh();
        let sealed = unless_damaged(now.shelf.all())
            .unwrap_or(None)
            .into_iter()
            .flatten()
            .filter(|sealed| share.has(sealed.file))
            .map(|sealed| sealed.chunks);
        progress.start(
            sealed
                .chain(now.head.catalog.layers.iter().map(|layer| layer.chunks))
                .fold(0, u64::saturating_add),
        );

        let mut checker = Checker::new(engine.options.threads, progress, Depth::Verifying);
        checker.header(&now.head)?;
        if let Some(fresh) = checker.commit(&now, false, share)? {
            checker.old_versions(&fresh, share)?;
        }
        for checkpoint in now.head.catalog.old_checkpoints.iter().rev() {
            let opened = engine.at_old_checkpoint(&now, checkpoint);
            let was_dropped =
                opened.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
            if !was_dropped && let Some(kept) = checker.note(opened, Damage::of_history)? {
                checker.commit(&kept, true, share)?;
            }
        }
        bucket.iter().filter(|_| share.has_part(0)).try_for_each(|world| checker.bucket(world))?;
        let company = engine.home.folder().map(lines::company).transpose();
        let Company { fork, rivals, strays } =
            checker.note(company, Damage::of_file)?.flatten().unwrap_or_default();
        for rival in &rivals {
            let cause = "this head has commits that the current one lacks";
            checker.add(Damage::of_file(&Error::at(ErrorKind::Forked, rival, cause)));
        }
        fork.iter().for_each(|fork| checker.add(Damage::of_file(fork)));
        Ok(VerifyReport {
            files: checker.files.len() as u64,
            chunks: checker.chunks,
            damage: checker.damage,
            strays,
        })
    }
}

impl Checker<'_> {
    /// A commit of a head or single file, and the sealed regions that it lists. Gives it as read
    /// afresh.
    fn commit(
        &mut self,
        view: &View,
        is_history: bool,
        share: &Share,
    ) -> Result<Option<Arc<View>>> {
        let describe = |error: &Error| Damage::of_file(error).in_history_if(is_history);
        let Some(head) = self.note(view.head.afresh(), describe)? else { return Ok(None) };
        let fresh = View::of(head, view.shelf.pool());
        self.blocks(&fresh.head)?;
        self.head(&fresh, is_history)?;
        for sealed in self.note(fresh.shelf.all(), describe)?.into_iter().flatten() {
            if share.has(sealed.file) && !self.files.contains(&sealed.file) {
                self.sealed(&fresh, &sealed, is_history)?;
            }
        }
        Ok(Some(fresh))
    }

    /// A bucket's own index, and the chunks that have been published.
    fn bucket(&mut self, world: &View) -> Result<()> {
        let Some(remote) = &world.remote else { return Ok(()) };
        for spec in world.layers() {
            for gap in world.walk(spec.id, &Span::All).filter_map(|step| step.err()) {
                self.note::<()>(Err(gap.error), |error| {
                    Damage::of_range(error, &spec, &gap.range)
                })?;
            }
            for step in remote.clone().published(0, spec.id, &Span::All) {
                match step {
                    Ok((key, Some(chunk))) => {
                        self.note(chunk.read(), |error| Damage::of_chunk(error, &spec, &key))?;
                        self.chunks += 1;
                    }
                    Err(gap) if !gap.error.is_damage() => return Err(gap.error),
                    _ => {}
                }
                self.progress.advance(0)?;
            }
        }
        Ok(())
    }

    fn sealed(&mut self, view: &View, sealed: &Sealed, is_history: bool) -> Result<()> {
        let layer = view.head.catalog.layer(sealed.layer);
        let is_hidden = layer.is_none_or(|layer| is_masked(layer, &sealed.range));
        if is_hidden && view.head.catalog.history.checkpoints == 0 {
            return Ok(());
        }
        let (spec, is_history) = (
            layer.map_or_else(|| LayerSpec::unnamed(sealed.layer), |layer| layer.spec.clone()),
            is_history || is_hidden,
        );
        let opened =
            view.shelf.pool().folder().open_sealed(view.head.reader.identity().database, sealed);
        let describe =
            |error: &Error| Damage::of_range(error, &spec, &sealed.range).in_history_if(is_history);
        let Some(region) = self.note(opened.map(Arc::<Region>::new), describe)? else {
            return Ok(());
        };
        self.header(&region)?;
        self.blocks(&region)?;
        self.trees(&region, Whereabouts { under: Some((&view.head, &sealed.range)), is_history })
    }
}
