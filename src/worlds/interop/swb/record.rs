//! A record: a body's length, then the body or its zlib stream. A body begins with its position.

use libdeflater::{CompressionLvl, Compressor, Decompressor};

use crate::steps::malformed::Malformed;
use crate::steps::planar;

/// The length that begins a record.
pub(super) const PREFIX_LEN: usize = 4;
/// The position and the reserved word that begin a body.
pub(super) const HEAD_LEN: usize = 8;
const MAX_BODY_LEN: usize = HEAD_LEN + planar::MAX_LEN;
/// With room for a writer that keeps a stream longer than its body.
pub(super) const MAX_RECORD_LEN: usize = 2 * MAX_BODY_LEN;

/// Chunk x and chunk y.
pub(super) type Place = [u16; 2];

pub(super) fn head([x, y]: Place) -> [u8; HEAD_LEN] {
    (u64::from(x) | u64::from(y) << 16).to_le_bytes()
}

#[derive(Default)]
pub(super) struct Inflater {
    decompressor: Decompressor,
    body: Vec<u8>,
}

impl Inflater {
    /// The body in a record, checked to be that of the chunk at `place`.
    pub fn body<'a>(&'a mut self, record: &'a [u8], place: Place) -> Result<&'a [u8], Malformed> {
        let (&len, stored) = record.split_first_chunk().ok_or(Malformed::Truncated)?;
        let len = u32::from_le_bytes(len) as usize;
        if len > MAX_BODY_LEN {
            return Err(Malformed::Invalid("length"));
        }
        let body = if stored.len() == len {
            stored
        } else {
            self.body.resize(len, 0);
            if self.decompressor.zlib_decompress(stored, &mut self.body).ok() != Some(len) {
                return Err(Malformed::Compression);
            }
            &self.body
        };
        match body.first_chunk::<HEAD_LEN>() {
            None => Err(Malformed::Truncated),
            Some(found) if *found == head(place) => Ok(body),
            Some(found) if found[..4] == head(place)[..4] => {
                Err(Malformed::Invalid("reserved field"))
            }
            Some(_) => Err(Malformed::Invalid("position, which differs from the index's")),
        }
    }
}

pub(super) struct Deflater {
    compressor: Compressor,
    record: Vec<u8>,
}

impl Deflater {
    pub fn new() -> Self {
        Self { compressor: Compressor::new(CompressionLvl::default()), record: Vec::new() }
    }

    /// A stream is kept only if it is shorter than the body: an equal length means no stream.
    pub fn record(&mut self, body: &[u8]) -> &[u8] {
        self.record.clear();
        self.record.extend((body.len() as u32).to_le_bytes());
        self.record.resize(PREFIX_LEN + self.compressor.zlib_compress_bound(body.len()), 0);
        match self.compressor.zlib_compress(body, &mut self.record[PREFIX_LEN..]) {
            Ok(len) if len < body.len() => self.record.truncate(PREFIX_LEN + len),
            _ => {
                self.record.truncate(PREFIX_LEN);
                self.record.extend_from_slice(body);
            }
        }
        &self.record
    }
}
