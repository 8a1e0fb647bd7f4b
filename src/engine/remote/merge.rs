//! Merging published runs, so that they stay few and what was replaced can be collected.
//!
//! Tombstones and the numbers of publishes are kept, since clashes are found by them.

use std::sync::Arc;

use super::host::Host;
use super::upload::{Content, RunWriter, Upload};
use super::world::World;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::bucket::root::{Earlier, Root, Run};
use crate::engine::format::span::Span;

/// When runs are merged.
#[derive(Clone, Copy)]
pub(super) struct Policy {
    /// A run is merged with the newer ones once those are this many times as long.
    ratio: u64,
    limit: u64,
}

/// Sends a chunk about four times in a thousand publishes, and holds none of them up for long.
const AFTER_PUBLISH: Policy = Policy { ratio: 4, limit: 64 << 20 };
/// Keeps all runs within about twice the length of the oldest.
pub(super) const THOROUGH: Policy = Policy { ratio: 1, limit: u64::MAX };
/// One publish in this many takes on a merge that was left undone.
const STAND_IN: u64 = 16;

impl Policy {
    /// How many of the newest runs are due; 0 for none.
    fn due(self, runs: &[Run]) -> usize {
        let (mut newer, mut due) = (0u64, 0);
        for (index, run) in runs.iter().enumerate() {
            let all = newer.saturating_add(run.len);
            if index > 0 && newer / self.ratio >= run.len && all <= self.limit {
                due = index + 1;
            }
            newer = all;
        }
        due
    }
}

/// Merges if it is this publish that has made a merge due, so that rivals do not all start one.
pub(crate) fn after_publish(host: &Arc<Host>, root: &Root) -> Result<Option<Root>> {
    let was_due = AFTER_PUBLISH.due(root.runs.get(1..).unwrap_or_default()) > 0;
    if was_due && !root.number.is_multiple_of(STAND_IN) {
        return Ok(None);
    }
    merge(host, root, AFTER_PUBLISH)
}

/// The root after the merge; `None` if none was due, or a rival or a collector came between.
pub(super) fn merge(host: &Arc<Host>, root: &Root, policy: Policy) -> Result<Option<Root>> {
    let (world, mut due) = (World::new(host, root.clone()), policy.due(&root.runs));
    let (merged, mut upload) = loop {
        if due < 2 {
            return Ok(None);
        }
        match write(&world, &root.runs[..due]) {
            // A run whose index is ruined stays as it is, and so do the older ones.
            Err(error) if error.is_damage() => log::warn!("a run is not merged: {error}"),
            written => break written?,
        }
        due = policy.due(&root.runs[..due - 1]);
    };
    let (inputs, mut copy) = (&root.runs[..due], (root.earlier, upload.add_root(root)?));
    upload.finish()?;
    let landed = host.change_root(host.link.random(), |now| {
        let Some(now) = now.filter(|now| (now.bucket, now.epoch) == (root.bucket, root.epoch))
        else {
            return Ok(None);
        };
        let Some(at) = now.runs.windows(due).position(|runs| runs == inputs) else {
            return Ok(None);
        };
        // The copy has to lead on to every root that a rival has kept meanwhile.
        if copy.0 != now.earlier {
            copy = (now.earlier, upload.add_root(now)?);
            upload.finish()?;
        }
        let mut next =
            Root { earlier: Some(Earlier { until: now.number, ..copy.1 }), ..now.clone() };
        next.runs.splice(at..at + due, merged.clone());
        Ok(Some(next))
    })?;
    Ok(landed.map(|landed| landed.root))
}

fn write(world: &World, runs: &[Run]) -> Result<(Option<Run>, Upload)> {
    let (source, mut room) = (&world.source, world.host().room());
    let objects = runs.iter().map(|run| run.top.object);
    let small = objects.map_while(|object| {
        room = room.checked_sub(object.len)?;
        Some((object, 0..object.len))
    });
    source.fetch(&small.collect::<Vec<_>>())?;

    let mut writer = RunWriter::new(world.host(), world.root.epoch);
    for layer in world.root.catalog().user_layers() {
        for step in source.walk(runs, layer.id, &Span::All) {
            let (key, found) = step?;
            let chunk = world.locate(layer.id, &found);
            let record =
                chunk.as_ref().map(|it| unless_damaged(it.record())).transpose()?.flatten();
            let content = match (&chunk, &record) {
                (Some(chunk), Some(record)) => Content::Chunk(record.payload(), chunk.stored.stamp),
                (Some(chunk), None) => Content::Lost(chunk.stored.stamp),
                (None, _) => Content::Removed,
            };
            writer.add((layer.id, key), found.number(), content)?;
        }
    }
    Ok((writer.end(runs[0].number)?, writer.upload))
}
