//! The note that lies in the world while its files are being replaced.
//!
//! Like an area's journal it says what was asked for, so the next run works the rest out from the
//! files as they are then.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Request;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{read_start, remove_file, sync_folder};
use crate::interop::mirror::rollback::journal::{NotedCheckpoint, write_note};

const NAME: &str = ".regionstore-put-back";
/// More than a command line can name.
const MAX_LEN: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) struct Note {
    pub(super) checkpoint: NotedCheckpoint,
    /// The checkpoint of what was there before.
    pub(super) undo: NotedCheckpoint,
    pub(super) request: Request,
}

impl Note {
    pub fn path(world: &Path) -> PathBuf {
        world.join(NAME)
    }

    pub(super) fn read(world: &Path) -> Result<Option<Self>> {
        let path = Self::path(world);
        if !path.try_exists().map_err(InteropError::io(&path))? {
            return Ok(None);
        }
        let broken = |_| InteropError::damaged(&path, None, "delete it, and roll back again");
        postcard::from_bytes(&read_start(&path, MAX_LEN)?).map(Some).map_err(broken)
    }

    pub(super) fn write(&self, world: &Path) -> Result<()> {
        write_note(self, world, &Self::path(world))
    }

    pub(super) fn remove(world: &Path) -> Result<()> {
        remove_file(&Self::path(world))?;
        sync_folder(world)
    }
}
