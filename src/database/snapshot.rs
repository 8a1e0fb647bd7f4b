//! Snapshots, and checkpoints that keep them across restarts.

use std::fmt;
use std::sync::Arc;

use super::shared::{Form, Shared, State};
use super::{Database, Layer, Values, values};
use crate::error::{Error, ErrorKind, Result};
use crate::format::catalog::CheckpointRef;
use crate::limits::MAX_CHECKPOINTS;
use crate::stamp;

/// The database as of one commit. Taking or cloning one costs a reference count.
///
/// It outlives commits, sealing and closing. While it or one of its layers is held, the files
/// that it needs stay on disk.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) shared: Arc<Shared>,
    pub(super) state: Arc<State>,
}

impl Snapshot {
    fn new(shared: &Arc<Shared>, state: Arc<State>) -> Self {
        Self { shared: shared.clone(), state }
    }

    /// How many commits the database had had. Sealing and compaction do not count.
    pub fn commit(&self) -> u64 {
        self.state.head.catalog.commit
    }

    /// When that commit was made, in milliseconds since the Unix epoch.
    pub fn time(&self) -> u64 {
        self.state.head.catalog.time
    }

    /// The layer called `name`, or [`ErrorKind::NotFound`] if that commit had none.
    pub fn layer(&self, name: &str) -> Result<Layer> {
        self.find_layer(name).ok_or_else(|| self.shared.no_layer(name))
    }

    /// The layer called `name`, if that commit had one.
    pub fn find_layer(&self, name: &str) -> Option<Layer> {
        let spec = self.state.head.catalog.layer_named(name)?.spec.clone();
        Some(self.shared.layer_handle(spec, Some(self.state.clone())))
    }

    /// All layers, in order of name.
    pub fn layers(&self) -> Vec<Layer> {
        let handle = |layer: &crate::format::catalog::LayerState| {
            self.shared.layer_handle(layer.spec.clone(), Some(self.state.clone()))
        };
        let mut layers: Vec<Layer> = self.state.head.catalog.grids().map(handle).collect();
        layers.sort_by(|a, b| a.name().cmp(b.name()));
        layers
    }

    /// The named values.
    pub fn values(&self) -> Values {
        self.shared.values_handle(Some(self.state.clone()))
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("path", &self.shared.path)
            .field("commit", &self.commit())
            .finish()
    }
}

/// A checkpoint, as [`Database::checkpoints`] lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    name: String,
    time: u64,
}

impl Checkpoint {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// When it was made, in milliseconds since the Unix epoch.
    pub fn time(&self) -> u64 {
        self.time
    }
}

impl Database {
    /// The database as of its last commit. Batches that still wait are not in it.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::new(self.shared(), self.shared().committed())
    }

    /// Keeps the database as it is now under `name`, across restarts, until it is dropped.
    ///
    /// It costs one small durable commit and copies nothing; the files that it needs are kept
    /// when sealing replaces them. A name in use is [`ErrorKind::AlreadyExists`]. A single file
    /// cannot have checkpoints ([`ErrorKind::InvalidUse`]); see [`Snapshot::save_as`].
    pub fn checkpoint(&self, name: &str) -> Result<Snapshot> {
        let shared = self.shared();
        values::check_name("checkpoint", name)?;
        let mut tx = self.write()?;
        if shared.form != Form::Folder {
            return Err(shared.error(
                ErrorKind::InvalidUse,
                "only a folder can keep checkpoints; save a copy of the file instead",
            ));
        }
        let state = shared.committed();
        let head = &state.head;
        let existing = &head.catalog.checkpoints;
        if existing.iter().any(|checkpoint| checkpoint.name == name) {
            return Err(shared.error(
                ErrorKind::AlreadyExists,
                format!("there is a checkpoint {name:?} already; drop it first"),
            ));
        }
        if existing.len() >= MAX_CHECKPOINTS {
            return Err(Error::over_limit(
                "the number of checkpoints",
                existing.len() + 1,
                MAX_CHECKPOINTS,
            ));
        }
        let checkpoint = CheckpointRef {
            name: name.into(),
            time: stamp::now(),
            head: head.reader.id(),
            commit: head.commit,
        };
        tx.draft(|draft| {
            draft.add_checkpoint(checkpoint);
            Ok(())
        })?;
        tx.commit().map(|()| Snapshot::new(shared, state))
    }

    /// All checkpoints, oldest first.
    pub fn checkpoints(&self) -> Vec<Checkpoint> {
        let listed = |checkpoint: &CheckpointRef| Checkpoint {
            name: checkpoint.name.clone(),
            time: checkpoint.time,
        };
        self.shared().head().catalog.checkpoints.iter().map(listed).collect()
    }

    /// The snapshot kept under `name`, or [`ErrorKind::NotFound`].
    pub fn open_checkpoint(&self, name: &str) -> Result<Snapshot> {
        let (shared, head) = (self.shared(), self.shared().head());
        let checkpoint = head.catalog.checkpoints.iter().find(|checkpoint| checkpoint.name == name);
        let checkpoint = checkpoint.ok_or_else(|| {
            shared.error(ErrorKind::NotFound, format!("there is no checkpoint {name:?}"))
        })?;
        Ok(Snapshot::new(
            shared,
            State::of_commit(Arc::new(shared.folder().open_checkpoint(&head, checkpoint)?)),
        ))
    }

    /// Drops a checkpoint and deletes the files that only it needed. Says whether there was one.
    pub fn drop_checkpoint(&self, name: &str) -> Result<bool> {
        let shared = self.shared();
        let mut tx = self.write()?;
        let Some(index) =
            shared.head().catalog.checkpoints.iter().position(|checkpoint| checkpoint.name == name)
        else {
            return Ok(false);
        };
        tx.draft(|draft| Ok(draft.catalog.checkpoints.remove(index)))?;
        tx.commit()?;
        // A rewrite that is running collects when it ends.
        if let Some(_rewriting) = shared.rewriting.try_lock() {
            shared.collect();
        }
        Ok(true)
    }
}
