//! Bucketed Linear, `.b_linear` and `.pump`: the input as the rest of a file after its signature,
//! and as the first cells of a well-formed frame. Also the NBT fields that are looked into.

#![no_main]

use regionstore::interop::{Source, mirror};

const LINEAR: [u8; 8] = 0xC3FF_1318_3CCA_9D9Au64.to_be_bytes();
const B_LINEAR: [u8; 8] = 0xFFFF_DFF7_EDDA_FD97u64.to_be_bytes();

/// A frame of `data` and then `empty_len` zeros, which is what empty cells are.
fn frame(data: &[u8], empty_len: usize) -> Vec<u8> {
    zstd::encode_all(&[data, &vec![0; empty_len]].concat()[..], 1).unwrap()
}

fn one_bucket(frame: &[u8]) -> Vec<u8> {
    let len = (frame.len() as u32).to_be_bytes();
    let hash = xxhash_rust::xxh64::xxh64(frame, 0).to_be_bytes();
    [&LINEAR[..], &[3], &[0; 8], &[1], &[0; 137], &len, &[1], &hash, frame, &LINEAR].concat()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let files = [
        ("linear", [&LINEAR[..], &[3], &[0; 8], &[2], &[0; 136], data].concat()),
        ("linear", one_bucket(&frame(data, 1023 * 12))),
        ("b_linear", [&B_LINEAR[..], data].concat()),
        ("b_linear", [&B_LINEAR[..], &[2], &[0; 9], &frame(data, 1023 * 4)].concat()),
        ("pump", [b"\x0a\x0a\0\x06chunks", data].concat()),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (x, (extension, file)) in files.iter().enumerate() {
        std::fs::write(folder.path().join(format!("r.{x}.0.{extension}")), file).unwrap();
    }
    let source = Source::open(folder.path()).unwrap();
    for chunk in source.chunks().flatten() {
        assert_eq!(source.get("region", chunk.position).unwrap(), Some(chunk));
    }

    let chunk = [b"\x0a\0\0", data].concat();
    std::hint::black_box(mirror::inhabited_time(&chunk));
    assert!(!mirror::blocks_differ(&chunk, &chunk));
});
