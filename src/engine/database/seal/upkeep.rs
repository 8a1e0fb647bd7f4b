//! Who takes the steps: the background, or the caller of `seal`, `compact` or `close`.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::compact::Compaction;
use super::context::{RunMonitor, UpkeepContext};
use super::fold::Ids;
use super::look::Tally;
use super::plan::Scope;
use super::run::{Run, RunOptions};
use crate::engine::codec::training::Effort;
use crate::engine::database::state::{Engine, NextLook, Wanted, Worker};
use crate::engine::error::{Result, unless_damaged};
use crate::engine::folder::sweep::Sweeper;
use crate::engine::format::FileId;
use crate::engine::format::ledger::Sealed;
use crate::engine::history::checkpoint::{self, LAST_COMMIT};
use crate::engine::progress::Progress;

/// However small a world is, `seal_due` lets its head grow by this much.
const SMALL_WORLD: u64 = 1 << 20;
/// A head is compacted in one run if it is all of the world, and below this share of a region.
const SMALL_HEAD_SHARE: u64 = 16;

pub(in crate::engine::database) struct Upkeep {
    engine: Arc<Engine>,
    /// Held for a whole compaction, so that there is one at a time.
    compacting: Mutex<()>,
    /// Held for a step in the background, and for a whole run by a caller.
    state: Mutex<State>,
}

struct State {
    context: UpkeepContext,
    /// The run that the background is at.
    run: Option<(Run, RunMonitor)>,
    /// What has been asked for and not yet done.
    wanted: Wanted,
    tally: Tally,
    /// Whether this opening has looked for what an earlier one left undone.
    has_looked: bool,
}

impl Upkeep {
    pub(in crate::engine::database) fn new(engine: &Arc<Engine>, sweeper: Sweeper) -> Arc<Self> {
        let context = UpkeepContext::new(engine, sweeper);
        let state = State {
            context,
            run: None,
            wanted: Wanted::default(),
            tally: Tally::default(),
            has_looked: false,
        };
        Arc::new(Self {
            engine: engine.clone(),
            compacting: Mutex::default(),
            state: Mutex::new(state),
        })
    }

    /// One whole run on the caller's thread.
    pub(in crate::engine::database) fn seal(
        &self,
        order: RunOptions,
        progress: &Progress,
    ) -> Result<()> {
        let (monitor, mut state) = (RunMonitor::of_call(&self.engine, progress), self.state.lock());
        state.context.unreadable.clear();
        state.run_to_end(order, &monitor)?;
        monitor.verdict()
    }

    /// The run that the background would make now, if any. A small world with checkpoints gets one
    /// sooner, since its history is whole copies until then, and soon larger than the world.
    pub(in crate::engine::database) fn seal_due(&self, progress: &Progress) -> Result<()> {
        let (monitor, mut state) = (RunMonitor::of_call(&self.engine, progress), self.state.lock());
        state.finish_run();
        state.wanted.add(self.engine.schedule.take_wanted());
        let (now, mut seal_after) =
            (self.engine.current.committed(), self.engine.options.seal_after);
        if now.head.catalog.history.checkpoints > 0 {
            let sealed = now.shelf.sizes()?.values().map(|it| it.len).fold(0, u64::saturating_add);
            seal_after = seal_after.min(sealed.max(SMALL_WORLD));
        }
        drop(now);
        if let Some(order) = state.due_after(seal_after)? {
            state.run_to_end(order, &monitor)?;
        }
        state.context.sweep().and_then(|()| monitor.verdict())
    }

    pub(in crate::engine::database) fn compact(&self, progress: &Progress) -> Result<()> {
        let _one_at_a_time = self.compacting.lock();
        let monitor = RunMonitor::of_call(&self.engine, progress);
        let last = RunOptions { head_effort: Effort::SMALLEST, ..RunOptions::new(Scope::Due) };
        let head_len = self.engine.current.head().commit.end;
        if self.engine.home.folder().is_none() {
            self.state.lock().run_to_end(last, &monitor)?;
        } else if head_len <= self.engine.options.region_len() / SMALL_HEAD_SHARE
            && self.regions()?.is_empty()
        {
            // A file of its own may cost a layer more than compressing saves.
            self.shrink_head(&monitor, Effort::SMALLEST.only_shrinking())?;
        } else {
            // First into regions as it is, which is quick, since sealing waits for that. The steps
            // that follow meet any damage in them again.
            let quietly = RunMonitor::of_call(&self.engine, &progress.without_counts());
            self.state.lock().run_to_end(
                RunOptions { effort: Effort::LEAST, ..RunOptions::new(Scope::Changed) },
                &quietly,
            )?;
            self.compact_regions(&monitor, Effort::SMALLEST, |_| false)?;
            monitor.past_damage(quietly.verdict())?;
            let quietly = RunMonitor::of_call(&self.engine, &progress.without_counts());
            self.state.lock().run_to_end(last, &quietly)?;
            monitor.past_damage(quietly.verdict())?;
        }
        monitor.verdict()
    }

    pub(in crate::engine::database) fn compact_quick(&self, progress: &Progress) -> Result<()> {
        let _one_at_a_time = self.compacting.lock();
        let monitor = RunMonitor::of_call(&self.engine, progress);
        let before: HashSet<FileId> = self.regions()?.iter().map(|sealed| sealed.file).collect();
        self.shrink_head(&monitor, Effort::QUICK)?;
        let is_done = |sealed: &Sealed| sealed.is_compacted || !before.contains(&sealed.file);
        self.compact_regions(&monitor, Effort::QUICK, is_done).and_then(|()| monitor.verdict())
    }

    /// Seals with an `effort` that only shrinks. Other sealing waits for all of it.
    fn shrink_head(&self, monitor: &RunMonitor, effort: Effort) -> Result<()> {
        let with =
            |effort| RunOptions { effort, head_effort: effort, ..RunOptions::new(Scope::Changed) };
        let head = self.engine.current.head().reader.id();
        self.state.lock().run_to_end(with(effort), monitor)?;
        if self.engine.current.head().reader.id() == head {
            // What is in it was compressed better before, but its garbage can still go.
            self.state.lock().run_to_end(with(Effort::STEADY.only_shrinking()), monitor)?;
        }
        Ok(())
    }

    /// If their list is damaged, the runs of sealing report that.
    fn regions(&self) -> Result<Vec<Sealed>> {
        Ok(unless_damaged(self.engine.current.committed().shelf.all())?.unwrap_or_default())
    }

    fn compact_regions(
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
        let between_runs = || {
            let mut state = self.state.lock();
            state.finish_run();
            state
        };
        let mut ids = Ids::new(between_runs().context.begin_series()?);
        let mut compaction =
            Compaction::new(effort, spared.iter().map(|sealed| sealed.file).collect());
        let mut step = || {
            let Some(claim) = compaction.claim(&mut between_runs().context)? else {
                return Ok(false);
            };
            let written = claim.write(monitor, self.engine.options.region_len(), &mut ids);
            let context = &mut between_runs().context;
            compaction.hand_over(context, monitor, claim, written)?;
            context.sweep().map(|()| true)
        };
        let ended = std::iter::repeat_with(&mut step)
            .find(|stepped| !matches!(stepped, Ok(true)))
            .transpose();
        self.state.lock().context.sweeper.end_series(ids.series, ended.is_ok());
        ended.map(drop)
    }

    /// For closing, once the background has stopped: the sealing that is owed, and a last sweep.
    pub(in crate::engine::database) fn finish(&self) -> Result<()> {
        let (_no_compaction, mut state) = (self.compacting.lock(), self.state.lock());
        let state = &mut *state;
        if let Some((run, _)) = state.run.take() {
            state.wanted.add(run.abandon(&mut state.context));
        }
        state.wanted.add(self.engine.schedule.take_wanted());
        if !self.engine.lock_writer()?.writer().has_written() {
            return Ok(());
        }
        state.look_back()?;
        let seal_after = self.engine.options.seal_after;
        let is_owed = self.engine.seals_itself()
            && (state.wanted.owed
                || state.tally.is_past_bound(&self.engine.current.committed(), seal_after)?);
        let monitor = RunMonitor::of_closing(&self.engine);
        if is_owed && let Some(order) = state.due()? {
            state.run_to_end(order, &monitor)?;
        }
        state.context.sweep().and_then(|()| monitor.verdict())
    }

    /// Lets go of the head, which the sweeper pins.
    pub(in crate::engine::database) fn release(&self) {
        let (_no_compaction, mut state) = (self.compacting.lock(), self.state.lock());
        state.run = None;
        (state.context.sweeper, state.tally) = Default::default();
    }
}

impl Worker for Upkeep {
    fn step(&self, wanted: Wanted) -> Result<bool> {
        let mut state = self.state.lock();
        state.wanted.add(wanted);
        if state.run.is_some() {
            return state.step_background().map(|()| true);
        }
        state.look_back()?;
        if std::mem::take(&mut state.wanted.sweep) {
            return state.context.sweep().map(|()| true);
        }
        if !self.engine.seals_itself() {
            self.engine.schedule.set_next_look(NextLook {
                head: self.engine.current.head().reader.id(),
                end: u64::MAX,
                changes: u64::MAX,
            });
            return Ok(false);
        }
        let order = state.due()?;
        state.run = order.map(|order| (Run::new(order), RunMonitor::of_background(&self.engine)));
        Ok(state.run.is_some())
    }
}

impl State {
    /// Finds what an earlier opening did not get to.
    fn look_back(&mut self) -> Result<()> {
        if self.has_looked {
            return Ok(());
        }
        let now = self.context.engine.current.committed();
        let notes = now.shelf.notes()?;
        if !notes.retired.is_empty() || !notes.series.is_empty() {
            self.context.sweeper.want_sweep();
        }
        self.wanted.sweep |= self.context.sweeper.is_pending();
        let dropped = unless_damaged(now.listed_commits(checkpoint::dropped, 0..=LAST_COMMIT))?;
        self.wanted.rescue |= dropped.is_some_and(|dropped| !dropped.is_empty());
        self.has_looked = true;
        Ok(())
    }

    /// The run that is called for, if any.
    fn due(&mut self) -> Result<Option<RunOptions>> {
        self.due_after(self.context.engine.options.seal_after)
    }

    fn due_after(&mut self, seal_after: u64) -> Result<Option<RunOptions>> {
        self.look_back()?;
        let engine = &self.context.engine;
        let findings = self.tally.look(&engine.current.committed(), seal_after)?;
        engine.schedule.set_next_look(findings.next);
        self.wanted.look = false;
        let (is_rescue, is_short_of_room) =
            (std::mem::take(&mut self.wanted.rescue), engine.schedule.is_short_of_room());
        let is_called_for =
            findings.is_due || self.wanted.owed || is_rescue || !findings.capped.is_empty();
        Ok(is_called_for.then(|| RunOptions {
            changed_layers: &self.wanted.layers | &findings.capped,
            renews: findings.is_due || is_rescue && !is_short_of_room,
            // The next head then has nothing to carry, and needs no room.
            ..RunOptions::new(if is_short_of_room { Scope::Changed } else { Scope::Due })
        }))
    }

    /// One step of `run`, with the sweep after it. Says whether there is another.
    fn step(&mut self, run: &mut Run, monitor: &RunMonitor) -> Result<bool> {
        let engine = self.context.engine.clone();
        let head = engine.current.head().reader.id();
        let stepped = run.step(&mut self.context, monitor);
        if engine.current.head().reader.id() != head {
            self.tally = Tally::after(None, run.untrimmed);
        } else if let Some(base) = run.kept_head_at.take() {
            self.tally = Tally::after(Some(base), run.untrimmed);
        }
        let was_disk_full = stepped.as_ref().is_err_and(crate::Error::is_disk_full);
        if was_disk_full {
            engine.lock_writer()?.writer().stop_reserving();
        }
        if !matches!(stepped, Ok(true)) {
            engine.schedule.sealed(was_disk_full);
        }
        // Files that cannot be deleted are no reason to stop sealing.
        if let Err(error) =
            self.context.sweep().or_else(|error| if stepped.is_err() { Ok(()) } else { Err(error) })
        {
            engine.schedule.report(&error);
        }
        stepped
    }

    fn step_background(&mut self) -> Result<()> {
        let Some((mut run, monitor)) = self.run.take() else { return Ok(()) };
        if !run.has_begun() {
            run.takes_on(std::mem::take(&mut self.wanted));
        }
        match self.step(&mut run, &monitor) {
            Ok(true) => self.run = Some((run, monitor)),
            Ok(false) => {
                if let Err(damage) = monitor.verdict() {
                    self.context.engine.schedule.report(&damage);
                }
            }
            Err(error) => {
                self.wanted.add(run.taken_on());
                self.context.engine.schedule.look_at_next_commit();
                return Err(error);
            }
        }
        Ok(())
    }

    /// Takes the rest of the background's steps on this thread.
    fn finish_run(&mut self) {
        while self.run.is_some() {
            if let Err(error) = self.step_background() {
                self.context.engine.schedule.report(&error);
            }
        }
    }

    fn run_to_end(&mut self, order: RunOptions, monitor: &RunMonitor) -> Result<()> {
        let mut run = Run::new(order);
        if let Some((background, _)) = self.run.take() {
            self.wanted.add(background.abandon(&mut self.context));
        }
        self.wanted.add(self.context.engine.schedule.take_wanted());
        run.takes_on(std::mem::take(&mut self.wanted));
        while self.step(&mut run, monitor).inspect_err(|_| self.wanted.add(run.taken_on()))? {}
        Ok(())
    }
}
