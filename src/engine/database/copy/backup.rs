//! Backups: sealed regions are copied once, and a head is extended as the original was.
//!
//! The target changes from one whole backup to the next in a single step, after all that the next
//! needs is on its disk.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::copier::Copier;
use super::descent::Descent;
use super::fill_in::fill_in;
use super::published::add_published;
use crate::engine::database::check::checker::{Checker, Depth, Whereabouts};
use crate::engine::database::state::Engine;
use crate::engine::database::{Backup, BackupReport, Damage, Database, Place, Transaction};
use crate::engine::error::{Error, ErrorKind, Result, unless_damaged};
use crate::engine::folder::backup::Target;
use crate::engine::folder::{Folder, Pool};
use crate::engine::format::header::Role;
use crate::engine::format::ledger::Sealed;
use crate::engine::format::{FileId, Version};
use crate::engine::region::Region;
use crate::engine::region::heal::Mending;
use crate::engine::view::View;
use crate::engine::view::walk::is_masked;

impl Database {
    /// Makes a folder or a [bucket](crate::Bucket) a copy of the database, submitted batches and
    /// checkpoints included, that opens as it is.
    ///
    /// It waits for the writer once, at the start, and then commits go on. A read-only database can
    /// do it beside the writer. Run again it copies only what is new, and if interrupted leaves the
    /// earlier backup whole.
    ///
    /// # Errors
    /// - [`Forked`](ErrorKind::Forked) if `to` has commits that this database lacks, as when this is
    ///   an older copy or someone has played on the backup. Take its state back by backing it up in
    ///   turn, choose another place, or [`replace`](Backup::replace) it.
    /// - [`Unsaved`](ErrorKind::Unsaved) if submitted changes could not be committed first, as on a
    ///   full disk. It counts them, and the last commit is backed up all the same.
    /// - [`Damaged`](ErrorKind::Damaged) if what it is about to copy is, so damage never replaces a
    ///   good backup; see [`Backup::past_damage`].
    /// - [`NotOurs`](ErrorKind::NotOurs) if `to` holds anything but a copy of this database.
    /// - [`Newer`](ErrorKind::Newer) if writing to either takes a later release.
    /// - [`InvalidUse`](ErrorKind::InvalidUse) if `to` is inside the database.
    /// - [`Locked`](ErrorKind::Locked) if a writer or another backup has `to` open.
    /// - [`NotFound`](ErrorKind::NotFound) if the writer has dropped a checkpoint that this reader
    ///   still lists: [`refresh`](Self::refresh), and try again.
    /// - [`Io`](ErrorKind::Io), also if the backup is made and its old files cannot be deleted.
    pub fn backup(&self, to: impl Into<Backup>) -> Result<BackupReport> {
        let (request, engine) = (to.into(), self.engine());
        let refuse = |cause| Err(engine.error(ErrorKind::InvalidUse, cause));
        let (now, unsaved) = last_durable(engine)?;
        let report = match &request.to {
            Place::Path(folder) => self.back_up(now, folder, &request),
            #[cfg(any(feature = "bucket", fuzzing))]
            Place::Bucket(_) if request.goes_past_damage => {
                refuse("only a backup to a folder can go past damage; make one, and send that")
            }
            #[cfg(any(feature = "bucket", fuzzing))]
            Place::Bucket(bucket) => self.send_backup(&now, bucket, request.replaces),
            _ => refuse("a backup goes to a folder or a bucket"),
        }?;
        let Some(Unsaved { changes, cause }) = unsaved else { return Ok(report) };
        let cause = format!(
            "commit {} is backed up, but without {changes} submitted {}, which could not be \
             committed: {}",
            report.commit_number,
            if changes == 1 { "change" } else { "changes" },
            cause.cause()
        );
        Err(engine.error(ErrorKind::Unsaved, cause))
    }

    fn back_up(&self, now: Arc<View>, to: &Path, request: &Backup) -> Result<BackupReport> {
        let (engine, progress) = (self.engine(), &self.progress());
        let (now, bucket) = match engine.current.afresh() {
            (_, None) => (now, None),
            in_bucket => in_bucket,
        };
        let identity = now.head.reader.identity();
        if matches!(identity.role, Role::Sealed { .. }) {
            return Err(engine
                .error(ErrorKind::InvalidUse, "this is one sealed region; back up its folder"));
        }
        now.head.check_understood()?;
        let storage = engine.home.storage().outside(engine.options.mapped);
        if storage.is_inside(to, engine.home.path()) {
            let cause = "this is the database or inside it; choose a folder beside it";
            return Err(Error::at(ErrorKind::InvalidUse, to, cause));
        }
        let target = Target::claim(&storage, to, identity.database)?;
        if !request.replaces {
            let remote = bucket.as_ref().and_then(|world| world.remote.as_ref());
            let published = remote.and_then(|remote| remote.standing().published);
            Descent::of(engine.home.path(), &now.head, published)?.check_folder(&target)?;
        }
        let backup = Run {
            engine,
            copier: Copier { target: &target, progress, files: 0, bytes: 0 },
            goes_past_damage: request.goes_past_damage,
            distrusts_target: target.went_past_damage()?,
            damage: Vec::new(),
        };
        let report = backup.run(&now)?;
        let Some(world) = bucket else { return Ok(report) };
        drop(target);
        add_published(&world, engine.options.threads, storage, to, progress)?;
        Ok(BackupReport { commit_number: world.commit_number(), ..report })
    }
}

/// Submitted changes that a backup lacks. A key that several batches change may count for each.
struct Unsaved {
    changes: u64,
    cause: Error,
}

/// The commit to back up, and what it lacks of that which was submitted before.
fn last_durable(engine: &Arc<Engine>) -> Result<(Arc<View>, Option<Unsaved>)> {
    let unsaved = |cause: Error| {
        let view = engine.current.view();
        let batches = view.waiting.iter().filter(|batch| batch.is_precious());
        let changes = batches.map(|batch| batch.len() as u64).sum();
        (changes > 0).then_some(Unsaved { changes, cause })
    };
    match engine.check_writable().and_then(|()| Transaction::begin(engine)) {
        Ok(mut tx) => {
            // Without a stall, whatever waits was submitted after this began.
            let unsaved = engine.queue.stall().and_then(unsaved);
            tx.guard().writer().flush().map(|()| (engine.current.committed(), unsaved))
        }
        // A writer that has stopped cannot flush, and then a backup matters most. Nor can a reader,
        // or a thread that has a transaction open.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::Closed | ErrorKind::ReadOnly | ErrorKind::InvalidUse
            ) =>
        {
            let unsaved = unsaved(error);
            Ok((engine.current.committed(), unsaved))
        }
        Err(error) => Err(error),
    }
}

struct Run<'a> {
    engine: &'a Arc<Engine>,
    copier: Copier<'a>,
    goes_past_damage: bool,
    /// An earlier run may have copied damage, so the regions that the target has are checked.
    distrusts_target: bool,
    damage: Vec<Damage>,
}

impl Run<'_> {
    fn run(mut self, now: &Arc<View>) -> Result<BackupReport> {
        let target = self.copier.target;
        let head = self.checked_head(now, false)?;
        let mut seen = HashSet::new();
        self.regions(&head, &mut seen, false)?;
        let diverged = self.old_checkpoints(now, &mut seen)?;
        target.folder().sync_regions()?;

        let (mut kept_versions, mut sets_aside) = (0, false);
        let is_sound = self.damage.is_empty();
        let extended = (is_sound && target.is_newest(head.head.reader.id()))
            .then(|| self.copier.extend(&head.head));
        if !extended.transpose()?.flatten().map_or(Ok(false), |copy| copy.point_to(&head.head))? {
            let (copy, file) = self.copier.copy(&head.head)?;
            if !is_sound && let Some(earlier) = target.earlier()? {
                let earlier = View::of(earlier, &Pool::new(target.folder(), None));
                kept_versions = fill_in(target, file, &earlier, self.copier.progress)?;
                let catalog = &earlier.head.catalog;
                let had_checkpoints =
                    catalog.history.checkpoints > 0 || !catalog.old_checkpoints.is_empty();
                let was_filled_in = head.head.version() != Version::One;
                sets_aside = had_checkpoints && !self.distrusts_target || !was_filled_in;
            }
            target.publish_head(copy, head.head.reader.id())?;
        }
        let set_aside = sets_aside.then(|| target.set_aside_earlier()).transpose()?.flatten();
        // Until now, one of these may have been the earlier backup's head.
        for index in diverged {
            self.copy_old_head(now, index)?;
        }
        target.set_went_past_damage(!is_sound)?;
        target.tidy()?;
        let Self { copier: Copier { files, bytes, .. }, damage, .. } = self;
        let report = BackupReport::of(now.commit_number(), files, bytes);
        Ok(BackupReport { damage, kept_versions, set_aside, ..report })
    }

    fn checker(&self) -> Checker<'_> {
        Checker::new(self.engine.options.threads, self.copier.progress, Depth::Copying)
    }

    /// Fails at the first damage, unless it is to go past that.
    fn meet(&mut self, damage: Vec<Damage>) -> Result<()> {
        match damage.first() {
            Some(first) if !self.goes_past_damage => return Err(first.to_error()),
            // Before any of it can be in the target.
            Some(_) => self.copier.target.set_went_past_damage(true)?,
            None => {}
        }
        self.damage.extend(damage);
        Ok(())
    }

    /// The commit as it is to be copied: through its parity, if it is damaged and that may be.
    fn checked_head(&mut self, view: &View, is_history: bool) -> Result<Arc<View>> {
        let check = |head: Arc<Region>| -> Result<(Arc<View>, Vec<Damage>)> {
            let (view, mut checker) = (View::of(head, view.shelf.pool()), self.checker());
            checker.head(&view, is_history)?;
            let is_unlisted = view.shelf.all().map(|all| all.iter().any(Sealed::is_unknown));
            if unless_damaged(is_unlisted)? != Some(false) {
                let error = view.damaged(crate::engine::format::Flaw(
                    "the list of sealed regions is unreadable",
                ));
                checker.damage.push(Damage::of_file(&error).in_history_if(is_history));
            }
            Ok((view, checker.damage))
        };
        let (view, damage) = match view.head.afresh().and_then(check) {
            Ok((_, damage)) if self.goes_past_damage && !damage.is_empty() => {
                check(mended(&view.head)?)?
            }
            Err(error) if self.goes_past_damage && error.is_damage() => check(mended(&view.head)?)?,
            checked => checked?,
        };
        self.meet(damage).map(|()| view)
    }

    /// Copies those that the target lacks.
    fn regions(&mut self, view: &View, seen: &mut HashSet<FileId>, is_history: bool) -> Result<()> {
        let (target, mut wanted) = (self.copier.target, Vec::new());
        for sealed in unless_damaged(view.shelf.all())?
            .into_iter()
            .flatten()
            .filter(|sealed| !sealed.is_unknown())
        {
            let is_sound_there = || {
                self.check_region(target.folder(), view, &sealed, false)
                    .map(|checked| checked.1.is_empty())
            };
            if seen.insert(sealed.file)
                && !(target.has(&sealed)? && (!self.distrusts_target || is_sound_there()?))
            {
                wanted.push(sealed);
            }
        }
        if !is_history {
            self.copier.progress.start(
                wanted
                    .iter()
                    .map(|sealed| sealed.len)
                    .fold(view.head.commit.end, u64::saturating_add),
            );
        }
        for sealed in wanted {
            let folder = view.shelf.pool().folder();
            let (mut region, mut damage) = self.check_region(folder, view, &sealed, false)?;
            if self.goes_past_damage && !damage.is_empty() {
                (region, damage) = self.check_region(folder, view, &sealed, true)?;
            }
            self.meet(damage.into_iter().map(|damage| damage.in_history_if(is_history)).collect())?;
            if let Some(region) = region {
                target.publish_sealed(self.copier.copy(&region)?.0, &sealed)?;
            }
        }
        Ok(())
    }

    /// The region as `folder` has it, if it opens, and what is wrong with it.
    fn check_region(
        &self,
        folder: &Folder,
        view: &View,
        sealed: &Sealed,
        mends: bool,
    ) -> Result<(Option<Arc<Region>>, Vec<Damage>)> {
        let (database, layer) =
            (view.head.reader.identity().database, view.head.catalog.layer(sealed.layer));
        let opened = match mends {
            true => folder.open_mended(database, sealed).map(|mended| mended.0),
            false => folder.open_sealed(database, sealed).map(Arc::new),
        };
        let needed =
            layer.filter(|layer| !layer.spec.is_cache() && !is_masked(layer, &sealed.range));
        match opened {
            Ok(region) => {
                let mut checker = self.checker();
                checker.trees(
                    &region,
                    Whereabouts {
                        under: Some((&view.head, &sealed.range)),
                        is_history: layer.is_none(),
                    },
                )?;
                Ok((Some(region), checker.damage))
            }
            Err(error) if error.is_damage() => Ok((
                None,
                needed
                    .map(|layer| Damage::of_range(&error, &layer.spec, &sealed.range))
                    .into_iter()
                    .collect(),
            )),
            Err(error) => Err(error),
        }
    }

    /// Copies what the checkpoints of format 1 need, with one of them open at a time. Gives those
    /// whose heads have to replace a copy that has gone another way.
    fn old_checkpoints(&mut self, now: &View, seen: &mut HashSet<FileId>) -> Result<Vec<usize>> {
        // Oldest first, so the longest part of each head stays.
        let mut last_in_head = BTreeMap::new();
        for (index, checkpoint) in now.head.catalog.old_checkpoints.iter().enumerate() {
            match self
                .engine
                .at_old_checkpoint(now, checkpoint)
                .and_then(|kept| self.checked_head(&kept, true))
            {
                Ok(kept) => self.regions(&kept, seen, true)?,
                Err(error) if error.is_damage() && self.goes_past_damage => {
                    self.meet(vec![Damage::of_file(&error).in_history_if(true)])?;
                    continue;
                }
                Err(error) => return Err(error),
            }
            last_in_head.insert(checkpoint.head, index);
        }
        last_in_head.remove(&now.head.reader.id());
        let mut diverged = Vec::new();
        for (file, index) in last_in_head {
            if self.copier.target.open_copy(file)?.is_none() {
                self.copy_old_head(now, index)?;
            } else if self.copier.extend(&*self.old_head(now, index)?)?.is_none() {
                diverged.push(index);
            }
        }
        Ok(diverged)
    }

    fn old_head(&self, now: &View, index: usize) -> Result<Arc<Region>> {
        let kept = self.engine.at_old_checkpoint(now, &now.head.catalog.old_checkpoints[index])?;
        if self.goes_past_damage { mended(&kept.head) } else { Ok(kept.head.clone()) }
    }

    fn copy_old_head(&mut self, now: &View, index: usize) -> Result<()> {
        let head = self.old_head(now, index)?;
        self.copier.target.publish_older_head(self.copier.copy(&head)?.0, head.reader.id())
    }
}

fn mended(head: &Arc<Region>) -> Result<Arc<Region>> {
    let head = head.read_by(head.reader.afresh())?;
    Mending::of(&head)?.apply(&head)
}
