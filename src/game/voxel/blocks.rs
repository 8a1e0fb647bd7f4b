//! One chunk's blocks, as a dense array of columns.

use std::fmt;

use super::shape::Shape;
use super::{Block, BlockPosition};
use crate::Position;

/// Every block of one chunk, two bytes each. Coordinates are relative to [`origin`](Self::origin).
#[derive(Clone, PartialEq, Eq)]
pub struct Blocks {
    pub(super) position: Position,
    pub(super) shape: Shape,
    pub(super) blocks: Box<[Block]>,
}

impl Blocks {
    pub(super) fn air(position: Position, shape: Shape) -> Self {
        Self { position, shape, blocks: vec![Block::AIR; shape.volume()].into() }
    }

    /// The chunk's position.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Where the chunk's lowest block lies in the world.
    pub fn origin(&self) -> BlockPosition {
        self.shape.origin(self.position)
    }

    /// Blocks along x, y and z.
    pub fn size(&self) -> [u32; 3] {
        self.shape.0
    }

    /// The block at x, y, z, or `None` outside the chunk.
    pub fn get(&self, local: [u32; 3]) -> Option<Block> {
        let inside = (0..3).all(|axis| local[axis] < self.shape.0[axis]);
        inside.then(|| self.blocks[self.shape.index(local) as usize])
    }

    /// One column from the bottom up, without a copy.
    ///
    /// # Panics
    /// If `x` or `z` is outside the chunk.
    pub fn column(&self, x: u32, z: u32) -> &[Block] {
        let [size_x, _, size_z] = self.shape.0;
        assert!(
            x < size_x && z < size_z,
            "column {x}, {z} is outside a chunk of {size_x} x {size_z}"
        );
        &self.blocks[self.shape.index([x, 0, z]) as usize..][..self.shape.height()]
    }

    /// All blocks: the one at x, y, z has the index `(z * size_x + x) * size_y + y`.
    pub fn as_slice(&self) -> &[Block] {
        &self.blocks
    }
}

impl fmt::Debug for Blocks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Blocks")
            .field("position", &self.position)
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
