//! Entities, and which of two moments are the same one.

use std::collections::HashMap;

use super::Item;
use crate::Position;

/// Entities without ids are paired within cubes of these sides and their neighbours, nearest first.
const PAIRING_SIDES: [i32; 4] = [1, 4, 16, 64];

/// An animal, a vehicle, a dropped item or the like.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entity {
    pub name: String,
    /// Luanti's have none.
    pub id: Option<u128>,
    pub position: Position,
    /// The name that a player gave it.
    pub label: Option<String>,
    pub items: Vec<Item>,
    /// Whether the game removes it by itself; `None` if only its name can tell.
    pub despawns: Option<bool>,
    /// Of the chunk that it was saved in.
    pub version: i32,
}

impl Entity {
    /// For each of `before`, its place in `after`. One without an id is taken for a nearby one of
    /// its name and label.
    pub fn successors(before: &[Self], after: &[Self]) -> Vec<Option<usize>> {
        let mut by_id = HashMap::new();
        by_id.extend(after.iter().enumerate().filter_map(|(index, it)| Some((it.id?, index))));
        let mut found = Vec::from_iter(before.iter().map(|it| by_id.get(&it.id?).copied()));
        let mut free = Vec::from_iter((0..after.len()).filter(|&index| after[index].id.is_none()));
        for side in PAIRING_SIDES {
            let cube_of =
                |entity: &Self| entity.position.map(|axis| i64::from(axis.div_euclid(side)));
            let mut cubes = HashMap::<_, Vec<_>>::new();
            for index in free {
                let new = &after[index];
                cubes.entry((&new.name, &new.label, cube_of(new))).or_default().push(index);
            }
            // Its own cube comes first, for all of them.
            for n in 0..27 {
                let offset = [n % 3, n / 3 % 3, n / 9].map(|step| [0, 1, -1][step]);
                let open =
                    before.iter().zip(&mut found).filter(|it| it.0.id.is_none() && it.1.is_none());
                for (old, found) in open {
                    let cube = std::array::from_fn(|axis| cube_of(old)[axis] + offset[axis]);
                    *found = cubes.get_mut(&(&old.name, &old.label, cube)).and_then(Vec::pop);
                }
            }
            free = cubes.into_values().flatten().collect();
            free.sort_unstable();
        }
        found
    }
}
