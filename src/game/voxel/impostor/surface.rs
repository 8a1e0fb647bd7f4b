//! The samples that an impostor is made from, which is what its cache holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Position;
use crate::voxel::shape::Shape;
use crate::voxel::{Block, WorldReader};

/// Where a chunk is sampled along x and along z, in blocks from its origin.
///
/// The inner entries are the mesh's grid lines: every step, and the far edge. The first and last
/// are the neighbours' nearest lines, from which both sides get the same normals on the rim.
pub(super) struct Grid {
    pub xs: Vec<i64>,
    pub zs: Vec<i64>,
    step: u32,
}

impl Grid {
    pub fn new(shape: Shape, step: u32) -> Self {
        let [xs, zs] = [shape.0[0], shape.0[2]].map(|size| {
            let (size, step) = (i64::from(size), i64::from(step));
            let last_inside = (size - 1) / step * step;
            let inside = (0..size).step_by(step as usize);
            [last_inside - size]
                .into_iter()
                .chain(inside)
                .chain([size, size + step.min(size)])
                .collect()
        });
        Self { xs, zs, step }
    }

    /// Cells along x and z.
    pub fn cells(&self) -> [usize; 2] {
        [self.xs.len() - 3, self.zs.len() - 3]
    }
}

/// The top of a column: the height of its upper face, and its block's index.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Top {
    pub height: u32,
    pub block: u16,
}

impl Top {
    fn of(column: &[Block]) -> Self {
        let top = column.iter().rposition(|block| !block.is_air());
        top.map_or_else(Self::default, |y| Self { height: y as u32 + 1, block: column[y].index() })
    }
}

/// A level rectangle that stands for the edited columns of one cell, so that a tower or a shaft
/// between the grid lines still shows.
#[derive(Serialize, Deserialize)]
pub(super) struct Patch {
    /// Cells count along x, then z.
    pub cell: u32,
    /// The lowest and highest x and z of its columns.
    pub low: [u32; 2],
    pub high: [u32; 2],
    pub top: Top,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Surface {
    /// The hash of the stored edits that it shows, or `None` if there were none.
    pub edits_hash: Option<u64>,
    /// One for each pair of the grid's entries, along x, then z.
    pub tops: Vec<Top>,
    /// By rising cell.
    pub patches: Vec<Patch>,
}

/// A column whose top an edit has changed.
struct Changed {
    at: [u32; 2],
    top: Top,
    rise: i64,
}

impl Surface {
    pub fn sample(
        world: &WorldReader,
        grid: &Grid,
        position: Position,
        edits: &[(u32, Block)],
        edits_hash: Option<u64>,
    ) -> Self {
        let shape = world.shape();
        let [origin_x, _, origin_z] = shape.origin(position);
        let mut column = vec![Block::AIR; shape.height()];
        let mut tops = Vec::with_capacity(grid.xs.len() * grid.zs.len());
        for (j, z) in grid.zs.iter().enumerate() {
            for (i, x) in grid.xs.iter().enumerate() {
                let beyond = |index, len| index == 0 || index == len - 1;
                if beyond(i, grid.xs.len()) && beyond(j, grid.zs.len()) {
                    // No normal depends on the four outermost corners.
                    tops.push(Top::default());
                } else {
                    world.generate_column(origin_x + x, origin_z + z, &mut column);
                    tops.push(Top::of(&column));
                }
            }
        }

        let mut cells = BTreeMap::<u32, Vec<Changed>>::new();
        for edits in edits.chunk_by(|a, b| a.0 / shape.0[1] == b.0 / shape.0[1]) {
            let [x, _, z] = shape.local(edits[0].0);
            world.generate_column(origin_x + i64::from(x), origin_z + i64::from(z), &mut column);
            let generated = Top::of(&column);
            edits.iter().for_each(|&(index, block)| column[(index % shape.0[1]) as usize] = block);
            let top = Top::of(&column);
            if top == generated {
                continue;
            }
            let [i, j] = [x, z].map(|at| at / grid.step);
            if [x, z].iter().all(|&at| at != 0 && at % grid.step == 0) {
                tops[(j as usize + 1) * grid.xs.len() + i as usize + 1] = top;
            }
            let rise = i64::from(top.height) - i64::from(generated.height);
            let cell = j * grid.cells()[0] as u32 + i;
            cells.entry(cell).or_default().push(Changed { at: [x, z], top, rise });
        }
        let patches = cells.iter().filter_map(|(&cell, columns)| patch(cell, columns)).collect();
        Self { edits_hash, tops, patches }
    }

    /// Whether a mesh can be made of it. Cached bytes may be anything.
    pub fn fits(&self, grid: &Grid) -> bool {
        let cells = grid.cells()[0] * grid.cells()[1];
        self.tops.len() == grid.xs.len() * grid.zs.len()
            && self.patches.is_sorted_by(|a, b| a.cell < b.cell)
            && self.patches.last().is_none_or(|last| (last.cell as usize) < cells)
    }
}

/// Takes the height of the greatest change, and spans the columns changed in its direction.
fn patch(cell: u32, columns: &[Changed]) -> Option<Patch> {
    let greatest = columns.iter().max_by_key(|column| (column.rise.abs(), column.rise))?;
    let mut patch = Patch { cell, low: greatest.at, high: greatest.at, top: greatest.top };
    for column in columns.iter().filter(|column| column.rise.signum() == greatest.rise.signum()) {
        patch.low = [0, 1].map(|axis| patch.low[axis].min(column.at[axis]));
        patch.high = [0, 1].map(|axis| patch.high[axis].max(column.at[axis]));
    }
    Some(patch)
}
