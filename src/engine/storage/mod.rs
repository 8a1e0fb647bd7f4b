//! All I/O of the database, behind one seam that real, in-memory and simulated disks implement.

mod disk;
mod file;
mod memory;
mod os;
mod raw;
#[cfg(test)]
pub(crate) mod simulated;
mod waiting;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[cfg(not(any(feature = "bucket", fuzzing)))]
use disk::Disk;
pub(crate) use disk::{Access, Lock, LockMode, PathKind};
#[cfg(any(feature = "bucket", fuzzing))]
pub(crate) use disk::{Disk, DiskFile};
pub(crate) use file::File;
#[cfg(any(feature = "anvil", feature = "luanti", feature = "swb", feature = "sync-record"))]
pub(crate) use os::{sync_file, sync_folder};
pub(crate) use raw::{Bytes, Mapping, PREFETCH_LEN, prefetch, train_dictionary, with_popcount};
#[cfg(any(feature = "bucket", fuzzing))]
pub(crate) use waiting::may_wait;
pub(crate) use waiting::without_network;

use crate::engine::error::{Error, ErrorKind, Result};

#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) syncs: AtomicU64,
    pub(crate) bytes_written: AtomicU64,
}

/// A disk, with errors that name their path.
#[derive(Clone)]
pub(crate) struct Storage {
    disk: Arc<dyn Disk>,
    mapped: bool,
    is_memory: bool,
    pub(crate) counters: Arc<Counters>,
}

impl Storage {
    pub(crate) fn os(mapped: bool) -> Self {
        Self { disk: Arc::new(os::OsDisk), mapped, is_memory: false, counters: Arc::default() }
    }

    pub(crate) fn memory() -> Self {
        Self {
            disk: Arc::new(memory::MemoryDisk::default()),
            mapped: false,
            is_memory: true,
            counters: Arc::default(),
        }
    }

    #[cfg(any(feature = "bucket", fuzzing))]
    pub(crate) fn remote(disk: Arc<dyn Disk>) -> Self {
        Self { disk, ..Self::os(false) }
    }

    /// Where backups and saved files go: a database in memory writes them to the real disk.
    pub(crate) fn outside(&self, mapped: bool) -> Self {
        if self.is_memory { Self::os(mapped) } else { self.clone() }
    }

    pub(crate) fn random(&self) -> u64 {
        self.disk.random()
    }

    pub(crate) fn open(&self, path: &Path, access: Access) -> Result<File> {
        let action = if access == Access::Create { "create" } else { "open" };
        let file = self.disk.open(path, access).map_err(|error| Error::io(path, action, error))?;
        Ok(File::new(path, file, self.mapped, self.counters.clone()))
    }

    /// `None` if nothing is there.
    pub(crate) fn kind(&self, path: &Path) -> Result<Option<PathKind>> {
        found(self.disk.kind(path)).map_err(|error| Error::io(path, "open", error))
    }

    /// The length of the file at `path`; `None` if nothing is there.
    pub(crate) fn len(&self, path: &Path) -> Result<Option<u64>> {
        let file = found(self.disk.open(path, Access::Read));
        let len = file.and_then(|file| file.map(|file| file.len()).transpose());
        len.map_err(|error| Error::io(path, "read its length", error))
    }

    /// Whether `path`, which need not exist, is `folder` or lies below it.
    pub(crate) fn is_inside(&self, path: &Path, folder: &Path) -> bool {
        let nearest = path.ancestors().find_map(|path| {
            self.resolve(if path.as_os_str().is_empty() { Path::new(".") } else { path }).ok()
        });
        nearest
            .is_some_and(|path| self.resolve(folder).is_ok_and(|folder| path.starts_with(folder)))
    }

    pub(crate) fn resolve(&self, path: &Path) -> Result<PathBuf> {
        self.disk.resolve(path).map_err(|error| Error::io(path, "resolve", error))
    }

    pub(crate) fn list(&self, folder: &Path) -> Result<Vec<String>> {
        self.disk.list(folder).map_err(|error| Error::io(folder, "list", error))
    }

    /// Creates the folder and those above it. Their names are yet to be synced.
    pub(crate) fn create_folders(&self, path: &Path) -> Result<()> {
        if self.kind(path)?.is_some() {
            return Ok(());
        }
        // A folder called `s3:` would pass for a copy that is safe elsewhere.
        let scheme = path.to_str().and_then(|path| Some(path.split_once("://")?.0));
        if scheme.is_some_and(|it| it.len() > 1 && it.chars().all(char::is_alphanumeric)) {
            let cause = "this takes a local path; a URL takes a `Bucket`, of the feature `bucket`";
            return Err(Error::new(ErrorKind::InvalidUse, cause));
        }
        if parent(path) != path {
            self.create_folders(parent(path))?;
        }
        match self.disk.create_folder(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                Err(Error::io(path, "create", error))
            }
            _ => Ok(()),
        }
    }

    /// Makes the way to `path` durable. Any folder on it may be new, made by a process that was
    /// killed or by the caller; one that we may not sync is neither.
    pub(crate) fn sync_way_to(&self, path: &Path) -> Result<()> {
        let is_not_ours = |error: &Error| {
            let kind = error.io_error().map(io::Error::kind);
            matches!(
                kind,
                Some(io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
            )
        };
        let synced = self.resolve(parent(path))?;
        synced
            .ancestors()
            .filter_map(|folder| self.sync_folder(folder).err())
            .find(|error| !is_not_ours(error))
            .map_or(Ok(()), Err)
    }

    pub(crate) fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        // Over a network, a rename that has happened can report that it has not. A region file's
        // first block tells it from the one that it was to replace.
        let start = |path: &Path| self.open(path, Access::Read)?.read(0, 4096);
        let moving = start(from)?;
        let has_moved =
            || matches!(self.kind(from), Ok(None)) && start(to).is_ok_and(|there| there == moving);
        match self.disk.rename(from, to) {
            Err(error) if !has_moved() => Err(Error::io(to, "move into place", error)),
            _ => Ok(()),
        }
    }

    /// Removes the file if it is there.
    pub(crate) fn remove(&self, path: &Path) -> Result<()> {
        found(self.disk.remove(path)).map(drop).map_err(|error| Error::io(path, "delete", error))
    }

    pub(crate) fn sync_folder(&self, path: &Path) -> Result<()> {
        self.counters.syncs.fetch_add(1, Relaxed);
        self.disk.sync_folder(path).map_err(|error| Error::io(path, "sync", error))
    }

    pub(crate) fn try_lock(&self, path: &Path, mode: LockMode) -> Result<Option<Lock>> {
        self.disk.try_lock(path, mode).map_err(|error| Error::io(path, "lock", error))
    }
}

fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// The folder that holds `path`.
pub(crate) fn parent(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
        parent => parent.unwrap_or(path),
    }
}

/// A file that is deleted unless it is kept, so that failed work leaves nothing behind.
pub(crate) struct Provisional {
    storage: Storage,
    path: PathBuf,
    is_kept: bool,
}

impl Provisional {
    pub(crate) fn create(storage: &Storage, path: &Path) -> Result<(Self, Arc<File>)> {
        let file = storage.open(path, Access::Create)?;
        Ok((Self { storage: storage.clone(), path: path.into(), is_kept: false }, Arc::new(file)))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn keep(mut self) {
        self.is_kept = true;
    }

    /// Gives the file its real name. The folder is yet to be synced.
    pub(crate) fn publish(self, to: &Path) -> Result<()> {
        self.storage.rename(&self.path, to)?;
        self.keep();
        Ok(())
    }
}

impl Drop for Provisional {
    fn drop(&mut self) {
        if !self.is_kept
            && let Err(error) = self.storage.remove(&self.path)
        {
            log::warn!("{error}");
        }
    }
}
