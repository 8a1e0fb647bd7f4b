//! A type's version, its encoding, and the steps that bring older bytes up to it.

use std::any::type_name;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{BoxError, Cast, Cbor, Encoding, Postcard, TypedError};
use crate::{Address, Chunk, Decoder, Stamp};

type ByteStep = dyn Fn(&Address, &[u8]) -> Result<Vec<u8>, BoxError> + Send + Sync;

/// How a `T` is stored now, and how each older version becomes the next.
///
/// An old chunk passes through every step from its version on. A step is told the chunk's
/// [`Address`], can capture whatever else it needs, and must give the same result each time.
#[must_use]
pub struct Schema<T> {
    version: u16,
    encoding: Arc<dyn Encoding<T>>,
    /// By the version that each starts from.
    byte_steps: BTreeMap<u16, Arc<ByteStep>>,
    previous: Option<Arc<dyn Previous<T>>>,
}

/// The schema that [`Schema::then`] was called on, and the step from its type to `T`.
trait Previous<T>: Send + Sync {
    fn has_step(&self, from: u16) -> bool;
    fn migrate(&self, address: &Address, bytes: &[u8], found: u16) -> Result<T, TypedError>;
}

impl<Old: 'static, New, Step> Previous<New> for (Schema<Old>, Step)
where
    Step: Fn(&Address, Old) -> Result<New, BoxError> + Send + Sync,
{
    fn has_step(&self, from: u16) -> bool {
        from == self.0.version || self.0.has_step(from)
    }

    fn migrate(&self, address: &Address, bytes: &[u8], found: u16) -> Result<New, TypedError> {
        let (schema, step) = self;
        let failed =
            |cause| TypedError::Migration { address: address.clone(), from: schema.version, cause };
        let old =
            schema.migrate_and_decode(address, bytes, found).map_err(|error| match error {
                TypedError::Decode { type_name, cause, .. } => {
                    failed(format!("it does not decode as {type_name}: {cause}").into())
                }
                other => other,
            })?;
        step(address, old).map_err(failed)
    }
}

impl<T: 'static> Schema<T> {
    /// `T` is `version`, in any encoding. Bytes put without a stamp have version 0.
    pub fn new(version: u16, encoding: impl Encoding<T>) -> Self {
        Self { version, encoding: Arc::new(encoding), byte_steps: BTreeMap::new(), previous: None }
    }

    /// A serde type, as [`Postcard`].
    pub fn postcard(version: u16) -> Self
    where
        T: Serialize + DeserializeOwned,
    {
        Self::new(version, Postcard)
    }

    /// A serde type, as [`Cbor`], which describes itself.
    pub fn cbor(version: u16) -> Self
    where
        T: Serialize + DeserializeOwned,
    {
        Self::new(version, Cbor)
    }

    /// A plain-data type, by [`Cast`].
    pub fn pod(version: u16) -> Self
    where
        T: bytemuck::Pod,
    {
        Self::new(version, Cast)
    }

    /// The next version: a `New` in `encoding`, which `step` makes from this version's `T`.
    ///
    /// Start with the oldest version that may still be stored, and add one call for each later one.
    ///
    /// ```
    /// use regionstore::typed::{Cbor, Postcard, Schema};
    /// # #[derive(serde::Serialize, serde::Deserialize)]
    /// # struct Score { points: u64, bonus: u64 }
    ///
    /// let schema: Schema<Score> = Schema::<u32>::postcard(1)
    ///     .then(Postcard, |_address, points| Ok(u64::from(points)))
    ///     .then(Cbor, |_address, points| Ok(Score { points, bonus: 0 }));
    /// assert_eq!(schema.version(), 3);
    /// ```
    ///
    /// A step that takes another type than the one before it gives does not compile:
    ///
    /// ```compile_fail,E0631
    /// # use regionstore::typed::{Postcard, Schema};
    /// let schema = Schema::<u32>::postcard(1)
    ///     .then(Postcard, |_address, points: u32| Ok(u64::from(points)))
    ///     .then(Postcard, |_address, points: u32| Ok(points.to_string()));
    /// ```
    ///
    /// # Panics
    /// If this version is `u16::MAX`.
    pub fn then<New: 'static>(
        self,
        encoding: impl Encoding<New>,
        step: impl Fn(&Address, T) -> Result<New, BoxError> + Send + Sync + 'static,
    ) -> Schema<New> {
        let version = self.version.checked_add(1).expect("no schema version follows 65535");
        Schema { previous: Some(Arc::new((self, step))), ..Schema::new(version, encoding) }
    }

    /// Adds the step from version `from` to `from + 1`, where both are serde types in postcard.
    ///
    /// # Panics
    /// Like [`migrate_bytes`](Self::migrate_bytes).
    #[deprecated(
        since = "0.2.0",
        note = "nothing checks that one step's type is the next one's; start from the oldest \
                version's schema and use `then`"
    )]
    pub fn migrate<Old, New>(
        self,
        from: u16,
        step: impl Fn(&Address, Old) -> Result<New, BoxError> + Send + Sync + 'static,
    ) -> Self
    where
        Old: Serialize + DeserializeOwned,
        New: Serialize + DeserializeOwned,
    {
        self.migrate_bytes(from, move |address, bytes| {
            let new = step(address, Postcard.decode(bytes)?)?;
            Ok(Postcard.encode(&new)?.into_owned())
        })
    }

    /// Adds the step from version `from` to `from + 1`, on bytes in any encoding.
    ///
    /// # Panics
    /// If `from` has a step already, or is not below the schema's version.
    pub fn migrate_bytes(
        mut self,
        from: u16,
        step: impl Fn(&Address, &[u8]) -> Result<Vec<u8>, BoxError> + Send + Sync + 'static,
    ) -> Self {
        assert!(from < self.version, "a step from version {from} cannot lead to {}", self.version);
        assert!(!self.has_step(from), "two steps from version {from}");
        self.byte_steps.insert(from, Arc::new(step));
        self
    }

    /// The version that new chunks get.
    pub fn version(&self) -> u16 {
        self.version
    }

    fn has_step(&self, from: u16) -> bool {
        self.byte_steps.contains_key(&from)
            || self.previous.as_ref().is_some_and(|previous| previous.has_step(from))
    }

    /// Whether bytes of version `found` have a way to the present.
    pub(super) fn check(&self, address: &Address, found: u16) -> Result<(), TypedError> {
        if found > self.version {
            return Err(TypedError::Newer { address: address.clone(), found, known: self.version });
        }
        match (found..self.version).find(|&from| !self.has_step(from)) {
            Some(from) => Err(TypedError::NoMigration { address: address.clone(), from }),
            None => Ok(()),
        }
    }

    pub(super) fn decode(&self, address: &Address, chunk: &Chunk) -> Result<T, TypedError> {
        let found = chunk.stamp().version();
        self.check(address, found)?;
        self.migrate_and_decode(address, chunk, found)
    }

    /// Every step from `found` on must be there.
    fn migrate_and_decode(
        &self,
        address: &Address,
        bytes: &[u8],
        found: u16,
    ) -> Result<T, TypedError> {
        let (mut bytes, mut from) = (Cow::Borrowed(bytes), found);
        while let Some(step) = self.byte_steps.get(&from) {
            let failed = |cause| TypedError::Migration { address: address.clone(), from, cause };
            bytes = step(address, &bytes).map_err(failed)?.into();
            from += 1;
        }
        if let Some(previous) = self.previous.as_ref().filter(|_| from < self.version) {
            return previous.migrate(address, &bytes, from);
        }
        self.encoding.decode(&bytes).map_err(|cause| {
            let (address, type_name) = (address.clone(), type_name::<T>());
            if found == self.version {
                return TypedError::Decode { address, type_name, cause };
            }
            let cause = format!("what the step made does not decode as {type_name}: {cause}");
            TypedError::Migration { address, from: self.version - 1, cause: cause.into() }
        })
    }

    pub(super) fn encode<'a>(
        &self,
        address: impl FnOnce() -> Address,
        value: &'a T,
    ) -> Result<Cow<'a, [u8]>, TypedError> {
        encode_checked(&*self.encoding, value)
            .map_err(|cause| TypedError::Encode { address: address(), cause })
    }

    /// What a batch calls to encode `value`. The version is the schema's, whatever `stamp` gives.
    pub(super) fn defer<F: Fn() -> Stamp>(
        &self,
        value: Arc<T>,
        stamp: F,
    ) -> impl Fn() -> Result<(Vec<u8>, Stamp), BoxError> + use<T, F> {
        let (encoding, version) = (self.encoding.clone(), self.version);
        move || {
            Ok((encode_checked(&*encoding, &value)?.into_owned(), stamp().with_version(version)))
        }
    }
}

fn encode_checked<'a, T: 'static>(
    encoding: &dyn Encoding<T>,
    value: &'a T,
) -> Result<Cow<'a, [u8]>, BoxError> {
    let bytes = encoding.encode(value)?;
    encoding.check(value, &bytes).map(|()| bytes)
}

impl<T> Clone for Schema<T> {
    fn clone(&self) -> Self {
        Self {
            version: self.version,
            encoding: self.encoding.clone(),
            byte_steps: self.byte_steps.clone(),
            previous: self.previous.clone(),
        }
    }
}

impl<T> fmt::Debug for Schema<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Schema")
            .field("type", &type_name::<T>())
            .field("version", &self.version)
            .finish_non_exhaustive()
    }
}

/// A schema as the database's cache sees it.
pub(super) struct SchemaDecoder<T>(pub Schema<T>);

impl<T: Send + Sync + 'static> Decoder for SchemaDecoder<T> {
    type Output = T;
    type Error = TypedError;

    fn decode(&self, address: &Address, chunk: &Chunk) -> Result<T, TypedError> {
        self.0.decode(address, chunk)
    }

    fn size(&self, value: &T, chunk: &Chunk) -> usize {
        size_of::<T>().saturating_add(self.0.encoding.heap_size(value)).max(chunk.len())
    }

    /// Migration may turn identical old chunks into different new ones.
    fn needs_address(&self, stamp: Stamp) -> bool {
        stamp.version() != self.0.version
    }
}
