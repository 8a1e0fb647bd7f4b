//! The positions of a layer that a write has changed.

#![cfg_attr(not(feature = "stream"), allow(dead_code, reason = "only streamers read it"))]

use std::collections::HashMap;

use crate::engine::position::Position;

/// A bit for each position, in squares of 8 by 8, since a transaction may change millions.
#[derive(Clone, Debug)]
pub(crate) enum Written {
    Squares(HashMap<Position, u64>),
    /// Which ones is not known.
    Any,
}

impl Default for Written {
    fn default() -> Self {
        Self::Squares(HashMap::new())
    }
}

fn locate([x, y, z]: Position) -> (Position, u64) {
    ([x & !7, y, z & !7], 1 << ((z & 7) * 8 + (x & 7)))
}

impl Written {
    pub(in crate::engine::database) fn insert(&mut self, position: Position) {
        if let (Self::Squares(squares), (square, bit)) = (self, locate(position)) {
            *squares.entry(square).or_default() |= bit;
        }
    }

    pub(in crate::engine::database) fn add(&mut self, more: &Self) {
        match (&mut *self, more) {
            (Self::Squares(own), Self::Squares(more)) => {
                more.iter().for_each(|(&square, bits)| *own.entry(square).or_default() |= bits);
            }
            _ => *self = Self::Any,
        }
    }

    pub(crate) fn contains(&self, position: Position) -> bool {
        let (Self::Squares(squares), (square, bit)) = (self, locate(position)) else { return true };
        squares.get(&square).is_some_and(|bits| bits & bit != 0)
    }

    /// `None` if they are not known.
    pub(crate) fn positions(&self) -> Option<impl Iterator<Item = Position>> {
        let Self::Squares(squares) = self else { return None };
        Some(squares.iter().flat_map(|(&[x, y, z], &bits)| {
            let set = (0..64).filter(move |bit| bits >> bit & 1 == 1);
            set.map(move |bit| [x + bit % 8, y, z + bit / 8])
        }))
    }
}

impl FromIterator<Position> for Written {
    fn from_iter<I: IntoIterator<Item = Position>>(positions: I) -> Self {
        let mut written = Self::default();
        positions.into_iter().for_each(|position| written.insert(position));
        written
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_come_back_from_both_ends_of_the_grid() {
        let mut wanted = vec![[i32::MIN, 0, i32::MAX], [-1, -1, -1], [0, 0, 0], [7, 0, 8]];
        let written: Written = wanted.iter().copied().collect();
        let mut found: Vec<_> = written.positions().unwrap().collect();
        found.sort_unstable();
        wanted.sort_unstable();
        assert_eq!(found, wanted);
        assert!(written.contains([-1, -1, -1]) && !written.contains([-1, 0, -1]));
    }

    #[test]
    fn what_is_not_known_takes_in_everything() {
        let mut written: Written = [[1, 2, 3]].into_iter().collect();
        written.add(&Written::Any);
        assert!(written.contains([9, 9, 9]) && written.positions().is_none());
    }
}
