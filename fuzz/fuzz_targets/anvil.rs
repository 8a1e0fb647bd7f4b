//! An Anvil region. The first 8 bytes become the first two locations and the rest follows the
//! header, so that a short input reaches the codecs. It is also the first chunk's external file.

#![no_main]

use regionstore::interop::Source;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((locations, sectors)) = data.split_at_checked(8) else { return };
    let folder = tempfile::tempdir().unwrap();
    let region = [locations, &[0; 8192 - 8], sectors].concat();
    std::fs::write(folder.path().join("r.0.0.mca"), region).unwrap();
    std::fs::write(folder.path().join("c.0.0.mcc"), sectors.get(5..).unwrap_or(&[])).unwrap();
    // The input as it is, for headers that are cut short or full of locations.
    std::fs::write(folder.path().join("r.1.0.mca"), &data[..data.len().min(8192)]).unwrap();

    let source = Source::open(folder.path()).unwrap();
    for chunk in source.chunks().flatten() {
        assert_eq!(source.get("region", chunk.position).unwrap(), Some(chunk));
    }
});
