//! Tells the database and its backups from other folders. A snapshot that stored a backup of
//! itself would double every few nights.

use std::fs;
use std::path::{Path, PathBuf};

use crate::engine::{DATABASE_ID_LEN, database_id};
use crate::interop::files::read_start;

pub(in crate::worlds::interop::mirror) struct OwnDatabase {
    real: Option<PathBuf>,
    id: Option<u64>,
}

impl OwnDatabase {
    pub fn at(path: &Path) -> Self {
        Self { real: path.canonicalize().ok(), id: id_of(path) }
    }

    /// `real` is a path without links.
    pub fn holds(&self, real: &Path) -> bool {
        self.real.as_ref().is_some_and(|database| real.starts_with(database))
    }

    pub fn has_copy_at(&self, folder: &Path) -> bool {
        self.id.is_some() && id_of(folder) == self.id
    }
}

fn id_of(folder: &Path) -> Option<u64> {
    let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    let mut files = paths.filter(|path| path.extension().is_some_and(|it| it == "rgn"));
    files.find_map(|file| database_id(&read_start(&file, DATABASE_ID_LEN).ok()?))
}
