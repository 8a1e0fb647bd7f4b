//! The queue of submitted batches, which alone says what readers see as waiting. A batch stays in
//! it until its commit has ended.
//!
//! Plain batches are bounded by making their submitters wait. Ordered ones are never refused, and
//! are merged instead, so that they are few and hold few outdated changes.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::current::Current;
use super::outcome::Outcome;
use super::queued::{BatchContent, Queued};
use super::receipt::SaveState;
use crate::engine::error::{Error, Result};
use crate::engine::view::Pending;

/// A read looks into each waiting batch, so there are never many.
const MAX_PLAIN_BATCHES: usize = 64;
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(in crate::engine::database) struct Queue {
    inner: Mutex<Inner>,
    changed: Condvar,
    max_bytes: usize,
}

#[derive(Default)]
struct Inner {
    /// Oldest first.
    batches: Vec<Queued>,
    /// The oldest so many are being committed, and so stay as they are.
    taken: usize,
    stall: Option<Stall>,
    thread: Option<JoinHandle<()>>,
    is_closed: bool,
    /// Why a batch was lost, since its ticket may have been dropped.
    failure: Option<Error>,
}

/// The ordered batches have been tried, and have not landed.
struct Stall {
    error: Error,
    retry_at: Instant,
}

pub(in crate::engine::database) enum Refusal {
    Closed,
    NoThread(io::Error),
}

/// Starts the thread that commits batches, unless a test takes its steps.
pub(in crate::engine::database) trait Start:
    FnOnce() -> io::Result<Option<JoinHandle<()>>>
{
}

impl<F: FnOnce() -> io::Result<Option<JoinHandle<()>>>> Start for F {}

impl Inner {
    fn plain(&self) -> impl Iterator<Item = &Queued> {
        self.batches.iter().filter(|batch| !batch.is_ordered())
    }

    fn has_room_for(&self, changes: &Pending, max_bytes: usize) -> bool {
        let bytes = changes.bytes + self.plain().map(|batch| batch.changes.bytes).sum::<usize>();
        let count = self.plain().count();
        count == 0 || count < MAX_PLAIN_BATCHES && bytes <= max_bytes
    }

    fn prepare(&mut self, start: impl Start) -> Result<(), Refusal> {
        if self.is_closed {
            return Err(Refusal::Closed);
        }
        if self.thread.is_none() {
            self.thread = start().map_err(Refusal::NoThread)?;
        }
        Ok(())
    }

    /// Whether to commit without waiting for a retry. A plain batch's ticket wants its answer.
    fn is_due(&self) -> bool {
        !self.batches.is_empty() && (self.stall.is_none() || self.plain().next().is_some())
    }
}

impl Queue {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { inner: Mutex::default(), changed: Condvar::new(), max_bytes }
    }

    /// Empties `batch` into a plain one, and shows that to readers. It gives `None` if there is no
    /// room. A batch that is not taken stays as it is.
    pub(in crate::engine::database) fn push(
        &self,
        batch: &mut BatchContent,
        may_wait: bool,
        current: &Current,
        start: impl Start,
    ) -> Result<Option<Arc<Outcome>>, Refusal> {
        let mut inner = self.inner.lock();
        while !inner.is_closed && !inner.has_room_for(&batch.changes, self.max_bytes) {
            if !may_wait {
                return Ok(None);
            }
            self.changed.wait(&mut inner);
        }
        inner.prepare(start)?;
        batch.receipts.set(SaveState::Waiting);
        let (end, outcome) = (inner.batches.len(), Arc::<Outcome>::default());
        let batch = Queued::new(std::mem::take(batch), Some(outcome.clone()));
        self.replace(inner, end..end, [batch], current);
        Ok(Some(outcome))
    }

    /// The same for an ordered batch, without ever waiting.
    pub(in crate::engine::database) fn push_ordered(
        &self,
        batch: &mut BatchContent,
        current: &Current,
        start: impl Start,
    ) -> Result<(), Refusal> {
        let mut inner = self.inner.lock();
        inner.prepare(start)?;
        // Each batch that is left is over twice as long as the next. So they are few, and a change
        // is copied only a few times, however long the disk takes.
        let end = inner.batches.len();
        let (mut len, mut first) = (batch.changes.len(), end);
        for last in inner.batches[inner.taken..].iter().rev() {
            if !last.is_ordered() || last.changes.len() > 2 * len {
                break;
            }
            (len, first) = (len + last.changes.len(), first - 1);
        }
        let batch = std::mem::take(batch);
        batch.receipts.set(SaveState::Waiting);
        if first == end {
            self.replace(inner, end..end, [Queued::new(batch, None)], current);
        } else {
            let mut all = BatchContent::of_ordered(&inner.batches[first..]);
            all.add(&batch.changes, &batch.receipts);
            self.replace(inner, first..end, [Queued::new(all, None)], current);
        }
        Ok(())
    }

    /// Changes the batches, in one step for readers, and lets go of the lock.
    fn replace(
        &self,
        mut inner: MutexGuard<'_, Inner>,
        range: Range<usize>,
        with: impl IntoIterator<Item = Queued>,
        current: &Current,
    ) {
        let replaced: Vec<Queued> = inner.batches.splice(range, with).collect();
        let waiting = inner.batches.iter().map(|batch| batch.changes.clone()).collect();
        let view = current.publish(|view| view.waiting = waiting);
        self.changed.notify_all();
        // They may hold the caller's values.
        drop((inner, replaced, view));
    }

    /// Waits until batches are due, or to be tried again. Says no once the queue has been closed.
    pub(in crate::engine::database) fn wait_for_batches(&self) -> bool {
        let mut inner = self.inner.lock();
        while !inner.is_closed && !inner.is_due() {
            match inner.stall.as_ref().map(|stall| stall.retry_at) {
                Some(at) if at <= Instant::now() => break,
                Some(at) => drop(self.changed.wait_until(&mut inner, at)),
                None => self.changed.wait(&mut inner),
            }
        }
        !inner.is_closed
    }

    /// A stall is left out, since it is a clock that ends it.
    #[cfg(any(test, fuzzing))]
    pub(in crate::engine::database) fn is_due(&self) -> bool {
        self.inner.lock().is_due()
    }

    /// All batches, oldest first, for the holder of the writer. If there are any, it must
    /// [`settle`](Self::settle) them.
    pub(in crate::engine::database) fn take(&self) -> Vec<Queued> {
        let mut inner = self.inner.lock();
        inner.taken = inner.batches.len();
        inner.batches.clone()
    }

    /// Takes off the batches whose commit has ended, but keeps the ordered ones if it has failed.
    /// `lost` is why a plain one that matters was not saved. Says whether any of this is news.
    pub(in crate::engine::database) fn settle(
        &self,
        tried: &[Queued],
        committed: &Result<()>,
        lost: Option<Error>,
        current: &Current,
    ) -> bool {
        let error = committed.clone().err().filter(|_| tried.iter().any(Queued::is_ordered));
        let kept = error.is_some().then(|| Queued::new(BatchContent::of_ordered(tried), None));
        let mut inner = self.inner.lock();
        debug_assert_eq!(inner.taken, tried.len());
        let is_news = lost.is_some() || inner.stall.is_none();
        inner.stall = error.map(|error| Stall { error, retry_at: Instant::now() + RETRY_AFTER });
        inner.failure = inner.failure.take().or(lost);
        inner.taken = 0;
        self.replace(inner, 0..tried.len(), kept, current);
        is_news
    }

    /// Why the ordered batches have not landed, if they have been tried.
    pub(in crate::engine::database) fn stall(&self) -> Option<Error> {
        self.inner.lock().stall.as_ref().map(|stall| stall.error.clone())
    }

    pub(in crate::engine::database) fn ordered_changes(&self) -> usize {
        let inner = self.inner.lock();
        let ordered = inner.batches.iter().filter(|batch| batch.is_ordered());
        ordered.map(|batch| batch.changes.len()).sum()
    }

    /// Takes the ordered batches out, if they have failed. It waits for a try that is under way.
    pub(in crate::engine::database) fn take_back(&self, current: &Current) -> Option<BatchContent> {
        let mut inner = self.inner.lock();
        self.changed.wait_while(&mut inner, |inner| inner.taken > 0 && inner.stall.is_some());
        inner.stall.take()?;
        let (all, plain): (_, Vec<_>) = (inner.batches.clone(), inner.plain().cloned().collect());
        self.replace(inner, 0..all.len(), plain, current);
        let taken = BatchContent::of_ordered(&all);
        taken.receipts.set(SaveState::Unsubmitted);
        Some(taken)
    }

    /// Takes no more batches. The caller joins the thread, commits the rest, and gives up.
    pub(in crate::engine::database) fn close(&self) -> Option<JoinHandle<()>> {
        let mut inner = self.inner.lock();
        inner.is_closed = true;
        self.changed.notify_all();
        inner.thread.take()
    }

    /// Counts the ordered batches that have failed as lost.
    pub(in crate::engine::database) fn give_up(&self, current: &Current) {
        if let Some(error) = self.stall()
            && let Some(lost) = self.take_back(current)
        {
            log::error!("{} changes are lost: {error}", lost.changes.len());
            lost.receipts.set(SaveState::Dropped);
            self.inner.lock().failure = Some(error);
        }
    }

    pub(in crate::engine::database) fn take_failure(&self) -> Option<Error> {
        self.inner.lock().failure.take()
    }
}
