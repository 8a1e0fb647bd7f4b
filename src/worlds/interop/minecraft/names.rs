//! Coordinates of regions and chunks, and the names of files and folders that carry them.

use std::ffi::OsStr;
use std::path::Path;

use crate::{Bounds, Position};

/// The folders in which a dimension keeps regions.
pub(in crate::worlds::interop) const REGION_FOLDERS: [&str; 3] = ["region", "entities", "poi"];

pub(in crate::worlds::interop) const REGION_EXTENSIONS: [&str; 5] =
    ["mca", "mcr", "linear", "b_linear", "pump"];

/// A region's coordinates. All its chunks' coordinates fit an `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "mirror", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "mirror", serde(into = "[i32; 2]", try_from = "[i32; 2]"))]
pub(in crate::worlds::interop) struct Area {
    x: i32,
    z: i32,
}

impl Area {
    /// The region that holds a chunk, and the chunk's slot in it.
    pub fn of([x, _, z]: Position) -> (Self, usize) {
        (Self { x: x >> 5, z: z >> 5 }, ((x & 31) + 32 * (z & 31)) as usize)
    }

    pub fn position(self, slot: usize) -> Position {
        [self.x * 32 + (slot % 32) as i32, 0, self.z * 32 + (slot / 32) as i32]
    }

    pub fn coordinates(self) -> [i32; 2] {
        [self.x, self.z]
    }

    /// The box of its chunks.
    pub fn bounds(self) -> Bounds {
        Bounds::new(self.position(0), self.position(super::SLOTS - 1))
    }

    pub fn file_name(self, extension: &str) -> String {
        format!("r.{}.{}.{extension}", self.x, self.z)
    }

    /// Splits `r.X.Z.rest`, in either case, into the region and the rest.
    pub fn from_name(name: &OsStr) -> Option<(Self, &str)> {
        let (x, z, rest) = split_name(name, "r")?;
        Some(([x, z].try_into().ok()?, rest))
    }
}

impl TryFrom<[i32; 2]> for Area {
    type Error = &'static str;

    fn try_from([x, z]: [i32; 2]) -> Result<Self, Self::Error> {
        let fits = x.checked_mul(32).and(z.checked_mul(32));
        fits.map(|_| Self { x, z }).ok_or("a region lies outside the grid")
    }
}

impl From<Area> for [i32; 2] {
    fn from(area: Area) -> Self {
        area.coordinates()
    }
}

/// What a file in a folder of regions is, going by its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::worlds::interop) enum FileName {
    Region(Area),
    /// Has a region's extension, but no coordinates.
    Unplaced,
    /// A chunk too large for its region.
    External(Position),
    Other,
}

impl FileName {
    pub fn of(name: &OsStr) -> Self {
        if let Some((area, _)) = Area::from_name(name).filter(|(_, rest)| is_region_suffix(rest)) {
            return Self::Region(area);
        }
        match split_name(name, "c") {
            Some((x, z, rest)) if rest.eq_ignore_ascii_case("mcc") => Self::External([x, 0, z]),
            _ if has_region_extension(Path::new(name)) => Self::Unplaced,
            _ => Self::Other,
        }
    }
}

pub(in crate::worlds::interop) fn external_name([x, _, z]: Position) -> String {
    format!("c.{x}.{z}.mcc")
}

pub(in crate::worlds::interop) fn has_region_extension(path: &Path) -> bool {
    path.extension().and_then(OsStr::to_str).is_some_and(is_region_suffix)
}

fn is_region_suffix(suffix: &str) -> bool {
    REGION_EXTENSIONS.iter().any(|known| suffix.eq_ignore_ascii_case(known))
}

fn split_name<'a>(name: &'a OsStr, letter: &str) -> Option<(i32, i32, &'a str)> {
    let mut parts = name.to_str()?.splitn(4, '.');
    parts.next().filter(|first| first.eq_ignore_ascii_case(letter))?;
    Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next().unwrap_or("")))
}

/// The path within its world of a dimension's folder, with a closing slash. Empty if it is
/// the world itself, or nothing that Minecraft would name.
pub(in crate::worlds::interop) fn dimension_prefix(folder: &Path) -> String {
    let names: Vec<_> = folder.iter().rev().take(3).map_while(OsStr::to_str).collect();
    match names[..] {
        [name @ ("DIM-1" | "DIM1"), ..] => format!("{name}/"),
        [name, namespace, "dimensions"] => format!("dimensions/{namespace}/{name}/"),
        _ => String::new(),
    }
}

/// Whether the game keeps chunks in or under the folder with this path in the world.
pub(in crate::worlds::interop) fn is_part_of_world(path: &str) -> bool {
    let is_dimension = |name| matches!(name, "DIM-1" | "DIM1" | "dimensions");
    path.split('/').any(|name| REGION_FOLDERS.contains(&name) || is_dimension(name))
}

/// The layer for a folder that holds regions itself: its path in the world, or else `region`.
pub(in crate::worlds::interop) fn layer_of_folder(folder: &Path) -> String {
    match (folder.parent(), folder.file_name().and_then(OsStr::to_str)) {
        (Some(parent), Some(name)) if REGION_FOLDERS.contains(&name) => {
            dimension_prefix(parent) + name
        }
        _ => "region".into(),
    }
}
