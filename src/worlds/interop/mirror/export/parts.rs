//! The parts of a destination: itself, and the folders that its links lead to, as on other disks.
//! No file can be moved between them, so each is staged and set aside where it lies.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::plan::{Missed, Plan, link};
use crate::interop::destination::Replaced;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{entries, is_real_folder, remove_file};
use crate::interop::job::Job;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::store::manifest::{Item, Manifest};
use crate::interop::notice::Notice;
use crate::interop::set_aside::{Chain, Scope};
use crate::interop::staging::{Recorded, STAGING_PREFIX, Staging};
use crate::interop::swap::Outgoing;

/// The links that an export over `folder` follows: those that a snapshot of that very folder
/// followed to the same place, where the checkpoint `then` has a folder.
pub(super) fn links_to_follow(
    folder: &Path,
    then: &Manifest,
    now: &Manifest,
) -> BTreeSet<InnerPath> {
    // Staging takes a link of our own, which Windows does not let everyone make.
    let Some(real) = folder.canonicalize().ok().filter(|_| cfg!(unix)) else {
        return BTreeSet::new();
    };
    let of_folder = [then, now].into_iter().filter(|it| real == Path::new(&it.source));
    let recorded = of_folder.flat_map(|it| &it.followed_links);
    let links: BTreeSet<_> = recorded
        .map(|(inner, target)| (inner, Path::new(target)))
        .filter(|&(inner, target)| {
            let place = inner.under(folder).ok().and_then(|it| it.canonicalize().ok());
            then.items.get(inner) == Some(&Item::Folder)
                && place.is_some_and(|place| place == target && place.is_dir())
                // Unless the checkpoint excludes it, such a target is replaced in its own right.
                && (!target.starts_with(&real) || then.followed_links.contains_key(inner))
        })
        .collect();
    let overlaps = |(inner, target): &(&InnerPath, &Path)| {
        let mut others = links.iter().filter(|other| other.0 != *inner);
        others.any(|(_, other)| other.starts_with(target) || target.starts_with(other))
    };
    links.iter().filter(|it| !overlaps(it)).map(|(inner, _)| (*inner).clone()).collect()
}

struct Part {
    /// Within the destination.
    path: PathBuf,
    place: PathBuf,
}

impl Part {
    /// Those of `paths` that lie in it, as from there.
    fn inner<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) -> BTreeSet<PathBuf> {
        paths.into_iter().flat_map(|it| it.strip_prefix(&self.path)).map(Path::to_owned).collect()
    }
}

pub(super) struct Parts<'a> {
    job: &'a Job<'a>,
    links: &'a BTreeSet<PathBuf>,
    /// The destination first, and each after the one that has its link.
    all: Vec<Part>,
}

impl<'a> Parts<'a> {
    pub fn new(job: &'a Job<'a>, links: &'a BTreeSet<PathBuf>) -> Self {
        let root = Part { path: PathBuf::new(), place: job.destination.into() };
        let linked = links.iter().map(|it| Part { path: it.clone(), place: root.place.join(it) });
        let mut all: Vec<_> = linked.collect();
        all.insert(0, root);
        Self { job, links, all }
    }

    fn scope(&self, part: &Part, kept: &BTreeSet<PathBuf>) -> Scope {
        let kept = part.inner(kept.iter().chain(self.links));
        if self.job.overwrite { Scope::AllBut(kept) } else { Scope::Files(kept) }
    }

    /// The files that have to go, by their paths within the destination.
    pub fn outgoing(&self, kept: &BTreeSet<PathBuf>) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for part in &self.all {
            let outgoing = Outgoing::of(&part.place, &self.scope(part, kept), &|_| true)?;
            files.extend(outgoing.files.iter().map(|file| part.path.join(file)));
        }
        Ok(files)
    }

    /// Writes the plan to what looks like one folder, and gets the files ready to be moved.
    pub fn stage(&self, plan: &Plan) -> Result<(Vec<Staging<'_>>, Missed)> {
        let (recorded, mut stagings) = (plan.recorded(), Vec::<Staging>::new());
        for part in &self.all {
            if self.job.overwrite {
                clear_leftovers(&part.place)?;
            }
            let is_its_own = |path: &&PathBuf| {
                let innermost = path.ancestors().find(|it| self.links.contains(*it));
                innermost.unwrap_or(Path::new("")) == part.path
            };
            let modes = recorded.modes.iter().filter(|(path, _)| is_its_own(path));
            let modes = modes.flat_map(|(path, &mode)| {
                path.strip_prefix(&part.path).map(|path| (path.to_owned(), mode))
            });
            let recorded = Recorded { modes: modes.collect(), owner: recorded.owner };
            let folders = part.inner(plan.folders.iter().filter(is_its_own));
            let staging = Staging::begin(&part.place, &folders, recorded)?;
            if let Some(root) = stagings.first() {
                let hidden = std::path::absolute(staging.path());
                hidden
                    .and_then(|hidden| link(&hidden, &root.path().join(&part.path)))
                    .map_err(InteropError::io(&part.place))?;
            }
            stagings.push(staging);
        }
        let root = stagings[0].path();
        let missed = plan.write(root)?;
        self.links.iter().rev().try_for_each(|link| remove_file(&root.join(link)))?;
        stagings.iter().try_for_each(|staging| staging.make_ready(&self.job.progress).map(drop))?;
        Ok((stagings, missed))
    }

    pub fn publish(
        &self,
        stagings: Vec<Staging>,
        kept: &BTreeSet<PathBuf>,
        replaced: &mut Replaced,
    ) -> Result<()> {
        let mut chain = Chain::default();
        for (part, staging) in self.all.iter().zip(stagings) {
            let aside = staging.publish(&self.scope(part, kept));
            let aside = aside.map_err(|error| half_done(error, &part.place, &chain))?;
            replaced.warnings.extend(add_to(&mut chain, &part.place, aside)?);
        }
        replaced.set_aside = chain.first;
        Ok(())
    }
}

/// The report names the first folder that is set aside. This gives a word on any later one.
pub(super) fn add_to(
    chain: &mut Chain,
    folder: &Path,
    aside: Option<PathBuf>,
) -> Result<Option<Notice>> {
    let Some(aside) = aside else { return Ok(None) };
    let message = format!("what was in this linked folder is now in {}", aside.display());
    let notice = chain.first.is_some().then(|| Notice::new(folder, message));
    chain.add(aside).map(|()| notice)
}

/// Adds to the failure of one part that others have been replaced already.
pub(super) fn half_done(error: InteropError, folder: &Path, chain: &Chain) -> InteropError {
    let Some(first) = &chain.first else { return error };
    let cause = format!(
        "{error}. Other folders have been replaced already; run this again, or undo-export {}",
        first.display()
    );
    InteropError::io(folder)(io::Error::other(cause))
}

/// Removes what a killed export had staged.
fn clear_leftovers(folder: &Path) -> Result<()> {
    for entry in if folder.is_dir() { entries(folder)? } else { Vec::new() } {
        let path = entry.path();
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX) && is_real_folder(&path)
        {
            fs::remove_dir_all(&path).map_err(InteropError::io(&path))?;
        }
    }
    Ok(())
}
