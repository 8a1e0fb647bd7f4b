//! Step chunks and their compact encoding.

use std::collections::BTreeSet;

use regionstore::steps::{Answer, Cell, Direction, Reason, StepChunk, Steps};

use crate::support::{flat, mutate, random_chunk};

#[test]
fn query_tries_strata_alone_then_source_height_then_swim_layer() {
    let [ground, low, high] =
        [1, 2, 3].map(|height| Steps::NONE.with_walk(Direction::North, height));
    let wet = Steps::NONE.with_swim(Direction::West, 4);
    let cell = Cell::new(0, ground).with_swim_layer(4, wet.with_walk(Direction::East, 9));
    let mismatch = Answer::FallThrough(Reason::HeightMismatch);
    assert_eq!(
        [-3, -2, 2].map(|z| cell.query(z)),
        [mismatch, Answer::Main(ground), Answer::Main(ground)]
    );
    assert_eq!([3, 6, 7].map(|z| cell.query(z)), [Answer::Swim(wet), Answer::Swim(wet), mismatch]);
    assert_eq!([256, i32::MIN, i32::MAX].map(|z| cell.query(z)), [mismatch; 3]);
    assert_eq!(Cell::default().with_swim_layer(-128, wet).query(-128), mismatch);

    let cell = cell.with_strata([(12, high), (10, low)]);
    let none = Answer::FallThrough(Reason::NoStratum);
    assert_eq!(
        [0, 9, 10].map(|z| cell.query(z)),
        [none, Answer::Stratum(low), Answer::Stratum(high)]
    );
}

#[test]
fn every_chunk_comes_back_from_its_encoding() {
    let mut forms = BTreeSet::new();
    let repetitive = StepChunk::from_fn(|x, y| {
        Cell::new(0, Steps::new(0xFF, 0, [(x * 16 + y) as i8, 7, 0, 90, 3, -50, 1, 2], [9; 8]))
    });
    let chunks = (0..600).map(random_chunk).chain((0..300).map(littered_chunk));
    for (seed, chunk) in chunks.chain([flat(-128), repetitive]).enumerate() {
        let bytes = chunk.encode();
        forms.insert(bytes[0]);
        assert_eq!(StepChunk::decode(&bytes), Ok(chunk), "seed {seed}");
    }
    assert_eq!(Vec::from_iter(forms), [0, 1, 2, 3]);
}

#[test]
fn most_strata_that_cells_can_have_come_back() {
    let strata =
        |x: i32| (0..300).map(move |n| (n as i8, Steps::NONE.with_walk(Direction::South, x as i8)));
    let chunk = StepChunk::from_fn(|x, _| Cell::default().with_strata(strata(x)));
    assert_eq!(chunk.cell(15, 15).strata().unwrap().count(), 255);
    assert_eq!(StepChunk::decode(&chunk.encode()), Ok(chunk));
}

#[test]
fn uniform_chunk_collapses() {
    assert_eq!(flat(5).encode(), [&[0, 0xFF, 0, 5][..], &[5; 8], &[0; 8]].concat());
}

/// The bits are put together here as `docs/steps.md` describes them.
#[test]
fn packed_form_is_as_documented() {
    let mut fields: Vec<(u32, u32)> = vec![(1, 8), (1, 1), (0, 1), (1, 8), (10, 8)];
    // The ground is 10, but 8 from the cell (3, 0) southwards.
    fields.extend([(0, 1), (1, 1), (1 << 4, 18), (1, 3), (2, 2)]);
    fields.extend([(0, 1); 16]);
    // Shape 0: no swim layer, on the ground, walks east onto the neighbour's ground, no swimming.
    fields.extend([(0, 1), (0, 1), (1, 1), (0b100, 8), (0, 2), (0, 1), (0, 1)]);
    // Shape 1: no steps, and a swim layer at 20 that leads north to 20 and north-east to 21.
    fields.extend([(1, 1), (0, 1), (0, 1), (0, 1), (1, 1), (20, 8), (0, 1)]);
    fields.extend([(1, 1), (0b11, 8), (2, 2), (20, 8), (1, 1), (0b10, 8), (0, 3), (1, 1)]);
    // Only the last cell has shape 1.
    fields.extend([(0, 1); 15]);
    fields.extend([(1, 1), (1 << 15, 16), (1, 1)]);
    let ground = |x| if x == 3 { 8 } else { 10 };
    let wet = Steps::NONE.with_swim(Direction::North, 20).with_swim(Direction::NorthEast, 21);
    let chunk = StepChunk::from_fn(|x, y| match (x, y) {
        (15, 15) => Cell::new(10, Steps::NONE).with_swim_layer(20, wet),
        _ => Cell::new(ground(x), Steps::NONE.with_walk(Direction::East, ground(x + 1))),
    });

    assert_eq!(StepChunk::decode(&pack_bits(&fields)), Ok(chunk));
}

#[test]
fn sparse_form_is_as_documented() {
    let mut fields: Vec<(u32, u32)> = vec![(3, 8), (0, 1), (0, 1), (0, 8)];
    // The ground is 10, predicted from the north, but 12 in the last cell's column from it on.
    fields.extend([(10, 8), (0, 2), (1, 1), (0, 9), (7, 3), (0b011, 3), (16 * 18 + 16 - 256, 7)]);
    fields.extend([(1, 4), (0b01, 2), (1, 1)]);
    // One shape, which lies on the ground and has no steps.
    fields.extend([(0, 1); 3 + 16]);
    // A walker rises by -2 to 0, keeps off corners, and never enters the cell (1, 0).
    fields.extend([(1, 1), (0xFE, 8), (0, 8), (0, 1), (1, 1), (0, 9), (5, 3), (0, 1), (20, 5)]);
    // The cell (5, 0) has no step north, and steps land on the neighbour's ground.
    fields.extend([(1, 2), (1, 1), (0, 8), (3, 3), (0, 1), (5, 3), (8, 4), (1, 8), (0, 2)]);
    // The step south from (0, 0) lands 1 lower. Nothing swims.
    fields.extend([(1, 1), (0, 11), (3, 3), (0, 1), (4, 3), (0, 4), (0, 1), (0, 1)]);

    let ground = |x, y| if x == 15 && y >= 15 { 12 } else { 10 };
    let chunk = StepChunk::from_fn(|x, y| {
        let there = |way: Direction| [x + way.offset()[0], y + way.offset()[1]];
        let is_open = |number: usize| {
            let [to_x, to_y] = there(Direction::ALL[number % 8]);
            [to_x, to_y] != [1, 0] && ground(to_x, to_y) <= ground(x, y)
        };
        let ways =
            (0..8).filter(|&n| is_open(n) && (n % 2 == 0 || is_open(n - 1) && is_open(n + 1)));
        let steps = ways.filter(|&n| (x, y, n) != (5, 0, 0)).fold(Steps::NONE, |steps, n| {
            let [to_x, to_y] = there(Direction::ALL[n]);
            steps
                .with_walk(Direction::ALL[n], ground(to_x, to_y) - i8::from((x, y, n) == (0, 0, 4)))
        });
        Cell::new(ground(x, y), steps)
    });
    assert_eq!(StepChunk::decode(&pack_bits(&fields)), Ok(chunk));
}

/// Each field is a value and its length in bits.
fn pack_bits(fields: &[(u32, u32)]) -> Vec<u8> {
    let bits: Vec<u8> = fields
        .iter()
        .flat_map(|&(value, len)| (0..len).map(move |bit| (value >> bit & 1) as u8))
        .collect();
    bits.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit)).collect()
}

/// A slope with rocks, and by its seed with stray masks and landings, water and floors.
fn littered_chunk(seed: u64) -> StepChunk {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut share = || [0.0, 0.02, 0.2, 0.95][rng.usize(..4)];
    let [rocks, odd_masks, odd_landings, water, floors] = [(); 5].map(|()| share());
    let (base, slope, landing) = (rng.i8(..), [rng.i32(0..9), rng.i32(0..9)], rng.u8(..3));
    let ground = |x: i32, y: i32| base.wrapping_add(((x * slope[0] - y * slope[1]) / 4) as i8);
    let is_rock: Vec<_> = (0..18 * 18).map(|_| rng.f32() < rocks).collect();
    StepChunk::from_fn(|x, y| {
        let (mut steps, is_odd) = (Steps::NONE, rng.f32() < odd_masks);
        for way in Direction::ALL {
            let [to_x, to_y] = [x + way.offset()[0], y + way.offset()[1]];
            let usual = [ground(to_x, to_y), ground(x, y), 7][usize::from(landing)];
            let height = if rng.f32() < odd_landings { rng.i8(..) } else { usual };
            if is_rock[(to_y * 18 + to_x + 19) as usize] || is_odd && rng.bool() {
                steps = if seed.is_multiple_of(2) { steps.with_swim(way, height) } else { steps };
            } else {
                steps = steps.with_walk(way, height);
            }
        }
        let mut cell = Cell::new(ground(x, y), steps);
        if rng.f32() < water / 8.0 {
            cell = cell.with_swim_layer(50, Steps::NONE.with_swim(Direction::East, 50));
        }
        if rng.f32() < floors / 8.0 { cell.with_strata([(20, steps)]) } else { cell }
    })
}

#[test]
fn a_rock_costs_about_a_byte() {
    let is_rock =
        |x: i32, y: i32| fastrand::Rng::with_seed((x * 99 + y + 999) as u64).u8(..10) == 0;
    let chunk = StepChunk::from_fn(|x, y| {
        let ways = Direction::ALL.into_iter();
        let ways = ways.filter(|way| !is_rock(x + way.offset()[0], y + way.offset()[1]));
        Cell::new(4, ways.fold(Steps::NONE, |steps, way| steps.with_walk(way, 4)))
    });
    assert!(chunk.encode().len() < 40, "{}", chunk.encode().len());
}

#[test]
fn cut_or_lengthened_encoding_is_refused() {
    for chunk in (0..30).map(random_chunk).chain((0..30).map(littered_chunk)).chain([flat(0)]) {
        let bytes = chunk.encode();
        for len in (0..bytes.len()).rev().take(40) {
            assert!(StepChunk::decode(&bytes[..len]).is_err(), "{len} of {} bytes", bytes.len());
        }
        assert!(StepChunk::decode(&[&bytes[..], &[0]].concat()).is_err());
    }
    assert_eq!(StepChunk::decode(&[9]).unwrap_err().to_string(), "the chunk is of unknown kind 9");
}

#[test]
fn mutated_encoding_is_refused_or_is_a_chunk() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    let chunks = (0..100).map(random_chunk).chain((0..40).map(littered_chunk));
    for original in chunks.map(|chunk| chunk.encode()) {
        for _ in 0..60 {
            let mut bytes = original.clone();
            mutate(&mut rng, &mut bytes);
            if let Ok(chunk) = StepChunk::decode(&bytes) {
                assert_eq!(StepChunk::decode(&chunk.encode()), Ok(chunk));
                accepted += 1;
            }
        }
    }
    assert!(accepted > 100);
}
