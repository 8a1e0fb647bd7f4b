//! Puts files or a player back as they were at a checkpoint, in the game's own folder.

mod apply;
mod files;
mod guard;
mod luanti;
mod minecraft;
pub(super) mod note;
mod options;
mod plan;
mod player;

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use self::apply::Staged;
use self::note::Note;
pub use self::options::{Belongings, PutBackOptions, PutBackReport};
use self::plan::Plan;
use self::player::WantedPlayer;
use super::exclusions::Exclusions;
use super::rollback::journal::NotedCheckpoint;
use super::rollback::view::View;
use super::rollback::{RollbackReport, keep_for_undo};
use super::stored::Files;
use crate::Database;
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::session::SessionLocks;
use crate::interop::notice::Notice;
use crate::interop::open_files::Server;

/// What is asked for, in a form that means the same whenever and wherever it is read.
#[derive(Serialize, Deserialize)]
enum Request {
    Files(Exclusions),
    Player(WantedPlayer),
}

/// Makes some files in the folder `world`, or one player, what they were at a checkpoint. What did
/// not exist then is removed. No chunk, other file or other player changes.
///
/// Files that the checkpoint excluded, could not read or has lost stay as they are, and so do those
/// that are excluded now, since that could not be undone. The report names them.
///
/// `world` is the folder that `db` mirrors. The mirror is [updated](super::update) first, and the
/// [checkpoint](PutBackReport::undo_checkpoint) of that can be put back in its turn. Each file is
/// replaced whole. If the process dies between two, the next call finishes the work first.
///
/// # Errors
/// [`InteropError::ServerRunning`]; [`InteropError::Unconfirmed`] for another world, or for Luanti
/// without [`server_is_stopped`](PutBackOptions::server_is_stopped);
/// [`InteropError::WhichDimension`] for a player who is in several worlds;
/// [`InteropError::Unsupported`] for chunks, or an inventory of another version of the game;
/// [`InteropError::Database`] with [`NotFound`](crate::ErrorKind::NotFound) for an unknown path or
/// player; and those of [`update`](super::update).
pub fn put_back(
    db: &Database,
    world: impl AsRef<Path>,
    options: PutBackOptions,
) -> Result<PutBackReport, InteropError> {
    let (world, server) = (world.as_ref(), Server::stopped_if(options.server_is_stopped));
    let (mut locks, mut report) = (SessionLocks::new(server), PutBackReport::default());
    let then = Files::of(&db.open_checkpoint(&options.checkpoint)?)?;
    let mut view = View::of(db, world, None)?;
    guard::check_world(&view, &then)?;
    if options.dry_run {
        let cut_short = "a rollback was cut short here, and the next one finishes it first";
        report.warnings.extend(Note::read(world)?.map(|_| Notice::new(world, cut_short)));
    } else {
        guard::keep_servers_out(&view, &then, server, &mut locks)?;
        report.warnings.extend(Note::read(world)?.map(|note| finish(db, world, note)).transpose()?);
        // A server that was just stopping may have written since the first look.
        view = View::of(db, world, None)?;
    }
    let request = match &options.what {
        Belongings::Files(paths) => Request::Files(files::pick(&view, &then, paths)?),
        Belongings::Player(who) | Belongings::Inventory(who) => {
            let player = WantedPlayer::find(db, &view, &then, who, &options)?;
            report.player = Some(player.id.clone());
            Request::Player(player)
        }
    };
    let mut plan = request.plan(db, &view, &then, &options.checkpoint, &mut report)?;
    if !options.dry_run && !plan.edits.is_empty() {
        carry_out(db, &mut plan, request, &options.checkpoint, None)?;
    }
    plan.list_changes();
    Ok(report)
}

impl Request {
    fn plan<'a>(
        &self,
        db: &Database,
        view: &'a View,
        then: &'a Files,
        checkpoint: &str,
        report: &'a mut PutBackReport,
    ) -> Result<Plan<'a>> {
        let mut plan = Plan::new(db, view, then, checkpoint, report)?;
        match self {
            Self::Files(picked) => files::plan(&mut plan, picked)?,
            Self::Player(player) => player.plan(&mut plan)?,
        }
        Ok(plan)
    }
}

/// The note is in the world while its files are half changed. `undo` is that of an earlier attempt.
fn carry_out(
    db: &Database,
    plan: &mut Plan,
    request: Request,
    checkpoint: &str,
    undo: Option<NotedCheckpoint>,
) -> Result<()> {
    let (world, mut kept) = (plan.view.root(), RollbackReport::default());
    let name = keep_for_undo(db, world, &mut kept)?;
    plan.report.warnings.append(&mut kept.warnings);
    guard::check_undo(plan, &Files::of(&db.open_checkpoint(&name)?)?)?;
    let staged = Staged::of(plan, &db.progress())?;
    let undo = undo.map_or_else(|| NotedCheckpoint::of(db, &name), Ok)?;
    Note { checkpoint: NotedCheckpoint::of(db, checkpoint)?, undo, request }.write(world)?;
    staged.move_into_place(plan)?;
    plan.report.undo_checkpoint = Some(name);
    Note::remove(world)
}

/// Finishes what was cut short, or undoes it if its checkpoint has been dropped since.
fn finish(db: &Database, world: &Path, Note { checkpoint, undo, request }: Note) -> Result<Notice> {
    let (goal, done) = if checkpoint.is_still_in(db)? {
        (&checkpoint.name, "finished")
    } else if undo.is_still_in(db)? {
        (&undo.name, "undid")
    } else {
        let cause = "a rollback was cut short, and this database has neither of its checkpoints; \
                     give the right database, or delete this file and roll back again";
        return Err(InteropError::io(&Note::path(world))(io::Error::other(cause)));
    };
    let (view, then) = (View::of(db, world, None)?, Files::of(&db.open_checkpoint(goal)?)?);
    let report = &mut PutBackReport::default();
    let mut plan = request.plan(db, &view, &then, goal, report)?;
    carry_out(db, &mut plan, request, goal, Some(undo.clone()))?;
    let message = format!(
        "{done} a rollback to {} that had been cut short; what it replaced is in {}",
        checkpoint.name, undo.name
    );
    Ok(Notice::new(world, message))
}
