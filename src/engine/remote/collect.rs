//! Deleting the objects that no kept commit needs.
//!
//! The collector first raises the root's epoch, and then deletes only objects of earlier epochs
//! that no kept root lists. No later root can list one of those: a change lands only in the epoch in
//! which it sent its objects, and takes all others from the root that it replaces.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::host::Host;
use super::link::Link;
use super::store::{Action, Fault, Hidden, Request};
use super::world::{self, World};
use super::{merge, probe};
use crate::engine::error::Result;
use crate::engine::format::bucket::name::{Kind, Listed};
use crate::engine::format::bucket::root::{self, Root};
use crate::engine::format::bucket::{OBJECTS, Object};

/// Deletions that go out together.
const ROUND: usize = 256;

/// What a collection has done.
#[derive(Default)]
pub(crate) struct Collected {
    pub(crate) objects: u64,
    pub(crate) bytes: u64,
    /// What the store goes on keeping as earlier versions.
    pub(crate) bytes_retained: u64,
}

/// Keeps the last `commits`.
pub(crate) fn collect(host: &Arc<Host>, commits: u64) -> Result<Collected> {
    let root = host.root()?;
    World::new(host, root.clone()).view().head.check_understood()?;
    let bulk = host.for_bulk();
    merge::merge(&bulk, &root, merge::THOROUGH)?;
    let raised = host.change_root(host.link.random(), |now| {
        Ok(now.map(|now| {
            let kept_from = (now.number + 1).saturating_sub(commits.max(1)).max(now.kept_from);
            // The newest commit alone needs no runs from before a merge: its readers move on.
            let earlier = now.earlier.filter(|_| kept_from < now.number);
            Root { epoch: now.epoch + 1, kept_from, earlier, ..now.clone() }
        }))
    })?;
    sweep(&bulk, &raised.ok_or_else(|| host.no_world())?.root)
}

/// Deletes what earlier epochs have left, and `root` does not need.
pub(super) fn sweep(host: &Arc<Host>, root: &Root) -> Result<Collected> {
    let (needed, protection) = (needed(host, root)?, host.keys().protection());
    let needed: BTreeSet<String> = needed.iter().map(|object| protection.name(object)).collect();
    // In a bucket without a password, what is encrypted belongs to someone who is giving it one.
    let is_ours = |it: &Listed| it.kind == Kind::Clear || host.keys().has_password();
    let mut garbage = host.list(OBJECTS)?;
    garbage.retain(|it| is_ours(it) && it.epoch < root.epoch && !needed.contains(&it.name));
    let mut collected = delete(&host.link, &garbage)?;
    if let Some(left) = delete_hidden(&host.link)? {
        collected.bytes_retained = left;
    }
    Ok(collected)
}

pub(super) fn delete(link: &Link, garbage: &[Listed]) -> Result<Collected> {
    let mut collected = Collected::default();
    for objects in garbage.chunks(ROUND) {
        let delete = |object: &Listed| Request::new(&object.name, Action::Delete);
        let requests: Vec<Request> = objects.iter().map(delete).collect();
        for (object, answer) in objects.iter().zip(link.send_all(&requests)) {
            match answer {
                Ok(reply) if reply.is_hidden => collected.bytes_retained += object.len,
                Ok(_) | Err(Fault::Missing) => {}
                Err(fault) => return Err(link.failure(&object.name, fault)),
            }
            (collected.objects, collected.bytes) =
                (collected.objects + 1, collected.bytes + object.len);
        }
    }
    Ok(collected)
}

/// Deletes the versions of our names that the store keeps unasked, and gives the bytes of those that
/// it will not let go of. `None` if it has no such versions, or does not show them.
pub(super) fn delete_hidden(link: &Link) -> Result<Option<u64>> {
    let hidden = match link.send(Request::new("", Action::ListHidden)) {
        Ok(reply) => reply.hidden,
        Err(fault) if fault.may_pass() => return Err(link.failure("", fault)),
        Err(_) => return Ok(None),
    };
    let is_ours =
        |name: &str| [root::NAME, probe::NAME].contains(&name) || Listed::parse(name, 0).is_some();
    let ours = hidden.iter().filter(|version| is_ours(&version.name));
    let (versions, mut markers): (Vec<&Hidden>, Vec<&Hidden>) =
        ours.partition(|it| it.len.is_some());
    let left = try_to_delete(link, &versions)?;
    // Without its marker, a version that is left would show again.
    let names: BTreeSet<&str> = left.iter().map(|version| &*version.name).collect();
    markers.retain(|marker| !names.contains(&*marker.name));
    try_to_delete(link, &markers)?;
    Ok(Some(left.iter().filter_map(|version| version.len).sum()))
}

/// Gives those that are locked, or that the keys may not delete.
fn try_to_delete<'a>(link: &Link, hidden: &[&'a Hidden]) -> Result<Vec<&'a Hidden>> {
    let mut left = Vec::new();
    for versions in hidden.chunks(ROUND) {
        let delete = |it: &&Hidden| Request::new(&it.name, Action::DeleteHidden(it.id.clone()));
        let requests: Vec<Request> = versions.iter().map(delete).collect();
        for (version, answer) in versions.iter().zip(link.send_all(&requests)) {
            match answer {
                Ok(_) | Err(Fault::Missing) => {}
                Err(fault) if fault.may_pass() => return Err(link.failure(&version.name, fault)),
                Err(_) => left.push(*version),
            }
        }
    }
    Ok(left)
}

/// All that `newest` and the kept roots before it list. Anything unreadable is
/// an error, since it may list anything.
pub(super) fn needed(host: &Arc<Host>, newest: &Root) -> Result<BTreeSet<Object>> {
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
    Ok(needed)
}
