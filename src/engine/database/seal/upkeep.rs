//! Who takes the steps: the background, or the caller of `seal`, `compact` or `close`.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};

use super::compact::Compaction;
use super::context::{RunMonitor, UpkeepContext};
use super::fold::Ids;
use super::plan::Scope;
use super::run::RunOptions;
use super::state::State;
use crate::engine::codec::training::Effort;
use crate::engine::database::state::{Engine, Wanted, Worker};
use crate::engine::error::{ErrorKind, Result, unless_damaged};
use crate::engine::folder::sweep::Sweeper;
use crate::engine::format::FileId;
use crate::engine::format::ledger::Sealed;
use crate::engine::progress::Progress;

/// However small a world is, `seal_due` lets its head grow by this much.
const SMALL_WORLD: u64 = 1 << 20;
/// One that is to be dense and has no regions yet gets that form sooner.
const SMALL_DENSE_WORLD: u64 = 64 << 10;
/// A head is compacted in one run if it is all of the world, and below this share of a region.
const SMALL_HEAD_SHARE: u64 = 16;

pub(in crate::engine::database) struct Upkeep {
    pub(super) engine: Arc<Engine>,
    /// Held for a whole compaction, so that there is one at a time.
    pub(super) compacting: Mutex<()>,
    /// Held for a step in the background, for a whole run by a caller, and for a load.
    state: Mutex<State>,
    /// Opening has found files that a crash may have left.
    has_leftovers: AtomicBool,
}

impl Upkeep {
    pub(in crate::engine::database) fn new(engine: &Arc<Engine>, sweeper: Sweeper) -> Arc<Self> {
        let has_leftovers = sweeper.is_pending().into();
        let context = UpkeepContext::new(engine, sweeper);
        // A writer can fill a small disk before the thread has had its first look.
        context.measure_room();
        let state = Mutex::new(State::new(context));
        Arc::new(Self {
            engine: engine.clone(),
            compacting: Mutex::default(),
            state,
            has_leftovers,
        })
    }

    /// The one way to the state. A panic leaves that half updated, so it stops upkeep for good
    /// before anyone else gets there.
    fn with_state<T>(&self, work: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock();
        state.check()?;
        catch_unwind(AssertUnwindSafe(|| work(&mut state))).unwrap_or_else(|panic| {
            let why = self.engine.error(ErrorKind::Closed, "sealing has stopped after a panic");
            self.engine.schedule.report(&why);
            state.stop(why);
            resume_unwind(panic)
        })
    }

    /// Fails once upkeep has stopped.
    pub(in crate::engine::database) fn check(&self) -> Result<()> {
        self.state.lock().check()
    }

    /// Keeps sealing away, unless it is in a step. The caller has the writer, which a step may be
    /// waiting for.
    pub(super) fn try_to_exclude(&self) -> Option<MutexGuard<'_, State>> {
        let mut state = self.state.try_lock().filter(|state| state.check().is_ok())?;
        state.take_over();
        // What it has just taken over is taken up again once the state is let go.
        self.engine.schedule.request(Wanted { look: true, ..Wanted::default() });
        Some(state)
    }

    /// Before the first transaction, which may need the room that one which was cut short took.
    pub(in crate::engine::database) fn clear_leftovers(&self) {
        if self.has_leftovers.swap(false, Relaxed)
            && !self.state.is_locked()
            && let Err(error) = self.with_state(|state| state.context.sweep())
        {
            self.engine.schedule.report(&error);
        }
    }

    pub(super) fn run_to_end(&self, order: RunOptions, monitor: &RunMonitor) -> Result<()> {
        self.with_state(|state| state.run_to_end(order, monitor))
    }

    pub(super) fn between_runs<T>(
        &self,
        work: impl FnOnce(&mut UpkeepContext) -> Result<T>,
    ) -> Result<T> {
        self.with_state(|state| {
            state.finish_run();
            work(&mut state.context)
        })
    }

    /// One whole run on the caller's thread.
    pub(in crate::engine::database) fn seal(
        &self,
        order: RunOptions,
        progress: &Progress,
    ) -> Result<()> {
        let monitor = RunMonitor::of_call(&self.engine, progress);
        self.with_state(|state| {
            state.context.unreadable.clear();
            state.run_to_end(order, &monitor)
        })?;
        monitor.verdict()
    }

    /// The run that the background would make now, if any. A small world with checkpoints gets one
    /// sooner, since its history is whole copies until then, and soon larger than the world.
    pub(in crate::engine::database) fn seal_due(&self, progress: &Progress) -> Result<()> {
        let monitor = RunMonitor::of_call(&self.engine, progress);
        self.with_state(|state| {
            state.finish_run();
            state.take_over();
            let (now, mut seal_after) =
                (self.engine.current.committed(), self.engine.options.seal_after);
            let mut is_to_be_dense = false;
            if now.head.catalog.history.checkpoints > 0 {
                let sealed =
                    now.shelf.sizes()?.values().map(|it| it.len).fold(0, u64::saturating_add);
                seal_after = seal_after.min(sealed.max(SMALL_WORLD));
                is_to_be_dense = sealed == 0 && now.head.catalog.grids().any(|it| it.spec.dense);
                if is_to_be_dense {
                    seal_after = seal_after.min(SMALL_DENSE_WORLD);
                }
            }
            drop(now);
            if let Some(mut order) = state.due(seal_after)? {
                // Layers that are too small for a file get that form only in a new head.
                order.renews |= is_to_be_dense;
                state.run_to_end(order, &monitor)?;
            }
            state.context.sweep().and_then(|()| monitor.verdict())
        })
    }

    /// No step keeps a result that is larger than what it would replace, but for the one that gives
    /// a large head's chunks the files that any sealing would.
    pub(in crate::engine::database) fn compact(&self, progress: &Progress) -> Result<()> {
        let _one_at_a_time = self.compacting.lock();
        let monitor = RunMonitor::of_call(&self.engine, progress);
        let effort = Effort::SMALLEST.only_shrinking();
        let before: HashSet<FileId> = self.regions()?.iter().map(|sealed| sealed.file).collect();
        let is_small = self.engine.current.head().commit.end
            <= self.engine.options.region_len / SMALL_HEAD_SHARE;
        if self.engine.home.folder().is_none() || is_small && before.is_empty() {
            self.shrink_head(&monitor, effort)?;
            return monitor.verdict();
        }
        // First into regions as it is, which is quick, since sealing waits for that. The steps
        // that follow meet any damage in them again.
        let quietly = RunMonitor::of_call(&self.engine, &progress.without_counts());
        let first = RunOptions {
            effort: Effort::LEAST,
            first_file_effort: Some(effort),
            head_effort: Effort::STEADY.only_shrinking(),
            ..RunOptions::new(Scope::Changed)
        };
        self.run_to_end(first, &quietly)?;
        let is_done = |sealed: &Sealed| sealed.is_compacted && !before.contains(&sealed.file);
        self.compact_regions(&monitor, effort, is_done)?;
        monitor.past_damage(quietly.verdict())?;
        let quietly = RunMonitor::of_call(&self.engine, &progress.without_counts());
        let last = |head_effort| RunOptions { head_effort, ..RunOptions::new(Scope::Due) };
        self.renew_smaller(&quietly, effort, last)?;
        monitor.past_damage(quietly.verdict())?;
        monitor.verdict()
    }

    /// Seals with an `effort` that only shrinks. Other sealing waits for all of it.
    fn shrink_head(&self, monitor: &RunMonitor, effort: Effort) -> Result<()> {
        let order =
            |effort| RunOptions { effort, head_effort: effort, ..RunOptions::new(Scope::Changed) };
        self.renew_smaller(monitor, effort, order)
    }

    fn renew_smaller(
        &self,
        monitor: &RunMonitor,
        effort: Effort,
        order: impl Fn(Effort) -> RunOptions,
    ) -> Result<()> {
        let head = self.engine.current.head().reader.id();
        self.run_to_end(order(effort), monitor)?;
        if self.engine.current.head().reader.id() == head {
            // What is in it was compressed better before, but its garbage can still go.
            self.run_to_end(order(Effort::STEADY.only_shrinking()), monitor)?;
        }
        Ok(())
    }

    /// If their list is damaged, the runs of sealing report that.
    fn regions(&self) -> Result<Vec<Sealed>> {
        Ok(unless_damaged(self.engine.current.committed().shelf.all())?.unwrap_or_default())
    }

    pub(super) fn compact_regions(
        &self,
        monitor: &RunMonitor,
        effort: Effort,
        is_done: impl Fn(&Sealed) -> bool,
    ) -> Result<()> {
        let (spared, regions): (Vec<_>, Vec<_>) = self.regions()?.into_iter().partition(is_done);
        monitor
            .progress
            .start(regions.iter().map(|sealed| sealed.chunks).fold(0, u64::saturating_add));
        if regions.is_empty() {
            return Ok(());
        }
        let mut ids = Ids::new(self.between_runs(UpkeepContext::begin_series)?);
        let mut compaction =
            Compaction::new(effort, spared.iter().map(|sealed| sealed.file).collect());
        let mut step = || {
            let Some(claim) = self.between_runs(|context| compaction.claim(context))? else {
                return Ok(false);
            };
            let written = catch_unwind(AssertUnwindSafe(|| claim.write(monitor, &mut ids)));
            self.between_runs(|context| {
                // The claim and the series would stay for ever, so this panic stops upkeep too.
                let written = written.unwrap_or_else(|panic| resume_unwind(panic));
                compaction.hand_over(context, monitor, claim, written)?;
                context.sweep().map(|()| true)
            })
        };
        let ended = std::iter::repeat_with(&mut step)
            .find(|stepped| !matches!(stepped, Ok(true)))
            .transpose();
        self.with_state(|state| {
            state.context.sweeper.end_series(ids.series, ended.is_ok());
            ended.map(drop)
        })
    }

    /// For closing, once the background has stopped: the sealing that is owed, and a last sweep.
    pub(in crate::engine::database) fn finish(&self) -> Result<()> {
        let _no_compaction = self.compacting.lock();
        self.with_state(|state| {
            state.take_over();
            if !self.engine.lock_writer()?.writer().has_written() {
                return Ok(());
            }
            let monitor = RunMonitor::of_closing(&self.engine);
            if state.is_owed()?
                && let Some(order) = state.due(self.engine.options.seal_after)?
            {
                state.run_to_end(order, &monitor)?;
            }
            state.context.sweep().and_then(|()| monitor.verdict())
        })
    }

    /// Lets go of the head, which the sweeper pins. Snapshots keep the pin, against the next writer.
    pub(in crate::engine::database) fn release(&self) {
        let (_no_compaction, mut state) = (self.compacting.lock(), self.state.lock());
        if let Err(error) = state.context.sweeper.hold_pin(state.context.folder()) {
            self.engine.schedule.report(&error);
        }
        state.stop(self.engine.closed());
        (state.context.sweeper, state.context.tally) = Default::default();
    }
}

impl Worker for Upkeep {
    fn step(&self, wanted: Wanted) -> Result<bool> {
        self.with_state(|state| state.step(wanted))
    }
}
