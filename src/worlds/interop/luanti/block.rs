//! A block's key and its stored form, as pure functions.

use std::cell::RefCell;

use zstd::bulk::Compressor;
use zstd::zstd_safe::{self, DCtx};

use crate::Position;
use crate::limits::MAX_CHUNK_LEN;

/// From this version on, all that follows the version byte is one zstd frame.
const FIRST_ZSTD_VERSION: u8 = 29;
/// Makes every axis of a key positive.
const KEY_BIAS: i64 = 0x8_0080_0800;

thread_local! {
    static DECODER: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// The value of the `pos` column, if every axis is within its 12 bits.
pub(super) fn key(position: Position) -> Option<i64> {
    let [x, y, z] = position.map(i64::from);
    position.iter().all(|axis| (-2048..2048).contains(axis)).then_some((z << 24) + (y << 12) + x)
}

pub(super) fn position(key: i64) -> Option<Position> {
    let biased = key.checked_add(KEY_BIAS).filter(|biased| (0..1 << 36).contains(biased))?;
    Some([0, 12, 24].map(|shift| ((biased >> shift) & 0xFFF) as i32 - 0x800))
}

/// Whether two versions of a block differ in more than the flags and the time that lead it.
pub(in crate::worlds::interop) fn nodes_differ(earlier: &[u8], later: &[u8]) -> bool {
    /// The version, a byte of flags, two bytes on lighting and four of game time.
    const HEADER_LEN: usize = 8;
    match (earlier, later) {
        ([FIRST_ZSTD_VERSION, ..], [FIRST_ZSTD_VERSION, ..]) => {
            earlier.get(HEADER_LEN..) != later.get(HEADER_LEN..)
        }
        _ => earlier != later,
    }
}

/// The reverse of [`unpack`], for a payload that is not empty.
pub(in crate::worlds::interop) fn pack(
    payload: &[u8],
    compressor: &mut Compressor,
) -> std::io::Result<Vec<u8>> {
    match payload {
        [version @ FIRST_ZSTD_VERSION..=u8::MAX, body @ ..] => {
            Ok([&[*version], &compressor.compress(body)?[..]].concat())
        }
        _ => Ok(payload.to_vec()),
    }
}

/// The version byte, then the block's body with its outer compression taken off.
pub(in crate::worlds::interop) fn unpack(data: Vec<u8>) -> Result<Vec<u8>, String> {
    let (&version, rest) = data.split_first().ok_or("it has no data")?;
    if version < FIRST_ZSTD_VERSION {
        return Ok(data);
    }
    let broken = |code| format!("its zstd frame is broken ({})", zstd_safe::get_error_name(code));
    let frame = &rest[..zstd_safe::find_frame_compressed_size(rest).map_err(broken)?];
    // The frame does not state its length, but its number of blocks bounds it.
    let bound = zstd_safe::decompress_bound(frame).map_err(broken)?;
    let mut body = Vec::with_capacity(bound.min(MAX_CHUNK_LEN as u64 - 1) as usize);
    DECODER.with_borrow_mut(|decoder| decoder.decompress(&mut body, frame)).map_err(broken)?;
    Ok([&[version], &body[..]].concat())
}
