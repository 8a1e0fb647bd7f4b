//! The bounded queue of submitted batches. A batch stays in it until its commit has ended.

use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::{Condvar, Mutex};

use super::current::Current;
use super::outcome::Outcome;
use crate::error::{Error, Result};
use crate::view::Pending;

/// A read looks into each waiting batch, so there are never many.
const MAX_BATCHES: usize = 64;

pub(in crate::database) struct Queue {
    inner: Mutex<Inner>,
    changed: Condvar,
    max_bytes: usize,
}

#[derive(Default)]
struct Inner {
    /// In step with the current view's waiting batches.
    batches: Vec<(Arc<Pending>, Arc<Outcome>)>,
    thread: Option<JoinHandle<()>>,
    is_closed: bool,
    /// Why a batch was lost, since its ticket may have been dropped.
    failure: Option<Error>,
}

pub(in crate::database) enum Refusal {
    Full(Pending),
    Closed,
    NoThread(Error),
}

impl Queue {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { inner: Mutex::default(), changed: Condvar::new(), max_bytes }
    }

    /// Adds a batch, and shows it to readers. `start` starts the thread that commits batches.
    pub(in crate::database) fn push(
        &self,
        changes: Pending,
        may_wait: bool,
        current: &Current,
        start: impl FnOnce() -> Result<Option<JoinHandle<()>>>,
    ) -> Result<Arc<Outcome>, Refusal> {
        let mut inner = self.inner.lock();
        loop {
            let bytes =
                changes.bytes + inner.batches.iter().map(|waiting| waiting.0.bytes).sum::<usize>();
            let fits = inner.batches.len() < MAX_BATCHES && bytes <= self.max_bytes;
            match () {
                () if inner.is_closed => return Err(Refusal::Closed),
                () if fits || inner.batches.is_empty() => break,
                () if may_wait => self.changed.wait(&mut inner),
                () => return Err(Refusal::Full(changes)),
            }
        }
        if inner.thread.is_none() {
            inner.thread = start().map_err(Refusal::NoThread)?;
        }
        let (changes, outcome) = (Arc::new(changes), Arc::<Outcome>::default());
        let replaced = current.publish(|view| view.waiting.push(changes.clone()));
        inner.batches.push((changes, outcome.clone()));
        self.changed.notify_all();
        drop((inner, replaced));
        Ok(outcome)
    }

    /// Says whether there are batches, as opposed to the queue having been closed.
    pub(in crate::database) fn wait_for_batches(&self) -> bool {
        let mut inner = self.inner.lock();
        self.changed.wait_while(&mut inner, |inner| inner.batches.is_empty() && !inner.is_closed);
        !inner.is_closed
    }

    /// Oldest first.
    pub(in crate::database) fn waiting(&self) -> Vec<(Arc<Pending>, Arc<Outcome>)> {
        self.inner.lock().batches.clone()
    }

    /// Takes off the oldest `count`, whose commit has ended.
    pub(in crate::database) fn done(&self, count: usize, failure: Option<Error>) {
        let mut inner = self.inner.lock();
        inner.batches.drain(..count);
        inner.failure = inner.failure.take().or(failure);
        self.changed.notify_all();
    }

    /// Takes no more batches. The caller joins the thread, and commits the rest.
    pub(in crate::database) fn close(&self) -> Option<JoinHandle<()>> {
        let mut inner = self.inner.lock();
        inner.is_closed = true;
        self.changed.notify_all();
        inner.thread.take()
    }

    pub(in crate::database) fn take_failure(&self) -> Option<Error> {
        self.inner.lock().failure.take()
    }
}
