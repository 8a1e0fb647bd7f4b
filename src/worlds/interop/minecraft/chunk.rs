//! What a chunk says of itself.

use super::nbt::Compound;
use crate::Position;

/// Where a chunk keeps its blocks and what is in them, from version 1.18 on and before.
const BLOCK_FIELDS: [&str; 6] =
    ["sections", "block_entities", "Sections", "TileEntities", "Blocks", "Data"];

/// Where a chunk of terrain or of entities says that it lies. Points of interest do not say.
pub(in crate::worlds::interop) fn position(payload: &[u8]) -> Option<Position> {
    terrain_position(payload).or_else(|| {
        let [x, z] = Compound::root(payload)?.get("Position")?.int_pair()?;
        Some([x, 0, z])
    })
}

pub(in crate::worlds::interop) fn terrain_position(payload: &[u8]) -> Option<Position> {
    let [x, z] = find(payload, ["xPos", "zPos"]);
    Some([x?.integer()?.try_into().ok()?, 0, z?.integer()?.try_into().ok()?])
}

/// The ticks, 20 a second, that players have spent near the chunk.
pub(in crate::worlds::interop) fn inhabited_ticks(payload: &[u8]) -> Option<i64> {
    find(payload, ["InhabitedTime"])[0]?.integer()
}

/// The tick at which the game saved the chunk.
pub(in crate::worlds::interop) fn last_update(payload: &[u8]) -> Option<i64> {
    find(payload, ["LastUpdate"])[0]?.integer()
}

/// Whether two versions of a chunk of terrain hold other blocks. `None` for any other payloads.
pub(in crate::worlds::interop) fn blocks_differ(earlier: &[u8], later: &[u8]) -> Option<bool> {
    let [earlier, later] = [earlier, later].map(|payload| find(payload, BLOCK_FIELDS));
    later.iter().any(Option::is_some).then_some(earlier != later)
}

/// Fields of the root, or of `Level`, under which they lay before version 1.18.
fn find<'a, const N: usize>(
    payload: &'a [u8],
    names: [&str; N],
) -> [Option<super::nbt::Value<'a>>; N] {
    let mut found = [None; N];
    let Some(mut fields) = Compound::root(payload) else { return found };
    while found.contains(&None)
        && let Some((name, value)) = fields.next()
    {
        if let Some(index) = names.iter().position(|wanted| wanted.as_bytes() == name) {
            found[index] = Some(value);
        } else if let Some(level) = value.compound().filter(|_| name == b"Level") {
            return names.map(|name| level.clone().get(name));
        }
    }
    found
}
