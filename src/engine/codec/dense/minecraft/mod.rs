//! Minecraft's chunks. The remainder is the NBT without the contents of its grids.

mod layout;
mod nbt;
mod packing;

use self::layout::{Array, Content, Layout, Section};
use self::packing::Packing;
use super::chunk::{Chunk, Span};
use super::coder::Coder;
use super::model::blocks::{Blocks, Style};
use super::model::series::Series;
use super::model::tables::FITS;
use super::model::{Cube, Plane, cells, cells_mut, heights, light, positions};

static ZEROS: Cube = [[[0; 16]; 16]; 16];

pub(super) fn resembles(raw: &[u8]) -> bool {
    raw.starts_with(&[nbt::COMPOUND, 0]) && raw.ends_with(&[0])
}

pub(super) fn remainder(raw: &[u8]) -> Option<Vec<u8>> {
    Some(cut(raw, &Layout::of_chunk(raw)?))
}

pub(super) fn split(coder: &mut impl Coder, raw: &[u8]) -> Option<Vec<u8>> {
    let layout = Layout::of_chunk(raw)?;
    code(coder, &layout, &mut Chunk::Given(raw));
    Some(cut(raw, &layout))
}

fn cut(raw: &[u8], layout: &Layout) -> Vec<u8> {
    let mut remainder = Vec::with_capacity(raw.len() - cut_len(layout));
    let mut from = 0;
    for hole in &layout.holes {
        remainder.extend_from_slice(&raw[from..hole.start]);
        from = hole.end;
    }
    remainder.extend_from_slice(&raw[from..]);
    remainder
}

pub(super) fn join(coder: &mut impl Coder, remainder: &[u8], raw: &mut [u8]) -> Option<()> {
    let layout = Layout::of_remainder(remainder)?;
    (remainder.len() + cut_len(&layout) == raw.len()).then_some(())?;
    let (mut from, mut rest) = (0, remainder);
    for hole in &layout.holes {
        let piece = rest.split_off(..hole.start - from)?;
        raw[from..hole.start].copy_from_slice(piece);
        from = hole.end;
    }
    raw[from..].copy_from_slice(rest);
    code(coder, &layout, &mut Chunk::Wanted(raw));
    Some(())
}

fn cut_len(layout: &Layout) -> usize {
    layout.holes.iter().map(Span::len).sum()
}

fn code(coder: &mut impl Coder, layout: &Layout, chunk: &mut Chunk) {
    let cubes = code_blocks(coder, layout, chunk);
    code_light(coder, layout, &cubes, chunk);
    code_others(coder, layout, chunk);
    let mut series = Series::default();
    for (kind, span) in &layout.numbers {
        let mut number = 0;
        chunk.load(span, |bytes| {
            number = bytes.try_into().map_or((bytes[0] as i8).into(), i32::from_be_bytes);
        });
        number = series.code(coder, *kind, number);
        chunk.store(span, |bytes| match bytes {
            [byte] => *byte = number as u8,
            _ => bytes.copy_from_slice(&number.to_be_bytes()),
        });
    }
}

fn code_light(
    coder: &mut impl Coder,
    layout: &Layout,
    cubes: &[Option<Box<Cube>>],
    chunk: &mut Chunk,
) {
    for source in 0..2 {
        let mut ceiling = None;
        for (section, cube) in layout.sections.iter().zip(cubes).rev() {
            ceiling = section.light[source].as_ref().map(|span| {
                let mut levels = [[[0; 16]; 16]; 16];
                chunk.load(span, |bytes| {
                    for (pair, byte) in
                        cells_mut(&mut levels).as_chunks_mut().0.iter_mut().zip(bytes)
                    {
                        *pair = [byte & 15, byte >> 4];
                    }
                });
                light::code(
                    coder,
                    cube.as_deref().unwrap_or(&ZEROS),
                    ceiling.as_ref(),
                    &mut levels,
                );
                chunk.store(span, |bytes| {
                    for (pair, byte) in cells(&levels).as_chunks().0.iter().zip(bytes) {
                        let pair = u16::from_le_bytes(*pair);
                        *byte = (pair | pair >> 4) as u8;
                    }
                });
                levels[0]
            });
        }
    }
}

fn code_others(coder: &mut impl Coder, layout: &Layout, chunk: &mut Chunk) {
    let mut earlier = None;
    for &(mut content, Array { ref span, mut packing }) in &layout.others {
        let count = if let Content::Heights = content { 256 } else { packing.room(span.len()) };
        let mut planes = unpacked(chunk, span, packing, count);
        if let Content::Heights | Content::Cells = content {
            // Worlds that were upgraded have height maps with bits that belong to no cell.
            let mut fits = true;
            chunk.load(span, |bytes| {
                let mut again = vec![0; bytes.len()];
                packing.pack(cells(&planes), &mut again);
                fits = again == bytes;
            });
            if !coder.ask([FITS], fits) {
                (content, packing) = (Content::Cells, Packing::Whole(1));
                planes = unpacked(chunk, span, packing, span.len());
            }
        }
        match content {
            Content::Cells => Blocks::new(Style::Blocks, 0).code(coder, None, &mut planes),
            Content::Mask => Blocks::new(Style::Mask, 2).code(coder, None, &mut planes),
            Content::Positions => positions::code(coder, &mut cells_mut(&mut planes)[..count]),
            Content::Heights => {
                heights::code(coder, earlier.as_ref(), &mut planes[0]);
                earlier = Some(planes[0]);
            }
        }
        chunk.store(span, |bytes| packing.pack(cells(&planes), bytes));
    }
}

/// Planes enough for `count` cells, which a writer fills.
fn unpacked(chunk: &Chunk, span: &Span, packing: Packing, count: usize) -> Vec<Plane> {
    let mut planes = vec![[[0; 16]; 16]; count.div_ceil(256)];
    chunk.load(span, |bytes| packing.unpack(bytes, cells_mut(&mut planes)));
    planes
}

/// Returns the blocks of each section that has an array of them.
fn code_blocks(
    coder: &mut impl Coder,
    layout: &Layout,
    chunk: &mut Chunk,
) -> Vec<Option<Box<Cube>>> {
    let mut cubes: Vec<Option<Box<Cube>>> = Vec::with_capacity(layout.sections.len());
    let mut model = Blocks::new(Style::Blocks, 0);
    let palette = |section: &Section| &layout.entries[section.palette.clone()];
    for (index, section) in layout.sections.iter().enumerate() {
        let Some(Array { span, packing }) = &section.blocks else {
            cubes.push(None);
            continue;
        };
        let floor = cubes.last().and_then(|under| {
            let entries = palette(&layout.sections[index - 1]);
            let top = &under.as_deref().or((!entries.is_empty()).then_some(&ZEROS))?[15];
            Some(translated(top, entries, palette(section), chunk.bytes()))
        });
        if !section.palette.is_empty() {
            model = Blocks::new(Style::Blocks, section.palette.len());
        }
        let mut cube = Box::new(ZEROS);
        let nibbles = || {
            section
                .nibbles
                .iter()
                .zip([8, 12])
                .filter_map(|(span, shift)| Some((span.as_ref()?, shift)))
        };
        chunk.load(span, |bytes| packing.unpack(bytes, cells_mut(&mut *cube)));
        for (span, shift) in nibbles() {
            chunk.load(span, |bytes| {
                for ([even, odd], &byte) in
                    cells_mut(&mut *cube).as_chunks_mut().0.iter_mut().zip(bytes)
                {
                    *even |= u16::from(byte & 15) << shift;
                    *odd |= u16::from(byte >> 4) << shift;
                }
            });
        }
        model.code(coder, floor.as_ref(), &mut *cube);
        chunk.store(span, |bytes| packing.pack(cells(&*cube), bytes));
        for (span, shift) in nibbles() {
            chunk.store(span, |bytes| {
                for ([even, odd], byte) in cells(&*cube).as_chunks().0.iter().zip(bytes) {
                    *byte = (even >> shift & 15 | odd >> shift << 4) as u8;
                }
            });
        }
        cubes.push(Some(cube));
    }
    cubes
}

/// A plane of one palette in the numbers of another. What that lacks becomes 0.
fn translated(plane: &Plane, from: &[Span], to: &[Span], chunk: &[u8]) -> Plane {
    if to.is_empty() {
        return *plane;
    }
    let mut numbers = [0; 256];
    for (number, entry) in numbers.iter_mut().zip(from) {
        let same = |other: &Span| chunk[other.clone()] == chunk[entry.clone()];
        *number = to.iter().take(256).position(same).unwrap_or(0) as u16;
    }
    plane.map(|row| row.map(|cell| numbers.get(usize::from(cell)).copied().unwrap_or(0)))
}
