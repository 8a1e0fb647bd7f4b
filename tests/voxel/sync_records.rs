//! SYNC records against bytes put together here, with neither our encoder nor zstd's.

use regionstore::limits::MAX_CHUNK_LEN;
use regionstore::sync_record::{Header, SyncError, SyncRecord};
use regionstore::typed::{Schema, TypedLayer};
use regionstore::{Database, Stamp};
use serde::{Deserialize, Serialize};

use crate::mutate::mutations;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct EditedChunk {
    position: [i32; 3],
    version: u8,
    edits: Vec<(u16, u16)>,
}

/// `edited_chunk()` in postcard: zigzag varints, a byte, a count, pairs of varints.
const PAYLOAD: [u8; 11] = [6, 0, 13, 2, 2, 5, 1, 0xff, 0xff, 0x01, 9];
const TIME: u64 = 0x0102_0304_0506_0708;

fn stamp() -> Stamp {
    Stamp::new().with_version(0x107).with_flags(0x8002).with_time(TIME)
}

fn edited_chunk() -> EditedChunk {
    EditedChunk { position: [3, 0, -7], version: 2, edits: vec![(5, 1), (32767, 9)] }
}

/// A zstd frame of one raw block, which does not state its content size.
fn raw_frame(content: &[u8]) -> Vec<u8> {
    let last_raw_block = ((content.len() as u32) << 3 | 1).to_le_bytes();
    [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x38], &last_raw_block[..3], content].concat()
}

fn record(declared: usize, frame: &[u8]) -> Vec<u8> {
    let lengths = [declared as u32, frame.len() as u32].map(u32::to_le_bytes).concat();
    [b"SYNC", &[7, 1, 2, 0x80][..], &[8, 7, 6, 5, 4, 3, 2, 1], &lengths, frame].concat()
}

fn valid() -> Vec<u8> {
    record(PAYLOAD.len(), &raw_frame(&PAYLOAD))
}

fn failure(bytes: &[u8]) -> SyncError {
    SyncRecord::decode(bytes).unwrap_err()
}

#[test]
fn assembled_bytes_decode() {
    let decoded = SyncRecord::decode(&valid()).unwrap();
    assert_eq!(decoded.stamp(), stamp());
    assert_eq!(decoded.payload(), PAYLOAD);
    assert_eq!(decoded.value::<EditedChunk>().unwrap(), edited_chunk());
}

#[test]
fn encoding_gives_the_documented_layout() {
    let value = SyncRecord::from_value(&edited_chunk()).unwrap();
    assert_eq!((value.stamp().version(), value.stamp().flags()), (1, 0));
    let bytes = value.with_stamp(stamp()).encode().unwrap();
    assert_eq!(bytes, record(PAYLOAD.len(), &bytes[24..]));
    assert_eq!(zstd::decode_all(&bytes[24..]).unwrap(), PAYLOAD);
}

#[test]
fn record_goes_through_a_layer_with_its_version_flags_and_time() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Database::open(folder.path().join("world")).unwrap();
    let (db, record) = (open(), SyncRecord::decode(&valid()).unwrap());
    let layer = db.layer("edits").unwrap();
    let mut tx = db.write().unwrap();
    tx.put_stamped(&layer, [3, 0, -7], record.payload(), record.stamp()).unwrap();
    tx.commit().unwrap();
    db.close().unwrap();

    let layer = open().layer("edits").unwrap();
    assert_eq!(SyncRecord::from(&layer.get([3, 0, -7]).unwrap().unwrap()), record);
    let typed = TypedLayer::new(&layer, Schema::<EditedChunk>::postcard(0x107));
    assert_eq!(*typed.get([3, 0, -7]).unwrap().unwrap(), edited_chunk());
}

#[test]
fn header_reads_without_the_payload() {
    let header = Header::decode(&valid()[..24]).unwrap();
    assert_eq!(header.stamp, stamp());
    assert_eq!((header.payload_len(), header.compressed_len), (11, 20));
}

#[test]
fn bytes_after_the_frame_are_ignored() {
    let after_record = [&valid()[..], b"tail"].concat();
    let inside_length = record(11, &[raw_frame(&PAYLOAD), raw_frame(b"second")].concat());
    for bytes in [after_record, inside_length] {
        assert_eq!(SyncRecord::decode(&bytes).unwrap().payload(), PAYLOAD);
    }
}

#[test]
fn empty_and_large_payloads_round_trip() {
    for len in [0, 1, 300_000] {
        let original = SyncRecord::new((0..len).map(|i| (i % 251) as u8).collect::<Vec<_>>());
        assert_eq!(SyncRecord::decode(&original.encode().unwrap()).unwrap(), original);
    }
}

#[test]
fn wrong_magic_gives_both_values() {
    let SyncError::WrongMagic { expected, found, .. } = failure(b"\x89PNG\r\n") else { panic!() };
    assert_eq!((&expected, &found), (b"SYNC", b"\x89PNG"));
}

#[test]
fn every_cut_says_where_and_how_much() {
    let bytes = valid();
    for len in 0..bytes.len() {
        let SyncError::CutShort { offset, needed, available, .. } = failure(&bytes[..len]) else {
            panic!("cut at {len}")
        };
        let expected = if len < 24 { (0, 24, len) } else { (24, 20, len - 24) };
        assert_eq!((offset, needed, available), expected);
    }
}

#[test]
fn bad_frames_are_told_from_bad_postcard() {
    let frame = raw_frame(&PAYLOAD);
    assert!(matches!(failure(&record(11, b"not a zstd frame")), SyncError::Zstd { .. }));
    assert!(matches!(failure(&record(0, &[])), SyncError::Zstd { .. }));
    for len in 0..frame.len() {
        assert!(
            matches!(failure(&record(11, &frame[..len])), SyncError::Zstd { .. }),
            "cut at {len}"
        );
    }
    let short = SyncRecord::decode(&record(6, &raw_frame(&PAYLOAD[..6]))).unwrap();
    assert!(matches!(short.value::<EditedChunk>(), Err(SyncError::Postcard { .. })));
}

#[test]
fn lengths_that_differ_from_the_header_are_reported() {
    let frame = raw_frame(&PAYLOAD);
    let declaring = |len| failure(&record(len, &frame));
    assert!(matches!(declaring(12), SyncError::LengthMismatch { expected: 12, actual: 11, .. }));
    assert!(matches!(declaring(10), SyncError::MoreThanDeclared { expected: 10, .. }));
    assert!(matches!(declaring(MAX_CHUNK_LEN), SyncError::LengthMismatch { actual: 11, .. }));
    assert!(matches!(declaring(MAX_CHUNK_LEN + 1), SyncError::OverLimit { .. }));
}

#[test]
fn decompression_stops_at_the_declared_length() {
    // Blocks that repeat a byte 128 KiB times, then garbage that only reading on would meet.
    let run = [0x02, 0x00, 0x10, 0xaa];
    let frame = [&raw_frame(&[])[..6], &run.repeat(1000), &[0xff; 8]].concat();
    assert!(matches!(
        failure(&record(100, &frame)),
        SyncError::MoreThanDeclared { expected: 100, .. }
    ));
}

#[test]
fn damaged_records_fail_or_have_their_declared_length() {
    let compressed = SyncRecord::new(PAYLOAD.repeat(40)).encode().unwrap();
    for bytes in mutations(&compressed, 3000) {
        if let Ok(decoded) = SyncRecord::decode(&bytes) {
            assert_eq!(decoded.payload().len(), Header::decode(&bytes).unwrap().payload_len());
        }
    }
}
