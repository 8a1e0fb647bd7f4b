//! Tells a source's format from its content, and opens the reader for it.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::error::{Error, Result};
use super::source::Found;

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

pub(super) fn open(path: &Path) -> Result<Found> {
    let found = if fs::metadata(path).map_err(Error::io(path))?.is_dir() {
        open_folder(path)
    } else {
        let start = read_start(path, START_LEN)?;
        FILE_FORMATS.iter().find_map(|open| open(path, &start).transpose())
    };
    let mut found = found.ok_or_else(|| Error::UnknownFormat { path: path.to_owned() })??;
    found.left_alone.sort();
    Ok(found)
}

fn open_folder(path: &Path) -> Option<Result<Found>> {
    // A stray `spawn.mca` must not hide the records of another format.
    let mut misnamed = None;
    for open in FOLDER_FORMATS {
        match open(path).transpose() {
            Some(Err(error @ Error::NoCoordinates { .. })) => misnamed = Some(Err(error)),
            Some(outcome) => return Some(outcome),
            None => {}
        }
    }
    misnamed
}

/// Opens a regular file and gives its length. Opening a named pipe could wait for ever.
pub(super) fn open_regular(path: &Path) -> Result<(File, u64)> {
    let metadata = fs::metadata(path).map_err(Error::io(path))?;
    if !metadata.is_file() {
        return Err(Error::io(path)(std::io::Error::other("not a regular file")));
    }
    Ok((File::open(path).map_err(Error::io(path))?, metadata.len()))
}

/// The first `limit` bytes of a file, or all of a shorter one.
pub(super) fn read_start(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (file, len) = open_regular(path)?;
    let mut start = Vec::with_capacity(len.min(limit) as usize);
    file.take(limit).read_to_end(&mut start).map_err(Error::io(path))?;
    Ok(start)
}

pub(super) fn file_len(path: &Path) -> Result<u64> {
    Ok(fs::metadata(path).map_err(Error::io(path))?.len())
}
