//! What is to be put back, and what is reported of it.

use std::path::PathBuf;

use crate::interop::mirror::stored::FileChange;
use crate::interop::notice::Notice;

/// What to [`put_back`](super::put_back).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Belongings {
    /// Files or folders, as for [`exclude`](crate::interop::mirror::UpdateOptions::exclude).
    Files(Vec<PathBuf>),
    /// All of a player, by name or UUID. In Minecraft that includes statistics and advancements.
    Player(String),
    /// Only what a player carries and wears. Minecraft's ender chest is not carried.
    Inventory(String),
}

/// How to [`put_back`](super::put_back).
#[derive(Clone, Debug)]
#[must_use]
pub struct PutBackOptions {
    pub(super) checkpoint: String,
    pub(super) what: Belongings,
    pub(super) world: Option<String>,
    pub(super) dry_run: bool,
    pub(super) server_is_stopped: bool,
}

impl PutBackOptions {
    /// `what`, back to `checkpoint`.
    pub fn new(checkpoint: impl Into<String>, what: Belongings) -> Self {
        let (world, dry_run, server_is_stopped) = Default::default();
        Self { checkpoint: checkpoint.into(), what, world, dry_run, server_is_stopped }
    }

    /// The folder of the world that is meant, where a player is in several.
    pub fn world(self, folder: impl Into<String>) -> Self {
        Self { world: Some(folder.into()), ..self }
    }

    /// Only reports what would change. It writes nothing and takes no lock.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// As for [an area](crate::interop::mirror::RollbackOptions::server_is_stopped).
    pub fn server_is_stopped(self, server_is_stopped: bool) -> Self {
        Self { server_is_stopped, ..self }
    }
}

/// What [`put_back`](super::put_back) changed, or would.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PutBackReport {
    /// In order. A folder's path ends in a slash, and what is removed did not exist then.
    pub changes: Vec<FileChange>,
    /// The UUID of the player that was meant, or in Luanti the name.
    pub player: Option<String>,
    /// The checkpoint of the world as it was just before; `None` if nothing was changed.
    pub undo_checkpoint: Option<String>,
    /// How many files were left as they are, for a reason that is among the warnings or problems.
    pub files_left: u64,
    /// What was left because the checkpoint could not read it, and the like.
    pub warnings: Vec<Notice>,
    /// What was left because it is damaged in the database.
    pub problems: Vec<Notice>,
}
