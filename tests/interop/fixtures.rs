//! Builds other programs' files from their descriptions, without the crate's own writers.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use libdeflater::Compressor;
use regionstore::Position;
use regionstore::interop::{InteropError, Source};
use rusqlite::Connection;

pub const SECONDS: u32 = 1_700_000_000;
pub const LINEAR_SIGNATURE: [u8; 8] = 0xC3FF_1318_3CCA_9D9Au64.to_be_bytes();

pub fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path.as_ref().to_owned()
}

pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// A compound that holds one array of `len` bytes.
pub fn nbt(seed: u64, len: usize) -> Vec<u8> {
    [b"\x0a\0\0\x07\0\x01a", &(len as u32).to_be_bytes()[..], &noise(seed, len), &[0]].concat()
}

pub fn encode(codec: u8, payload: &[u8]) -> Vec<u8> {
    let mut out = vec![0; payload.len() + payload.len() / 64 + 100];
    let len = match codec {
        1 => Compressor::default().gzip_compress(payload, &mut out).unwrap(),
        2 => Compressor::default().zlib_compress(payload, &mut out).unwrap(),
        4 => {
            let block = lz4_flex::compress(payload);
            let sum = xxhash_rust::xxh32::xxh32(payload, 0x9747_B28C) & 0x0FFF_FFFF;
            let fields = [block.len() as u32, payload.len() as u32, sum].map(u32::to_le_bytes);
            return [b"LZ4Block\x26", &fields.concat()[..], &block, b"LZ4Block\x16", &[0; 12]]
                .concat();
        }
        _ => return payload.to_vec(),
    };
    out[..len].to_vec()
}

/// An Anvil region of (slot, codec byte, data), with stale bytes after each chunk.
pub fn anvil_of(chunks: &[(usize, u8, Vec<u8>)]) -> Vec<u8> {
    let mut file = vec![0; 8192];
    for (slot, codec, data) in chunks {
        let (sector, count) = (file.len() / 4096, (data.len() + 5).div_ceil(4096));
        let location = (sector << 8 | count.min(255)) as u32;
        file[4 * slot..][..4].copy_from_slice(&location.to_be_bytes());
        file[4096 + 4 * slot..][..4].copy_from_slice(&SECONDS.to_be_bytes());
        file.extend([&(data.len() as u32 + 1).to_be_bytes()[..], &[*codec], data].concat());
        file.resize((sector + count) * 4096, 0xEE);
    }
    file
}

/// An Anvil region with the payloads in its first slots, a sector each if they are small.
pub fn anvil(payloads: &[&[u8]]) -> Vec<u8> {
    let chunks = payloads.iter().enumerate().map(|(slot, bytes)| (slot, 2, encode(2, bytes)));
    anvil_of(&chunks.collect::<Vec<_>>())
}

pub fn linear(payloads: &[&[u8]]) -> Vec<u8> {
    let entry = |payload: &&[u8]| [payload.len() as u32, SECONDS].map(u32::to_be_bytes).concat();
    let mut body: Vec<u8> = payloads.iter().flat_map(entry).collect();
    body.resize(8192, 0);
    body.extend(payloads.concat());
    let mut compressor = zstd::bulk::Compressor::new(1).unwrap();
    compressor.include_checksum(true).unwrap();
    let frame = compressor.compress(&body).unwrap();
    let (count, len) = ((payloads.len() as u16).to_be_bytes(), (frame.len() as u32).to_be_bytes());
    let signature = &LINEAR_SIGNATURE[..];
    [signature, &[1], &[0; 8], &[1], &count, &len, &[0; 8], &frame, signature].concat()
}

/// A version 29 block's payload.
pub fn block(seed: u64) -> Vec<u8> {
    [&[29], &noise(seed, 300)[..]].concat()
}

/// Creates a Luanti map in the `pos` schema, and keeps it open as a server would.
pub fn luanti_map(path: &Path) -> Connection {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let map = Connection::open(path).unwrap();
    map.execute_batch(
        "PRAGMA synchronous = 0; CREATE TABLE blocks (pos INT PRIMARY KEY, data BLOB)",
    )
    .unwrap();
    map
}

pub fn stored_block(payload: &[u8]) -> Vec<u8> {
    [&payload[..1], &zstd::encode_all(&payload[1..], 1).unwrap()].concat()
}

pub fn save_block(map: &Connection, position: Position, payload: &[u8]) {
    let [x, y, z] = position.map(i64::from);
    let row = (z * 0x100_0000 + y * 0x1000 + x, stored_block(payload));
    map.execute("REPLACE INTO blocks (pos, data) VALUES (?1, ?2)", row).unwrap();
}

/// All that a source yields.
pub fn read_all(path: impl AsRef<Path>) -> (BTreeMap<Position, Vec<u8>>, Vec<InteropError>) {
    let (mut chunks, mut errors) = (BTreeMap::new(), Vec::new());
    for chunk in Source::open(path).unwrap().chunks() {
        match chunk {
            Ok(chunk) => drop(chunks.insert(chunk.position, chunk.payload)),
            Err(error) => errors.push(error),
        }
    }
    (chunks, errors)
}

/// The payloads of an undamaged source, by position.
pub fn read_clean(path: impl AsRef<Path>) -> Vec<Vec<u8>> {
    let (chunks, errors) = read_all(path);
    assert!(errors.is_empty(), "{errors:?}");
    chunks.into_values().collect()
}

pub fn damaged_positions(errors: &[InteropError]) -> Vec<Option<Position>> {
    let position = |error: &InteropError| match error {
        InteropError::Damaged { position, .. } => *position,
        other => panic!("not damage: {other}"),
    };
    errors.iter().map(position).collect()
}

/// Every file under `folder`, by its path from there, with its content.
pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = Path::new(path.file_name().unwrap());
        if path.is_dir() {
            files.extend(
                files_in(&path).into_iter().map(|(inner, bytes)| (name.join(inner), bytes)),
            );
        } else {
            files.insert(name.to_owned(), fs::read(&path).unwrap());
        }
    }
    files
}
