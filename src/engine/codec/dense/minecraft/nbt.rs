//! Finds a chunk's grids in its NBT, whether their bytes are there or have been cut out.
//!
//! Whether an array is cut out follows from its place, name and length alone, so that the remainder
//! needs no marks.

use super::layout::{Array, Content, Layout, Section};
use super::packing::Packing;
use crate::engine::codec::dense::chunk::Span;
use crate::engine::codec::dense::model::series::Kind;

const BYTE: u8 = 1;
const SHORT: u8 = 2;
const INT: u8 = 3;
const BYTES: u8 = 7;
const STRING: u8 = 8;
const LIST: u8 = 9;
pub(super) const COMPOUND: u8 = 10;
const INTS: u8 = 11;
const LONGS: u8 = 12;

/// The game allows 512, and real chunks have about 20.
const MAX_DEPTH: usize = 128;
/// A mask for a world 4,096 high.
const MAX_MASK_LEN: usize = 128 << 10;
const MAX_SECTIONS: usize = 512;
/// Of holes and of palette entries, each.
const MAX_SPANS: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Chunk,
    Sections,
    Section,
    States,
    Palette,
    Heights,
    Masks,
    Positions,
    /// Any other list of the chunk, and its items: ticks and block entities.
    Items,
    Elsewhere,
}

struct Walk<'a> {
    bytes: &'a [u8],
    at: usize,
    /// How much has been cut out before `at`; `None` in a whole chunk.
    cut: Option<usize>,
    layout: Layout,
}

impl Layout {
    pub(super) fn of_chunk(chunk: &[u8]) -> Option<Self> {
        Self::walk(chunk, None)
    }

    pub(super) fn of_remainder(remainder: &[u8]) -> Option<Self> {
        Self::walk(remainder, Some(0))
    }

    fn walk(bytes: &[u8], cut: Option<usize>) -> Option<Self> {
        let layout = Self {
            holes: Vec::with_capacity(64),
            sections: Vec::with_capacity(26),
            entries: Vec::with_capacity(64),
            numbers: Vec::with_capacity(32),
            ..Self::default()
        };
        let mut walk = Walk { bytes, at: 0, cut, layout };
        (walk.take()? == [COMPOUND]).then_some(())?;
        walk.string()?;
        walk.compound(Place::Chunk, 0)?;
        Some(walk.layout)
    }
}

impl<'a> Walk<'a> {
    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.skip(N)?.try_into().ok()
    }

    #[inline(always)]
    fn skip(&mut self, len: usize) -> Option<&'a [u8]> {
        let skipped = self.bytes.get(self.at..self.at.checked_add(len)?)?;
        self.at += len;
        Some(skipped)
    }

    #[inline(always)]
    fn string(&mut self) -> Option<&'a [u8]> {
        let len = u16::from_be_bytes(self.take()?);
        self.skip(len.into())
    }

    #[inline(always)]
    fn count(&mut self) -> Option<usize> {
        Some(u32::from_be_bytes(self.take()?) as usize)
    }

    fn offset(&self) -> usize {
        self.at + self.cut.unwrap_or(0)
    }

    fn hole(&mut self, len: usize) -> Option<Span> {
        (self.layout.holes.len() < MAX_SPANS).then_some(())?;
        let span = self.offset()..self.offset() + len;
        match &mut self.cut {
            Some(cut) => {
                *cut = Some(*cut + len).filter(|&cut| cut <= crate::limits::MAX_CHUNK_LEN)?
            }
            None => drop(self.skip(len)?),
        }
        self.layout.holes.push(span.clone());
        Some(span)
    }

    fn compound(&mut self, place: Place, depth: usize) -> Option<()> {
        (depth < MAX_DEPTH).then_some(())?;
        loop {
            let [tag] = self.take()?;
            if tag == 0 {
                return Some(());
            }
            let name = self.string()?;
            match tag {
                BYTES | INTS | LONGS => self.array(place, tag, name)?,
                LIST | COMPOUND => {
                    let inner = match (place, tag, name) {
                        (Place::Chunk, COMPOUND, b"Level") => Place::Chunk,
                        (Place::Chunk, LIST, b"sections" | b"Sections") => Place::Sections,
                        (Place::Chunk, COMPOUND, b"Heightmaps") => Place::Heights,
                        (Place::Chunk, COMPOUND, b"CarvingMasks") => Place::Masks,
                        (Place::Chunk, LIST, b"PostProcessing" | b"Lights") => Place::Positions,
                        (Place::Chunk, LIST, _) => Place::Items,
                        (Place::Section, COMPOUND, b"block_states") => Place::States,
                        (Place::Section, LIST, b"Palette") | (Place::States, LIST, b"palette") => {
                            Place::Palette
                        }
                        _ => Place::Elsewhere,
                    };
                    self.value(inner, tag, depth + 1)?;
                }
                _ => match (place, tag, name) {
                    (Place::Section, BYTE, b"Y") => self.number(Kind::Section, 1)?,
                    (Place::Items, INT, b"x") => self.number(Kind::X, 4)?,
                    (Place::Items, INT, b"y") => self.number(Kind::Y, 4)?,
                    (Place::Items, INT, b"z") => self.number(Kind::Z, 4)?,
                    _ => self.value(Place::Elsewhere, tag, depth)?,
                },
            }
        }
    }

    #[inline(always)]
    fn value(&mut self, place: Place, tag: u8, depth: usize) -> Option<()> {
        match tag {
            COMPOUND => self.compound(place, depth),
            LIST => self.list(place, depth),
            STRING => self.string().map(drop),
            BYTES | INTS | LONGS => self.array(Place::Elsewhere, tag, b""),
            _ => self.skip(*[0, 1, 2, 4, 8, 4, 8].get(usize::from(tag))?).map(drop),
        }
    }

    fn list(&mut self, place: Place, depth: usize) -> Option<()> {
        (depth < MAX_DEPTH).then_some(())?;
        let ([tag], count) = (self.take()?, self.count()?);
        match (place, tag) {
            (_, 0) => {}
            (Place::Positions, SHORT) if (1..=1 << 16).contains(&count) => {
                self.other(Content::Positions, Packing::Whole(2), 2 * count)?;
            }
            (Place::Sections, COMPOUND) => {
                for _ in 0..count {
                    (self.layout.sections.len() < MAX_SECTIONS).then_some(())?;
                    self.layout.sections.push(Section::default());
                    self.compound(Place::Section, depth + 1)?;
                }
            }
            (Place::Palette, _) => {
                self.layout.sections.last()?.palette.is_empty().then_some(())?;
                let first = self.layout.entries.len();
                for _ in 0..count {
                    (self.layout.entries.len() < MAX_SPANS).then_some(())?;
                    let start = self.offset();
                    self.value(Place::Elsewhere, tag, depth + 1)?;
                    self.layout.entries.push(start..self.offset());
                }
                self.layout.sections.last_mut()?.palette = first..self.layout.entries.len();
            }
            _ => {
                let passes =
                    matches!((place, tag), (Place::Positions, LIST) | (Place::Items, COMPOUND));
                let inner = if passes { place } else { Place::Elsewhere };
                for _ in 0..count {
                    self.value(inner, tag, depth + 1)?;
                }
            }
        }
        Some(())
    }

    fn array(&mut self, place: Place, tag: u8, name: &[u8]) -> Option<()> {
        let count = self.count()?;
        let len = count.checked_mul(match tag {
            BYTES => 1,
            INTS => 4,
            _ => 8,
        })?;
        match (place, tag, name, count) {
            (Place::Section, LONGS, b"BlockStates", _) | (Place::States, LONGS, b"data", _) => {
                if let Some(packing) = Packing::of_longs(4096, count) {
                    return self.blocks(packing, len);
                }
            }
            (Place::Section, BYTES, b"Blocks", 4096) => return self.blocks(Packing::Whole(1), len),
            (Place::Section, BYTES, b"Data" | b"Add" | b"SkyLight" | b"BlockLight", 2048) => {
                let span = self.hole(len);
                let section = self.layout.sections.last_mut()?;
                *match name {
                    b"Data" => &mut section.nibbles[0],
                    b"Add" => &mut section.nibbles[1],
                    b"SkyLight" => &mut section.light[0],
                    _ => &mut section.light[1],
                } = Some(span?);
                return Some(());
            }
            // Mods that allow more kinds of block add such arrays.
            (Place::Section, BYTES, _, 2048) => {
                return self.other(Content::Cells, Packing::Bytes(4), len);
            }
            (Place::Section, BYTES, _, 4096 | 8192) => {
                return self.other(Content::Cells, Packing::Whole(count / 4096), len);
            }
            (Place::Chunk, BYTES, b"Biomes", 256) | (Place::Chunk, INTS, b"Biomes", 256 | 1024) => {
                return self.other(Content::Cells, Packing::Whole(len / count), len);
            }
            (Place::Chunk, INTS, b"HeightMap", 256) => {
                return self.other(Content::Heights, Packing::Whole(4), len);
            }
            (Place::Heights, LONGS, ..) => {
                if let Some(packing) = Packing::of_longs(256, count) {
                    return self.other(Content::Heights, packing, len);
                }
            }
            (Place::Masks, BYTES | LONGS, ..) | (Place::Chunk, LONGS, b"carving_mask", _)
                if (1..=MAX_MASK_LEN).contains(&len) =>
            {
                let packing = if tag == BYTES { Packing::Bytes(1) } else { Packing::Padded(1) };
                return self.other(Content::Mask, packing, len);
            }
            _ => {}
        }
        self.skip(len).map(drop)
    }

    fn number(&mut self, kind: Kind, len: usize) -> Option<()> {
        let span = self.hole(len)?;
        self.layout.numbers.push((kind, span));
        Some(())
    }

    fn blocks(&mut self, packing: Packing, len: usize) -> Option<()> {
        let span = self.hole(len)?;
        self.layout.sections.last_mut()?.blocks = Some(Array { span, packing });
        Some(())
    }

    fn other(&mut self, content: Content, packing: Packing, len: usize) -> Option<()> {
        let span = self.hole(len)?;
        self.layout.others.push((content, Array { span, packing }));
        Some(())
    }
}
