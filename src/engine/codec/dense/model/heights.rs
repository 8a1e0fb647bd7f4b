//! A height for each of 16 × 16 columns.

use super::Plane;
use super::tables::*;
use crate::engine::codec::dense::coder::Coder;

/// `earlier` is the chunk's height map before this one.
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
            let around = |map: &Plane| match (x, z) {
                (0, 0) => [0; 4],
                (_, 0) => [map[0][x - 1]; 4],
                (0, _) => [map[z - 1][0], map[z - 1][0], map[z - 1][0], map[z - 1][1]],
                _ => [map[z][x - 1], map[z - 1][x], map[z - 1][x - 1], map[z - 1][(x + 1).min(15)]],
            };
            let [left, behind, corner, right] = around(map);
            let actual = map[z][x];
            let sloped = (i32::from(left) + i32::from(behind) - i32::from(corner))
                .clamp(left.min(behind).into(), left.max(behind).into())
                as u16;
            let compare = |other: u16| {
                (i32::from(other) - i32::from(sloped)).clamp(-2, 2).wrapping_add(2) as usize
            };
            let mut far = 0;
            if let Some(earlier) = earlier {
                let [a, b, _, d] = around(earlier);
                let same = usize::from(a == left)
                    + 2 * usize::from(b == behind)
                    + 4 * usize::from(d == right)
                    + 8 * usize::from(earlier[z][x].abs_diff(sloped) < 2);
                if coder.ask([HEIGHT_COPY + same], actual == earlier[z][x]) {
                    map[z][x] = earlier[z][x];
                    continue;
                }
                far = 5 + compare(earlier[z][x]);
            }
            let near = 25 * compare(left) + 5 * compare(behind) + compare(right);
            let weights = |question: usize| {
                [HEIGHT + 125 * question + near, HEIGHT_FAR + 25 * question + far]
            };
            map[z][x] = if coder.ask(weights(0), actual == sloped) {
                sloped
            } else {
                let up = coder.ask(weights(1), actual > sloped);
                let rough = (left.abs_diff(behind).max(right.abs_diff(behind))).min(3) as usize;
                let size = 1 + coder.number(
                    HEIGHT_SIZE + 16 * rough,
                    usize::from(actual.abs_diff(sloped).wrapping_sub(1)),
                );
                if up { sloped.wrapping_add(size as u16) } else { sloped.wrapping_sub(size as u16) }
            };
        }
    }
}
