//! Writes the blocks of spliced sections, in the layout that their chunk has.

use std::collections::{BTreeMap, HashMap};

use super::cells::{Paletted, block_bits, column_index, longs_for};
use super::splice::{Edits, edited};
use super::{BROKEN, Fields};
use crate::interop::nbt::{Encoded, Value};
use crate::worlds::contents::section::Stored;
use crate::worlds::contents::splice::{NOW, THEN};
use crate::worlds::contents::{CELLS, Grid, Result, Terrain, Unreadable};

const MIXED: Unreadable = Unreadable("its sections are of two layouts");

/// For the sections that change, by height: the cells that go back.
type Masks = BTreeMap<i32, Vec<bool>>;

/// The chunk's fields that hold blocks. If it `is_relit`, no section keeps its light.
pub(super) fn blocks(
    sides: &[Terrain; 2],
    fields: &[Fields; 2],
    masks: &Masks,
    is_relit: bool,
) -> Result<Edits> {
    if let Some(column) = fields[NOW].column {
        return whole_column(&sides[THEN], column, masks);
    }
    let [then, mut all] = fields.each_ref().map(|fields| {
        let sections = fields.sections.into_iter().flat_map(Value::elements);
        BTreeMap::from_iter(
            sections.filter_map(|it| Some((it.get("Y")?.integer()?, it.compound()?))),
        )
    });
    for y in masks.keys().map(|&y| y.into()) {
        if let Some(section) = then.get(&y) {
            all.entry(y).or_insert(section.clone());
        }
    }
    let mut sections = Vec::new();
    for (y, section) in all {
        let mask = i32::try_from(y).ok().and_then(|y| masks.get_key_value(&y));
        let mut edits = mask.map_or(Ok(Edits::new()), |(&y, mask)| one_section(sides, y, mask))?;
        if is_relit {
            edits.extend([("SkyLight", None), ("BlockLight", None)]);
        }
        sections.push(edited(section, &edits));
    }
    let name = if fields[NOW].is_under_level { "Sections" } else { "sections" };
    Ok(vec![(name, Some(Encoded::list(sections.iter().map(Encoded::value))))])
}

fn one_section(sides: &[Terrain; 2], y: i32, mask: &[bool]) -> Result<Edits> {
    let grids = [sides[THEN].grid(y)?, sides[NOW].grid(y)?];
    let stored = sides.each_ref().map(|side| side.section(y).map(|section| &section.stored));
    let side_of = |cell: usize| if mask[cell] { THEN } else { NOW };
    let Some(Stored::Paletted(layout)) = stored[NOW].or(stored[THEN]) else {
        return numbered(|cell| grids[side_of(cell)].at(cell).number());
    };
    let air = Encoded::string("minecraft:air");
    let air = Encoded::compound([(&b"Name"[..], air.value())]);
    let entries = stored.map(|stored| match stored {
        Some(Stored::Paletted(paletted)) => Ok(paletted.entries()),
        Some(_) => Err(MIXED),
        None => Ok(vec![air.value()]),
    });
    let [then, now] = entries;
    let (palette, cells) = merge(&grids, &[then?, now?], side_of);
    let is_padded = !matches!(layout, Paletted::Apart { is_padded: false, .. });
    let longs = Encoded::longs(&pack(&cells, block_bits(palette.len()), is_padded));
    let (is_uniform, palette) = (palette.len() == 1, Encoded::list(palette));
    Ok(match layout {
        Paletted::Apart { .. } => vec![("Palette", Some(palette)), ("BlockStates", Some(longs))],
        Paletted::Together(states) => {
            let edits = vec![("palette", Some(palette)), ("data", (!is_uniform).then_some(longs))];
            vec![("block_states", Some(edited(states.compound().ok_or(BROKEN)?, &edits)))]
        }
    })
}

/// One palette, which has each block that is used once, and each cell's place in it.
fn merge<'a>(
    grids: &[Grid; 2],
    entries: &[Vec<Value<'a>>; 2],
    side_of: impl Fn(usize) -> usize,
) -> (Vec<Value<'a>>, Vec<u64>) {
    let (mut palette, mut by_block, mut by_entry) = (Vec::new(), HashMap::new(), HashMap::new());
    let place = |cell| {
        let (side, grid) = (side_of(cell), &grids[side_of(cell)]);
        *by_entry.entry((side, grid.cells[cell])).or_insert_with(|| {
            *by_block.entry(grid.at(cell).to_block()).or_insert_with(|| {
                palette.push(entries[side][usize::from(grid.cells[cell])]);
                palette.len() as u64 - 1
            })
        })
    };
    let cells = (0..CELLS).map(place).collect();
    (palette, cells)
}

fn pack(cells: &[u64], bits: usize, is_padded: bool) -> Vec<u64> {
    let (mut longs, per_long) = (vec![0; longs_for(bits, CELLS, is_padded)], 64 / bits);
    for (cell, &number) in cells.iter().enumerate() {
        let start =
            if is_padded { cell / per_long * 64 + cell % per_long * bits } else { cell * bits };
        longs[start / 64] |= number << (start % 64);
        if start % 64 + bits > 64 {
            longs[start / 64 + 1] |= number >> (64 - start % 64);
        }
    }
    longs
}

fn set_half(array: &mut [u8], index: usize, half: u8) {
    let shift = index % 2 * 4;
    array[index / 2] = array[index / 2] & !(15 << shift) | half << shift;
}

fn numbered(number_at: impl Fn(usize) -> Option<(u16, u8)>) -> Result<Edits> {
    let (mut blocks, mut add, mut data) = ([0; CELLS], [0; CELLS / 2], [0; CELLS / 2]);
    for (cell, low) in blocks.iter_mut().enumerate() {
        let (id, half) = number_at(cell).ok_or(MIXED)?;
        *low = id as u8;
        set_half(&mut add, cell, (id >> 8) as u8);
        set_half(&mut data, cell, half);
    }
    let add = add.iter().any(|&high| high != 0).then(|| Encoded::bytes(&add));
    Ok(vec![
        ("Blocks", Some(Encoded::bytes(&blocks))),
        ("Add", add),
        ("Data", Some(Encoded::bytes(&data))),
    ])
}

/// McRegion's arrays. Both versions have been read, so they are of the right length.
fn whole_column(then: &Terrain, (blocks, data): (Value, Value), masks: &Masks) -> Result<Edits> {
    let [mut blocks, mut data] = [blocks, data].map(|it| it.bytes().unwrap_or_default().to_vec());
    for (&y, mask) in masks {
        let grid = then.grid(y)?;
        for cell in (0..CELLS).filter(|&cell| mask[cell]) {
            let ((id, half), index) =
                (grid.at(cell).number().ok_or(MIXED)?, column_index(y as usize, cell));
            blocks[index] = id as u8;
            set_half(&mut data, index, half);
        }
    }
    Ok(vec![("Blocks", Some(Encoded::bytes(&blocks))), ("Data", Some(Encoded::bytes(&data)))])
}
