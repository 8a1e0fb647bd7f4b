//! The lock that a running Minecraft server holds on its world's `session.lock`. Before 1.16 it
//! holds none, and shows only by the files that it has open.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::names::{FileName, is_part_of_world};
use crate::interop::error::{InteropError, Result};
use crate::interop::open_files::{Server, Sight, is_any_open, refuse_if_open};

pub(in crate::worlds::interop) const LOCK_FILE: &str = "session.lock";
/// A server that does not lock the file writes a time into it.
const OLD_LOCK_LEN: u64 = 8;
/// Where such a server keeps its log, from its world's parent.
const LOGS: [&str; 2] = ["logs/latest.log", "server.log"];
/// As far down as `dimensions/NAMESPACE/GROUP/NAME/region`.
const REGIONS_DEPTH: usize = 5;

/// Keeps servers out of some worlds until it is dropped.
///
/// On Unix a process loses such a lock when it closes any handle of the file, so nothing else here
/// may open a `session.lock` meanwhile.
pub(in crate::worlds::interop) struct SessionLocks {
    server: Server,
    looked_at: BTreeSet<PathBuf>,
    held: Vec<File>,
    created: Vec<PathBuf>,
}

impl SessionLocks {
    pub fn new(server: Server) -> Self {
        Self { server, looked_at: BTreeSet::new(), held: Vec::new(), created: Vec::new() }
    }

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
        self.created.extend(is_new.then_some(path.clone()));
        if is_new {
            // A server's own user must be able to open it, if we are killed and leave it behind.
            crate::interop::access::Access::of(world)
                .map_or(Ok(()), |it| it.owner.give(&path, &path))?;
        }
        self.lock(world)
    }

    fn lock(&mut self, world: &Path) -> Result<()> {
        let path = world.canonicalize().map_err(InteropError::io(world))?.join(LOCK_FILE);
        if self.looked_at.insert(path.clone()) {
            let file = File::options().write(true).open(&path).map_err(InteropError::io(&path))?;
            if !try_lock(&file).map_err(InteropError::io(&path))? {
                return Err(InteropError::ServerRunning { path });
            }
            let is_old = file.metadata().is_ok_and(|it| it.len() == OLD_LOCK_LEN);
            self.held.push(file);
            self.refuse_server_without_lock(&path.with_file_name(""), is_old)?;
        }
        Ok(())
    }

    fn refuse_server_without_lock(&self, world: &Path, is_old: bool) -> Result<()> {
        let mut regions = Vec::new();
        find_regions(world, Path::new(""), &mut regions);
        let sight = refuse_if_open(&regions)?;
        // An idle server may have closed its regions. Its log may be of another world's, though.
        let logs = LOGS.map(|log| world.join("..").join(log));
        if is_old && (sight == Sight::Unsure || !matches!(refuse_if_open(&logs), Ok(Sight::Closed)))
        {
            let why = "Minecraft before 1.16 has no lock that shows whether its server runs";
            return self.server.must_be_confirmed(world, why);
        }
        Ok(())
    }
}

/// Whether a server has `world`, which must have a lock file. `None` if that cannot be seen.
pub(in crate::worlds::interop) fn is_in_use(world: &Path) -> Option<bool> {
    let file = File::open(world.join(LOCK_FILE)).ok()?;
    let is_locked = is_locked(&file).ok()?;
    if is_locked || file.metadata().ok()?.len() != OLD_LOCK_LEN {
        return Some(is_locked);
    }
    let mut regions = Vec::new();
    find_regions(world, Path::new(""), &mut regions);
    // An idle server may have closed its regions. Its log may be of another world's, though.
    let may_be_idle = || is_any_open(&LOGS.map(|log| world.join("..").join(log))) != Some(false);
    is_any_open(&regions).filter(|&is_open| is_open || !may_be_idle())
}

/// A folder that cannot be listed is left for the work itself to report.
fn find_regions(world: &Path, within: &Path, regions: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(world.join(within)).into_iter().flatten().flatten() {
        let (name, inner) = (entry.file_name(), within.join(entry.file_name()));
        let is_of_world = |name: &str| is_part_of_world(name) || name.starts_with("DIM");
        if matches!(FileName::of(&name), FileName::Region(_)) {
            regions.push(entry.path());
        } else if inner.iter().count() <= REGIONS_DEPTH
            && inner.iter().next().and_then(|top| top.to_str()).is_some_and(is_of_world)
        {
            find_regions(world, &inner, regions);
        }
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

/// Takes no lock, which would fail a server that starts in that moment.
#[cfg(unix)]
fn is_locked(file: &File) -> io::Result<bool> {
    use rustix::process::{FlockType, fcntl_getlk};
    Ok(fcntl_getlk(file, &FlockType::WriteLock.into())?.is_some())
}

/// A shared lock is all that a file which is open for reading can be sure to get.
#[cfg(not(unix))]
fn is_locked(file: &File) -> io::Result<bool> {
    match file.try_lock_shared() {
        Ok(()) => {
            // If this fails, closing the file lets go.
            let _ = file.unlock();
            Ok(false)
        }
        Err(fs::TryLockError::WouldBlock) => Ok(true),
        Err(fs::TryLockError::Error(error)) => Err(error),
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
