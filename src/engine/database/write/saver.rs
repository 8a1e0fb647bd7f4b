//! The saver: a game's batches, which land strictly in order and are kept when they fail.

use std::fmt;

use super::Batch;
use super::submit::enqueue_ordered;
use crate::engine::database::handle::Database;
use crate::engine::database::read::no_layer;
use crate::engine::database::state::{BatchContent, Receipt};
use crate::engine::error::Result;
use crate::engine::format::LayerId;

/// Saves a game tick by tick without waiting for the disk, so that every commit holds the world as
/// of one tick.
///
/// Put all that a tick has changed into its [`batch`](Self::batch), and then
/// [`submit`](Self::submit). Reads see the batch from then on. Batches land strictly in order: one
/// that fails, as on a full disk, is kept, stays visible and is tried again every second, and later
/// ones land only together with it. Meanwhile transactions and plain batches fail with its error,
/// since they may depend on it.
///
/// Of the changes that wait, only the newest to each chunk or value is needed, so memory follows
/// the number of those and not the number of ticks. Closing the database tries once more, and
/// reports what is lost. A batch that was never submitted is never saved.
///
/// ```
/// # let db = regionstore::Database::in_memory()?;
/// # let chests = db.layer("chests")?;
/// let mut saver = regionstore::Saver::new(&db);
///
/// // Each tick:
/// saver.batch().put(&chests, [0, 0, 0], b"empty")?;
/// saver.batch().put_value("players/ada", b"a sword")?;
/// if let Err(error) = saver.submit() {
///     eprintln!("not saved yet: {error}"); // nothing is lost, so play can go on
/// }
///
/// // At the end:
/// saver.flush()?;
/// # Ok::<(), regionstore::Error>(())
/// ```
pub struct Saver {
    db: Database,
    batch: Batch,
}

impl Saver {
    /// It keeps the database open. Several savers of one database share one order.
    #[must_use]
    pub fn new(db: &Database) -> Self {
        Self { db: db.clone(), batch: Batch::of(db) }
    }

    /// The batch that the next [`submit`](Self::submit) hands over.
    pub fn batch(&mut self) -> &mut Batch {
        &mut self.batch
    }

    /// Follows the present batch, for instance to confirm a trade only once it is on disk.
    pub fn receipt(&mut self) -> Receipt {
        self.batch.content.receipts.issue()
    }

    /// Hands the batch over and starts a new one. It never waits, however far behind the disk is.
    ///
    /// # Errors
    /// Why the last try to save has failed, for as long as saving fails. The batch has been taken
    /// all the same, so go on and call this again next tick.
    ///
    /// After [`Io`](crate::ErrorKind::Io), saving resumes by itself once the disk has room. After
    /// [`Callback`](crate::ErrorKind::Callback), it resumes once the value that could not be
    /// encoded is put again or removed. For [`Closed`](crate::ErrorKind::Closed) and
    /// [`NotFound`](crate::ErrorKind::NotFound), see [`take_back`](Self::take_back).
    ///
    /// If the database is read-only or has been closed, the batch stays here.
    pub fn submit(&mut self) -> Result<()> {
        self.hand_over()?;
        self.db.engine().queue.stall().map_or(Ok(()), Err)
    }

    /// Submits the batch, and blocks until it and all before it are on disk. What has failed is
    /// tried again at once.
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write) and of
    /// [`submit`](Self::submit). Nothing is lost, and it can be called again.
    pub fn flush(&mut self) -> Result<()> {
        self.hand_over()?;
        self.db.write().map(drop)
    }

    /// How many submitted changes are not on disk yet. A game can pause when this grows too large.
    pub fn unsaved(&self) -> usize {
        self.db.engine().queue.ordered_changes()
    }

    /// If saving has failed, takes all that waits out of the database, as one batch. Reads no
    /// longer see it, and other writes can go ahead. It waits for a try that is under way.
    ///
    /// This is for failures that trying again does not mend. After a failed sync, take the batch
    /// back, open the database again and [`put_back`](Self::put_back) the batch. If a layer was
    /// dropped, make it again first. Submit nothing in between, or that lands without this batch.
    #[must_use = "the batch is the only copy of its changes"]
    pub fn take_back(&mut self) -> Option<Batch> {
        let engine = self.db.engine();
        let content = engine.queue.take_back(&engine.current)?;
        Some(Batch { content, ..Batch::of(&self.db) })
    }

    /// Adds `earlier` beneath the present batch, whose own changes win. Its layers are matched by
    /// name, so it may come from an earlier opening. Chunks of a cache layer that has gone or has
    /// another fingerprint are left out.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if any other layer is missing. Nothing is added.
    pub fn put_back(&mut self, earlier: &Batch) -> Result<()> {
        let BatchContent { changes: earlier, receipts } = &earlier.content;
        let mut all = BatchContent { receipts: receipts.clone(), ..BatchContent::default() };
        for (old_id, changes) in &earlier.layers {
            let mut id = LayerId::VALUES;
            if let Some(old) = earlier.specs.get(old_id) {
                let spec = self.db.find_layer(&old.name).map(|layer| layer.table.spec);
                if old.is_cache()
                    && spec.as_ref().is_none_or(|new| new.fingerprint != old.fingerprint)
                {
                    continue;
                }
                let spec = spec.ok_or_else(|| no_layer(self.db.engine(), &old.name))?;
                id = spec.id;
                all.changes.specs.insert(id, spec);
            }
            changes
                .iter()
                .for_each(|(key, change)| all.changes.set(id, key.clone(), change.clone()));
        }
        all.add(&self.batch.content.changes, &self.batch.content.receipts);
        self.batch.content = all;
        Ok(())
    }

    fn hand_over(&mut self) -> Result<()> {
        if self.batch.is_empty() && self.batch.content.receipts.is_empty() {
            return Ok(());
        }
        enqueue_ordered(self.db.engine(), &mut self.batch)
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        // It may hold half of a tick, so it is not submitted here.
        if !self.batch.is_empty() {
            log::warn!("{} changes were never submitted, and are not saved", self.batch.len());
        }
    }
}

impl fmt::Debug for Saver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Saver").field("db", &self.db).field("batch", &self.batch).finish()
    }
}
