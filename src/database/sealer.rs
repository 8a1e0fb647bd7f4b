//! Sealing in the background: when it is due, the thread that does it, and slowing down writers
//! that outrun it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::seal::Scope;
use super::shared::{Form, Shared};
use super::trim;
use crate::error::{Error, ErrorKind};
use crate::format::FileId;
use crate::parallel::Threads;
use crate::progress::Progress;
use crate::region::Region;

/// What a removal counts for towards sealing, as a guess at what it frees.
const REMOVAL_BYTES: u64 = 1 << 10;
/// A small cap on a cache layer brings sealing forward, but no further than this.
const LEAST_THRESHOLD: u64 = 64 << 10;
/// How often files that readers held are tried again.
const COLLECT_EVERY: Duration = Duration::from_millis(250);
const RETRY_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Sealer {
    inner: Mutex<Inner>,
    changed: Condvar,
}

#[derive(Default)]
struct Inner {
    requested: Option<Scope>,
    running: bool,
    thread: Option<JoinHandle<()>>,
    failure: Option<Error>,
    failed_at: Option<Instant>,
    /// When files were last found that could not be deleted yet.
    garbage_since: Option<Instant>,
    has_collected: bool,
    has_committed: bool,
    /// The first writes found the head far past due, and sealing has not ended since.
    owes_sealing: bool,
    /// A head, and the bytes that were committed while it was being made.
    caught_up: Option<(FileId, u64)>,
}

impl Sealer {
    pub(super) fn take_failure(&self) -> Option<Error> {
        self.inner.lock().failure.take()
    }

    fn note_failure(&self, error: &Error) {
        log::error!("{error}");
        self.inner.lock().failure.get_or_insert_with(|| error.clone());
    }

    pub(super) fn stop(&self) -> Option<JoinHandle<()>> {
        let mut inner = self.inner.lock();
        self.changed.notify_all();
        inner.thread.take()
    }
}

impl Shared {
    fn seals_itself(&self) -> bool {
        self.form == Form::Folder && self.options.auto_seal
    }

    /// How much has been appended to the head, and how much makes sealing due. What was carried
    /// into a head is copied again only after as much has been appended. Commits that came during
    /// the last sealing count as appended, or a fast writer would raise the bar each time.
    fn appended(&self, inner: &Inner, head: &Region) -> (u64, u64) {
        let caught_up = inner.caught_up.filter(|known| known.0 == head.reader.id());
        let carried = head.carried().saturating_sub(caught_up.map_or(0, |known| known.1));
        let caps = head.catalog.layers.iter().filter_map(|layer| layer.spec.disk_cap);
        let least =
            caps.map(|cap| (cap / 4).max(LEAST_THRESHOLD)).fold(self.options.seal_after, u64::min);
        (head.commit.end.saturating_sub(carried), least.max(carried))
    }

    fn is_due(&self, inner: &Inner, head: &Region) -> bool {
        let (appended, threshold) = self.appended(inner, head);
        appended.saturating_add(head.catalog.removals.saturating_mul(REMOVAL_BYTES)) >= threshold
    }

    pub(super) fn after_commit(self: &Arc<Self>, head: &Region) {
        if self.form != Form::Folder {
            return;
        }
        let mut inner = self.sealer.inner.lock();
        inner.has_committed = true;
        let due = self.is_due(&inner, head)
            && !inner.running
            && inner.failed_at.is_none_or(|at| at.elapsed() >= RETRY_AFTER);
        let retry = inner.thread.is_none()
            && inner.garbage_since.is_some_and(|at| at.elapsed() >= COLLECT_EVERY);
        let collect = retry || !inner.has_collected;
        drop(inner);
        if collect && let Some(_rewriting) = self.rewriting.try_lock() {
            self.collect();
        }
        if due {
            self.request_sealing(Scope::Due);
        }
    }

    /// Deletes what nobody needs any more, and remembers to try again if something is held. The
    /// caller holds `rewriting`, and the head is known to be on disk.
    pub(super) fn collect(&self) {
        let complete = self.collect_garbage().inspect_err(|error| self.sealer.note_failure(error));
        let mut inner = self.sealer.inner.lock();
        (inner.has_collected, inner.garbage_since) =
            (true, matches!(complete, Ok(false)).then(Instant::now));
        self.sealer.changed.notify_all();
    }

    pub(super) fn request_sealing(self: &Arc<Self>, scope: Scope) {
        let mut inner = self.sealer.inner.lock();
        if !self.seals_itself() || self.closing.load(Relaxed) {
            return;
        }
        if inner.thread.is_none() {
            match self.spawn("regionstore-seal", Self::run_sealer) {
                Ok(thread) => inner.thread = Some(thread),
                Err(error) => return inner.failure = Some(error),
            }
        }
        inner.requested = inner.requested.max(Some(scope));
        self.sealer.changed.notify_all();
    }

    fn is_far_past_due(&self, inner: &Inner) -> bool {
        let (appended, threshold) = self.appended(inner, &self.head());
        let slack = self.options.seal_after.saturating_mul(2).max(threshold / 4);
        appended > threshold.saturating_add(slack)
    }

    /// Holds a writer back while the head is far past due and sealing is on its way.
    pub(super) fn wait_for_sealing(self: &Arc<Self>) {
        if !self.seals_itself() {
            return;
        }
        let mut inner = self.sealer.inner.lock();
        // Closing abandons sealing, so a program that only opens to save would never get any.
        if !inner.has_committed && inner.thread.is_none() && self.is_far_past_due(&inner) {
            inner.owes_sealing = true;
            MutexGuard::unlocked(&mut inner, || self.request_sealing(Scope::Due));
        }
        self.sealer.changed.wait_while(&mut inner, |inner| {
            (inner.running || inner.requested.is_some())
                && !self.closing.load(Relaxed)
                && self.is_far_past_due(inner)
        });
    }

    /// For flushing and closing. Batches can be committed without waiting for sealing, so those that
    /// are the first writes after opening wait here, or none ever might.
    pub(super) fn wait_for_owed_sealing(self: &Arc<Self>) {
        let has_batches = !self.state.load().waiting.is_empty();
        let inner = self.sealer.inner.lock();
        let may_owe = inner.owes_sealing || has_batches && !inner.has_committed;
        drop(inner);
        if may_owe {
            self.wait_for_sealing();
        }
    }

    fn run_sealer(self: &Arc<Self>) {
        let mut inner = self.sealer.inner.lock();
        while !self.closing.load(Relaxed) {
            if let Some(scope) = inner.requested.take() {
                inner.running = true;
                drop(inner);
                // One thread, to leave the others to the game.
                let result = self.rewrite(scope, Threads::ONE, &Progress::new());
                inner = self.sealer.inner.lock();
                (inner.running, inner.owes_sealing, inner.failed_at) = (false, false, None);
                match result {
                    Err(error)
                        if matches!(error.kind(), ErrorKind::Closed)
                            && self.closing.load(Relaxed) => {}
                    Err(error) => {
                        log::error!("sealing failed: {error}");
                        (inner.failure, inner.failed_at) = (Some(error), Some(Instant::now()));
                    }
                    // No later commit may come to notice.
                    Ok(caught_up) => {
                        let head = self.head();
                        inner.caught_up = Some((head.reader.id(), caught_up));
                        let outgrew_cap = head.catalog.layers.iter().any(|layer| {
                            layer.spec.disk_cap.is_some_and(|cap| {
                                caught_up > cap / 4 && trim::sealed_len(&head, layer.id) > cap
                            })
                        });
                        if outgrew_cap || (caught_up > 0 && self.is_due(&inner, &head)) {
                            inner.requested = inner.requested.max(Some(Scope::Due));
                        }
                    }
                }
                self.sealer.changed.notify_all();
            } else if inner.garbage_since.is_none() {
                self.sealer.changed.wait(&mut inner);
            } else if self.sealer.changed.wait_for(&mut inner, COLLECT_EVERY).timed_out() {
                drop(inner);
                if let Some(_rewriting) = self.rewriting.try_lock() {
                    self.collect();
                }
                inner = self.sealer.inner.lock();
            }
        }
    }
}
