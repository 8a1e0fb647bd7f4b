//! Opening a bucket's world, alone or under an overlay, and restoring it.

use std::path::Path;

use super::{Bucket, follow};
use crate::engine::database::handle::Parts;
use crate::engine::database::state::Engine;
use crate::engine::database::{Backup, BackupReport, Database, Options};
use crate::engine::error::Result;
use crate::engine::folder::Home;
use crate::engine::remote::{World, files};
use crate::engine::storage::Storage;

impl Database {
    /// Opens or creates the overlay at `path` over a bucket's newest commit, to
    /// [`publish`](Self::publish) from it. It is [`open_over`](Self::open_over) with a bucket, and
    /// fails as that does.
    pub fn open_over_bucket(path: impl AsRef<Path>, bucket: &Bucket) -> Result<Self> {
        Self::open_over(path, bucket)
    }
}

impl Options {
    /// [`Bucket::restore`], with these threads, this cache and this way of reading files.
    pub fn restore(&self, bucket: &Bucket, to: impl Into<Backup>) -> Result<BackupReport> {
        let world = self.open_bucket_alone(bucket, Storage::os(self.mapped))?;
        world.with_progress(&bucket.progress.clone().unwrap_or_default()).backup(to)
    }

    /// Copies of it are made on `storage`.
    pub(in crate::engine::database) fn open_bucket_alone(
        &self,
        bucket: &Bucket,
        storage: Storage,
    ) -> Result<Database> {
        let host = &bucket.host;
        let storage = bucket.as_closed(host.link.for_copies(storage));
        if let Some(name) = &bucket.file {
            let (home, opened) = Home::embedded(storage, files::open_plain(host, name)?)?;
            return Ok(self.reader_of(home, opened));
        }
        let world = World::new(host, host.root()?).view();
        let engine =
            Engine::new(self, Home::remote(storage, &host.link.url), world.head.clone(), None);
        engine.current.publish(|view| view.clone_from(&world));
        Ok(Database::of(Parts { engine, upkeep: None, recovery: None }))
    }

    pub(crate) fn open_over_bucket_on(
        &self,
        storage: Storage,
        path: &Path,
        bucket: &Bucket,
    ) -> Result<Database> {
        let base = self.clone().cache_bytes(0).open(bucket)?.snapshot();
        let world = World::of(&base.view);
        let db = self.open_if(bucket.as_closed(storage), path, |found| {
            let link = found.head.catalog.base;
            let is_same_world = link.is_some_and(|it| it.base.database == base.view.id().database);
            match is_same_world && world.is_some() {
                true => self.clone().accept_patched_base(true).check_base(found, &base.view),
                false => self.check_base(found, &base.view),
            }
        })?;
        let link = db.engine().current.head().catalog.base;
        let db = self.lay_over(db, &base)?;
        let has_moved = link.is_some_and(|it| it.base != base.view.id() || it.publishing.is_some());
        if let Some(world) = world.filter(|_| has_moved && !self.read_only) {
            follow::catch_up(&db, &world)?;
        }
        Ok(db)
    }
}

impl Bucket {
    /// What is made from an encrypted world is not encrypted, so it is for its owner alone.
    fn as_closed(&self, storage: Storage) -> Storage {
        if self.host.keys().has_password() { storage.private() } else { storage }
    }

    /// Makes the folder `to` a copy of the world, with its checkpoints and all that has been
    /// published. It is a [`backup`](Database::backup) of the bucket: it fetches only what an earlier
    /// copy lacks, and refuses one with commits that the bucket lacks.
    ///
    /// If it is interrupted, `to` may hold the last backup without the publishes since, until it is
    /// run again.
    pub fn restore(&self, to: impl Into<Backup>) -> Result<BackupReport> {
        Options::new().restore(self, to)
    }
}
