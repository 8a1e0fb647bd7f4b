//! The compact encoding, in which step chunks are stored. `docs/steps.md` describes its bytes.
//!
//! It holds no position, so identical chunks share a record.

mod bits;
mod ground;
mod pack;
mod packed;
mod pattern;
mod sparse;

use std::cell::RefCell;

use zstd::zstd_safe::{CCtx, DCtx};

use self::ground::Ground;
use self::packed::Packed;
use self::sparse::Sparse;
use super::answer::{Answer, Tally};
use super::area::SIDE;
use super::cell::Level;
use super::chunk::StepChunk;
use super::malformed::{DecodeError, Malformed};
use super::planar;

/// The schema version in a stored chunk's stamp.
pub(super) const VERSION: u16 = 1;

const UNIFORM: u8 = 0;
const PACKED: u8 = 1;
const PLANAR: u8 = 2;
const SPARSE: u8 = 3;

/// A chunk longer than this is so irregular that zstd may do better.
const TRY_PLANAR_ABOVE: usize = 1024;
const ZSTD_LEVEL: i32 = 3;

thread_local! {
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

impl StepChunk {
    /// The chunk in the compact encoding, as a cache's layer holds it: 20 bytes if it is uniform,
    /// and 50 to a few hundred for hills or a shore. Takes some 10 microseconds, and loses nothing.
    pub fn encode(&self) -> Vec<u8> {
        if self.is_uniform() {
            return encode_uniform(&planar::uniform_bytes(self.main.get(0)));
        }
        let start = |form: u8| {
            let mut bytes = Vec::with_capacity(512);
            bytes.push(form);
            bytes
        };
        // Each further form is slower to load, so it has to win clearly.
        let take_if_shorter = |best: &mut Vec<u8>, other: Option<Vec<u8>>| {
            if let Some(other) = other.filter(|other| other.len() < best.len() / 8 * 7) {
                *best = other;
            }
        };
        let (ground, mut layout) = (Ground::of(&self.main), Vec::new());
        let mut best = pack::pack(self, &ground, start(PACKED));
        let has_layout = planar::write(self, &mut layout).is_some();
        if !has_layout || best.len() > short_enough(&layout) {
            take_if_shorter(&mut best, Some(Sparse::write(self, &ground, start(SPARSE))));
        }
        if has_layout && best.len() > TRY_PLANAR_ABOVE {
            take_if_shorter(&mut best, encode_planar(&layout));
        }
        best
    }

    /// Expands the compact encoding. Whatever the bytes, it takes no more than a few MiB.
    ///
    /// # Errors
    /// If the bytes are not a chunk. The encoding has no checksum: the database has that.
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        Ok(match Compact::read(bytes).map_err(DecodeError)? {
            Compact::Uniform(level) => Self::filled(level),
            Compact::Packed(packed) => packed.expand(),
            Compact::Sparse(sparse) => sparse.expand(),
            Compact::Planar(chunk) => *chunk,
        })
    }
}

/// A chunk as it stays in memory, ready for queries.
pub(super) enum Compact {
    Uniform(Level),
    Packed(Box<Packed>),
    Sparse(Box<Sparse>),
    Planar(Box<StepChunk>),
}

impl Compact {
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        match bytes.split_first().ok_or(Malformed::Truncated)? {
            (&UNIFORM, level) => match level.split_first_chunk().ok_or(Malformed::Truncated)? {
                (level, []) => Ok(Self::Uniform(planar::uniform_level(level))),
                _ => Err(Malformed::TrailingBytes),
            },
            (&PACKED, bits) => Packed::read(bits).map(Self::Packed),
            (&SPARSE, bits) => Sparse::read(bits).map(Self::Sparse),
            (&PLANAR, frame) => Ok(Self::Planar(Box::new(planar::parse(&decompress(frame)?)?))),
            (&form, _) => Err(Malformed::UnknownKind(form)),
        }
    }

    #[inline(always)]
    pub fn answer(&self, index: u8, height: i32, tally: &mut Tally) -> Answer {
        match self {
            Self::Uniform(level) => tally.ask_main(*level, || Level::NO_SWIM, height),
            Self::Packed(packed) => packed.answer(index, height, tally),
            Self::Sparse(sparse) => sparse.answer(index, height, tally),
            Self::Planar(chunk) => chunk.answer(index, height, tally),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Uniform(_) => 0,
            Self::Packed(packed) => size_of::<Packed>() + packed.heap_bytes(),
            Self::Sparse(sparse) => size_of::<Sparse>() + sparse.heap_bytes(),
            Self::Planar(chunk) => size_of::<StepChunk>() + chunk.heap_bytes(),
        }
    }
}

/// Encodes a planar layout so that [`to_planar`] gives back the very same bytes.
#[cfg(feature = "swb")]
pub(crate) fn from_planar(layout: &[u8]) -> Result<Vec<u8>, Malformed> {
    if let [planar::UNIFORM, level @ ..] = layout
        && let Ok(level) = level.try_into()
    {
        return Ok(encode_uniform(level));
    }
    let chunk = planar::parse(layout)?;
    let mut rewritten = Vec::with_capacity(layout.len());
    if planar::write(&chunk, &mut rewritten).is_some() && rewritten == layout {
        Ok(chunk.encode())
    } else {
        encode_planar(layout).ok_or(Malformed::Compression)
    }
}

/// Appends the planar layout of an encoded chunk. `None` if its strata do not fit in one.
#[cfg(feature = "swb")]
pub(crate) fn to_planar(bytes: &[u8], out: &mut Vec<u8>) -> Result<Option<()>, Malformed> {
    match bytes {
        [UNIFORM, level @ ..] if level.len() == planar::LEVEL_LEN => {
            out.push(planar::UNIFORM);
            out.extend_from_slice(level);
        }
        [PLANAR, frame @ ..] => {
            let layout = decompress(frame)?;
            planar::parse(&layout)?;
            out.extend_from_slice(&layout);
        }
        _ => return Ok(planar::write(&StepChunk::decode(bytes).map_err(|error| error.0)?, out)),
    }
    Ok(Some(()))
}

/// The length up to which a chunk is well under what a `.swb` takes for it. Deflate spends about a
/// byte on each that differs from the two to its west and north.
fn short_enough(layout: &[u8]) -> usize {
    let later = |by: usize| layout.get(by..).unwrap_or_default();
    let triples = later(SIDE).iter().zip(later(SIDE - 1)).zip(layout);
    let new = triples.map(|((own, west), north)| u32::from((own != west) & (own != north)));
    12 + new.sum::<u32>() as usize * 3 / 5
}

fn encode_uniform(level: &[u8; planar::LEVEL_LEN]) -> Vec<u8> {
    [&[UNIFORM][..], level].concat()
}

fn encode_planar(layout: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = vec![PLANAR; 1 + zstd::zstd_safe::compress_bound(layout.len())];
    let len = COMPRESSOR
        .with_borrow_mut(|context| context.compress(&mut bytes[1..], layout, ZSTD_LEVEL))
        .ok()?;
    bytes.truncate(1 + len);
    Some(bytes)
}

fn decompress(frame: &[u8]) -> Result<Vec<u8>, Malformed> {
    let stated = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten();
    let len =
        stated.filter(|&len| len <= planar::MAX_LEN as u64).ok_or(Malformed::Compression)? as usize;
    let mut layout = Vec::with_capacity(len);
    let written = DECOMPRESSOR.with_borrow_mut(|context| context.decompress(&mut layout, frame));
    if written == Ok(len) { Ok(layout) } else { Err(Malformed::Compression) }
}
