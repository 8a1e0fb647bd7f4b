//! Writes a part of a snapshot as a region file of its own.

use std::path::Path;

use super::folder::Opened;
use super::selection::Part;
use super::shared::Shared;
use super::{Selection, Snapshot, names, open, walk};
use crate::codec::training::Effort;
use crate::error::{Error, ErrorKind, Result};
use crate::format::LayerId;
use crate::format::header::Role;
use crate::progress::Progress;
use crate::region::draft::Draft;
use crate::region::pack::Packer;
use crate::region::refuse_newer;
use crate::storage::{self, Access, Provisional, Storage};

impl Snapshot {
    /// Writes `selection` as one region file, as small and as slowly as
    /// [`compact`](crate::Database::compact) would. Commits go on meanwhile.
    ///
    /// The file appears whole or not at all, and is a database of its own, without checkpoints. It
    /// replaces an earlier region file at `path`. The empty `.lock` file that is left beside it
    /// need not be shipped.
    ///
    /// ```
    /// # use regionstore::{Database, Selection};
    /// # let folder = tempfile::tempdir()?;
    /// # let (db, path) = (Database::in_memory()?, folder.path().join("level.rgn"));
    /// db.layer("light")?.get_or_build([0, 0, 0], || Ok::<_, regionstore::Error>(b"noon"))?;
    /// db.flush()?; // a snapshot has only what is committed
    /// db.snapshot().save_as(&path, &Selection::everything())?;
    ///
    /// let shipped = Database::from_bytes(std::fs::read(&path)?)?;
    /// assert_eq!(shipped.layer("light")?.count()?, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// - [`NotOurs`](ErrorKind::NotOurs) if anything else is at `path`, and
    ///   [`Locked`](ErrorKind::Locked) if a writer has it open.
    /// - [`Newer`](ErrorKind::Newer) if a later release's file is.
    /// - [`NotFound`](ErrorKind::NotFound) for a layer that the snapshot lacks.
    /// - [`Io`](ErrorKind::Io), or [`Damaged`](ErrorKind::Damaged) outside a cache layer.
    pub fn save_as(&self, path: impl AsRef<Path>, selection: &Selection) -> Result<()> {
        self.save_as_with(path, selection, &Progress::new())
    }

    /// Like [`save_as`](Self::save_as), with progress and cancellation.
    pub fn save_as_with(
        &self,
        path: impl AsRef<Path>,
        selection: &Selection,
        progress: &Progress,
    ) -> Result<()> {
        let (storage, threads) = (self.shared.outside(), self.shared.options.threads);
        let parts = selection.parts([self])?;
        if storage.kind(path.as_ref())? == Some(storage::PathKind::Folder) {
            return Err(Error::at(
                ErrorKind::NotOurs,
                path.as_ref(),
                "this is a folder, not a region file",
            ));
        }
        let (path, _lock) = open::lock_single(&storage, path.as_ref())?;
        if storage.kind(&path)?.is_some() {
            let replaced = Opened::new(storage.open(&path, Access::Read)?, None);
            refuse_newer(replaced.map(|opened| opened.region))?;
        }
        let unfinished = names::single_unfinished(&path);
        storage.remove(&unfinished)?;
        let (provisional, file) = Provisional::create(&storage, &unfinished)?;
        let mut draft = Draft::create(file, open::new_identity(&storage, Role::Single), threads);
        (draft.catalog.commit, draft.catalog.time) = (self.commit_number(), self.time());

        progress.start(
            parts
                .iter()
                .flat_map(|part| &part.tables)
                .flatten()
                .map(|table| table.count().unwrap_or(0))
                .sum(),
        );
        let packer = Packer {
            effort: Effort::SMALLEST,
            threads,
            advance: &|chunks| progress.advance(chunks),
        };
        // A layer is packed in one go, since it has one dictionary.
        let layer = |part: &Part<1>| part.tables[0].as_ref().map(|table| table.spec.id);
        for parts in parts.chunk_by(|a, b| layer(a) == layer(b)) {
            let [Some(table)] = &parts[0].tables else { continue };
            if table.spec.id == LayerId::VALUES
                && self.state.head.catalog.layer(LayerId::VALUES).is_none()
            {
                continue;
            }
            draft.declare(&table.spec);
            packer.pack(&mut draft, &table.spec, None, || {
                let chunks = parts.iter().flat_map(|part| {
                    walk::committed(
                        &self.shared,
                        &self.state.head,
                        table.spec.id,
                        part.span.clone(),
                    )
                });
                chunks.filter_map(|found| {
                    found.map(Some).or_else(|error| table.forgive(error)).transpose()
                })
            })?;
        }
        draft.complete()?;
        progress.advance(0)?;
        provisional.publish(&path)?;
        storage.sync_folder(storage::parent(&path))
    }
}

impl Shared {
    /// Where backups and saved files go: a database in memory writes them to the real disk.
    pub(super) fn outside(&self) -> Storage {
        if self.storage.is_memory() {
            Storage::os(self.options.mapped)
        } else {
            self.storage.clone()
        }
    }
}
