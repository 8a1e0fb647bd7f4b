//! Levels of light from 0 to 15, from the top down, with the blocks that they lie in as a guide.

use super::tables::*;
use super::{Cube, Plane, Row, cells, grade, lanes, lefts, rights};
use crate::engine::codec::dense::coder::Coder;

const FULL: u8 = 15;

/// What a block has been seen to do with light.
const UNKNOWN: u8 = 0;
const OPAQUE: u8 = 1;
const CLEAR: u8 = 2;
const DIM: u8 = 3;

#[inline(never)]
pub(in crate::engine::codec::dense) fn code(
    coder: &mut impl Coder,
    blocks: &Cube,
    ceiling: Option<&Plane<u8>>,
    levels: &mut Cube<u8>,
) {
    let first = levels[0][0][0];
    if coder.ask([LIGHT_FLAGS], levels.iter().all(|plane| *plane == [[first; 16]; 16])) {
        let level = if coder.ask([LIGHT_FLAGS + 1], first == 0) {
            0
        } else {
            coder.pick(16, first.into()) as u8
        };
        *levels = [[[level; 16]; 16]; 16];
        return;
    }
    let ceiling = ceiling.or_else(|| {
        let sunlit = cells(&levels[15..]).iter().filter(|&&level| level == FULL).count();
        let lit = cells(&levels[15..]).iter().filter(|&&level| level != 0).count();
        coder.ask([LIGHT_FLAGS + 2], 2 * sunlit > lit).then_some(&[[FULL; 16]; 16])
    });
    let mut kinds = [UNKNOWN; 256];
    let mut grades = [0; 18];
    let mut repeated = false;
    for y in (0..16).rev() {
        let ([.., plane], done) = levels.split_at_mut(y + 1) else { return };
        let over = done.first().or(ceiling);
        if let Some(over) = over {
            let same_blocks = blocks[y] == blocks[(y + 1).min(15)];
            repeated = coder.ask(
                [LIGHT_PLANE + usize::from(repeated) + 2 * usize::from(same_blocks)],
                plane == over,
            );
            if repeated {
                (*plane, grades) = (*over, [0; 18]);
                continue;
            }
        }
        for z in 0..16 {
            let (done, [row, ..]) = plane.split_at_mut(z) else { return };
            let behind = done.last().or(over.map(|over| &over[0])).unwrap_or(&[0; 16]);
            let [above, above_behind, above_ahead] = match over {
                Some(over) => [&over[z], &over[z.saturating_sub(1)], &over[(z + 1).min(15)]],
                None => [behind; 3],
            };
            let edge = usize::from(z == 0) + 2 * usize::from(over.is_none());
            let blocks = &blocks[y][z];
            let kind = lanes(|x| kinds[usize::from(blocks[x] as u8)]);
            let guess = lanes(|x| {
                let (above, behind, corner) = (above[x], behind[x], above_behind[x]);
                let sloped = (above + behind).saturating_sub(corner).min(FULL);
                let spread = above.max(behind).saturating_sub(1);
                let level = if above.min(behind).min(corner) == 0 { spread } else { sloped };
                let level = if (above == FULL) & (kind[x] == CLEAR) { FULL } else { level };
                if kind[x] == OPAQUE { 0 } else { level }
            });
            let past = usize::from(grades[z] + 4 * grades[z + 1] + 16 * grades[z + 2]);
            let any = |test: Row<bool>| usize::from(test != [false; 16]);
            let shape = any(lanes(|x| (guess[x] != 0) & (guess[x] != FULL)))
                + 2 * any(lanes(|x| (guess[x] != 0) & (kind[x] == UNKNOWN)))
                + 4 * any(lanes(|x| (guess[x] == 0) & (kind[x] > OPAQUE)));
            if coder.ask(
                [LIGHT_ROW + 64 * edge + past, LIGHT_ROW_SHAPE + 8 * edge + shape],
                *row == guess,
            ) {
                (*row, grades[z + 1]) = (guess, 0);
                continue;
            }
            let compared = |row: &Row<u8>| lanes(|x| compare(row[x], guess[x]));
            let three = |a: Row<u8>, b: Row<u8>, c: Row<u8>| lanes(|x| 36 * a[x] + 6 * b[x] + c[x]);
            let near = three(compared(behind), compared(above), [0; 16]);
            let ahead =
                three(compared(&rights(behind)), compared(&rights(above)), compared(above_ahead));
            let passed = three(compared(&lefts(behind)), compared(&lefts(above)), [0; 16]);
            let (mut left, mut error, mut misses) = (guess[0], 0, 0);
            for x in 0..16 {
                let (guess, actual) = (guess[x], row[x]);
                let seen = &mut kinds[usize::from(blocks[x] as u8)];
                let beside = usize::from(compare(left, guess));
                let range = usize::from(guess != 0) + usize::from(guess == FULL);
                let state = 48 * error + 12 * usize::from(*seen) + 4 * range + edge;
                let weights = |question: usize| {
                    [
                        LIGHT_NEAR + 216 * question + usize::from(near[x]) + beside,
                        LIGHT_AHEAD + 216 * question + usize::from(ahead[x]),
                        LIGHT_PAST + 216 * question + usize::from(passed[x]) + beside,
                        LIGHT_KIND + 192 * question + state,
                    ]
                };
                let level;
                if kind[x] == OPAQUE && coder.ask([LIGHT_FLAGS + 3], actual == 0) {
                    row[x] = 0;
                    (left, error) = (0, 0);
                    continue;
                } else if kind[x] != OPAQUE && coder.ask(weights(0), actual == guess) {
                    (level, error) = (guess, 0);
                } else {
                    misses += 1;
                    if guess != 0 && coder.ask(weights(1), actual == 0) {
                        (level, error) = (0, 1);
                    } else {
                        let up =
                            guess < 2 || (guess < FULL && coder.ask(weights(2), actual > guess));
                        let step = if up { 1 } else { -1 };
                        let mut next = guess.wrapping_add_signed(step);
                        let mut count = 0;
                        while next != if up { FULL } else { 1 }
                            && !coder.ask(
                                [LIGHT_STEP
                                    + 32 * usize::from(guess == 0)
                                    + 6 * count.min(3)
                                    + usize::from(compare(left, next))],
                                actual == next,
                            )
                        {
                            next = next.wrapping_add_signed(step);
                            count += 1;
                        }
                        (level, error) = (next, 2 + usize::from(up));
                    }
                }
                if level == 0 {
                    if guess > 1 && *seen == UNKNOWN {
                        *seen = OPAQUE;
                    }
                } else if above[x] == FULL {
                    *seen = if level == FULL { CLEAR } else { DIM };
                } else if *seen <= OPAQUE {
                    *seen = CLEAR;
                }
                (row[x], left) = (level, level);
            }
            grades[z + 1] = grade(misses);
        }
    }
}

/// 0 for darkness; else 1 to 5 as `level` is from 2 below `guess` to 2 above it.
#[inline(always)]
fn compare(level: u8, guess: u8) -> u8 {
    if level == 0 { 0 } else { (level + 3).saturating_sub(guess).clamp(1, 5) }
}
