//! Rectangles of cells, and how cells fall into chunks.

use crate::{Bounds, Position};

/// Cells along one side of a chunk.
pub(super) const SIDE: usize = 16;
/// Cells in a chunk.
pub(super) const CELLS: usize = SIDE * SIDE;

/// A rectangle of cells. Both corners are inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Area {
    /// The north-west corner.
    pub min: [i32; 2],
    /// The south-east corner.
    pub max: [i32; 2],
}

impl Area {
    /// Every cell: the map of an endless world.
    pub const ALL: Self = Self { min: [i32::MIN; 2], max: [i32::MAX; 2] };

    /// The rectangle between two opposite corners, given in any order.
    pub const fn new(a: [i32; 2], b: [i32; 2]) -> Self {
        let (west, east) = if a[0] <= b[0] { (a[0], b[0]) } else { (b[0], a[0]) };
        let (north, south) = if a[1] <= b[1] { (a[1], b[1]) } else { (b[1], a[1]) };
        Self { min: [west, north], max: [east, south] }
    }

    /// One cell.
    pub const fn cell(x: i32, y: i32) -> Self {
        Self { min: [x, y], max: [x, y] }
    }

    /// Whether the cell is inside.
    #[inline]
    pub fn contains(&self, x: i32, y: i32) -> bool {
        self.min[0] <= x && x <= self.max[0] && self.min[1] <= y && y <= self.max[1]
    }

    /// With the ring of cells from which a step leads into it.
    pub(super) fn with_border(self) -> Self {
        Self {
            min: self.min.map(|c| c.saturating_sub(1)),
            max: self.max.map(|c| c.saturating_add(1)),
        }
    }

    pub(super) fn intersection(self, other: Self) -> Option<Self> {
        let min = [0, 1].map(|axis| self.min[axis].max(other.min[axis]));
        let max = [0, 1].map(|axis| self.max[axis].min(other.max[axis]));
        (min[0] <= max[0] && min[1] <= max[1]).then_some(Self { min, max })
    }

    /// The positions of the chunks that it touches.
    pub(super) fn chunks(self) -> Bounds {
        Bounds::new(chunk_of(self.min[0], self.min[1]), chunk_of(self.max[0], self.max[1]))
    }

    /// The cells of a chunk that [`chunk_of`] named.
    pub(super) fn of_chunk([x, _, y]: Position) -> Self {
        Self { min: [x << 4, y << 4], max: [x << 4 | 15, y << 4 | 15] }
    }
}

/// Where a cell's chunk lies in the layer.
#[inline]
pub(super) fn chunk_of(x: i32, y: i32) -> Position {
    [x >> 4, 0, y >> 4]
}

/// A cell's number within its chunk.
#[inline]
pub(super) fn index_of(x: i32, y: i32) -> u8 {
    ((y & 15) << 4 | x & 15) as u8
}

/// The positions in flat bounds, row by row.
pub(super) fn positions(bounds: Bounds) -> impl Iterator<Item = Position> {
    let (min, max) = (bounds.min(), bounds.max());
    (min[2]..=max[2]).flat_map(move |y| (min[0]..=max[0]).map(move |x| [x, 0, y]))
}

/// How many [`positions`] there are.
pub(super) fn count(bounds: Bounds) -> u64 {
    let side = |axis: usize| u64::from(bounds.max()[axis].abs_diff(bounds.min()[axis])) + 1;
    side(0).saturating_mul(side(2))
}
