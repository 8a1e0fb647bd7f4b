//! What became of a submitted batch, and waking those who wait for it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Waker;

use parking_lot::{Condvar, Mutex};

use crate::engine::error::Result;

#[derive(Default)]
pub(in crate::engine::database) struct Outcome {
    state: Mutex<State>,
    known: Condvar,
}

#[derive(Default)]
struct State {
    result: Option<Result<()>>,
    waker: Option<Waker>,
}

/// Wakers are the user's code, so they are kept until no lock is held.
#[derive(Default)]
#[must_use]
pub(in crate::engine::database) struct Wakers(Vec<Waker>);

impl Wakers {
    pub(in crate::engine::database) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(in crate::engine::database) fn wake(self) {
        for waker in self.0 {
            if catch_unwind(AssertUnwindSafe(|| waker.wake())).is_err() {
                log::error!("a ticket's waker panicked");
            }
        }
    }
}

impl Outcome {
    pub(in crate::engine::database) fn set(&self, result: Result<()>, wakers: &mut Wakers) {
        let mut state = self.state.lock();
        state.result = Some(result);
        wakers.0.extend(state.waker.take());
        self.known.notify_all();
    }

    pub(in crate::engine::database) fn get(&self) -> Option<Result<()>> {
        self.state.lock().result.clone()
    }

    pub(in crate::engine::database) fn wait(&self) -> Result<()> {
        let mut state = self.state.lock();
        loop {
            match &state.result {
                Some(result) => return result.clone(),
                None => self.known.wait(&mut state),
            }
        }
    }

    /// The result, or else `waker` is woken once there is one.
    pub(in crate::engine::database) fn get_or_wake(&self, waker: &Waker) -> Option<Result<()>> {
        // Cloned before the lock is taken, and dropped after.
        let mut other = Some(waker.clone());
        let mut state = self.state.lock();
        if state.result.is_none() {
            std::mem::swap(&mut state.waker, &mut other);
        }
        let result = state.result.clone();
        drop(state);
        result
    }
}
