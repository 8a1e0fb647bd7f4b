//! Joins patches that lie together into places.

use std::collections::{BTreeMap, HashSet};

use super::patch::{Patch, Patches, Tally};
use super::rules::{Cause, Class};
use super::step::Step;
use super::{Place, Verb, containers, words};
use crate::{Bounds, Position};

/// Deeds this far apart, in blocks, are of one place. No more than a section's side can be found.
const NEAR: i64 = 16;
/// What has flowed or fallen belongs to what it all but touches.
const TOUCHING: i64 = 2;
/// How many sections above a heap of sand its origin is looked for.
const LONGEST_FALL: i32 = 8;

type Key = (Position, Class);
type ByKey = BTreeMap<Key, Patch>;

pub(super) fn gather(patches: Patches, step: &Step, step_index: usize, all: bool) -> Vec<Place> {
    let mut patches = patches.0;
    let explained = explained(&patches);
    let settled = |key: &Key| match key.1 {
        Class::Doubtful(_) if !explained.contains(key) => Class::Act,
        Class::Doubtful(_) | Class::Explained(_) => Class::Effect,
        class => class,
    };
    let mut starts = Vec::from_iter(patches.keys().copied());
    starts.retain(|key| all || matches!(settled(key), Class::Act | Class::Removed));
    // Deeds first, so that they gather their effects.
    starts.sort_by_key(settled);

    let mut places = Vec::new();
    for start in starts {
        let mut members = Vec::from_iter(patches.remove(&start).map(|patch| (start, patch)));
        let is_of_deeds = settled(&start) == Class::Act;
        let mut next = 0;
        while let Some((key, patch)) = members.get(next) {
            let joins = |(other_key, other): &(&Key, &Patch)| {
                let reach = match (settled(key), settled(other_key)) {
                    (Class::Act, Class::Effect) | (Class::Effect, Class::Act) => TOUCHING,
                    (Class::Effect, Class::Effect) if is_of_deeds => TOUCHING,
                    (Class::Effect | Class::Natural, Class::Effect | Class::Natural)
                        if !is_of_deeds =>
                    {
                        NEAR
                    }
                    (one, other) if one == other => NEAR,
                    _ => return false,
                };
                gaps(patch.bounds, other.bounds).iter().all(|&gap| gap <= reach)
            };
            let joining = Vec::from_iter(around(&patches, key.0).filter(joins).map(|it| *it.0));
            members.extend(joining.iter().filter_map(|key| patches.remove_entry(key)));
            next += 1;
        }
        let members = members.into_iter().map(|(key, patch)| (settled(&key), patch));
        places.extend(place(members.collect(), step, step_index, all));
    }
    places
}

fn in_section(patches: &ByKey, section: Position) -> impl Iterator<Item = (&Key, &Patch)> {
    patches.range((section, Class::Act)..).take_while(move |(key, _)| key.0 == section)
}

fn around(patches: &ByKey, [x, y, z]: Position) -> impl Iterator<Item = (&Key, &Patch)> {
    (0..27)
        .flat_map(move |n| in_section(patches, [x + n % 3 - 1, y + n / 3 % 3 - 1, z + n / 9 - 1]))
}

/// Along each axis: 1 between boxes that touch, and at most 0 where they overlap.
fn gaps(one: Bounds, other: Bounds) -> [i64; 3] {
    std::array::from_fn(|axis| {
        let (low, high) =
            (one.min()[axis].max(other.min()[axis]), one.max()[axis].min(other.max()[axis]));
        i64::from(low) - i64::from(high)
    })
}

/// The doubtful patches whose natural cause lies in another section.
fn explained(patches: &ByKey) -> HashSet<Key> {
    let mut explained = HashSet::new();
    let is_spreading =
        |key: &&Key| matches!(key.1, Class::Explained(Cause::Spring | Cause::Growth));
    let mut open = Vec::from_iter(patches.keys().filter(is_spreading).copied());
    while let Some(key @ (_, Class::Explained(cause) | Class::Doubtful(cause))) = open.pop() {
        for (other_key, other) in around(patches, key.0) {
            let touches = gaps(patches[&key].bounds, other.bounds).iter().all(|&gap| gap <= 1);
            if other_key.1 == Class::Doubtful(cause) && touches && explained.insert(*other_key) {
                open.push(*other_key);
            }
        }
    }
    let size = |patch: &Patch| patch.by_itself.values().sum::<u64>();
    for (key, heap) in patches.iter().filter(|(key, _)| key.1 == Class::Doubtful(Cause::Landing)) {
        let [x, y, z] = key.0;
        for (above_key, above) in
            (y..=y + LONGEST_FALL).flat_map(|y| in_section(patches, [x, y, z]))
        {
            let [across, _, along] = gaps(heap.bounds, above.bounds);
            let has_fallen = match above_key.1 {
                Class::Explained(Cause::Fall) => true,
                // A pit is not explained by a few blocks that have landed somewhere below it.
                Class::Doubtful(Cause::Fall) => above_key.0[1] > y && size(above) <= 2 * size(heap),
                _ => false,
            };
            if has_fallen && across <= 0 && along <= 0 {
                explained.extend([*key, *above_key]);
            }
        }
    }
    explained
}

/// `None` if nothing is left to tell of it.
fn place(members: Vec<(Class, Patch)>, step: &Step, step_index: usize, all: bool) -> Option<Place> {
    let is_told = |class| matches!(class, Class::Act | Class::Removed | Class::New);
    let harm = |(class, patch): &&(Class, Patch)| {
        let mut deeds = patch.deeds.clone();
        containers::add_deeds(patch.flows.clone(), &mut deeds);
        is_told(*class).then(|| words::harm(&words::deeds(deeds)))
    };
    let worst = &members.iter().rev().max_by_key(harm)?.1;
    let robbed = worst.containers.iter().find(|it| it.after.len() < it.before.len());
    let (position, mut bounds) = (robbed.map_or(worst.position, |it| it.position), worst.bounds);

    let (mut tally, mut flows) = (Tally::new(), Vec::new());
    let (mut containers, mut entities, mut sources) = (Vec::new(), Vec::new(), Vec::new());
    for (class, patch) in members {
        bounds = bounds.including(patch.bounds.min()).including(patch.bounds.max());
        if is_told(class) || all {
            for (key, count) in if is_told(class) { patch.deeds } else { patch.by_itself } {
                *tally.entry(key).or_default() += count;
            }
            flows.extend(patch.flows);
            containers.extend(patch.containers);
            entities.extend(patch.entities);
            sources.extend(patch.source);
        }
    }
    containers::add_deeds(flows, &mut tally);
    tally.retain(|(verb, _), _| all || *verb != Verb::Changed);
    containers.sort_by_key(|container| container.position);
    sources.sort_unstable();
    let ([from, to], deeds) = (step.moments(), words::deeds(tally));
    (!deeds.is_empty()).then(|| Place {
        position,
        min: bounds.min(),
        max: bounds.max(),
        from,
        to,
        harm: words::harm(&deeds),
        summary: words::summary(&deeds, &entities),
        deeds,
        containers,
        entities,
        step: step_index,
        sources,
    })
}
