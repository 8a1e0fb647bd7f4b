//! Works out what has to change for a Luanti player to be as they were.

use super::plan::{Edit, Plan, UNKNOWN};
use super::player::WantedPlayer;
use crate::interop::error::{InteropError, Result};
use crate::interop::mirror::players::Source;
use crate::interop::mirror::players::luanti::{Players, TABLES_FILE};

pub(super) fn plan(plan: &mut Plan, player: &WantedPlayer) -> Result<()> {
    let WantedPlayer { world, id: name, only_inventory, .. } = player;
    let then = Players::of(Source::Stored(plan.then), world)?;
    let now = Players::of(plan.now(), world)?;
    for (players, when) in [(&then, "at that checkpoint"), (&now, "now")] {
        if *only_inventory && !players.names()?.contains(name) {
            return Err(player.absent(when));
        }
    }
    let tables = world.join(TABLES_FILE);
    match (then, now) {
        (Players::Tables(_), Players::Tables(_)) if plan.then.manifest.gap(&tables).is_some() => {
            plan.leave(&tables, UNKNOWN);
        }
        (Players::Tables(then), Players::Tables(Some(now))) => {
            let live = now.rows(name, *only_inventory)?;
            let wanted =
                then.map_or_else(|| Ok(live.emptied()), |it| it.rows(name, *only_inventory))?;
            if wanted != live {
                plan.edit(&tables, Edit::Rows(wanted));
            }
        }
        (Players::Files(then), Players::Files(now)) => match (then.get(name), now.get(name)) {
            (Some(old), Some(live)) if *only_inventory => {
                let bytes = [&live.settings[..], &old.inventory].concat();
                if old.inventory != live.inventory {
                    plan.splice(&old.path, &live.path, bytes);
                }
            }
            (Some(old), Some(live)) => plan.back_to(&old.path, &live.path)?,
            // Names that differ only in case share the start of their files' names.
            (Some(only), None) | (None, Some(only))
                if then
                    .iter()
                    .chain(&now)
                    .any(|(other, it)| other != name && it.path == only.path) =>
            {
                plan.leave(&only.path, "it is another player's file at the other moment");
            }
            (Some(only), None) | (None, Some(only)) => plan.back_to(&only.path, &only.path)?,
            (None, None) => {}
        },
        _ => {
            return Err(InteropError::Unsupported {
                path: tables.under(plan.view.root())?,
                what: "putting a player into a back end that is gone, or has been changed since,"
                    .into(),
                advice: "put back all players, with `rollback --file`".into(),
            });
        }
    }
    Ok(())
}
