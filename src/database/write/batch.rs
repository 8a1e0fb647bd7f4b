//! Batches: changes gathered in memory, to be handed over and committed in the background.

use std::collections::BTreeMap;
use std::fmt;

use super::transaction::{check_len, check_same_database};
use crate::chunk::Chunk;
use crate::database::read::{Layer, values};
use crate::error::Result;
use crate::format::LayerId;
use crate::format::key::Key;
use crate::position::Position;
use crate::stamp::Stamp;
use crate::view::Pending;

/// Changes that [`Database::submit`](crate::Database::submit) commits together, in the background.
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
    pub(in crate::database) changes: Pending,
    /// The serial of the database that its layers belong to.
    pub(in crate::database) database: Option<u64>,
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
        self.set_chunk(layer, position, Some(copy(bytes.as_ref(), stamp)?))
    }

    /// Removes the chunk at `position`, if there is one.
    pub fn remove(&mut self, layer: &Layer, position: Position) -> Result<()> {
        self.set_chunk(layer, position, None)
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
        self.changes.set(LayerId::VALUES, values::key(name)?, Some(copy(bytes.as_ref(), stamp)?));
        Ok(())
    }

    /// Removes the value called `name`, if there is one.
    pub fn remove_value(&mut self, name: &str) -> Result<()> {
        self.changes.set(LayerId::VALUES, values::key(name)?, None);
        Ok(())
    }

    /// How many chunks and values it changes.
    pub fn len(&self) -> usize {
        self.changes.layers.values().map(BTreeMap::len).sum()
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.changes.layers.is_empty()
    }

    fn set_chunk(
        &mut self,
        layer: &Layer,
        position: Position,
        change: Option<Chunk>,
    ) -> Result<()> {
        check_same_database(*self.database.get_or_insert(layer.table.engine.serial), &layer.table)?;
        self.changes.is_precious |= !layer.table.spec.is_cache();
        self.changes.set(layer.table.spec.id, Key::of_position(position), change);
        Ok(())
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("len", &self.len()).finish_non_exhaustive()
    }
}

pub(in crate::database) fn copy(bytes: &[u8], stamp: Stamp) -> Result<Chunk> {
    check_len(bytes).map(|()| Chunk::copy_of(bytes, stamp))
}
