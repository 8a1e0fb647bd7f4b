//! Backups: sealed regions are copied once, and a head is extended as the original was.
//!
//! The target changes from one whole backup to the next in a single step, after all that the next
//! needs is on its disk.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::folder::{Folder, Listing};
use super::names::{self, HeadName, Name};
use super::shared::Shared;
use super::{Database, Transaction, open, pool, verify};
use crate::error::{Error, ErrorKind, Result};
use crate::format::FileId;
use crate::format::header::{self, HEADER_LEN, HEADER_USED, Identity, Role, Slot};
use crate::format::span::Span;
use crate::progress::Progress;
use crate::region::Region;
use crate::region::open::Header;
use crate::storage::{Access, File, PathKind, Provisional, Storage};

/// What [`Database::backup`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BackupReport {
    commit: u64,
    files_copied: u64,
    bytes_copied: u64,
}

impl BackupReport {
    /// The commit that the backup now holds; see
    /// [`Snapshot::commit_number`](crate::Snapshot::commit_number).
    pub fn commit_number(&self) -> u64 {
        self.commit
    }

    /// Files that were copied or extended.
    pub fn files_copied(&self) -> u64 {
        self.files_copied
    }

    /// Bytes that were copied.
    pub fn bytes_copied(&self) -> u64 {
        self.bytes_copied
    }
}

impl Database {
    /// Makes the folder `to` a copy of the database, submitted batches and checkpoints included,
    /// that opens as it is.
    ///
    /// It waits for the writer once, at the start, and then commits go on. A read-only database can
    /// do it beside the writer. Run again it copies only what is new, and if interrupted leaves the
    /// earlier backup whole. Whatever copy of this database was in `to` is replaced, even one with
    /// later commits.
    ///
    /// # Errors
    /// - [`Damaged`](ErrorKind::Damaged) if what it is about to copy is, so damage never replaces a
    ///   good backup.
    /// - [`NotOurs`](ErrorKind::NotOurs) if `to` holds anything but a copy of this database.
    /// - [`Newer`](ErrorKind::Newer) if writing to either takes a later release.
    /// - [`InvalidUse`](ErrorKind::InvalidUse) if `to` is inside the database.
    /// - [`Locked`](ErrorKind::Locked) if a writer or another backup has `to` open.
    /// - [`NotFound`](ErrorKind::NotFound) if the writer has dropped a checkpoint that this reader
    ///   still lists: [`refresh`](Self::refresh), and try again.
    /// - [`Io`](ErrorKind::Io).
    pub fn backup(&self, to: impl AsRef<Path>) -> Result<BackupReport> {
        self.backup_with(to, &Progress::new())
    }

    /// Like [`backup`](Self::backup), with progress in bytes and cancellation.
    pub fn backup_with(&self, to: impl AsRef<Path>, progress: &Progress) -> Result<BackupReport> {
        let shared = self.shared();
        let (head, checkpoints) = shared.commits_to_back_up()?;
        if matches!(head.reader.identity().role, Role::Sealed { .. }) {
            return Err(shared
                .error(ErrorKind::InvalidUse, "this is one sealed region; back up its folder"));
        }
        head.check_understood()?;
        let storage = shared.outside();
        let target = Folder { storage: &storage, path: to.as_ref() };
        // Before the lock, to put none into a stranger's folder; under it, to be sure.
        check_target(shared, target, &head)?;
        storage.create_folders(target.path)?;
        let _lock = open::lock(&storage, &target.path.join(names::WRITER_LOCK), target.path)?;
        check_target(shared, target, &head)?;
        // An interrupted run may have left names that are not durable yet.
        storage.create_folders(&names::regions(target.path))?;
        target.sync_regions()?;
        storage.sync_way_to(target.path)?;

        let report = BackupReport { commit: head.catalog.commit, files_copied: 0, bytes_copied: 0 };
        let mut backup = Backup { shared, target, listing: target.list()?, progress, report };
        backup.sealed_regions(checkpoints.iter().chain([&head]), head.commit.end)?;
        target.sync_regions()?;
        backup.heads(&head, &checkpoints)?;
        if let Some(opened) = target.open_newest(Access::Read)? {
            target
                .collect_garbage(&opened.region)
                .map(drop)
                .unwrap_or_else(|error| log::warn!("old files are kept: {error}"));
        }
        Ok(backup.report)
    }
}

impl Shared {
    fn commits_to_back_up(self: &Arc<Self>) -> Result<(Arc<Region>, Vec<Arc<Region>>)> {
        // A writer that has stopped cannot flush, and then a backup matters most.
        let mut tx = self.check_writable().and_then(|()| Transaction::begin(self)).ok();
        if let Some(tx) = &mut tx {
            tx.guard().writer.flush()?;
        }
        let head = self.head();
        // Newest first, so that checkpoints of one head share its descriptors.
        let mut checkpoints: Vec<Arc<Region>> = Vec::new();
        for checkpoint in head.catalog.checkpoints.iter().rev() {
            let region = self.open_checkpoint(checkpoints.last().unwrap_or(&head), checkpoint)?;
            checkpoints.push(Arc::new(region));
        }
        checkpoints.reverse();
        Ok((head, checkpoints))
    }
}

/// Whether `path`, which need not exist, is `folder` or lies below it.
pub(super) fn is_inside(storage: &Storage, path: &Path, folder: &Path) -> bool {
    let nearest = path.ancestors().find_map(|path| {
        storage.resolve(if path.as_os_str().is_empty() { Path::new(".") } else { path }).ok()
    });
    nearest.is_some_and(|path| storage.resolve(folder).is_ok_and(|folder| path.starts_with(folder)))
}

fn check_target(shared: &Shared, target: Folder<'_>, head: &Region) -> Result<()> {
    if is_inside(target.storage, target.path, &shared.path) {
        let cause = "this is the database or inside it; choose a folder beside it";
        return Err(Error::at(ErrorKind::InvalidUse, target.path, cause));
    }
    let refuse = |cause: &str| Err(Error::at(ErrorKind::NotOurs, target.path, cause));
    match target.storage.kind(target.path)? {
        None => return Ok(()),
        Some(PathKind::File) => return refuse("this is a file, and a backup is a folder"),
        Some(PathKind::Folder) => {}
    }
    if let Some(newest) = target.open_newest(Access::Read).transpose() {
        crate::region::refuse_newer(newest.map(|opened| opened.region))?;
    }
    let listing = target.list_all()?;
    let heads = listing.heads().map(|head| head.path(target.path));
    let sealed = listing
        .0
        .iter()
        .filter(|(_, name)| matches!(name, Name::Sealed(_)))
        .map(|(path, _)| path.clone());
    let identity = |path: std::path::PathBuf| {
        Identity::parse(&target.storage.open(&path, Access::Read).ok()?.read(0, HEADER_USED).ok()?)
            .ok()
    };
    match heads.chain(sealed).find_map(identity) {
        Some(identity) if identity.database == head.reader.identity().database => Ok(()),
        Some(_) => refuse("this folder holds another database"),
        None if listing
            .has(|name| matches!(name, Name::Foreign | Name::Head(_) | Name::Sealed(_))) =>
        {
            refuse("this folder is not empty and holds no backup")
        }
        None => Ok(()),
    }
}

struct Backup<'a> {
    shared: &'a Arc<Shared>,
    target: Folder<'a>,
    listing: Listing,
    progress: &'a Progress,
    report: BackupReport,
}

impl Backup<'_> {
    fn sealed_regions<'r>(
        &mut self,
        commits: impl Iterator<Item = &'r Arc<Region>>,
        head_len: u64,
    ) -> Result<()> {
        let mut wanted = BTreeMap::new();
        for commit in commits {
            for layer in &commit.catalog.layers {
                for listed in pool::listing(commit, layer.id, &Span::All) {
                    let (area, sealed) = listed?;
                    let path = names::sealed(self.target.path, layer.id, area, sealed.file());
                    if self
                        .target
                        .storage
                        .open(&path, Access::Read)
                        .and_then(|file| file.len())
                        .ok()
                        != Some(sealed.len())
                    {
                        wanted.insert(path, (commit, layer, area, sealed));
                    }
                }
            }
        }
        self.progress.start(
            wanted.values().map(|wanted| wanted.3.len()).fold(head_len, u64::saturating_add),
        );
        for (path, (commit, layer, area, sealed)) in wanted {
            match self.shared.open_sealed(commit, layer.id, area, sealed) {
                Err(error) if error.is_damage() && layer.spec.is_cache() => {}
                region => {
                    let region = region?;
                    verify::check_before_copying(self.shared, &region, self.progress)?;
                    self.copy(&region, region.reader.identity())?.publish(&path)?;
                }
            }
        }
        Ok(())
    }

    fn heads(&mut self, head: &Region, checkpoints: &[Arc<Region>]) -> Result<()> {
        let mut kept: BTreeMap<FileId, &Region> = BTreeMap::new();
        for commit in checkpoints.iter().map(|commit| &**commit).chain([head]) {
            verify::check_before_copying(self.shared, commit, self.progress)?;
            // Oldest first, so the longest part of each head stays.
            kept.insert(commit.reader.id(), commit);
        }
        kept.remove(&head.reader.id());
        let mut diverged = Vec::new();
        for (file, commit) in kept {
            match self.listing.head_with_id(file) {
                Some(name) if self.extend(name, commit)?.is_none() => diverged.push((name, commit)),
                Some(_) => {}
                None => self
                    .copy_head(commit)?
                    .publish(&HeadName::of_checkpoint(file).path(self.target.path))?,
            }
        }
        self.target.storage.sync_folder(self.target.path)?;

        let newest = self.listing.heads().max().filter(|name| name.number > 0);
        let extended = newest
            .filter(|name| name.file == head.reader.id())
            .map(|name| self.extend(name, head))
            .transpose()?;
        match extended.flatten().filter(|(_, header)| header.slot.commit.end <= head.commit.end) {
            Some((file, header)) => patch_slots(&file, &header, head)?,
            None => {
                let pins = self.listing.0.iter().filter_map(|(_, name)| {
                    if let Name::Pin(pin) = name { Some(*pin) } else { None }
                });
                let name = HeadName {
                    number: pins.chain(newest).max().map_or(0, |name| name.number) + 1,
                    file: head.reader.id(),
                };
                self.target.publish(self.copy_head(head)?, name)?;
                self.target.confirm(name)?;
            }
        }
        // Until now, one of these may have been the earlier backup's head.
        for (name, commit) in diverged {
            self.copy_head(commit)?.publish(&name.path(self.target.path))?;
            self.target.storage.sync_folder(self.target.path)?;
        }
        Ok(())
    }

    /// Appends what the target's copy of a head lacks. `None` if the two have gone different ways.
    fn extend(&mut self, name: HeadName, source: &Region) -> Result<Option<(Arc<File>, Header)>> {
        let file = Arc::new(self.target.storage.open(&name.path(self.target.path), Access::Write)?);
        let header = match Header::read(&file) {
            Err(error) if error.kind() != ErrorKind::Io => return Ok(None),
            header => header?,
        };
        let mut first_difference = None;
        source.reader.unchecked_pieces(HEADER_LEN, source.commit.end, |offset, piece| {
            if first_difference.is_none() {
                let theirs = file.read(offset, piece.len())?;
                if theirs != piece {
                    first_difference = Some(
                        offset
                            + piece
                                .iter()
                                .zip(&theirs)
                                .take_while(|(ours, theirs)| ours == theirs)
                                .count() as u64,
                    );
                }
            }
            self.progress.advance(0)
        })?;
        match first_difference {
            Some(start) if start < header.slot.commit.end => return Ok(None),
            Some(start) => self.copy_bytes(source, start, &file)?,
            None => {}
        }
        file.sync().map(|()| Some((file, header)))
    }

    fn copy_head(&mut self, source: &Region) -> Result<Provisional> {
        self.copy(source, Identity { role: Role::Head, ..source.reader.identity() })
    }

    fn copy(&mut self, source: &Region, identity: Identity) -> Result<Provisional> {
        let regions = names::regions(self.target.path);
        let folder = if identity.role == Role::Head { self.target.path } else { &regions };
        let path = names::unfinished(folder, FileId(self.target.storage.random()));
        let (provisional, file) = Provisional::create(self.target.storage, &path)?;
        file.write_at(0, &identity.header(&Slot::synced(0, source.commit, source.covered)))?;
        self.copy_bytes(source, HEADER_LEN, &file)?;
        file.sync().map(|()| provisional)
    }

    fn copy_bytes(&mut self, source: &Region, start: u64, file: &File) -> Result<()> {
        self.report.files_copied += 1;
        self.report.bytes_copied += source.commit.end - start;
        source.reader.unchecked_pieces(start, source.commit.end, |offset, piece| {
            file.write_at(offset, piece)?;
            self.progress.advance(piece.len() as u64)
        })
    }
}

/// Points both slots to the source's commit, one at a time.
fn patch_slots(file: &File, header: &Header, source: &Region) -> Result<()> {
    let slot = Slot::synced(header.sequence + 1, source.commit, source.covered)
        .encode(header.identity.file);
    [1 - header.index, header.index].into_iter().try_for_each(|index| {
        file.write_at(header::slot_offset(index), &slot)?;
        file.sync()
    })
}
