//! What an export will do to the folder that it writes to, worked out before anything is written.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::error::{InteropError, Result};
use super::job::Job;
use super::notice::Notice;
use super::set_aside::Scope;
use super::staging::{Recorded, Staging};

/// What an export took the place of.
#[derive(Default)]
pub(super) struct Replaced {
    pub files: u64,
    pub losses: Vec<Notice>,
    pub set_aside: Option<PathBuf>,
    pub warnings: Vec<Notice>,
    pub problems: Vec<Notice>,
}

pub(super) struct Destination<'a> {
    job: &'a Job<'a>,
    root: &'a Path,
    /// The folders to fill, by their paths within the root.
    folders: BTreeSet<PathBuf>,
    /// The files that will be set aside, by the same.
    doomed: BTreeSet<PathBuf>,
    losses: Vec<Notice>,
}

impl<'a> Destination<'a> {
    pub fn new(job: &'a Job, root: &'a Path) -> Self {
        let (folders, doomed, losses) = Default::default();
        Self { job, root, folders, doomed, losses }
    }

    /// Plans to write into a folder. `within` must be made of [plain names](is_plain_name).
    pub fn add_folder(&mut self, within: &Path) -> Result<()> {
        if self.folders.insert(within.to_owned()) {
            refuse_links(self.root, within)
        } else {
            Ok(())
        }
    }

    /// Plans to fill a folder in place of all files there that `owns` accepts, since a stale one
    /// would bring back removed chunks. Gives those files.
    pub fn claim_folder(
        &mut self,
        within: &Path,
        owns: fn(&OsStr) -> bool,
    ) -> Result<Vec<PathBuf>> {
        self.add_folder(within)?;
        let folder = self.root.join(within);
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(InteropError::io(&folder))?,
        };
        let mut owned = Vec::new();
        for entry in entries {
            let entry = entry.map_err(InteropError::io(&folder))?;
            if owns(&entry.file_name())
                && !self.job.spared.contains(&within.join(entry.file_name()))
            {
                owned.extend(self.doom(&within.join(entry.file_name()))?);
            }
        }
        owned.sort();
        Ok(owned)
    }

    /// Plans to write one file, and gives the file that is there now, unless that was claimed.
    pub fn claim_file(&mut self, within: &Path) -> Result<Option<PathBuf>> {
        self.add_folder(within.parent().unwrap_or(Path::new("")))?;
        if self.root.join(within).symlink_metadata().is_ok() { self.doom(within) } else { Ok(None) }
    }

    fn doom(&mut self, within: &Path) -> Result<Option<PathBuf>> {
        let path = self.root.join(within);
        if !self.job.overwrite {
            return Err(InteropError::Exists { path });
        }
        Ok(self.doomed.insert(within.into()).then_some(path))
    }

    /// Notes that a claimed file holds something that the export does not bring.
    pub fn note_loss(&mut self, path: &Path, what: impl ToString) {
        self.losses.push(Notice::new(path, what));
    }

    /// Has `fill` write the new files under a hidden folder that mirrors the destination, and then
    /// moves them into place. A dry run does neither.
    pub fn write(self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Replaced> {
        let (files, losses) = (self.doomed.len() as u64, self.losses);
        let mut replaced = Replaced { files, losses, ..Replaced::default() };
        if !self.job.dry_run {
            let modes = self.job.mode.iter().map(|&mode| (PathBuf::new(), mode)).collect();
            let staging =
                Staging::begin(self.root, &self.folders, Recorded { modes, owner: None })?;
            fill(staging.path())?;
            // Going back has to take the new files away too.
            let mut scope = staging.make_ready(&self.job.progress)?;
            scope.retain(|_| self.job.overwrite);
            scope.extend(self.doomed);
            replaced.set_aside = staging.publish(&Scope::Files(scope))?;
        }
        Ok(replaced)
    }

    /// The same for one file that can be made again, so that the old one is not worth keeping.
    pub fn write_over(
        mut self,
        name: &Path,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Replaced> {
        let Some(_old) = self.claim_file(name)?.filter(|_| !self.job.dry_run) else {
            return self.write(fill);
        };
        let staging = Staging::begin(self.root, &self.folders, Recorded::default())?;
        fill(staging.path())?;
        staging.make_ready(&self.job.progress)?;
        staging.replace(name).map(|()| Replaced { files: 1, ..Replaced::default() })
    }
}

/// Fails if the way to the folder `within` leads through a link, and so perhaps out of `root`.
pub(super) fn refuse_links(root: &Path, within: &Path) -> Result<()> {
    let parts = within.ancestors().filter(|part| !part.as_os_str().is_empty());
    let Some(link) = parts.map(|part| root.join(part)).find(|path| path.is_symlink()) else {
        return Ok(());
    };
    let cause = "it is a link, which an export does not follow; move the link away, and the export \
                 puts a folder there";
    Err(InteropError::io(&link)(io::Error::other(cause)))
}

/// A layer's name as a path, if on every system each part is a folder inside the one before.
pub(super) fn plain_path(name: &str) -> Option<PathBuf> {
    name.split('/')
        .map(|part| (is_plain_name(part) && !part.starts_with('.')).then_some(part))
        .collect()
}

/// Whether every system takes `name` for a file of that very name in its folder.
pub(super) fn is_plain_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    let is_device = matches!(
        stem.as_bytes(),
        b"CON"
            | b"PRN"
            | b"AUX"
            | b"NUL"
            | [b'C', b'O', b'M', b'0'..=b'9']
            | [b'L', b'P', b'T', b'0'..=b'9']
    );
    !name.is_empty()
        && !name.ends_with(['.', ' '])
        && !name.contains(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c))
        && !is_device
}
