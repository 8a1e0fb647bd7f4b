//! Groups positions into tiles of 64, so that a plan is made a word at a time.

use super::StreamOptions;
use crate::{Bounds, Position};

#[derive(Clone, Copy)]
pub(super) struct Tiling {
    /// The base-2 logarithm of a tile's side along each axis.
    shifts: [u32; 3],
    /// For each axis and each offset along it, the bits of the positions at or past that offset.
    from_offset: &'static [[u64; 9]; 3],
}

const FLAT: [u32; 3] = [3, 0, 3];
const CUBIC: [u32; 3] = [2, 2, 2];

const fn offset_masks(shifts: [u32; 3]) -> [[u64; 9]; 3] {
    let mut masks = [[0; 9]; 3];
    let mut bit = 0;
    while bit < 64 {
        let (mut axis, mut rest) = (0, bit);
        while axis < 3 {
            let mut offset = 0;
            while offset <= rest % (1 << shifts[axis]) {
                masks[axis][offset] |= 1 << bit;
                offset += 1;
            }
            rest >>= shifts[axis];
            axis += 1;
        }
        bit += 1;
    }
    masks
}

impl Tiling {
    pub fn of(options: &StreamOptions) -> Self {
        match options.vertical_radius {
            Some(_) => Self { shifts: CUBIC, from_offset: &const { offset_masks(CUBIC) } },
            None => Self { shifts: FLAT, from_offset: &const { offset_masks(FLAT) } },
        }
    }

    /// The position's tile, and its bit there. X counts fastest, then y.
    pub fn locate(self, position: Position) -> (Position, u64) {
        let shifts = self.shifts;
        let [x, y, z] = [0, 1, 2].map(|axis| position[axis] & ((1 << shifts[axis]) - 1));
        let bit = x | y << shifts[0] | z << (shifts[0] + shifts[1]);
        ([0, 1, 2].map(|axis| position[axis] >> shifts[axis]), 1 << bit)
    }

    /// The positions whose bits are set.
    pub fn positions(self, tile: Position, mut mask: u64) -> impl Iterator<Item = Position> {
        let shifts = self.shifts;
        std::iter::from_fn(move || {
            let bit = (mask != 0).then(|| mask.trailing_zeros() as i32)?;
            mask &= mask - 1;
            let within = [bit, bit >> shifts[0], bit >> (shifts[0] + shifts[1])];
            Some([0, 1, 2].map(|a| tile[a] << shifts[a] | within[a] & ((1 << shifts[a]) - 1)))
        })
    }

    /// Hands `visit` every tile that `area` touches.
    pub fn for_each_tile(self, area: Bounds, mut visit: impl FnMut(Position)) {
        let (low, high) = (self.locate(area.min()).0, self.locate(area.max()).0);
        for z in low[2]..=high[2] {
            for y in low[1]..=high[1] {
                (low[0]..=high[0]).for_each(|x| visit([x, y, z]));
            }
        }
    }

    /// The corners of the smallest box around the positions whose bits are set. One must be.
    pub fn corners(self, tile: Position, mask: u64) -> [Position; 2] {
        let (mut low, mut high) = ([0; 3], [0; 3]);
        for axis in 0..3 {
            let (start, steps) = (tile[axis] << self.shifts[axis], &self.from_offset[axis][1..]);
            low[axis] = start + steps.iter().filter(|&&from| mask & !from == 0).count() as i32;
            high[axis] = start + steps.iter().filter(|&&from| mask & from != 0).count() as i32;
        }
        [low, high]
    }

    /// The bits of the tile's positions that are in `area`.
    pub fn mask(self, tile: Position, area: Bounds) -> u64 {
        (0..3).fold(u64::MAX, |mask, axis| {
            let low = i64::from(tile[axis] << self.shifts[axis]);
            let from = |at: i64| self.from_offset[axis][(at - low).clamp(0, 8) as usize];
            mask & from(area.min()[axis].into()) & !from(i64::from(area.max()[axis]) + 1)
        })
    }
}
