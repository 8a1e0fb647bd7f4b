//! A waiting chunk whose bytes are made only when they are needed, by the caller's function.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::engine::chunk::{Address, Chunk};
use crate::engine::error::{Error, ErrorKind, Result};

type Encode = dyn Fn() -> Result<Chunk, Box<dyn std::error::Error + Send + Sync>> + Send + Sync;

pub(crate) struct Deferred {
    /// Dropped once the outcome is known, to let go of the value that it holds.
    encode: Mutex<Option<Arc<Encode>>>,
    outcome: OnceLock<Result<Chunk>>,
    address: Address,
}

impl Deferred {
    pub(crate) fn new(address: Address, encode: Arc<Encode>) -> Self {
        Self { encode: Mutex::new(Some(encode)), outcome: OnceLock::new(), address }
    }

    pub(super) fn is_encoded(&self) -> bool {
        self.outcome.get().is_some()
    }

    /// Threads that ask at once each encode, and the first result counts. So none waits for another.
    pub(super) fn chunk(&self) -> Result<&Chunk> {
        let encode = self.encode.lock().clone();
        if let Some(encode) = encode {
            let outcome = self.run(&*encode);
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
            Error::new(ErrorKind::Callback, cause)
        };
        match catch_unwind(AssertUnwindSafe(encode)) {
            Ok(encoded) => encoded.map_err(|cause| failed(&cause)),
            Err(_) => Err(failed(&"its encoder panicked")),
        }
    }
}
