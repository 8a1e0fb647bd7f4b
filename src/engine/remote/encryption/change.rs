//! Changing a bucket's password, and encrypting one that has none. Either is one put of the root.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Password;
use crate::engine::error::{ErrorKind, Result};
use crate::engine::format::Flaw;
use crate::engine::format::bucket::name::Kind;
use crate::engine::format::bucket::root::Root;
use crate::engine::format::bucket::{OBJECTS, Object};
use crate::engine::progress::Progress;
use crate::engine::remote::collect::{self, Collected};
use crate::engine::remote::host::Source;
use crate::engine::remote::protection::Protection;
use crate::engine::remote::upload::Upload;
use crate::engine::remote::{Host, World};

/// What is fetched side by side.
const ROUND_OBJECTS: usize = 8;

pub(crate) fn change_password(host: &Arc<Host>, new: &Password) -> Result<()> {
    let root = host.root()?;
    let Some(ring) = &host.keys().ring else {
        let cause = "this bucket is not encrypted, so it has no password to change; encrypt it";
        return Err(host.link.error(ErrorKind::Password, cause));
    };
    World::new(host, root.clone()).view().head.check_understood()?;
    let protection: Arc<dyn Protection> = Arc::new(new.lock(ring.unlocked().key.clone())?);
    // What the first backup has left would go on opening with the old password.
    let mut notes = host.list(OBJECTS)?;
    notes.retain(|it| it.kind == Kind::UnfinishedKey);
    collect::delete(&host.link, &notes)?;
    let landed = host.change_root_under(Some(&protection), host.link.random(), |now| {
        Ok(now.filter(|now| now.bucket == root.bucket).cloned())
    })?;
    landed.ok_or_else(|| host.no_world())?;
    collect::delete_hidden(&host.link).map(drop).map_err(|error| {
        error.saying("the password is changed, but the store may keep the old root".into())
    })
}

/// Stores every object again, then switches the root, and only then deletes what is in the clear.
/// Objects keep their ids, so the index, the kept commits and all overlays stay as they are.
pub(crate) fn encrypt(host: &Arc<Host>, progress: &Progress) -> Result<Collected> {
    if !host.keys().has_password() {
        return Err(host.link.error(ErrorKind::Password, "give the password to encrypt it with"));
    }
    match send_again(host, progress) {
        // It is encrypted by now: by an earlier run, a rival, or a put whose reply was lost.
        Err(error) if error.kind() == ErrorKind::Password => {}
        sent => sent?,
    }
    let root = host.root()?;
    let delete_clear = || {
        host.blocks.disk().iter().try_for_each(|disk| disk.clear())?;
        collect::sweep(&host.for_bulk(), &root)
    };
    delete_clear().map_err(|error| {
        error.saying("it is encrypted, but clear objects remain until this is run again".into())
    })
}

fn send_again(host: &Arc<Host>, progress: &Progress) -> Result<()> {
    let clear = host.without_password();
    let first = clear.root()?;
    World::new(&clear, first.clone()).view().head.check_understood()?;
    let (mut upload, mut done) = (Upload::under_new_key(host, first.epoch)?, BTreeSet::new());
    let protection = upload.protection().clone();
    // A collector of the clear bucket leaves encrypted objects alone, whatever their epoch.
    let landed = clear.change_root_under(Some(&protection), host.link.random(), |now| {
        let Some(now) = now else { return Ok(None) };
        let (source, needed) = (Source::new(&clear, Some(now)), collect::needed(&clear, now)?);
        let is_lacking = |object: &Object| !done.contains(object) && !upload.was_sent(object);
        let lacking: Vec<Object> = needed.into_iter().filter(is_lacking).collect();
        progress.start(lacking.iter().map(|object| object.len).sum());
        for objects in lacking.chunks(ROUND_OBJECTS) {
            source.fetch(&objects.iter().map(|it| (*it, 0..it.len)).collect::<Vec<_>>())?;
            for object in objects {
                let content = source.read(&[(*object, 0..object.len)], &[])?;
                if Object::of(object.epoch, &content) != *object {
                    return Err(source.damaged(object, Flaw("it fails its checksum")));
                }
                upload.put(*object, &content)?;
                done.insert(*object);
                progress.advance(object.len)?;
            }
        }
        upload.finish()?;
        // In a new epoch, all that a backup or publish is still sending counts as garbage.
        Ok(Some(Root { epoch: now.epoch + 1, ..now.clone() }))
    })?;
    landed.map(drop).ok_or_else(|| host.no_world())
}
