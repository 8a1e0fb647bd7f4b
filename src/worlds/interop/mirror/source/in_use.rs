//! Finds the worlds in a folder, and sees which of them a game has open, without disturbing it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::interop::luanti;
use crate::interop::luanti::world::SETTINGS_FILE;
use crate::interop::minecraft::session::{self, LOCK_FILE};

/// As far down as `servers/SERVER/worlds/NAME`.
const DEPTH: usize = 4;

/// A Minecraft or Luanti world that [`find_worlds`] has found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FoundWorld {
    /// Its folder.
    pub folder: PathBuf,
    /// Whether a game has it open. `None` if that cannot be seen from here.
    pub is_in_use: Option<bool>,
}

/// The worlds at `folder` and up to four levels below it. What cannot be listed is left out.
pub fn find_worlds(folder: impl AsRef<Path>) -> Vec<FoundWorld> {
    let mut worlds = Vec::new();
    look_in(folder.as_ref(), DEPTH, &mut worlds);
    worlds
}

fn look_in(folder: &Path, depth: usize, worlds: &mut Vec<FoundWorld>) {
    let has = |name: &str| folder.join(name).is_file();
    let is_in_use = if has(LOCK_FILE) {
        session::is_in_use(folder)
    } else if has("level.dat") {
        Some(false)
    } else if has(SETTINGS_FILE) {
        luanti::server::is_in_use(folder)
    } else {
        if depth > 0 {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let inner = entries.filter(|it| it.file_type().is_ok_and(|kind| !kind.is_file()));
            inner.for_each(|it| look_in(&it.path(), depth - 1, worlds));
        }
        return;
    };
    worlds.push(FoundWorld { folder: folder.into(), is_in_use });
}
