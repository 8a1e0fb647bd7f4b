//! What a rollback is asked for, and what it reports.

use crate::interop::notice::Notice;
use crate::{Bounds, ChangeKind, Position, Progress};

/// How to [`roll_back`](super::roll_back).
#[derive(Clone, Debug)]
#[must_use]
pub struct RollbackOptions {
    pub(super) checkpoint: String,
    pub(super) bounds: Bounds,
    pub(super) dimension: Option<String>,
    pub(super) dry_run: bool,
    pub(super) server_is_stopped: bool,
    pub(super) progress: Progress,
}

impl RollbackOptions {
    /// The chunks within `bounds`, back to `checkpoint`. Minecraft's chunks are whole columns, so
    /// there y does not count.
    pub fn new(checkpoint: impl Into<String>, bounds: Bounds) -> Self {
        let (dimension, dry_run, server_is_stopped, progress) = Default::default();
        Self {
            checkpoint: checkpoint.into(),
            bounds,
            dimension,
            dry_run,
            server_is_stopped,
            progress,
        }
    }

    /// The dimension, as [`Dimension::find`](crate::interop::mirror::Dimension::find) takes it.
    pub fn dimension(self, name: impl Into<String>) -> Self {
        Self { dimension: Some(name.into()), ..self }
    }

    /// Only reports what would change. It writes nothing and takes no lock, so the database may be
    /// read-only and the server running.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Confirms that no Luanti server has the world open, which no lock shows.
    pub fn server_is_stopped(self, server_is_stopped: bool) -> Self {
        Self { server_is_stopped, ..self }
    }

    /// Counts chunks and files on `progress`. Cancelling stops it, unless it has begun to move
    /// files into place.
    pub fn progress(self, progress: &Progress) -> Self {
        Self { progress: progress.clone(), ..self }
    }
}

/// What a rollback changed, or would.
#[derive(Clone, Debug, Default)]
pub struct RollbackReport {
    pub(super) changes: Vec<(String, Changes)>,
    pub(super) undo_checkpoint: Option<String>,
    pub(super) warnings: Vec<Notice>,
}

pub(super) type Changes = Vec<(Position, ChangeKind)>;

impl RollbackReport {
    /// Each chunk's layer and position, and what happens to it in the world.
    /// [`Removed`](ChangeKind::Removed) is a chunk that did not exist at the checkpoint.
    pub fn changes(&self) -> impl Iterator<Item = (&str, Position, ChangeKind)> {
        self.changes.iter().flat_map(|(layer, changes)| {
            changes.iter().map(move |&(position, kind)| (layer.as_str(), position, kind))
        })
    }

    /// The checkpoint of the world as it was just before; `None` if nothing was changed.
    pub fn undo_checkpoint(&self) -> Option<&str> {
        self.undo_checkpoint.as_deref()
    }

    /// Chunks that were left because the checkpoint could not read them, and the like.
    pub fn warnings(&self) -> &[Notice] {
        &self.warnings
    }
}
