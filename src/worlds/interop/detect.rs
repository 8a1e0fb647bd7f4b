//! Tells a source's format from its content, and opens the reader for it.

use std::fs;
use std::path::Path;

use super::error::{InteropError, Result};
use super::files::read_start;
use super::foreign;
use super::reader::Found;

/// Enough of a file to know it by: Anvil has no signature, only a table of this length.
const START_LEN: u64 = 4096;

/// Each gives `None` for what is not in its format.
type OpenFolder = fn(&Path) -> Result<Option<Found>>;
type OpenFile = fn(&Path, &[u8]) -> Result<Option<Found>>;

const FOLDER_FORMATS: &[OpenFolder] = &[
    #[cfg(feature = "luanti")]
    super::luanti::open_folder,
    #[cfg(feature = "anvil")]
    super::minecraft::open_folder,
    #[cfg(feature = "sync-record")]
    super::sync::open_folder,
];

/// Formats with a signature come before Anvil, which has none.
const FILE_FORMATS: &[OpenFile] = &[
    #[cfg(feature = "luanti")]
    super::luanti::open_file,
    #[cfg(feature = "swb")]
    super::swb::open_file,
    #[cfg(feature = "sync-record")]
    super::sync::open_file,
    #[cfg(feature = "anvil")]
    super::minecraft::open_file,
];

const EXPECTED: &[&str] = &[
    #[cfg(feature = "anvil")]
    "Minecraft regions",
    #[cfg(feature = "luanti")]
    "a Luanti map",
    #[cfg(feature = "swb")]
    "a .swb step cache",
    #[cfg(feature = "sync-record")]
    "x.y.z.sync records",
];

pub(super) fn open(path: &Path) -> Result<Found> {
    let found = if fs::metadata(path).map_err(InteropError::io(path))?.is_dir() {
        let refusal = || foreign::folder(path).or_else(|| foreign::alpha_world(path));
        open_folder(path).or_else(|| refusal().map(Err))
    } else {
        let start = read_start(path, START_LEN)?;
        let found = FILE_FORMATS.iter().find_map(|open| open(path, &start).transpose());
        found.or_else(|| foreign::file(path, &start).map(Err))
    };
    let mut found =
        found.ok_or_else(|| InteropError::unknown_format(path, &EXPECTED.join(" or ")))??;
    found.left_alone.sort();
    Ok(found)
}

fn open_folder(path: &Path) -> Option<Result<Found>> {
    // A stray `spawn.mca` must not hide the records of another format.
    let mut misnamed = None;
    for open in FOLDER_FORMATS {
        match open(path).transpose() {
            Some(Err(error @ InteropError::NoCoordinates { .. })) => misnamed = Some(Err(error)),
            Some(outcome) => return Some(outcome),
            None => {}
        }
    }
    misnamed
}
