//! The ground: a height for each cell of a chunk and of the ring around it.
//!
//! A step nearly always lands on the ground of the cell that it enters, so this one plane
//! predicts all the planes of landing heights.

use super::bits::{BitReader, BitWriter};
use crate::steps::area::SIDE;
use crate::steps::cell::{Direction, SWIM, WALK};
use crate::steps::chunk::MainPlanes;

pub(super) const WIDTH: usize = SIDE + 2;
pub(super) const AREA: usize = WIDTH * WIDTH;

/// Rows from north to south, and a spare byte so that any three can be loaded as a word.
pub(super) struct Ground([u8; AREA + 1]);

/// The ground at one cell, and at its neighbours: a byte for each direction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Site {
    pub own: u8,
    pub around: u64,
}

impl Ground {
    pub const ZERO: Self = Self([0; AREA + 1]);

    /// The source heights, ringed by the heights where steps out of the chunk land.
    pub fn of(main: &MainPlanes) -> Self {
        let mut ground = Self::ZERO;
        for y in 0..WIDTH {
            let is_ring = y == 0 || y == WIDTH - 1;
            if !is_ring {
                ground.0[y * WIDTH + 1..][..SIDE]
                    .copy_from_slice(&main.source[(y - 1) * SIDE..][..SIDE]);
            }
            for x in (0..WIDTH).step_by(if is_ring { 1 } else { WIDTH - 1 }) {
                // Where no step lands any height will do, and the one above costs nothing.
                let unused = if y == 0 {
                    main.source[x.clamp(1, SIDE) - 1]
                } else {
                    ground.0[(y - 1) * WIDTH + x]
                };
                ground.0[y * WIDTH + x] =
                    landing_at(main, x as i32 - 1, y as i32 - 1).unwrap_or(unused);
            }
        }
        ground
    }

    #[inline(always)]
    pub fn heights(&self) -> &[u8; AREA] {
        let [heights @ .., _spare] = &self.0;
        heights
    }

    pub fn heights_mut(&mut self) -> &mut [u8; AREA] {
        let [heights @ .., _spare] = &mut self.0;
        heights
    }

    #[inline(always)]
    pub fn site(&self, index: u8) -> Site {
        let corner = usize::from(index >> 4) * WIDTH + usize::from(index & 15);
        let row = |row: usize| {
            u32::from_le(bytemuck::pod_read_unaligned(&self.0[corner + row * WIDTH..][..4]))
        };
        let (north, middle, south) =
            (u64::from(row(0)), u64::from(row(1)), u64::from(row(2).swap_bytes() >> 8));
        let around = north >> 8 & 0xFFFF
            | middle & 0xFF_0000
            | south << 24
            | (middle & 0xFF) << 48
            | north << 56;
        Site { own: (middle >> 8) as u8, around }
    }

    pub fn write(&self, bits: &mut BitWriter) {
        bits.byte(self.0[0]);
        let mut above = [self.0[0]; WIDTH];
        for row in self.0.as_chunks::<WIDTH>().0 {
            bits.residuals::<WIDTH>(std::array::from_fn(|x| row[x].wrapping_sub(above[x])));
            above = *row;
        }
    }

    #[inline(always)]
    pub fn read(&mut self, bits: &mut BitReader) {
        // Adding up afterwards keeps a row's single bytes from being loaded as soon as stored.
        let mut above = [bits.byte(); WIDTH];
        let rows = self.0.as_chunks_mut::<WIDTH>().0;
        for row in rows.iter_mut() {
            bits.add_residuals(row);
        }
        for row in rows {
            above
                .iter_mut()
                .zip(&*row)
                .for_each(|(height, residual)| *height = height.wrapping_add(*residual));
            *row = above;
        }
    }
}

/// Where some step from inside the chunk lands in the ring cell (x, y).
fn landing_at(main: &MainPlanes, x: i32, y: i32) -> Option<u8> {
    const INSIDE: std::ops::Range<i32> = 0..SIDE as i32;
    const STRAIGHT_FIRST: [usize; 8] = [0, 2, 4, 6, 1, 3, 5, 7];
    [WALK, SWIM].into_iter().find_map(|gait| {
        STRAIGHT_FIRST.into_iter().find_map(|direction| {
            let [dx, dy] = Direction::ALL[direction].offset();
            let (from_x, from_y) = (x - dx, y - dy);
            let from = (INSIDE.contains(&from_x) && INSIDE.contains(&from_y))
                .then_some(from_y * 16 + from_x)? as usize;
            (main.masks[gait][from] >> direction & 1 == 1)
                .then(|| main.heights[gait][direction][from])
        })
    })
}
