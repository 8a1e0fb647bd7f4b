//! Deleting the objects that no kept commit needs.
//!
//! The collector first raises the root's epoch, and then deletes only objects of earlier epochs
//! that no kept root lists. No later root can list one of those: a change lands only in the epoch in
//! which it sent its objects, and takes all others from the root that it replaces.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::host::Host;
use super::merge;
use super::store::{Action, Fault, Request};
use super::world::{self, World};
use crate::engine::error::Result;
use crate::engine::format::bucket::root::Root;
use crate::engine::format::bucket::{OBJECTS, Object};

/// Deletions that go out together.
const ROUND: usize = 256;

/// Keeps the last `commits`, and gives what it has deleted.
pub(crate) fn collect(host: &Arc<Host>, commits: u64) -> Result<Vec<Object>> {
    let root = host.root()?;
    World::new(host, root.clone()).view().head.check_understood()?;
    let bulk = host.for_bulk();
    merge::merge(&bulk, &root, merge::THOROUGH)?;
    let raised = host.change_root(host.link.random(), |now| {
        Ok(now.map(|now| {
            let kept_from = (now.number + 1).saturating_sub(commits.max(1)).max(now.kept_from);
            Root { epoch: now.epoch + 1, kept_from, ..now.clone() }
        }))
    })?;
    let root = raised.ok_or_else(|| host.no_world())?.root;
    let needed = needed(&bulk, &root)?;
    let mut garbage = host.list(OBJECTS)?;
    garbage
        .retain(|object| object.epoch < root.epoch && !needed.contains(&(object.epoch, object.id)));
    for objects in garbage.chunks(ROUND) {
        let delete = |object: &Object| Request::new(object.name(), Action::Delete);
        let requests: Vec<Request> = objects.iter().map(delete).collect();
        for (request, answer) in requests.iter().zip(host.link.send_all(&requests)) {
            match answer {
                Ok(_) | Err(Fault::Missing) => {}
                Err(fault) => return Err(host.link.failure(&request.name, fault)),
            }
        }
    }
    Ok(garbage)
}

/// The epoch and id of all that `newest` and the kept roots before it list. Anything unreadable is
/// an error, since it may list anything.
fn needed(host: &Arc<Host>, newest: &Root) -> Result<BTreeSet<(u64, u64)>> {
    let (mut needed, mut backups) = (BTreeSet::new(), BTreeSet::new());
    let mut next = Some(newest.clone());
    while let Some(root) = next {
        next = world::earlier(host, &root, newest.kept_from)?;
        needed.extend(root.earlier.filter(|_| next.is_some()).map(|earlier| earlier.root));
        let world = World::new(host, root);
        if backups.insert(world.root.backup.change.id) {
            needed.extend(world.objects()?);
        }
        world
            .root
            .runs
            .iter()
            .try_for_each(|run| world.source.objects_of(&run.top, &mut needed))?;
    }
    Ok(needed.into_iter().map(|object| (object.epoch, object.id)).collect())
}
