//! Index keys: positions and names as strings of 6-bit digits, so that one tree serves both.
//!
//! No key is the start of another, and keys sort as the index stores them: positions in Morton
//! order, names by their bytes.

use smallvec::SmallVec;

use crate::engine::position::{Bounds, Position};

pub(crate) const POSITION_DIGITS: usize = 16;
/// Those of the longest name.
pub(crate) const MAX_DIGITS: usize = 343;

/// Puts the origin far from the edges of every large node, so that a small world has a shallow
/// tree.
const BIAS: u32 = 0xAAAA_AA40;

#[inline]
pub(super) fn biased(coordinate: i32) -> u32 {
    (coordinate as u32).wrapping_add(BIAS)
}

/// The whole axis stands for a cube that wraps around the end of the grid.
fn cube(corner: Position, reach: u32) -> Bounds {
    let axes = corner.map(|low| {
        low.checked_add_unsigned(reach).map_or((i32::MIN, i32::MAX), |high| (low, high))
    });
    Bounds::new(axes.map(|axis| axis.0), axes.map(|axis| axis.1))
}

/// For each byte of a coordinate, its share of four digits: two bits each, at bits 0 and 3.
static SPREAD: [u32; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        let mut digit = 0;
        while digit < 4 {
            let pair = (byte as u32 >> (6 - 2 * digit)) & 3;
            table[byte] |= ((pair & 1) | (pair & 2) << 2) << (8 * digit);
            digit += 1;
        }
        byte += 1;
    }
    table
};

#[inline]
pub(crate) fn position_digits(position: Position) -> [u8; POSITION_DIGITS] {
    let [x, y, z] = position.map(|c| biased(c).to_be_bytes());
    let mut digits = 0u128;
    for i in 0..4 {
        let spread = |axis: [u8; 4]| SPREAD[usize::from(axis[i])];
        digits |= u128::from(spread(x) | spread(y) << 1 | spread(z) << 2) << (32 * i);
    }
    digits.to_le_bytes()
}

/// The biased coordinates of the lowest position whose key starts with `digits`.
pub(super) fn corner(digits: &[u8]) -> [u32; 3] {
    let mut corner = [0; 3];
    for (depth, &digit) in digits.iter().take(POSITION_DIGITS).enumerate() {
        for (axis, coordinate) in corner.iter_mut().enumerate() {
            *coordinate |= axis_pair(digit, axis) << (30 - 2 * depth);
        }
    }
    corner
}

/// The two bits of a digit that belong to one axis.
pub(super) const fn axis_pair(digit: u8, axis: usize) -> u32 {
    let bits = (digit >> axis) as u32;
    (bits & 1) | (bits >> 2 & 2)
}

/// `bytes` cut into digits, the last one filled up with zero bits.
pub(super) fn byte_digits(bytes: &[u8]) -> impl Iterator<Item = u8> {
    (0..bytes.len() * 8).step_by(6).map(|bit| {
        let pair = [bytes[bit / 8], bytes.get(bit / 8 + 1).copied().unwrap_or(0)];
        (u16::from_be_bytes(pair) >> (10 - bit % 8)) as u8 & 63
    })
}

/// A whole key, or the digits that all keys of a subtree start with.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key(SmallVec<[u8; POSITION_DIGITS]>);

impl Key {
    #[inline]
    pub(crate) fn of_position(position: Position) -> Self {
        Self(SmallVec::from_buf(position_digits(position)))
    }

    /// A name has no NUL. Two zero digits make sure of a NUL's worth of zero bits after it, and
    /// the third is a last digit that no longer name's branch can claim.
    pub(crate) fn of_name(name: &str) -> Self {
        Self(byte_digits(name.as_bytes()).chain([0; 3]).collect())
    }

    /// Two numbers of 48 bits, in the shape of a position's key. Such keys sort as the pairs do.
    pub(crate) fn of_numbers(high: u64, low: u64) -> Self {
        let digits =
            |number: u64| (0..8).rev().map(move |index| (number >> (6 * index)) as u8 & 63);
        Self(digits(high).chain(digits(low)).collect())
    }

    pub(crate) fn numbers(&self) -> (u64, u64) {
        let number = |digits: &[u8]| {
            digits.iter().take(8).fold(0, |number, &digit| number << 6 | u64::from(digit & 63))
        };
        (number(self), number(self.get(8..).unwrap_or_default()))
    }

    /// Whether a caller could have given this key for `layer`. Only such keys may go into an index.
    pub(crate) fn is_of(&self, layer: super::LayerId) -> bool {
        if !layer.has_names() {
            return self.len() == POSITION_DIGITS && self.iter().all(|&digit| digit < 64);
        }
        let name = self.name();
        (1..=crate::limits::MAX_NAME_LEN).contains(&name.len()) && Self::of_name(&name) == *self
    }

    pub(crate) fn of_digits(digits: &[u8]) -> Self {
        Self(SmallVec::from_slice(digits))
    }

    pub(crate) fn child(prefix: &[u8], digit: u8) -> Self {
        let mut key = Self::of_digits(prefix);
        key.0.push(digit);
        key
    }

    pub(crate) fn joined(prefix: &[u8], end: &[u8]) -> Self {
        if prefix.len() + end.len() != POSITION_DIGITS {
            return Self([prefix, end].concat().into());
        }
        let mut digits = [0; POSITION_DIGITS];
        let (first, last) = digits.split_at_mut(prefix.len());
        first.copy_from_slice(prefix);
        last.copy_from_slice(end);
        Self(SmallVec::from_buf(digits))
    }

    pub(crate) fn position(&self) -> Position {
        corner(self).map(|c| c.wrapping_sub(BIAS) as i32)
    }

    /// A box around the positions whose keys start with these digits.
    pub(crate) fn bounds(&self) -> Bounds {
        cube(self.position(), u32::MAX.checked_shr(2 * self.len() as u32).unwrap_or(0))
    }

    pub(crate) fn name(&self) -> String {
        let digit = |index: usize| u16::from(self.get(index).copied().unwrap_or(0) & 63);
        let bytes: Vec<u8> = (0..self.len() * 6)
            .step_by(8)
            .map(|bit| ((digit(bit / 6) << 6 | digit(bit / 6 + 1)) >> (4 - bit % 6)) as u8)
            .take_while(|&byte| byte != 0)
            .collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Ord for Key {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        match (self[..].try_into(), other[..].try_into()) {
            // Two positions, compared as numbers.
            (Ok(ours), Ok(theirs)) => u128::from_be_bytes(ours).cmp(&u128::from_be_bytes(theirs)),
            _ => self[..].cmp(other),
        }
    }
}

impl PartialOrd for Key {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

// The derived clone would copy digit by digit.
impl Clone for Key {
    fn clone(&self) -> Self {
        Self::of_digits(self)
    }
}

impl std::ops::Deref for Key {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_come_back_from_their_keys() {
        for position in
            [[0, 0, 0], [-1, 7, 64], [i32::MIN, i32::MAX, -65], [1431655871, 3, 1431655872]]
        {
            assert_eq!(Key::of_position(position).position(), position);
        }
    }

    #[test]
    fn pairs_of_numbers_sort_as_their_keys() {
        let pairs = [(0, 0), (0, 63), (0, 64), (0, (1 << 48) - 1), (1, 0), (1 << 47, 5)];
        let keys = pairs.map(|(high, low)| Key::of_numbers(high, low));
        assert!(keys.is_sorted() && keys.iter().map(Key::numbers).eq(pairs));
    }

    #[test]
    fn names_sort_as_text_and_none_shares_a_leaf_with_another() {
        let names = ["a", "a\u{1}", "a\u{1}\u{1}", "ab", "abc", "abc\u{1}", "abcd", "b", "é"];
        for pair in names.windows(2) {
            let (short, long) = (Key::of_name(pair[0]), Key::of_name(pair[1]));
            assert!(short < long);
            assert!(!long.starts_with(&short[..short.len() - 1]), "{pair:?}");
            assert_eq!([short.name(), long.name()], pair);
        }
    }
}
