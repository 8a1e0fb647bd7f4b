//! Puts an area of a world back as it was at a checkpoint, in the game's own files.

#[cfg_attr(not(feature = "land"), path = "not_exact.rs")]
mod exact;
pub(super) mod journal;
pub(super) mod land;
pub(super) mod map;
mod options;
pub(super) mod plan;
pub(super) mod regions;
mod rewrite;
pub(super) mod view;

use std::io;
use std::path::Path;

use self::journal::{Journal, NotedCheckpoint};
pub use self::options::{ChunkChange, RollbackOptions, RollbackReport};
use self::plan::{Plan, Request};
use self::view::View;
use super::dimension;
use super::store::manifest::Manifest;
use super::update::{UpdateOptions, update};
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::session::SessionLocks;
use crate::interop::notice::Notice;
use crate::interop::open_files::Server;
use crate::{Bounds, Database};

/// What unfinished files and folders are called.
const WORK_PREFIX: &str = ".regionstore-rollback-";

/// Makes a box of chunks in the folder `world` what it was at a checkpoint: the terrain, entities
/// and points of interest of one dimension. Chunks that did not exist then are removed, so that the
/// game generates them anew. No other chunk or file changes.
///
/// Chunks that the checkpoint excluded, could not read or has lost stay as they are. So do Luanti's
/// blocks that did not exist then, if generating them again would reach beyond the box. The report
/// names both.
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
/// in part; and those of [`update`]. Cancelling stops it, unless it has begun to move files into place.
pub fn roll_back(
    db: &Database,
    world: impl AsRef<Path>,
    options: RollbackOptions,
) -> Result<RollbackReport, InteropError> {
    let (world, server) = (world.as_ref(), Server::stopped_if(options.server_is_stopped));
    let (mut locks, mut report) = (SessionLocks::new(server), RollbackReport::default());
    let request = Request {
        checkpoint: &options.checkpoint,
        dimension: options.dimension.as_deref(),
        bounds: options.bounds,
        blocks: options.blocks,
    };
    let journal = if world.is_dir() { Journal::read(world)? } else { None };
    if options.dry_run {
        let cut_short = "a rollback was cut short here, and the next one finishes it first";
        report.warnings.extend(journal.map(|_| Notice::new(world, cut_short)));
        Plan::new(db, &View::of(db, world, Some(request.checkpoint))?, &request, &mut report)?;
        return Ok(report);
    } else if let Some(journal) = journal {
        report.warnings.push(finish(db, world, journal, &mut locks)?);
    }
    let view = View::of(db, world, Some(request.checkpoint))?.without_server(
        db,
        request.dimension,
        server,
        &mut locks,
    )?;
    let plan = Plan::new(db, &view, &request, &mut report)?;
    if !report.changes.is_empty() {
        let undo = keep_for_undo(db, world, &mut report)?;
        let journal = request.journal(db, &view, NotedCheckpoint::of(db, &undo)?)?;
        carry_out(db, world, &plan, Some(journal))?;
    }
    Ok(report)
}

fn empty_area(path: &Path) -> Notice {
    Notice::new(path, "no chunk lies in that area, now or then; check it, and the dimension")
}

/// Updates the mirror, and gives the checkpoint of that.
pub(super) fn keep_for_undo(
    db: &Database,
    world: &Path,
    report: &mut RollbackReport,
) -> Result<String> {
    let before = update(db, world, UpdateOptions::new().before_rollback())?;
    let not_kept = |problem| Notice::new(world, format!("before the change, {problem}"));
    report.warnings.extend(before.problems.iter().map(not_kept));
    report.undo_checkpoint = Some(before.checkpoint.clone());
    Ok(before.checkpoint)
}

/// Makes the plan's changes. The journal is in the world while its regions are half changed.
pub(super) fn carry_out(
    db: &Database,
    world: &Path,
    plan: &Plan,
    journal: Option<Journal>,
) -> Result<()> {
    let progress = &db.progress();
    let plan = match plan {
        Plan::Map(plan) => return plan.carry_out(db),
        Plan::Regions(plan) => plan,
    };
    let staged = plan.stage(&Manifest::load(&db.snapshot())?.unwrap_or_default(), progress)?;
    staged.make_ready()?;
    journal.iter().try_for_each(|journal| journal.write(world))?;
    staged.move_into_place(progress)?;
    journal.map_or(Ok(()), |_| Journal::remove(world))
}

/// Finishes a rollback that was cut short, or undoes it if its checkpoint has been dropped since.
fn finish(
    db: &Database,
    world: &Path,
    journal: Journal,
    locks: &mut SessionLocks,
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
    let (bounds, blocks) =
        (Bounds::new(min, max), journal.blocks.map(|[min, max]| Bounds::new(min, max)));
    let request = Request { checkpoint, dimension: Some(folder), bounds, blocks };
    let view = View::of(db, world, Some(checkpoint))?.without_server(
        db,
        request.dimension,
        Server::MayRun,
        locks,
    )?;
    let report = &mut RollbackReport::default();
    let plan = Plan::new(db, &view, &request, report)?;
    keep_for_undo(db, world, report)?;
    carry_out(db, world, &plan, Some(request.journal(db, &view, journal.undo.clone())?))?;
    let message = format!(
        "{done} a rollback to {} that had been cut short; what it replaced is in {}",
        journal.checkpoint.name, journal.undo.name
    );
    Ok(Notice::new(world, message))
}
