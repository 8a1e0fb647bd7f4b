//! Making and dropping checkpoints: snapshots that are kept under a name across restarts.

use std::collections::BTreeSet;

use super::handle::Database;
use super::read::{Checkpoint, Snapshot, values};
use super::state::Wanted;
use super::write::Transaction;
use crate::engine::error::{ErrorKind, Result};
use crate::engine::history::checkpoint::CheckpointKind;
use crate::engine::stamp;

/// A checkpoint to make. A name turns into one of the kind [`Named`](CheckpointKind::Named).
#[derive(Clone, Debug)]
pub struct NewCheckpoint {
    /// From 1 to 255 bytes.
    pub name: String,
    /// Says whether thinning may drop it, and whether a choice by time may pick it.
    pub kind: CheckpointKind,
}

impl<S: AsRef<str>> From<S> for NewCheckpoint {
    fn from(name: S) -> Self {
        Self { name: name.as_ref().to_owned(), kind: CheckpointKind::Named }
    }
}

impl Database {
    /// Keeps the database as it is now, submitted batches included, under `name`: across restarts,
    /// until it is dropped.
    ///
    /// It costs one small durable commit and copies nothing. From then on, sealing keeps each
    /// version that it sees as a delta against the next. [`restore`](Self::restore) has an example.
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write), and:
    ///
    /// - [`AlreadyExists`](ErrorKind::AlreadyExists) for a name in use;
    /// - [`InvalidUse`](ErrorKind::InvalidUse) for a bad name, or in a single file, which has
    ///   [`Snapshot::save_as`] instead;
    /// - [`OverLimit`](ErrorKind::OverLimit) for too long a name, or too many checkpoints.
    pub fn checkpoint(&self, name: impl Into<NewCheckpoint>) -> Result<Snapshot> {
        self.checkpoint_dated(name.into(), stamp::now)
    }

    /// Makes a [`checkpoint`](Self::checkpoint) with the name, kind and time of `other`, and fails
    /// as that does. After a [`restore`](Self::restore) from it, this carries a checkpoint over
    /// from another database. Choosing by time and thinning expect them oldest first.
    pub fn checkpoint_like(&self, other: &Checkpoint) -> Result<Snapshot> {
        let new = NewCheckpoint { name: other.name().into(), kind: other.kind() };
        self.checkpoint_dated(new, || other.time())
    }

    fn checkpoint_dated(&self, new: NewCheckpoint, time: impl Fn() -> u64) -> Result<Snapshot> {
        let (engine, NewCheckpoint { name, kind }) = (self.engine(), new);
        values::check_name("checkpoint", &name)?;
        self.upkeep()?;
        if engine.home.folder().is_none() {
            let cause = "only a folder can keep checkpoints; save a copy of the file instead";
            return Err(engine.error(ErrorKind::InvalidUse, cause));
        }
        let mut tx = self.write()?;
        let kept = tx.keep(&name, kind, time())?;
        tx.commit().map(|()| Snapshot::new(engine, engine.current.over_base(kept)))
    }

    /// Drops checkpoints in one small durable commit, and says how many of them there were.
    ///
    /// What only they held is freed by the sealing that this starts, and closing waits for that.
    /// Without automatic sealing, call [`seal`](Self::seal).
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write).
    pub fn drop_checkpoints<S: AsRef<str>>(
        &self,
        names: impl IntoIterator<Item = S>,
    ) -> Result<u64> {
        let names: BTreeSet<String> =
            names.into_iter().map(|name| name.as_ref().to_owned()).collect();
        self.upkeep()?;
        // This may be how room is made for a saver's batch, so it does not wait for that to land.
        let mut tx = Transaction::begin(self.engine())?;
        let (now, mut dropped) = (self.engine().current.committed(), 0);
        for name in &names {
            if let Some(record) = now.checkpoint_named(name)? {
                tx.draft(|draft| record.remove(draft))?;
                dropped += 1;
            }
        }
        if dropped > 0 {
            tx.commit()?;
            self.engine().schedule.request(Wanted { owed: true, ..Wanted::default() });
        }
        Ok(dropped)
    }
}
