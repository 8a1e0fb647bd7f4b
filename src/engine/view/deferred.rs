//! A waiting chunk whose bytes are made only when they are needed, by the caller's function.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::engine::chunk::{Address, Chunk};
use crate::engine::error::{Error, ErrorKind, Result};

type Encode = dyn Fn() -> Result<Chunk, Box<dyn std::error::Error + Send + Sync>> + Send + Sync;

thread_local! {
    static IS_DROPPING_VALUE: Cell<bool> = const { Cell::new(false) };
}

/// The caller's function, with the value that it holds. Any of our threads may be the one to drop it.
struct Encoder(Option<Box<Encode>>);

impl Drop for Encoder {
    fn drop(&mut self) {
        let (encode, was_dropping) = (self.0.take(), IS_DROPPING_VALUE.replace(true));
        if catch_unwind(AssertUnwindSafe(|| drop(encode))).is_err() {
            log::error!("a saved value panicked when it was dropped");
        }
        IS_DROPPING_VALUE.set(was_dropping);
    }
}

pub(crate) struct Deferred {
    /// Dropped once the outcome is known, to let go of the value that it holds.
    encode: Mutex<Option<Arc<Encoder>>>,
    outcome: OnceLock<Result<Chunk>>,
    address: Address,
}

impl Deferred {
    pub(crate) fn new(address: Address, encode: Box<Encode>) -> Self {
        let encode = Mutex::new(Some(Arc::new(Encoder(Some(encode)))));
        Self { encode, outcome: OnceLock::new(), address }
    }

    /// Whether this thread is inside the drop of a caller's value, and so may hold any of our locks.
    pub(crate) fn is_being_dropped() -> bool {
        IS_DROPPING_VALUE.get()
    }

    pub(super) fn is_encoded(&self) -> bool {
        self.outcome.get().is_some()
    }

    /// Threads that ask at once each encode, and the first result counts. So none waits for another.
    pub(crate) fn chunk(&self) -> Result<&Chunk> {
        let encode = self.encode.lock().clone();
        if let Some(encode) = encode.as_ref().and_then(|encoder| encoder.0.as_deref()) {
            let outcome = self.run(encode);
            self.outcome.get_or_init(|| outcome);
            // Not the last reference, so the caller's value is dropped outside the lock.
            *self.encode.lock() = None;
        }
        let outcome = self.outcome.get().expect("the function is dropped only after it has run");
        outcome.as_ref().map_err(Error::clone)
    }

    fn run(&self, encode: &Encode) -> Result<Chunk> {
        let failed = |cause: &dyn Display| {
            let cause = format!("{} could not be encoded: {cause}", self.address);
            Error::new(ErrorKind::Callback, cause).about(self.address.clone())
        };
        // Showing and dropping the cause run the caller's code too.
        catch_unwind(AssertUnwindSafe(|| encode().map_err(|cause| failed(&cause))))
            .unwrap_or_else(|_| Err(failed(&"its encoder panicked")))
    }
}
