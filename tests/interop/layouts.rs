//! The region files of servers other than Minecraft's own.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use regionstore::Position;
use regionstore::interop::Source;
use tempfile::tempdir;
use xxhash_rust::xxh32::xxh32;
use xxhash_rust::xxh64::xxh64;

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

type Slots = BTreeMap<usize, Vec<u8>>;

/// A minute after the chunks of the Anvil fixtures.
const LATER: u64 = SECONDS as u64 + 60;

fn be32(number: usize) -> [u8; 4] {
    (number as u32).to_be_bytes()
}

pub fn bucketed(chunks: &Slots, version: u8, grid: usize, is_pumpkin: bool) -> Vec<u8> {
    let (side, mut table, mut frames) = (32 / grid, Vec::new(), Vec::new());
    let square = |side| (0..side).flat_map(move |slow| (0..side).map(move |fast| (slow, fast)));
    for bucket in square(grid) {
        let mut cells = Vec::new();
        for cell in square(side) {
            let (slow, fast) = (bucket.0 * side + cell.0, bucket.1 * side + cell.1);
            let (slot, extra) =
                if is_pumpkin { (32 * slow + fast, 0) } else { (32 * fast + slow, 8) };
            cells.extend(chunks.get(&slot).map_or(vec![0; 12], |payload| {
                [&be32(payload.len() + extra)[..], &LATER.to_be_bytes(), payload].concat()
            }));
        }
        let is_empty = cells.iter().all(|&byte| byte == 0);
        let frame = if is_empty { Vec::new() } else { zstd::encode_all(&cells[..], 1).unwrap() };
        let hash = xxh64(&frame, 0).to_be_bytes();
        table.extend([&be32(frame.len())[..], &[1], &hash].concat());
        frames.extend(frame);
    }
    let start = [&LINEAR_SIGNATURE[..], &[version], &LATER.to_be_bytes(), &[grid as u8], &[0; 136]];
    [&start.concat()[..], b"\x03abc\0\0\0\x01\0", &table, &frames, &LINEAR_SIGNATURE].concat()
}

pub fn b_linear(chunks: &Slots, version: u8) -> Vec<u8> {
    let slot = |slot: usize| {
        chunks.get(&slot).map_or(vec![0; 4], |payload| {
            let lengths = [payload.len() + 16, payload.len()].map(be32).concat();
            let hash = xxh32(payload, 0x721).to_be_bytes();
            [&lengths[..], &(LATER * 1000).to_be_bytes(), &hash, payload].concat()
        })
    };
    let mut file = [&0xFFFF_DFF7_EDDA_FD97_u64.to_be_bytes()[..], &[version]].concat();
    if version == 2 {
        let content: Vec<_> = (0..1024).flat_map(slot).collect();
        return [file, vec![0; 9], zstd::encode_all(&content[..], 1).unwrap()].concat();
    }
    file.extend([1, 0, 0, 7, 0x21]);
    let mut buckets = Vec::new();
    for first in (0..1024).step_by(64) {
        let content: Vec<_> = (first..first + 64).flat_map(slot).collect();
        let offset = if content.len() > 256 { 14 + 128 + buckets.len() as u64 } else { 0 };
        file.extend(offset.to_be_bytes());
        if offset > 0 {
            let frame = zstd::encode_all(&content[..], 1).unwrap();
            buckets.extend([&be32(content.len())[..], &be32(frame.len()), &frame].concat());
        }
    }
    [file, buckets].concat()
}

pub fn pump(chunks: &Slots) -> Vec<u8> {
    let frame = |(slot, payload): (&usize, &Vec<u8>)| {
        byte_array(&slot.to_string(), &zstd::encode_all(&payload[..], 1).unwrap())
    };
    let chunks = compound("chunks", &chunks.iter().map(frame).collect::<Vec<_>>());
    [vec![10], field(3, "x", &[0; 4]), field(3, "z", &[0; 4]), chunks, vec![0]].concat()
}

/// Chunks of region 0, 0 that would move if x and z were taken for each other.
fn chunks_saying(blocks: &str) -> (Slots, BTreeMap<Position, Vec<u8>>) {
    let places = [[1, 0], [0, 5], [30, 9], [31, 31]];
    let slots = places.map(|[x, z]| ((x + 32 * z) as usize, terrain([x, z], blocks)));
    (slots.into(), places.map(|[x, z]| ([x, 0, z], terrain([x, z], blocks))).into())
}

/// The name and the content of a file in each layout.
fn every_layout(slots: &Slots) -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("r.0.0.linear", bucketed(slots, 3, 8, false)),
        ("r.0.0.linear", bucketed(slots, 2, 2, true)),
        ("r.0.0.b_linear", b_linear(slots, 2)),
        ("r.0.0.b_linear", b_linear(slots, 3)),
        ("r.0.0.pump", pump(slots)),
    ]
}

#[test]
fn lz4_chunks_need_no_end_block() {
    let (dir, payload) = (tempdir().unwrap(), nbt(1, 500));
    let mut data = encode(4, &payload);
    data.truncate(data.len() - 21);
    let path = write(dir.path().join("r.0.0.mca"), anvil_of(&[(0, 4, data)]));
    assert_eq!(read_clean(path), [payload]);
}

#[test]
fn bucketed_linear_reads_in_both_dialects_under_either_version_byte() {
    let (dir, (slots, expected)) = (tempdir().unwrap(), chunks_saying("house"));
    for (version, is_pumpkin) in [(3, false), (2, true), (2, false), (3, true)] {
        for grid in [1, 2, 8, 32] {
            let file = bucketed(&slots, version, grid, is_pumpkin);
            let (chunks, errors) = read_all(write(dir.path().join("r.0.0.linear"), file));
            assert!(chunks == expected, "{version} {grid} {is_pumpkin}: {errors:?}");
        }
    }
}

#[test]
fn a_broken_bucket_costs_only_its_own_chunks() {
    let (dir, (slots, mut expected)) = (tempdir().unwrap(), chunks_saying("house"));
    let mut file = bucketed(&slots, 3, 8, false);
    *file.iter_mut().nth_back(12).unwrap() ^= 1;
    let (chunks, errors) = read_all(write(dir.path().join("r.0.0.linear"), file));
    expected.remove(&[31, 0, 31]);
    assert_eq!(chunks, expected);
    assert!(damaged_positions(&errors).contains(&Some([31, 0, 31])));
}

#[test]
fn the_newer_chunks_win_over_a_stale_twin_whatever_the_files_times() {
    let (slots, expected) = chunks_saying("new");
    for (name, file) in every_layout(&slots) {
        let shell = Shell::new();
        write(shell.path("world/region").join(name), file);
        save_regions(&shell.path("world/region"), [([1, 0], terrain([1, 0], "stale"))]);
        let stale = std::fs::File::options().write(true).open(shell.path("world/region/r.0.0.mca"));
        stale.unwrap().set_modified(SystemTime::now() + Duration::from_secs(9)).unwrap();

        assert!(read_all(shell.path("world")).0 == expected, "{name}");
        for line in ["import world imported", "snapshot world db"] {
            assert!(shell.ends(0, line).1.contains("chunks are newer"), "{name}");
        }
        assert_eq!(shell.ok("ls db"), shell.ok("ls imported"));
    }
}

#[test]
fn an_unknown_b_linear_is_refused_by_name_and_its_stale_twin_is_not_read() {
    let shell = Shell::new();
    write(shell.path("world/region/r.0.0.b_linear"), b_linear(&chunks_saying("new").0, 9));
    save_regions(&shell.path("world/region"), [([1, 0], terrain([1, 0], "stale"))]);
    assert!(shell.ends(4, "import world db").1.contains(".b_linear version 9"));
    assert_eq!(shell.count("region"), 0);
}

#[test]
fn exports_and_rollbacks_write_the_layout_that_they_found() {
    let [(old, mut expected), (new, griefed)] = ["house", "crater"].map(chunks_saying);
    let houses = expected.clone();
    expected.insert([31, 0, 31], griefed[&[31, 0, 31]].clone());
    for ((name, old), (_, new)) in every_layout(&old).into_iter().zip(every_layout(&new)) {
        let shell = Shell::new();
        let path = write(shell.path("world/region").join(name), &old);
        let checkpoint = shell.snapshot();
        shell.ok("export db out");
        write(&path, new);
        shell.ok(&format!("rollback db world --checkpoint {checkpoint} --area 0,0:495,495 --yes"));

        for (path, chunks) in [(shell.path("out/region").join(name), &houses), (path, &expected)] {
            assert!(read_all(&path).0 == *chunks, "{name}");
            assert_eq!(std::fs::read(&path).unwrap()[..9], old[..9], "{name}");
            let first = Source::open(&path).unwrap().chunks().next().unwrap().unwrap();
            assert_eq!(first.stamp.time(), if name.ends_with("pump") { 0 } else { LATER * 1000 });
        }
    }
}
