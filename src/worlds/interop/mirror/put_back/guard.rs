//! What has to hold before a file is replaced: it is the right folder, no server has it, and the
//! change can be undone.

use std::io;
use std::path::Path;

use super::plan::Plan;
use crate::interop::error::{InteropError, Result};
use crate::interop::luanti::server::refuse_if_running;
use crate::interop::minecraft::session::SessionLocks;
use crate::interop::mirror::players::{Game, Source};
use crate::interop::mirror::rollback::view::View;
use crate::interop::mirror::source::seed;
use crate::interop::mirror::source::vital::is_blank;
use crate::interop::mirror::stored::Files;
use crate::interop::open_files::Server;

/// A seed may be missing, since the file that has it may be the very one to put back.
pub(super) fn check_world(view: &View, then: &Files) -> Result<()> {
    let (listing, manifests) = (&view.survey.listing, [&then.manifest, &view.manifest]);
    let seeds = seed::seeds(listing);
    let has_same_seed =
        seeds.iter().any(|(world, seed)| then.manifest.seeds.get(world) == Some(seed));
    let is_source = manifests.iter().any(|it| listing.real_root == Path::new(&it.source));
    let difference = match seed::difference(&then.manifest.seeds, &seeds) {
        _ if has_same_seed => return Ok(()),
        Some(difference) => difference,
        None if is_source => return Ok(()),
        None => format!("that is of {}", then.manifest.source),
    };
    let cause = format!("it is not the world of that checkpoint: {difference}");
    Err(InteropError::Unconfirmed { path: view.root().into(), cause })
}

/// Of all worlds in the folder, since any of their servers may write a file that lies between them.
pub(super) fn keep_servers_out(
    view: &View,
    then: &Files,
    server: Server,
    locks: &mut SessionLocks,
) -> Result<()> {
    let (root, known) = (view.root(), Source::Stored(then).worlds());
    locks.lock_around(root)?;
    for (inner, game) in
        known.clone().into_iter().chain(Source::Live(&view.survey.listing).worlds())
    {
        let world = inner.under(root)?;
        match game {
            _ if !world.is_dir() => {}
            // A lock of ours would keep the folder of a later world from being removed.
            Game::Minecraft if !known.contains_key(&inner) => locks.lock_around(&world)?,
            Game::Minecraft => locks.lock_creating(&world)?,
            // No server has a world of whose map we are the writer.
            Game::Luanti if inner.is_root() && view.survey.is_served() => {
                refuse_if_running(&world, Server::SaidToBeStopped)?;
            }
            Game::Luanti => {
                refuse_if_running(&world, Server::SaidToBeStopped)?;
                let why = "Luanti has no lock that shows whether its server runs";
                server.must_be_confirmed(&world, why)?;
            }
        }
    }
    Ok(())
}

/// Fails if a file is about to go whose content `undo` does not have.
pub(super) fn check_undo(plan: &Plan, undo: &Files) -> Result<()> {
    let now = plan.now();
    for path in plan.edits.keys().filter(|path| now.has_file(path)) {
        let place = path.under(plan.view.root())?;
        let is_kept = undo.record(path).is_some() && undo.manifest.gap(path).is_none();
        if !is_kept && !is_blank(path, &place) {
            let cause = "it cannot be read, so replacing it could not be undone; move it away";
            return Err(InteropError::io(&place)(io::Error::other(cause)));
        }
    }
    Ok(())
}
