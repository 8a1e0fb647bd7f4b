//! Named values of one type.

use std::fmt;
use std::sync::Arc;

use super::guard::Guard;
use super::upgrade::{Place, upgrade};
use super::{Schema, Sink, TypedError};
use crate::engine::{Spot, StoredSchemas, Unsaved};
use crate::{Address, Batch, Chunk, Database, Decoded, Request, Stamp, Transaction, Values};

/// [`Values`] read and written as `T`. It costs and fails as a [`TypedLayer`](super::TypedLayer)
/// does.
///
/// Each name holds one type. To list or upgrade a type's values, give them a prefix, such as
/// `players/`.
///
/// ```
/// # use regionstore::typed::{Schema, TypedValues};
/// # let db = regionstore::Database::in_memory()?;
/// let scores = TypedValues::new(&db.values(), Schema::<u32>::postcard(1));
/// let mut tx = db.write()?;
/// let score = scores.get_in(&mut tx, "scores/ada")?.unwrap_or(0);
/// scores.put(&mut tx, "scores/ada", &(score + 1))?;
/// tx.commit()?;
/// assert_eq!(scores.get("scores/ada")?.as_deref(), Some(&1));
/// # Ok::<(), regionstore::typed::TypedError>(())
/// ```
pub struct TypedValues<T> {
    values: Values,
    decoded: Decoded<Guard<T>, String>,
}

impl<T: Send + Sync + 'static> TypedValues<T> {
    /// Reads nothing yet. The values may be a snapshot's.
    #[must_use]
    pub fn new(values: &Values, schema: Schema<T>) -> Self {
        Self {
            values: values.clone(),
            decoded: values.decoded(Guard::new(schema, StoredSchemas::of_values(values))),
        }
    }

    /// The same values as bytes, to list and count them.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// The schema that it was made with.
    pub fn schema(&self) -> &Schema<T> {
        &self.guard().schema
    }

    fn guard(&self) -> &Guard<T> {
        self.decoded.decoder()
    }

    /// The value called `name`, migrated if it is old, or `None` if there is none.
    pub fn get(&self, name: &str) -> Result<Option<Arc<T>>, TypedError> {
        self.decoded.get(name)
    }

    /// [`get`](Self::get) for each name, read and decoded on the database's threads. It returns at
    /// once.
    pub fn request(
        &self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Request<Arc<T>, TypedError> {
        self.decoded.request(names)
    }

    /// Like [`get`](Self::get), as the transaction sees it, and decoded afresh for changing.
    pub fn get_in(&self, tx: &mut Transaction, name: &str) -> Result<Option<T>, TypedError> {
        tx.get_value(name)?.map(|chunk| self.decode(name, &chunk)).transpose()
    }

    /// Migrates and decodes a value that was read as bytes, as when listing. It skips the cache.
    pub fn decode(&self, name: &str, chunk: &Chunk) -> Result<T, TypedError> {
        self.guard().read(&address(name), chunk)
    }

    /// Encodes a value and puts it into a transaction or batch, with the schema's version.
    pub fn put(&self, sink: &mut impl Sink, name: &str, value: &T) -> Result<(), TypedError> {
        let stamp = sink.plain_stamp();
        self.put_stamped(sink, name, value, stamp)
    }

    /// Like [`put`](Self::put), with the stamp's flags and time. The version is the schema's.
    pub fn put_stamped(
        &self,
        sink: &mut impl Sink,
        name: &str,
        value: &T,
        stamp: Stamp,
    ) -> Result<(), TypedError> {
        sink.unsaved(|unsaved| self.guard().admit(unsaved, Spot::Name(name)))?;
        let bytes = self.schema().encode(|| address(name), value)?;
        Ok(sink.value(name, &bytes, self.schema().stamp(stamp))?)
    }

    /// [`TypedLayer::put_deferred`](super::TypedLayer::put_deferred) for a value.
    pub fn put_deferred(
        &self,
        batch: &mut Batch,
        name: &str,
        value: impl Into<Arc<T>>,
    ) -> Result<(), TypedError> {
        self.guard().admit(Unsaved::Batch(batch), Spot::Name(name))?;
        let stamp = Stamp::new();
        Ok(batch.put_value_deferred(name, self.schema().defer(value.into(), move || stamp))?)
    }

    /// [`TypedLayer::upgrade`](super::TypedLayer::upgrade) for the values whose names start with
    /// `prefix`, which must all be of this type.
    pub fn upgrade(&self, db: &Database, prefix: &str) -> Result<u64, TypedError> {
        let entries = || self.values.own().list(prefix);
        upgrade(db, self.guard(), &db.progress(), entries, |entry| Place::Value(entry.name()))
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
        f.debug_tuple("TypedValues").field(&std::any::type_name::<T>()).finish()
    }
}
