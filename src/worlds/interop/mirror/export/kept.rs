//! Finds what an export over a folder leaves in place: all of which the checkpoint cannot say what
//! it was.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use super::parts::links_to_follow;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::entries;
use crate::interop::job::Job;
use crate::interop::luanti::connect::{SIDE_FILES, side_file};
use crate::interop::minecraft::names::{FileName, REGION_FOLDERS};
use crate::interop::minecraft::session::LOCK_FILE;
use crate::interop::mirror::past::{Knowledge, Past, PastLayer};
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::source::own_database::OwnDatabase;
use crate::interop::mirror::source::vital::is_blank;
use crate::interop::mirror::store::manifest::{Gap, Item, LayerRecord, Manifest};
use crate::interop::notice::Notice;
use crate::interop::set_aside;
use crate::interop::swap::is_ours;

/// Far past any real world, and short of what would exhaust the stack.
const MAX_DEPTH: usize = 128;

#[derive(Default)]
pub(super) struct Kept {
    /// Files and whole folders, by their paths within the destination.
    pub paths: BTreeSet<PathBuf>,
    /// Links that stay, while what is in their folders is replaced.
    pub links: BTreeSet<PathBuf>,
    pub warnings: Vec<Notice>,
}

enum Reason {
    /// It is no part of the mirror, as the owner knows.
    LeftOut,
    Unknown(&'static str),
}

impl Kept {
    /// `now` is the manifest of the last snapshot.
    pub fn find(job: &Job, past: &Past, now: &Manifest, database: &Path) -> Result<Self> {
        let database = OwnDatabase::at(database);
        let layers =
            past.manifest.layers.iter().map(|(name, record)| (record.path(), &**name)).collect();
        let links = links_to_follow(job.destination, &past.manifest, now);
        let mut walk = Walk { links, job, past, layers, now, database, kept: Self::default() };
        if job.destination.is_dir() {
            walk.folder(job.destination, &InnerPath::default())?;
        }
        Ok(walk.kept)
    }

    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|it| self.paths.contains(it))
    }
}

struct Walk<'a> {
    job: &'a Job<'a>,
    past: &'a Past,
    /// The checkpoint's, by their folders or files.
    layers: BTreeMap<&'a InnerPath, &'a str>,
    now: &'a Manifest,
    links: BTreeSet<InnerPath>,
    database: OwnDatabase,
    kept: Kept,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Path, within: &InnerPath) -> Result<()> {
        if within.ancestors().count() > MAX_DEPTH {
            let cause = format!("it lies over the limit of {MAX_DEPTH} folders deep");
            return Err(InteropError::io(folder)(io::Error::other(cause)));
        }
        for entry in entries(folder)?.iter().filter(|entry| !is_ours(&entry.file_name())) {
            let (path, inner) = (entry.path(), within.join(entry.file_name()));
            let is_folder = entry.file_type().map_err(InteropError::io(&path))?.is_dir();
            match self.reason_to_keep(entry, &inner) {
                Some(reason) => {
                    let within = inner.relative()?;
                    // An SQLite file is not whole without its journal.
                    let journals = SIDE_FILES.iter().filter(|end| side_file(&path, end).is_file());
                    self.kept.paths.extend(journals.map(|end| side_file(&within, end)));
                    self.kept.paths.insert(within);
                    if let Reason::Unknown(why) = reason {
                        self.kept
                            .warnings
                            .push(Notice::new(&path, format!("left as it is: {why}")));
                    }
                }
                None if is_folder => self.folder(&path, &inner)?,
                None if self.links.contains(&inner) => {
                    self.kept.links.insert(inner.relative()?);
                    self.folder(&path, &inner)?;
                }
                None => {}
            }
        }
        Ok(self.job.progress.advance(0)?)
    }

    fn reason_to_keep(&self, entry: &DirEntry, inner: &InnerPath) -> Option<Reason> {
        let (then, path) = (&self.past.manifest, entry.path());
        let item = then.items.get(inner);
        if path.is_dir() && self.is_no_part_of_a_world(&path, item) {
            return Some(Reason::LeftOut);
        } else if inner.name() == LOCK_FILE || self.is_journal_of_stored_file(inner) {
            return None;
        }
        match then.gap(inner) {
            // An unmounted disk leaves an empty folder or a dead link. An older version beats that.
            Some(Gap::Unreadable) if !has_content(&path) => return None,
            Some(Gap::Unreadable) if item.is_some() && is_blank(inner, &path) => return None,
            Some(Gap::Unreadable) => {
                return Some(Reason::Unknown("the checkpoint could not read it"));
            }
            Some(_) => return Some(Reason::LeftOut),
            None => {}
        }
        if let Some(&name) = self.layers.get(inner) {
            return self.job.layers.iter().all(|it| it.name() != name).then_some(Reason::LeftOut);
        } else if item.is_some() {
            return None;
        } else if self.now.excluded.covers(inner) && !self.now.excluded.covers(&inner.parent()) {
            // It came later, but no snapshot has it either.
            return (!self.is_stored_region(inner)).then_some(Reason::LeftOut);
        }
        let is_unknown = match FileName::of(&entry.file_name()) {
            _ if path.is_dir() => self.layer_at(inner).is_some_and(|layer| !layer.knows_folder()),
            // Those of a stored layer are judged chunk by chunk.
            FileName::Region(area) if !self.is_stored_region(inner) => {
                let layer = self.layer_at(&inner.parent());
                layer.filter(|it| it.record.is_some()).is_some_and(|layer| {
                    layer.knowledge_of_region(area, Some(&path)) == Knowledge::None
                })
            }
            FileName::Region(_) | FileName::External(_) => false,
            _ => self.past.may_have_overlooked(&path),
        };
        is_unknown.then_some(Reason::Unknown("the checkpoint does not record whether it existed"))
    }

    fn layer_at(&self, folder: &InnerPath) -> Option<PastLayer<'_>> {
        let kind = REGION_FOLDERS.iter().find(|kind| kind.eq_ignore_ascii_case(folder.name()))?;
        Some(self.past.layer(folder.parent().join(kind).as_str()?))
    }

    fn is_stored_region(&self, file: &InnerPath) -> bool {
        let layer = self.layers.get(&file.parent()).map(|name| &self.past.manifest.layers[*name]);
        match (layer, FileName::of(file.name().as_ref())) {
            (Some(LayerRecord::Regions(folder)), FileName::Region(area)) => {
                folder.regions.contains_key(&area)
            }
            _ => false,
        }
    }

    /// It goes or stays with its database, since SQLite would play it into any that it lies beside.
    fn is_journal_of_stored_file(&self, file: &InnerPath) -> bool {
        let database = SIDE_FILES.iter().find_map(|end| file.name().strip_suffix(end));
        database.map(|name| file.parent().join(name)).is_some_and(|database| {
            self.layers.contains_key(&database) || self.past.manifest.items.contains_key(&database)
        })
    }

    /// A database, which need not be the one that is exported, or what an export has set aside.
    fn is_no_part_of_a_world(&self, folder: &Path, item: Option<&Item>) -> bool {
        let mut files = fs::read_dir(folder).into_iter().flatten().flatten();
        let is_ours = |file: DirEntry| {
            file.file_name() == set_aside::NOTE
                || file.path().extension().is_some_and(|it| it == "rgn")
        };
        folder.ends_with("lost+found")
            || folder.canonicalize().is_ok_and(|real| self.database.holds(&real))
            || self.database.has_copy_at(folder)
            || (item.is_none() && files.any(is_ours))
    }
}

fn has_content(path: &Path) -> bool {
    fs::read_dir(path).map_or_else(|_| path.exists(), |mut entries| entries.next().is_some())
}
