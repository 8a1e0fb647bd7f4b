//! One gait's masks, as the rule that explains most of them and the exceptions.
//!
//! One rock clears a bit in eight masks. The rule stores the rock.

use std::array;

use super::list::{Corrections, Places};
use crate::steps::area::{CELLS, SIDE};
use crate::steps::cell::Direction;
use crate::steps::chunk::Plane;
use crate::steps::compact::bits::{BitReader, BitWriter};
use crate::steps::compact::ground::{AREA, Ground, WIDTH};
use crate::steps::malformed::Malformed;

const STRAIGHT: u8 = 0b0101_0101;

struct Rule {
    /// 0xFF for each cell of the ground that no step enters.
    closed: [u8; AREA],
    /// The least and the most that the ground rises in a step.
    rises: [i8; 2],
}

/// What holds besides the rule.
#[derive(Clone, Copy)]
struct Clauses {
    /// A diagonal step needs both straight steps beside it.
    keeps_off_corners: bool,
    /// No step leaves a cell that none enters.
    closed_is_stuck: bool,
}

pub(super) fn write(masks: &Plane, ground: &Ground, bits: &mut BitWriter) {
    let rule = Rule::of(masks, ground);
    let allowed = rule.masks(ground);
    let errors = |number: u32| {
        let predicted = Clauses::of(number).apply(allowed, &rule);
        array::from_fn::<_, CELLS, _>(|index| predicted[index] ^ masks[index])
    };
    let misses = |&number: &u32| errors(number).iter().filter(|error| **error != 0).count();
    let clauses = (0..4).min_by_key(misses).unwrap_or(0);
    rule.write(bits);
    bits.write(clauses, 2);
    Corrections::of(&errors(clauses)).write(bits);
}

pub(super) fn read(ground: &Ground, bits: &mut BitReader) -> Result<Plane, Malformed> {
    let rule = Rule::read(bits)?;
    let mut masks = Clauses::of(bits.read(2)).apply(rule.masks(ground), &rule);
    Corrections::read(bits, CELLS, |index, error| masks[index] ^= error)?;
    Ok(masks)
}

/// Where row `y` of the chunk starts in the ground, if it is moved by `offset`.
#[inline(always)]
fn row_start(y: usize, [dx, dy]: [i32; 2]) -> usize {
    ((y as i32 + 1 + dy) * WIDTH as i32 + 1 + dx) as usize
}

#[inline(always)]
fn row(plane: &[u8; AREA], y: usize, offset: [i32; 2]) -> [u8; SIDE] {
    bytemuck::pod_read_unaligned(&plane[row_start(y, offset)..][..SIDE])
}

impl Rule {
    fn of(masks: &Plane, ground: &Ground) -> Self {
        let mut closed = [0xFF; AREA];
        let (mut least, mut most) = ([0; SIDE], [0; SIDE]);
        for (y, masks) in masks.as_chunks::<SIDE>().0.iter().enumerate() {
            let own = row(ground.heights(), y, [0, 0]);
            for (bit, offset) in Direction::ALL.map(Direction::offset).into_iter().enumerate() {
                let there = row(ground.heights(), y, offset);
                let closed = &mut closed[row_start(y, offset)..][..SIDE];
                for x in 0..SIDE {
                    let is_taken = (masks[x] >> bit & 1).wrapping_neg();
                    let rise = (there[x].wrapping_sub(own[x]) & is_taken) as i8;
                    closed[x] &= !is_taken;
                    (least[x], most[x]) = (rise.min(least[x]), rise.max(most[x]));
                }
            }
        }
        Self {
            closed,
            rises: [least.into_iter().fold(0, i8::min), most.into_iter().fold(0, i8::max)],
        }
    }

    fn masks(&self, ground: &Ground) -> Plane {
        let (mut plane, [least, most]) = ([0; CELLS], self.rises);
        for (y, masks) in plane.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
            let own = row(ground.heights(), y, [0, 0]);
            for (bit, offset) in Direction::ALL.map(Direction::offset).into_iter().enumerate() {
                let (there, closed) =
                    (row(ground.heights(), y, offset), row(&self.closed, y, offset));
                for x in 0..SIDE {
                    let rise = there[x].wrapping_sub(own[x]) as i8;
                    masks[x] |= u8::from((least <= rise) & (rise <= most)) << bit & !closed[x];
                }
            }
        }
        plane
    }

    fn write(&self, bits: &mut BitWriter) {
        self.rises.iter().for_each(|&rise| bits.byte(rise as u8));
        // Rocks are best listed one by one, and lakes by their shores.
        let north = |place: usize| place.checked_sub(WIDTH).map_or(0, |north| self.closed[north]);
        let edges = Places::of(&array::from_fn::<_, AREA, _>(|it| self.closed[it] ^ north(it)));
        let cells = Places::of(&self.closed);
        let places = if bits.flag(edges.bit_len() < cells.bit_len()) { edges } else { cells };
        places.write(bits);
    }

    fn read(bits: &mut BitReader) -> Result<Self, Malformed> {
        let (rises, are_edges) = ([bits.byte() as i8, bits.byte() as i8], bits.flag());
        let mut closed = [0; AREA];
        Places::read(bits, AREA)?.into_iter().for_each(|place| closed[usize::from(place)] = 0xFF);
        if are_edges {
            (WIDTH..AREA).for_each(|place| closed[place] ^= closed[place - WIDTH]);
        }
        Ok(Self { closed, rises })
    }
}

impl Clauses {
    fn of(number: u32) -> Self {
        Self { keeps_off_corners: number & 1 != 0, closed_is_stuck: number & 2 != 0 }
    }

    fn apply(self, mut plane: Plane, rule: &Rule) -> Plane {
        if self.keeps_off_corners {
            for mask in &mut plane {
                *mask &= STRAIGHT | mask.rotate_left(1) & mask.rotate_right(1);
            }
        }
        if self.closed_is_stuck {
            for (y, masks) in plane.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
                let closed = row(&rule.closed, y, [0, 0]);
                masks.iter_mut().zip(closed).for_each(|(mask, closed)| *mask &= !closed);
            }
        }
        plane
    }
}
