//! Finds the entities that have gone into or out of the area since the checkpoint.

use std::collections::{BTreeSet, HashMap};

use super::sides::{Sides, in_reading_order};
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::names::Area;
use crate::interop::mirror::dimension::split;
use crate::interop::mirror::rollback::ChunkChange;
use crate::worlds::contents::splice::{NOW, THEN};
use crate::worlds::contents::{Entity, Game, entities_in};
use crate::{Bounds, ErrorKind, Position};

/// How far an entity is looked for, in chunks. Luanti's have no ids, and are paired no further.
fn reach(game: Game) -> [i32; 3] {
    if game == Game::Luanti { [4, 2, 4] } else { [16, 0, 16] }
}

/// A side, and what tells an entity of that side from others.
type Key = (usize, Option<u128>, Position, String);

/// With how many there are of each.
pub(super) struct Crossings(HashMap<Key, usize>);

impl Crossings {
    pub fn find(
        game: Game,
        area: Bounds,
        changes: &[ChunkChange],
        sides: &mut Sides,
    ) -> Result<Self> {
        let (mut inhabited, [across, up, _]) = (BTreeSet::new(), reach(game));
        for ChunkChange { layer, position, .. } in in_reading_order(changes) {
            let may_have = split(layer).1 != "poi";
            if may_have && entities(game, sides, layer, *position)?.iter().any(|it| !it.is_empty())
            {
                inhabited.insert((&**layer, *position));
            }
        }
        let mut around = BTreeSet::new();
        for (layer, [x, y, z]) in inhabited {
            let span =
                |middle: i32, reach| middle.saturating_sub(reach)..=middle.saturating_add(reach);
            for (x, y) in span(x, across).flat_map(|x| span(y, up).map(move |y| (x, y))) {
                around.extend(span(z, across).map(|z| (layer, Area::of([x, y, z]).0, [x, y, z])));
            }
        }
        let [mut then, mut now] = [Vec::new(), Vec::new()];
        for (layer, _, position) in around {
            let [earlier, present] = entities(game, sides, layer, position)?;
            then.extend(earlier);
            now.extend(present);
        }
        let mut crossings = HashMap::new();
        for (old, new) in then.iter().zip(Entity::successors(&then, &now)) {
            let Some(new) = new.map(|index| &now[index]) else { continue };
            if area.contains(old.position) != area.contains(new.position) {
                *crossings.entry(key(THEN, old)).or_default() += 1;
                *crossings.entry(key(NOW, new)).or_default() += 1;
            }
        }
        Ok(Self(crossings))
    }

    /// Whether this is one of them. Of several that are alike, only as many are as have crossed.
    pub fn take(&mut self, side: usize, entity: &Entity) -> bool {
        let left = self.0.get_mut(&key(side, entity)).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    }
}

fn key(side: usize, entity: &Entity) -> Key {
    (side, entity.id, entity.position, entity.name.clone())
}

/// None of a chunk that cannot be read. One within the area is named when its turn comes.
fn entities(
    game: Game,
    sides: &mut Sides,
    layer: &str,
    position: Position,
) -> Result<[Vec<Entity>; 2]> {
    let then = sides.then(layer, position).map(|then| then.map(|chunk| chunk.to_vec()));
    let [then, now] = [then, sides.now(layer, position)].map(|payload| match payload {
        Err(InteropError::Damaged { .. }) => Ok(Vec::new()),
        Err(InteropError::Database(error)) if error.kind() == ErrorKind::Damaged => Ok(Vec::new()),
        payload => {
            payload.map(|it| it.and_then(|it| entities_in(game, &it).ok()).unwrap_or_default())
        }
    });
    Ok([then?, now?])
}
