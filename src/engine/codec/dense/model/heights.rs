//! A height for each of 16 × 16 columns.

use super::Plane;
use super::tables::{HEIGHT_COPY, HEIGHT_NEAR, HEIGHT_SAME, HEIGHT_SIZE};
use crate::engine::codec::dense::coder::Coder;

/// `earlier` is the chunk's height map before this one. They differ only under plants and water.
#[inline(never)]
pub(in crate::engine::codec::dense) fn code(
    coder: &mut impl Coder,
    earlier: Option<&Plane>,
    map: &mut Plane,
) {
    if let Some(earlier) = earlier
        && coder.ask([HEIGHT_SAME], map == earlier)
    {
        *map = *earlier;
        return;
    }
    for z in 0..16 {
        for x in 0..16 {
            let near = neighbours(map, x, z);
            if let Some(earlier) = earlier {
                let [left, behind, _, right] = neighbours(earlier, x, z);
                let context = usize::from(left == near[0])
                    + 2 * usize::from(behind == near[1])
                    + 4 * usize::from(right == near[3])
                    + 8 * usize::from(earlier[z][x].abs_diff(guess(near)) < 2);
                if coder.ask([HEIGHT_COPY + context], map[z][x] == earlier[z][x]) {
                    map[z][x] = earlier[z][x];
                    continue;
                }
            }
            map[z][x] = code_height(coder, map[z][x], near);
        }
    }
}

/// To the left, behind, behind to the left, and behind to the right.
#[inline(always)]
fn neighbours(map: &Plane, x: usize, z: usize) -> [u16; 4] {
    match (x, z) {
        (0, 0) => [0; 4],
        (_, 0) => [map[0][x - 1]; 4],
        (0, _) => [map[z - 1][0], map[z - 1][0], map[z - 1][0], map[z - 1][1]],
        _ => [map[z][x - 1], map[z - 1][x], map[z - 1][x - 1], map[z - 1][(x + 1).min(15)]],
    }
}

/// The slope goes on, but no further than the two nearest heights.
#[inline(always)]
fn guess([left, behind, corner, _]: [u16; 4]) -> u16 {
    let (low, high) = (left.min(behind), left.max(behind));
    low + (high - corner.max(low).min(high))
}

#[inline(always)]
fn code_height(coder: &mut impl Coder, height: u16, near: [u16; 4]) -> u16 {
    let ([left, behind, _, right], guess) = (near, guess(near));
    let compare = |other: u16| (usize::from(other) + 2).saturating_sub(guess.into()).min(4);
    let context = HEIGHT_NEAR + 25 * compare(left) + 5 * compare(behind) + compare(right);
    if coder.ask([context], height == guess) {
        return guess;
    }
    let up = coder.ask([context + 125], height > guess);
    let roughness = usize::from(left.abs_diff(behind).max(right.abs_diff(behind)).min(3));
    let beyond = height.abs_diff(guess).wrapping_sub(1);
    let distance = (coder.number(HEIGHT_SIZE + 16 * roughness, beyond.into()) + 1) as u16;
    if up { guess.wrapping_add(distance) } else { guess.wrapping_sub(distance) }
}
