//! An empty file in the database's folder that is there, and locked, for as long as a server may be
//! paused. One that nobody has locked was left by a kill.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const NAME: &str = "server-paused";

pub struct Note {
    path: PathBuf,
    _locked: File,
}

impl Note {
    pub fn put_in(db: &Path) -> io::Result<Self> {
        let path = db.join(NAME);
        let file = File::open(&path).or_else(|_| File::create(&path))?;
        file.lock_shared()?;
        Ok(Self { path, _locked: file })
    }

    pub fn left_in(db: &Path) -> Option<Self> {
        let path = db.join(NAME);
        let file = File::open(&path).ok()?;
        file.try_lock().ok()?;
        // Its owner may have removed it just before letting go.
        path.exists().then_some(Self { path, _locked: file })
    }

    pub fn remove(self) -> io::Result<()> {
        fs::remove_file(&self.path)
    }
}
