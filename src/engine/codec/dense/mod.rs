//! The dense form: a chunk as coded grids, and a remainder that is left to zstd.
//!
//! `docs/dense-format.md` defines it, and stored chunks depend on every detail, the weights
//! included. [`split`] returns only what it has seen come back byte for byte, so the code for a
//! shape need not check for all that it cannot represent.

mod array;
mod chunk;
mod coder;
mod luanti;
mod minecraft;
mod model;
#[cfg(test)]
mod tests;

pub(crate) use self::array::ArrayShape;
use self::coder::{Coder, Reader, Writer};
use crate::engine::format::Flaw;
use crate::engine::format::wire::{Fields, put_varint};

const MINECRAFT: u8 = 2;
const LUANTI: u8 = 3;
const ARRAY: u8 = 4;

/// How a remainder is stored.
const AS_IT_IS: u64 = 0;
const FRAME: u64 = 1;
const FRAME_WITH_DICTIONARY: u64 = 2;
/// The one block of such a frame. The headers would be a twentieth of a small chunk.
const BLOCK_WITH_DICTIONARY: u64 = 3;

const MAX_BLOCK_LEN: usize = 128 << 10;

/// What a chunk is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Minecraft,
    Luanti,
    Array(ArrayShape),
}

impl Shape {
    /// A guess from a few bytes. [`split`] has the last word.
    pub(crate) fn recognise(raw: &[u8]) -> Option<Self> {
        let minecraft = minecraft::resembles(raw).then_some(Self::Minecraft);
        minecraft.or(luanti::resembles(raw).then_some(Self::Luanti))
    }

    /// The method of its records.
    pub(crate) fn method(self) -> u8 {
        match self {
            Self::Minecraft => MINECRAFT,
            Self::Luanti => LUANTI,
            Self::Array(_) => ARRAY,
        }
    }

    /// Codes the grids, and returns the remainder, which is never longer than `raw`.
    fn split(self, coder: &mut impl Coder, raw: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Minecraft => minecraft::split(coder, raw),
            Self::Luanti => luanti::split(coder, raw),
            Self::Array(array) => array.split(coder, raw),
        }
    }

    /// Fills `raw`, which is zeros.
    fn join(self, grids: &[u8], remainder: &[u8], raw: &mut [u8]) -> Option<()> {
        let coder = &mut Reader::new(grids);
        match self {
            Self::Minecraft => minecraft::join(coder, remainder, raw),
            Self::Luanti => luanti::join(coder, remainder, raw),
            Self::Array(array) => array.join(coder, remainder, raw),
        }
    }
}

/// A chunk whose remainder has yet to be compressed.
pub(crate) struct Split {
    shape: Shape,
    grids: Vec<u8>,
    remainder: Vec<u8>,
}

/// `None` if `raw` would not come back exactly.
pub(crate) fn split(shape: Shape, raw: &[u8]) -> Option<Split> {
    let mut writer = Writer::new();
    let remainder = shape.split(&mut writer, raw)?;
    let grids = writer.finish();
    let mut back = vec![0; raw.len()];
    shape.join(&grids, &remainder, &mut back)?;
    (back == raw).then_some(Split { shape, grids, remainder })
}

/// What [`split`] would leave to zstd, at a fraction of its cost: a sample for a dictionary.
pub(crate) fn remainder(shape: Shape, raw: &[u8]) -> Option<Vec<u8>> {
    match shape {
        Shape::Minecraft => minecraft::remainder(raw),
        Shape::Luanti => luanti::remainder(raw),
        Shape::Array(array) => array.remainder(raw),
    }
}

impl Split {
    pub(crate) fn remainder(&self) -> &[u8] {
        &self.remainder
    }

    pub(crate) fn grids_len(&self) -> usize {
        self.grids.len()
    }

    /// A record's payload. `frame` is the remainder compressed, or `None` to store it as it is.
    pub(crate) fn payload(&self, frame: Option<&[u8]>, with_dictionary: bool) -> Vec<u8> {
        let (storage, stored) = match frame {
            None => (AS_IT_IS, self.remainder()),
            Some(frame) if !with_dictionary => (FRAME, frame),
            Some(frame) => only_block(frame)
                .map_or((FRAME_WITH_DICTIONARY, frame), |block| (BLOCK_WITH_DICTIONARY, block)),
        };
        let mut payload = Vec::with_capacity(16 + stored.len() + self.grids_len());
        put_varint(&mut payload, 4 * stored.len() as u64 + storage);
        if let Shape::Array(array) = self.shape {
            array.put(&mut payload);
        }
        payload.extend_from_slice(stored);
        payload.extend_from_slice(&self.grids);
        payload
    }
}

/// What comes before a frame's only block: no options, a window of 128 KiB, and the block's header.
fn headers(block_len: usize) -> [u8; 5] {
    let [low, middle, high, ..] = (8 * block_len as u64 + 0b101).to_le_bytes();
    [0, 0x38, low, middle, high]
}

fn only_block(frame: &[u8]) -> Option<&[u8]> {
    let (&[options, _window, ref header @ ..], block) = frame.split_first_chunk::<5>()?;
    (options == 0 && block.len() < MAX_BLOCK_LEN && header[..] == headers(block.len())[2..])
        .then_some(block)
}

/// Whether [`decode`] will ask for the layer's dictionary.
pub(crate) fn needs_dictionary(payload: &[u8]) -> bool {
    payload.first().is_some_and(|&first| u64::from(first % 4) >= FRAME_WITH_DICTIONARY)
}

/// Appends the chunk's `raw_len` bytes to `out`, or nothing if it fails.
///
/// `decompress` gets a frame and an empty vector with room for its content, whose length is not
/// stored.
pub(crate) fn decode<E: From<Flaw>>(
    method: u8,
    payload: &[u8],
    raw_len: usize,
    out: &mut Vec<u8>,
    decompress: impl FnOnce(&[u8], &mut Vec<u8>) -> Result<(), E>,
) -> Result<(), E> {
    const MALFORMED: Flaw = Flaw("a dense record does not decode to its stated length");
    let mut fields = Fields(payload);
    let lead = fields.at_most(payload.len().saturating_mul(4))?;
    let shape = match method {
        MINECRAFT => Shape::Minecraft,
        LUANTI => Shape::Luanti,
        ARRAY => Shape::Array(ArrayShape::parse(&mut fields)?),
        _ => return Err(Flaw("a record's method is not a dense one").into()),
    };
    let (storage, stored) = (lead as u64 % 4, fields.take(lead / 4)?);
    let mut remainder = Vec::new();
    if storage != AS_IT_IS {
        remainder.reserve_exact(raw_len);
        match storage {
            BLOCK_WITH_DICTIONARY => {
                decompress(&[&headers(stored.len()), stored].concat(), &mut remainder)?
            }
            _ => decompress(stored, &mut remainder)?,
        }
    }
    let remainder = if storage == AS_IT_IS { stored } else { &remainder };
    let start = out.len();
    out.resize(start + raw_len, 0);
    shape.join(fields.0, remainder, &mut out[start..]).ok_or_else(|| {
        out.truncate(start);
        MALFORMED.into()
    })
}
