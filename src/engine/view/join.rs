//! Two walks side by side, where either may have gaps.

use std::cmp::Ordering;
use std::iter::Peekable;

use crate::engine::error::{Error, Result};
use crate::engine::format::key::Key;
use crate::engine::region::cursor::{Gap, Step};

/// What one side has under a key.
#[derive(Clone)]
pub(crate) enum Seen<T> {
    Here(T),
    Absent,
    /// The key lies in a gap.
    Unknown(Error),
}

impl<T> Seen<T> {
    pub(crate) fn of(found: Result<Option<T>>) -> Self {
        found.map_or_else(Self::Unknown, |found| found.map_or(Self::Absent, Self::Here))
    }

    pub(crate) fn known(self) -> Result<Option<T>> {
        match self {
            Self::Here(found) => Ok(Some(found)),
            Self::Absent => Ok(None),
            Self::Unknown(error) => Err(error),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Left,
    Right,
}

pub(crate) enum Joined<A, B> {
    Key(Key, Seen<A>, Seen<B>),
    Gap(Side, Gap),
}

struct Walk<I: Iterator> {
    steps: Peekable<I>,
    /// Those that it has passed, and that may reach further.
    gaps: Vec<Gap>,
}

impl<T, I: Iterator<Item = Step<T>>> Walk<I> {
    /// Where the next step is. A gap comes before a key at its start.
    fn place<'a>(&'a mut self) -> Option<(&'a Key, bool)>
    where
        T: 'a,
    {
        Some(match self.steps.peek()? {
            Ok((key, _)) => (key, true),
            Err(gap) => (&gap.range.first, false),
        })
    }

    fn without(&mut self, key: &Key) -> Seen<T> {
        // Keys come in order, so a gap that ends before this one is of no more use.
        self.gaps.retain(|gap| gap.range.last >= *key);
        let gap = self.gaps.iter().find(|gap| gap.range.contains(key));
        gap.map_or(Seen::Absent, |gap| Seen::Unknown(gap.error.clone()))
    }

    fn take(&mut self) -> Option<Step<T>> {
        Some(self.steps.next()?.inspect_err(|gap| self.gaps.push(gap.clone())))
    }
}

pub(crate) fn join<A, B>(
    left: impl Iterator<Item = Step<A>>,
    right: impl Iterator<Item = Step<B>>,
) -> impl Iterator<Item = Joined<A, B>> {
    let mut left = Walk { steps: left.peekable(), gaps: Vec::new() };
    let mut right = Walk { steps: right.peekable(), gaps: Vec::new() };
    std::iter::from_fn(move || {
        let order = match (left.place(), right.place()) {
            (Some(left), Some(right)) => left.cmp(&right),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        };
        if order.is_gt() {
            return Some(match right.take()? {
                Ok((key, found)) => Joined::Key(key.clone(), left.without(&key), Seen::Here(found)),
                Err(gap) => Joined::Gap(Side::Right, gap),
            });
        }
        Some(match left.take()? {
            Ok((key, found)) => {
                let other = match order.is_eq().then(|| right.take()).flatten() {
                    Some(Ok((_, other))) => Seen::Here(other),
                    _ => right.without(&key),
                };
                Joined::Key(key, Seen::Here(found), other)
            }
            Err(gap) => Joined::Gap(Side::Left, gap),
        })
    })
}

/// `upper`, where `None` is a removal, over `lower`. A gap in `upper` hides what is below it.
pub(crate) fn overlay<T>(
    upper: impl Iterator<Item = Step<Option<T>>>,
    lower: impl Iterator<Item = Step<T>>,
) -> impl Iterator<Item = Step<T>> {
    join(upper, lower).filter_map(|joined| match joined {
        Joined::Key(key, Seen::Here(Some(found)), _)
        | Joined::Key(key, Seen::Absent, Seen::Here(found)) => Some(Ok((key, found))),
        Joined::Key(..) => None,
        Joined::Gap(_, gap) => Some(Err(gap)),
    })
}

/// `walk` with these gaps laid over it.
pub(crate) fn with_gaps<T>(
    mut gaps: Vec<Gap>,
    walk: impl Iterator<Item = Step<T>>,
) -> impl Iterator<Item = Step<T>> {
    gaps.sort_by(|a, b| a.range.cmp(&b.range));
    overlay(gaps.into_iter().map(Err), walk)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;
    use crate::engine::format::range::KeyRange;
    use crate::engine::region::fixture::key;

    fn gap<T>(first: i32, last: i32) -> Step<T> {
        let range = KeyRange { first: key(first), last: key(last) };
        Err(Gap { range, error: Error::new(ErrorKind::Damaged, "ruined") })
    }

    #[test]
    fn a_key_in_the_other_sides_gap_is_unknown_there_and_never_absent() {
        let left = (0..6).map(|x| Ok((key(x), ())));
        let right = [gap(1, 4), Ok((key(2), ()))];
        let seen = join(left, right.into_iter()).map(|joined| match joined {
            Joined::Key(_, _, Seen::Here(())) => "here",
            Joined::Key(_, _, Seen::Absent) => "absent",
            Joined::Key(_, _, Seen::Unknown(_)) => "unknown",
            Joined::Gap(..) => "gap",
        });
        assert!(seen.eq(["absent", "gap", "unknown", "here", "unknown", "unknown", "absent"]));
    }

    #[test]
    fn a_removal_or_a_gap_above_hides_what_is_below() {
        let upper = [Ok((key(0), Some("new"))), Ok((key(1), None)), gap(2, 3)];
        let lower = (0..5).map(|x| Ok((key(x), "old")));
        let steps = overlay(upper.into_iter(), lower).map(|step| step.ok());
        assert!(steps.eq([Some((key(0), "new")), None, Some((key(4), "old"))]));
    }
}
