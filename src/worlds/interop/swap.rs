//! Puts one state of a folder in the place of another, by renaming alone. Nothing is deleted: what
//! goes is [set aside](SetAside). All of it goes before anything comes, so two states never mix, and
//! after a failure every file is moved back.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::access::{Access, set_mode};
use super::error::{InteropError, Result};
use super::files::{entries, is_real_folder, sync_folder};
use super::set_aside::{OUR_PREFIX, Scope, SetAside};

/// A server's lock stays where it is, for as long as its folder does.
const LOCK_FILE: &str = "session.lock";

pub(super) fn is_ours(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(OUR_PREFIX.as_bytes())
}

/// What has to leave a folder, by paths within it.
#[derive(Default)]
pub(super) struct Outgoing {
    /// Every file and link.
    pub files: Vec<PathBuf>,
    /// What to rename: those, but a folder that goes altogether in place of all that it holds.
    moves: Vec<PathBuf>,
    /// The folders that stay, and belong to the earlier state too.
    shared_folders: Vec<PathBuf>,
}

impl Outgoing {
    /// `comes` says whether the new state has a folder at a path.
    pub fn of(folder: &Path, scope: &Scope, comes: &dyn Fn(&Path) -> bool) -> Result<Self> {
        let mut this = Self::default();
        if folder.exists() || folder.as_os_str().is_empty() {
            this.add(&Path::new(".").join(folder), Path::new(""), scope, comes)?;
        }
        Ok(this)
    }

    /// Says whether nothing stays in `within`.
    fn add(
        &mut self,
        root: &Path,
        within: &Path,
        scope: &Scope,
        comes: &dyn Fn(&Path) -> bool,
    ) -> Result<bool> {
        let mut all_goes = matches!(scope, Scope::AllBut(_));
        for entry in entries(&root.join(within))? {
            let (name, path) = (entry.file_name(), within.join(entry.file_name()));
            let is_folder = entry.file_type().map_err(InteropError::io(&entry.path()))?.is_dir();
            let is_taken = match scope {
                Scope::Files(files) if is_folder => {
                    files.range(path.clone()..).next().is_some_and(|it| it.starts_with(&path))
                }
                Scope::Files(files) => files.contains(&path),
                Scope::AllBut(kept) => !kept.contains(&path) && !is_ours(&name),
            };
            if !is_taken {
                all_goes = false;
            } else if is_folder {
                let (moves, folders) = (self.moves.len(), self.shared_folders.len());
                if self.add(root, &path, scope, comes)? && !comes(&path) {
                    self.moves.truncate(moves);
                    self.shared_folders.truncate(folders);
                    self.moves.push(path);
                } else {
                    self.shared_folders.insert(folders, path);
                    all_goes = false;
                }
            } else if name != LOCK_FILE {
                self.files.push(path.clone());
                self.moves.push(path);
            }
        }
        Ok(all_goes)
    }
}

/// Where the new state is.
pub(super) enum Incoming<'a> {
    Staged(&'a Path),
    SetAside(&'a SetAside),
}

/// Replaces the `scope` of `folder`. Gives the folder of what was there, unless nothing was.
pub(super) fn swap(folder: &Path, scope: &Scope, incoming: Incoming) -> Result<Option<PathBuf>> {
    let folder = &Path::new(".").join(folder);
    let source = match incoming {
        Incoming::Staged(path) => path,
        Incoming::SetAside(earlier) => &earlier.path,
    };
    let outgoing = Outgoing::of(folder, scope, &|path| is_real_folder(&source.join(path)))?;
    let aside =
        (!outgoing.moves.is_empty()).then(|| SetAside::create(folder, scope)).transpose()?;
    let mut moves = Moves::default();
    let mut carry_out = || {
        if let Some(aside) = &aside {
            moves.move_out(folder, &outgoing, &aside.path)?;
            aside.mark_whole()?;
        }
        if let Incoming::SetAside(earlier) = incoming {
            earlier.mark_partial()?;
        }
        moves.move_in(source, folder)?;
        moves.sync()
    };
    let Err(error) = carry_out() else { return Ok(aside.map(|aside| aside.path)) };
    moves.take_back(aside.as_ref(), folder).map_err(|also| {
        let place = aside.as_ref().map_or(source, |aside| &aside.path).display();
        let cause = format!("{error}; and {also}. The files that are not here are in {place}");
        InteropError::io(folder)(io::Error::other(cause))
    })?;
    if let (Incoming::SetAside(earlier), Some(_)) = (incoming, &aside) {
        earlier.mark_whole()?;
    }
    aside.map_or(Ok(()), SetAside::remove).and(Err(error))
}

/// What has been renamed so far: from where, and to where.
#[derive(Default)]
struct Moves {
    done: Vec<[PathBuf; 2]>,
    /// How many of them went out of the folder, and how many have been synced.
    outward: usize,
    synced: usize,
}

impl Moves {
    fn move_out(&mut self, folder: &Path, outgoing: &Outgoing, aside: &Path) -> Result<()> {
        for path in &outgoing.shared_folders {
            let new = aside.join(path);
            fs::create_dir(&new).map_err(InteropError::io(&new))?;
            Access::copy(&folder.join(path), &new)?;
            sync_folder(&new.with_file_name(""))?;
        }
        for path in &outgoing.moves {
            self.rename(folder.join(path), aside.join(path))?;
            self.outward += 1;
        }
        self.sync()
    }

    fn move_in(&mut self, source: &Path, folder: &Path) -> Result<()> {
        for entry in entries(source)? {
            let (new, place) = (entry.path(), folder.join(entry.file_name()));
            let is_free = place.symlink_metadata().is_err();
            if is_ours(&entry.file_name()) || (entry.file_name() == LOCK_FILE && !is_free) {
                continue;
            } else if is_free {
                self.rename(new, place)?;
            } else if is_real_folder(&new) && is_real_folder(&place) {
                Access::of(&new).map_or(Ok(()), |access| set_mode(&place, access.mode))?;
                self.move_in(&new, &place)?;
            } else {
                return Err(InteropError::Exists { path: place });
            }
        }
        Ok(())
    }

    fn rename(&mut self, from: PathBuf, to: PathBuf) -> Result<()> {
        fs::rename(&from, &to).map_err(|error| {
            let cause = format!("it cannot be moved to {} ({error})", to.display());
            InteropError::io(&from)(io::Error::new(error.kind(), cause))
        })?;
        self.done.push([from, to]);
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        let paths = self.done[self.synced..].iter().flatten();
        let folders: BTreeSet<_> = paths.filter_map(|path| path.parent()).collect();
        folders.into_iter().try_for_each(sync_folder)?;
        self.synced = self.done.len();
        Ok(())
    }

    fn take_back(&self, aside: Option<&SetAside>, folder: &Path) -> Result<()> {
        let back = |[from, to]: &[PathBuf; 2]| fs::rename(to, from).map_err(InteropError::io(to));
        let (outward, inward) = self.done.split_at(self.outward);
        inward.iter().rev().try_for_each(back)?;
        aside.map_or(Ok(()), SetAside::mark_partial)?;
        outward.iter().rev().try_for_each(back)?;
        sync_folder(folder)
    }
}
