//! A whole SYNC record. Decoding never produces more than the header declares.

use std::io::Read;

use serde::{Deserialize, Serialize};

use super::{Header, SyncError};
use crate::limits::MAX_CHUNK_LEN;
use crate::{Chunk, Stamp};

const ZSTD_LEVEL: i32 = 3;

/// A decompressed payload with its schema version, flags and time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SyncRecord {
    stamp: Stamp,
    payload: Vec<u8>,
}

impl SyncRecord {
    /// A record of these raw bytes, with version 1, no flags and time 0.
    pub fn new(payload: impl Into<Vec<u8>>) -> Self {
        Self { stamp: Stamp::new().with_version(1).with_time(0), payload: payload.into() }
    }

    /// Like [`new`](Self::new), of a value's postcard encoding.
    ///
    /// # Errors
    /// [`SyncError::Postcard`] if the value has none.
    pub fn from_value<T: Serialize + ?Sized>(value: &T) -> Result<Self, SyncError> {
        postcard::to_stdvec(value).map(Self::new).map_err(SyncError::postcard)
    }

    /// Reads and decompresses a record. Bytes after its frame are ignored.
    ///
    /// Decompression stops at the declared length, and one over [`MAX_CHUNK_LEN`] is refused.
    ///
    /// # Errors
    /// Each way to fail has its own [`SyncError`].
    pub fn decode(bytes: &[u8]) -> Result<Self, SyncError> {
        let header = Header::decode(bytes)?;
        let (rest, needed) = (&bytes[Header::LEN..], header.compressed_len as usize);
        let frame = rest.get(..needed).ok_or(SyncError::CutShort {
            offset: Header::LEN,
            needed,
            available: rest.len(),
        })?;
        let payload = decompress(frame, header.payload_len())?;
        Ok(Self { stamp: header.stamp, payload })
    }

    /// Compresses the payload at level 3 and puts the header before it. Past [`MAX_CHUNK_LEN`] the
    /// record is valid, but [`decode`](Self::decode) refuses it.
    ///
    /// # Errors
    /// [`SyncError::TooLarge`] from 4 GiB on.
    pub fn encode(&self) -> Result<Vec<u8>, SyncError> {
        let payload_len = length_field(self.payload.len())?;
        let frame = zstd::bulk::compress(&self.payload, ZSTD_LEVEL).map_err(SyncError::zstd)?;
        let header =
            Header { stamp: self.stamp, payload_len, compressed_len: length_field(frame.len())? };
        Ok([&header.to_bytes()[..], &frame].concat())
    }

    /// Decodes the payload as the postcard encoding of a `T`. Bytes after that are ignored, so a
    /// type may have only the first fields.
    ///
    /// # Errors
    /// [`SyncError::Postcard`] if it is not one.
    pub fn value<'a, T: Deserialize<'a>>(&'a self) -> Result<T, SyncError> {
        postcard::from_bytes(&self.payload).map_err(SyncError::postcard)
    }

    /// The raw, decompressed payload.
    pub fn payload(&self) -> &[u8] {
        &self.payload
    }

    pub(crate) fn into_payload(self) -> Vec<u8> {
        self.payload
    }

    /// Its version, flags and time, to store the payload with
    /// [`put_stamped`](crate::Transaction::put_stamped). The way back is `from(&chunk)`.
    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// Sets the version, the flags and the time. synvael writes version 1.
    #[must_use]
    pub fn with_stamp(self, stamp: Stamp) -> Self {
        Self { stamp, ..self }
    }
}

impl From<&Chunk> for SyncRecord {
    /// A copy of the chunk's bytes, with its stamp.
    fn from(chunk: &Chunk) -> Self {
        Self { stamp: chunk.stamp(), payload: chunk.to_vec() }
    }
}

fn length_field(length: usize) -> Result<u32, SyncError> {
    u32::try_from(length).map_err(|_| SyncError::TooLarge { length })
}

/// Streams the frame, so that memory follows what it really holds and not what is declared.
fn decompress(frame: &[u8], expected: usize) -> Result<Vec<u8>, SyncError> {
    if expected > MAX_CHUNK_LEN {
        return Err(SyncError::OverLimit { declared: expected, limit: MAX_CHUNK_LEN });
    }
    let mut decoder = zstd::Decoder::with_buffer(frame).map_err(SyncError::zstd)?.single_frame();
    let mut payload = Vec::new();
    decoder.by_ref().take(expected as u64).read_to_end(&mut payload).map_err(SyncError::zstd)?;
    if payload.len() < expected {
        return Err(SyncError::LengthMismatch { expected, actual: payload.len() });
    }
    match decoder.read(&mut [0]).map_err(SyncError::zstd)? {
        0 => Ok(payload),
        _ => Err(SyncError::MoreThanDeclared { expected }),
    }
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use super::*;

    #[test]
    fn length_past_32_bits_is_too_large() {
        assert_eq!(length_field(u32::MAX as usize).unwrap(), u32::MAX);
        assert!(matches!(
            length_field(1 << 32),
            Err(SyncError::TooLarge { length: 0x1_0000_0000 })
        ));
    }
}
