//! Makes sure that no server has any of the worlds whose files are about to be replaced.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::interop::error::Result;
use crate::interop::luanti::server::refuse_if_running;
use crate::interop::luanti::world::{MAP_FILE, SETTINGS_FILE};
use crate::interop::minecraft::names::FileName;
use crate::interop::minecraft::session::SessionLocks;
use crate::interop::open_files::{Server, refuse_if_open};

/// No Minecraft server can start on those worlds for as long as the locks are held.
pub(super) fn keep_out(
    folder: &Path,
    outgoing: &[PathBuf],
    server: Server,
) -> Result<SessionLocks> {
    let mut locks = SessionLocks::new(server);
    let folders: BTreeSet<_> = outgoing.iter().filter_map(|file| file.parent()).collect();
    folders.into_iter().try_for_each(|inner| locks.lock_around(&folder.join(inner)))?;
    refuse_open_files(folder, outgoing, server).map(|()| locks)
}

pub(super) fn refuse_open_files(folder: &Path, outgoing: &[PathBuf], server: Server) -> Result<()> {
    let (mut regions, mut luanti_worlds) = (Vec::new(), BTreeSet::new());
    for file in outgoing {
        let name = file.file_name().unwrap_or_default();
        if matches!(FileName::of(name), FileName::Region(_)) {
            regions.push(folder.join(file));
        } else if name.eq_ignore_ascii_case(MAP_FILE) || name == SETTINGS_FILE {
            luanti_worlds.insert(folder.join(file).with_file_name(""));
        }
    }
    refuse_if_open(&regions)?;
    luanti_worlds.iter().try_for_each(|world| refuse_if_running(world, server))
}

/// Windows moves no folder with a lock of ours in it. Nor does it move a file that a server has.
pub(super) fn while_moving(locks: SessionLocks) -> Option<SessionLocks> {
    (!cfg!(windows)).then_some(locks)
}
