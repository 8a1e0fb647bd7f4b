//! The writer, while sealing has it.

use std::ops::{Deref, DerefMut};
use std::thread;

use crate::engine::database::state::{Engine, WriterGuard};
use crate::engine::error::{Error, ErrorKind, Result};

/// A panic under it stops the writer: another head may be the database by then, and commits to the
/// old one would be lost.
pub(super) struct Handover<'a> {
    guard: WriterGuard<'a>,
    /// Closing seals too, and may be part of unwinding from someone else's panic.
    was_panicking: bool,
}

impl<'a> Handover<'a> {
    pub(super) fn begin(engine: &'a Engine) -> Result<Self> {
        Ok(Self { guard: engine.lock_writer()?, was_panicking: thread::panicking() })
    }
}

impl<'a> Deref for Handover<'a> {
    type Target = WriterGuard<'a>;

    fn deref(&self) -> &Self::Target {
        &self.guard
    }
}

impl DerefMut for Handover<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.guard
    }
}

impl Drop for Handover<'_> {
    fn drop(&mut self) {
        if thread::panicking() && !self.was_panicking {
            let panicked = Error::new(ErrorKind::Closed, "sealing panicked");
            drop(self.guard.writer().stop_unless::<()>(Err(panicked)));
        }
    }
}
