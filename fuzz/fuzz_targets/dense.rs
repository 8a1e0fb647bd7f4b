//! The dense form: any bytes as a payload, and as a chunk. What is accepted must come back.

#![no_main]

use regionstore::fuzzing::{decode_dense, encode_dense};

fn comes_back(raw: &[u8]) {
    if let Some((method, payload)) = encode_dense(raw) {
        assert!(decode_dense(method, &payload, raw.len()).as_deref() == Some(raw));
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    comes_back(bytes);
    if let [method, low, middle, high, ref payload @ ..] = *bytes {
        let raw_len = u32::from_le_bytes([low, middle, high % 4, 0]) as usize;
        if let Some(raw) = decode_dense(method, payload, raw_len) {
            assert_eq!(raw.len(), raw_len);
            comes_back(&raw);
        }
    }
});
