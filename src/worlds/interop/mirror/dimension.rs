//! Which layers make up one dimension, whichever layout of folders the game had at the time.

use std::collections::BTreeMap;

use crate::interop::error::{InteropError, Result};
use crate::{Layer, Snapshot};

const OVERWORLD: &str = "minecraft:overworld";
/// The game's dimensions: the name, the folder until version 26.1, and what Bukkit's servers add
/// to the name of the world, since they keep each dimension as a world of its own.
const BUILT_IN: [(&str, &str, &str); 3] = [
    (OVERWORLD, "", ""),
    ("minecraft:the_nether", "DIM-1", "_nether"),
    ("minecraft:the_end", "DIM1", "_the_end"),
];
/// The last part of a layer's name, terrain first. Luanti has only a `map`.
const KINDS: [&str; 4] = ["region", "map", "entities", "poi"];

/// The layers of one dimension of one world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dimension {
    layers: Vec<String>,
}

impl Dimension {
    /// Picks a dimension from the names of layers.
    ///
    /// `wanted` is `overworld`, `nether`, `end`, a name such as `mymod:moon`, or a folder such as
    /// `creative` or `world/DIM-1`. Without it, this is the only dimension or the overworld.
    ///
    /// # Errors
    /// [`InteropError::WhichDimension`] if none fits, or several do.
    pub fn find<'a>(
        layers: impl IntoIterator<Item = &'a str>,
        wanted: Option<&str>,
    ) -> Result<Self> {
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for layer in layers {
            let (folder, kind) = split(layer);
            if let Some(rank) = KINDS.iter().position(|known| *known == kind) {
                folders.entry(folder).or_default().push((rank, layer));
            }
        }
        folders.retain(|_, layers| layers.iter().any(|(_, layer)| is_terrain(layer)));
        let all: Vec<_> = folders.keys().copied().collect();
        let Some(mut layers) = choose(&all, wanted).and_then(|folder| folders.remove(folder))
        else {
            let label = |folder: &&str| if folder.is_empty() { "overworld" } else { folder }.into();
            return Err(InteropError::WhichDimension { folders: all.iter().map(label).collect() });
        };
        layers.sort_unstable();
        layers.dedup();
        Ok(Self { layers: layers.into_iter().map(|(_, layer)| layer.into()).collect() })
    }

    /// The layer of its terrain.
    pub fn terrain(&self) -> &str {
        &self.layers[0]
    }

    /// Its terrain at another moment, when the game may have kept it in another folder.
    pub fn terrain_in(&self, snapshot: &Snapshot) -> Option<Layer> {
        let moved =
            || snapshot.layers().into_iter().find(|it| are_same_part(it.name(), self.terrain()));
        snapshot.find_layer(self.terrain()).or_else(moved)
    }

    /// Whether `other` is this dimension, in this or another layout of folders.
    pub fn is_same_as(&self, other: &Self) -> bool {
        are_same_part(self.terrain(), other.terrain())
    }

    /// What Minecraft calls it, such as `minecraft:the_nether`. Luanti has only an overworld.
    pub fn name(&self) -> String {
        Identity::of(split(self.terrain()).0).dimension
    }

    /// The folder of the world that it belongs to, which is empty if that is all that was stored.
    pub fn world(&self) -> &str {
        Identity::of(split(self.terrain()).0).world
    }

    /// The layer of its terrain, then those of its entities and points of interest if it has them.
    pub fn layers(&self) -> impl ExactSizeIterator<Item = &str> {
        self.layers.iter().map(String::as_str)
    }
}

fn choose<'a>(folders: &[&'a str], wanted: Option<&str>) -> Option<&'a str> {
    let only = |fits: &dyn Fn(&str) -> bool| {
        let mut fitting = folders.iter().filter(|folder| fits(folder));
        fitting.next().filter(|_| fitting.next().is_none()).copied()
    };
    let called = |name: &str| {
        let is_it = |folder: &str| Identity::of(folder).dimension == name;
        only(&is_it).or_else(|| only(&|it| is_it(it) && Identity::of(it).world.is_empty()))
    };
    let Some(wanted) = wanted else { return only(&|_| true).or_else(|| called(OVERWORLD)) };
    let wanted = wanted.replace('\\', "/");
    let wanted = wanted.trim_start_matches("./").trim_end_matches('/');
    let is_inside = |it: &str| it.strip_prefix(wanted).is_some_and(|rest| rest.starts_with('/'));
    only(&|folder| folder == wanted)
        .or_else(|| {
            let names = ["", "minecraft:", "minecraft:the_"];
            names.iter().find_map(|start| called(&format!("{start}{}", wanted.to_lowercase())))
        })
        .or_else(|| only(&is_inside))
        .or_else(|| only(&|it| is_inside(it) && Identity::of(it).dimension == OVERWORLD))
}

/// What stays the same when the game moves a dimension to another folder.
#[derive(PartialEq, Eq)]
struct Identity<'a> {
    world: &'a str,
    dimension: String,
}

impl<'a> Identity<'a> {
    fn of(folder: &'a str) -> Self {
        let (world, dimension) = match split_at_dimensions(folder) {
            Some((world, inside)) => (world, inside.replacen('/', ":", 1)),
            None => match split(folder) {
                (world, name) if is_numbered(name) => {
                    let built_in = BUILT_IN.iter().find(|known| known.1 == name);
                    (world, built_in.map_or(name.to_lowercase(), |known| known.0.into()))
                }
                _ => (folder, OVERWORLD.into()),
            },
        };
        let suffix = BUILT_IN.iter().find(|known| known.0 == dimension).map_or("", |known| known.2);
        Self { world: world.strip_suffix(suffix).unwrap_or(world), dimension }
    }

    /// From 26.1 Paper keeps a further world `NAME` as the main world's dimension `minecraft:NAME`.
    fn was_moved_to(&self, new: &Self) -> bool {
        let is_built_in = |it: &Self| BUILT_IN.iter().any(|known| known.0 == it.dimension);
        let (server, name) = split(self.world);
        let suffix = BUILT_IN.iter().find(|known| known.0 == self.dimension).map(|known| known.2);
        // The name of a Nether or an End may have had its suffix, or not.
        let is_called = |end| new.dimension.eq_ignore_ascii_case(&format!("minecraft:{name}{end}"));
        !is_built_in(new)
            && server == split(new.world).0
            && suffix.is_some_and(|suffix| is_called(suffix) || is_called(""))
    }
}

fn is_numbered(name: &str) -> bool {
    name.strip_prefix("DIM").is_some_and(|number| number.parse::<i32>().is_ok())
}

/// The world's folder, and what follows its `dimensions`.
fn split_at_dimensions(folder: &str) -> Option<(&str, &str)> {
    let at_root = folder.strip_prefix("dimensions/").map(|inside| ("", inside));
    at_root.or_else(|| folder.split_once("/dimensions/"))
}

/// A path's folder, and its last part.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(super) fn join(folder: &str, name: &str) -> String {
    [folder, name].iter().filter(|part| !part.is_empty()).copied().collect::<Vec<_>>().join("/")
}

pub(super) fn is_terrain(layer: &str) -> bool {
    KINDS[..2].contains(&split(layer).1)
}

/// Whether two layers hold the same part of the same dimension.
pub(super) fn are_same_part(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(split);
    let is_same_kind = one.1 == other.1;
    let [one, other] = [one.0, other.0].map(Identity::of);
    is_same_kind && (one == other || one.was_moved_to(&other) || other.was_moved_to(&one))
}

/// What the layers of dimensions that come and go have in common: a mod's folder of them, or a name
/// but for its numbers.
pub(super) fn series(layer: &str) -> String {
    let folder = split(layer).0;
    if let Some((world, inside)) = split_at_dimensions(folder)
        && let Some((namespace, _)) = inside.split_once('/').filter(|it| it.0 != "minecraft")
    {
        return format!("{world}:{namespace}");
    }
    let without_numbers = |word: &str| {
        let digits = word.trim_end_matches(|c: char| !c.is_alphanumeric());
        let is_id = digits.len() >= 4 && digits.chars().all(|c| c.is_ascii_hexdigit());
        if is_id { format!("0{}", &word[digits.len()..]) } else { word.into() }
    };
    let pattern = |name: &str| {
        if BUILT_IN.iter().any(|known| known.1 == name) {
            return name.to_owned();
        }
        let words = name.split_inclusive(|c: char| !c.is_alphanumeric());
        let name: String = words.map(without_numbers).collect();
        let mut marks: Vec<_> =
            name.chars().map(|c| if c.is_ascii_digit() { '#' } else { c }).collect();
        marks.dedup_by(|a, b| *a == '#' && *b == '#');
        String::from_iter(marks)
    };
    folder.split('/').map(pattern).collect::<Vec<_>>().join("/")
}

/// The folders in which versions of the game before and from 26.1 keep a layer of its own.
pub(super) fn in_each_layout(layer: &str) -> Vec<String> {
    let (folder, kind) = split(layer);
    let Identity { world, dimension } = Identity::of(folder);
    let Some((_, old, _)) = BUILT_IN.iter().find(|known| known.0 == dimension) else {
        return Vec::new();
    };
    let new = format!("dimensions/{}", dimension.replace(':', "/"));
    [*old, &new].map(|folder| join(&join(world, folder), kind)).into()
}
