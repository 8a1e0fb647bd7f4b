//! What it means that one block has become another, before its surroundings are looked at.

use super::kind::{Kind, Matter::*};
use super::{Cause, Circumstances, Class, Verdict, is_among};
use crate::worlds::changes::Verb;
use crate::worlds::contents::minecraft::NAMED_BLOCKS;
use crate::worlds::contents::{Block, Game};

/// Properties that change by themselves, with a neighbour, or in everyday use.
const RESTLESS: &str = "age stage distance snowy moisture level layers lit power powered triggered \
    enabled extended locked attached occupied north east south west up down shape in_wall instrument \
    honey_level leaves berries hatch tilt thickness drag bloom bottom signal_fire has_* slot_* \
    sculk_sensor_phase shrieking crafting *_state ominous hydration tip";
/// Blocks that an upgrade renames.
const RENAMED: [(&str, &str); 8] = [
    ("grass", "short_grass"),
    ("grass_path", "dirt_path"),
    ("chain", "iron_chain"),
    ("sign", "oak_sign"),
    ("wall_sign", "oak_wall_sign"),
    ("stone_slab", "smooth_stone_slab"),
    ("cauldron", "water_cauldron"),
    ("melon_block", "melon"),
];
/// What the games build dungeons of.
const DUNGEON: &str = "cobble mossycobble stair_cobble *sandstonebrick *sandstone_block \
    stair_desert_stone stair_ice";

const NATURAL: Verdict = Verdict { class: Class::Natural, lost: None, made: None };
const EFFECT: Verdict = Verdict { class: Class::Effect, lost: None, made: None };

fn lost(verb: Verb) -> Verdict {
    Verdict { class: Class::Act, lost: Some(verb), made: None }
}

fn made(verb: Verb) -> Verdict {
    Verdict { class: Class::Act, lost: None, made: Some(verb) }
}

pub(in crate::worlds::changes) fn judge(blocks: &[Block; 2], how: &Circumstances) -> Verdict {
    let [old, new] = &blocks.each_ref().map(Kind::of);
    let was_upgraded = how.game == Game::Minecraft && how.versions[0] != how.versions[1];
    let was_floor = how.section < 0 || (how.section == 0 && old.name() == "bedrock");
    if (how.was_deepened && was_floor)
        || (was_upgraded && is_upgrade(old, new, how))
        || (how.is_at_frontier && is_generation(old, new))
    {
        return NATURAL;
    }
    let doubtful = |cause, verdict| Verdict { class: Class::Doubtful(cause), ..verdict };
    match (old.matter, new.matter) {
        (Ignore, _) | (_, Ignore) | (Air, Air) | (Water, Water) | (Fire, Fire) => NATURAL,
        (Flowing, Lava) => made(Verb::Poured),
        (Water | Lava, Flowing) => lost(Verb::Broke),
        (Air | Flowing | Cover | Fire | Passing, Air | Flowing) | (Flowing, Water) => EFFECT,
        (Air, Passing) => NATURAL,
        (Crop, Crop) if old.stem() == new.stem() => {
            // A stem that bears fruit has no age.
            let is_younger = new.age() < old.age() && !new.name().starts_with("attached_");
            if is_younger { lost(Verb::Harvested) } else { NATURAL }
        }
        _ if old.block.name == new.block.name => other_state(old, new),
        _ if old.stem() == new.stem() && is_of_same_mod(old, new) => NATURAL,

        (Earth, Earth) | (Cover | Flower, Cover) | (Water, Ice) | (Ice, Ice) => NATURAL,
        (Ice, Water) | (Lava | Flowing, Cooled) | (Flowing, Ice) => EFFECT,
        (Lava | Flowing, Rock) if new.name() == "stone" => EFFECT,
        (Air | Water | Flowing, Cover | Produce | Leaves) | (Cover, Water | Leaves) => NATURAL,
        (Leaves | Sapling, Leaves) | (Produce, Produce) => NATURAL,
        (Air, Flower) if how.game == Game::Luanti => NATURAL,
        (Made, Made) if is_weathering(old, new) => NATURAL,
        (Farmland, Earth | Loose) => lost(Verb::Trampled),
        (Earth, Farmland) => made(Verb::Built),

        (Air, Water) => doubtful(Cause::Spring, made(Verb::Poured)),
        (Air | Cover | Leaves | Sapling, Log) => doubtful(Cause::Growth, made(Verb::Built)),
        (Leaves, Air | Cover) => doubtful(Cause::Decay, lost(Verb::Broke)),
        (Loose, Air | Water | Flowing) => doubtful(Cause::Fall, lost(Verb::Broke)),
        (_, Loose) if old.is_open() => doubtful(Cause::Landing, made(Verb::Built)),
        _ => replaced(old, new),
    }
}

fn replaced(old: &Kind, new: &Kind) -> Verdict {
    let lost = match old.matter {
        Crop | Produce => Some(Verb::Harvested),
        Water | Lava if new.is_air() => Some(Verb::Broke),
        Passing => None,
        _ => (!old.is_open()).then_some(Verb::Broke),
    };
    let made = match new.matter {
        Fire => Some(Verb::Lit),
        Lava => Some(Verb::Poured),
        // Water runs into a hole by itself.
        Air | Water | Flowing | Cover | Passing => None,
        _ => Some(Verb::Built),
    };
    match (lost, made) {
        (None, None) => EFFECT,
        _ => Verdict { class: Class::Act, lost, made },
    }
}

fn other_state(old: &Kind, new: &Kind) -> Verdict {
    let [before, after] = [&old.block, &new.block];
    let names = before.state.iter().chain(&after.state).map(|(name, _)| name.as_str());
    let is_restless = |name: &str| match name {
        // Villagers open doors. An open gate lets the animals out.
        "open" => !old.name().ends_with("gate"),
        "param2" => old.matter != Made && old.matter != Log,
        _ => is_among(name, RESTLESS),
    };
    match names.filter(|it| before.property(it) != after.property(it)).find(|it| !is_restless(it)) {
        None => NATURAL,
        // A number's data may be the colour of wool, or the wood of a plank.
        Some("data") => replaced(old, new),
        Some(_) => made(Verb::Altered),
    }
}

fn is_of_same_mod(old: &Kind, new: &Kind) -> bool {
    let [old, new] = [old, new].map(|kind| kind.block.name.split_once(':').map(|parts| parts.0));
    old == new
}

fn is_weathering(old: &Kind, new: &Kind) -> bool {
    let (old, new) = (old.name(), new.name());
    (new.contains("mossy") && new.replace("mossy", "") == old)
        || old.strip_suffix("_powder") == Some(new)
}

/// Whether the game may have made this of it, as it loaded an older version's chunk.
fn is_upgrade(old: &Kind, new: &Kind, how: &Circumstances) -> bool {
    if how.versions[0] < NAMED_BLOCKS && NAMED_BLOCKS <= how.versions[1] {
        // Numbers and names cannot be told apart beyond what they are made of.
        old.matter == new.matter && old.matter != Crop
            || [old, new].iter().any(|it| it.matter == Made) && !old.is_open() && !new.is_open()
            || matches!((old.matter, new.matter), (Cover, Made) | (Flower, Cover))
    } else {
        let is_same = old.block.name == new.block.name && old.matter == new.matter;
        (is_same && old.matter != Crop) || RENAMED.contains(&(old.name(), new.name()))
    }
}

/// Whether the caves, ores, trees and dungeons of new land next door may have made this of it.
fn is_generation(old: &Kind, new: &Kind) -> bool {
    let is_ground = |it: &Kind| matches!(it.matter, Earth | Ice | Loose | Rock);
    let is_wild =
        |it: &Kind| is_ground(it) || matches!(it.matter, Air | Cover | Flower | Flowing | Leaves);
    match new.matter {
        Water | Lava => is_ground(old),
        Log | Produce => is_wild(old),
        _ if is_among(new.name(), DUNGEON) => is_ground(old),
        _ => is_wild(new) && (is_wild(old) || old.matter == Water),
    }
}
