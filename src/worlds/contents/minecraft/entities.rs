//! Entities, and the block entities that hold a chest's items or a sign's text.

use super::items::add_items;
use super::text;
use crate::Position;
use crate::interop::nbt::{Compound, Value};
use crate::worlds::contents::{BlockEntity, Entity, Item};

const MAX_RIDERS_DEPTH: usize = 16;
/// These name items that nobody can take out: trades, what a spawner makes, a vault's show.
#[rustfmt::skip]
const NOT_HELD: [&str; 16] = [
    "Offers", "Passengers", "Riding", "SpawnData", "SpawnPotentials", "spawn_data", "config",
    "normal_config", "ominous_config", "shared_data", "server_data", "Brain", "Attributes",
    "attributes", "Bees", "bees",
];

/// Where a block entity or a tick lies. As in the game, only its place within the chunk counts.
pub(crate) fn block_position(fields: Compound, origin: Position) -> Option<Position> {
    let [x, y, z] = fields.pick(["x", "y", "z"]).map(|it| i32::try_from(it?.integer()?).ok());
    Some([origin[0] + (x? & 15), y?, origin[2] + (z? & 15)])
}

pub(super) fn block_entity(fields: Compound, origin: Position) -> Option<BlockEntity> {
    let [loot, front, back, old_lines @ ..] = (fields.clone()).pick([
        "LootTable",
        "front_text",
        "back_text",
        "Text1",
        "Text2",
        "Text3",
        "Text4",
    ]);
    let sides = [front, back].into_iter().filter_map(|side| side?.get("messages"));
    let lines = sides.flat_map(Value::elements).chain(old_lines.into_iter().flatten());
    let mut text: Vec<_> = lines.map(text::plain).collect();
    while text.pop_if(|line| line.is_empty()).is_some() {}
    let position = block_position(fields.clone(), origin)?;
    Some(BlockEntity { position, items: items_of(fields), text, has_loot: loot.is_some() })
}

fn items_of(holder: Compound) -> Vec<Item> {
    let mut items = Vec::new();
    for (name, value) in holder.filter(|field| NOT_HELD.iter().all(|it| it.as_bytes() != field.0)) {
        add_items(name, value, None, 0, &mut items);
    }
    items
}

pub(crate) fn add_with_riders(value: Value, version: i32, depth: usize, all: &mut Vec<Entity>) {
    let Some(fields) = value.compound().filter(|_| depth < MAX_RIDERS_DEPTH) else { return };
    all.extend(entity(fields.clone(), version));
    let [riders, mount] = fields.pick(["Passengers", "Riding"]);
    for other in riders.into_iter().flat_map(Value::elements).chain(mount) {
        add_with_riders(other, version, depth + 1, all);
    }
}

fn entity(fields: Compound, version: i32) -> Option<Entity> {
    #[rustfmt::skip]
    let [name, position, id, high, low, label, persistent, breeds, jockey, in_ground, bucket] =
        fields.clone().pick([
            "id", "Pos", "UUID", "UUIDMost", "UUIDLeast", "CustomName", "PersistenceRequired",
            "InLove", "IsChickenJockey", "inGround", "FromBucket",
        ]);
    let name = name?.string()?.into_owned();
    let mut axes = position?.elements().map(|axis| Some(axis.float()?.floor() as i32));
    let position = [axes.next()??, axes.next()??, axes.next()??];
    let join = |id: u128, part: i32| id << 32 | u128::from(part as u32);
    let id = id.filter(|id| id.ints().len() == 4).map(|id| id.ints().fold(0, join));
    let half = |half: Option<Value>| Some(u128::from(half?.integer()? as u64));
    let id = id.or_else(|| Some(half(high)? << 64 | half(low)?));
    let label = label.map(text::plain).filter(|label| !label.is_empty());

    let is_set = |flag: Option<Value>| flag.and_then(Value::integer).is_some_and(|it| it != 0);
    let is_modded = name.contains(':') && !name.starts_with("minecraft:");
    let despawns = if is_set(persistent) || is_set(bucket) {
        Some(false)
    } else if is_set(jockey) || in_ground.is_some() {
        Some(true)
    } else if label.is_some() && persistent.is_some() {
        Some(false)
    } else {
        // Of a mod's mobs, those that can be bred are the animals.
        (is_modded && persistent.is_some()).then_some(breeds.is_none())
    };
    Some(Entity { name, id, position, label, items: items_of(fields), despawns, version })
}
