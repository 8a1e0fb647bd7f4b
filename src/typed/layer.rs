//! A layer whose chunks are one type.

use std::fmt;
use std::sync::Arc;

use super::schema::SchemaDecoder;
use super::upgrade::{Place, upgrade};
use super::{Schema, TypedError};
use crate::{
    Address, Batch, Chunk, Database, Decoded, Layer, Position, Progress, Stamp, Transaction,
};

/// A [`Layer`] read and written as `T`.
///
/// Decoded chunks are cached in the database's byte budget, for this handle and its clones: make
/// one and keep it. To remove, count or list chunks, use the [`layer`](Self::layer) beneath.
pub struct TypedLayer<T> {
    layer: Layer,
    decoded: Decoded<SchemaDecoder<T>>,
}

impl<T: Send + Sync + 'static> TypedLayer<T> {
    /// Reads nothing yet. The layer may be a snapshot's.
    pub fn new(layer: &Layer, schema: Schema<T>) -> Self {
        Self { layer: layer.clone(), decoded: layer.decoded(SchemaDecoder(schema)) }
    }

    /// The same layer as bytes.
    pub fn layer(&self) -> &Layer {
        &self.layer
    }

    /// The schema that it was made with.
    pub fn schema(&self) -> &Schema<T> {
        &self.decoded.decoder().0
    }

    /// The chunk at `position`, or `None` if there is none. A cached one allocates nothing.
    ///
    /// An old chunk is migrated in memory and stays as it is on disk. A newer one, a failed
    /// migration and bytes that are no `T` are each their own [`TypedError`].
    pub fn get(&self, position: Position) -> Result<Option<Arc<T>>, TypedError> {
        self.decoded.get(position)
    }

    /// Like [`get`](Self::get), as the transaction sees it, and decoded afresh for changing.
    pub fn get_in(
        &self,
        tx: &mut Transaction,
        position: Position,
    ) -> Result<Option<T>, TypedError> {
        tx.get(&self.layer, position)?.map(|chunk| self.decode(position, &chunk)).transpose()
    }

    /// Migrates and decodes a chunk that was read as bytes, as when iterating. It skips the cache.
    pub fn decode(&self, position: Position, chunk: &Chunk) -> Result<T, TypedError> {
        self.schema().decode(&self.address(position), chunk)
    }

    /// Encodes and stores a chunk, with the schema's version, no flags and the present time.
    pub fn put(
        &self,
        tx: &mut Transaction,
        position: Position,
        value: &T,
    ) -> Result<(), TypedError> {
        self.put_stamped(tx, position, value, Stamp::new())
    }

    /// Like [`put`](Self::put), with the stamp's flags and time. The version is the schema's.
    pub fn put_stamped(
        &self,
        tx: &mut Transaction,
        position: Position,
        value: &T,
        stamp: Stamp,
    ) -> Result<(), TypedError> {
        let bytes = self.schema().encode(|| self.address(position), value)?;
        Ok(tx.put_stamped(
            &self.layer,
            position,
            bytes,
            stamp.with_version(self.schema().version()),
        )?)
    }

    /// Like [`put`](Self::put), into a batch.
    pub fn put_batched(
        &self,
        batch: &mut Batch,
        position: Position,
        value: &T,
    ) -> Result<(), TypedError> {
        let bytes = self.schema().encode(|| self.address(position), value)?;
        Ok(batch.put_stamped(&self.layer, position, bytes, self.schema().stamp())?)
    }

    /// Rewrites every old chunk in the schema's version, with its flags and time, and counts them.
    ///
    /// Others read and write meanwhile: it commits about a thousand chunks at a time, and never
    /// overwrites a later change. If it is cancelled or killed, the next call does the rest. A
    /// newer chunk or a missing step fails it before it writes anything, and a failed step before
    /// it writes that chunk.
    pub fn upgrade(&self, db: &Database, progress: &Progress) -> Result<u64, TypedError> {
        let entries = || self.layer.iter();
        upgrade(db, self.schema(), progress, entries, |entry| {
            Place::Chunk(&self.layer, entry.position())
        })
    }

    fn address(&self, position: Position) -> Address {
        Place::Chunk(&self.layer, position).address()
    }
}

impl<T> Clone for TypedLayer<T> {
    fn clone(&self) -> Self {
        Self { layer: self.layer.clone(), decoded: self.decoded.clone() }
    }
}

impl<T> fmt::Debug for TypedLayer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("TypedLayer").field(&self.layer.name()).finish()
    }
}
