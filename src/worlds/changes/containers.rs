//! What has gone into and out of containers, and what signs say.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::patch::{Patches, Tally};
use super::rules::{Class, base_name};
use super::step::{Failure, on_both};
use super::{ChangesOptions, ContainerChange, Item, Verb};
use crate::worlds::contents::{BlockEntity, Terrain, cell_at};

/// What makes two stacks the same thing: their name, and a hash of the rest.
type Identity = (String, u64);

/// How many more of an item one container has.
#[derive(Clone)]
pub(super) struct Flow {
    identity: Identity,
    more: i64,
    /// Such a container passes its items on by itself.
    is_of_hopper: bool,
}

pub(super) fn compare(
    sides: [&Terrain; 2],
    options: &ChangesOptions,
    patches: &mut Patches,
) -> Result<(), Failure> {
    let mut by_position = BTreeMap::<_, [BlockEntity; 2]>::new();
    for (side, all) in on_both(sides, Terrain::block_entities)?.into_iter().enumerate() {
        for entity in all.into_iter().filter(|it| options.area.contains(it.position)) {
            let position = entity.position;
            by_position.entry(position).or_default()[side] = entity;
        }
    }
    let mut sections = HashMap::new();
    for (position, [old, new]) in by_position {
        let was_opened = old.has_loot && !new.has_loot;
        if old.items == new.items && old.text == new.text && !was_opened {
            continue;
        }
        let [old_name, new_name] = match sections.entry(position[1] >> 4) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(on_both(sides, |side| side.grid(position[1] >> 4))?),
        }
        .each_ref()
        .map(|grid| grid.at(cell_at(position.map(|axis| axis as usize))).name.to_string());
        let is_new = old.items.is_empty() && old.text.is_empty() && !old.has_loot;
        let is_still_there = old_name == new_name;
        let change = ContainerChange {
            position,
            name: if is_new { new_name } else { old_name },
            before: old.items,
            after: new.items,
            text_before: old.text,
            text_after: new.text,
        };
        let was_upgraded = sides[0].version != sides[1].version;
        let flows = flows(&change.name, [&change.before, &change.after], was_upgraded);
        if flows.is_empty() && change.text_before == change.text_after && !was_opened {
            continue;
        }
        if has_only_cooked(&change) {
            if options.all {
                let patch = patches.at(position, Class::Natural);
                patch.count(Verb::Changed, &change.name, 1);
                patch.containers.push(change);
            }
            continue;
        }
        let patch = patches.at(position, Class::Act);
        if is_still_there && change.text_before != change.text_after {
            patch.count(Verb::Rewrote, &change.name, 1);
        }
        // Its loot is made as it is opened, so nobody has stored that.
        match was_opened {
            true => patch.count(Verb::Opened, &change.name, 1),
            false => patch.flows.extend(flows),
        }
        patch.containers.push(change);
    }
    Ok(())
}

/// Which slot an item lies in does not count.
pub(super) fn flows(container: &str, sides: [&[Item]; 2], was_upgraded: bool) -> Vec<Flow> {
    // An upgrade may rename an item and recast its details, but leaves it where it is.
    let places = sides.map(|items| BTreeSet::from_iter(items.iter().map(|it| (it.slot, it.count))));
    let mut flows = BTreeMap::new();
    for (side, sign) in [(0, -1), (1, 1)] {
        let stays = |it: &Item| was_upgraded && places[1 - side].contains(&(it.slot, it.count));
        let mut open = Vec::from_iter(sides[side].iter().filter(|item| !stays(item)));
        while let Some(item) = open.pop() {
            let identity = (item.name.clone(), if was_upgraded { 0 } else { item.details });
            *flows.entry(identity).or_default() += sign * i64::from(item.count);
            open.extend(&item.contents);
        }
    }
    let is_of_hopper = base_name(container).starts_with("hopper") || container == "154";
    flows.retain(|_, more| *more != 0);
    flows.into_iter().map(|(identity, more)| Flow { identity, more, is_of_hopper }).collect()
}

/// Whether a furnace's product accounts for what has gone from its other slots.
fn has_only_cooked(change: &ContainerChange) -> bool {
    let name = base_name(&change.name);
    if name.ends_with("campfire") {
        return true;
    } else if !(name.contains("furnace") || matches!(name, "smoker" | "61" | "62")) {
        return false;
    }
    // Luanti has a list for each, and Minecraft a slot.
    let [raw, fuel, product] = [("src", 0), ("fuel", 1), ("dst", 2)].map(|(list, slot)| {
        let is_it = |it: &&Item| it.list == list || (it.list == "Items" && it.slot == Some(slot));
        let sum =
            |items: &[Item]| items.iter().filter(is_it).map(|it| i64::from(it.count)).sum::<i64>();
        sum(&change.after) - sum(&change.before)
    });
    // The poorest fuels take four pieces for one product, and one more may be burning.
    product >= 0 && -raw <= product && -fuel <= 4 * product + 1 && (product > 0 || fuel < 0)
}

/// What one container of a place has lost and another has gained was moved, not taken.
pub(super) fn add_deeds(flows: Vec<Flow>, deeds: &mut Tally) {
    let mut sums = HashMap::<_, [u64; 3]>::new();
    for Flow { identity, more, is_of_hopper } in flows {
        let sum = if more > 0 { 2 } else { usize::from(is_of_hopper) };
        sums.entry(identity).or_default()[sum] += more.unsigned_abs();
    }
    for ((name, _), [lost, lost_by_hoppers, gained]) in sums {
        let passed_on = lost_by_hoppers.min(gained);
        let (lost, gained) = (lost + lost_by_hoppers - passed_on, gained - passed_on);
        let moved = lost.min(gained);
        let counts = [
            (Verb::Took, lost - moved),
            (Verb::Moved, moved),
            (Verb::Stored, gained - moved),
            (Verb::Changed, passed_on),
        ];
        for (verb, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
            *deeds.entry((verb, name.clone())).or_default() += count;
        }
    }
}
