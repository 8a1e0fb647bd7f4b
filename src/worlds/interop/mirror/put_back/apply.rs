//! Writes the new files beside the old ones, and then moves them into place.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use tempfile::TempDir;

use super::plan::{Edit, Plan};
use crate::Progress;
use crate::interop::access::{Access, set_mode};
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{entries, remove_file, sync_folder};
use crate::interop::luanti::connect::{SIDE_FILES, side_file};
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::source::sqlite;
use crate::interop::mirror::store::content::unless_lost;

const WORK_PREFIX: &str = ".regionstore-put-back-";

#[derive(Default)]
pub(super) struct Staged {
    /// The hidden folder in each folder that gets files. Those may be on different disks.
    hidden: BTreeMap<PathBuf, TempDir>,
    /// Each new file, and its place.
    moves: BTreeMap<InnerPath, [PathBuf; 2]>,
}

impl Staged {
    /// Takes the files that are damaged in the database out of the plan.
    pub fn of(plan: &mut Plan, progress: &Progress) -> Result<Self> {
        let (mut staged, mut damaged) = (Self::default(), Vec::new());
        progress.start(plan.edits.len() as u64);
        for (path, edit) in &plan.edits {
            if matches!(edit, Edit::Copy(_) | Edit::Write(_))
                && unless_lost(staged.add(plan, path, edit, progress))?.is_none()
            {
                damaged.push(path.clone());
            }
            progress.advance(1)?;
        }
        damaged.iter().for_each(|path| plan.leave_damaged(path));
        Ok(staged)
    }

    fn add(
        &mut self,
        plan: &Plan,
        path: &InnerPath,
        edit: &Edit,
        progress: &Progress,
    ) -> Result<()> {
        let root = plan.view.root();
        let mut place = path.under(root)?;
        // The plan has made sure that a link leads where it did then.
        if place.is_symlink() {
            place = place.canonicalize().map_err(InteropError::io(&place))?;
        }
        let folder = place.ancestors().skip(1).find(|it| it.is_dir()).unwrap_or(root);
        let number = self.moves.len().to_string();
        let new = self.hidden_in(folder)?.join(number);
        let failed = InteropError::io(&place);
        let mut file = File::create(&new).map_err(&failed)?;
        let record = match edit {
            Edit::Copy(from) => {
                plan.then.stream(from, &mut |bytes| {
                    file.write_all(bytes).map_err(&failed)?;
                    Ok(progress.advance(0)?)
                })?;
                plan.then.record(from)
            }
            Edit::Write(bytes) => file.write_all(bytes).map(|()| None).map_err(&failed)?,
            _ => None,
        };
        if let Some(time) =
            record.and_then(|it| UNIX_EPOCH.checked_add(Duration::from_millis(it.modified)))
        {
            file.set_modified(time).map_err(&failed)?;
        }
        crate::engine::sync_file(&file).map_err(failed)?;
        if let Some(model) = Access::of(if place.is_file() { &place } else { folder }) {
            model.owner.give(&new, &place)?;
            // One that is there keeps its permissions, which the owner may have tightened since.
            let recorded = record.and_then(|it| it.mode).unwrap_or(model.mode & 0o666);
            set_mode(&new, if place.is_file() { model.mode } else { recorded })?;
        }
        self.moves.insert(path.clone(), [new, place]);
        Ok(())
    }

    fn hidden_in(&mut self, folder: &Path) -> Result<&Path> {
        if !self.hidden.contains_key(folder) {
            remove_leftovers(folder)?;
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let hidden = builder.prefix(WORK_PREFIX).tempdir_in(folder);
            self.hidden.insert(folder.into(), hidden.map_err(InteropError::io(folder))?);
        }
        Ok(self.hidden[folder].path())
    }

    /// It heeds no cancellation, which would leave the work half done.
    pub fn move_into_place(self, plan: &Plan) -> Result<()> {
        let (root, mut changed) = (plan.view.root(), BTreeSet::new());
        // Backwards, so that a folder is empty by its turn.
        for (path, edit) in plan.edits.iter().rev() {
            let place = path.under(root)?;
            let is_in_the_way = match edit {
                Edit::Remove | Edit::RemoveFolder => true,
                Edit::MakeFolder => place.is_file(),
                _ => place.is_dir(),
            };
            if is_in_the_way {
                remove(&place)?;
            }
        }
        for (path, edit) in &plan.edits {
            let place = path.under(root)?;
            changed.extend(path.ancestors().map(|it| it.parent()));
            match (edit, self.moves.get(path)) {
                (Edit::MakeFolder, _) => make_folders(plan, path)?,
                (Edit::Rows(rows), _) => rows.write(&place)?,
                (_, Some([new, place])) => {
                    make_folders(plan, &path.parent())?;
                    remove_journals(place, sqlite::is_database(new))?;
                    fs::rename(new, place).map_err(InteropError::io(place))?;
                }
                _ => {}
            }
        }
        for (folder, hidden) in self.hidden {
            hidden.close().map_err(InteropError::io(&folder))?;
            sync_folder(&folder)?;
        }
        for folder in changed {
            let folder = folder.under(root)?;
            if folder.is_dir() {
                remove_leftovers(&folder)?;
                sync_folder(&folder)?;
            }
        }
        Ok(())
    }
}

/// What a run that was killed had staged.
fn remove_leftovers(folder: &Path) -> Result<()> {
    for entry in entries(folder)? {
        if entry.file_name().to_string_lossy().starts_with(WORK_PREFIX) {
            fs::remove_dir_all(entry.path()).map_err(InteropError::io(&entry.path()))?;
        }
    }
    Ok(())
}

fn remove(place: &Path) -> Result<()> {
    if !place.is_dir() {
        return remove_journals(place, false).and_then(|()| remove_file(place));
    }
    remove_leftovers(place)?;
    match fs::remove_dir(place) {
        // A lock is in no listing.
        Err(error) if error.kind() == std::io::ErrorKind::DirectoryNotEmpty => Ok(()),
        removed => removed.map_err(InteropError::io(place)),
    }
}

/// SQLite would play them into whatever database comes to lie beside them, so they go first.
fn remove_journals(place: &Path, gets_database: bool) -> Result<()> {
    if gets_database || sqlite::is_database(place) {
        for journal in SIDE_FILES.map(|end| side_file(place, end)).iter().filter(|it| it.is_file())
        {
            remove_file(journal)?;
            sync_folder(&place.with_file_name(""))?;
        }
    }
    Ok(())
}

/// Each gets the owner of the one above it, and the permissions that it had.
fn make_folders(plan: &Plan, path: &InnerPath) -> Result<()> {
    for folder in Vec::from_iter(path.ancestors()).into_iter().rev() {
        let place = folder.under(plan.view.root())?;
        if !place.is_dir() {
            fs::create_dir(&place).map_err(InteropError::io(&place))?;
            Access::copy(&folder.parent().under(plan.view.root())?, &place)?;
            plan.then.manifest.modes.get(&folder).map_or(Ok(()), |&mode| set_mode(&place, mode))?;
        }
    }
    Ok(())
}
