//! Any two chunks come back from the steps between them, and any bytes may be taken for steps.

#![no_main]

use regionstore::fuzzing::{apply_patch, make_patch};

libfuzzer_sys::fuzz_target!(|input: (&[u8], &[u8], u16)| {
    let (base, other, len) = input;
    if let Some(steps) = make_patch(other, base) {
        assert_eq!(apply_patch(&steps, base, other.len()).as_deref(), Some(other));
    }
    for len in [len.into(), base.len()] {
        assert!(apply_patch(other, base, len).is_none_or(|chunk| chunk.len() == len));
    }
});
