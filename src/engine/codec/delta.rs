//! Deltas: zstd frames that have another version of the same chunk as their prefix.

use zstd::zstd_safe::{self, CParameter};

use super::{Dictionary, Undecoded, decode, encoding_context};
use crate::engine::chunk::AlignedBuffer;
use crate::engine::format::record::{Encoding, Payload};
use crate::engine::storage::Bytes;

const LEVEL: i32 = 5;
/// From this length on, the level's own tables are too small to find the matches in the base.
const LONG_LEN: usize = 256 << 10;
/// The decoder would take a base that starts with this for a trained dictionary.
const DICTIONARY_MAGIC: [u8; 4] = 0xEC30_A437_u32.to_le_bytes();

/// `None` if `bytes` are best stored whole.
pub(crate) fn encode(bytes: &[u8], base: &[u8]) -> Option<Vec<u8>> {
    if base.starts_with(&DICTIONARY_MAGIC) {
        return None;
    }
    let mut context = encoding_context(LEVEL)?;
    if base.len() >= LONG_LEN {
        let window = (base.len() + bytes.len()).ilog2() + 1;
        context.set_parameter(CParameter::WindowLog(window)).ok()?;
        context.set_parameter(CParameter::EnableLongDistanceMatching(true)).ok()?;
    }
    context.ref_prefix(base).ok()?;
    let mut frame = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    context.compress2(&mut frame, bytes).ok()?;
    frame.shrink_to_fit();
    (frame.len() < bytes.len()).then_some(frame)
}

/// The `len` bytes that `frame` makes of `base`.
pub(crate) fn apply(frame: &[u8], len: usize, base: Bytes) -> Result<Bytes, Undecoded> {
    let payload = Payload { encoding: Encoding::ZstdWithDictionary, raw_len: len, bytes: frame };
    let mut buffer = AlignedBuffer::with_room(len);
    decode(payload, Some(&Dictionary::new(base)), &mut buffer.vec)?;
    Ok(buffer.into_bytes())
}
