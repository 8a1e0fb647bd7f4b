//! Puts a new single file in the place of one that is open.
//!
//! That is one rename, except on Windows' older file systems and on shares, where an open file
//! may be moved but not replaced. There the old file steps aside first. The invariant: whenever
//! nothing has the database's own name, the file that stepped aside is the database.

use std::io;
use std::path::Path;

use super::names;
use crate::engine::error::{Error, Result};
use crate::engine::storage::{self, Access, File, PathKind, Provisional, Storage};

/// Gives a complete, synced file the name `path`. The folder is yet to be synced.
pub(super) fn replace(storage: &Storage, new: Provisional, path: &Path) -> Result<()> {
    match storage.rename(new.path(), path) {
        Err(error) if is_refusal(&error) && storage.kind(path)? == Some(PathKind::File) => {
            clear_up(storage, path)?;
            storage.rename(path, &names::single_aside(path))?;
            // Without this, a power cut could keep the second rename and lose the first.
            let moved = storage.sync_folder(storage::parent(path)).and_then(|()| new.publish(path));
            // After a failure this moves the old file back. If it cannot, the invariant holds.
            if let Err(error) = clear_up(storage, path) {
                log::warn!("{error}");
            }
            moved
        }
        renamed => renamed.map(|()| new.keep()),
    }
}

/// Whether the file at `path` has stepped aside, or has just been replaced after that.
pub(super) fn is_under_way(storage: &Storage, path: &Path) -> bool {
    // An error here is most likely a name that is too long to have a file beside it.
    let is_file = |path: &Path| matches!(storage.kind(path), Ok(Some(PathKind::File)));
    is_file(&names::single_aside(path)) || is_file(path)
}

/// Opens the database for reading, under whichever name it has just now.
pub(super) fn open(storage: &Storage, path: &Path) -> Result<File> {
    let mut opened = storage.open(path, Access::Read);
    if opened.as_ref().is_err_and(is_absence) {
        opened = storage.open(&names::single_aside(path), Access::Read);
    }
    if opened.as_ref().is_err_and(is_absence) {
        opened = storage.open(path, Access::Read);
    }
    opened
}

/// Finishes or undoes a replacement that was cut short. It needs the writer's lock.
pub(super) fn clear_up(storage: &Storage, path: &Path) -> Result<()> {
    let (aside, folder) = (names::single_aside(path), storage::parent(path));
    let has_stepped_aside = storage.kind(&aside)?.is_some();
    if has_stepped_aside && storage.kind(path)?.is_none() {
        storage.rename(&aside, path)?;
        storage.sync_folder(folder)?;
    } else if has_stepped_aside {
        storage.sync_folder(folder)?;
        // Even once deleted, an open file keeps its name, which the next replacement needs.
        storage.rename(&aside, &names::single_replaced(path, storage.random()))?;
    }
    if has_stepped_aside || cfg!(windows) {
        delete_replaced(storage, path)?;
    }
    Ok(())
}

fn delete_replaced(storage: &Storage, path: &Path) -> Result<()> {
    let folder = storage::parent(path);
    let replaced = storage.list(folder)?.into_iter().map(|name| folder.join(name));
    for file in replaced.filter(|file| names::is_single_replaced(file, path)) {
        match storage.remove(&file) {
            // Someone still maps it, so a later writer deletes it.
            Err(error) if storage::is_in_use(&error) => {}
            removed => removed?,
        }
    }
    Ok(())
}

fn is_refusal(error: &Error) -> bool {
    error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

fn is_absence(error: &Error) -> bool {
    error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::NotFound)
}
