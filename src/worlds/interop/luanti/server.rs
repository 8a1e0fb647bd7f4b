//! Looks for a running server. Luanti takes no lock on its world, and SQLite holds one only while
//! it saves.

use std::path::Path;

use crate::interop::error::Result;
use crate::interop::files::entries;
use crate::interop::open_files::{self, Server, Sight};

/// Fails if a server has the folder `world` open, or may have and is not said to be stopped.
pub(in crate::worlds::interop) fn refuse_if_running(world: &Path, server: Server) -> Result<()> {
    // An idle server has not opened its map yet, but it has its mods' storage.
    let mut files: Vec<_> =
        entries(&Path::new(".").join(world))?.iter().map(|it| world.join(it.file_name())).collect();
    files.retain(|file| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("sqlite")));
    match open_files::refuse_if_open(&files)? {
        Sight::Closed => Ok(()),
        Sight::Unsure => {
            server.must_be_confirmed(world, "it cannot be seen from here whether Luanti runs")
        }
    }
}
