//! The note that a rollback leaves in the world while it replaces files.
//!
//! It says what was asked for, and not which files to move. The next run works the rest out from
//! the files as they are then, so it is right even if a server has run in between.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::interop::error::{InteropError, Result};
use crate::interop::files::{read_start, remove_file, sync_folder};
use crate::interop::mirror::put_back::note::Note;
use crate::interop::mirror::store::manifest::encode;
use crate::{Database, ErrorKind, Position};

const NAME: &str = ".regionstore-rollback";
const MAX_LEN: u64 = 4096;

#[derive(Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) struct Journal {
    pub checkpoint: NotedCheckpoint,
    /// The checkpoint of what was there before.
    pub undo: NotedCheckpoint,
    /// The layer of the dimension's terrain.
    pub terrain: String,
    pub corners: [Position; 2],
    /// The corners of an exact rollback. Release 0.2 ends before this field.
    pub blocks: Option<[Position; 2]>,
}

/// The name alone will not do: once a checkpoint is dropped, another state can take its name.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) struct NotedCheckpoint {
    pub name: String,
    commit: u64,
}

impl NotedCheckpoint {
    pub fn of(db: &Database, name: &str) -> crate::Result<Self> {
        Ok(Self { name: name.into(), commit: db.open_checkpoint(name)?.commit_number() })
    }

    pub fn is_still_in(&self, db: &Database) -> crate::Result<bool> {
        match Self::of(db, &self.name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            now => Ok(now?.commit == self.commit),
        }
    }
}

impl Journal {
    pub fn path(world: &Path) -> PathBuf {
        world.join(NAME)
    }

    pub fn read(world: &Path) -> Result<Option<Self>> {
        let path = Self::path(world);
        if !path.try_exists().map_err(InteropError::io(&path))? {
            return Ok(None);
        }
        let broken = |_| InteropError::damaged(&path, None, "delete it, and roll back again");
        let with_none = [read_start(&path, MAX_LEN)?, vec![0]].concat();
        postcard::from_bytes(&with_none).map(Some).map_err(broken)
    }

    /// The complaint about a world that has one.
    pub fn unfinished(world: &Path) -> Option<InteropError> {
        let cause = "a rollback was cut short here; run it again to finish it";
        [Self::path(world), Note::path(world)]
            .iter()
            .any(|it| it.exists())
            .then(|| InteropError::io(world)(io::Error::other(cause)))
    }

    pub fn write(&self, world: &Path) -> Result<()> {
        write_note(self, world, &Self::path(world))
    }

    pub fn remove(world: &Path) -> Result<()> {
        remove_file(&Self::path(world))?;
        sync_folder(world)
    }
}

/// Puts it at `path` in `world`, whole and for good.
pub(in crate::worlds::interop::mirror) fn write_note(
    note: &impl Serialize,
    world: &Path,
    path: &Path,
) -> Result<()> {
    let write = || {
        let mut file = tempfile::Builder::new().prefix(super::WORK_PREFIX).tempfile_in(world)?;
        file.write_all(&encode(note, Vec::new()))?;
        crate::engine::sync_file(file.as_file())?;
        Ok(file.persist(path).map(drop)?)
    };
    write().map_err(InteropError::io(path))?;
    sync_folder(world)
}
