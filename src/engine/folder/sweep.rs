//! Deleting on proof.
//!
//! A sealed region is *ours* if the ledger has retired it or noted its series, or if a head that
//! the newest is known to replace lists it. It goes if it is ours and nothing *needs* it: not the
//! newest head, a reader or any other head. While a head is unreadable or the newest lacks regions,
//! only what this very writer has made or replaced can be judged.

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use super::directory::{Folder, Listing};
use super::lines::{self, Kinship, OtherHead};
use super::names::{HeadName, Name};
use super::pin::{OnRelease, Pin};
use super::pool::Pool;
use super::shelf::Shelf;
use crate::engine::error::{Error, ErrorKind, Result, unless_damaged};
use crate::engine::format::ledger::{Ledger, Sealed, Series};
use crate::engine::format::lineage::Moment;
use crate::engine::format::{FileId, Version};
use crate::engine::region::Region;
use crate::engine::storage::{Lock, LockMode};

/// What a writer knows of its folder's files beyond what the ledger says.
#[derive(Default)]
pub(crate) struct Sweeper {
    /// The writer's pin on the newest head.
    pin: Option<Arc<Pin>>,
    /// Earlier shelves of the newest head that snapshots may hold, each with what went next.
    replaced: Vec<(Weak<Shelf>, Vec<FileId>)>,
    /// Regions that this writer has replaced, and that are not yet deleted.
    retired: HashSet<FileId>,
    /// Heads that this writer has replaced.
    left_heads: HashSet<FileId>,
    /// All series that this writer has begun, and those that may still get files.
    begun: Vec<Series>,
    open: Vec<Series>,
    /// What the last sweep found gone for good, so that the next ledger leaves it out.
    gone: HashSet<FileId>,
    spent: Vec<Series>,
    /// Set while a sweep has something to do: who was in its way.
    pending: Option<Obstacles>,
}

#[derive(Default)]
struct Obstacles {
    /// Older heads that were pinned.
    pins: Vec<HeadName>,
    /// Whether readers of the newest head kept regions that it has retired.
    readers: bool,
}

/// What must stay.
#[derive(Default)]
struct Needs {
    files: HashSet<FileId>,
    /// Heads of format 1 that checkpoints lie in.
    heads: HashSet<FileId>,
    /// Some head may list files that are not in `files`, though none that this writer has made.
    unknown_old_files: bool,
    /// The newest head may list files that are not in `files`, though none that it has retired.
    unknown_unretired_files: bool,
    /// Any file at all may be needed.
    unknown_files: bool,
}

impl Sweeper {
    pub(crate) fn new(pin: Option<Arc<Pin>>, has_leftovers: bool) -> Self {
        Self { pin, pending: has_leftovers.then(Obstacles::default), ..Self::default() }
    }

    /// For a new head, after which the old one is left over.
    pub(crate) fn head_replaced(
        &mut self,
        old: FileId,
        pin: Option<Arc<Pin>>,
        on_release: &OnRelease,
    ) {
        if let Some(old) = std::mem::replace(&mut self.pin, pin) {
            old.notify(on_release);
        }
        self.left_heads.insert(old);
        self.replaced.clear();
        self.want_sweep();
    }

    /// For a commit that has taken `regions` off `shelf`.
    pub(crate) fn regions_replaced(
        &mut self,
        shelf: &Arc<Shelf>,
        regions: &[Sealed],
        on_release: &OnRelease,
    ) {
        let files: Vec<FileId> = regions.iter().map(|sealed| sealed.file).collect();
        self.retired.extend(&files);
        shelf.notify(on_release);
        self.replaced.push((Arc::downgrade(shelf), files));
        if !regions.is_empty() {
            self.want_sweep();
        }
    }

    pub(crate) fn begin_series(&mut self, folder: &Folder) -> Series {
        let series = Series::of(FileId(folder.storage.random()));
        self.begun.push(series);
        self.open.push(series);
        series
    }

    /// No more files of `series` will be made. With `is_tidy`, each that was is listed or deleted.
    pub(crate) fn end_series(&mut self, series: Series, is_tidy: bool) {
        self.open.retain(|&open| open != series);
        if is_tidy { self.spent.push(series) } else { self.want_sweep() }
    }

    /// The notes of `shelf`, brought up to date for the next ledger.
    pub(crate) fn notes(&self, shelf: &Shelf) -> Result<Ledger> {
        let mut notes = shelf.notes()?;
        notes.retired.retain(|file| !self.gone.contains(file));
        notes.series.retain(|series| !self.spent.contains(series) && !self.open.contains(series));
        notes.series.extend(&self.open);
        Ok(notes)
    }

    pub(crate) fn want_sweep(&mut self) {
        self.pending = Some(Obstacles::default());
    }

    /// Whether files are left that a later sweep may delete.
    pub(crate) fn is_pending(&self) -> bool {
        self.pending.is_some()
    }

    /// Deletes what can go, if there is a chance of anything. `head` must be on disk, name and
    /// all, and `shelf` must be its own.
    pub(crate) fn sweep(
        &mut self,
        folder: &Folder,
        head: &Arc<Region>,
        shelf: &Shelf,
    ) -> Result<()> {
        let Some(obstacles) = &self.pending else { return Ok(()) };
        if self.are_all_still_there(folder, obstacles)? {
            return Ok(());
        }
        let mut obstacles = Obstacles::default();
        self.pending = Some(Obstacles::default());
        let listing = folder.list_all()?;
        let notes = shelf.notes()?;
        let mut ours: HashSet<FileId> = notes.retired.iter().copied().collect();
        let mut needs = Needs::default();
        needs.add_readers_of(folder, head, false)?;
        let there: HashSet<FileId> = listing.sealed().map(|(file, _)| file).collect();
        let listed = needs.files.clone();
        let is_whole = listed.is_subset(&there);

        let held = self.held_by_readers(folder, &notes)?;
        obstacles.readers = held.iter().any(|file| there.contains(file));
        needs.files.extend(held);

        let own_name = listing.head_with_id(head.reader.id());
        let mut replaced: Vec<(HeadName, Lock, HashSet<FileId>)> = Vec::new();
        let mut rival = None;
        for other in lines::others(folder, &listing, head)? {
            let region = lines::peek(folder, &other.path)?.and_then(|peeked| peeked.1);
            let older = match (other.kinship, other.name) {
                (Kinship::Ancestor, Name::Head(name)) if Some(name) < own_name => Some(name),
                _ => None,
            };
            let lock = older
                .map(|name| folder.storage.try_lock(&name.pin(&folder.path), LockMode::Exclusive));
            match (older, lock.transpose()?.flatten(), region) {
                (Some(name), Some(lock), region) => {
                    let listed = region.map(|region| ever_listed(folder, &region)).transpose()?;
                    replaced.push((name, lock, listed.unwrap_or_default()));
                }
                (Some(name), None, region) => {
                    obstacles.pins.push(name);
                    region
                        .iter()
                        .try_for_each(|region| needs.add_readers_of(folder, region, true))?;
                    needs.unknown_files |= region.is_none();
                }
                (None, _, region) => needs.add_stranger(folder, region.as_ref())?,
            }
            if other.kinship == Kinship::Rival && other.name != Name::SetAside {
                rival = Some(other);
            }
        }
        replaced.iter().for_each(|(.., listed)| ours.extend(listed));

        let is_own_work = |file: FileId| self.begun.contains(&Series::of(file));
        let may_go = |file: FileId| {
            let series = Series::of(file);
            (ours.contains(&file) || notes.series.contains(&series) && !self.open.contains(&series))
                && !needs.files.contains(&file)
                && !needs.unknown_files
                && (!needs.unknown_unretired_files || notes.retired.contains(&file))
                && (is_own_work(file)
                    || !needs.unknown_old_files && (is_whole || self.retired.contains(&file)))
        };
        let (mut left, mut failure) = (there, None);
        let mut delete = |path: &std::path::Path| match folder.storage.remove(path) {
            Ok(()) => true,
            Err(error) => {
                failure.get_or_insert(error);
                false
            }
        };
        let unwanted: Vec<_> = listing.sealed().filter(|&(file, _)| may_go(file)).collect();
        unwanted
            .into_iter()
            .filter(|(_, path)| delete(path))
            .for_each(|(file, _)| _ = left.remove(&file));
        for (name, lock, listed) in replaced {
            // It is the proof that its regions are ours, so it goes after them.
            let is_spent = self.left_heads.contains(&name.file)
                || listed.iter().all(|file| {
                    !left.contains(file)
                        || needs.files.contains(file)
                        || notes.retired.contains(file)
                });
            let is_replaced_for_sure = is_whole || self.left_heads.contains(&name.file);
            if is_spent
                && is_replaced_for_sure
                && !needs.heads.contains(&name.file)
                && delete(&name.path(&folder.path))
            {
                drop(lock);
                self.left_heads.remove(&name.file);
                delete(&name.pin(&folder.path));
            }
        }
        delete_litter(&listing, own_name, &mut delete);

        self.retired.retain(|file| left.contains(file));
        self.gone = notes.retired.iter().copied().filter(|file| !left.contains(file)).collect();
        let has_leftover = |series: Series| {
            left.iter().any(|&file| Series::of(file) == series && !listed.contains(&file))
        };
        self.spent = notes
            .series
            .iter()
            .copied()
            .filter(|&series| !self.open.contains(&series) && !has_leftover(series))
            .collect();
        let is_held_up = obstacles.readers || !obstacles.pins.is_empty();
        self.pending = match failure {
            Some(_) => Some(Obstacles::default()),
            None => is_held_up.then_some(obstacles),
        };
        // Windows refuses to delete a file that some program has open, for as long as it has.
        failure.filter(|_| !cfg!(windows)).map_or(Ok(()), Err)?;
        rival.map_or(Ok(()), |rival| Err(arrived(&rival)))
    }

    /// Whether all that stood in the way of the last sweep still does. It lists nothing.
    fn are_all_still_there(&self, folder: &Folder, obstacles: &Obstacles) -> Result<bool> {
        for name in &obstacles.pins {
            if folder.storage.try_lock(&name.pin(&folder.path), LockMode::Exclusive)?.is_some() {
                return Ok(false);
            }
        }
        if !obstacles.readers {
            return Ok(!obstacles.pins.is_empty());
        }
        Ok(self.replaced.first().is_some_and(|(shelf, _)| shelf.strong_count() > 0)
            || self.has_other_readers(folder)?)
    }

    fn has_other_readers(&self, folder: &Folder) -> Result<bool> {
        self.pin.as_ref().map_or(Ok(false), |pin| pin.is_shared(&folder.storage))
    }

    /// Retired regions that earlier commits of the newest head list, if someone may read those.
    fn held_by_readers(&mut self, folder: &Folder, notes: &Ledger) -> Result<Vec<FileId>> {
        let released =
            self.replaced.iter().take_while(|(shelf, _)| shelf.strong_count() == 0).count();
        self.replaced.drain(..released);
        if !notes.retired.is_empty() && self.has_other_readers(folder)? {
            return Ok(notes.retired.clone());
        }
        Ok(self.replaced.iter().flat_map(|(_, files)| files).copied().collect())
    }
}

impl Needs {
    /// For a head of our own line. With `at_any_commit`, also what its earlier commits list.
    fn add_readers_of(
        &mut self,
        folder: &Folder,
        head: &Arc<Region>,
        at_any_commit: bool,
    ) -> Result<()> {
        let listed = lines::listed_by(folder, head)?;
        self.unknown_unretired_files |= !listed.is_whole;
        self.files.extend(listed.files);
        if at_any_commit {
            self.files.extend(ever_listed(folder, head)?);
            self.unknown_files |= !listed.is_whole;
        }
        self.heads.extend(head.catalog.old_checkpoints.iter().map(|checkpoint| checkpoint.head));
        Ok(())
    }

    /// For a head that is someone's data. `None` is one that cannot be read.
    fn add_stranger(&mut self, folder: &Folder, head: Option<&Arc<Region>>) -> Result<()> {
        let listed =
            head.map(|head| lines::listed_by(folder, head)).transpose()?.unwrap_or_default();
        self.unknown_old_files |= !listed.is_whole;
        self.files.extend(listed.files);
        let checkpoints = head.into_iter().flat_map(|head| &head.catalog.old_checkpoints);
        self.heads.extend(checkpoints.map(|checkpoint| checkpoint.head));
        Ok(())
    }
}

/// The regions that any commit of `head` has listed, as far as that can be read.
fn ever_listed(folder: &Folder, head: &Arc<Region>) -> Result<HashSet<FileId>> {
    let pool = Pool::new(folder, None);
    let mut files: HashSet<FileId> = Shelf::new(head, &pool).notes()?.retired.into_iter().collect();
    // In format 1 regions come only with a new head, and nothing notes those of a dropped layer.
    let first = head.catalog.first.filter(|_| head.version() == Version::One);
    let first = first.map(|first| unless_damaged(head.earlier(first))).transpose()?.flatten();
    for commit in first.iter().chain([head]) {
        let regions = unless_damaged(Shelf::new(commit, &pool).all())?;
        files.extend(regions.into_iter().flatten().map(|sealed| sealed.file));
    }
    Ok(files)
}

/// Files that were never complete, and the pins of older heads that are gone.
fn delete_litter(
    listing: &Listing,
    newest: Option<HeadName>,
    delete: &mut impl FnMut(&std::path::Path) -> bool,
) {
    for (path, name) in &listing.0 {
        let is_litter = match name {
            Name::Pin(pin) => Some(*pin) < newest && !listing.heads().any(|head| head == *pin),
            name => *name == Name::Unfinished,
        };
        if is_litter {
            delete(path);
        }
    }
}

fn arrived(rival: &OtherHead) -> Error {
    let cause = "another line of the world has appeared in the folder. It is left alone, and the \
        next opening for writing will ask which to keep";
    Error::at(ErrorKind::Forked, &rival.path, cause)
}

/// What the upgrade of a folder of format 1 takes over as its own: the older heads, and the regions
/// that 0.1 would have deleted next.
pub(crate) fn adopt(folder: &Folder, head: &Arc<Region>) -> Result<(Vec<Moment>, Vec<FileId>)> {
    let listing = folder.list_all()?;
    let others = lines::others(folder, &listing, head)?;
    let ancestors = others.iter().filter(|other| other.kinship == Kinship::Ancestor);
    let moments = ancestors.filter_map(|other| other.moment).collect();
    let listed = unless_damaged(Shelf::new(head, &Pool::new(folder, None)).all())?;
    let is_all_known = others.iter().all(|other| other.kinship == Kinship::Ancestor)
        && listed.as_ref().is_some_and(|listed| listed.iter().all(|sealed| !sealed.is_unknown()))
        && lines::lacking(folder, &listing, head)? == 0;
    let listed: HashSet<FileId> = listed.into_iter().flatten().map(|sealed| sealed.file).collect();
    let mut leftovers = Vec::new();
    for (file, path) in listing.sealed().filter(|(file, _)| is_all_known && !listed.contains(file))
    {
        let is_ours = match lines::peek(folder, path)? {
            // One of a later commit has arrived before its head.
            Some((header, Some(region))) => {
                header.identity.database == head.reader.identity().database
                    && header.identity.version == Version::One
                    && (region.catalog.commit, region.catalog.time)
                        <= (head.catalog.commit, head.catalog.time)
            }
            // Sealing was cut off before it wrote the header, which comes last.
            _ => folder
                .storage
                .open(path, crate::engine::storage::Access::Read)?
                .read(0, 8)?
                .iter()
                .all(|&byte| byte == 0),
        };
        leftovers.extend(is_ours.then_some(file));
    }
    Ok((moments, leftovers))
}
