//! Pins: a shared lock on a file beside a head says that someone reads it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::storage::{Lock, LockMode, Storage};

/// Called when something has been let go that may have kept files from being deleted.
pub(crate) type OnRelease = Arc<dyn Fn() + Send + Sync>;

/// Keeps a head, and every sealed region that it has ever listed, from being deleted.
pub(crate) struct Pin {
    path: PathBuf,
    lock: Mutex<Option<Lock>>,
    on_release: OnceLock<OnRelease>,
}

impl Pin {
    /// `None` while a writer has it, to delete the head or to see whether anyone reads it.
    pub(super) fn take(storage: &Storage, path: PathBuf) -> Result<Option<Arc<Self>>> {
        let lock = storage.try_lock(&path, LockMode::Shared)?;
        let pin = |lock| Self { path, lock: Mutex::new(Some(lock)), on_release: OnceLock::new() };
        Ok(lock.map(pin).map(Arc::new))
    }

    pub(crate) fn notify(&self, on_release: &OnRelease) {
        self.on_release.get_or_init(|| on_release.clone());
    }

    /// Whether another opening holds the pin too. Only the writer may ask, since for a moment
    /// nothing but its own lock on the folder protects the head. After an error that may last, so
    /// the writer has to [`hold`](Self::hold) the pin before it leaves the head.
    pub(super) fn is_shared(&self, storage: &Storage) -> Result<bool> {
        *self.lock.lock() = None;
        let alone = storage.try_lock(&self.path, LockMode::Exclusive).map(|lock| lock.is_some());
        self.hold(storage).and(alone.map(|alone| !alone))
    }

    /// Takes the lock again, if [`is_shared`](Self::is_shared) has failed to.
    pub(super) fn hold(&self, storage: &Storage) -> Result<()> {
        let mut own = self.lock.lock();
        if own.is_none() {
            let lock = storage.try_lock(&self.path, LockMode::Shared)?;
            *own = Some(lock.ok_or_else(|| busy(&self.path))?);
        }
        Ok(())
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        *self.lock.get_mut() = None;
        self.on_release.get().into_iter().for_each(|notify| notify());
    }
}

pub(super) fn busy(path: &Path) -> Error {
    Error::at(ErrorKind::Locked, path, "the head cannot be pinned")
}
