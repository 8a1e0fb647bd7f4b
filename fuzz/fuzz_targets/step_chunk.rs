//! The compact encoding of step chunks on any bytes. What decodes must encode to the same chunk.

#![no_main]

use regionstore::steps::StepChunk;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(chunk) = StepChunk::decode(bytes) else { return };
    for index in 0..256 {
        let (x, y) = (index % 16, index / 16);
        let cell = chunk.cell(x, y);
        let height = i32::from(cell.main().0) + index % 7 - 3;
        assert_eq!(chunk.query(x, y, height), cell.query(height));
    }
    assert_eq!(StepChunk::decode(&chunk.encode()), Ok(chunk));
});
