//! Looks for a running server. Luanti takes no lock on its world, and SQLite holds one only while
//! it saves.

use std::path::{Path, PathBuf};

use crate::interop::error::Result;
use crate::interop::files::entries;
use crate::interop::open_files::{self, Server, Sight};

/// Fails if a server has the folder `world` open, or may have and is not said to be stopped.
pub(in crate::worlds::interop) fn refuse_if_running(world: &Path, server: Server) -> Result<()> {
    match open_files::refuse_if_open(&sqlite_files(world)?)? {
        Sight::Closed => Ok(()),
        Sight::Unsure => {
            server.must_be_confirmed(world, "it cannot be seen from here whether Luanti runs")
        }
    }
}

/// `None` if that cannot be seen from here.
pub(in crate::worlds::interop) fn is_in_use(world: &Path) -> Option<bool> {
    open_files::is_any_open(&sqlite_files(world).ok()?)
}

/// An idle server has not opened its map yet, but it has its mods' storage.
fn sqlite_files(world: &Path) -> Result<Vec<PathBuf>> {
    let mut files: Vec<_> =
        entries(&Path::new(".").join(world))?.iter().map(|it| world.join(it.file_name())).collect();
    files.retain(|file| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("sqlite")));
    Ok(files)
}
