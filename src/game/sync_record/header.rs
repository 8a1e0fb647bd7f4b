//! The uncompressed front of a SYNC record.

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::SyncError;
use crate::Stamp;

const MAGIC: [u8; 4] = *b"SYNC";

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Layout {
    magic: [u8; 4],
    version: U16,
    flags: U16,
    time: U64,
    payload_len: U32,
    compressed_len: U32,
}

const _: () = assert!(size_of::<Layout>() == Header::LEN);

/// What a SYNC record says of itself, readable without its payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Header {
    /// The record's version, flags and time.
    pub stamp: Stamp,
    /// The length of the zstd frame that follows the header.
    pub compressed_len: u32,
    pub(super) payload_len: u32,
}

impl Header {
    /// Bytes in a header.
    pub const LEN: usize = 24;

    /// Reads the first [`LEN`](Self::LEN) bytes, and neither needs nor checks the rest.
    ///
    /// # Errors
    /// [`SyncError::WrongMagic`] or [`SyncError::CutShort`].
    pub fn decode(bytes: &[u8]) -> Result<Self, SyncError> {
        // The magic comes first, so that a short file of another kind is not called cut short.
        if let Some(&found) = bytes.first_chunk()
            && found != MAGIC
        {
            return Err(SyncError::WrongMagic { expected: MAGIC, found });
        }
        let Ok((layout, _)) = Layout::read_from_prefix(bytes) else {
            return Err(SyncError::CutShort {
                offset: 0,
                needed: Self::LEN,
                available: bytes.len(),
            });
        };
        Ok(Self {
            stamp: Stamp::new()
                .with_version(layout.version.get())
                .with_flags(layout.flags.get())
                .with_time(layout.time.get()),
            payload_len: layout.payload_len.get(),
            compressed_len: layout.compressed_len.get(),
        })
    }

    pub(super) fn to_bytes(self) -> [u8; Self::LEN] {
        zerocopy::transmute!(Layout {
            magic: MAGIC,
            version: self.stamp.version().into(),
            flags: self.stamp.flags().into(),
            time: self.stamp.time().into(),
            payload_len: self.payload_len.into(),
            compressed_len: self.compressed_len.into(),
        })
    }

    /// The payload's length before compression.
    pub fn payload_len(&self) -> usize {
        self.payload_len as usize
    }
}
