//! Items, as they were stored before 1.20.5 and since.

use super::text;
use crate::engine::hash::{xxh3_64, xxh3_64_with_seed};
use crate::interop::nbt::{Compound, Value};
use crate::worlds::contents::Item;

/// Of boxes within boxes, and of the compounds in which mods keep their inventories.
const MAX_DEPTH: usize = 8;
/// What changes as an item is used, and what is listed as its contents.
#[rustfmt::skip]
const NOT_DETAILS: [&str; 7] = [
    "Damage", "minecraft:damage", "RepairCost", "minecraft:repair_cost", "Items",
    "minecraft:container", "minecraft:bundle_contents",
];

impl Item {
    /// The items in a field of `holder`, be that one item, a list or a compound of them.
    pub(crate) fn all_in(holder: Compound, list: &str) -> Vec<Self> {
        let mut items = Vec::new();
        if let Some(value) = holder.get(list) {
            add_items(list.as_bytes(), value, None, 0, &mut items);
        }
        items
    }
}

/// Finds items by their shape, since each mod has its own names for where it keeps them.
pub(super) fn add_items(
    list: &[u8],
    value: Value,
    slot: Option<i32>,
    depth: usize,
    items: &mut Vec<Item>,
) {
    if depth > MAX_DEPTH {
        return;
    }
    for (index, element) in (0..).zip(value.elements()) {
        add_items(list, element, Some(index), depth + 1, items);
    }
    let Some(fields) = value.compound() else { return };
    let [id, count, old_count, own_slot, box_slot, components, tag, damage] = (fields.clone())
        .pick(["id", "count", "Count", "Slot", "slot", "components", "tag", "Damage"]);
    let own_slot = own_slot.or(box_slot).and_then(Value::integer).map(|slot| slot as i32);
    // A stack of one need not state its count.
    let is_bare = || fields.clone().all(|it| matches!(it.0, b"id" | b"Slot" | b"components"));
    let count = count.or(old_count).and_then(Value::integer).or_else(|| is_bare().then_some(1));
    let name =
        id.and_then(|id| id.string().map(Into::into).or(id.integer().map(|it| it.to_string())));
    let Some((name, count)) = name.zip(count) else {
        return fields.for_each(|it| add_items(list, it.1, own_slot.or(slot), depth + 1, items));
    };
    if count <= 0 || name == "minecraft:air" {
        return;
    }
    let extra = components.or(tag);
    // Before 1.13, `Damage` is also the colour of wool or the kind of a log.
    let variant = damage.and_then(Value::integer).filter(|_| !wears_out(&name)).unwrap_or(0);
    items.push(Item {
        count: count.try_into().unwrap_or(u32::MAX),
        list: String::from_utf8_lossy(list).into(),
        slot: own_slot.or(slot),
        label: extra.and_then(label),
        contents: extra.map(|extra| contents(extra, depth)).unwrap_or_default(),
        details: extra.map_or(0, |extra| details(extra, 0)) ^ variant as u64,
        name,
    });
}

fn wears_out(name: &str) -> bool {
    #[rustfmt::skip]
    const ENDS: [&str; 15] = [
        "sword", "axe", "shovel", "hoe", "helmet", "chestplate", "leggings", "boots", "bow", "rod",
        "shears", "steel", "shield", "elytra", "a_stick",
    ];
    ENDS.iter().any(|end| name.ends_with(end))
}

fn label(extra: Value) -> Option<String> {
    let [name, display, title, book] = (extra.compound()?).pick([
        "minecraft:custom_name",
        "display",
        "title",
        "minecraft:written_book_content",
    ]);
    let title = title.or_else(|| book?.get("title")).map(|it| it.get("raw").unwrap_or(it));
    name.or_else(|| display?.get("Name")).or(title).map(text::plain)
}

fn contents(extra: Value, depth: usize) -> Vec<Item> {
    let names = ["minecraft:container", "minecraft:bundle_contents", "Items", "BlockEntityTag"];
    let mut items = Vec::new();
    for held in extra.compound().into_iter().flat_map(|it| it.pick(names)).flatten() {
        add_items(b"Items", held, None, depth + 1, &mut items);
    }
    items
}

/// The order of a compound's fields is chance, so it does not count.
fn details(value: Value, depth: usize) -> u64 {
    let Some(fields) = value.compound().filter(|_| depth < MAX_DEPTH) else {
        return xxh3_64(value.encoded());
    };
    let telling = fields.filter(|field| NOT_DETAILS.iter().all(|it| it.as_bytes() != field.0));
    let hashes = telling.map(|(name, value)| xxh3_64_with_seed(name, details(value, depth + 1)));
    hashes.fold(0, u64::wrapping_add)
}
