//! How a submitted batch's outcome gets back to whoever wants it.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use crate::engine::database::state::{Engine, Outcome};
use crate::engine::error::Result;

/// Says when a submitted [`Batch`](crate::Batch) is durable, or why it failed.
///
/// Poll it with [`try_wait`](Self::try_wait), [`wait`](Self::wait) on it, or await it under any
/// runtime. Dropping it does not take the batch back.
pub struct Ticket {
    pub(in crate::engine::database) outcome: Arc<Outcome>,
    pub(in crate::engine::database) engine: Weak<Engine>,
}

impl Ticket {
    /// The outcome, or `None` while the batch is on its way. It never blocks.
    pub fn try_wait(&self) -> Option<Result<()>> {
        self.outcome.get()
    }

    /// Blocks until the batch is on disk.
    ///
    /// # Errors
    /// That of its commit, or [`NotFound`](crate::ErrorKind::NotFound) if one of its layers was
    /// dropped first. Behind a transaction of this same thread it would wait for ever, and is
    /// [`InvalidUse`](crate::ErrorKind::InvalidUse) while the batch waits on.
    pub fn wait(&self) -> Result<()> {
        let would_return =
            self.engine.upgrade().map_or(Ok(()), |engine| engine.check_no_transaction());
        self.outcome.get().unwrap_or_else(|| would_return.and_then(|()| self.outcome.wait()))
    }
}

impl Future for Ticket {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.outcome.get_or_wake(context.waker()).map_or(Poll::Pending, Poll::Ready)
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ticket").field(&self.try_wait()).finish()
    }
}
