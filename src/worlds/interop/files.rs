//! Calls on files, with errors that name them.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::error::{InteropError, Result};
use crate::engine;

/// Opens a regular file and gives its length. Opening a named pipe could wait for ever.
pub(super) fn open_regular(path: &Path) -> Result<(File, u64)> {
    let metadata = fs::metadata(path).map_err(InteropError::io(path))?;
    if !metadata.is_file() {
        return Err(InteropError::io(path)(std::io::Error::other("not a regular file")));
    }
    Ok((File::open(path).map_err(InteropError::io(path))?, metadata.len()))
}

/// The first `limit` bytes of a file, or all of a shorter one.
pub(super) fn read_start(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (file, len) = open_regular(path)?;
    let mut start = Vec::with_capacity(len.min(limit) as usize);
    file.take(limit).read_to_end(&mut start).map_err(InteropError::io(path))?;
    Ok(start)
}

pub(super) fn file_len(path: &Path) -> Result<u64> {
    Ok(fs::metadata(path).map_err(InteropError::io(path))?.len())
}

pub(super) fn entries(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    fs::read_dir(folder).and_then(Iterator::collect).map_err(InteropError::io(folder))
}

/// Whether it is a folder, and no link to one.
pub(super) fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

pub(super) fn remove_file(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(InteropError::io(path))
}

pub(super) fn sync_file(path: &Path) -> Result<()> {
    // Windows syncs only what is open for writing, and on Unix the file may be read-only.
    let file = File::options().read(true).write(cfg!(windows)).open(path);
    file.and_then(|file| engine::sync_file(&file)).map_err(InteropError::io(path))
}

/// Makes the names in a folder last, where the system has a way to.
pub(super) fn sync_folder(path: &Path) -> Result<()> {
    engine::sync_folder(&Path::new(".").join(path)).map_err(InteropError::io(path))
}
