//! Upgrades format 1: writes its head or single file anew, and turns its checkpoints, which each
//! hold a head and its regions, into history. Sealed regions stay as they are.

use std::sync::Arc;

use super::archive::Archiver;
use super::context::{RunMonitor, UpkeepContext};
use super::renew::Renewal;
use super::store::{Destination, Store};
use crate::engine::codec::training::Effort;
use crate::engine::database::state::Engine;
use crate::engine::error::Result;
use crate::engine::folder::sweep::Sweeper;
use crate::engine::format::Version;
use crate::engine::format::range::KeyRange;
use crate::engine::history::checkpoint::{CheckpointKind, CheckpointRecord};
use crate::engine::progress::Progress;
use crate::engine::region::draft::Draft;
use crate::engine::region::heal::Mending;
use crate::engine::view::View;

/// For an opening that has no handles yet. The new file takes over by a rename, so after an error
/// the database is whole in one format or the other.
pub(in crate::engine::database) fn from_format_1(
    engine: &Arc<Engine>,
    sweeper: Sweeper,
) -> Result<Sweeper> {
    if engine.current.head().version() != Version::One {
        return Ok(sweeper);
    }
    // The next head names the old one's last commit, so that must be on disk first.
    engine.lock_writer()?.writer().flush()?;
    let mut context = UpkeepContext::new(engine, sweeper);
    let monitor = RunMonitor::of_call(engine, &Progress::new());
    Renewal {
        context: &mut context,
        monitor: &monitor,
        effort: Effort::STEADY,
        keeps_patches: false,
    }
    .run(None)?;
    // Neither is a reason not to open: what is damaged was so before, and old files only take room.
    for error in [monitor.verdict(), context.sweep()].into_iter().filter_map(Result::err) {
        engine.schedule.report(&error);
    }
    Ok(context.sweeper)
}

/// Writes the old checkpoints into `next`, whose first commit is to be that of `start` and the history's base.
/// Says whether there were any. Two of them are open at a time.
pub(super) fn archive_old_checkpoints(
    next: &mut Draft,
    start: &Arc<View>,
    monitor: &RunMonitor,
) -> Result<bool> {
    let checkpoints = &start.head.catalog.old_checkpoints;
    if checkpoints.is_empty() {
        return Ok(false);
    }
    let mut archiver = Archiver { store: Store::new(Destination::Next(next), start), monitor };
    let (mut records, mut last) = (Vec::<CheckpointRecord>::new(), None::<Arc<View>>);
    let mut mending = None;
    for checkpoint in checkpoints {
        let opened = start.at_old(checkpoint).and_then(|view| {
            // A later checkpoint of the same head reaches further, and so may find more parity.
            let known = mending.insert(Mending::of(&view.head)?);
            Ok(View::of(known.apply(&view.head)?, start.shelf.pool()))
        });
        let earliest = records.last().map_or(0, |last| last.commit + 1);
        let is_in_order =
            |view: &Arc<View>| (earliest..start.commit_number()).contains(&view.commit_number());
        let Some(view) = monitor.past_damage(opened)?.filter(is_in_order) else {
            // It stays in the list, where it reads as damaged.
            let record = CheckpointRecord::of(
                &start.head,
                &checkpoint.name,
                CheckpointKind::Named,
                checkpoint.time,
            );
            records.push(CheckpointRecord { commit: earliest, ..record });
            archiver.add_gap(None, KeyRange::all(), earliest..=earliest);
            continue;
        };
        records.push(CheckpointRecord::of(
            &view.head,
            &checkpoint.name,
            CheckpointKind::Named,
            checkpoint.time,
        ));
        if let Some(old) = last.replace(view.clone()) {
            archiver.between(&old, &view, Some(old.commit_number()))?;
        }
    }
    if let Some(old) = last {
        archiver.between(&old, start, Some(old.commit_number()))?;
    }
    archiver.store.flush()?;
    records.iter().try_for_each(|record| record.add(next)).map(|()| true)
}
