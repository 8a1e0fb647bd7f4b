//! Keeps a failed export out of its destination: files are written to a hidden folder inside that,
//! and moved into place once all of them are on disk.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::error::{InteropError, Result};
use crate::Progress;

/// Whether a file's name is one that the format being written would read.
pub(super) type Owns = fn(&OsStr) -> bool;

pub(super) struct Staging {
    destination: PathBuf,
    hidden: PathBuf,
    /// Folders made for the export, outermost first, to be removed if it fails.
    created: Vec<PathBuf>,
    /// For each folder to fill: where its files are written, and where they will go.
    folders: Vec<(PathBuf, PathBuf, Owns)>,
    overwrite: bool,
}

impl Staging {
    pub fn begin(destination: &Path, overwrite: bool) -> Result<Self> {
        let mut staging = Self {
            destination: destination.to_owned(),
            hidden: PathBuf::new(),
            created: Vec::new(),
            folders: Vec::new(),
            overwrite,
        };
        staging.create_folder(destination)?;
        let hidden =
            tempfile::Builder::new().prefix(".regionstore-export-").tempdir_in(destination);
        staging.hidden = hidden.map_err(InteropError::io(destination))?.keep();
        Ok(staging)
    }

    /// Where to write the files of a folder within the destination. They will take the place of
    /// all files there that `owns` accepts, since a stale one would bring back removed chunks.
    ///
    /// `parts` must be plain names: see [`plain_parts`].
    pub fn folder(&mut self, parts: &[&str], owns: Owns) -> Result<PathBuf> {
        let mut target = self.destination.clone();
        for part in parts {
            target.push(part);
            if target.is_symlink() {
                let cause =
                    "it is a link, which an export does not follow; export to where it leads";
                return Err(InteropError::io(&target)(io::Error::other(cause)));
            }
        }
        if !self.overwrite
            && let Some(path) = owned_files(&target, owns)?.next()
        {
            return Err(InteropError::Exists { path: path? });
        }
        let staged = self.hidden.join(self.folders.len().to_string());
        fs::create_dir(&staged).map_err(InteropError::io(&staged))?;
        self.folders.push((staged.clone(), target, owns));
        Ok(staged)
    }

    /// Moves the files into place, and says how many old ones went.
    pub fn publish(self, progress: &Progress) -> Result<u64> {
        self.publish_without(|_| false, progress)
    }

    /// Like `publish`, but old files that are `harmful` beside a new one go before the move. Others
    /// go after it, since it may fail.
    pub fn publish_without(mut self, harmful: Owns, progress: &Progress) -> Result<u64> {
        let folders = std::mem::take(&mut self.folders);
        for (staged, target, _) in &folders {
            self.create_folder(target)?;
            for path in owned_files(staged, |_| true)? {
                let path = path?;
                let file = File::options().write(true).open(&path);
                file.and_then(|file| file.sync_all()).map_err(InteropError::io(&path))?;
                progress.advance(0)?;
            }
        }
        self.created.clear();
        // From here on a failure keeps the new files, as the old ones may have gone.
        let hidden = std::mem::take(&mut self.hidden);
        let mut replaced = 0;
        for (staged, target, owns) in &folders {
            let mut stale = Vec::new();
            for old in owned_files(target, *owns)? {
                let old = old?;
                if !self.overwrite {
                    return Err(InteropError::Exists { path: old });
                }
                replaced += 1;
                let name = old.file_name().unwrap_or_default();
                if harmful(name) {
                    remove(&old)?;
                } else if !staged.join(name).exists() {
                    stale.push(old);
                }
            }
            for new in owned_files(staged, |_| true)? {
                let new = new?;
                let place = target.join(new.file_name().unwrap_or_default());
                fs::rename(&new, &place).map_err(InteropError::io(&place))?;
            }
            stale.iter().try_for_each(|old| remove(old))?;
            fs::remove_dir(staged).map_err(InteropError::io(staged))?;
            // Not every system can sync a folder.
            let _ = File::open(target).and_then(|folder| folder.sync_all());
        }
        fs::remove_dir(&hidden).map_err(InteropError::io(&hidden))?;
        Ok(replaced)
    }

    fn create_folder(&mut self, path: &Path) -> Result<()> {
        let absent = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let missing: Vec<_> = path.ancestors().take_while(absent).collect();
        self.created.extend(missing.into_iter().rev().map(Path::to_owned));
        fs::create_dir_all(path).map_err(InteropError::io(path))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if !self.hidden.as_os_str().is_empty() {
            let _ = fs::remove_dir_all(&self.hidden);
        }
        for folder in self.created.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}

fn remove(file: &Path) -> Result<()> {
    fs::remove_file(file).map_err(InteropError::io(file))
}

fn owned_files(folder: &Path, owns: Owns) -> Result<impl Iterator<Item = Result<PathBuf>>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        entries => Some(entries.map_err(InteropError::io(folder))?),
    };
    Ok(entries.into_iter().flatten().filter_map(move |entry| match entry {
        Ok(entry) => owns(&entry.file_name()).then(|| Ok(entry.path())),
        Err(error) => Some(Err(InteropError::io(folder)(error))),
    }))
}

/// A layer's name as a path, if on every system each part is a folder inside the one before.
pub(super) fn plain_parts(name: &str) -> Option<Vec<&str>> {
    let is_device = |part: &str| {
        let stem = part.split('.').next().unwrap_or(part).trim_end().to_ascii_uppercase();
        matches!(
            stem.as_bytes(),
            b"CON"
                | b"PRN"
                | b"AUX"
                | b"NUL"
                | [b'C', b'O', b'M', b'0'..=b'9']
                | [b'L', b'P', b'T', b'0'..=b'9']
        )
    };
    let plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && !part.ends_with(['.', ' '])
            && !part.contains(|c: char| c.is_control() || r#"\:*?"<>|"#.contains(c))
            && !is_device(part)
    };
    name.split('/').map(|part| plain(part).then_some(part)).collect()
}
