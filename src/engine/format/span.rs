//! Sets of keys to walk, in the form that lets a walk skip whole subtrees.

use std::sync::Arc;

use super::key::{self, Key, POSITION_DIGITS};
use super::range::KeyRange;
use crate::engine::position::Bounds;

/// For each axis and each value of its two bits, the digits that have it.
const DIGITS_WITH: [[u64; 4]; 3] = {
    let mut masks = [[0; 4]; 3];
    let mut index = 0;
    while index < 3 * 64 {
        let (axis, digit) = (index / 64, index % 64);
        masks[axis][key::axis_pair(digit as u8, axis) as usize] |= 1 << digit;
        index += 1;
    }
    masks
};

#[derive(Clone, Debug)]
pub(crate) enum Span {
    All,
    /// Biased coordinates from `low` to `low + reach`. The bias makes them wrap around.
    Box {
        low: [u32; 3],
        reach: [u32; 3],
    },
    /// Keys whose first `bits` bits are those of `digits`.
    Prefix {
        digits: Key,
        bits: usize,
    },
    Range(KeyRange),
    Both(Box<[Span; 2]>),
    Any(Arc<[Span]>),
    /// These very keys, in order.
    Keys(Arc<[Key]>),
}

impl Span {
    pub(crate) fn of_bounds(bounds: Bounds) -> Self {
        let (min, max) = (bounds.min(), bounds.max());
        Self::Box {
            low: min.map(key::biased),
            reach: [0, 1, 2].map(|axis| max[axis].abs_diff(min[axis])),
        }
    }

    /// The part of this span that lies in `range`.
    pub(crate) fn within(&self, range: &KeyRange) -> Self {
        match self {
            Self::All => Self::Range(range.clone()),
            _ => Self::Both(Box::new([self.clone(), Self::Range(range.clone())])),
        }
    }

    pub(crate) fn of_name_prefix(prefix: &str) -> Self {
        // A NUL would match the zeros that end a key. No name has one, nor the byte 0xFF.
        let bytes: Vec<u8> =
            prefix.bytes().map(|byte| if byte == 0 { 0xFF } else { byte }).collect();
        let digits: Vec<u8> = key::byte_digits(&bytes).collect();
        Self::Prefix { digits: Key::of_digits(&digits), bits: prefix.len() * 8 }
    }

    pub(crate) fn of_subtree(digits: Key) -> Self {
        Self::Prefix { bits: digits.len() * 6, digits }
    }

    /// Whether it may have a key in `range`.
    pub(crate) fn touches(&self, range: &KeyRange) -> bool {
        matches!(self, Self::All)
            || range.subtrees().any(|(prefix, digits)| self.digits_after(prefix) & digits != 0)
    }

    /// Whether it is sure to have every key in `range`.
    pub(crate) fn covers(&self, range: &KeyRange) -> bool {
        match self {
            Self::All => true,
            Self::Box { low, reach } => {
                let Self::Box { low: start, reach: len } = Self::of_bounds(range.bounds()) else {
                    return false;
                };
                (0..3).all(|axis| {
                    let offset = start[axis].wrapping_sub(low[axis]);
                    offset.checked_add(len[axis]).is_some_and(|end| end <= reach[axis])
                })
            }
            Self::Prefix { bits, .. } => {
                let has = |end: &Key| end.len() * 6 >= *bits && self.holds(end);
                *bits == 0 || has(&range.first) && has(&range.last)
            }
            Self::Range(own) => own.covers(range),
            Self::Both(both) => both.iter().all(|span| span.covers(range)),
            Self::Any(spans) => spans.iter().any(|span| span.covers(range)),
            Self::Keys(_) => false,
        }
    }

    pub(crate) fn holds(&self, key: &[u8]) -> bool {
        key.split_last()
            .is_some_and(|(last, prefix)| self.digits_after(prefix) >> (last & 63) & 1 != 0)
    }

    /// A bit for each digit that follows `prefix` in some key of the span.
    pub(crate) fn digits_after(&self, prefix: &[u8]) -> u64 {
        match self {
            Self::All => u64::MAX,
            Self::Range(range) => range.digits_after(prefix),
            Self::Both(both) => both[0].digits_after(prefix) & both[1].digits_after(prefix),
            Self::Any(spans) => spans.iter().fold(0, |all, span| all | span.digits_after(prefix)),
            Self::Keys(keys) => {
                let (mut digits, mut rest) =
                    (0, &keys[keys.partition_point(|key| **key <= *prefix)..]);
                while let Some(&digit) =
                    rest.first().and_then(|key| key.strip_prefix(prefix)?.first())
                {
                    digits |= 1 << (digit & 63);
                    let start = &rest[0][..=prefix.len()];
                    rest = &rest[rest.partition_point(|key| key.starts_with(start))..];
                }
                digits
            }
            Self::Box { .. } if prefix.len() >= POSITION_DIGITS => 0,
            Self::Box { low, reach } => {
                let corner = key::corner(prefix);
                let side = 1u32 << (30 - 2 * prefix.len());
                let along = |axis: usize| {
                    let overlaps = |&step: &u32| {
                        let start = corner[axis] + step * side;
                        start.wrapping_sub(low[axis]) <= reach[axis]
                            || low[axis].wrapping_sub(start) < side
                    };
                    (0..4)
                        .filter(overlaps)
                        .fold(0, |mask, step| mask | DIGITS_WITH[axis][step as usize])
                };
                along(0) & along(1) & along(2)
            }
            Self::Prefix { digits, bits } => {
                let allowed = |depth: usize| {
                    let free_bits = 6 - bits.saturating_sub(depth * 6).min(6);
                    let first = digits.get(depth).map_or(0, |digit| digit & 63);
                    (u64::MAX >> (64 - (1 << free_bits))) << first
                };
                let fits = |(depth, digit): (usize, &u8)| allowed(depth) >> (digit & 63) & 1 != 0;
                if prefix.iter().enumerate().all(fits) { allowed(prefix.len()) } else { 0 }
            }
        }
    }
}
