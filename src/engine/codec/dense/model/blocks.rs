//! Cells that are names, not amounts: all that counts is which of them are equal.
//!
//! A row is guessed at once from the rows behind and below it, and most guesses are right. In the
//! other rows each cell is asked about: is it the guess, another neighbour, or a recent value?

use super::tables::*;
use super::{Plane, Row, grade, lanes, lefts, rights};
use crate::engine::codec::dense::coder::Coder;

/// Which weights to use.
#[derive(Clone, Copy)]
pub(in crate::engine::codec::dense) enum Style {
    Blocks,
    Nodes,
    Mask,
}

const MAX_RECENT: usize = 32;

pub(in crate::engine::codec::dense) struct Blocks {
    style: usize,
    /// The values that guesses have missed, latest first; then those of the palette not yet met.
    recent: [u16; MAX_RECENT],
    len: usize,
    met: usize,
}

/// The rows around one, all of them coded before it.
struct Around<'a> {
    behind: &'a Row,
    below: &'a Row,
    below_behind: &'a Row,
    below_ahead: &'a Row,
    two_behind: &'a Row,
    two_below: &'a Row,
    /// 1 if no row is behind, + 2 if none is below.
    edge: usize,
}

impl Blocks {
    /// For cells that are likely to be below `palette_len`.
    pub(in crate::engine::codec::dense) fn new(style: Style, palette_len: usize) -> Self {
        let recent = std::array::from_fn(|value| value as u16);
        Self { style: style as usize, recent, len: palette_len.min(MAX_RECENT), met: 0 }
    }

    /// `floor` is the plane under the first.
    #[inline(never)]
    pub(in crate::engine::codec::dense) fn code(
        &mut self,
        coder: &mut impl Coder,
        floor: Option<&Plane>,
        planes: &mut [Plane],
    ) {
        let mut grades = [0; 18];
        let mut repeated = false;
        for y in 0..planes.len() {
            let (done, [plane, ..]) = planes.split_at_mut(y) else { return };
            let mut under = done.iter().rev().chain(floor);
            let below = under.next();
            if let Some(below) = below {
                let missed = grades.iter().filter(|&&grade| grade != 0).count();
                let past = if y == 0 {
                    5
                } else if repeated {
                    4
                } else {
                    grade(missed).into()
                };
                repeated = coder.ask([PLANE + 8 * self.style + past], plane == below);
                if repeated {
                    (*plane, grades) = (*below, [0; 18]);
                    continue;
                }
            }
            self.code_plane(
                coder,
                plane,
                below.map(|below| (below, under.next().unwrap_or(below))),
                &mut grades,
            );
        }
    }

    /// `grades` has those of the plane below, from index 1, and gets those of this one.
    #[inline(always)]
    fn code_plane(
        &mut self,
        coder: &mut impl Coder,
        plane: &mut Plane,
        under: Option<(&Plane, &Plane)>,
        grades: &mut [u8; 18],
    ) {
        for z in 0..16 {
            let (done, [row, ..]) = plane.split_at_mut(z) else { return };
            let behind = done.last().or(under.map(|(below, _)| &below[0])).unwrap_or(&[0; 16]);
            let two_behind = if z < 2 { behind } else { &done[z - 2] };
            let edge = usize::from(z == 0);
            let around = match under {
                Some((below, two_below)) => Around {
                    behind,
                    below: &below[z],
                    below_behind: &below[z.saturating_sub(1)],
                    below_ahead: &below[(z + 1).min(15)],
                    two_behind,
                    two_below: &two_below[z],
                    edge,
                },
                None => Around {
                    behind,
                    below: behind,
                    below_behind: behind,
                    below_ahead: behind,
                    two_behind,
                    two_below: behind,
                    edge: edge + 2,
                },
            };
            let Around { below, below_behind, below_ahead, edge, .. } = around;
            let guess = lanes(|x| if behind[x] == below_behind[x] { below[x] } else { behind[x] });
            let past = usize::from(grades[z] + 4 * grades[z + 1] + 16 * grades[z + 2]);
            let shape = usize::from(behind == below_behind)
                + 2 * usize::from(below == below_behind)
                + 4 * usize::from(below == below_ahead)
                + 8 * usize::from(guess == [guess[0]; 16]);
            let weights = [
                ROW_MISSES + 256 * self.style + 64 * edge + past,
                ROW_SHAPE + 64 * self.style + 16 * edge + shape,
            ];
            grades[z + 1] = if coder.ask(weights, *row == guess) {
                *row = guess;
                0
            } else {
                grade(self.code_row(coder, row, &guess, &around))
            };
        }
    }

    /// Returns how many cells differ from `guess`.
    #[inline(always)]
    fn code_row(
        &mut self,
        coder: &mut impl Coder,
        row: &mut Row,
        guess: &Row,
        around: &Around,
    ) -> usize {
        let &Around { behind, below, below_behind, below_ahead, two_behind, two_below, edge } =
            around;
        let (behind_left, behind_right) = (lefts(behind), rights(behind));
        let (below_left, below_right) = (lefts(below), rights(below));
        let (ahead_left, ahead_right) = (lefts(below_ahead), rights(below_ahead));
        let behind_far = rights(&behind_right);
        let bit = |a: u16, b: u16, place: u16| u16::from(a == b) << place;
        let near = lanes(|x| {
            let guess = guess[x];
            bit(behind[x], guess, 2)
                | bit(below[x], guess, 3)
                | bit(below_behind[x], guess, 4)
                | bit(behind_left[x], guess, 5)
                | bit(behind_right[x], guess, 6)
                | bit(below_left[x], guess, 7)
                | bit(below_right[x], guess, 8)
                | bit(below_ahead[x], guess, 9)
        });
        let far = lanes(|x| {
            let guess = guess[x];
            bit(two_behind[x], behind[x], 2)
                | bit(two_below[x], below[x], 3)
                | bit(behind[x], guess, 4)
                | bit(below[x], guess, 5)
                | bit(ahead_left[x], guess, 6)
                | bit(ahead_right[x], guess, 7)
                | bit(behind_far[x], guess, 8)
        });
        let actual = *row;
        *row = *guess;
        let (mut misses, mut trail) = (0, 0);
        let (mut left, mut two_left) = (guess[0], guess[0]);
        for x in 0..16 {
            let mut cell = guess[x];
            let near = usize::from(near[x])
                + usize::from(left == cell)
                + 2 * (trail & 1)
                + 1024 * usize::from(edge != 0);
            let far =
                usize::from(far[x]) + usize::from(left == cell) + 2 * usize::from(two_left == left);
            let place = if misses > 0 { 0 } else { 1 } * 16 + x;
            let weights = [
                CELL_NEAR + near,
                CELL_FAR + 512 * self.style + far,
                CELL_EDGE + 128 * self.style + 32 * edge + place,
            ];
            trail <<= 1;
            if !coder.ask(weights, actual[x] == cell) {
                let others = [
                    left,
                    behind[x] ^ below[x] ^ cell,
                    behind_right[x],
                    below_right[x],
                    below_ahead[x],
                ];
                cell = self.code_miss(
                    coder,
                    actual[x],
                    cell,
                    others,
                    [behind_left[x], below_left[x], below_behind[x]],
                    trail >> 1 & 1,
                );
                row[x] = cell;
                misses += 1;
                trail |= 1;
            }
            (left, two_left) = (cell, left);
        }
        misses
    }

    #[inline(always)]
    fn code_miss(
        &mut self,
        coder: &mut impl Coder,
        actual: u16,
        guess: u16,
        others: [u16; 5],
        passed: [u16; 3],
        missed: usize,
    ) -> u16 {
        for (index, &other) in others.iter().enumerate() {
            if other == guess || others[..index].contains(&other) {
                continue;
            }
            let mut votes = 0;
            for (at, &voter) in others.iter().chain(&passed).enumerate() {
                if at != index {
                    votes = 2 * votes + usize::from(voter == other);
                }
            }
            let kind = missed
                + 2 * usize::from(other == self.recent[0])
                + 4 * usize::from(guess == self.recent[0])
                + 8 * usize::from(others[0] == guess);
            if coder.ask(
                [
                    OTHER_NEAR + 128 * index + votes,
                    OTHER_KIND + 80 * self.style + 16 * index + kind,
                ],
                actual == other,
            ) {
                self.promote(other);
                return other;
            }
        }
        let mut asked = 0;
        let flat = usize::from(others == [guess; 5]);
        for rank in 0..self.len {
            let value = self.recent[rank];
            if value == guess || others.contains(&value) {
                continue;
            }
            let state = if rank + 1 == self.len { 2 } else { usize::from(rank >= self.met) }
                + usize::from(rank + 1 == self.len && rank >= self.met);
            if coder.ask(
                [RECENT + 64 * self.style + 32 * flat + 8 * state + asked.min(7)],
                actual == value,
            ) {
                self.promote(value);
                return value;
            }
            asked += 1;
        }
        let low = coder.number(LITERAL, usize::from(actual & 255));
        let high = coder.number(LITERAL + 16, usize::from(actual >> 8));
        let value = (low + (high << 8)) as u16;
        self.promote(value);
        value
    }

    #[inline(always)]
    fn promote(&mut self, value: u16) {
        let mut moved = value;
        for rank in 0..self.len {
            moved = std::mem::replace(&mut self.recent[rank], moved);
            if moved == value {
                self.met += usize::from(rank >= self.met);
                return;
            }
        }
        if self.len < MAX_RECENT {
            self.recent[self.len] = moved;
            self.len += 1;
        }
        self.met = self.len.min(self.met + 1);
    }
}
