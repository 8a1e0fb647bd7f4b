//! Keeps a failed export out of its destination: files are written to a hidden folder inside that,
//! and moved into place once all of them are on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::access::{Access, Owner, set_mode};
use super::error::{InteropError, Result};
use super::files::{entries, sync_file, sync_folder};
use super::set_aside::Scope;
use super::swap::{Incoming, swap};
use crate::Progress;

pub(super) const STAGING_PREFIX: &str = ".regionstore-export-";
/// All that a folder's owner may do. We need as much to fill and move it.
pub(super) const PRIVATE: u32 = 0o700;

/// The access that the exported files had. Without it they get that of what they replace.
#[derive(Default)]
pub(super) struct Recorded {
    /// By paths within the destination, which is the empty one.
    pub modes: BTreeMap<PathBuf, u32>,
    /// For a new destination.
    pub owner: Option<Owner>,
}

pub(super) struct Staging<'a> {
    destination: &'a Path,
    recorded: Recorded,
    /// Whether the destination holds anything that has to stay its owner's.
    is_in_use: bool,
    // Declared before `created`, whose folders can only be removed once it has gone.
    hidden: TempDir,
    created: CreatedFolders,
}

impl<'a> Staging<'a> {
    /// `folders` are those that get files, by their paths within the destination.
    pub fn begin(
        destination: &'a Path,
        folders: &BTreeSet<PathBuf>,
        recorded: Recorded,
    ) -> Result<Self> {
        let mut created = CreatedFolders::default();
        created.create(destination)?;
        let is_in_use = !entries(&Path::new(".").join(destination))?.is_empty();
        let hidden = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(destination);
        let hidden = hidden.map_err(InteropError::io(destination))?;
        set_mode(hidden.path(), PRIVATE)?;
        for staged in folders.iter().map(|folder| hidden.path().join(folder)) {
            fs::create_dir_all(&staged).map_err(InteropError::io(&staged))?;
        }
        Ok(Self { destination, recorded, is_in_use, hidden, created })
    }

    /// The hidden folder, which stands for the destination.
    pub fn path(&self) -> &Path {
        self.hidden.path()
    }

    /// Syncs the new files and gives them their owner and permissions. Gives their paths.
    pub fn make_ready(&self, progress: &Progress) -> Result<BTreeSet<PathBuf>> {
        let mut files = BTreeSet::new();
        self.ready_folder(Path::new(""), self.ready_root()?, &mut files, progress)?;
        Ok(files)
    }

    /// Moves the files into the place of `scope`. Gives the folder of what they have replaced.
    pub fn publish(mut self, scope: &Scope) -> Result<Option<PathBuf>> {
        let aside = swap(self.destination, scope, Incoming::Staged(self.hidden.path()))?;
        for folder in self.created.0.drain(..) {
            sync_folder(folder.parent().unwrap_or(&folder))?;
        }
        self.hidden.close().map_err(InteropError::io(self.destination))?;
        // Only now, and from the inside out, can a folder lose its owner's own permissions.
        for (path, &mode) in self.recorded.modes.iter().rev() {
            let is_inside = !path.as_os_str().is_empty();
            let path = self.destination.join(path);
            if is_inside && mode & PRIVATE != PRIVATE && super::files::is_real_folder(&path) {
                set_mode(&path, mode)?;
            }
        }
        Ok(aside)
    }

    /// Puts one file in the place of another, which is not kept.
    pub fn replace(mut self, name: &Path) -> Result<()> {
        let place = self.destination.join(name);
        fs::rename(self.path().join(name), &place).map_err(InteropError::io(&place))?;
        self.created.0.clear();
        sync_folder(self.destination)
    }

    /// A destination that exists keeps its owner, and never becomes more open than it was.
    fn ready_root(&self) -> Result<Option<Access>> {
        let (root, is_new) = (Path::new(".").join(self.destination), !self.created.0.is_empty());
        if let Some((&mode, now)) = self.recorded.modes.get(Path::new("")).zip(Access::of(&root))
            && !self.is_in_use
        {
            let closed = set_mode(&root, PRIVATE | if is_new { mode } else { mode & now.mode });
            // Someone else's folder is theirs to close.
            closed.or_else(|error| if is_new { Err(error) } else { Ok(()) })?;
        }
        if let Some(owner) = self.recorded.owner.filter(|_| is_new) {
            // Only root can give a folder away. Anyone else keeps what they export.
            let _refused = owner.give(&root, &root);
        }
        Ok(Access::of(&root))
    }

    fn ready_folder(
        &self,
        within: &Path,
        around: Option<Access>,
        files: &mut BTreeSet<PathBuf>,
        progress: &Progress,
    ) -> Result<()> {
        let folder = self.path().join(within);
        for entry in entries(&folder)? {
            let (new, path) = (entry.path(), within.join(entry.file_name()));
            let kind = entry.file_type().map_err(InteropError::io(&new))?;
            if kind.is_file() {
                sync_file(&new)?;
            }
            let access = around.map(|around| self.give_access(&path, kind, around)).transpose()?;
            if kind.is_dir() {
                self.ready_folder(&path, access, files, progress)?;
            } else {
                files.insert(path);
            }
            progress.advance(0)?;
        }
        sync_folder(&folder)
    }

    fn give_access(&self, path: &Path, kind: fs::FileType, around: Access) -> Result<Access> {
        let (new, place) = (self.path().join(path), self.destination.join(path));
        let is_alike = place.symlink_metadata().is_ok_and(|old| old.file_type() == kind);
        let old = Access::of(&place).filter(|_| is_alike && !kind.is_symlink());
        let owner = old.unwrap_or(around).owner;
        // In a shared folder, a file that replaces nothing may as well be its maker's.
        owner.give(&new, &place).or_else(|error| if is_alike { Err(error) } else { Ok(()) })?;
        if kind.is_symlink() {
            return Ok(around);
        }
        let mut mode = Access::of(&new).unwrap_or(around).mode;
        if !self.recorded.modes.is_empty() {
            // Where the record is silent, nothing is more open than its folder.
            mode &= around.mode | PRIVATE;
        }
        let mode = self.recorded.modes.get(path).copied().or(old.map(|it| it.mode)).unwrap_or(mode);
        let mode = if kind.is_dir() { mode | PRIVATE } else { mode };
        set_mode(&new, mode).map(|()| Access { owner, mode })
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
