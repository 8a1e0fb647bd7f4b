//! Which columns of chunks a square of the map shows, from the index alone.

use std::cmp::Reverse;
use std::fmt;

use crate::engine::hash::{xxh3_64, xxh3_64_with_seed};
use crate::worlds::contents::{Game, SIDE};
use crate::worlds::map::unless_damaged;
use crate::{Bounds, Error, ErrorKind, Layer, Result};

/// The level at which a pixel is a chunk.
pub(super) const CHUNK_LEVEL: u8 = 4;

/// A square of the map at one moment, ready for an [`Atlas`](super::Atlas) to draw. It holds no
/// file open.
pub struct Tile {
    pub(super) game: Game,
    pub(super) level: u8,
    /// Scattered ones first, so that any number of them gives a rough picture of the whole.
    pub(super) columns: Vec<Column>,
    pub(super) chunks: u64,
    pub(super) gaps: u64,
    version: u64,
}

/// The chunks at one x and z.
#[derive(Clone, Copy)]
pub(super) struct Column {
    /// Where it is in the tile's grid, whose first row and column are the neighbours'.
    pub cell: [u16; 2],
    pub bounds: Bounds,
    /// Stands for its layer and its position.
    pub place: u64,
    /// Changes with any of its chunks.
    pub version: u64,
}

impl Tile {
    /// Pixels along a side.
    pub const PIXELS: u32 = 256;
    /// The highest level, at which a few tiles hold any world.
    pub const MAX_LEVEL: u8 = 28;

    /// The tile that lies `x` and `z` tiles from the origin, among those that have 2 to the power
    /// of `level` blocks along a pixel. This walks the index, and reads no chunk.
    ///
    /// # Errors
    /// [`InvalidUse`](ErrorKind::InvalidUse) for a level that is too high or a layer that has no
    /// game's terrain, or if a read fails. Damage is [counted](Self::gaps) instead.
    pub fn at(layer: &Layer, level: u8, [x, z]: [i32; 2]) -> Result<Self> {
        if level > Self::MAX_LEVEL {
            return Err(Error::new(ErrorKind::InvalidUse, format!("no tile has level {level}")));
        }
        let corner = [x, z].map(|tiles| i64::from(tiles).saturating_mul(span(level)));
        Self::plan(layer, super::game_of(layer)?, level, corner, Bounds::ALL)
    }

    /// `corner` is the chunk with the lowest x and z. Only what is `within` shows.
    pub(super) fn plan(
        layer: &Layer,
        game: Game,
        level: u8,
        corner: [i64; 2],
        within: Bounds,
    ) -> Result<Self> {
        let (side, step) = (grid_side(level), 1_i64 << level.saturating_sub(CHUNK_LEVEL));
        let is_flipped = game == Game::Luanti;
        // The neighbours are those to the left and above, from where the light comes.
        let first = [
            corner[0].saturating_sub(step),
            corner[1].saturating_sub(if is_flipped { 0 } else { step }),
        ];
        let last = first.map(|start| start.saturating_add(side as i64 * step - 1));
        let mut grid: Vec<Option<Column>> = Vec::new();
        let (mut chunks, mut gaps, name) = (0, 0, xxh3_64(layer.name().as_bytes()));
        for entry in clip(first, last, within).into_iter().flat_map(|it| layer.iter_box(it)) {
            let Some(entry) = unless_damaged(entry)? else {
                gaps += 1;
                continue;
            };
            let position @ [x, y, z] = entry.position();
            let [column, row] = [i64::from(x) - first[0], i64::from(z) - first[1]]
                .map(|along| (along >> step.trailing_zeros()) as usize);
            let row = if is_flipped { side - 1 - row } else { row };
            chunks += u64::from(column > 0 && row > 0);
            let version = xxh3_64_with_seed(&y.to_le_bytes(), entry.identity());
            let order = |at: [i32; 3]| (at[2], at[0]);
            grid.resize(side * side, None);
            match &mut grid[row * side + column] {
                Some(known) if order(known.bounds.min()) == order(position) => {
                    known.bounds = known.bounds.including(position);
                    known.version = known.version.wrapping_add(version);
                }
                // Where several columns share a pixel, the first stands for them all.
                Some(known) if order(known.bounds.min()) < order(position) => {}
                slot => {
                    let place = xxh3_64_with_seed(bytemuck::bytes_of(&[x, z]), name);
                    let (cell, bounds) =
                        ([column as u16, row as u16], Bounds::new(position, position));
                    *slot = Some(Column { cell, bounds, place, version });
                }
            }
        }
        let mut columns: Vec<_> = grid.into_iter().flatten().collect();
        columns.shrink_to_fit();
        columns.sort_by_key(|it| Reverse((it.cell[0] | it.cell[1]).trailing_zeros()));
        let seed = xxh3_64_with_seed(bytemuck::bytes_of(&corner), level.into());
        let version = columns.iter().fold(seed, |so_far, it| {
            xxh3_64_with_seed(bytemuck::bytes_of(&[it.place, it.version]), so_far)
        });
        Ok(Self { game, level, columns, chunks, gaps, version })
    }

    /// The same for the tiles of any two moments between which none of its chunks was saved,
    /// unless sealing has moved them. Tiles with the same version look the same.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// How many columns of chunks it has to read.
    pub fn columns(&self) -> usize {
        self.columns.len()
    }

    /// How many damaged parts of the index may hide chunks of it.
    pub fn gaps(&self) -> u64 {
        self.gaps
    }
}

/// Chunks along the side of a tile.
pub(super) fn span(level: u8) -> i64 {
    (i64::from(Tile::PIXELS) / SIDE as i64) << level
}

/// Pixels along the side of a column.
pub(super) fn column_pixels(level: u8) -> usize {
    SIDE >> level.min(CHUNK_LEVEL)
}

/// Columns along the side of a tile's grid.
pub(super) fn grid_side(level: u8) -> usize {
    Tile::PIXELS as usize / column_pixels(level) + 1
}

fn clip(first: [i64; 2], last: [i64; 2], within: Bounds) -> Option<Bounds> {
    let (mut min, mut max) = (within.min(), within.max());
    for (index, axis) in [0, 2].into_iter().enumerate() {
        min[axis] = first[index].max(min[axis].into()).try_into().ok()?;
        max[axis] = last[index].min(max[axis].into()).try_into().ok()?;
    }
    (min[0] <= max[0] && min[2] <= max[2]).then(|| Bounds::new(min, max))
}

impl fmt::Debug for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tile").field("level", &self.level).finish_non_exhaustive()
    }
}
