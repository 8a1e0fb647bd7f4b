//! What reads return.

use std::fmt;
use std::ops::Deref;

use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::position::Position;
use crate::engine::stamp::Stamp;
use crate::engine::storage::Bytes;
use crate::limits::CHUNK_ALIGN;

/// The bytes of a chunk or value, with its stamp. It derefs to `[u8]`.
///
/// A clone shares the bytes. They stay valid whatever the database does next, closing included,
/// and are aligned to [`CHUNK_ALIGN`].
#[derive(Clone)]
pub struct Chunk {
    pub(crate) bytes: Bytes,
    pub(crate) stamp: Stamp,
}

impl Chunk {
    /// Its version, flags and time.
    pub fn stamp(&self) -> Stamp {
        self.stamp.public()
    }

    /// The bytes as a slice of `T`, without a copy.
    ///
    /// Fails with [`ErrorKind::InvalidUse`] if the length is no multiple of `T`'s size, or if `T`
    /// needs more than [`CHUNK_ALIGN`].
    pub fn cast<T: bytemuck::AnyBitPattern>(&self) -> Result<&[T]> {
        let cast = bytemuck::try_cast_slice(self).ok().filter(|_| align_of::<T>() <= CHUNK_ALIGN);
        cast.ok_or_else(|| {
            let (name, size, align) = (std::any::type_name::<T>(), size_of::<T>(), align_of::<T>());
            let cause = format!(
                "{} bytes cannot be cast to [{name}] (size {size}, alignment {align})",
                self.len()
            );
            Error::new(ErrorKind::InvalidUse, cause)
        })
    }

    pub(super) fn copy_of(bytes: &[u8], stamp: Stamp) -> Self {
        let mut buffer = AlignedBuffer::with_room(bytes.len());
        buffer.vec.extend_from_slice(bytes);
        Self { bytes: buffer.into_bytes(), stamp }
    }
}

impl Deref for Chunk {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chunk").field("len", &self.len()).field("stamp", &self.stamp).finish()
    }
}

/// A vector that is padded so that what is appended next, within its room, is aligned.
pub(crate) struct AlignedBuffer {
    pub(crate) vec: Vec<u8>,
    padding: usize,
}

impl AlignedBuffer {
    pub(crate) fn with_room(len: usize) -> Self {
        let mut vec = Vec::<u8>::with_capacity(len + CHUNK_ALIGN - 1);
        let padding = vec.as_ptr().addr().wrapping_neg() % CHUNK_ALIGN;
        vec.resize(padding, 0);
        Self { vec, padding }
    }

    pub(crate) fn into_bytes(self) -> Bytes {
        let content = self.padding..self.vec.len();
        Bytes::new(self.vec).narrowed(content)
    }
}

/// What is known of a chunk or value without decoding it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Meta {
    pub(crate) stamp: Stamp,
    pub(crate) size: usize,
    pub(crate) stored_size: usize,
}

impl Meta {
    /// Its version, flags and time.
    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// Its length in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The bytes that its payload takes on disk. Identical chunks may share them.
    pub fn stored_size(&self) -> usize {
        self.stored_size
    }
}

/// What the cache alone can say of a position.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Cached {
    /// The chunk was at hand.
    Hit(Chunk),
    /// There is no chunk there.
    Absent,
    /// Getting the chunk, or learning that there is none, would take a decode or opening a file.
    Miss,
}

/// Which chunk or value something is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Address {
    /// A chunk.
    Chunk {
        /// The layer's name.
        layer: String,
        /// Where in the layer.
        position: Position,
    },
    /// A value, by its name.
    Value(String),
}

impl Address {
    /// Where the chunk is; `None` for a value.
    pub fn position(&self) -> Option<Position> {
        if let Self::Chunk { position, .. } = self { Some(*position) } else { None }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chunk { layer, position: [x, y, z] } => {
                write!(f, "chunk {x},{y},{z} of layer {layer:?}")
            }
            Self::Value(name) => write!(f, "value {name:?}"),
        }
    }
}
