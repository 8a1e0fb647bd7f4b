//! The seed of each world in a folder, which is the best sign of which world it is.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use super::listing::{Listing, Node};
use crate::interop::files::read_start;
use crate::interop::luanti::world::setting;
use crate::interop::minecraft::layout::codec;
use crate::interop::minecraft::nbt::Compound;
use crate::interop::mirror::path::InnerPath;

/// A `level.dat` of a large pack of mods has a few megabytes.
const MAX_FILE_LEN: u64 = 32 << 20;

/// Minecraft's files that may have the seed, and the path to it in each: from version 26.1 in the
/// game and in Paper, from 1.16, and before.
const PLACES: [(&str, &[&str]); 4] = [
    ("data/minecraft/world_gen_settings.dat", &["data", "seed"]),
    ("dimensions/minecraft/overworld/data/minecraft/world_gen_settings.dat", &["data", "seed"]),
    ("level.dat", &["Data", "WorldGenSettings", "seed"]),
    ("level.dat", &["Data", "RandomSeed"]),
];

/// By the worlds' folders. A file that cannot be read gives none; storing it reports that.
pub(in crate::worlds::interop::mirror) fn seeds(listing: &Listing) -> BTreeMap<InnerPath, String> {
    let seed = |(inner, node): (&InnerPath, &Node)| {
        let Node::File(path) = node else { return None };
        let seed = match inner.name() {
            "level.dat" => minecraft_seed(path.parent()?)?.to_string(),
            // Paper keeps each further world as a dimension with a seed of its own.
            "world_gen_settings.dat" if inner.as_bytes().ends_with(PLACES[0].0.as_bytes()) => {
                let seed = minecraft_seed(path.ancestors().nth(3)?)?;
                return Some((inner.parent().parent().parent(), seed.to_string()));
            }
            "map_meta.txt" => setting(path, "seed").ok()??,
            _ => return None,
        };
        Some((inner.parent(), seed))
    };
    listing.nodes.iter().filter_map(seed).collect()
}

/// The seed of the innermost world on disk that holds `path`, which need not exist.
pub(in crate::worlds::interop::mirror) fn of_world_around(path: &Path) -> Option<String> {
    let path = std::path::absolute(path).ok()?;
    // What lies before a `..` is not around it.
    path.ancestors().take_while(|it| !it.ends_with("..")).find_map(|world| {
        let luanti = || setting(&world.join("map_meta.txt"), "seed").ok()?;
        minecraft_seed(world).map(|seed| seed.to_string()).or_else(luanti)
    })
}

fn minecraft_seed(world: &Path) -> Option<i64> {
    PLACES.iter().find_map(|(file, fields)| {
        let stored = read_start(&world.join(file), MAX_FILE_LEN).ok()?;
        let nbt = codec::unpacker(codec::GZIP).ok()?(stored).ok()?;
        let (last, compounds) = fields.split_last()?;
        let mut compound = Compound::root(&nbt)?;
        for name in compounds {
            compound = compound.get(name)?.compound()?;
        }
        compound.get(last)?.integer()
    })
}

/// The seed of the innermost world that holds `path`, and that world's folder.
pub(in crate::worlds::interop::mirror) fn around<'a>(
    seeds: &'a BTreeMap<InnerPath, String>,
    path: &InnerPath,
) -> Option<(&'a InnerPath, &'a String)> {
    path.ancestors().chain([InnerPath::default()]).find_map(|world| seeds.get_key_value(&world))
}

/// Whether the world that holds `path` had another seed in `stored`.
pub(in crate::worlds::interop::mirror) fn is_new(
    stored: &BTreeMap<InnerPath, String>,
    found: &BTreeMap<InnerPath, String>,
    path: &InnerPath,
) -> bool {
    around(found, path)
        .is_some_and(|(world, seed)| stored.get(world).is_some_and(|old| old != seed))
}

/// A world whose seed is not the stored one.
pub(in crate::worlds::interop::mirror) struct Change<'a> {
    pub world: &'a InnerPath,
    pub stored: &'a str,
    pub found: &'a str,
}

pub(in crate::worlds::interop::mirror) fn changes<'a>(
    stored: &'a BTreeMap<InnerPath, String>,
    found: &'a BTreeMap<InnerPath, String>,
) -> impl Iterator<Item = Change<'a>> {
    found.iter().filter_map(|(world, found)| {
        Some(Change { world, stored: stored.get(world).filter(|it| *it != found)?, found })
    })
}

impl fmt::Display for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { world, stored, found } = self;
        let whose =
            if world.is_root() { "its seed".into() } else { format!("the seed of {world}") };
        write!(f, "{whose} is {found}, and the database has {stored}")
    }
}

/// Says how the seeds of two states of a folder differ, if they do.
pub(in crate::worlds::interop::mirror) fn difference(
    stored: &BTreeMap<InnerPath, String>,
    found: &BTreeMap<InnerPath, String>,
) -> Option<String> {
    changes(stored, found).next().map(|change| change.to_string())
}
