//! Copying a snapshot's chunks: back into a live database, or out into a file of their own.

use std::path::Path;
use std::sync::Arc;

use super::shared::Shared;
use super::{Database, LayerOptions, Selection, Snapshot, diff, names, open, walk};
use crate::codec::training::Effort;
use crate::error::{ErrorKind, Result};
use crate::format::LayerId;
use crate::format::catalog::LayerSpec;
use crate::format::header::Role;
use crate::progress::Progress;
use crate::region::draft::Draft;
use crate::region::pack::Packer;
use crate::storage::{self, Provisional, Storage};

impl Database {
    /// Makes `selection` what it is in `from`, in one durable commit, and says how many chunks
    /// and values changed. Those made since are removed; stamps come back too, and so do
    /// chunks whose records have rotted.
    ///
    /// `from` may be a checkpoint, or a snapshot of a backup or any other database. To see what
    /// would change, use `db.snapshot().diff(from, selection)`. A cache layer whose fingerprint
    /// differs from the one in `from` just loses the selected chunks.
    pub fn restore(&self, from: &Snapshot, selection: &Selection) -> Result<u64> {
        let mut tx = self.write()?;
        let mut changed = 0;
        for mut part in selection.parts([&self.snapshot(), from])? {
            let [live, source] =
                part.tables.each_ref().map(|table| table.as_ref().map(|table| table.spec.clone()));
            let Some(live) = live
                .map(Ok)
                .or_else(|| Some(self.shared().declare_like(source.as_ref()?)))
                .transpose()?
            else {
                continue;
            };
            if live.is_cache()
                && source.as_ref().is_some_and(|source| source.fingerprint != live.fingerprint)
            {
                part.tables[1] = None;
            }
            for difference in diff::differences(part, false) {
                let (key, _, wanted) = difference?;
                let chunk = wanted
                    .zip(source.as_ref())
                    .map(|(found, source)| found.hit().read(source.id))
                    .transpose()?;
                tx.set(live.id, key, chunk.as_ref().map(|chunk| (&**chunk, chunk.stamp)))?;
                changed += 1;
            }
        }
        tx.commit().map(|()| changed)
    }
}

impl Shared {
    pub(super) fn declare_like(&self, spec: &LayerSpec) -> Result<Arc<LayerSpec>> {
        let options = LayerOptions {
            uncompressed: !spec.compressed,
            fingerprint: spec.fingerprint,
            disk_cap: spec.disk_cap,
        };
        self.find_or_declare(&spec.name, &options)
    }

    /// Where backups and saved files go: a database in memory writes them to the real disk.
    pub(super) fn outside(&self) -> Storage {
        if self.storage.is_memory() {
            Storage::os(self.options.mapped)
        } else {
            self.storage.clone()
        }
    }
}

impl Snapshot {
    /// Writes `selection` as one region file, as small as [`Database::compact`] makes it.
    ///
    /// The file appears whole or not at all, and is a database of its own. It replaces an earlier
    /// region file at `path` that no writer has open, and nothing else ([`ErrorKind::NotOurs`]).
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
            return Err(crate::Error::at(
                ErrorKind::NotOurs,
                path.as_ref(),
                "this is a folder, not a region file",
            ));
        }
        let (path, _lock) = open::claim_single(&storage, path.as_ref())?;
        let (provisional, file) = Provisional::create(&storage, &names::single_unfinished(&path))?;
        let mut draft = Draft::create(file, open::new_identity(&storage, Role::Single), threads);
        (draft.catalog.commit, draft.catalog.time) = (self.commit(), self.time());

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
        for part in &parts {
            let [Some(table)] = &part.tables else { continue };
            if table.spec.id == LayerId::VALUES
                && self.state.head.catalog.layer(LayerId::VALUES).is_none()
            {
                continue;
            }
            draft.declare(&table.spec);
            packer.pack(&mut draft, &table.spec, None, || {
                let chunks = walk::committed(
                    &self.shared,
                    &self.state.head,
                    table.spec.id,
                    part.span.clone(),
                );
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
