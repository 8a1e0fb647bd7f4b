//! Opening and creating: a folder, a single file, bytes, or memory.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::folder::{Folder, Opened};
use super::names::{self, HeadName};
use super::shared::{Form, Shared};
use super::{Database, Options};
use crate::error::{Error, ErrorKind, Result};
use crate::format::header::{HEADER_USED, Identity, Role};
use crate::format::{DatabaseId, FileId};
use crate::parallel::Threads;
use crate::region::draft::Draft;
use crate::region::open;
use crate::storage::{self, Access, Bytes, File, Lock, LockMode, PathKind, Provisional, Storage};

impl Options {
    /// Opens the folder or region file at `path`, or creates it. The cost does not grow with the
    /// world, after a crash either.
    ///
    /// # Errors
    /// [`NotOurs`](ErrorKind::NotOurs) if something else is there, which is never
    /// overwritten; [`Locked`](ErrorKind::Locked) if another writer has it;
    /// [`NotFound`](ErrorKind::NotFound) if it is missing and is not to be created;
    /// [`Newer`](ErrorKind::Newer) if reading it, or for a writer writing to it, takes a later
    /// release; [`Damaged`](ErrorKind::Damaged) if its header or head is; and
    /// [`Io`](ErrorKind::Io).
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Database> {
        self.open_on(Storage::os(self.mapped), path.as_ref())
    }

    /// Opens a region file's bytes, at any alignment, read-only. Nothing is copied.
    ///
    /// # Errors
    /// `NotOurs`, `Newer` or `Damaged`, as for [`open`](Self::open).
    pub fn open_bytes(&self, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Database> {
        self.open_embedded(File::of_bytes(Bytes::new(bytes)))
    }

    /// Opens the region file that lies in `range` of a larger file, read-only. It costs and fails
    /// as [`open`](Self::open) does.
    pub fn open_range(&self, path: impl AsRef<Path>, range: Range<u64>) -> Result<Database> {
        let file = Storage::os(self.mapped).open(path.as_ref(), Access::Read)?;
        self.open_embedded(file.range(range.start, range.end.saturating_sub(range.start))?)
    }

    /// Creates a database that lives in memory, and does all that one on disk does.
    pub fn open_in_memory(&self) -> Result<Database> {
        let options = self.clone().read_only(false).create(true);
        options.open_on(Storage::memory(), Path::new("/<memory>"))
    }

    fn open_embedded(&self, file: File) -> Result<Database> {
        let path = file.path().to_owned();
        let opened = open_alone(file)?;
        Ok(Database::new(Shared::new(
            self,
            Storage::os(self.mapped),
            path,
            Form::Embedded,
            opened,
            None,
        )))
    }

    pub(crate) fn open_on(&self, storage: Storage, path: &Path) -> Result<Database> {
        let form = match storage.kind(path)? {
            Some(PathKind::File) => Form::Single,
            Some(PathKind::Folder) => Form::Folder,
            None if self.read_only || !self.create => return Err(no_database(path)),
            None if self.single_file => Form::Single,
            None => storage.create_folders(path).map(|()| Form::Folder)?,
        };
        // The working folder may change while the database is open.
        let path = if path.has_root() {
            path.into()
        } else {
            std::path::absolute(path).map_err(|error| Error::io(path, "open", error))?
        };
        let (path, opened, lock) = match (form, self.read_only) {
            (_, true) => (path.clone(), open_for_reading(&storage, &path, form)?, None),
            (Form::Folder, false) => self.open_folder(Folder { storage: &storage, path: &path })?,
            _ => open_single(&storage, &path)?,
        };
        if lock.is_some() {
            opened.region.check_understood()?;
        }
        if let Some(recovery) = opened.header.recovery {
            log::warn!("{}: {recovery}", opened.file.path().display());
        }
        Ok(Database::new(Shared::new(self, storage, path, form, opened, lock)))
    }

    fn open_folder(&self, folder: Folder<'_>) -> Result<(PathBuf, Opened, Option<Lock>)> {
        let lock_path = folder.path.join(names::WRITER_LOCK);
        // Not even a lock goes into a folder that is not ours.
        if folder.storage.kind(&lock_path)?.is_none()
            && folder.newest(&folder.list()?)?.is_none()
            && !self.create
        {
            return Err(no_database(folder.path));
        }
        let lock = lock(folder.storage, &lock_path, folder.path)?;
        let mut opened = folder.open_newest(Access::Write)?;
        if opened.is_none() && self.create {
            folder.storage.sync_way_to(folder.path)?;
            let identity = new_identity(folder.storage, Role::Head);
            let name = HeadName { number: 1, file: identity.file };
            folder.publish(
                create_empty(folder.storage, &names::unfinished(folder.path, name.file), identity)?,
                name,
            )?;
            folder.confirm(name)?;

            opened = folder.open_head(name, Access::Write)?.map(Opened::just_synced);
        }
        Ok((folder.path.into(), opened.ok_or_else(|| no_database(folder.path))?, Some(lock)))
    }
}

impl Opened {
    /// For a file that this process has just written, synced and named.
    pub(super) fn just_synced(mut self) -> Self {
        self.header.clean = true;
        self
    }
}

pub(super) fn open_for_reading(storage: &Storage, path: &Path, form: Form) -> Result<Opened> {
    match form {
        Form::Folder => {
            Folder { storage, path }.open_newest(Access::Read)?.ok_or_else(|| no_database(path))
        }
        _ => open_alone(storage.open(path, Access::Read)?),
    }
}

fn open_alone(file: File) -> Result<Opened> {
    let opened = Opened::new(file, None)?;
    if opened.header.identity.role == Role::Head {
        // Alone it would show every sealed chunk as absent.
        return Err(Error::at(
            ErrorKind::InvalidUse,
            opened.file.path(),
            "this is a folder's head; open the folder",
        ));
    }
    Ok(opened)
}

fn open_single(storage: &Storage, path: &Path) -> Result<(PathBuf, Opened, Option<Lock>)> {
    let (path, lock) = lock_single(storage, path)?;
    let unfinished = names::single_unfinished(&path);
    let open = || Opened::new(storage.open(&path, Access::Write)?, None);
    let opened = if storage.kind(&path)?.is_some() {
        let opened = open()?;
        // Beside a later release's file, nothing is ours to delete.
        opened.region.check_understood()?;
        storage.remove(&unfinished)?;
        opened
    } else {
        storage.remove(&unfinished)?;
        create_empty(storage, &unfinished, new_identity(storage, Role::Single))?.publish(&path)?;
        storage.sync_folder(storage::parent(&path))?;
        open()?.just_synced()
    };
    Ok((path, opened, Some(lock)))
}

/// Takes the writer's lock for a single file that is ours or not yet there, under its one name.
pub(super) fn lock_single(storage: &Storage, path: &Path) -> Result<(PathBuf, Lock)> {
    let path = if storage.kind(path)?.is_some() {
        let file = storage.open(path, Access::Read)?;
        if open::identity(&file, &file.read(0, HEADER_USED)?)?.role != Role::Single {
            let cause = "this file belongs to a database folder; open the folder";
            return Err(Error::at(ErrorKind::InvalidUse, path, cause));
        }
        storage.resolve(path)?
    } else {
        let name = path.file_name().ok_or_else(|| no_database(path))?;
        storage.create_folders(storage::parent(path))?;
        storage.sync_way_to(path)?;
        storage.resolve(storage::parent(path))?.join(name)
    };
    let lock = lock(storage, &names::single_lock(&path), &path)?;
    Ok((path, lock))
}

pub(super) fn lock(storage: &Storage, lock: &Path, database: &Path) -> Result<Lock> {
    let lock = storage.try_lock(lock, LockMode::Exclusive)?;
    lock.ok_or_else(|| {
        Error::at(ErrorKind::Locked, database, "another writer has the database open")
    })
}

pub(super) fn new_identity(storage: &Storage, role: Role) -> Identity {
    Identity { role, database: DatabaseId(storage.random()), file: FileId(storage.random()) }
}

fn create_empty(storage: &Storage, path: &Path, identity: Identity) -> Result<Provisional> {
    let (provisional, file) = Provisional::create(storage, path)?;
    Draft::create(file, identity, Threads::ONE).complete().map(|_| provisional)
}

fn no_database(path: &Path) -> Error {
    Error::at(ErrorKind::NotFound, path, "there is no database here; check the path")
}
