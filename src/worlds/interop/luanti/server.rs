//! Looks for a running server. Luanti takes no lock on its world, and SQLite holds one only while
//! it saves, so the only sign is the open file. Linux shows that, for processes that we may inspect.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::interop::error::{InteropError, Result};

/// A child that is being started has copies of its parent's descriptors for a moment.
const SECOND_LOOK_AFTER: Duration = Duration::from_millis(300);

/// Passing this does not prove that no server runs.
pub(in crate::worlds::interop) fn refuse_if_open(map: &Path) -> Result<()> {
    if cfg!(target_os = "linux") && map.canonicalize().is_ok_and(|map| stays_open_elsewhere(&map)) {
        return Err(InteropError::ServerRunning { path: map.into() });
    }
    Ok(())
}

fn stays_open_elsewhere(file: &Path) -> bool {
    if !is_open_elsewhere(file) {
        return false;
    }
    std::thread::sleep(SECOND_LOOK_AFTER);
    is_open_elsewhere(file)
}

fn is_open_elsewhere(file: &Path) -> bool {
    // Processes end and close files while they are listed, so errors say nothing.
    let listed = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let id = |process: &fs::DirEntry| process.file_name().to_str()?.parse::<u32>().ok();
    listed(Path::new("/proc"))
        .filter(|process| id(process).is_some_and(|id| id != std::process::id()))
        .flat_map(|process| listed(&process.path().join("fd")))
        .any(|open| fs::read_link(open.path()).is_ok_and(|target| target == file))
}
