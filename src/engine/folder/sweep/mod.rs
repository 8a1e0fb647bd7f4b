//! Deleting on proof. `survey` reads the folder, `plan` decides, and a sweep carries that out.

mod adopt;
mod plan;
mod survey;

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Weak};

pub(crate) use adopt::adopt;
use plan::{Facts, OwnWork, Plan};
use survey::Survey;

use super::directory::Folder;
use super::names::HeadName;
use super::pin::{OnRelease, Pin};
use super::shelf::Shelf;
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::FileId;
use crate::engine::format::ledger::{Ledger, Sealed, Series};
use crate::engine::region::Region;
use crate::engine::storage::{self, LockMode};

/// What a writer knows of its folder's files beyond what the ledger says.
#[derive(Default)]
pub(crate) struct Sweeper {
    /// The writer's pin on the newest head.
    pin: Option<Arc<Pin>>,
    /// Earlier shelves of the newest head that snapshots may hold, each with what went next.
    replaced: Vec<(Weak<Shelf>, Vec<FileId>)>,
    own: OwnWork,
    /// What the last sweep found gone for good, so that the next ledger leaves it out.
    gone: HashSet<FileId>,
    spent: Vec<Series>,
    next: NextSweep,
}

#[derive(Default)]
enum NextSweep {
    #[default]
    Needless,
    Due,
    /// Once one of these readers has left.
    After(Readers),
}

struct Readers {
    of_older_heads: Vec<HeadName>,
    /// Whether some keep regions that the newest head has retired.
    of_newest_head: bool,
}

/// What is still there after a plan has been carried out.
struct Remains {
    regions: HashSet<FileId>,
    /// Why files that were to go have not.
    failures: Vec<Error>,
}

impl Sweeper {
    pub(crate) fn new(pin: Option<Arc<Pin>>, has_leftovers: bool) -> Self {
        let next = if has_leftovers { NextSweep::Due } else { NextSweep::Needless };
        Self { pin, next, ..Self::default() }
    }

    /// Must succeed before the writer leaves its head, or the pin may not protect its snapshots.
    pub(crate) fn hold_pin(&self, folder: &Folder) -> Result<()> {
        self.pin.as_ref().map_or(Ok(()), |pin| pin.hold(&folder.storage))
    }

    /// For a new head, after which the old one is left over.
    pub(crate) fn head_replaced(
        &mut self,
        old: FileId,
        pin: Option<Arc<Pin>>,
        on_release: &OnRelease,
    ) {
        // A single file has no pin, and leaves nothing.
        let Some(old_pin) = std::mem::replace(&mut self.pin, pin) else { return };
        old_pin.notify(on_release);
        self.own.left_heads.insert(old);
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
        self.own.retired.extend(&files);
        shelf.notify(on_release);
        self.replaced.push((Arc::downgrade(shelf), files));
        if !regions.is_empty() {
            self.want_sweep();
        }
    }

    pub(crate) fn begin_series(&mut self, folder: &Folder) -> Series {
        let series = Series::of(FileId(folder.storage.random()));
        self.own.begun.push(series);
        self.own.open.push(series);
        series
    }

    /// No more files of `series` will be made. With `is_tidy`, each that was is listed or deleted.
    pub(crate) fn end_series(&mut self, series: Series, is_tidy: bool) {
        self.own.open.retain(|&open| open != series);
        if is_tidy { self.spent.push(series) } else { self.want_sweep() }
    }

    /// The notes of `shelf`, brought up to date for the next ledger.
    pub(crate) fn notes(&self, shelf: &Shelf) -> Result<Ledger> {
        let (mut notes, open) = (shelf.notes()?, &self.own.open);
        notes.retired.retain(|file| !self.gone.contains(file));
        notes.series.retain(|series| !self.spent.contains(series) && !open.contains(series));
        notes.series.extend(open);
        Ok(notes)
    }

    pub(crate) fn want_sweep(&mut self) {
        self.next = NextSweep::Due;
    }

    /// Whether files are left that a later sweep may delete.
    pub(crate) fn is_pending(&self) -> bool {
        !matches!(self.next, NextSweep::Needless)
    }

    /// The length of the retired regions that readers of `head` keep until there is a newer one.
    pub(crate) fn held_len(
        &mut self,
        folder: &Folder,
        head: &Region,
        shelf: &Shelf,
    ) -> Result<u64> {
        let held = self.held_by_readers(folder, head, shelf)?;
        if held.is_empty() {
            return Ok(0);
        }
        let listing = folder.list_all()?;
        let paths = listing.sealed().filter(|(file, _)| held.contains(file));
        paths.map(|(_, path)| Ok(folder.storage.len(path)?.unwrap_or(0))).sum()
    }

    /// Deletes what can go, if there is a chance of anything. `head` must be on disk, name and
    /// all, and `shelf` must be its own.
    pub(crate) fn sweep(
        &mut self,
        folder: &Folder,
        head: &Arc<Region>,
        shelf: &Shelf,
    ) -> Result<()> {
        if !self.is_due(folder)? {
            return Ok(());
        }
        // So that it is tried again after any error.
        self.want_sweep();
        let held = self.held_by_readers(folder, head, shelf)?;
        let mut survey = Survey::of(folder, head, shelf.notes()?, held)?;
        let remains = self.carry_out(&plan::plan(&survey.facts, &self.own), folder, &mut survey);
        self.take_note(&survey.facts, &remains.regions);
        if remains.failures.is_empty() {
            let of_newest_head = !survey.facts.held.is_disjoint(&remains.regions);
            self.next = match of_newest_head || !survey.pinned.is_empty() {
                true => NextSweep::After(Readers { of_older_heads: survey.pinned, of_newest_head }),
                false => NextSweep::Needless,
            };
        }
        let failure = remains.failures.into_iter().find(|error| !storage::is_in_use(error));
        failure.or(survey.rival.as_deref().map(arrived)).map_or(Ok(()), Err)
    }

    /// A file that cannot be deleted stops only the head that is its proof.
    fn carry_out(&mut self, plan: &Plan, folder: &Folder, survey: &mut Survey) -> Remains {
        let (mut regions, mut failures) = (survey.facts.there.clone(), Vec::new());
        let mut delete =
            |path: &Path| folder.storage.remove(path).map_err(|error| failures.push(error)).is_ok();
        for (file, path) in survey.listing.sealed() {
            if plan.regions.contains(&file) && delete(path) {
                regions.remove(&file);
            }
        }
        for head in &plan.heads {
            let has_served = head.after.iter().all(|file| !regions.contains(file));
            // The pin goes last: a reader that finds the head after taking the pin counts on it.
            if has_served && delete(&head.name.path(&folder.path)) {
                survey.locks.remove(&head.name.file);
                self.own.left_heads.remove(&head.name.file);
                delete(&head.name.pin(&folder.path));
            }
        }
        // An unfinished file may be the only proof that those regions were ours.
        let have_gone = plan.regions.is_empty()
            || survey.litter.is_empty()
            || plan.regions.is_disjoint(&regions) && folder.sync_regions().is_ok();
        survey.litter.iter().filter(|_| have_gone).for_each(|path| _ = delete(path));
        Remains { regions, failures }
    }

    /// Remembers what the next ledger need not note any more.
    fn take_note(&mut self, facts: &Facts, left: &HashSet<FileId>) {
        self.own.retired.retain(|file| left.contains(file));
        self.gone =
            facts.notes.retired.iter().copied().filter(|file| !left.contains(file)).collect();
        let has_leftover = |series: Series| {
            left.difference(&facts.newest.regions).any(|&file| Series::of(file) == series)
        };
        let is_spent = |series: &Series| !self.own.open.contains(series) && !has_leftover(*series);
        self.spent = facts.notes.series.iter().copied().filter(is_spent).collect();
    }

    /// It lists nothing, so that a snapshot which is held for long makes no work.
    fn is_due(&self, folder: &Folder) -> Result<bool> {
        let readers = match &self.next {
            NextSweep::Needless => return Ok(false),
            NextSweep::Due => return Ok(true),
            NextSweep::After(readers) => readers,
        };
        for name in &readers.of_older_heads {
            if folder.storage.try_lock(&name.pin(&folder.path), LockMode::Exclusive)?.is_some() {
                return Ok(true);
            }
        }
        let has_snapshot = self.replaced.first().is_some_and(|(shelf, _)| shelf.strong_count() > 0);
        Ok(readers.of_newest_head && !has_snapshot && !self.has_other_readers(folder)?)
    }

    fn has_other_readers(&self, folder: &Folder) -> Result<bool> {
        self.pin.as_ref().map_or(Ok(false), |pin| pin.is_shared(&folder.storage))
    }

    /// Retired regions that earlier commits of the newest head list, if someone may read those.
    fn held_by_readers(
        &mut self,
        folder: &Folder,
        head: &Region,
        shelf: &Shelf,
    ) -> Result<HashSet<FileId>> {
        let released =
            self.replaced.iter().take_while(|(shelf, _)| shelf.strong_count() == 0).count();
        self.replaced.drain(..released);
        let mut held: HashSet<FileId> =
            self.replaced.iter().flat_map(|(_, files)| files).copied().collect();
        let retired = survey::retired_in(folder, head, &shelf.notes()?)?;
        if !retired.is_empty() && self.has_other_readers(folder)? {
            held.extend(retired);
        }
        Ok(held)
    }
}

fn arrived(rival: &Path) -> Error {
    let cause = "another line of the world has appeared in the folder. It is left alone, and the \
        next opening for writing will ask which to keep";
    Error::at(ErrorKind::Forked, rival, cause)
}
