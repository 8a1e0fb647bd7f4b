//! The arithmetic between a world's blocks and its chunks.

use crate::Position;

/// A block's place in the world: x, y, z, counted in blocks. Y is up.
pub type BlockPosition = [i64; 3];

/// Blocks in a chunk along each axis: none zero, and at most `MAX_CHUNK_BLOCKS` in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape(pub [u32; 3]);

impl Shape {
    pub fn height(self) -> usize {
        self.0[1] as usize
    }

    pub fn volume(self) -> usize {
        self.0.iter().map(|&blocks| blocks as usize).product()
    }

    /// Columns are contiguous, and follow each other along x, then z.
    pub fn index(self, [x, y, z]: [u32; 3]) -> u32 {
        (z * self.0[0] + x) * self.0[1] + y
    }

    /// The inverse of [`index`](Self::index).
    pub fn local(self, index: u32) -> [u32; 3] {
        let column = index / self.0[1];
        [column % self.0[0], index % self.0[1], column / self.0[0]]
    }

    /// The chunk's lowest block.
    pub fn origin(self, [x, _, z]: Position) -> BlockPosition {
        [i64::from(x) * i64::from(self.0[0]), 0, i64::from(z) * i64::from(self.0[2])]
    }

    /// The chunk and the place in it, unless the block is outside the world.
    pub fn locate(self, at: BlockPosition) -> Option<(Position, [u32; 3])> {
        let size = self.0.map(i64::from);
        let chunk = |axis: usize| i32::try_from(at[axis].div_euclid(size[axis])).ok();
        let position = [chunk(0)?, chunk(1).filter(|&y| y == 0)?, chunk(2)?];
        Some((position, [0, 1, 2].map(|axis| at[axis].rem_euclid(size[axis]) as u32)))
    }
}
