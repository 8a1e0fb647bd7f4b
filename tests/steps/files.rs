//! Reading and writing `.swb` files.

use std::fs;

use regionstore::interop::InteropError;
use regionstore::interop::swb::{self, Header, Reader, Writer};
use regionstore::steps::{Answer, Cell, Reason, StepChunk, Steps};
use xxhash_rust::xxh3::xxh3_64;

use crate::support::{corpus, corpus_digests, corpus_queries, flat, mutate, random_chunk};

/// A file of uncompressed bodies, put together without the library.
pub fn assemble(bodies: &[Vec<u8>]) -> Vec<u8> {
    let (mut records, mut index) = (Vec::new(), Vec::new());
    for body in bodies {
        records.extend((body.len() as u32).to_le_bytes());
        records.extend(body);
        index.extend([body[2], body[3], body[0], body[1]]);
        index.extend((body.len() as u32 + 4).to_le_bytes());
    }
    let (count, index_offset) = (bodies.len() as u32, 40 + records.len() as u64);
    let start =
        [&b"\0SWB\x09\0\0\0\x03\0\0\0"[..], &77_u64.to_le_bytes(), &123_u64.to_le_bytes()].concat();
    [&start[..], &count.to_le_bytes(), &index_offset.to_le_bytes(), &records, &index].concat()
}

pub fn uniform_body(x: u8, y: u8, height: u8) -> Vec<u8> {
    [&[x, 0, y, 0, 0, 0, 0, 0, 2, 0xFF, 0, height][..], &[height; 8], &[0; 8]].concat()
}

/// A full body whose first cells have strata at these offsets in `data`.
pub fn strata_body(x: u8, offsets: &[u16], data: &[u8]) -> Vec<u8> {
    let mut body = vec![x, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0];
    body.extend([0; 768]);
    body.extend((0..256).flat_map(|cell| offsets.get(cell).unwrap_or(&0xFFFF).to_le_bytes()));
    body.extend((data.len() as u32).to_le_bytes());
    body.extend(data);
    body
}

pub fn crowded_chunk() -> StepChunk {
    StepChunk::from_fn(|_, _| Cell::default().with_strata([(0, Steps::NONE); 14]))
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn corpus_bodies_match_their_digests_and_are_written_back_the_same() {
    let path = corpus("edge-cases.swb");
    let mut original = Reader::open(&path).unwrap();
    assert_eq!(swb::peek_fingerprint(&path).unwrap(), original.header().fingerprint);
    assert_eq!(original.positions().len(), 47);

    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy.swb");
    let mut writer = Writer::create(&copy, original.header()).unwrap();
    for ([x, y], ..) in corpus_digests() {
        let chunk = original.chunk(x, y).unwrap().unwrap();
        writer.add(x, y, &StepChunk::decode(&chunk.encode()).unwrap()).unwrap();
    }
    writer.finish().unwrap();

    for mut file in [original, Reader::open(&copy).unwrap()] {
        for ([x, y], len, digest) in corpus_digests() {
            let body = file.body(x, y).unwrap().unwrap();
            assert_eq!((body.len(), xxh3_64(&body)), (len, digest), "chunk {x}, {y}");
        }
    }
}

#[test]
#[ignore = "needs REGIONSTORE_CORPUS"]
fn corpus_queries_are_answered_from_the_file() {
    let path = corpus("edge-cases.swb");
    let mut file = Reader::open(path).unwrap();
    for ([x, y, z], expected) in corpus_queries() {
        let absent = Answer::FallThrough(if swb::AREA.contains(x, y) {
            Reason::NoChunk
        } else {
            Reason::OffMap
        });
        let answer =
            file.chunk(x >> 4, y >> 4).unwrap().map_or(absent, |chunk| chunk.query(x, y, z));
        assert_eq!(answer, expected, "{x}, {y}, {z}");
    }
}

#[test]
fn written_chunks_are_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("map.swb");
    let header = Header::new(4, u64::MAX);
    let mut writer = Writer::create(&path, header).unwrap();
    (0..50).for_each(|n| writer.add(65535 - n, n, &random_chunk(n as u64)).unwrap());
    writer.finish().unwrap();
    let mut file = Reader::open(&path).unwrap();
    assert_eq!(file.header(), header);
    (0..50)
        .for_each(|n| assert_eq!(file.chunk(65535 - n, n).unwrap(), Some(random_chunk(n as u64))));
    assert_eq!(file.chunk(-1, 0).unwrap(), None);
}

#[test]
fn writer_refuses_by_position_and_leaves_the_old_file_until_it_finishes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("map.swb");
    fs::write(&path, "old").unwrap();
    let mut writer = Writer::create(&path, Header::new(0, 0)).unwrap();
    writer.add(1, 1, &flat(0)).unwrap();
    for (x, y, chunk) in
        [(-1, 0, flat(0)), (0, 65536, flat(0)), (1, 1, flat(1)), (2, 2, crowded_chunk())]
    {
        let error = writer.add(x, y, &chunk).unwrap_err();
        assert!(
            matches!(error, InteropError::CannotHold { position, .. } if position == [x, 0, y]),
            "{error}"
        );
    }
    drop(writer);
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn fingerprint_is_read_from_twenty_bytes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &assemble(&[])[..20]).unwrap();
    assert_eq!(swb::peek_fingerprint(&file).unwrap(), 77);
    fs::write(&file, &assemble(&[])[..19]).unwrap();
    assert!(matches!(swb::peek_fingerprint(&file), Err(InteropError::Damaged { .. })));
}

#[test]
fn broken_file_gets_an_error_that_names_the_cause() {
    let good = assemble(&[uniform_body(1, 2, 3), uniform_body(4, 5, 6)]);
    let patched =
        |at: usize, bytes: &[u8]| [&good[..at], bytes, &good[at + bytes.len()..]].concat();
    for (bytes, cause) in [
        (Vec::new(), "header is cut short at 0"),
        (b"PK".to_vec(), "not a .swb"),
        (patched(4, &[8]), "version 8"),
        (good[..39].to_vec(), "header is cut short at 39"),
        (good[..good.len() - 1].to_vec(), "file is cut short"),
        (patched(28, &[0xFF; 4]), "4294967295 chunks"),
        (patched(32, &[0xFF; 8]), "file is cut short"),
        (patched(32, &[0; 8]), "interrupted"),
        (patched(28, &[1]), "records end at 72"),
        (patched(108, &[0xFF; 4]), "chunk (1, 0, 2) 4294967295 bytes"),
    ] {
        let message = Reader::from_bytes(bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message:?} lacks {cause:?}");
    }
}

#[test]
fn broken_chunk_is_named_and_the_others_are_read() {
    let good = assemble(&[uniform_body(1, 0, 3), uniform_body(4, 5, 6)]);
    let patched = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    let beside = |body| assemble(&[body, uniform_body(4, 5, 6)]);
    for (bytes, expected) in [
        (patched(40, 29), "does not decompress"),
        (patched(43, 0xFF), "invalid length"),
        (patched(44, 9), "invalid position"),
        (patched(48, 1), "invalid reserved field"),
        (patched(52, 1), "unknown kind 1"),
        (patched(52, 0), "cut short"),
        (beside([uniform_body(1, 0, 3), vec![0]].concat()), "bytes follow"),
        (beside(strata_body(1, &[0, 2], &[0, 0])), "strata of cell 1"),
        (beside(strata_body(1, &[0], &[1; 19])), "strata of cell 0"),
    ] {
        let mut file = Reader::from_bytes(bytes).unwrap();
        let error = file.chunk(1, 0).unwrap_err();
        assert!(
            matches!(&error, InteropError::Damaged { position: Some([1, 0, 0]), cause, .. } if cause.contains(expected)),
            "{error}"
        );
        assert_eq!(file.chunk(4, 5).unwrap(), Some(flat(6)));
    }
}

#[test]
fn mutated_file_is_read_or_refused() {
    let original = assemble(&[uniform_body(1, 2, 3), strata_body(2, &[0, 20], &[1; 40])]);
    let mut rng = fastrand::Rng::with_seed(2);
    let (mut read, mut refused) = (0, 0);
    for _ in 0..5000 {
        let mut bytes = original.clone();
        mutate(&mut rng, &mut bytes);
        let Ok(mut file) = Reader::from_bytes(bytes) else { continue };
        for [x, y] in file.positions().collect::<Vec<_>>() {
            match file.chunk(x, y) {
                Ok(chunk) => read += usize::from(chunk.is_some()),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(read > 1000 && refused > 1000, "{read} read, {refused} refused");
}
