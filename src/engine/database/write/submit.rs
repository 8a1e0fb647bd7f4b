//! Handing batches over, and the thread that commits them.

use std::sync::Arc;

use super::{Batch, Ticket, Transaction};
use crate::engine::database::handle::Database;
use crate::engine::database::state::{Engine, Refusal, Start};
use crate::engine::error::{Error, ErrorKind, Result};

/// Why [`Database::try_submit`] did not take a batch.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SubmitError {
    /// The queue is full. Here is the batch, to try again later.
    #[error("the queue of batches is full; try again later")]
    Full(Batch),
    /// The database takes no writes, or not this batch.
    #[error(transparent)]
    Refused(#[from] Error),
}

impl From<SubmitError> for Error {
    /// A full queue becomes [`ErrorKind::OverLimit`], and its batch is dropped.
    fn from(error: SubmitError) -> Self {
        match error {
            SubmitError::Refused(error) => error,
            SubmitError::Full(_) => Self::new(ErrorKind::OverLimit, error.to_string()),
        }
    }
}

impl Database {
    /// Hands a batch over to be committed durably in the background. It waits only while the queue
    /// is full: 64 batches, or [`Options::queue_bytes`](crate::Options::queue_bytes).
    ///
    /// Layers and values show the batch at once; snapshots have it once it is committed. Batches
    /// are committed in the order of submitting, those that wait together sharing one sync. A batch
    /// comes after a transaction that is open now, and before any that begins later. Closing
    /// commits what still waits.
    ///
    /// If its commit fails, reads stop showing it, and its ticket and the [background
    /// error](Self::take_background_error) say why. It is not tried again, but later batches are.
    /// Where those depend on it, as a game's ticks do, use a [`Saver`](crate::Saver).
    ///
    /// ```
    /// # let db = regionstore::Database::in_memory()?;
    /// let terrain = db.layer("terrain")?;
    /// let mut batch = regionstore::Batch::new();
    /// batch.put(&terrain, [0, 0, 0], b"stone")?;
    /// let ticket = db.submit(batch)?;
    /// assert!(terrain.contains([0, 0, 0])?);
    /// ticket.wait()?; // or `try_wait` each frame, or await it
    /// # Ok::<(), regionstore::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ReadOnly`](ErrorKind::ReadOnly) or [`Closed`](ErrorKind::Closed);
    /// [`InvalidUse`](ErrorKind::InvalidUse) for another database's layers, or if the queue is full
    /// behind this thread's own transaction.
    pub fn submit(&self, batch: Batch) -> Result<Ticket> {
        submit(self.engine(), batch)
    }

    /// Like [`submit`](Self::submit), but never waits.
    ///
    /// # Errors
    /// [`SubmitError::Full`] hands the batch back. Reads do not see it, so keep what you changed in
    /// memory until a later try succeeds.
    pub fn try_submit(&self, batch: Batch) -> Result<Ticket, SubmitError> {
        enqueue(self.engine(), batch, false)
    }
}

pub(super) fn submit(engine: &Arc<Engine>, batch: Batch) -> Result<Ticket> {
    enqueue(engine, batch, true).map_err(|error| match error {
        SubmitError::Refused(error) => error,
        SubmitError::Full(_) => engine.error(
            ErrorKind::InvalidUse,
            "the queue is full behind this thread's own transaction; commit that first",
        ),
    })
}

fn enqueue(engine: &Arc<Engine>, mut batch: Batch, may_wait: bool) -> Result<Ticket, SubmitError> {
    check_takes(engine, &batch)?;
    let may_wait = may_wait && engine.check_no_transaction().is_ok();
    match engine.queue.push(&mut batch.content, may_wait, &engine.current, start(engine)) {
        Ok(Some(outcome)) => Ok(Ticket { outcome, engine: Arc::downgrade(engine) }),
        Ok(None) => Err(SubmitError::Full(batch)),
        Err(refusal) => Err(explain(engine, refusal).into()),
    }
}

/// Empties `batch` into the queue, unless it fails.
pub(super) fn enqueue_ordered(engine: &Arc<Engine>, batch: &mut Batch) -> Result<()> {
    check_takes(engine, batch)?;
    let pushed = engine.queue.push_ordered(&mut batch.content, &engine.current, start(engine));
    pushed.map_err(|refusal| explain(engine, refusal))
}

fn check_takes(engine: &Engine, batch: &Batch) -> Result<()> {
    if batch.database.is_some_and(|serial| serial != engine.serial) {
        return Err(engine.error(ErrorKind::InvalidUse, "the batch has another database's layers"));
    }
    engine.check_writable()
}

fn explain(engine: &Engine, refusal: Refusal) -> Error {
    match refusal {
        Refusal::Closed => engine.closed(),
        Refusal::NoThread(error) => Error::io(engine.home.path(), "start a thread", error),
    }
}

fn start(engine: &Arc<Engine>) -> impl Start {
    move || {
        let (own, builder) = (engine.clone(), std::thread::Builder::new());
        let spawn = || builder.name("regionstore-save".into()).spawn(move || commit_batches(&own));
        (!engine.options.is_stepped).then(spawn).transpose()
    }
}

fn commit_batches(engine: &Arc<Engine>) {
    while engine.queue.wait_for_batches() {
        engine.wait_for_sealing();
        // Beginning commits the batches, and their tickets and savers get any error.
        drop(Transaction::begin(engine));
    }
}
