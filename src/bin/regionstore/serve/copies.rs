//! Notices a server that runs on a copy of the world's folder, whose `world.mt` leads here too.
//!
//! No connection says which folder it is for. But Linux shows which SQLite files a server has open.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use regionstore::interop::mirror::served;

/// The folder of such a copy, if no server has the world's own.
pub fn runs_in_place_of(world: &Path) -> Option<PathBuf> {
    let identity = |folder: &Path| folder.metadata().ok().map(|it| (it.dev(), it.ino()));
    let (own, standing, mut copy) = (identity(world)?, served::standing(world).ok()?, None);
    for process in fs::read_dir("/proc").ok()?.flatten() {
        if process.file_name().to_str().and_then(|it| it.parse().ok()) == Some(std::process::id()) {
            continue;
        }
        let open = fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten();
        for file in open.filter_map(|entry| entry.path().read_link().ok()) {
            let is_sqlite = file.extension().is_some_and(|it| it == "sqlite");
            let Some(folder) = file.parent().filter(|_| is_sqlite) else { continue };
            // As that process sees it, which may be from a container.
            let seen = process.path().join("root").join(folder.strip_prefix("/").unwrap_or(folder));
            if identity(&seen) == Some(own) {
                return None;
            } else if served::standing(&seen).is_ok_and(|other| other == standing) {
                copy = Some(folder.into());
            }
        }
    }
    copy
}
