//! Named values of one type.

use std::fmt;
use std::sync::Arc;

use super::schema::SchemaDecoder;
use super::upgrade::{Place, upgrade};
use super::{Schema, TypedError};
use crate::{Address, Batch, Database, Decoded, Progress, Transaction, Values};

/// [`Values`] read and written as `T`. It costs and fails as a [`TypedLayer`](super::TypedLayer) does.
///
/// All values share one set of names, so give each type a prefix, such as `player/`.
pub struct TypedValues<T> {
    values: Values,
    decoded: Decoded<SchemaDecoder<T>, String>,
}

impl<T: Send + Sync + 'static> TypedValues<T> {
    /// Reads nothing yet. The values may be a snapshot's.
    pub fn new(values: &Values, schema: Schema<T>) -> Self {
        Self { values: values.clone(), decoded: values.decoded(SchemaDecoder(schema)) }
    }

    /// The schema that it was made with.
    pub fn schema(&self) -> &Schema<T> {
        &self.decoded.decoder().0
    }

    /// The value called `name`, migrated if it is old, or `None` if there is none.
    pub fn get(&self, name: &str) -> Result<Option<Arc<T>>, TypedError> {
        self.decoded.get(name)
    }

    /// Like [`get`](Self::get), as the transaction sees it, and decoded afresh for changing.
    pub fn get_in(&self, tx: &mut Transaction, name: &str) -> Result<Option<T>, TypedError> {
        tx.get_value(name)?.map(|bytes| self.schema().decode(&address(name), &bytes)).transpose()
    }

    /// Encodes and stores a value, with the schema's version and the present time.
    pub fn put(&self, tx: &mut Transaction, name: &str, value: &T) -> Result<(), TypedError> {
        let bytes = self.schema().encode(|| address(name), value)?;
        Ok(tx.put_value_stamped(name, bytes, self.schema().stamp())?)
    }

    /// Like [`put`](Self::put), into a batch.
    pub fn put_batched(&self, batch: &mut Batch, name: &str, value: &T) -> Result<(), TypedError> {
        let bytes = self.schema().encode(|| address(name), value)?;
        Ok(batch.put_value_stamped(name, bytes, self.schema().stamp())?)
    }

    /// [`TypedLayer::upgrade`](super::TypedLayer::upgrade) for the values whose names start with
    /// `prefix`, which must all be of this type.
    pub fn upgrade(
        &self,
        db: &Database,
        prefix: &str,
        progress: &Progress,
    ) -> Result<u64, TypedError> {
        let entries = || self.values.list(prefix);
        upgrade(db, self.schema(), progress, entries, |entry| Place::Value(entry.name()))
    }
}

fn address(name: &str) -> Address {
    Address::Value(name.to_owned())
}

impl<T> Clone for TypedValues<T> {
    fn clone(&self) -> Self {
        Self { values: self.values.clone(), decoded: self.decoded.clone() }
    }
}

impl<T> fmt::Debug for TypedValues<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("TypedValues").finish_non_exhaustive()
    }
}
