//! Keeps a failed export out of its destination: files are written to a hidden folder inside that,
//! and moved into place once all of them are on disk.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::error::{InteropError, Result};
use super::files::{entries, remove_file, sync_file, sync_folder};
use super::job::Job;

pub(super) struct Staging<'a> {
    destination: &'a Path,
    /// The folders that get files, by their paths within the destination.
    folders: &'a BTreeSet<PathBuf>,
    // Declared before `created`, whose folders can only be removed once it has gone.
    hidden: TempDir,
    created: CreatedFolders,
}

impl<'a> Staging<'a> {
    pub fn begin(destination: &'a Path, folders: &'a BTreeSet<PathBuf>) -> Result<Self> {
        let mut created = CreatedFolders::default();
        created.create(destination)?;
        let hidden =
            tempfile::Builder::new().prefix(".regionstore-export-").tempdir_in(destination);
        let hidden = hidden.map_err(InteropError::io(destination))?;
        for staged in folders.iter().map(|folder| hidden.path().join(folder)) {
            fs::create_dir_all(&staged).map_err(InteropError::io(&staged))?;
        }
        Ok(Self { destination, folders, hidden, created })
    }

    /// The hidden folder, which stands for the destination.
    pub fn path(&self) -> &Path {
        self.hidden.path()
    }

    /// Moves the files into place. The `harmful` old files go before that. The rest of the
    /// `doomed` go after it, since it may fail.
    pub fn publish(
        mut self,
        harmful: &[PathBuf],
        mut doomed: BTreeSet<PathBuf>,
        job: &Job,
    ) -> Result<()> {
        let mut moves = Vec::new();
        for folder in self.folders {
            let target = self.destination.join(folder);
            self.created.create(&target)?;
            for entry in entries(&self.hidden.path().join(folder))? {
                let (new, place) = (entry.path(), target.join(entry.file_name()));
                let kind = entry.file_type().map_err(InteropError::io(&new))?;
                if kind.is_dir() {
                    continue;
                } else if !job.overwrite && place.symlink_metadata().is_ok() {
                    return Err(InteropError::Exists { path: place });
                } else if kind.is_file() {
                    sync_file(&new)?;
                }
                moves.push((new, place));
                job.progress.advance(0)?;
            }
        }
        // From here on a failure keeps the new files, as the old ones may have gone.
        self.created.0.clear();
        let hidden = self.hidden.keep();
        for old in harmful {
            remove_file(old)?;
            doomed.remove(old);
        }
        // Where case does not count, `R.0.0.MCA` is the very file that `r.0.0.mca` replaces.
        let folded = |path: &Path| path.as_os_str().to_ascii_lowercase();
        let places: BTreeSet<_> = moves.iter().map(|(_, place)| folded(place)).collect();
        moves.iter().for_each(|(_, place)| _ = doomed.remove(place));
        let (respelt, stale): (Vec<_>, Vec<_>) =
            doomed.into_iter().partition(|old| places.contains(&folded(old)));
        respelt.iter().try_for_each(|old| remove_file(old))?;
        for (new, place) in &moves {
            fs::rename(new, place).map_err(InteropError::io(place))?;
        }
        stale.iter().try_for_each(|old| remove_file(old))?;
        fs::remove_dir_all(&hidden).map_err(InteropError::io(&hidden))?;
        self.folders.iter().try_for_each(|folder| sync_folder(&self.destination.join(folder)))
    }
}

/// Folders made for the export, outermost first, to be removed if it fails.
#[derive(Default)]
struct CreatedFolders(Vec<PathBuf>);

impl CreatedFolders {
    fn create(&mut self, path: &Path) -> Result<()> {
        let absent = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let missing: Vec<_> = path.ancestors().take_while(absent).collect();
        self.0.extend(missing.into_iter().rev().map(Path::to_owned));
        fs::create_dir_all(path).map_err(InteropError::io(path))
    }
}

impl Drop for CreatedFolders {
    fn drop(&mut self) {
        // The export's own error is on its way to the caller, and an empty folder does no harm.
        for folder in self.0.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}
