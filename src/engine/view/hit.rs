//! A chunk that has been found, and reading it past the cache.

use std::sync::Arc;

use super::past::Old;
use crate::engine::cache::RecordId;
use crate::engine::chunk::{AlignedBuffer, Chunk, Meta};
use crate::engine::error::Result;
use crate::engine::format::LayerId;
use crate::engine::format::node::Stored;
use crate::engine::region::{Located, Region};
use crate::engine::stamp::Stamp;
use crate::engine::storage::Bytes;
use crate::limits::CHUNK_ALIGN;

/// A chunk that is there, borrowed from where it was found.
#[derive(Clone, Copy)]
pub(crate) enum Hit<'a> {
    Waiting(&'a Chunk),
    Stored(&'a Arc<Region>, Stored),
    Old(&'a Arc<Old>),
}

/// A [`Hit`] that can be kept.
#[derive(Clone)]
pub(crate) enum Found {
    Waiting(Chunk),
    Stored(Located),
    Old(Arc<Old>),
}

impl Found {
    pub(crate) fn located(&self) -> Option<&Located> {
        if let Self::Stored(located) = self { Some(located) } else { None }
    }

    pub(crate) fn hit(&self) -> Hit<'_> {
        match self {
            Self::Waiting(chunk) => Hit::Waiting(chunk),
            Self::Stored(located) => Hit::Stored(&located.region, located.stored),
            Self::Old(old) => Hit::Old(old),
        }
    }
}

impl Hit<'_> {
    pub(crate) fn stamp(self) -> Stamp {
        match self {
            Self::Waiting(chunk) => chunk.stamp,
            Self::Stored(_, stored) => stored.stamp,
            Self::Old(old) => old.version().stamp,
        }
    }

    #[inline]
    pub(crate) fn record_id(self) -> Option<RecordId> {
        let Self::Stored(region, stored) = self else { return None };
        Some(RecordId::new(region.reader.id(), stored.record))
    }

    /// Equal only for equal bytes, short of a collision of hashes, and found without reading them.
    /// Equal bytes that are stored apart differ in it. `key` is the one that it was found under.
    #[cfg(feature = "land")]
    pub(crate) fn identity(self, layer: LayerId, key: &crate::engine::format::key::Key) -> u64 {
        use std::hash::{DefaultHasher, Hash, Hasher};

        let mut hasher = DefaultHasher::new();
        match self {
            Self::Waiting(chunk) => chunk[..].hash(&mut hasher),
            Self::Stored(..) => self.record_id().hash(&mut hasher),
            Self::Old(old) => {
                (layer, key, old.version().until, self.stamp().time()).hash(&mut hasher)
            }
        }
        hasher.finish()
    }

    pub(crate) fn keep(self, layer: LayerId) -> Found {
        match self {
            Self::Waiting(chunk) => Found::Waiting(chunk.clone()),
            Self::Old(old) => Found::Old(old.clone()),
            Self::Stored(region, stored) => {
                Found::Stored(Located { region: region.clone(), layer, stored })
            }
        }
    }

    pub(crate) fn meta(self) -> Result<Meta> {
        let (size, stored_size) = match self {
            Self::Waiting(chunk) => (chunk.len(), chunk.len()),
            Self::Old(old) => old.lens()?,
            Self::Stored(region, stored) => {
                let record = region.reader.record(stored.record)?;
                let base_len = region.reader.base_len(stored.record) as usize;
                (record.payload().raw_len, record.payload().bytes.len() + base_len)
            }
        };
        Ok(Meta { stamp: self.stamp().public(), size, stored_size })
    }

    /// The chunk, leaving the cache alone.
    pub(crate) fn read(self, layer: LayerId) -> Result<Chunk> {
        match self {
            Self::Waiting(chunk) => Ok(chunk.clone()),
            Self::Old(old) => old.read(),
            Self::Stored(region, stored) => {
                let bytes =
                    match in_place(region, stored).and_then(|bytes| region.reader.share(bytes)) {
                        Some(bytes) => bytes,
                        None => decode(region, layer, stored)?,
                    };
                Ok(Chunk { bytes, stamp: stored.stamp })
            }
        }
    }
}

/// The chunk's checked bytes, if they can be used where they lie.
#[inline(always)]
pub(crate) fn in_place(region: &Region, stored: Stored) -> Option<&[u8]> {
    let bytes = region.reader.raw_in_place(stored.record)?;
    bytes.as_ptr().addr().is_multiple_of(CHUNK_ALIGN).then_some(bytes)
}

/// Into memory of its own.
pub(crate) fn decode(region: &Region, layer: LayerId, stored: Stored) -> Result<Bytes> {
    let record = &region.reader.record(stored.record)?;
    let mut buffer = AlignedBuffer::with_room(record.header.raw_len);
    region.decode(layer, record, &mut buffer.vec)?;
    Ok(buffer.into_bytes())
}
