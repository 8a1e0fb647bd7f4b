//! Makes one chunk of two: an earlier version within a box of blocks, and the present one around it.

use std::collections::HashMap;

use super::{
    CELLS, Entity, Game, Grid, Result, Unreadable, luanti, minecraft, origin_of, place_of,
};
use crate::{Bounds, Position};

/// Pairs are in this order throughout.
pub(crate) const THEN: usize = 0;
pub(crate) const NOW: usize = 1;

pub(crate) struct Cut<'a> {
    /// In blocks.
    pub area: Bounds,
    /// Whether an entity within the area, [`THEN`] or [`NOW`], is outside it at the other moment.
    /// Such a one is left where it is now, so that it is neither lost nor there twice.
    pub has_crossed: &'a mut dyn FnMut(usize, &Entity) -> bool,
}

pub(crate) struct Spliced {
    pub payload: Vec<u8>,
    /// How many blocks are other than they were.
    pub blocks: u64,
}

pub(crate) enum Refusal {
    Unreadable(Unreadable),
    /// The game upgrades a chunk as a whole, so it would misread parts of two versions.
    Versions([i32; 2]),
}

impl From<Unreadable> for Refusal {
    fn from(cause: Unreadable) -> Self {
        Self::Unreadable(cause)
    }
}

/// `None` if nothing differs within the area.
pub(crate) type Outcome = Result<Option<Spliced>, Refusal>;

impl Cut<'_> {
    pub fn terrain(&mut self, game: Game, chunk: Position, payloads: [&[u8]; 2]) -> Outcome {
        match game {
            Game::Minecraft => minecraft::splice::terrain(self, chunk, payloads),
            Game::Luanti => luanti::splice::block(self, origin_of(chunk)?, payloads),
        }
    }

    /// For each cell of the section at `origin`, whether it lies within the area.
    pub(super) fn mask(&self, origin: Position) -> Vec<bool> {
        let at = |cell| std::array::from_fn(|axis| origin[axis] + place_of(cell)[axis] as i32);
        (0..CELLS).map(|cell| self.area.contains(at(cell))).collect()
    }

    /// `riders` starts with the entity that carries the others.
    pub(super) fn takes(&mut self, side: usize, riders: &[Entity]) -> bool {
        riders.first().is_some_and(|first| self.area.contains(first.position))
            && !riders.iter().any(|rider| (self.has_crossed)(side, rider))
    }
}

pub(super) fn count_differing([then, now]: &[Grid; 2], mask: &[bool]) -> u64 {
    let mut known = HashMap::new();
    let differs = |&cell: &usize| {
        let compare = || then.at(cell).to_block() != now.at(cell).to_block();
        mask[cell] && *known.entry((then.cells[cell], now.cells[cell])).or_insert_with(compare)
    };
    (0..CELLS).filter(differs).count() as u64
}

/// What is not `taken` of the present list, and what is of the earlier. `None` if that changes nothing.
pub(super) fn splice_lists<T: Ord>(
    [then, now]: [Vec<T>; 2],
    mut taken: impl FnMut(usize, &T) -> bool,
) -> Option<Vec<T>> {
    let mut coming = Vec::from_iter(then.into_iter().filter(|it| taken(THEN, it)));
    let (mut going, mut staying): (Vec<_>, Vec<_>) = now.into_iter().partition(|it| taken(NOW, it));
    coming.sort();
    going.sort();
    (coming != going).then(|| {
        staying.extend(coming);
        staying
    })
}
