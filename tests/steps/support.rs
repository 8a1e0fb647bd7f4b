//! Chunks, terrain and corpus tables that the tests share.

use std::path::PathBuf;
use std::sync::atomic::{AtomicI8, AtomicU64, Ordering::SeqCst};

use fastrand::Rng;
use regionstore::steps::{
    Answer, Area, BoxError, Cell, Column, Direction, Matter, Reason, StepChunk, StepSource, Steps,
    Terrain,
};
use regionstore::{Database, Selection};

pub fn corpus(name: &str) -> PathBuf {
    let corpus = std::env::var_os("REGIONSTORE_CORPUS").expect("REGIONSTORE_CORPUS is not set");
    PathBuf::from(corpus).join("swb").join(name)
}

fn rows(name: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(corpus(name)).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect()
}

/// Each chunk of `edge-cases.swb`, with its body's length and hash.
pub fn corpus_digests() -> Vec<([i32; 2], usize, u64)> {
    let digest = |row: Vec<String>| {
        let position = [row[0].parse().unwrap(), row[1].parse().unwrap()];
        (position, row[2].parse().unwrap(), u64::from_str_radix(&row[3], 16).unwrap())
    };
    rows("edge-cases.digests.tsv").into_iter().map(digest).collect()
}

pub fn corpus_queries() -> Vec<([i32; 3], Answer)> {
    let query = |row: Vec<String>| {
        let number = |column: usize| row[column].parse::<i32>().unwrap();
        let heights =
            |first: usize| std::array::from_fn(|direction| number(first + direction) as i8);
        let steps = Steps::new(number(5) as u8, number(6) as u8, heights(7), heights(15));
        let answer = match &*row[4] {
            "main" => Answer::Main(steps),
            "swim" => Answer::Swim(steps),
            "stratum" => Answer::Stratum(steps),
            "off_map" => Answer::FallThrough(Reason::OffMap),
            "no_chunk" => Answer::FallThrough(Reason::NoChunk),
            "no_stratum" => Answer::FallThrough(Reason::NoStratum),
            "z_mismatch" => Answer::FallThrough(Reason::HeightMismatch),
            other => panic!("unknown detail {other}"),
        };
        ([0, 1, 2].map(number), answer)
    };
    rows("edge-cases.queries.tsv").into_iter().map(query).collect()
}

pub fn flat(height: i8) -> StepChunk {
    StepChunk::from_fn(|_, _| Cell::new(height, Steps::new(0xFF, 0, [height; 8], [0; 8])))
}

/// Anything from smooth hills to noise, with heights that wrap and heights under clear bits.
pub fn random_chunk(seed: u64) -> StepChunk {
    let mut rng = Rng::with_seed(seed);
    let (base, slope) = (rng.i32(-128..128), rng.i32(-9..10));
    let [noise, swims, strata] = [(); 3].map(|()| [0.0, 0.0, 0.02, 0.3, 1.0][rng.usize(..5)]);
    let ground = |x: i32, y: i32| (base + (x * slope + y * y / 3) / 4) as i8;
    let level = |rng: &mut Rng, x: i32, y: i32| {
        let odd = |rng: &mut Rng| rng.f32() < noise;
        let height = if odd(rng) { rng.i8(..) } else { ground(x, y) };
        let masks = [0xFF, 0].map(|usual| if odd(rng) { rng.u8(..) } else { usual });
        let [walk, swim] = masks.map(|mask| {
            let style = if odd(rng) { rng.u8(..4) } else { 0 };
            Direction::ALL.map(|direction| match style {
                3 => rng.i8(..),
                _ if mask >> direction as u8 & 1 == 0 => 0,
                0 => ground(x + direction.offset()[0], y + direction.offset()[1]),
                1 => height.wrapping_add(rng.i8(-1..2)),
                _ => -5,
            })
        });
        (height, Steps::new(masks[0], masks[1], walk, swim))
    };
    StepChunk::from_fn(|x, y| {
        let (height, steps) = level(&mut rng, x, y);
        let mut cell = Cell::new(height, steps);
        if rng.f32() < swims {
            let (height, steps) = level(&mut rng, x, y);
            cell = cell.with_swim_layer(height.wrapping_add(7), steps);
        }
        if rng.f32() < strata {
            cell = cell.with_strata((0..rng.usize(..4)).map(|_| level(&mut rng, x, y)));
        }
        cell
    })
}

pub fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len().max(1));
        match (rng.u8(..8), bytes.get_mut(at)) {
            (0, _) => bytes.truncate(at),
            (1, _) | (_, None) => bytes.insert(at, rng.u8(..)),
            (2, Some(byte)) => *byte = 0xFF,
            (_, Some(byte)) => *byte ^= 1 << rng.u8(..8),
        }
    }
}

/// Terrain given block by block, for heights in `HEIGHTS`.
pub struct Blocks<F>(pub F);

pub const HEIGHTS: std::ops::Range<i32> = -8..14;

impl<F: Fn(i32, i32, i32) -> Matter> Terrain for Blocks<F> {
    fn column(&self, x: i32, y: i32) -> Result<Column, BoxError> {
        Ok(HEIGHTS.fold(Column::default(), |column, z| column.with(z..z + 1, self.0(x, y, z))))
    }
}

/// Uneven ground, partly flooded, under patches of floor and scattered blocks.
pub fn jumble(x: i32, y: i32, z: i32) -> Matter {
    let roll = |x: i32, y: i32, z: i32, sides: u64| {
        xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&[x, y, z])) % sides
    };
    let ground = roll(x >> 2, y >> 2, 100, 7) as i32 - 6 + i32::from(roll(x, y, 101, 4) == 0);
    match z {
        _ if !HEIGHTS.contains(&z) => Matter::Air,
        _ if z < ground => Matter::Solid,
        _ if roll(x, y, z, 60) == 0 => {
            [Matter::Solid, Matter::Obstacle, Matter::Water][roll(z, y, x, 3) as usize]
        }
        ..-2 => Matter::Water,
        _ if roll(x >> 2, y >> 2, z, 14) == 0 => Matter::Solid,
        _ => Matter::Air,
    }
}

/// A source of level ground whose height can change. It counts the chunks that it bakes.
pub struct Level {
    pub height: AtomicI8,
    pub baked: AtomicU64,
}

impl Level {
    pub fn new(height: i8) -> Self {
        Self { height: height.into(), baked: 0.into() }
    }
}

impl StepSource for Level {
    fn cell(&self, x: i32, y: i32) -> Result<Cell, BoxError> {
        Ok(flat(self.height.load(SeqCst)).cell(x, y))
    }

    fn chunk(&self, _: i32, _: i32) -> Result<StepChunk, BoxError> {
        self.baked.fetch_add(1, SeqCst);
        Ok(flat(self.height.load(SeqCst)))
    }
}

/// A source made of a function from a chunk's x and y.
pub struct Chunks<F>(pub F);

impl<F: Fn(i32, i32) -> Result<StepChunk, BoxError>> StepSource for Chunks<F> {
    fn cell(&self, x: i32, y: i32) -> Result<Cell, BoxError> {
        Ok(self.chunk(x >> 4, y >> 4)?.cell(x, y))
    }

    fn chunk(&self, x: i32, y: i32) -> Result<StepChunk, BoxError> {
        self.0(x, y)
    }
}

/// The cells of so many chunks each way from the origin.
pub fn chunks(width: i32, height: i32) -> Area {
    Area::new([0, 0], [width * 16 - 1, height * 16 - 1])
}

/// What [`flat`] ground answers from its own height.
pub fn on_flat(height: i8) -> Answer {
    Answer::Main(Steps::new(0xFF, 0, [height; 8], [0; 8]))
}

pub const NO_CHUNK: Answer = Answer::FallThrough(Reason::NoChunk);

/// What is stored, without what the handles on a step cache share in memory.
pub fn copy_of(db: &Database) -> Database {
    let copy = Database::in_memory().unwrap();
    if !db.snapshot().layers().is_empty() {
        copy.restore(&db.snapshot(), &Selection::everything()).unwrap();
    }
    copy
}
