//! A cube of 16³ blocks, in whichever way it is stored.

use std::collections::HashMap;

use super::block::{State, StoredBlock};
use super::luanti::Nodes;
use super::minecraft::cells::{Numbers, Packed, Paletted};
use super::{Result, Unreadable};
use crate::interop::nbt::Value;

pub(crate) const SIDE: usize = 16;
pub(crate) const CELLS: usize = SIDE * SIDE * SIDE;

const NOT_IN_PALETTE: Unreadable = Unreadable("a block is not in its palette");

/// Cells are counted as Minecraft does: x runs fastest, then z, then y.
pub(crate) fn cell_at([x, y, z]: [usize; 3]) -> usize {
    (y % SIDE * SIDE + z % SIDE) * SIDE + x % SIDE
}

pub(crate) fn place_of(cell: usize) -> [usize; 3] {
    [cell % SIDE, cell / (SIDE * SIDE), cell / SIDE % SIDE]
}

pub(crate) struct Section<'a> {
    /// Its lowest block's height, divided by 16.
    pub y: i32,
    pub(super) stored: Stored<'a>,
    pub(super) biomes: Option<Value<'a>>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Stored<'a> {
    Paletted(Paletted<'a>),
    Numbers(Numbers<'a>),
    Nodes(Nodes<'a>),
}

impl<'a> Section<'a> {
    pub(super) fn of_nodes(y: i32, nodes: Nodes<'a>) -> Self {
        Self { y, stored: Stored::Nodes(nodes), biomes: None }
    }

    /// Whether both store their blocks with the same bytes. Light does not count.
    pub fn is_stored_like(&self, other: &Section<'a>) -> bool {
        self.stored == other.stored
    }

    pub fn blocks(&self) -> Result<Blocks<'_>> {
        let (palette, cells) = match &self.stored {
            Stored::Paletted(paletted) => {
                let (palette, packed) = paletted.read()?;
                (palette, Cells::Packed(packed))
            }
            Stored::Numbers(numbers) => {
                let grid = Grid::of(
                    |cell| Ok(numbers.at(cell)),
                    |(id, data)| StoredBlock::numbered(id, data),
                )?;
                (grid.palette, Cells::Listed(grid.cells))
            }
            Stored::Nodes(nodes) => {
                let (palette, by_id) = nodes.palette();
                (palette, Cells::Nodes(nodes, by_id))
            }
        };
        Ok(Blocks { palette, cells })
    }
}

/// A section whose palette has been read.
pub(crate) struct Blocks<'a> {
    /// It may have entries that no cell uses.
    pub palette: Vec<StoredBlock<'a>>,
    cells: Cells<'a>,
}

enum Cells<'a> {
    Packed(Packed<'a>),
    Listed(Vec<u16>),
    /// With the place in the palette of each of the block's own ids.
    Nodes(&'a Nodes<'a>, Vec<u16>),
}

impl<'a> Blocks<'a> {
    /// The place in the palette of one cell's block.
    #[inline]
    pub fn index(&self, at: [usize; 3]) -> Result<usize> {
        let cell = cell_at(at);
        let index = match &self.cells {
            Cells::Packed(packed) => packed.at(cell),
            Cells::Listed(cells) => cells[cell],
            Cells::Nodes(nodes, by_id) => {
                *by_id.get(usize::from(nodes.id(cell))).ok_or(NOT_IN_PALETTE)?
            }
        };
        Some(usize::from(index)).filter(|&index| index < self.palette.len()).ok_or(NOT_IN_PALETTE)
    }

    /// A Luanti node's rotation, level or colour; 0 in Minecraft.
    pub fn param2(&self, at: [usize; 3]) -> u8 {
        let Cells::Nodes(nodes, _) = &self.cells else { return 0 };
        nodes.param2(cell_at(at))
    }

    /// Every cell. Luanti's `param2` becomes the state of the palette's entries.
    pub fn unpack(self) -> Result<Grid<'a>> {
        let cells = match self.cells {
            Cells::Packed(packed) => packed.all(),
            Cells::Listed(cells) => cells,
            Cells::Nodes(..) => {
                let node = |cell| Ok((self.index(place_of(cell))?, self.param2(place_of(cell))));
                return Grid::of(node, |(index, param2)| StoredBlock {
                    name: self.palette[index].name.clone(),
                    state: State::Param2(param2),
                });
            }
        };
        let highest = cells.iter().fold(0, |highest, &index| index.max(highest));
        match usize::from(highest) < self.palette.len() {
            true => Ok(Grid { palette: self.palette, cells }),
            false => Err(NOT_IN_PALETTE),
        }
    }
}

/// An unpacked section: for each of [`CELLS`] cells, a place that the palette has.
pub(crate) struct Grid<'a> {
    pub palette: Vec<StoredBlock<'a>>,
    pub cells: Vec<u16>,
}

impl<'a> Grid<'a> {
    /// What a Minecraft chunk has where it stores no section.
    pub fn air(is_numbered: bool) -> Self {
        let air = match is_numbered {
            true => StoredBlock::numbered(0, 0),
            false => StoredBlock::named("minecraft:air"),
        };
        Self { palette: vec![air], cells: vec![0; CELLS] }
    }

    pub fn at(&self, cell: usize) -> &StoredBlock<'a> {
        &self.palette[usize::from(self.cells[cell])]
    }

    fn of<K: Copy + Eq + std::hash::Hash>(
        key_at: impl Fn(usize) -> Result<K>,
        block: impl Fn(K) -> StoredBlock<'a>,
    ) -> Result<Self> {
        let mut grid = Self { palette: Vec::new(), cells: Vec::with_capacity(CELLS) };
        let (mut known, mut last) = (HashMap::new(), None);
        for cell in 0..CELLS {
            let key = key_at(cell)?;
            // Most cells are like the one before, which spares the hashing.
            let index = match last {
                Some((last_key, index)) if last_key == key => index,
                _ => *known.entry(key).or_insert_with(|| {
                    grid.palette.push(block(key));
                    grid.palette.len() as u16 - 1
                }),
            };
            last = Some((key, index));
            grid.cells.push(index);
        }
        Ok(grid)
    }
}
