//! When upkeep runs: what is wanted of it, the thread that takes its steps, and holding back
//! writers that outrun it. What a step does is the [`Worker`]'s business.
//!
//! The thread sleeps until something is wanted. It looks at a clock only to pause after a failure,
//! and while files wait for another process's readers.

mod pressure;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
pub(in crate::engine::database) use pressure::pressure;

use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::{FileId, LayerId};
use crate::engine::region::Region;

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Another process's readers leave without a word, so commits look for that this often. Without
/// commits the thread does, ever more seldom.
const SWEEP_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone, Default, PartialEq, Eq)]
pub(in crate::engine::database) struct Wanted {
    /// A look at whether sealing is due.
    pub(in crate::engine::database) look: bool,
    pub(in crate::engine::database) sweep: bool,
    /// Sealing, due or not, since something has been dropped. Closing waits for it.
    pub(in crate::engine::database) owed: bool,
    /// Layers of which every changed region is to be written again.
    pub(in crate::engine::database) layers: BTreeSet<LayerId>,
    /// Sealing, since a commit has failed for a cause that it may take away.
    pub(in crate::engine::database) rescue: bool,
}

impl Wanted {
    pub(in crate::engine::database) fn add(&mut self, more: Self) {
        self.look |= more.look;
        self.sweep |= more.sweep;
        self.owed |= more.owed;
        self.rescue |= more.rescue;
        self.layers.extend(more.layers);
    }
}

/// The commit at which upkeep wants its next look: the first to reach either mark.
#[derive(Clone, Copy)]
pub(in crate::engine::database) struct NextLook {
    pub(in crate::engine::database) head: FileId,
    pub(in crate::engine::database) end: u64,
    pub(in crate::engine::database) changes: u64,
}

pub(in crate::engine::database) trait Worker: Send + Sync {
    /// Takes note of `wanted`, and does one step. Says whether there is another to do.
    fn step(&self, wanted: Wanted) -> Result<bool>;
}

#[derive(Default)]
pub(in crate::engine::database) struct Schedule {
    inner: Mutex<Inner>,
    changed: Condvar,
    /// Not set where a test takes the steps itself.
    worker: OnceLock<Weak<dyn Worker>>,
}

/// What the thread is at.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Activity {
    #[default]
    Idle,
    /// A step is being taken, or another is to follow.
    Busy,
    /// After a failure.
    Paused,
    Stopped,
}

#[derive(Default)]
struct Inner {
    wanted: Wanted,
    activity: Activity,
    next_look: Option<NextLook>,
    /// Set while files wait for readers: when that was last looked at.
    swept_at: Option<Instant>,
    /// How often the thread has looked for them since the last commit did.
    idle_sweeps: u32,
    /// What the head and the free part of its drive had together between runs.
    room: Option<u64>,
    /// Bytes that writers may append past the limit, since sealing is getting on.
    credit: u64,
    /// The disk was full, so writers leave what room there is to sealing.
    is_short_of_room: bool,
    /// Counts steps and grants of credit, so that a waiting writer misses none.
    turns: u64,
    pause: Option<Duration>,
    thread: Option<JoinHandle<()>>,
    failure: Option<Error>,
}

impl Inner {
    fn has_work(&self) -> bool {
        match self.activity {
            Activity::Idle => self.wanted != Wanted::default(),
            Activity::Busy => true,
            Activity::Paused | Activity::Stopped => false,
        }
    }

    fn is_stopped(&self) -> bool {
        self.activity == Activity::Stopped
    }

    fn turn_to(&mut self, activity: Activity) {
        if !self.is_stopped() {
            self.activity = activity;
        }
    }
}

impl Schedule {
    pub(in crate::engine::database) fn set_worker(&self, worker: Weak<dyn Worker>) {
        self.worker.get_or_init(|| worker);
    }

    pub(in crate::engine::database) fn request(self: &Arc<Self>, wanted: Wanted) {
        self.want(&mut self.inner.lock(), wanted);
    }

    fn want(self: &Arc<Self>, inner: &mut Inner, wanted: Wanted) {
        inner.wanted.add(wanted);
        if let Some(worker) =
            self.worker.get().filter(|_| inner.thread.is_none() && !inner.is_stopped())
        {
            let (schedule, worker) = (self.clone(), worker.clone());
            let builder = std::thread::Builder::new().name("regionstore-seal".into());
            match builder.spawn(move || schedule.work(&worker)) {
                Ok(thread) => inner.thread = Some(thread),
                Err(error) => {
                    let cause = format!("cannot start the thread that seals: {error}");
                    inner.failure.get_or_insert(Error::new(ErrorKind::Io, cause));
                }
            }
        }
        self.changed.notify_all();
    }

    /// It compares a few numbers, whatever the size of the world.
    pub(in crate::engine::database) fn after_commit(self: &Arc<Self>, head: &Region) {
        let inner = &mut *self.inner.lock();
        let look = inner.next_look.is_none_or(|next| {
            next.head != head.reader.id()
                || head.commit.end >= next.end
                || head.catalog.changes >= next.changes
        });
        let sweep = inner
            .swept_at
            .take_if(|at| self.worker.get().is_none() || at.elapsed() >= SWEEP_EVERY)
            .is_some();
        if sweep {
            inner.idle_sweeps = 0;
        }
        if sweep || look && !inner.wanted.look {
            self.want(inner, Wanted { look, sweep, ..Wanted::default() });
        }
    }

    pub(in crate::engine::database) fn after_failed_commit(self: &Arc<Self>, error: &Error) {
        if error.is_damage() || error.is_disk_full() {
            let inner = &mut *self.inner.lock();
            inner.is_short_of_room |= error.is_disk_full();
            self.want(inner, Wanted { rescue: true, ..Wanted::default() });
        }
    }

    pub(in crate::engine::database) fn set_next_look(&self, next: NextLook) {
        self.inner.lock().next_look = Some(next);
    }

    pub(in crate::engine::database) fn look_at_next_commit(&self) {
        self.inner.lock().next_look = None;
    }

    pub(in crate::engine::database) fn swept(&self, is_pending: bool) {
        let mut inner = self.inner.lock();
        inner.swept_at = is_pending.then(Instant::now);
        if !is_pending {
            inner.idle_sweeps = 0;
        }
        self.changed.notify_all();
    }

    pub(in crate::engine::database) fn room(&self) -> Option<u64> {
        self.inner.lock().room
    }

    /// Not during a run, whose copies take room only for a while.
    pub(in crate::engine::database) fn measure_room(&self, head: &Region) {
        let free = head.reader.file().and_then(|file| file.free_room());
        self.inner.lock().room = free.map(|free| free.saturating_add(head.commit.end));
    }

    pub(in crate::engine::database) fn is_short_of_room(&self) -> bool {
        self.inner.lock().is_short_of_room
    }

    /// Writers that wait may append a quarter of the `bytes` that sealing has just dealt with.
    pub(in crate::engine::database) fn got_on(&self, bytes: u64) {
        let mut inner = self.inner.lock();
        (inner.credit, inner.turns) = (inner.credit.saturating_add(bytes / 4), inner.turns + 1);
        self.changed.notify_all();
    }

    /// For the end of a run of sealing.
    pub(in crate::engine::database) fn sealed(&self, was_disk_full: bool) {
        let mut inner = self.inner.lock();
        (inner.credit, inner.is_short_of_room, inner.turns) = (0, was_disk_full, inner.turns + 1);
        self.changed.notify_all();
    }

    /// Holds a writer back while the head is far past due and upkeep is at work on it. Where a
    /// test takes the steps, it says whether the writer would have to wait.
    pub(in crate::engine::database) fn hold_back(
        self: &Arc<Self>,
        head: impl Fn() -> Arc<Region>,
        seal_after: u64,
    ) -> bool {
        let mut has_asked = false;
        loop {
            let (turns, is_short_of_room, room) = {
                let inner = self.inner.lock();
                (inner.turns, inner.is_short_of_room, inner.room)
            };
            let head = head();
            let excess = pressure(&head, seal_after, room).excess;
            if excess == 0 && !is_short_of_room {
                return false;
            }
            if !std::mem::replace(&mut has_asked, true) {
                self.after_commit(&head);
            }
            drop(head);
            let mut inner = self.inner.lock();
            if !inner.has_work() || excess <= inner.credit && !inner.is_short_of_room {
                return false;
            }
            if inner.thread.is_none() {
                return true;
            }
            if inner.turns == turns {
                self.changed.wait(&mut inner);
            }
        }
    }

    fn work(&self, worker: &Weak<dyn Worker>) {
        let mut inner = self.inner.lock();
        while !inner.is_stopped() {
            if !inner.has_work() {
                self.sleep(&mut inner);
                continue;
            }
            let has_failed = MutexGuard::unlocked(&mut inner, || {
                worker.upgrade().is_none_or(|worker| self.take_step(&*worker).is_err())
            });
            if has_failed {
                let pause = inner.pause.map_or(FIRST_PAUSE, |last| LONGEST_PAUSE.min(last * 2));
                inner.pause = Some(pause);
                inner.turn_to(Activity::Paused);
                self.changed.notify_all();
                self.changed.wait_while_for(&mut inner, |inner| !inner.is_stopped(), pause);
                inner.turn_to(Activity::Idle);
            } else if inner.activity == Activity::Idle {
                inner.pause = None;
            }
        }
    }

    fn sleep(&self, inner: &mut MutexGuard<'_, Inner>) {
        let patience = SWEEP_EVERY.saturating_mul(2u32.saturating_pow(inner.idle_sweeps));
        if inner.swept_at.is_none() {
            self.changed.wait(inner);
        } else if self.changed.wait_for(inner, patience).timed_out() {
            (inner.wanted.sweep, inner.idle_sweeps) = (true, inner.idle_sweeps + 1);
        }
    }

    /// Has `worker` take one step, if anything is wanted. Says whether something was.
    pub(in crate::engine::database) fn take_step(&self, worker: &dyn Worker) -> Result<bool> {
        let wanted = {
            let mut inner = self.inner.lock();
            if !inner.has_work() {
                return Ok(false);
            }
            inner.activity = Activity::Busy;
            std::mem::take(&mut inner.wanted)
        };
        // Writers must not wait for ever for a thread that has died.
        let stepped =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| worker.step(wanted)));
        let stepped =
            stepped.unwrap_or_else(|_| Err(Error::new(ErrorKind::Closed, "sealing panicked")));
        let mut inner = self.inner.lock();
        inner.turn_to(if matches!(stepped, Ok(true)) { Activity::Busy } else { Activity::Idle });
        inner.turns += 1;
        self.changed.notify_all();
        drop(inner);
        stepped.inspect_err(|error| self.report(error)).map(|_| true)
    }

    /// Keeps an error of upkeep for whoever asks next. Being cut off by closing is none.
    pub(in crate::engine::database) fn report(&self, error: &Error) {
        if error.kind() == ErrorKind::Closed && self.inner.lock().is_stopped() {
            return;
        }
        log::error!("upkeep: {error}");
        self.inner.lock().failure.get_or_insert_with(|| error.clone());
    }

    pub(in crate::engine::database) fn take_failure(&self) -> Option<Error> {
        self.inner.lock().failure.take()
    }

    /// For those who do upkeep on their own thread.
    pub(in crate::engine::database) fn take_wanted(&self) -> Wanted {
        std::mem::take(&mut self.inner.lock().wanted)
    }

    /// The caller joins the thread.
    pub(in crate::engine::database) fn stop(&self) -> Option<JoinHandle<()>> {
        let mut inner = self.inner.lock();
        inner.activity = Activity::Stopped;
        self.changed.notify_all();
        inner.thread.take()
    }
}
