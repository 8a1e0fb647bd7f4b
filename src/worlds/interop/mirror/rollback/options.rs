//! What a rollback is asked for, and what it reports.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crate::interop::mirror::past::Unknowns;
use crate::interop::notice::Notice;
use crate::{Bounds, ChangeKind, Database, Layer, Position};

/// How to [`roll_back`](super::roll_back).
#[derive(Clone, Debug)]
#[must_use]
pub struct RollbackOptions {
    pub(super) checkpoint: String,
    pub(super) bounds: Bounds,
    /// If only these go back.
    pub(super) blocks: Option<Bounds>,
    pub(super) dimension: Option<String>,
    pub(super) dry_run: bool,
    pub(super) server_is_stopped: bool,
}

impl RollbackOptions {
    /// The chunks within `bounds`, back to `checkpoint`. Minecraft's chunks are whole columns, so
    /// there y does not count.
    pub fn new(checkpoint: impl Into<String>, bounds: Bounds) -> Self {
        let (blocks, dimension, dry_run, server_is_stopped) = Default::default();
        Self {
            checkpoint: checkpoint.into(),
            bounds,
            blocks,
            dimension,
            dry_run,
            server_is_stopped,
        }
    }

    /// Only the blocks within `blocks`, in the coordinates that a player sees, with what they hold
    /// and the entities among them. The rest of their chunks stays as it is.
    ///
    /// An entity that has come in from nearby or gone out stays where it is. The rollback fails if
    /// it would mix two versions of Minecraft in one chunk.
    #[cfg(feature = "land")]
    pub fn exact(checkpoint: impl Into<String>, blocks: Bounds) -> Self {
        let [min, max] = [blocks.min(), blocks.max()].map(|corner| corner.map(|axis| axis >> 4));
        Self { blocks: Some(blocks), ..Self::new(checkpoint, Bounds::new(min, max)) }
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

    /// Confirms that no server has the world open. Luanti needs that, since no lock shows it, and
    /// so does Minecraft before 1.16 where its open files cannot be seen.
    pub fn server_is_stopped(self, server_is_stopped: bool) -> Self {
        Self { server_is_stopped, ..self }
    }
}

/// What a rollback or a trim changed, or would.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RollbackReport {
    /// By layer, and then by position.
    pub changes: Vec<ChunkChange>,
    /// In an exact rollback, how many blocks change in the chunks that do not go back whole.
    pub blocks: u64,
    /// The checkpoint of the world as it was just before; `None` if nothing was changed.
    pub undo_checkpoint: Option<String>,
    /// Whether the world is Luanti's, where the height counts.
    pub has_heights: bool,
    /// How many chunks were left as they are, for a reason that is among the warnings or problems.
    pub chunks_left: u64,
    /// What was left because the checkpoint could not read it, and the like.
    pub warnings: Vec<Notice>,
    /// What was left because it is damaged in the database.
    pub problems: Vec<Notice>,
}

impl RollbackReport {
    pub(super) fn add_unknowns(&mut self, path: &Path, unknowns: &Unknowns) {
        self.chunks_left += unknowns.unread.count + unknowns.damaged.count;
        self.warnings.extend(unknowns.warning(path));
        self.problems.extend(unknowns.problem(path));
    }
}

/// What happens to one chunk in the world.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChunkChange {
    /// The layer that mirrors its folder.
    pub layer: Arc<str>,
    /// Where it lies.
    pub position: Position,
    /// In a rollback, [`Removed`](ChangeKind::Removed) is one that did not exist at the checkpoint.
    pub kind: ChangeKind,
}

pub(super) type Changes = Vec<(Position, ChangeKind)>;

/// What is left of a rollback's changes if only a part of each chunk goes back.
#[cfg_attr(not(feature = "land"), allow(dead_code))]
pub(super) struct Narrowed {
    /// What to write in place of the checkpoint's chunks.
    pub chunks: Database,
    pub kinds: HashMap<(Arc<str>, Position), ChangeKind>,
}

impl Narrowed {
    pub fn apply(
        &self,
        layer: &str,
        earlier: &mut Option<Layer>,
        changes: &mut Changes,
    ) -> crate::Result<()> {
        *earlier = Some(self.chunks.layer(layer)?);
        let layer = Arc::<str>::from(layer);
        let kept = |&(at, _): &(Position, _)| Some((at, *self.kinds.get(&(layer.clone(), at))?));
        *changes = changes.iter().filter_map(kept).collect();
        Ok(())
    }
}

impl ChunkChange {
    pub(super) fn list(
        layer: &str,
        changes: impl IntoIterator<Item = (Position, ChangeKind)>,
    ) -> impl Iterator<Item = Self> {
        let layer = Arc::<str>::from(layer);
        changes.into_iter().map(move |(position, kind)| Self {
            layer: layer.clone(),
            position,
            kind,
        })
    }
}
