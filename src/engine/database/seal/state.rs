//! Where sealing stands, and how it gets from one phase to the next.
//!
//! ```text
//! Opened ──► Idle ◄──► Running        and from each of them ──► Stopped
//!             ▲           │
//!             └ OutOfRoom ◄
//! ```

use super::context::{RunMonitor, UpkeepContext};
use super::handover::Handover;
use super::plan::Scope;
use super::run::{Outcome, Run, RunOptions};
use crate::engine::database::state::{NextLook, Wanted};
use crate::engine::error::{Error, Result, unless_damaged};
use crate::engine::history::checkpoint::{self, LAST_COMMIT};

/// A head that was too large to copy is tried again once it has grown by this share.
const RETRY_SHARE: u64 = 8;

enum Phase {
    /// It has yet to look for what an earlier opening left undone.
    Opened,
    Idle,
    /// The background is between two steps.
    Running(Box<Task>),
    /// The head is too large to copy. No run starts unasked until it has this length.
    OutOfRoom {
        retry_at: u64,
    },
    /// By closing, or by a panic, after which nothing here can be trusted.
    Stopped(Error),
}

/// A run, and the requests that it answers. They stand again if it does not come to its end.
struct Task {
    run: Run,
    answers: Wanted,
    monitor: RunMonitor,
}

pub(super) struct State {
    pub(super) context: UpkeepContext,
    phase: Phase,
    /// What has been asked for, and no run has taken on.
    wanted: Wanted,
}

impl State {
    pub(super) fn new(context: UpkeepContext) -> Self {
        Self { context, phase: Phase::Opened, wanted: Wanted::default() }
    }

    /// Fails once it has stopped.
    pub(super) fn check(&self) -> Result<()> {
        if let Phase::Stopped(why) = &self.phase { Err(why.clone()) } else { Ok(()) }
    }

    pub(super) fn stop(&mut self, why: Error) {
        self.phase = Phase::Stopped(why);
    }

    /// One step of the background's. Says whether there is another.
    pub(super) fn step(&mut self, wanted: Wanted) -> Result<bool> {
        if wanted.owed || wanted.rescue {
            self.try_again();
        }
        self.wanted.add(wanted);
        if let Some(task) = self.take_task() {
            return self.step_background(task).map(|()| true);
        }
        self.look_back()?;
        let engine = self.context.engine.clone();
        // In the same step as the look, which sweeps that keep being asked for must not put off.
        if std::mem::take(&mut self.wanted.sweep) {
            self.context.sweep().unwrap_or_else(|error| engine.schedule.report(&error));
        }
        if !engine.seals_itself() {
            self.look_again_at(u64::MAX);
            return Ok(false);
        }
        if let Phase::OutOfRoom { retry_at } = self.phase
            && engine.current.head().commit.end < retry_at
        {
            self.look_again_at(retry_at);
            return Ok(false);
        }
        let Some(order) = self.due(engine.options.seal_after)? else { return Ok(false) };
        let (run, answers) = self.begin(order);
        let monitor = RunMonitor::of_background(&engine);
        self.phase = Phase::Running(Box::new(Task { run, answers, monitor }));
        Ok(true)
    }

    /// Takes the rest of the background's steps on this thread.
    pub(super) fn finish_run(&mut self) {
        while let Some(task) = self.take_task() {
            if let Err(error) = self.step_background(task) {
                self.context.engine.schedule.report(&error);
            }
        }
    }

    /// Takes over from the background, whose run is given up.
    pub(super) fn take_over(&mut self) {
        if let Some(task) = self.take_task() {
            task.run.abandon(&mut self.context);
            self.wanted.add(task.answers);
        }
        self.wanted.add(self.context.engine.schedule.take_wanted());
    }

    /// One whole run on this thread.
    pub(super) fn run_to_end(&mut self, order: RunOptions, monitor: &RunMonitor) -> Result<()> {
        self.take_over();
        self.try_again();
        let (mut run, answers) = self.begin(order);
        while let Some(next) = self.step_run(run, &answers, monitor)? {
            run = next;
        }
        Ok(())
    }

    /// Whether closing has to seal.
    pub(super) fn is_owed(&mut self) -> Result<bool> {
        let engine = self.context.engine.clone();
        self.look_back()?;
        let (now, seal_after) = (engine.current.committed(), engine.options.seal_after);
        Ok(engine.seals_itself()
            && (self.wanted.owed || self.context.tally.is_past_bound(&now, seal_after)?))
    }

    /// The run that is called for, if any.
    pub(super) fn due(&mut self, seal_after: u64) -> Result<Option<RunOptions>> {
        self.look_back()?;
        self.context.measure_room();
        let engine = self.context.engine.clone();
        let (now, schedule) = (engine.current.committed(), &engine.schedule);
        let findings = self.context.tally.look(&now, seal_after, schedule.room())?;
        schedule.set_next_look(findings.next);
        let (is_owed, is_rescue) = (self.wanted.owed, std::mem::take(&mut self.wanted.rescue));
        if !findings.is_due && !is_owed && !is_rescue && findings.capped.is_empty() {
            return Ok(None);
        }
        let is_short_of_room = schedule.is_short_of_room();
        // The next head then has nothing to carry, and needs no room.
        let takes_all = is_short_of_room || findings.is_due && self.context.is_cramped();
        // A backup has to send a new head whole, and only extends one that stays. Without sealing in
        // the background no writer waits for a new one, so it can wait until it frees much.
        let can_wait =
            !engine.seals_itself() && !takes_all && now.head.catalog.history.checkpoints > 0;
        Ok(Some(RunOptions {
            changed_layers: findings.capped,
            renews: findings.is_due && !can_wait
                || is_rescue && !is_short_of_room
                || (is_owed || is_rescue) && engine.home.folder().is_none(),
            keeps_patches: !takes_all,
            ..RunOptions::new(if takes_all { Scope::Changed } else { Scope::Due })
        }))
    }

    fn take_task(&mut self) -> Option<Task> {
        match std::mem::replace(&mut self.phase, Phase::Idle) {
            Phase::Running(task) => Some(*task),
            other => {
                self.phase = other;
                None
            }
        }
    }

    fn try_again(&mut self) {
        if let Phase::OutOfRoom { .. } = self.phase {
            self.phase = Phase::Idle;
        }
    }

    fn look_again_at(&self, end: u64) {
        let engine = &self.context.engine;
        let head = engine.current.head().reader.id();
        engine.schedule.set_next_look(NextLook { head, end, changes: u64::MAX });
    }

    /// Finds what an earlier opening did not get to.
    fn look_back(&mut self) -> Result<()> {
        let Phase::Opened = self.phase else { return Ok(()) };
        let now = self.context.engine.current.committed();
        let notes = now.shelf.notes()?;
        if !notes.retired.is_empty() || !notes.series.is_empty() {
            self.context.sweeper.want_sweep();
        }
        self.wanted.sweep |= self.context.sweeper.is_pending();
        let dropped = unless_damaged(now.listed_commits(checkpoint::dropped, 0..=LAST_COMMIT))?;
        // If this opening has dropped them, their run is asked for already.
        self.wanted.rescue |= !self.wanted.owed && dropped.is_some_and(|it| !it.is_empty());
        self.phase = Phase::Idle;
        Ok(())
    }

    fn begin(&mut self, mut order: RunOptions) -> (Run, Wanted) {
        order.changed_layers.extend(&self.wanted.layers);
        (Run::new(order), std::mem::take(&mut self.wanted))
    }

    fn step_background(&mut self, Task { run, answers, monitor }: Task) -> Result<()> {
        let schedule = self.context.engine.schedule.clone();
        match self
            .step_run(run, &answers, &monitor)
            .inspect_err(|_| schedule.look_at_next_commit())?
        {
            Some(run) => self.phase = Phase::Running(Box::new(Task { run, answers, monitor })),
            None => monitor.verdict().unwrap_or_else(|damage| schedule.report(&damage)),
        }
        Ok(())
    }

    /// One step of `run`, with the sweep after it. Gives the run back unless it has ended.
    fn step_run(
        &mut self,
        run: Run,
        answers: &Wanted,
        monitor: &RunMonitor,
    ) -> Result<Option<Run>> {
        let engine = self.context.engine.clone();
        let stepped = run.step(&mut self.context, monitor).and_then(|outcome| match outcome {
            Outcome::Next(run) => Ok(Some(run)),
            Outcome::Done => Ok(None),
            Outcome::TooLarge(error) => {
                let len = engine.current.head().commit.end;
                let growth = engine.options.seal_after.max(len / RETRY_SHARE);
                self.phase = Phase::OutOfRoom { retry_at: len.saturating_add(growth) };
                Err(error)
            }
        });
        if stepped.is_err() {
            self.wanted.add(answers.clone());
        }
        let was_disk_full = stepped.as_ref().is_err_and(Error::is_disk_full);
        if was_disk_full {
            Handover::begin(&engine)?.writer().stop_reserving();
        }
        // Files that cannot be deleted are no reason to stop sealing.
        if let (Err(error), Ok(_)) = (self.context.sweep(), &stepped) {
            engine.schedule.report(&error);
        }
        if !matches!(stepped, Ok(Some(_))) {
            self.context.measure_room();
            engine.schedule.sealed(was_disk_full);
        }
        stepped
    }
}
