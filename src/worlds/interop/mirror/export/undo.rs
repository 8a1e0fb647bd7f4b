//! Brings back what an export has set aside.

use std::path::{Path, PathBuf};

use super::servers;
use crate::interop::access::Access;
use crate::interop::error::{InteropError, Result};
use crate::interop::open_files::Server;
use crate::interop::set_aside::{Scope, SetAside};
use crate::interop::swap::{Incoming, Outgoing, swap};

/// What [`undo_export`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UndoReport {
    /// The export's destination, which is as it was before.
    pub folder: PathBuf,
    /// What that held until now, which can be brought back in its turn.
    pub set_aside: Option<PathBuf>,
}

/// Moves the files that an export has [set aside](crate::interop::ExportReport::set_aside) back to
/// where they were, also after an export that was killed. It needs no database, and deletes nothing.
///
/// `server_is_stopped` is as for [`ExportOptions`](crate::interop::ExportOptions::server_is_stopped).
///
/// # Errors
/// [`InteropError::UnknownFormat`] for any other folder, or one that has been renamed;
/// [`InteropError::ServerRunning`], [`InteropError::Unconfirmed`] and [`InteropError::Io`]. Both
/// folders are then as they were.
pub fn undo_export(
    set_aside: impl AsRef<Path>,
    server_is_stopped: bool,
) -> Result<UndoReport, InteropError> {
    let (earlier, folder, scope) = SetAside::open(set_aside.as_ref())?;
    let outgoing = Outgoing::of(&folder, &scope, &|_| true)?;
    let locks = servers::keep_out(&folder, &outgoing, Server::stopped_if(server_is_stopped))?;
    // A server may have been started on the earlier state, to have a look.
    let incoming = Outgoing::of(&earlier.path, &Scope::AllBut([].into()), &|_| true)?;
    drop(servers::keep_out(&earlier.path, &incoming, Server::SaidToBeStopped)?);
    if !folder.exists() {
        std::fs::create_dir(&folder).map_err(InteropError::io(&folder))?;
        Access::copy(&earlier.path, &folder)?;
    }
    let _locks = servers::while_moving(locks);
    let set_aside = swap(&folder, &scope, Incoming::SetAside(&earlier))?;
    earlier.remove()?;
    Ok(UndoReport { folder, set_aside })
}
