//! Batches: changes gathered in memory, to be handed over and committed in the background.

use std::fmt;
use std::sync::Arc;

use super::transaction::{check_len, check_same_database};
use crate::engine::chunk::{Address, Chunk};
use crate::engine::database::handle::Database;
use crate::engine::database::read::{Layer, values};
use crate::engine::database::state::BatchContent;
use crate::engine::error::Result;
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::position::Position;
use crate::engine::stamp::Stamp;
use crate::engine::view::{Deferred, PendingChange};

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Changes that a [`Saver`](crate::Saver) or [`Database::submit`] commits together, in the
/// background.
///
/// It owns copies of its bytes, holds no lock and does no I/O, so any thread can fill one. A later
/// change to a key replaces an earlier one. No read sees its changes until it is submitted.
///
/// ```
/// # let db = regionstore::Database::in_memory()?;
/// let mut batch = regionstore::Batch::new();
/// batch.put(&db.layer("terrain")?, [0, 0, 0], b"a hole")?;
/// batch.put_value("players/ada", b"1 stone")?;
/// db.submit(batch)?.wait()?;
/// # Ok::<(), regionstore::Error>(())
/// ```
///
/// # Errors
/// [`OverLimit`](crate::ErrorKind::OverLimit) past a [limit](crate::limits), and
/// [`InvalidUse`](crate::ErrorKind::InvalidUse) for a bad name or for layers of different
/// databases. The batch stays as it was.
#[derive(Clone, Default)]
#[must_use = "a batch that is not submitted changes nothing"]
pub struct Batch {
    pub(super) content: BatchContent,
    /// The serial of the database that its layers belong to.
    pub(super) database: Option<u64>,
}

impl Batch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stores `bytes` at `position`, with version 0, no flags and the present time.
    pub fn put(
        &mut self,
        layer: &Layer,
        position: Position,
        bytes: impl AsRef<[u8]>,
    ) -> Result<()> {
        self.put_stamped(layer, position, bytes, Stamp::new())
    }

    /// Like [`put`](Self::put), with your own version, flags and time.
    pub fn put_stamped(
        &mut self,
        layer: &Layer,
        position: Position,
        bytes: impl AsRef<[u8]>,
        stamp: Stamp,
    ) -> Result<()> {
        self.set_chunk(layer, position, PendingChange::Put(copy(bytes.as_ref(), stamp)?))
    }

    /// Like [`put_stamped`](Self::put_stamped), where `encode` makes the bytes and the stamp later,
    /// on the thread that commits the batch. So a tick pays only for handing the value over.
    ///
    /// A read that wants the chunk sooner calls `encode` itself, and so it may run more than once,
    /// or never if the chunk is replaced first. It must not read that chunk, or write to the
    /// database. If it fails or panics, so do that read and the whole batch, with
    /// [`Callback`](crate::ErrorKind::Callback). Against
    /// [`queue_bytes`](crate::Options::queue_bytes), the chunk counts as 4 KiB.
    pub fn put_deferred(
        &mut self,
        layer: &Layer,
        position: Position,
        encode: impl Fn() -> Result<(Vec<u8>, Stamp), BoxError> + Send + Sync + 'static,
    ) -> Result<()> {
        let address = Address::Chunk { layer: layer.name().to_owned(), position };
        self.set_chunk(layer, position, defer(address, encode))
    }

    /// Removes the chunk at `position`, if there is one.
    pub fn remove(&mut self, layer: &Layer, position: Position) -> Result<()> {
        self.set_chunk(layer, position, PendingChange::Remove)
    }

    /// Stores a value.
    pub fn put_value(&mut self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.put_value_stamped(name, bytes, Stamp::new())
    }

    /// Like [`put_value`](Self::put_value), with your own version, flags and time.
    pub fn put_value_stamped(
        &mut self,
        name: &str,
        bytes: impl AsRef<[u8]>,
        stamp: Stamp,
    ) -> Result<()> {
        self.set_value(name, PendingChange::Put(copy(bytes.as_ref(), stamp)?))
    }

    /// [`put_deferred`](Self::put_deferred) for a value.
    pub fn put_value_deferred(
        &mut self,
        name: &str,
        encode: impl Fn() -> Result<(Vec<u8>, Stamp), BoxError> + Send + Sync + 'static,
    ) -> Result<()> {
        self.set_value(name, defer(Address::Value(name.to_owned()), encode))
    }

    /// Removes the value called `name`, if there is one.
    pub fn remove_value(&mut self, name: &str) -> Result<()> {
        self.set_value(name, PendingChange::Remove)
    }

    /// How many chunks and values it changes.
    pub fn len(&self) -> usize {
        self.content.changes.len()
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.content.changes.layers.is_empty()
    }

    /// An empty batch that takes no other database's layers.
    pub(super) fn of(db: &Database) -> Self {
        Self { content: BatchContent::default(), database: Some(db.engine().serial) }
    }

    fn set_value(&mut self, name: &str, change: PendingChange) -> Result<()> {
        self.content.changes.set(LayerId::VALUES, values::key(name)?, change);
        Ok(())
    }

    fn set_chunk(
        &mut self,
        layer: &Layer,
        position: Position,
        change: PendingChange,
    ) -> Result<()> {
        check_same_database(*self.database.get_or_insert(layer.table.engine.serial), &layer.table)?;
        self.content
            .changes
            .specs
            .entry(layer.table.spec.id)
            .or_insert_with(|| layer.table.spec.clone());
        self.content.changes.set(layer.table.spec.id, Key::of_position(position), change);
        Ok(())
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("len", &self.len()).finish_non_exhaustive()
    }
}

pub(in crate::engine::database) fn copy(bytes: &[u8], stamp: Stamp) -> Result<Chunk> {
    check_len(bytes).map(|()| Chunk::copy_of(bytes, stamp))
}

fn defer(
    address: Address,
    encode: impl Fn() -> Result<(Vec<u8>, Stamp), BoxError> + Send + Sync + 'static,
) -> PendingChange {
    let encode = move || encode().and_then(|(bytes, stamp)| Ok(copy(&bytes, stamp)?));
    PendingChange::PutDeferred(Arc::new(Deferred::new(address, Arc::new(encode))))
}
