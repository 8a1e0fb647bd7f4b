//! Puts an area of a world back as it was at a checkpoint, in the game's own files.

pub(super) mod journal;
mod map;
mod options;
mod plan;
mod regions;
mod rewrite;

use std::io;
use std::path::{Path, PathBuf};

use self::journal::{Journal, NotedCheckpoint};
pub use self::options::{RollbackOptions, RollbackReport};
use self::plan::{Plan, Request};
use super::dimension;
use super::path::InnerPath;
use super::source::listing::{Listing, Node};
use super::source::survey::{LayerSource, Survey};
use super::store::manifest::Manifest;
use super::update::{UpdateOptions, UpdateReport, update};
use crate::interop::error::{InteropError, Result};
use crate::interop::luanti::server::refuse_if_open;
use crate::interop::minecraft::session::SessionLocks;
use crate::interop::notice::Notice;
use crate::{Bounds, Database, Progress};

/// What unfinished files and folders are called.
const WORK_PREFIX: &str = ".regionstore-rollback-";

/// Makes a box of chunks in the folder `world` what it was at a checkpoint: the terrain, entities
/// and points of interest of one dimension. Chunks that did not exist then are removed, so that the
/// game generates them anew. No other chunk or file changes.
///
/// `world` is the folder that `db` mirrors. The mirror is [updated](update) first, and the
/// [checkpoint](RollbackReport::undo_checkpoint) of that can be rolled back to in its turn.
///
/// Minecraft's `session.lock` is held throughout. If the process dies, a Luanti map is left as it
/// was, and a Minecraft world with a note from which the next rollback finishes the work first.
///
/// # Errors
/// [`InteropError::ServerRunning`]; [`InteropError::Unconfirmed`] for another world, or for Luanti
/// without [`server_is_stopped`](RollbackOptions::server_is_stopped);
/// [`InteropError::WhichDimension`]; [`InteropError::Damaged`] for a region that cannot be changed
/// in part; and those of [`update`].
pub fn roll_back(
    db: &Database,
    world: impl AsRef<Path>,
    options: RollbackOptions,
) -> Result<RollbackReport, InteropError> {
    let (world, progress) = (world.as_ref(), &options.progress);
    let (mut locks, mut report) = (SessionLocks::default(), RollbackReport::default());
    if !world.metadata().map_err(InteropError::io(world))?.is_dir() {
        return Err(crate::interop::foreign::not_a_folder(world));
    }
    if options.dry_run {
        let cut_short = "a rollback was cut short here, and the next one finishes it first";
        report.warnings.extend(Journal::read(world)?.map(|_| Notice::new(world, cut_short)));
    } else if let Some(journal) = Journal::read(world)? {
        report.warnings.push(finish(db, world, journal, &mut locks, progress)?);
    }
    let request = Request {
        checkpoint: &options.checkpoint,
        dimension: options.dimension.as_deref(),
        bounds: options.bounds,
    };
    let mut view = View::of(db, world)?;
    if !options.dry_run {
        view.keep_servers_out(&request, options.server_is_stopped, &mut locks)?;
        // A server that was just stopping may have written since the first look.
        view = View::of(db, world)?;
    }
    let plan = Plan::new(db, &view, &request, progress)?;
    if !options.dry_run && !plan.is_empty() {
        let before = carry_out(db, &view, &plan, &request, None, progress)?;
        let not_kept = |problem| Notice::new(world, format!("before the rollback, {problem}"));
        report.warnings.extend(before.problems.iter().map(not_kept));
        report.undo_checkpoint = Some(before.checkpoint);
    }
    plan.describe(&mut report);
    Ok(report)
}

/// The world's folder as it is now, and what the database knows of it.
struct View {
    survey: Survey,
    manifest: Manifest,
}

impl View {
    fn of(db: &Database, world: &Path) -> Result<Self> {
        let manifest = Manifest::load(&db.snapshot())?.unwrap_or_default();
        let listing = Listing::of(world, &manifest.excluded, db.path())?;
        Ok(Self { survey: Survey::of(listing, &manifest), manifest })
    }

    fn root(&self) -> &Path {
        &self.survey.listing.root
    }

    /// The folder for a layer that has no files now.
    fn place_for(&self, layer: &str) -> Result<PathBuf> {
        let listing = &self.survey.listing;
        let inner = InnerPath::of(Path::new(layer))
            .filter(|inner| !listing.hides(inner) && !self.manifest.excluded.covers(inner));
        match inner.filter(|inner| !matches!(listing.nodes.get(inner), Some(Node::Link(_)))) {
            Some(inner) => inner.under(self.root()),
            None => {
                let cause = "it belongs to the dimension, but is excluded, a link or unreadable";
                Err(InteropError::io(&self.root().join(layer))(io::Error::other(cause)))
            }
        }
    }

    fn keep_servers_out(
        &self,
        request: &Request,
        is_said_to_be_stopped: bool,
        locks: &mut SessionLocks,
    ) -> Result<()> {
        let dimension = plan::find_dimension(self, request.dimension)?;
        if let Some(LayerSource::Map { path, .. }) = self.survey.layers.get(dimension.terrain()) {
            refuse_if_open(path)?;
            let cause = "Luanti has no lock that shows whether its server runs; stop the server, \
                         and confirm that (--server-stopped)";
            let unconfirmed = InteropError::Unconfirmed { path: path.clone(), cause: cause.into() };
            return if is_said_to_be_stopped { Ok(()) } else { Err(unconfirmed) };
        }
        let folder = self.root().join(dimension::split(dimension.terrain()).0);
        locks.lock_around(&folder)?;
        let mut within_root = folder.ancestors().take_while(|it| it.starts_with(self.root()));
        let level = within_root.find(|folder| folder.join("level.dat").exists());
        locks.lock_creating(level.unwrap_or(self.root()))
    }
}

/// Updates the mirror and then makes the plan's changes. The journal names `first_undo` if this
/// finishes an earlier rollback.
fn carry_out(
    db: &Database,
    view: &View,
    plan: &Plan,
    request: &Request,
    first_undo: Option<&NotedCheckpoint>,
    progress: &Progress,
) -> Result<UpdateReport> {
    let options = UpdateOptions::new().before_rollback();
    let before = update(&db.with_progress(progress), view.root(), options)?;
    match plan {
        Plan::Map(plan) => plan.carry_out(progress)?,
        Plan::Regions(plan) => {
            let staged =
                plan.stage(&Manifest::load(&db.snapshot())?.unwrap_or_default(), progress)?;
            staged.make_ready()?;
            let journal = Journal {
                checkpoint: NotedCheckpoint::of(db, request.checkpoint)?,
                undo: match first_undo {
                    Some(first) => first.clone(),
                    None => NotedCheckpoint::of(db, &before.checkpoint)?,
                },
                terrain: plan.terrain.clone(),
                corners: [request.bounds.min(), request.bounds.max()],
            };
            journal.write(view.root())?;
            staged.move_into_place(progress)?;
            Journal::remove(view.root())?;
        }
    }
    Ok(before)
}

/// Finishes a rollback that was cut short, or undoes it if its checkpoint has been dropped since.
fn finish(
    db: &Database,
    world: &Path,
    journal: Journal,
    locks: &mut SessionLocks,
    progress: &Progress,
) -> Result<Notice> {
    let (checkpoint, done) = if journal.checkpoint.is_still_in(db)? {
        (&journal.checkpoint.name, "finished")
    } else if journal.undo.is_still_in(db)? {
        (&journal.undo.name, "undid")
    } else {
        let cause = "a rollback was cut short, and this database has neither of its checkpoints; \
                     give the right database, or delete this file and roll back again";
        return Err(InteropError::io(&Journal::path(world))(io::Error::other(cause)));
    };
    let [min, max] = journal.corners;
    let folder = dimension::split(&journal.terrain).0;
    let request = Request { checkpoint, dimension: Some(folder), bounds: Bounds::new(min, max) };
    View::of(db, world)?.keep_servers_out(&request, false, locks)?;
    let view = View::of(db, world)?;
    let plan = Plan::new(db, &view, &request, progress)?;
    carry_out(db, &view, &plan, &request, Some(&journal.undo), progress)?;
    let message = format!(
        "{done} a rollback to {} that had been cut short; what it replaced is in {}",
        journal.checkpoint.name, journal.undo.name
    );
    Ok(Notice::new(world, message))
}
