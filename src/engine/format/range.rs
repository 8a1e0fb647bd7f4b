//! Runs of keys: what a sealed region covers, and what damage hides.

use super::Flaw;
use super::key::{Key, POSITION_DIGITS};
use super::wire::{self, Fields};
use crate::engine::position::Bounds;

/// Higher than any digit, so a prefix that ends with it sorts after every key that it starts.
pub(super) const BEYOND: u8 = 64;

/// All keys from `first` to `last`, both included.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KeyRange {
    pub(crate) first: Key,
    pub(crate) last: Key,
}

impl KeyRange {
    pub(crate) fn all() -> Self {
        Self::of_prefix(&[])
    }

    pub(crate) fn of_key(key: &Key) -> Self {
        Self { first: key.clone(), last: key.clone() }
    }

    /// All keys that start with `digits`.
    pub(crate) fn of_prefix(digits: &[u8]) -> Self {
        Self { first: Key::of_digits(digits), last: Key::child(digits, BEYOND) }
    }

    #[inline]
    pub(crate) fn contains(&self, key: &Key) -> bool {
        self.first <= *key && *key <= self.last
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.first <= other.first && other.last <= self.last
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }

    /// The part of this range that lies in `other`.
    pub(crate) fn within(&self, other: &Self) -> Self {
        Self {
            first: (&self.first).max(&other.first).clone(),
            last: (&self.last).min(&other.last).clone(),
        }
    }

    /// The shortest range that covers both.
    pub(crate) fn joined(&self, other: &Self) -> Self {
        Self {
            first: (&self.first).min(&other.first).clone(),
            last: (&self.last).max(&other.last).clone(),
        }
    }

    /// A bit for each digit that follows `prefix` in some key of the range.
    pub(crate) fn digits_after(&self, prefix: &[u8]) -> u64 {
        let depth = prefix.len();
        let compare = |bound: &Key| prefix.cmp(&bound[..depth.min(bound.len())]);
        let from_first = match compare(&self.first) {
            std::cmp::Ordering::Less => 0,
            std::cmp::Ordering::Equal => u64::MAX
                .checked_shl(self.first.get(depth).map_or(0, |&digit| digit.into()))
                .unwrap_or(0),
            std::cmp::Ordering::Greater => u64::MAX,
        };
        let up_to_last = match (compare(&self.last), self.last.get(depth)) {
            (std::cmp::Ordering::Less, _) => u64::MAX,
            (std::cmp::Ordering::Equal, Some(&digit)) => u64::MAX >> (63 - digit.min(63)),
            _ => 0,
        };
        from_first & up_to_last
    }

    /// The range as whole subtrees: prefixes, each with a bit for every digit after it under which
    /// all keys are inside.
    pub(crate) fn subtrees(&self) -> impl Iterator<Item = (&[u8], u64)> {
        let ends = [&self.first, &self.last].into_iter();
        ends.flat_map(|end| (0..end.len()).map(move |depth| &end[..depth])).map(|prefix| {
            // The digit under which an end cuts through a subtree.
            let cut = |end: &Key, whole: &[u8]| match end.strip_prefix(prefix) {
                Some([digit, rest @ ..]) if rest != whole => {
                    1u64.checked_shl((*digit).into()).unwrap_or(0)
                }
                _ => 0,
            };
            let by_last = cut(&self.last, &[BEYOND]) & cut(&self.last, &[]);
            (prefix, self.digits_after(prefix) & !cut(&self.first, &[]) & !by_last)
        })
    }

    /// The smallest box around the positions in the range.
    pub(crate) fn bounds(&self) -> Bounds {
        let cubes = self.subtrees().filter(|(prefix, _)| prefix.len() < POSITION_DIGITS).flat_map(
            |(prefix, digits)| {
                super::node::digits_descending(digits)
                    .map(|digit| Key::child(prefix, digit).bounds())
            },
        );
        cubes
            .reduce(|all, cube| all.including(cube.min()).including(cube.max()))
            .unwrap_or_else(|| self.first.bounds())
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        [&self.first, &self.last].into_iter().for_each(|end| wire::put_bytes(out, end));
    }

    pub(super) fn parse(fields: &mut Fields<'_>) -> Result<Self, Flaw> {
        let range = Self { first: fields.key()?, last: fields.key()? };
        if range.first <= range.last { Ok(range) } else { Err(Flaw("a run of keys is backwards")) }
    }
}

/// The same keys in ranges that are in order and do not overlap.
pub(crate) fn disjoint(mut ranges: Vec<KeyRange>) -> Vec<KeyRange> {
    ranges.sort();
    ranges.dedup_by(|later, earlier| {
        let overlaps = earlier.overlaps(later);
        if overlaps {
            *earlier = earlier.joined(later);
        }
        overlaps
    });
    ranges
}

/// Whether one of `ranges`, which are [`disjoint`], has `key`.
pub(crate) fn any_contains(ranges: &[KeyRange], key: &Key) -> bool {
    let next = ranges.get(ranges.partition_point(|range| range.last < *key));
    next.is_some_and(|range| range.first <= *key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::format::span::Span;

    #[test]
    fn a_range_agrees_with_its_keys_on_spans_and_bounds() {
        let mut rng = fastrand::Rng::with_seed(1);
        let cube = (0..512).map(|n| Key::of_position([n % 8, n / 8 % 8, n / 64]));
        let mut keys: Vec<Key> = cube.collect();
        keys.sort();
        for _ in 0..300 {
            let first = rng.usize(..keys.len());
            let inside = &keys[first..=rng.usize(first..keys.len())];
            let range =
                KeyRange { first: inside[0].clone(), last: inside[inside.len() - 1].clone() };
            let span = Span::Range(range.clone());
            assert!(keys.iter().all(|key| span.holds(key) == inside.contains(key)));

            let mut positions = inside.iter().map(Key::position);
            let start = positions.next().unwrap();
            assert_eq!(
                range.bounds(),
                positions.fold(Bounds::new(start, start), |b, p| b.including(p))
            );

            let asked = Bounds::around([0; 3].map(|_| rng.i32(-2..10)), rng.u32(..3));
            let touches = inside.iter().any(|key| asked.contains(key.position()));
            assert_eq!(Span::of_bounds(asked).touches(&range), touches);
        }
        assert_eq!(KeyRange::all().bounds(), Bounds::ALL);
        assert!(Span::All.touches(&KeyRange::of_prefix(&keys[7])));
    }
}
