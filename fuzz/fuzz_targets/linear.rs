//! A Linear region: the input as a whole file, and as the content of a well-formed frame.

#![no_main]

use regionstore::interop::Source;

const SIGNATURE: [u8; 8] = 0xC3FF_1318_3CCA_9D9Au64.to_be_bytes();

fn framed(frame: &[u8]) -> Vec<u8> {
    let len = (frame.len() as u32).to_be_bytes();
    [&SIGNATURE[..], &[1], &[0; 11], &len, &[0; 8], frame, &SIGNATURE].concat()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (entries, payloads) = data.split_at(data.len().min(24));
    let mut body = entries.to_vec();
    body.resize(8192, 0);
    body.extend(payloads);
    let files = [
        [&SIGNATURE[..], data].concat(),
        framed(data),
        framed(&zstd::encode_all(&body[..], 1).unwrap()),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (x, file) in files.iter().enumerate() {
        std::fs::write(folder.path().join(format!("r.{x}.0.linear")), file).unwrap();
    }

    let source = Source::open(folder.path()).unwrap();
    for chunk in source.chunks().flatten() {
        assert_eq!(source.get("region", chunk.position).unwrap(), Some(chunk));
    }
});
