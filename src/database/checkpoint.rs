//! Checkpoints: snapshots that are kept under a name across restarts.

use std::sync::Arc;

use super::shared::{Form, Shared, State};
use super::{Database, Snapshot, values};
use crate::error::{Error, ErrorKind, Result};
use crate::format::catalog::CheckpointRef;
use crate::limits::MAX_CHECKPOINTS;
use crate::region::Region;
use crate::stamp;
use crate::storage::Access;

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
    /// Keeps the database as it is now, submitted batches included, under `name`: across restarts,
    /// until it is dropped.
    ///
    /// It costs one small durable commit and copies nothing; the files that it needs are kept when
    /// sealing replaces them. [`restore`](Self::restore) has an example.
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write), and:
    ///
    /// - [`AlreadyExists`](ErrorKind::AlreadyExists) for a name in use;
    /// - [`InvalidUse`](ErrorKind::InvalidUse) for a bad name, or in a single file, which has
    ///   [`Snapshot::save_as`] instead;
    /// - [`OverLimit`](ErrorKind::OverLimit) for too long a name, or too many checkpoints.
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

    /// The snapshot kept under `name`. It costs about as much as opening a database.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if there is none, or the writer has dropped it since the
    /// last [`refresh`](Self::refresh); [`Damaged`](ErrorKind::Damaged) or [`Io`](ErrorKind::Io) if
    /// its file cannot be read.
    pub fn open_checkpoint(&self, name: &str) -> Result<Snapshot> {
        let (shared, head) = (self.shared(), self.shared().head());
        let checkpoint = head.catalog.checkpoints.iter().find(|checkpoint| checkpoint.name == name);
        let checkpoint = checkpoint.ok_or_else(|| {
            shared.error(ErrorKind::NotFound, format!("there is no checkpoint {name:?}"))
        })?;
        Ok(Snapshot::new(
            shared,
            State::of_commit(Arc::new(shared.open_checkpoint(&head, checkpoint)?)),
        ))
    }

    /// Drops a checkpoint in one small durable commit, and says whether there was one. The files
    /// that only it needed are deleted once no snapshot holds them.
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write).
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

impl Shared {
    /// The commit that a checkpoint of `head` keeps. `NotFound` if it has been dropped and deleted
    /// since, which no reader of `head` prevents.
    pub(super) fn open_checkpoint(
        &self,
        head: &Region,
        checkpoint: &CheckpointRef,
    ) -> Result<Region> {
        self.folder().open_checkpoint(head, checkpoint).map_err(|error| {
            match self.folder().open_newest(Access::Read) {
                Ok(Some(newest)) if !newest.region.catalog.checkpoints.contains(checkpoint) => {
                    let name = &checkpoint.name;
                    let cause = format!("the checkpoint {name:?} has been dropped; refresh first");
                    self.error(ErrorKind::NotFound, cause)
                }
                _ => error,
            }
        })
    }
}
