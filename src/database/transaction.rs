//! Transactions: the one way that anything gets written.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, MutexGuard};

use super::hit::{Found, Hit};
use super::shared::{Shared, WriterGuard};
use super::table::Table;
use super::{Layer, values};
use crate::chunk::Chunk;
use crate::error::{Error, ErrorKind, Result};
use crate::format::LayerId;
use crate::format::catalog::LayerSpec;
use crate::format::key::Key;
use crate::format::record::Payload;
use crate::limits::MAX_CHUNK_LEN;
use crate::position::Position;
use crate::region::draft::{Draft, Drafted, no_such_layer};
use crate::region::writer::Durability;
use crate::stamp::Stamp;

/// Changes to any layers and values that are committed together or not at all.
///
/// It holds the database's one writer, so others wait until it is committed or dropped, and it
/// stays on the thread that began it. Dropped, it leaves nothing. It writes to disk as it grows,
/// and so may be larger than memory. Only its own reads see its changes before the commit.
///
/// ```
/// # let db = regionstore::Database::in_memory()?;
/// # let chests = db.layer("chests")?;
/// # let mut tx = db.write()?;
/// # tx.put(&chests, [0, 0, 0], b"a sword")?;
/// # tx.commit()?;
/// // The sword is never in both places, nor in neither.
/// let mut tx = db.write()?;
/// if let Some(loot) = tx.get(&chests, [0, 0, 0])? {
///     tx.remove(&chests, [0, 0, 0])?;
///     tx.put_value("players/ada", loot)?;
/// }
/// tx.commit()?;
/// assert!(db.values().contains("players/ada")?);
/// # Ok::<(), regionstore::Error>(())
/// ```
///
/// # Errors
/// These leave it usable:
///
/// - [`OverLimit`](ErrorKind::OverLimit) past [`MAX_CHUNK_LEN`], or for too long a name;
/// - [`InvalidUse`](ErrorKind::InvalidUse) for a bad name, or a layer of another database;
/// - [`NotFound`](ErrorKind::NotFound) for a change to a layer that has been dropped;
/// - a failed read.
///
/// After a change has failed with [`Io`](ErrorKind::Io) or [`Damaged`](ErrorKind::Damaged), every
/// call fails, and so does the commit.
#[must_use = "a transaction that is not committed changes nothing"]
pub struct Transaction<'db> {
    guard: WriterGuard<'db>,
    shared: &'db Arc<Shared>,
    stamp: Stamp,
    failure: Option<Error>,
    /// The writer is held by a thread. The guard alone would be `Send` in any program that turns
    /// on a feature of parking_lot's.
    not_send: PhantomData<MutexGuard<'db, ()>>,
}

impl<'db> Transaction<'db> {
    /// Waits for the writer, and first commits the batches that were submitted before.
    pub(super) fn begin(shared: &'db Arc<Shared>) -> Result<Self> {
        let mut tx = Self {
            guard: shared.lock_writer()?,
            shared,
            stamp: Stamp::new(),
            failure: None,
            not_send: PhantomData,
        };
        shared.queue.commit_waiting(&mut tx);
        tx.guard.writer.check().map(|()| tx)
    }

    /// What [`put`](Self::put) gives a chunk: version 0, no flags and the time that the
    /// transaction began. Neighbours with equal stamps take less room.
    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// Stores `bytes` at `position`, with the transaction's [`stamp`](Self::stamp).
    ///
    /// The bytes are copied. Compression is put off until enough has gathered to share among
    /// threads, so one call in many takes longer and writes to disk.
    pub fn put(
        &mut self,
        layer: &Layer,
        position: Position,
        bytes: impl AsRef<[u8]>,
    ) -> Result<()> {
        self.put_stamped(layer, position, bytes, self.stamp)
    }

    /// Like [`put`](Self::put), with your own version, flags and time.
    pub fn put_stamped(
        &mut self,
        layer: &Layer,
        position: Position,
        bytes: impl AsRef<[u8]>,
        stamp: Stamp,
    ) -> Result<()> {
        let id = self.own(&layer.table)?;
        self.set(id, Key::of_position(position), Some((bytes.as_ref(), stamp)))
    }

    /// Removes the chunk at `position`, if there is one.
    pub fn remove(&mut self, layer: &Layer, position: Position) -> Result<()> {
        let id = self.own(&layer.table)?;
        self.set(id, Key::of_position(position), None)
    }

    /// The chunk at `position`, this transaction's own changes included.
    pub fn get(&mut self, layer: &Layer, position: Position) -> Result<Option<Chunk>> {
        self.own(&layer.table)?;
        self.read(&layer.table, &Key::of_position(position))
    }

    /// Whether there is a chunk at `position`, this transaction's own changes included.
    pub fn contains(&mut self, layer: &Layer, position: Position) -> Result<bool> {
        self.own(&layer.table)?;
        let found = self.find(layer.table.spec.id, &Key::of_position(position));
        Ok(found.or_else(|error| layer.table.forgive(error))?.is_some())
    }

    /// Stores a value, as [`put`](Self::put) does a chunk.
    pub fn put_value(&mut self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.put_value_stamped(name, bytes, self.stamp)
    }

    /// Like [`put_value`](Self::put_value), with your own version, flags and time.
    pub fn put_value_stamped(
        &mut self,
        name: &str,
        bytes: impl AsRef<[u8]>,
        stamp: Stamp,
    ) -> Result<()> {
        self.set(LayerId::VALUES, values::key(name)?, Some((bytes.as_ref(), stamp)))
    }

    /// Removes the value called `name`, if there is one.
    pub fn remove_value(&mut self, name: &str) -> Result<()> {
        self.set(LayerId::VALUES, values::key(name)?, None)
    }

    /// The value called `name`, this transaction's own changes included.
    pub fn get_value(&mut self, name: &str) -> Result<Option<Chunk>> {
        self.read(&self.shared.values_handle(None).table, &values::key(name)?)
    }

    /// Commits, and returns once it and all before it are on disk. A small commit syncs once.
    ///
    /// # Errors
    /// [`Io`](ErrorKind::Io), or the error of an earlier change. Readers then still see the old
    /// data. If it was a sync that failed, writes are refused until the database is opened again,
    /// and it then has this commit whole or not at all.
    pub fn commit(mut self) -> Result<()> {
        self.finish(Durability::Durable, 0)
    }

    /// Like [`commit`](Self::commit), without waiting for the disk. It survives the process being
    /// killed. A power cut may take it and those after it, until the next durable commit or
    /// [`flush`](crate::Database::flush), but damages nothing.
    pub fn commit_buffered(mut self) -> Result<()> {
        self.finish(Durability::Buffered, 0)
    }

    fn own(&self, table: &Table) -> Result<LayerId> {
        check_same_database(self.shared.serial, table).map(|()| table.spec.id)
    }

    /// Runs `change` on the draft. If that fails, the draft's state is unknown.
    pub(super) fn draft<T>(&mut self, change: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let writer = &mut *self.guard.writer;
        writer
            .prepare()
            .and_then(|()| change(&mut writer.draft))
            .inspect_err(|error| self.failure = Some(error.clone()))
    }

    pub(super) fn guard(&mut self) -> &mut WriterGuard<'db> {
        &mut self.guard
    }

    /// Makes sure that the draft has the layer, with its latest settings; fails if it is gone.
    pub(super) fn declare(&mut self, layer: LayerId) -> Result<()> {
        let declared =
            self.shared.declared.lock().specs.iter().find(|spec| spec.id == layer).cloned();
        let draft = &mut self.guard.writer.draft;
        match declared {
            Some(spec) => draft.declare(&spec),
            None if draft.catalog.layer(layer).is_some() => {}
            None if layer == LayerId::VALUES => draft.declare(&Arc::new(LayerSpec::values())),
            None => return Err(no_such_layer().in_file(&self.shared.path)),
        }
        Ok(())
    }

    /// Puts, or with `None` removes.
    pub(super) fn set(
        &mut self,
        layer: LayerId,
        key: Key,
        content: Option<(&[u8], Stamp)>,
    ) -> Result<()> {
        content.map_or(Ok(()), |(bytes, _)| check_len(bytes))?;
        self.declare(layer)?;
        self.draft(|draft| match content {
            Some((bytes, stamp)) => draft.put(layer, key, stamp, Payload::raw(bytes), false),
            None => draft.remove(layer, key),
        })
    }

    /// Where the chunk is. What this transaction wrote comes as a copy, which no cache sees.
    pub(super) fn find(&mut self, layer: LayerId, key: &Key) -> Result<Option<Found>> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let head = self.guard.writer.region().clone();
        Ok(match self.guard.writer.draft.find(layer, key)? {
            Drafted::Removed => None,
            Drafted::Staged(bytes, stamp) => Some(Found::Waiting(Chunk::copy_of(&bytes, stamp))),
            Drafted::Unpublished(own) => {
                Some(Found::Waiting(Hit::Stored(&own.region, own.stored).read(layer)?))
            }
            Drafted::Published(stored) => Some(Hit::Stored(&head, stored).keep(layer)),
            Drafted::Nothing
                if self
                    .guard
                    .writer
                    .draft
                    .catalog
                    .layer(layer)
                    .is_none_or(|layer| layer.regions.is_none()) =>
            {
                None
            }
            Drafted::Nothing => {
                self.shared
                    .locate(&self.shared.committed(), layer, key, |hit| Ok(hit.keep(layer)))?
            }
        })
    }

    fn read(&mut self, table: &Table, key: &Key) -> Result<Option<Chunk>> {
        let found = self.find(table.spec.id, key);
        found
            .and_then(|found| found.map(|found| table.load(key, found.hit())).transpose())
            .or_else(|error| table.forgive(error))
    }

    /// Commits, and in the same step for readers takes the oldest `batches` off the waiting ones.
    /// Either way the transaction starts afresh.
    pub(super) fn finish(&mut self, durability: Durability, batches: usize) -> Result<()> {
        let shared = self.shared;
        let declared = shared.declared.lock().specs.clone();
        let writer = &mut *self.guard.writer;
        let result = self.failure.take().map_or(Ok(()), Err).and_then(|()| {
            declared.iter().for_each(|spec| writer.draft.declare(spec));
            writer.commit(durability)
        });
        writer.abandon();
        shared.publish(|state| {
            state.head = writer.region().clone();
            state.waiting.drain(..batches);
        });
        if result.is_ok() {
            shared
                .declared
                .lock()
                .specs
                .retain(|spec| !declared.iter().any(|stored| Arc::ptr_eq(spec, stored)));
            if writer.has_written() {
                shared.after_commit(writer.region());
            }
        }
        self.stamp = Stamp::new();
        result
    }
}

impl fmt::Debug for Transaction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Transaction").field(&self.shared.path).finish()
    }
}

pub(super) fn check_len(bytes: &[u8]) -> Result<()> {
    if bytes.len() > MAX_CHUNK_LEN {
        Err(Error::over_limit("a chunk's length in bytes", bytes.len(), MAX_CHUNK_LEN))
    } else {
        Ok(())
    }
}

pub(super) fn check_same_database(serial: u64, table: &Table) -> Result<()> {
    if table.shared.serial == serial {
        return Ok(());
    }
    let cause = format!(
        "the layer {:?} belongs to another database, or to an earlier opening",
        table.spec.name
    );
    Err(Error::new(ErrorKind::InvalidUse, cause))
}
