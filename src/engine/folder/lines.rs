//! The other heads in a folder: those that the newest has replaced, and those that went their own
//! way, as when two machines have played on one synced world.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::directory::{Folder, Listing};
use super::lineage::{self, Ancestry};
use super::names::{self, HeadName, Name};
use super::pool::Pool;
use super::shelf::Shelf;
use crate::engine::error::{Error, ErrorKind, Result, unless_damaged};
use crate::engine::format::lineage::Moment;
use crate::engine::format::{FileId, Version};
use crate::engine::region::Region;
use crate::engine::region::heal::Mending;
use crate::engine::region::open::Header;
use crate::engine::storage::Access;

/// What a head is to the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kinship {
    /// The newest is known to replace it.
    Ancestor,
    /// It has commits that the newest lacks.
    Rival,
    /// It cannot be read, or it is a part of a backup that only checkpoints need.
    Unknown,
}

pub(super) struct OtherHead {
    pub(super) path: PathBuf,
    pub(super) name: Name,
    pub(super) kinship: Kinship,
    pub(super) moment: Option<Moment>,
}

/// Reads a head without pinning it. `None` if it is gone, or is no region file that can be read.
pub(super) fn peek(folder: &Folder, path: &Path) -> Result<Option<(Header, Option<Arc<Region>>)>> {
    let is_unreadable = |error: &Error| error.kind() != ErrorKind::Io || error.is_missing_file();
    let opened = folder.storage.open(path, Access::Read).map(Arc::new);
    let (header, file) = match opened.and_then(|file| Ok((Header::read(&file)?, file))) {
        Err(error) if is_unreadable(&error) => return Ok(None),
        opened => opened?,
    };
    let plain = header.region(file.clone(), None).map(Arc::new);
    match plain.or_else(|_| Mending::open(file, &header).map(|mended| mended.0)) {
        Err(error) if is_unreadable(&error) => Ok(Some((header, None))),
        region => Ok(Some((header, Some(region?)))),
    }
}

/// Every head in `listing` but `newest`.
pub(super) fn others(
    folder: &Folder,
    listing: &Listing,
    newest: &Region,
) -> Result<Vec<OtherHead>> {
    let own_name = listing.head_with_id(newest.reader.id());
    let (mut others, mut ancestry) = (Vec::new(), None);
    for (path, name) in &listing.0 {
        if !name.is_some_head() || path.file_name() == newest.reader.path().file_name() {
            continue;
        }
        let ancestry = match &mut ancestry {
            Some(known) => known,
            unknown => unknown.insert(Ancestry::of(newest)?),
        };
        let peeked = peek(folder, path)?;
        let region = peeked.as_ref().and_then(|(_, region)| region.as_ref());
        let moment = region.map(|region| lineage::moment(region)).transpose()?;
        let is_parent = peeked.as_ref().is_some_and(|(header, _)| {
            ancestry.is_parent(header.identity.file, header.slot.commit)
        });
        let kinship = match region {
            _ if is_parent || moment.is_some_and(|moment| ancestry.includes(moment)) => {
                Kinship::Ancestor
            }
            Some(region) if came_before_in_format_1(newest, own_name, region, *name)? => {
                Kinship::Ancestor
            }
            Some(_) if !matches!(name, Name::Head(HeadName { number: 0, .. })) => Kinship::Rival,
            _ => Kinship::Unknown,
        };
        others.push(OtherHead { path: path.clone(), name: *name, kinship, moment });
    }
    Ok(others)
}

/// Heads of format 1 name no ancestors. But one starts with the last commit of the head before it,
/// so that one is known for sure, and those before it by their numbers and times.
fn came_before_in_format_1(
    newest: &Region,
    own: Option<HeadName>,
    other: &Region,
    name: Name,
) -> Result<bool> {
    let (Some(own), Name::Head(name)) = (own, name) else { return Ok(false) };
    if [newest, other].iter().any(|head| head.version() != Version::One)
        || newest.reader.identity().database != other.reader.identity().database
        || name.number >= own.number
    {
        return Ok(false);
    }
    let first = unless_damaged(newest.earlier(newest.catalog.first.unwrap_or(newest.commit)))?;
    let (first, last) =
        (first.as_ref().map_or(&newest.catalog, |first| &first.catalog), &other.catalog);
    let is_kept =
        newest.catalog.old_checkpoints.iter().any(|checkpoint| checkpoint.head == name.file);
    // A backup's heads are copies as of different runs, so those may end early or late.
    Ok(name.number == 0
        || (last.commit, last.time) == (first.commit, first.time)
        || (is_kept || name.number + 1 < own.number) && last.commit <= first.commit)
}

#[derive(Default)]
pub(super) struct ListedFiles {
    pub(super) files: HashSet<FileId>,
    /// Whether all of the list could be read.
    pub(super) is_whole: bool,
}

/// The regions that `head` lists, with those of its checkpoints in format 1.
pub(super) fn listed_by(folder: &Folder, head: &Arc<Region>) -> Result<ListedFiles> {
    let (pool, mut files) = (Pool::new(folder, None), HashSet::new());
    let mut add = |commit: &Arc<Region>| {
        let regions = Shelf::new(commit, &pool).all()?;
        files
            .extend(regions.iter().filter(|sealed| !sealed.is_unknown()).map(|sealed| sealed.file));
        Ok(regions.iter().all(|sealed| !sealed.is_unknown()))
    };
    let mut is_whole = unless_damaged(add(head))? == Some(true);
    for checkpoint in &head.catalog.old_checkpoints {
        let added = folder.peek_old_checkpoint(head, checkpoint).and_then(|commit| add(&commit));
        is_whole &= unless_damaged(added)? == Some(true);
    }
    Ok(ListedFiles { files, is_whole })
}

/// How many of the regions that `head` lists are not in `listing`, which has the regions too.
/// Those of cache layers do not count.
pub(super) fn lacking(folder: &Folder, listing: &Listing, head: &Arc<Region>) -> Result<usize> {
    let there: HashSet<FileId> = listing.sealed().map(|(file, _)| file).collect();
    let regions = unless_damaged(Shelf::new(head, &Pool::new(folder, None)).all())?;
    let mut lacking = 0;
    for sealed in regions.into_iter().flatten() {
        let is_cache = head.catalog.layer(sealed.layer).is_some_and(|layer| layer.spec.is_cache());
        // One that is still arriving is too short.
        let is_whole = there.contains(&sealed.file)
            && folder
                .storage
                .len(&folder.sealed_path(&sealed))?
                .is_some_and(|len| len >= sealed.len);
        lacking += usize::from(!is_cache && !is_whole && !sealed.is_unknown());
    }
    Ok(lacking)
}

fn file_name(path: &Path) -> String {
    format!("{:?}", path.file_name().unwrap_or_default())
}

const HOW_TO_CHOOSE: &str = "nothing was changed. To choose a line, call keep_line with its head, or \
    run `regionstore lines`; repair writes either one out whole when it is given its head";

/// Fails if writing would mean choosing between two lines for the user.
pub(super) fn refuse_fork(folder: &Folder, listing: &Listing, newest: &Arc<Region>) -> Result<()> {
    let others = others(folder, listing, newest)?;
    let own = format!("{} (commit {})", file_name(newest.reader.path()), newest.catalog.commit);
    let describe = |head: &OtherHead| {
        format!(
            "{} (commit {})",
            file_name(&head.path),
            head.moment.map_or(0, |moment| moment.commit)
        )
    };
    let counts = |head: &&OtherHead| head.name != Name::SetAside;
    let rivals: Vec<_> = others
        .iter()
        .filter(counts)
        .filter(|head| head.kinship == Kinship::Rival)
        .map(describe)
        .collect();
    if !rivals.is_empty() {
        let cause = format!(
            "the world has gone different ways in {own} and {}; {HOW_TO_CHOOSE}",
            rivals.join(" and ")
        );
        return Err(Error::at(ErrorKind::Forked, &folder.path, cause));
    }
    // A head that only a checkpoint keeps is no sign of a sync under way.
    let is_kept = |head: &OtherHead| {
        let kept = &newest.catalog.old_checkpoints;
        matches!(head.name, Name::Head(name) if kept.iter().any(|checkpoint| checkpoint.head == name.file))
    };
    let mut older = others
        .iter()
        .filter(counts)
        .filter(|head| head.kinship == Kinship::Ancestor && !is_kept(head))
        .peekable();
    if older.peek().is_none() {
        return Ok(());
    }
    let all = folder.list_all()?;
    let missing @ 1.. = lacking(folder, &all, newest)? else { return Ok(()) };
    for head in older {
        if let Some((_, Some(region))) = peek(folder, &head.path)?
            && lacking(folder, &all, &region)? == 0
        {
            let cause = format!(
                "{own} lacks {missing} of its sealed regions, and the older {} is whole. If files are \
                 still arriving, wait for them; {HOW_TO_CHOOSE}",
                describe(head)
            );
            return Err(Error::at(ErrorKind::Forked, &folder.path, cause));
        }
    }
    Ok(())
}

/// A head that can be read, as [`find`] lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FoundLine {
    pub(crate) head: PathBuf,
    pub(crate) commit: u64,
    pub(crate) time: u64,
    pub(crate) missing_regions: usize,
    pub(crate) is_current: bool,
    pub(crate) is_set_aside: bool,
    /// Whether the current line has all of its commits.
    pub(crate) is_older: bool,
}

/// The folder's heads that could be the world, the current one first.
pub(crate) fn find(folder: &Folder) -> Result<Vec<FoundLine>> {
    let listing = folder.list_all()?;
    let newest =
        listing.heads().max().filter(|name| name.number > 0).map(|name| name.path(&folder.path));
    let newest =
        newest.map(|path| peek(folder, &path)).transpose()?.flatten().and_then(|peeked| peeked.1);
    let others = newest
        .as_ref()
        .map(|newest| others(folder, &listing, newest))
        .transpose()?
        .unwrap_or_default();
    let mut lines = Vec::new();
    for (path, name) in listing.0.iter().filter(|(_, name)| name.is_some_head()) {
        let Some((_, Some(head))) = peek(folder, path)? else { continue };
        if matches!(name, Name::Head(HeadName { number: 0, .. })) {
            continue;
        }
        lines.push(FoundLine {
            head: path.clone(),
            commit: head.catalog.commit,
            time: head.catalog.time,
            missing_regions: lacking(folder, &listing, &head)?,
            is_current: newest.as_ref().is_some_and(|newest| newest.reader.path() == path),
            is_set_aside: *name == Name::SetAside,
            is_older: others
                .iter()
                .any(|other| other.path == *path && other.kinship == Kinship::Ancestor),
        });
    }
    lines.sort_by_key(|line| (!line.is_current, std::cmp::Reverse(line.time)));
    Ok(lines)
}

/// Makes `chosen` the newest head, and sets aside every head that it does not replace. Each step
/// is a rename, so an interruption leaves the question open and loses nothing.
pub(crate) fn keep(folder: &Folder, chosen: &Path) -> Result<()> {
    let not_a_head =
        || Error::at(ErrorKind::NotOurs, chosen, "this is no readable head of a database folder");
    let chosen = folder.path.join(chosen.file_name().ok_or_else(not_a_head)?);
    if !folder.list()?.0.iter().any(|(path, name)| *path == chosen && name.is_some_head()) {
        return Err(not_a_head());
    }
    let _lock = folder.lock()?;
    let head = peek(folder, &chosen)?.and_then(|peeked| peeked.1).ok_or_else(not_a_head)?;
    head.check_understood()?;
    let listing = folder.list()?;
    let name = listing.next_name(head.reader.id());
    let own_pin = listing.heads().find(|old| old.path(&folder.path) == chosen);
    folder.storage.rename(&chosen, &name.path(&folder.path))?;
    own_pin.iter().try_for_each(|old| folder.storage.remove(&old.pin(&folder.path)))?;
    folder.storage.sync_folder(&folder.path)?;

    let listing = folder.list_all()?;
    let is_whole = lacking(folder, &listing, &head)? == 0;
    for other in
        others(folder, &listing, &head)?.iter().filter(|other| other.name != Name::SetAside)
    {
        let is_kept =
            |name: HeadName| head.catalog.old_checkpoints.iter().any(|kept| kept.head == name.file);
        match other.name {
            Name::Head(name)
                if name.number == 0 || is_kept(name) && other.kinship != Kinship::Rival => {}
            _ if other.kinship == Kinship::Ancestor && is_whole => {}
            _ => folder
                .storage
                .rename(&other.path, &names::set_aside(&folder.path, folder.storage.random()))?,
        }
    }
    folder.storage.sync_folder(&folder.path)
}

/// What a folder holds besides the newest head's world.
#[derive(Default)]
pub(crate) struct Company {
    /// Why the folder does not open for writing, if it does not.
    pub(crate) fork: Option<Error>,
    /// Each other head that stands in the way.
    pub(crate) rivals: Vec<PathBuf>,
    /// Files that look like a database's, and that no writer will delete.
    pub(crate) strays: Vec<PathBuf>,
}

pub(crate) fn company(folder: &Folder) -> Result<Company> {
    // The regions are listed first: what a running writer adds later is in the ledger by then.
    let listing = folder.list_all()?;
    let Some((newest, heads)) = folder.open_newest(Access::Read)? else {
        return Ok(Company::default());
    };
    let (newest, mut company) = (&newest.opened.region, Company::default());
    match refuse_fork(folder, &heads, newest) {
        Err(error) if error.kind() == ErrorKind::Forked => company.fork = Some(error),
        result => result?,
    }
    let notes = Shelf::new(newest, &Pool::new(folder, None)).notes()?;
    let mut ours = listed_by(folder, newest)?;
    ours.files.extend(&notes.retired);
    for other in others(folder, &heads, newest)? {
        let peeked = peek(folder, &other.path)?.and_then(|peeked| peeked.1);
        match (other.kinship, other.name, peeked) {
            (Kinship::Ancestor, Name::Head(_), Some(head)) => {
                ours.files.extend(listed_by(folder, &head)?.files);
            }
            (Kinship::Ancestor, Name::Head(_), None) => {}
            (Kinship::Rival, name, _) if name != Name::SetAside => company.rivals.push(other.path),
            _ => company.strays.push(other.path),
        }
    }
    for (file, path) in listing.sealed() {
        let is_noted = notes.series.contains(&crate::engine::format::ledger::Series::of(file));
        if ours.is_whole && !ours.files.contains(&file) && !is_noted {
            company.strays.push(path.into());
        }
    }
    // A running writer may have deleted some of its own meanwhile.
    company.strays.retain(|path| !matches!(folder.storage.kind(path), Ok(None)));
    company.strays.sort();
    Ok(company)
}
