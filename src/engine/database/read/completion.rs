//! Says when a request has ended, to a thread that waits or to a future.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Waker;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub(super) struct Completion {
    state: Mutex<State>,
    changed: Condvar,
}

/// A waker is the user's code, so it is cloned, woken and dropped outside the lock.
#[derive(Default)]
struct State {
    is_complete: bool,
    waker: Option<Waker>,
}

impl Completion {
    pub(super) fn complete(&self) {
        let before =
            std::mem::replace(&mut *self.state.lock(), State { is_complete: true, waker: None });
        self.changed.notify_all();
        if catch_unwind(AssertUnwindSafe(|| before.waker.map(Waker::wake))).is_err() {
            log::error!("a request's waker panicked");
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.state.lock().is_complete
    }

    pub(super) fn wait(&self) {
        self.changed.wait_while(&mut self.state.lock(), |state| !state.is_complete);
    }

    /// If it is not complete, `waker` is woken once it is.
    pub(super) fn is_complete_or_wake(&self, waker: &Waker) -> bool {
        let mut other = Some(waker.clone());
        let mut state = self.state.lock();
        if !state.is_complete {
            std::mem::swap(&mut state.waker, &mut other);
        }
        let is_complete = state.is_complete;
        drop(state);
        is_complete
    }
}
