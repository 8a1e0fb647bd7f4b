//! The ways in which Minecraft has stored a section's blocks.

use crate::interop::nbt::Value;
use crate::worlds::contents::block::{State, StoredBlock};
use crate::worlds::contents::{CELLS, MAX_BLOCK_LEN, Result, Unreadable, place_of};

const MIN_BLOCK_BITS: usize = 4;
const MAX_BITS: usize = 16;
const BIOME_CELLS: usize = 64;
/// Of McRegion's chunks.
const COLUMN_HEIGHT: usize = 128;

const WRONG_LENGTH: Unreadable = Unreadable("a section has too few or too many blocks");

/// A palette, and each cell's place in it.
#[derive(PartialEq, Eq)]
pub(crate) enum Paletted<'a> {
    /// `block_states`, from 1.18 on.
    Together(Value<'a>),
    Apart {
        palette: Value<'a>,
        longs: Option<Value<'a>>,
        is_padded: bool,
    },
}

impl<'a> Paletted<'a> {
    /// The palette, the longs, and whether those are padded.
    fn parts(&self) -> (Option<Value<'a>>, Option<Value<'a>>, bool) {
        match *self {
            Self::Together(states) => {
                let fields = states.compound().map(|it| it.pick(["palette", "data"]));
                let [palette, longs] = fields.unwrap_or_default();
                (palette, longs, true)
            }
            Self::Apart { palette, longs, is_padded } => (Some(palette), longs, is_padded),
        }
    }

    /// The palette as it is stored.
    pub fn entries(&self) -> Vec<Value<'a>> {
        self.parts().0.into_iter().flat_map(Value::elements).take(1 << MAX_BITS).collect()
    }

    pub fn read(&self) -> Result<(Vec<StoredBlock<'a>>, Packed<'a>)> {
        let (palette, longs, is_padded) = self.parts();
        let entries = palette.into_iter().flat_map(Value::elements).take(1 << MAX_BITS);
        let palette: Option<Vec<_>> = entries.map(palette_entry).collect();
        let palette = palette.filter(|it| !it.is_empty());
        let palette = palette.ok_or(Unreadable("a section's palette is empty or broken"))?;
        let packed = match palette.len() {
            1 => Packed::UNIFORM,
            len => Packed::fitting(block_bits(len), CELLS, longs, is_padded)?,
        };
        Ok((palette, packed))
    }
}

/// A compound, or a name alone, which a list of both wraps in a field without a name.
fn palette_entry(entry: Value) -> Option<StoredBlock> {
    if entry.encoded().len() > MAX_BLOCK_LEN {
        return None;
    }
    let Some(fields) = entry.compound() else { return entry.string().map(StoredBlock::named) };
    let [name, id, wrapped, properties, lower] =
        fields.pick(["Name", "id", "", "Properties", "properties"]);
    let state = properties.or(lower).map_or(State::None, State::Properties);
    Some(StoredBlock { name: name.or(id).or(wrapped)?.string()?, state })
}

fn bits_for(palette_len: usize) -> usize {
    palette_len.next_power_of_two().trailing_zeros() as usize
}

pub(super) fn block_bits(palette_len: usize) -> usize {
    bits_for(palette_len).max(MIN_BLOCK_BITS)
}

pub(super) fn longs_for(bits: usize, cells: usize, is_padded: bool) -> usize {
    if is_padded { cells.div_ceil(64 / bits) } else { (cells * bits).div_ceil(64) }
}

/// Numbers of a few bits each, in as many longs as they need.
pub(crate) struct Packed<'a> {
    longs: &'a [[u8; 8]],
    bits: usize,
    is_padded: bool,
}

impl<'a> Packed<'a> {
    const UNIFORM: Self = Self { longs: &[], bits: 0, is_padded: true };

    pub fn of_biomes(palette_len: usize, longs: Option<Value<'a>>) -> Result<Self> {
        match bits_for(palette_len) {
            0 => Ok(Self::UNIFORM),
            bits => Self::fitting(bits, BIOME_CELLS, longs, true),
        }
    }

    /// Old versions and other writers may use more bits than the palette needs.
    fn fitting(
        least: usize,
        cells: usize,
        longs: Option<Value<'a>>,
        is_padded: bool,
    ) -> Result<Self> {
        let longs = longs.map(Value::encoded_longs).unwrap_or_default();
        let bits = (least..=MAX_BITS).find(|&it| longs_for(it, cells, is_padded) == longs.len());
        Ok(Self { longs, bits: bits.ok_or(WRONG_LENGTH)?, is_padded })
    }

    #[inline]
    pub fn at(&self, cell: usize) -> u16 {
        let long = |index: usize| self.longs.get(index).map_or(0, |it| u64::from_be_bytes(*it));
        let word = match self.bits {
            0 => 0,
            4 => long(cell / 16) >> (cell % 16 * 4),
            bits if self.is_padded => long(cell / (64 / bits)) >> (cell % (64 / bits) * bits),
            bits => {
                let (index, shift) = (cell * bits / 64, cell * bits % 64);
                ((u128::from(long(index + 1)) << 64 | u128::from(long(index))) >> shift) as u64
            }
        };
        (word & ((1 << self.bits) - 1)) as u16
    }

    pub fn all(&self) -> Vec<u16> {
        if self.bits == 0 || !self.is_padded {
            return (0..CELLS).map(|cell| self.at(cell)).collect();
        }
        let mut cells = vec![0; CELLS];
        for (cells, long) in cells.chunks_mut(64 / self.bits).zip(self.longs) {
            let mut word = u64::from_be_bytes(*long);
            for cell in cells {
                *cell = (word & ((1 << self.bits) - 1)) as u16;
                word >>= self.bits;
            }
        }
        cells
    }
}

/// Blocks by number, before 1.13.
#[derive(PartialEq, Eq)]
pub(crate) struct Numbers<'a> {
    blocks: &'a [u8],
    /// Half a byte a block, like `data`: the high bits of its number.
    add: &'a [u8],
    data: &'a [u8],
    /// In McRegion the arrays are a whole chunk's. This is the section's number there.
    in_column: Option<usize>,
}

impl<'a> Numbers<'a> {
    pub fn of_section(
        blocks: Value<'a>,
        add: Option<Value<'a>>,
        data: Option<Value<'a>>,
    ) -> Result<Self> {
        let halves = |array: Option<_>| array.map_or(Ok(&[][..]), |it| sized(it, CELLS / 2));
        let (add, data) = (halves(add)?, halves(data)?);
        Ok(Self { blocks: sized(blocks, CELLS)?, add, data, in_column: None })
    }

    pub fn of_column(blocks: Value<'a>, data: Value<'a>, section: usize) -> Result<Self> {
        let len = 16 * 16 * COLUMN_HEIGHT;
        let (blocks, data) = (sized(blocks, len)?, sized(data, len / 2)?);
        Ok(Self { blocks, add: &[], data, in_column: Some(section) })
    }

    /// A cell's number and data.
    pub fn at(&self, cell: usize) -> (u16, u8) {
        let index = self.in_column.map_or(cell, |section| column_index(section, cell));
        let half = |array: &[u8]| array.get(index / 2).map_or(0, |it| it >> (index % 2 * 4) & 15);
        (u16::from(half(self.add)) << 8 | u16::from(self.blocks[index]), half(self.data))
    }
}

/// Where McRegion has a section's cell: y runs fastest.
pub(super) fn column_index(section: usize, cell: usize) -> usize {
    let [x, y, z] = place_of(cell);
    (x * 16 + z) * COLUMN_HEIGHT + section * 16 + y
}

fn sized(array: Value<'_>, len: usize) -> Result<&[u8]> {
    array.bytes().filter(|bytes| bytes.len() == len).ok_or(WRONG_LENGTH)
}
