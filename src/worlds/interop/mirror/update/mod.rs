//! Makes a database a mirror of a folder.
//!
//! Two rules hold throughout. Only what the manifest lists is ever removed, and only when the
//! source was seen not to have it: whatever could not be read stays as it was.

mod doubts;
mod edits;
mod files;
mod layers;
mod map;
mod records;
mod region;
mod report;

use std::io;
use std::path::{Path, PathBuf};

use self::report::Findings;
pub use self::report::UpdateReport;
use super::path::InnerPath;
use super::rollback::journal::Journal;
use super::source::listing::Listing;
use super::source::seed;
use super::source::survey::Survey;
use super::store::checkpoints::{self, Occasion};
use super::store::manifest::Manifest;
use crate::interop::error::{InteropError, Result};
use crate::interop::foreign;
use crate::{Database, Progress, Snapshot, Transaction};

/// How to [`update`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct UpdateOptions {
    read_everything: bool,
    confirmed: bool,
    excluded: Vec<PathBuf>,
    occasion: Occasion,
}

impl UpdateOptions {
    /// Reads what has changed, and confirms nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads also the files whose size and times are unchanged, and compares all that is stored.
    pub fn read_everything(self, read_everything: bool) -> Self {
        Self { read_everything, ..self }
    }

    /// Takes the source as it is, though it looks like another world or is nearly empty, and
    /// removes the chunks of emptied regions and vanished dimensions. What cannot be read still
    /// stays.
    pub fn confirmed(self, confirmed: bool) -> Self {
        Self { confirmed, ..self }
    }

    /// Leaves out a file or folder, given by its path within the source.
    pub fn exclude(mut self, path: impl Into<PathBuf>) -> Self {
        self.excluded.push(path.into());
        self
    }

    pub(super) fn before_rollback(self) -> Self {
        Self { occasion: Occasion::BeforeRollback, ..self }
    }
}

/// Makes `db` hold what the folder `source` holds, in one commit, and then makes a checkpoint.
///
/// `source` is a Minecraft or Luanti world, or a server's folder with several. It is never changed.
/// Files whose size and times are as they were when last read are skipped. What the source no
/// longer has is removed, from the layers and values that earlier updates made. What cannot be
/// read stays as it was, and is among the report's [problems](UpdateReport::problems).
///
/// # Errors
/// [`InteropError::Unconfirmed`] if the source looks like another world or is nearly empty,
/// [`InteropError::UnknownFormat`] or [`InteropError::Unsupported`] if it holds no world that we
/// read, [`InteropError::Io`] and [`InteropError::Database`]. The mirror is then as it was.
pub fn update(
    db: &Database,
    source: impl AsRef<Path>,
    options: UpdateOptions,
) -> Result<UpdateReport, InteropError> {
    let root = source.as_ref();
    if !root.metadata().map_err(InteropError::io(root))?.is_dir() {
        return Err(foreign::not_a_folder(root));
    }
    let before = db.snapshot();
    let mut last = Manifest::load(&before)?.unwrap_or_default();
    let is_trusted =
        !options.read_everything && checkpoints::is_as_last_updated(db, &before, &last)?;
    if !is_trusted {
        last.forget_what_was_seen();
    }
    let mut excluded = last.excluded.clone();
    inner_paths(root, &options.excluded)?.into_iter().for_each(|path| excluded.add(path));
    let mut survey = Survey::of(Listing::of(root, &excluded, db.path())?, &last);
    let next = Manifest {
        source: survey.listing.real_root.to_string_lossy().into(),
        seeds: seed::seeds(&survey.listing),
        excluded,
        ..Manifest::default()
    };
    if doubts::check_source(&mut survey, &before, &last, &next, options.confirmed)? {
        checkpoints::make(db, Occasion::BeforeFirstUpdate)?;
    }

    let mut report = Findings::of(&mut survey.listing);
    if options.occasion == Occasion::Update {
        report.add_problems(Journal::unfinished(root));
    }
    let progress = db.progress();
    progress.start(0);
    let (tx, options) = (db.write()?, &options);
    let mut run = Run { db, tx, before, last: &last, next, is_trusted, options, progress, report };
    let leftovers = layers::update(&mut run, &survey)?;
    files::update(&mut run, &survey.listing, &leftovers)?;
    doubts::check_changes(&run, &survey, &leftovers)?;
    records::complete(&mut run, &survey);

    let Run { mut tx, mut next, report, .. } = run;
    if next != last {
        next.save(&mut tx)?;
    }
    tx.commit()?;
    for name in last.layers.keys().filter(|name| !next.layers.contains_key(*name)) {
        db.drop_layer(name)?;
    }
    Ok(report.finish(&mut next, checkpoints::make(db, options.occasion)?))
}

/// One update under way.
struct Run<'a> {
    db: &'a Database,
    tx: Transaction<'a>,
    before: Snapshot,
    last: &'a Manifest,
    next: Manifest,
    /// The database is as `last` says.
    is_trusted: bool,
    options: &'a UpdateOptions,
    progress: Progress,
    report: Findings,
}

fn inner_paths(root: &Path, paths: &[PathBuf]) -> Result<Vec<InnerPath>> {
    let inner = |path: &PathBuf| {
        // The shell completes a path from where the user stands, and not from the source.
        let relative = path.strip_prefix(root).ok().filter(|_| !root.join(path).exists());
        let inner = InnerPath::of(relative.unwrap_or(path));
        let inner = inner.or_else(|| InnerPath::of(path.strip_prefix(root).ok()?));
        let inner = inner.filter(|inner| !inner.is_root());
        let cause = "only what is inside the source can be excluded; give its path from there";
        inner.ok_or_else(|| InteropError::io(path)(io::Error::other(cause)))
    };
    paths.iter().map(inner).collect()
}
