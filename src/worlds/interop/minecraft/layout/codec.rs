//! The compressions of an Anvil chunk. None yields more than the chunk limit.

use std::cell::RefCell;

use libdeflater::{DecompressionError, Decompressor};

use crate::engine::hash::xxh32;
use crate::interop::reader::Unpack;
use crate::limits::MAX_CHUNK_LEN;

pub(in crate::worlds::interop) const GZIP: u8 = 1;
pub(super) const ZLIB: u8 = 2;
pub(super) const NONE: u8 = 3;
const LZ4: u8 = 4;
pub(super) const CUSTOM: u8 = 127;

/// A deflate stream does not state its length. Nearly all chunks fit this at the first try.
const SCRATCH_LEN: usize = 512 << 10;

const LZ4_MAGIC: &[u8] = b"LZ4Block";
const LZ4_SEED: u32 = 0x9747_B28C;
/// A byte of LZ4 stands for fewer bytes than this.
const LZ4_MAX_RATIO: usize = 256;

thread_local! {
    static INFLATER: RefCell<(Decompressor, Vec<u8>)> =
        RefCell::new((Decompressor::new(), vec![0; SCRATCH_LEN]));
}

pub(in crate::worlds::interop) fn unpacker(codec: u8) -> Result<Unpack, String> {
    Ok(match codec {
        GZIP => |data| inflate(&data, "gzip", Decompressor::gzip_decompress),
        ZLIB => |data| inflate(&data, "zlib", Decompressor::zlib_decompress),
        NONE => |data| if data.len() > MAX_CHUNK_LEN { Err(too_large()) } else { Ok(data) },
        LZ4 => |data| lz4_blocks(&data),
        _ => {
            return Err(format!(
                "its codec number is {codec}, and Minecraft has only 1 to 4; if a mod or a server \
                 of another make wrote it, have that save the world with deflate or LZ4"
            ));
        }
    })
}

/// The name that the data of a custom codec starts with, as far as it is worth printing.
pub(super) fn custom_name(data: &[u8]) -> String {
    let Some((len, rest)) = data.split_first_chunk() else { return String::new() };
    let len = usize::from(u16::from_be_bytes(*len)).min(rest.len()).min(100);
    String::from_utf8_lossy(&rest[..len]).into_owned()
}

fn too_large() -> String {
    format!("it holds more than the limit of {MAX_CHUNK_LEN} bytes")
}

type Inflate = fn(&mut Decompressor, &[u8], &mut [u8]) -> Result<usize, DecompressionError>;

fn inflate(data: &[u8], name: &str, run: Inflate) -> Result<Vec<u8>, String> {
    INFLATER.with_borrow_mut(|(inflater, scratch)| {
        let mut larger;
        let mut room = &mut scratch[..];
        loop {
            match run(inflater, data, room) {
                Ok(len) => return Ok(room[..len].to_vec()),
                Err(DecompressionError::BadData) => {
                    return Err(format!("its {name} stream is broken"));
                }
                Err(_) if room.len() == MAX_CHUNK_LEN => return Err(too_large()),
                Err(_) => {
                    larger = vec![0; (room.len() * 4).min(MAX_CHUNK_LEN)];
                    room = &mut larger;
                }
            }
        }
    })
}

/// Decodes lz4-java's stream of blocks, which is not the LZ4 frame format.
fn lz4_blocks(mut data: &[u8]) -> Result<Vec<u8>, String> {
    let broken = |what: &str| format!("an LZ4 block {what}");
    let mut payload = Vec::new();
    loop {
        let block = data.strip_prefix(LZ4_MAGIC).ok_or_else(|| broken("is missing"))?;
        let (header, rest) =
            block.split_first_chunk::<13>().ok_or_else(|| broken("is cut short"))?;
        let field = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|i| header[at + i]));
        let (stored_len, len, checksum) = (field(1) as usize, field(5) as usize, field(9));
        if stored_len == 0 && len == 0 {
            return Ok(payload);
        }
        let (stored, rest) =
            rest.split_at_checked(stored_len).ok_or_else(|| broken("is cut short"))?;
        let start = payload.len();
        if len > MAX_CHUNK_LEN - start {
            return Err(too_large());
        }
        match header[0] >> 4 {
            1 if stored_len == len => payload.extend_from_slice(stored),
            2 if len / LZ4_MAX_RATIO <= stored_len => {
                payload.resize(start + len, 0);
                if lz4_flex::decompress_into(stored, &mut payload[start..]).ok() != Some(len) {
                    return Err(broken("is broken"));
                }
            }
            _ => return Err(broken("has a broken header")),
        }
        if xxh32(&payload[start..], LZ4_SEED) & 0x0FFF_FFFF != checksum {
            return Err(broken("fails its checksum"));
        }
        // Pumpkin writes no end block. The one byte more is what `read_stored` adds.
        if rest.len() <= 1 {
            return Ok(payload);
        }
        data = rest;
    }
}
