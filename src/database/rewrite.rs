//! Sealing a folder and compacting a file are one rewrite: build the next file from a snapshot,
//! catch up with the commits made meanwhile, and hand over between two transactions.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::folder::Opened;
use super::names::{self, HeadName};
use super::seal::{self, Scope, Sealing};
use super::shared::{Form, Shared, State};
use super::{Transaction, walk};
use crate::codec::training::Effort;
use crate::error::{Error, ErrorKind, Result};
use crate::format::FileId;
use crate::format::catalog::{Catalog, LayerSpec, LayerState};
use crate::format::header::Identity;
use crate::format::span::Span;
use crate::parallel::Threads;
use crate::progress::Progress;
use crate::region::cursor::{Cursor, Differences};
use crate::region::draft::Draft;
use crate::region::pack::{self, Packer};
use crate::region::writer::Writer;
use crate::region::{Located, Region};
use crate::storage::{self, Access, Provisional};

/// Catching up goes on outside the writer's lock until no more than this is left for inside it.
const LAST_STRETCH: u64 = 256 << 10;
const CATCH_UP_ROUNDS: usize = 8;

/// The file that is to take the commits next.
struct Next {
    draft: Draft,
    file: Provisional,
    sealed: Vec<Provisional>,
    /// The commit of the old file that it is level with.
    level_with: Arc<Region>,
}

impl Shared {
    /// Says how many bytes were committed meanwhile, which it may have left unsealed or untrimmed.
    pub(super) fn rewrite(
        self: &Arc<Self>,
        scope: Scope,
        threads: Threads,
        progress: &Progress,
    ) -> Result<u64> {
        self.check_writable()?;
        self.check_no_transaction()?;
        let _rewriting = self.rewriting.lock();
        let advance = |chunks: u64| self.check_writable().and_then(|()| progress.advance(chunks));
        advance(0)?;
        self.commit_batches_and_settings()?;
        let started_at = self.head().commit.end;
        let scope = if self.trim_caches()? { scope.max(Scope::Changed) } else { scope };
        let base = {
            let mut tx = Transaction::begin(self)?;
            tx.draft(|_| Ok(()))?;
            self.head()
        };
        let effort = if scope == Scope::Everything { Effort::SMALLEST } else { Effort::STEADY };
        let packer = Packer { effort, threads, advance: &advance };

        let identity = Identity { file: FileId(self.storage.random()), ..base.reader.identity() };
        let (file, handle) =
            Provisional::create(&self.storage, &self.unfinished_path(identity.file))?;
        let mut next = Next {
            draft: Draft::create(handle, identity, threads),
            file,
            sealed: Vec::new(),
            level_with: base,
        };
        let damage = match self.form {
            Form::Folder => self.seal_layers(&mut next, scope, packer, progress)?,
            _ => pack_layers(&mut next, packer, progress).map(|()| None)?,
        };
        if !next.sealed.is_empty() {
            self.folder().sync_regions()?;
        }
        for _ in 0..CATCH_UP_ROUNDS {
            next.catch_up(self.head(), &advance)?;
            next.draft.sync_so_far()?;
            if self.head().commit.end - next.level_with.commit.end <= LAST_STRETCH {
                break;
            }
        }
        advance(0)?;
        let (old, new) = self.hand_over(next)?;
        let meanwhile = old.commit.end - started_at;
        self.rewrites.fetch_add(1, Relaxed);
        self.follow_with_cache(&State::of_commit(old), &State::of_commit(new));
        if self.form == Form::Folder {
            self.collect();
        }
        damage.map_or(Ok(meanwhile), Err)
    }

    /// Trimming and packing see only what is committed.
    fn commit_batches_and_settings(self: &Arc<Self>) -> Result<()> {
        let (tx, head) = (Transaction::begin(self)?, self.head());
        let is_stored = |spec: &Arc<LayerSpec>| head.catalog.layer(spec.id).is_some();
        let have_changed = self.declared.lock().specs.iter().any(is_stored);
        if have_changed { tx.commit() } else { Ok(()) }
    }

    fn unfinished_path(&self, file: FileId) -> PathBuf {
        if self.form == Form::Folder {
            names::unfinished(&self.path, file)
        } else {
            names::single_unfinished(&self.path)
        }
    }

    fn seal_layers(
        self: &Arc<Self>,
        next: &mut Next,
        scope: Scope,
        packer: Packer<'_>,
        progress: &Progress,
    ) -> Result<Option<Error>> {
        let head = &next.level_with;
        let mut plans = Vec::new();
        for layer in &head.catalog.layers {
            plans.push(match seal::plan(head, &layer.spec, scope) {
                Err(error) if error.is_damage() && layer.spec.is_cache() => Default::default(),
                plan => plan?,
            });
        }
        progress.start(plans.iter().flat_map(|plan| plan.values()).map(seal::AreaPlan::work).sum());
        let mut sealing = Sealing { shared: self, head, packer, written: Vec::new(), damage: None };
        for (layer, plan) in head.catalog.layers.iter().zip(&plans) {
            next.draft.declare(&layer.spec);
            sealing.layer(&mut next.draft, &layer.spec, plan)?;
        }
        next.sealed = sealing.written;
        Ok(sealing.damage)
    }

    /// Takes the last commits, and makes the next file the database. Gives the two files, which
    /// hold the same.
    fn hand_over(&self, mut next: Next) -> Result<(Arc<Region>, Arc<Region>)> {
        let folder = self.folder();
        let number = if self.form == Form::Folder {
            folder.list()?.heads().max().map_or(0, |head| head.number) + 1
        } else {
            0
        };
        let name = HeadName { number, file: next.draft.identity().file };

        let mut guard = self.lock_writer()?;
        let writer = &mut *guard.writer;
        writer.check()?;
        let old = writer.region().clone();
        next.catch_up(old.clone(), &|_| Ok(()))?;
        next.draft.complete()?;
        let published = match self.form {
            Form::Folder => folder.publish(next.file, name),
            _ => next.file.publish(&self.path),
        };
        if let Err(error) = &published
            && self.is_surely_unpublished(name)
        {
            return Err(error.clone());
        }
        next.sealed.into_iter().for_each(Provisional::keep);
        writer.stop_unless(published)?;
        // Opening may now find either file, so a commit to one of them could be lost.
        let opened = match self.form {
            Form::Folder => folder
                .confirm(name)
                .and_then(|()| folder.open_head(name, Access::Write))
                .and_then(|opened| {
                    opened
                        .ok_or_else(|| self.error(ErrorKind::Damaged, "the new head has vanished"))
                }),
            _ => self
                .storage
                .sync_folder(storage::parent(&self.path))
                .and_then(|()| Opened::new(self.storage.open(&self.path, Access::Write)?, None)),
        };
        let Opened { file, header, region } = writer.stop_unless(opened)?.just_synced();
        *writer = Writer::new(&self.storage, file, region.clone(), &header, self.options.threads);
        self.publish(|state| state.head = region.clone());
        writer.prepare().map(|()| (old, region))
    }

    /// After an error from the rename, which a disk that is out of reach may have done anyway.
    fn is_surely_unpublished(&self, next: HeadName) -> bool {
        match self.form {
            Form::Folder => matches!(self.storage.kind(&next.path(&self.path)), Ok(None)),
            _ => super::open::open_for_reading(&self.storage, &self.path, self.form)
                .is_ok_and(|opened| opened.header.identity.file != next.file),
        }
    }

    /// Keeps the cache warm: an entry goes to wherever the chunk that it was loaded for has gone.
    fn follow_with_cache(&self, old: &State, new: &State) {
        self.cache.rekey(|record, layer, key| {
            let id_in = |state: &State| {
                self.locate(state, layer, key, |hit| Ok(hit.record_id())).ok().flatten().flatten()
            };
            if record.file() == new.head.reader.id() {
                return Some(record);
            }
            let now = id_in(new);
            if now == Some(record) || id_in(old) == Some(record) { now } else { None }
        });
    }
}

fn pack_layers(next: &mut Next, packer: Packer<'_>, progress: &Progress) -> Result<()> {
    let old = &next.level_with;
    progress.start(
        old.catalog.layers.iter().fold(0, |total, layer| layer.chunks.saturating_add(total)),
    );
    for layer in &old.catalog.layers {
        next.draft.declare(&layer.spec);
        let readable = |found: &Result<_>| {
            !(layer.spec.is_cache() && found.as_ref().is_err_and(Error::is_damage))
        };
        packer.pack(&mut next.draft, &layer.spec, None, || {
            walk::chunks(old, layer.id, Span::All).filter(readable)
        })?;
    }
    Ok(())
}

impl Next {
    /// Copies what has changed between the commit that it is level with and `now`.
    fn catch_up(&mut self, now: Arc<Region>, advance: &dyn Fn(u64) -> Result<()>) -> Result<()> {
        let before = std::mem::replace(&mut self.level_with, now.clone());
        for gone in
            before.catalog.layers.iter().filter(|layer| now.catalog.layer(layer.id).is_none())
        {
            self.draft.drop_layer(gone.id);
        }
        for layer in &now.catalog.layers {
            self.draft.declare(&layer.spec);
            let was = before.catalog.layer(layer.id);
            // A cache layer that was found damaged has started again.
            let same_regions = was.is_none_or(|was| was.regions == layer.regions);
            let copied = same_regions.then(|| self.copy_changes(was, layer, advance));
            if copied.clone().is_none_or(|copied| {
                layer.spec.is_cache() && copied.is_err_and(|error| error.is_damage())
            }) {
                self.draft.clear_layer(layer.id);
                match self.copy_changes(None, layer, advance) {
                    Err(error) if error.is_damage() && layer.spec.is_cache() => {
                        self.draft.clear_layer(layer.id)
                    }
                    copied => copied?,
                }
            } else {
                copied.transpose()?;
            }
        }
        let layers = std::mem::take(&mut self.draft.catalog.layers);
        self.draft.catalog = Catalog { layers, ..now.catalog.clone() };
        Ok(())
    }

    fn copy_changes(
        &mut self,
        was: Option<&LayerState>,
        layer: &LayerState,
        advance: &dyn Fn(u64) -> Result<()>,
    ) -> Result<()> {
        let now = &self.level_with;
        let tree = |layer: Option<&LayerState>| {
            Cursor::new(&now.reader, layer.and_then(|layer| layer.root), Span::All)
        };
        for change in Differences::new(tree(was), tree(Some(layer)), true) {
            let (key, entry) = change?;
            match entry.and_then(|entry| entry.stored()) {
                Some(stored) => pack::carry(
                    &mut self.draft,
                    &layer.spec,
                    key,
                    &Located { region: now.clone(), layer: layer.id, stored },
                )?,
                None => self.draft.remove(layer.id, key)?,
            }
            advance(0)?;
        }
        Ok(())
    }
}
