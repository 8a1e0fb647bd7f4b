//! The files without which a world or a player is lost.

use std::path::Path;

use crate::interop::files::read_start;
use crate::interop::mirror::path::InnerPath;

/// Each has a world's seed and settings.
pub(in crate::worlds::interop::mirror) const WORLD_HEADS: [&str; 2] = ["level.dat", "map_meta.txt"];

/// Whether `inner`, which lies at `path`, is one of them and has nothing left. A full disk leaves a
/// file empty, and a power cut may leave it all zeros.
pub(in crate::worlds::interop::mirror) fn is_blank(inner: &InnerPath, path: &Path) -> bool {
    is_vital(inner) && read_start(path, 16).is_ok_and(|start| start.iter().all(|&byte| byte == 0))
}

fn is_vital(path: &InnerPath) -> bool {
    let (name, folder) = (path.name(), path.parent());
    let is_of_players = matches!(folder.name(), "playerdata" | "players")
        || folder.name() == "data" && folder.parent().name() == "players";
    WORLD_HEADS.contains(&name)
        || matches!(name, "players.sqlite" | "auth.sqlite")
        || is_of_players && name.ends_with(".dat")
}
