//! Lists of cells in a cube, in which each is mostly a step from the last.

use super::tables::{POSITION, POSITION_PAST};
use crate::engine::codec::dense::coder::Coder;

/// The steps that are asked about, modulo 16.
const STEPS: [u16; 7] = [0, 1, 15, 13, 14, 2, 3];

/// Each position is three numbers of 4 bits.
#[inline(never)]
pub(in crate::engine::codec::dense) fn code(coder: &mut impl Coder, positions: &mut [u16]) {
    let mut last = 0;
    let mut last_sorts = [0; 3];
    for position in positions {
        let (mut coded, mut path) = (0, 0);
        for (axis, shift) in [4, 0, 8].into_iter().enumerate() {
            let from: u16 = last >> shift & 15;
            let actual = (*position >> shift).wrapping_sub(from) & 15;
            let found = (0..STEPS.len()).find(|&index| {
                let row = 28 * path + 4 * index;
                coder.ask(
                    [
                        POSITION + row + usize::from(from % 4),
                        POSITION_PAST + row + last_sorts[axis],
                    ],
                    actual == STEPS[index],
                )
            });
            let step = found.map_or_else(
                || 4 + coder.pick(9, usize::from(actual.wrapping_sub(4))) as u16,
                |index| STEPS[index],
            );
            coded |= ((from + step) & 15) << shift;
            last_sorts[axis] = found.map_or(3, |index| index.min(3));
            path = 4 * path + 1 + last_sorts[axis];
        }
        (*position, last) = (coded, coded);
    }
}
