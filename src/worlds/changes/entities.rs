//! Tells entities that were killed from those that wandered off or despawned.

use std::collections::{HashMap, HashSet};

use super::patch::Patches;
use super::rules::{self, Class, base_name};
use super::{ChangesOptions, ContainerChange, EntityChange, Verb, containers};
use crate::worlds::contents::Entity;

/// The entities of all chunks that differ.
#[derive(Default)]
pub(super) struct Sightings {
    pub before: Vec<Entity>,
    pub after: Vec<Entity>,
    /// The ids of those that are in another dimension afterwards, or with a player.
    pub elsewhere: HashSet<u128>,
}

impl Sightings {
    pub fn new(before: Vec<Entity>, after: Vec<Entity>) -> Self {
        Self { before, after, elsewhere: HashSet::new() }
    }

    pub fn extend(&mut self, more: Self) {
        self.before.extend(more.before);
        self.after.extend(more.after);
    }

    pub fn has_missing(&self) -> bool {
        let successors = Entity::successors(&self.before, &self.after);
        self.before.iter().zip(successors).any(|(old, new)| new.is_none() && !rules::despawns(old))
    }
}

pub(super) fn compare(sightings: Sightings, options: &ChangesOptions, patches: &mut Patches) {
    let Sightings { before, after, elsewhere } = sightings;
    let mut newcomers: HashMap<_, _> = after.iter().enumerate().collect();
    let mut changes = Vec::new();
    for (old, new) in before.iter().zip(Entity::successors(&before, &after)) {
        let new = new.and_then(|index| newcomers.remove(&index));
        let has_left = old.id.is_some_and(|id| elsewhere.contains(&id));
        let is_killed = new.is_none() && !has_left && !rules::despawns(old);
        if is_killed {
            changes.push((Verb::Killed, old));
        } else if new.is_none_or(|new| new.position != old.position) {
            changes.push((Verb::Changed, old));
        }
        if (is_killed || new.is_some()) && options.area.contains(old.position) {
            compare_items(old, new, patches);
        }
    }
    for new in (0..after.len()).filter_map(|index| newcomers.get(&index)) {
        let is_summoned = matches!(base_name(&new.name), "wither" | "WitherBoss");
        changes.push((if is_summoned { Verb::Summoned } else { Verb::Changed }, new));
    }
    for (verb, Entity { name, label, position, .. }) in changes {
        if options.area.contains(*position) && (options.all || verb != Verb::Changed) {
            let patch = patches
                .at(*position, if verb == Verb::Changed { Class::Natural } else { Class::Act });
            patch.count(verb, name, 1);
            let (name, label) = (name.clone(), label.clone());
            patch.entities.push(EntityChange { verb, name, label, position: *position });
        }
    }
}

fn compare_items(old: &Entity, new: Option<&Entity>, patches: &mut Patches) {
    let after = new.map_or(&[][..], |new| &new.items);
    if old.items == after || !rules::keeps_items(old) {
        return;
    }
    let was_upgraded = new.is_some_and(|new| new.version != old.version);
    let flows = containers::flows(&old.name, [&old.items, after], was_upgraded);
    if !flows.is_empty() {
        let patch = patches.at(old.position, Class::Act);
        patch.flows.extend(flows);
        patch.containers.push(ContainerChange {
            position: old.position,
            name: old.name.clone(),
            before: old.items.clone(),
            after: after.into(),
            ..ContainerChange::default()
        });
    }
}
