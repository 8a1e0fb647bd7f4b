//! Opening a bucket's world, alone or under an overlay, and restoring it.

use std::path::Path;
use std::sync::Arc;

use super::{Bucket, follow};
use crate::database::handle::Parts;
use crate::database::open::refuse_without_base;
use crate::database::state::Engine;
use crate::database::{BackupReport, Database, Options};
#[cfg(doc)]
use crate::error::ErrorKind;
use crate::error::Result;
use crate::folder::Home;
use crate::progress::Progress;
use crate::remote::{World, files};
use crate::storage::Storage;

impl Database {
    /// Opens a bucket's newest commit read-only, in one request. Only what is read is fetched, and
    /// [`refresh`](Self::refresh) brings in later commits.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) if no world is there,
    /// [`Unavailable`](ErrorKind::Unavailable), and those of [`Options::open`].
    pub fn open_bucket(bucket: &Bucket) -> Result<Self> {
        Options::new().open_bucket(bucket)
    }

    /// Opens or creates the overlay at `path` over a bucket's newest commit, to
    /// [`publish`](Self::publish) from it. Unlike [`open_over`](Self::open_over), it takes any commit
    /// of the world that the overlay was made over, as [`follow`](Self::follow) does.
    ///
    /// # Errors
    /// Those of [`open_bucket`](Self::open_bucket) and [`open_over`](Self::open_over).
    pub fn open_over_bucket(path: impl AsRef<Path>, bucket: &Bucket) -> Result<Self> {
        Options::new().open_over_bucket(path, bucket)
    }
}

impl Options {
    /// Like [`Database::open_bucket`], with these settings.
    pub fn open_bucket(&self, bucket: &Bucket) -> Result<Database> {
        self.open_bucket_alone(bucket, Storage::os(self.mapped)).and_then(refuse_without_base)
    }

    /// Copies of it are made on `storage`.
    fn open_bucket_alone(&self, bucket: &Bucket, storage: Storage) -> Result<Database> {
        let host = &bucket.host;
        if let Some(name) = &bucket.file {
            let (home, opened) = Home::embedded(storage, files::open_plain(host, name)?)?;
            return Ok(self.reader_of(home, opened));
        }
        let world = World::new(host, host.root()?).view();
        let engine =
            Engine::new(self, Home::remote(storage, &host.link.url), world.head.clone(), None);
        engine.current.publish(|view| view.clone_from(&world));
        Ok(Database(Arc::new(Parts { engine, upkeep: None, recovery: None })))
    }

    /// Like [`Database::open_over_bucket`], with these settings.
    pub fn open_over_bucket(&self, path: impl AsRef<Path>, bucket: &Bucket) -> Result<Database> {
        self.open_over_bucket_on(Storage::os(self.mapped), path.as_ref(), bucket)
    }

    pub(crate) fn open_over_bucket_on(
        &self,
        storage: Storage,
        path: &Path,
        bucket: &Bucket,
    ) -> Result<Database> {
        let base = self.clone().cache_bytes(0).open_bucket(bucket)?.snapshot();
        let db = self.open_alone(storage, path)?;
        let link = db.engine().current.head().catalog.base;
        let world = World::of(&base.view);
        let is_same_world = link.is_some_and(|link| link.base.database == base.view.id().database);
        let options = match is_same_world && world.is_some() {
            true => self.clone().accept_patched_base(true),
            false => self.clone(),
        };
        let db = options.lay_over(db, &base)?;
        let has_moved = link.is_some_and(|it| it.base != base.view.id() || it.publishing.is_some());
        if let Some(world) = world.filter(|_| has_moved && !self.read_only) {
            follow::catch_up(&db, &world)?;
        }
        Ok(db)
    }
}

impl Bucket {
    /// Makes the folder `to` a copy of the world, with its checkpoints and all that has been
    /// published. It replaces an earlier copy and fetches only what that lacks, as
    /// [`Database::backup`] does, and fails as that does.
    ///
    /// If it is interrupted, `to` may hold the last backup without the publishes since.
    pub fn restore(&self, to: impl AsRef<Path>) -> Result<BackupReport> {
        self.restore_with(to, &Progress::new())
    }

    /// Like [`restore`](Self::restore), with progress in bytes and cancellation.
    pub fn restore_with(&self, to: impl AsRef<Path>, progress: &Progress) -> Result<BackupReport> {
        let options = Options::new();
        options.open_bucket_alone(self, Storage::os(options.mapped))?.backup_with(to, progress)
    }
}
