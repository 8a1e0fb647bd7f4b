//! The lock that a running Minecraft server holds on its world's `session.lock`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::interop::error::{InteropError, Result};

pub(in crate::worlds::interop) const LOCK_FILE: &str = "session.lock";

/// Keeps servers out of some worlds until it is dropped.
///
/// On Unix a process loses such a lock when it closes any handle of the file, so nothing else here
/// may open a `session.lock`.
#[derive(Default)]
pub(in crate::worlds::interop) struct SessionLocks {
    looked_at: BTreeSet<PathBuf>,
    held: Vec<File>,
    created: Vec<PathBuf>,
}

impl SessionLocks {
    /// Locks every world that `folder` lies in, which need not exist yet.
    pub fn lock_around(&mut self, folder: &Path) -> Result<()> {
        let folder = std::path::absolute(folder).map_err(InteropError::io(folder))?;
        // A dimension may be a link to another disk, and the folder a link into a world.
        let real = folder.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
        for world in folder.ancestors().chain(real.iter().flat_map(|real| real.ancestors())) {
            if world.join(LOCK_FILE).is_file() {
                self.lock(world)?;
            }
        }
        Ok(())
    }

    /// Locks a world that may never have been started, so that no server starts meanwhile.
    pub fn lock_creating(&mut self, world: &Path) -> Result<()> {
        let path = world.join(LOCK_FILE);
        let is_new = match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => false,
            created => created.map(|_| true).map_err(InteropError::io(&path))?,
        };
        self.lock(world)?;
        self.created.extend(is_new.then_some(path));
        Ok(())
    }

    fn lock(&mut self, world: &Path) -> Result<()> {
        let path = world.canonicalize().map_err(InteropError::io(world))?.join(LOCK_FILE);
        if self.looked_at.insert(path.clone()) {
            let file = File::options().write(true).open(&path).map_err(InteropError::io(&path))?;
            if !try_lock(&file).map_err(InteropError::io(&path))? {
                return Err(InteropError::ServerRunning { path });
            }
            self.held.push(file);
        }
        Ok(())
    }
}

impl Drop for SessionLocks {
    fn drop(&mut self) {
        for path in &self.created {
            if let Err(error) = fs::remove_file(path) {
                log::warn!("{}: cannot remove it: {error}", path.display());
            }
        }
    }
}

/// Java locks with `fcntl`, which the `flock` behind `File::try_lock` does not see.
#[cfg(unix)]
fn try_lock(file: &File) -> io::Result<bool> {
    use rustix::io::Errno;
    match rustix::fs::fcntl_lock(file, rustix::fs::FlockOperation::NonBlockingLockExclusive) {
        Err(Errno::AGAIN | Errno::ACCESS) => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}

#[cfg(not(unix))]
fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(fs::TryLockError::WouldBlock) => Ok(false),
        Err(fs::TryLockError::Error(error)) => Err(error),
    }
}
