//! Finds the saves that changed nothing, before they come to hide what others have published.
//!
//! A save makes no request, so it cannot tell that it equals a chunk which is in no cache.

use std::sync::Arc;

use super::follow;
use crate::engine::database::Database;
use crate::engine::database::overlay::world;
use crate::engine::error::{ErrorKind, Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::overlay::Digest;
use crate::engine::format::span::Span;
use crate::engine::remote::World;
use crate::engine::view::View;
use crate::engine::view::base::Base;

/// Takes back those under the keys that `new`, which the overlay is about to move to, has changed.
pub(super) fn take_back(db: &Database, new: &Arc<World>) -> Result<()> {
    let ((now, old), mut unchanged) = (world(db.engine())?, Vec::new());
    for spec in now.layers().iter().filter(|it| it.id.marks_of().is_none() && !it.is_cache()) {
        match find((&now, &old), spec, new) {
            // They stay, and are listed as clashes.
            Err(error) if error.is_damage() || error.kind() == ErrorKind::Expired => {}
            found => unchanged.extend(found?.into_iter().map(|(key, it)| (spec.id, key, it))),
        }
    }
    if unchanged.is_empty() {
        return Ok(());
    }
    let mut tx = follow::begin(db)?;
    tx.tell_nobody();
    // Saving has gone on meanwhile.
    let now = world(db.engine())?.0;
    for (layer, key, digest) in unchanged {
        if own_digest(&now, layer, &key)? == Some(digest) {
            tx.unset(layer, &key)?;
        }
    }
    tx.commit()
}

fn own_digest(now: &View, layer: LayerId, key: &Key) -> Result<Option<Digest>> {
    let Some(found) = now.own(layer, key)?.and_then(|own| own.chunk) else { return Ok(None) };
    let chunk = unless_damaged(found.hit().read(layer))?;
    Ok(chunk.map(|chunk| Digest::of(Some((&chunk, chunk.stamp)))))
}

fn find(
    (now, old): (&View, &Base),
    spec: &LayerSpec,
    new: &Arc<World>,
) -> Result<Vec<(Key, Digest)>> {
    let (next, standing) = (new.view(), old.view.as_it_stands());
    let (Some(theirs), Digest::AsOf(_, number)) = (old.spec_under(spec.id), standing) else {
        return Ok(Vec::new());
    };
    let target = next.layers().into_iter().find(|it| it.name == spec.name);
    let Some(target) = target.filter(|_| next.as_it_stands() != standing) else {
        return Ok(Vec::new());
    };
    let (mut keys, mut replaced) = (Vec::new(), Vec::new());
    for step in now.changes(spec.id, &Span::All) {
        let (key, own) = step?;
        let mark = own.read_mark(spec.id)?;
        // What a publish has sent is for that to settle.
        if own.chunk.is_some() && mark.sent.is_none() {
            keys.push(key);
            replaced.push(mark.replaced);
        }
    }
    new.fetch_changes(number, target.id, &keys)?;
    let mut found = Vec::new();
    for (key, replaced) in keys.into_iter().zip(replaced) {
        if next.has_changed_since(standing, Some(&target), &key)?
            && !old.view.has_changed_since(replaced, Some(&theirs), &key)?
            && let Some(digest) = own_digest(now, spec.id, &key)?
            && old.digest(spec.id, &key)? == digest
        {
            found.push((key, digest));
        }
    }
    Ok(found)
}
