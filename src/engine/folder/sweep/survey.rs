//! Reads from a folder the facts that a plan is made of. It changes nothing.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::plan::{Facts, Needs, Other};
use crate::engine::error::{Result, unless_damaged};
use crate::engine::folder::directory::Listing;
use crate::engine::folder::lines::{self, Kinship, OtherHead};
use crate::engine::folder::names::{self, HeadName, Name};
use crate::engine::folder::shelf::Shelf;
use crate::engine::folder::{Folder, Pool};
use crate::engine::format::ledger::{Ledger, Series};
use crate::engine::format::{FileId, Version};
use crate::engine::region::Region;
use crate::engine::storage::{Lock, LockMode};

pub(super) struct Survey {
    pub(super) listing: Listing,
    pub(super) facts: Facts,
    /// The pins of the replaced heads, so that no reader takes one between the plan and the deed.
    pub(super) locks: HashMap<FileId, Lock>,
    /// The replaced heads that someone reads.
    pub(super) pinned: Vec<HeadName>,
    /// Files that were never complete, and the pins of older heads that are gone.
    pub(super) litter: Vec<PathBuf>,
    /// A head with commits that the newest lacks.
    pub(super) rival: Option<PathBuf>,
}

impl Survey {
    pub(super) fn of(
        folder: &Folder,
        newest: &Arc<Region>,
        mut notes: Ledger,
        held: HashSet<FileId>,
    ) -> Result<Self> {
        let listing = folder.list_all()?;
        let unfinished = listing.0.iter().filter(|(path, name)| {
            *name == Name::Unfinished && path.parent() == Some(&folder.path)
        });
        let noted = unfinished.filter_map(|(path, _)| names::unfinished_id(path));
        notes.series.extend(noted.map(Series::of));
        let own_name = listing.head_with_id(newest.reader.id());
        let there = listing.sealed().map(|(file, _)| file).collect();
        let facts =
            Facts { there, newest: needs(folder, newest)?, notes, held, others: Vec::new() };
        let (litter, locks) = (litter(&listing, own_name), HashMap::new());
        let mut survey = Self { listing, facts, locks, pinned: Vec::new(), litter, rival: None };
        for head in lines::others(folder, &survey.listing, newest)? {
            let other = survey.judge(folder, &head, own_name)?;
            survey.facts.others.push(other);
            if head.kinship == Kinship::Rival && head.name != Name::SetAside {
                survey.rival = Some(head.path);
            }
        }
        Ok(survey)
    }

    fn judge(
        &mut self,
        folder: &Folder,
        head: &OtherHead,
        newest: Option<HeadName>,
    ) -> Result<Other> {
        let region = lines::peek(folder, &head.path)?.and_then(|peeked| peeked.1);
        let name = match (head.kinship, head.name) {
            (Kinship::Ancestor, Name::Head(name)) if Some(name) < newest => name,
            _ => {
                let needs = region.map(|region| needs(folder, &region)).transpose()?;
                return Ok(Other::Stranger(needs.unwrap_or_default()));
            }
        };
        if let Some(lock) = folder.storage.try_lock(&name.pin(&folder.path), LockMode::Exclusive)? {
            self.locks.insert(name.file, lock);
            let ours = region.map(|region| shown_to_be_ours(folder, &region)).transpose()?;
            return Ok(Other::Replaced(name, ours.unwrap_or_default()));
        }
        self.pinned.push(name);
        let Some(region) = region else { return Ok(Other::Pinned(Needs::default())) };
        // A pin does not say which commit is being read.
        let mut needs = needs(folder, &region)?;
        needs.regions.extend(ever_listed(folder, &region)?);
        Ok(Other::Pinned(needs))
    }
}

/// Those of its last commit.
fn needs(folder: &Folder, head: &Arc<Region>) -> Result<Needs> {
    let listed = lines::listed_by(folder, head)?;
    let heads = head.catalog.old_checkpoints.iter().map(|checkpoint| checkpoint.head).collect();
    Ok(Needs { regions: listed.files, heads, is_whole: listed.is_whole })
}

fn shelf(folder: &Folder, commit: &Arc<Region>) -> Arc<Shelf> {
    Shelf::new(commit, &Pool::new(folder, None))
}

/// `None` if it is unreadable.
fn first_commit(head: &Region) -> Result<Option<Arc<Region>>> {
    unless_damaged(head.earlier(head.catalog.first.unwrap_or(head.commit)))
}

/// The retired regions that a commit of `head` has listed. Those that it took over from the head
/// before it as retired are of no use to its readers.
pub(super) fn retired_in(
    folder: &Folder,
    head: &Region,
    notes: &Ledger,
) -> Result<HashSet<FileId>> {
    let mut retired: HashSet<FileId> = notes.retired.iter().copied().collect();
    if !retired.is_empty()
        && let Some(first) = first_commit(head)?
    {
        shelf(folder, &first).notes()?.retired.iter().for_each(|file| _ = retired.remove(file));
    }
    Ok(retired)
}

/// The regions that any commit of `head` has listed, as far as that can be read.
fn ever_listed(folder: &Folder, head: &Arc<Region>) -> Result<HashSet<FileId>> {
    let mut files = retired_in(folder, head, &shelf(folder, head).notes()?)?;
    // In format 1 regions come only with a new head, and nothing notes those of a dropped layer.
    let first = if head.version() == Version::One { first_commit(head)? } else { None };
    for commit in first.iter().chain([head]) {
        let regions = unless_damaged(shelf(folder, commit).all())?;
        files.extend(regions.into_iter().flatten().map(|sealed| sealed.file));
    }
    Ok(files)
}

fn shown_to_be_ours(folder: &Folder, head: &Arc<Region>) -> Result<HashSet<FileId>> {
    let mut files = ever_listed(folder, head)?;
    files.extend(shelf(folder, head).notes()?.retired);
    Ok(files)
}

fn litter(listing: &Listing, newest: Option<HeadName>) -> Vec<PathBuf> {
    let is_litter = |name: Name| match name {
        Name::Pin(pin) => Some(pin) < newest && !listing.heads().any(|head| head == pin),
        name => name == Name::Unfinished,
    };
    listing.0.iter().filter(|(_, name)| is_litter(*name)).map(|(path, _)| path.clone()).collect()
}
