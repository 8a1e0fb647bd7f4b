//! What every step of upkeep works with: the files' bookkeeping, and how to tell of damage.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::handover::Handover;
use super::look::Tally;
use crate::engine::cache::RecordId;
use crate::engine::codec::training::Effort;
use crate::engine::database::state::{Engine, Wanted, pressure};
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::folder::shelf::ShelfChange;
use crate::engine::folder::sweep::Sweeper;
use crate::engine::folder::{Folder, OnRelease};
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::ledger::Series;
use crate::engine::format::range::KeyRange;
use crate::engine::format::{FileId, LayerId};
use crate::engine::parallel::Threads;
use crate::engine::progress::Progress;
use crate::engine::region::Located;
use crate::engine::region::draft::Draft;
use crate::engine::region::pack::Packer;
use crate::engine::region::writer::Durability;
use crate::engine::storage::Provisional;
use crate::engine::view::{self, View};

/// Where room is short, a region or a head takes at most this share of it.
const ROOM_SHARE: u64 = 8;
/// Shorter regions are made only on request, however short room is.
const SHORT_REGION_LEN: u64 = 1 << 20;
/// A head is copied to free what its readers keep once that comes to this share of it.
const HELD_SHARE: u64 = 4;

/// The files, as far as upkeep knows more of them than the head says.
pub(super) struct UpkeepContext {
    pub(super) engine: Arc<Engine>,
    pub(super) sweeper: Sweeper,
    pub(super) tally: Tally,
    /// The regions that compaction is writing again.
    pub(super) claimed: Option<(LayerId, KeyRange)>,
    /// Regions that could not be read. The background leaves them alone from then on.
    pub(super) unreadable: HashSet<FileId>,
    /// Whether the head on disk is known to be the one in memory, so that files may go.
    is_settled: bool,
}

impl UpkeepContext {
    pub(super) fn new(engine: &Arc<Engine>, sweeper: Sweeper) -> Self {
        Self {
            engine: engine.clone(),
            sweeper,
            tally: Tally::default(),
            claimed: None,
            unreadable: HashSet::new(),
            is_settled: false,
        }
    }

    pub(super) fn folder(&self) -> &Folder {
        self.engine.home.regions()
    }

    pub(super) fn measure_room(&self) {
        self.engine.schedule.measure_room(&self.engine.current.head());
    }

    /// About how long new regions are to be.
    pub(super) fn region_len(&self) -> u64 {
        let fitting = self.engine.schedule.room().map_or(u64::MAX, |room| room / ROOM_SHARE);
        self.engine.options.region_len.min(fitting.max(SHORT_REGION_LEN))
    }

    /// Whether the next head had better carry nothing.
    pub(super) fn is_cramped(&self) -> bool {
        let head_len = self.engine.current.head().commit.end;
        self.engine.schedule.room().is_some_and(|room| head_len > room / ROOM_SHARE)
    }

    /// The length of the replaced regions that stay for as long as the head is read.
    pub(super) fn held_len(&mut self) -> Result<u64> {
        let now = self.engine.current.committed();
        self.sweeper.held_len(self.engine.home.regions(), &now.head, &now.shelf)
    }

    /// Whether readers keep so much that it pays to give them a new head to move on to.
    pub(super) fn is_much_held(&mut self) -> Result<bool> {
        let head_len = self.engine.current.head().commit.end;
        Ok(self.held_len()? > self.engine.options.seal_after.max(head_len / HELD_SHARE))
    }

    pub(super) fn on_release(&self) -> OnRelease {
        let schedule = Arc::downgrade(&self.engine.schedule);
        Arc::new(move || {
            if let Some(schedule) = schedule.upgrade() {
                schedule.request(Wanted { sweep: true, ..Wanted::default() });
            }
        })
    }

    /// Notes durably which files are about to be made.
    pub(super) fn begin_series(&mut self) -> Result<Series> {
        let series = self.sweeper.begin_series(self.engine.home.regions());
        let noted = self.restock(ShelfChange::default(), Vec::new(), |_| Ok(()));
        noted.inspect_err(|_| self.sweeper.end_series(series, true)).map(|()| series)
    }

    /// The handover of a fold: one commit of the new list of regions, and of what `also` changes.
    /// The new `files` must be durable, names and all.
    pub(super) fn restock(
        &mut self,
        change: ShelfChange,
        files: Vec<Provisional>,
        also: impl FnOnce(&mut Draft) -> Result<()>,
    ) -> Result<()> {
        let (engine, on_release) = (self.engine.clone(), self.on_release());
        let shelf = engine.current.committed().shelf.clone();
        let mut notes = self.sweeper.notes(&shelf)?;
        notes
            .retired
            .extend(change.removed.iter().filter(|gone| !gone.is_unknown()).map(|gone| gone.file));

        let mut guard = Handover::begin(&engine)?;
        let old = engine.current.committed();
        debug_assert!(Arc::ptr_eq(&old.shelf, &shelf), "only upkeep changes the list of regions");
        shelf.write(guard.draft()?, notes, &change)?;
        also(guard.draft()?)?;
        // Even after an error the commit may be on disk, so from here on only a sweep deletes them.
        files.into_iter().for_each(Provisional::keep);
        self.is_settled = false;
        guard.amend(Durability::Durable).inspect_err(|_| self.sweeper.want_sweep())?;
        self.sweeper.regions_replaced(&shelf, &change.removed, &on_release);
        if !change.removed.is_empty() {
            guard.writer().confirm()?;
        }
        self.is_settled = true;
        let new = engine.current.committed();
        drop(guard);

        let gone: HashSet<FileId> = change.removed.iter().map(|gone| gone.file).collect();
        self.follow_with_cache(&old, &new, |file| gone.contains(&file));
        Ok(())
    }

    /// Keeps the cache warm: an entry goes to wherever the chunk that it was loaded for has gone.
    pub(super) fn follow_with_cache(
        &self,
        old: &View,
        new: &View,
        is_gone: impl Fn(FileId) -> bool,
    ) {
        self.engine.cache.rekey(is_gone, |record, layer, key| {
            // What cannot be looked up is just not cached any more.
            let id_in = |view: &View| -> Option<RecordId> {
                view.locate(layer, key, |hit| Ok(hit.record_id())).ok()??
            };
            id_in(new).filter(|_| id_in(old) == Some(record))
        });
    }

    /// For a commit that has failed, and may be on disk all the same.
    pub(super) fn doubt_commit(&mut self) {
        self.is_settled = false;
        self.sweeper.want_sweep();
        self.engine.schedule.request(Wanted { sweep: true, ..Wanted::default() });
    }

    /// Deletes what nobody needs any more.
    pub(super) fn sweep(&mut self) -> Result<()> {
        let engine = self.engine.clone();
        let Some(folder) = engine.home.folder().filter(|_| self.sweeper.is_pending()) else {
            return Ok(());
        };
        {
            let mut guard = Handover::begin(&engine)?;
            guard.writer().check()?;
            if !self.is_settled {
                guard.draft()?;
                guard.writer().confirm()?;
                self.is_settled = true;
            }
        }
        let view = engine.current.committed();
        let swept = self.sweeper.sweep(folder, &view.head, &view.shelf);
        engine.schedule.swept(self.sweeper.is_pending());
        swept
    }

    pub(super) fn count_healed(&self, blocks: u64) {
        self.engine.counters.healed_blocks.fetch_add(blocks, Relaxed);
    }
}

/// How one run or compaction is watched, and what it has to report.
pub(super) struct RunMonitor {
    engine: Arc<Engine>,
    pub(super) progress: Progress,
    threads: Threads,
    /// Closing does the sealing that is owed, and so must not stop it.
    outlasts_closing: bool,
    /// Whether chunks that were found lost earlier are reported again.
    reports_old_losses: bool,
    /// The first damage met, and how much there was.
    damage: Mutex<Option<(Error, u64)>>,
}

impl RunMonitor {
    /// For a call that a user has made.
    pub(super) fn of_call(engine: &Arc<Engine>, progress: &Progress) -> Self {
        Self {
            progress: progress.clone(),
            threads: engine.options.threads,
            reports_old_losses: true,
            ..Self::of_background(engine)
        }
    }

    /// One thread, to leave the others to the game.
    pub(super) fn of_background(engine: &Arc<Engine>) -> Self {
        Self {
            engine: engine.clone(),
            progress: Progress::new(),
            threads: Threads::ONE,
            outlasts_closing: false,
            reports_old_losses: false,
            damage: Mutex::default(),
        }
    }

    pub(super) fn of_closing(engine: &Arc<Engine>) -> Self {
        Self {
            threads: engine.options.threads,
            outlasts_closing: true,
            ..Self::of_background(engine)
        }
    }

    /// Writers that have to wait for sealing leave it their share of the processor.
    pub(super) fn threads(&self) -> Threads {
        let options = &self.engine.options;
        let (head, room) = (self.engine.current.head(), self.engine.schedule.room());
        let is_behind = pressure(&head, options.seal_after, room).holds_writers();
        if is_behind { options.threads } else { self.threads }
    }

    /// Counts chunks as done, and fails if the work is to stop.
    pub(super) fn advance(&self, chunks: u64) -> Result<()> {
        if !self.outlasts_closing {
            self.engine.check_writable()?;
        }
        self.progress.advance(chunks)
    }

    pub(super) fn note(&self, error: Error) {
        debug_assert!(error.is_damage());
        log::error!("{error}");
        self.damage.lock().get_or_insert((error, 0)).1 += 1;
    }

    /// Notes damage and goes on. Any other error is one.
    pub(super) fn past_damage<T>(&self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.is_damage() => {
                self.note(error);
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    pub(super) fn note_loss(&self, spec: &LayerSpec, key: &Key, error: &Error) {
        let what = match spec.id.is_internal() {
            true => "a record of history".into(),
            false => view::address(spec, key).to_string(),
        };
        let path = error.path().unwrap_or(self.engine.home.path());
        self.note(Error::at(
            ErrorKind::Damaged,
            path,
            format!("{what} is lost: {}", error.cause()),
        ));
    }

    /// Fails if any damage was met.
    pub(super) fn verdict(&self) -> Result<()> {
        let Some((first, count)) = self.damage.lock().take() else { return Ok(()) };
        let more = if count > 1 {
            format!(", and {} more that verify lists", count - 1)
        } else {
            String::new()
        };
        let cause = format!("{}{more}; all else was sealed", first.cause());
        Err(Error::at(ErrorKind::Damaged, first.path().unwrap_or(self.engine.home.path()), cause))
    }

    /// Runs `work` with a packer. Unless it `counts`, its chunks do not show in the progress.
    pub(super) fn with_packer<T>(
        &self,
        effort: Effort,
        counts: bool,
        work: impl FnOnce(Packer<'_>) -> T,
    ) -> T {
        let advance = |chunks: u64| self.advance(if counts { chunks } else { 0 });
        let on_loss = |spec: &LayerSpec, key: &Key, chunk: &Located, error: &Error| {
            if self.reports_old_losses || !chunk.is_marked_lost() {
                self.note_loss(spec, key, error);
            }
            Ok(())
        };
        work(Packer { effort, threads: self.threads(), advance: &advance, on_loss: &on_loss })
    }
}
