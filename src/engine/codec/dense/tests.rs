#[path = "../../../../tests/kit/grids.rs"]
mod grids;

use self::grids::{Dice, ERAS, Era};
use super::*;
use crate::engine::hash::xxh3_64;

fn array(dimensions: [u32; 3], cell_len: u32, offset: u32) -> Shape {
    Shape::Array(ArrayShape::new(dimensions, cell_len, offset).unwrap())
}

fn samples() -> Vec<(Shape, Vec<u8>)> {
    let mut samples = Vec::new();
    for (seed, kinds) in (0..).zip([2, 9, 20, 40, 255, 600]) {
        samples.extend(ERAS.map(|era| (Shape::Minecraft, grids::minecraft(era, seed, kinds))));
        samples.push((Shape::Luanti, grids::luanti(seed, kinds.min(255))));
    }
    for (dimensions, cell_len, offset) in
        [([16; 3], 1, 0), ([32, 32, 20], 2, 5), ([18, 35, 3], 3, 0), ([4, 4, 1], 16, 1)]
    {
        let chunk = grids::cells(1, dimensions, cell_len, offset);
        samples.push((array(dimensions, cell_len, offset), chunk));
    }
    samples
}

fn stored(shape: Shape, raw: &[u8]) -> Option<Vec<u8>> {
    Some(split(shape, raw)?.payload(None, false))
}

fn decoded(method: u8, payload: &[u8], raw_len: usize) -> Result<Vec<u8>, Flaw> {
    let mut out = vec![9];
    let result = decode(method, payload, raw_len, &mut out, |_, _| Err(Flaw("no zstd here")));
    assert_eq!((out[0], out.len()), (9, if result.is_ok() { 1 + raw_len } else { 1 }));
    result.map(|()| out.split_off(1))
}

#[test]
fn chunks_of_every_shape_come_back_and_leave_no_grid_to_zstd() {
    for (shape, raw) in samples() {
        let payload = stored(shape, &raw).unwrap();
        assert!(decoded(shape.method(), &payload, raw.len()).unwrap() == raw);
        assert!(decoded(shape.method(), &payload, raw.len() + 1).is_err());
        assert_eq!(remainder(shape, &raw).unwrap(), split(shape, &raw).unwrap().remainder());
        assert!(matches!(shape, Shape::Array(_)) || Shape::recognise(&raw) == Some(shape));
    }
    for era in ERAS {
        let split = split(Shape::Minecraft, &grids::minecraft(era, 0, 2)).unwrap();
        assert!(split.remainder().len() < 900 && split.grids_len() < 1500, "{era:?}");
    }
}

/// If this fails, stored chunks no longer decode. A better model needs a method of its own.
#[test]
fn the_stored_bytes_never_change() {
    let payloads = samples().into_iter().flat_map(|(shape, raw)| stored(shape, &raw).unwrap());
    let hashes = [&payloads.collect::<Vec<_>>()[..], include_bytes!("weights.bin")].map(xxh3_64);
    assert_eq!(hashes, [13_567_075_065_990_437_442, 1_785_089_757_034_996_405]);
}

#[test]
fn what_would_not_come_back_is_refused() {
    let mut block = grids::luanti(0, 5);
    let high_byte_of_an_id = block.len() - 7 - 4 * 4096;
    block[high_byte_of_an_id] = 1;
    assert!(split(Shape::Luanti, &block).is_none());

    // A long has 12 cells of 5 bits, and 4 bits to spare.
    let mut chunk = grids::minecraft(Era::Tall, 0, 20);
    let name = chunk.windows(4).position(|bytes| bytes == b"data").unwrap();
    chunk[name + 8] |= 0x80;
    assert!(split(Shape::Minecraft, &chunk).is_none());

    assert!(split(array([16; 3], 1, 1), &[0; 4096]).is_none());
    block[0] = 28;
    assert_eq!(Shape::recognise(&block), None);
}

#[test]
fn deep_and_endless_nbt_is_refused() {
    let deep = [&[10, 0, 0].repeat(100_000)[..], &[0; 100_000]].concat();
    let endless = [10, 0, 0, 9, 0, 0, 10, 255, 255, 255, 255, 0, 0];
    assert!(
        split(Shape::Minecraft, &deep).is_none() && split(Shape::Minecraft, &endless).is_none()
    );
}

#[test]
fn a_frame_reaches_zstd_whole_however_it_was_stored() {
    let raw = grids::luanti(0, 5);
    let split = split(Shape::Luanti, &raw).unwrap();
    let one_block = [&headers(3)[..], b"abc"].concat();
    for (frame, with_dictionary, saved) in
        [(&one_block[..], true, 5), (&one_block, false, 0), (b"other blocks", true, 0)]
    {
        let payload = split.payload(Some(frame), with_dictionary);
        assert_eq!(payload.len(), 1 + frame.len() - saved + split.grids_len());
        assert_eq!(needs_dictionary(&payload), with_dictionary);
        let mut out = Vec::new();
        let decompress = |given: &[u8], remainder: &mut Vec<u8>| {
            assert!(given == frame && remainder.capacity() >= split.remainder().len());
            remainder.extend(split.remainder());
            Ok::<_, Flaw>(())
        };
        decode(LUANTI, &payload, raw.len(), &mut out, decompress).unwrap();
        assert!(out == raw);
    }
}

#[test]
fn changed_bytes_cause_no_panic_and_no_wrong_chunk() {
    let mut dice = Dice(1);
    let (mut accepted, mut refused) = (0, 0);
    for (shape, raw) in samples().into_iter().filter(|(_, raw)| raw.len() < 50_000) {
        let payload = stored(shape, &raw).unwrap();
        for round in 0..6 {
            let mut change = |bytes: &[u8]| {
                let mut bytes = bytes.to_vec();
                let at = dice.below(if round % 2 == 0 { bytes.len() } else { 16 });
                bytes[at] ^= 1 + dice.below(255) as u8;
                bytes
            };
            let _ = decoded(shape.method(), &change(&payload), raw.len());
            let raw = change(&raw);
            let Some(payload) = stored(shape, &raw) else {
                refused += 1;
                continue;
            };
            assert!(decoded(shape.method(), &payload, raw.len()).unwrap() == raw);
            accepted += 1;
        }
    }
    assert!(accepted > 50 && refused > 5, "{accepted} and {refused}");
}
