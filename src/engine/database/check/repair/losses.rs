//! What repair could not save goes on reading as damage in the new database, until it is replaced.
//! If it read as absent, a restore or rollback from there would remove what is healthy elsewhere.

use std::sync::Arc;

use crate::engine::database::check::inherited;
use crate::engine::database::{Database, Transaction};
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::layer::Mask;
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;
use crate::engine::region::draft::Written;
use crate::engine::stamp::Stamp;
use crate::engine::view::View;

/// What becomes of the live world's losses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Losses {
    Marked,
    Forgotten,
}

/// A run of keys in which chunks may be missing that nothing names.
pub(super) struct Hole {
    pub(super) layer: LayerId,
    pub(super) range: KeyRange,
}

pub(super) fn mark(tx: &mut Transaction<'_>, layer: LayerId, key: Key, stamp: Stamp) -> Result<()> {
    let written = Written { stamp: inherited::stamp(stamp), order: 0 };
    tx.declare(layer)?;
    tx.draft(|draft| draft.put_lost(layer, key, written, None))
}

pub(super) fn mask(tx: &mut Transaction<'_>, layer: LayerId, mask: Mask) -> Result<()> {
    tx.draft(|draft| draft.layer(layer).map(|layer| layer.add_mask(mask)))
}

/// Marks the live world's holes, in a commit of their own. It comes after sealing, which leaves in
/// the head whatever lies near a mask of damage. `kept` is the last checkpoint.
pub(super) fn mark_holes(db: &Database, holes: &[Hole], kept: Option<&Arc<View>>) -> Result<()> {
    let (mut tx, now) = (db.write_in_head()?, db.engine().current.committed());
    for Hole { layer, range } in holes {
        let (layer, span) = (*layer, Span::Range(range.clone()));
        if now.head.catalog.layer(layer).is_none_or(|layer| layer.spec.is_cache()) {
            continue;
        }
        let is_whole = |kept: &&Arc<View>| {
            kept.layers().iter().any(|spec| spec.id == layer)
                && kept.walk(layer, &span).all(|step| step.is_ok())
        };
        // Checkpoints build on the live world, so a mask would spoil one that is whole here. That
        // one knows the names of what is missing.
        if let Some(kept) = kept.filter(is_whole) {
            for (key, found) in kept.walk(layer, &span).flatten() {
                if now.find(layer, &key)?.is_none() {
                    mark(&mut tx, layer, key, found.hit().stamp())?;
                }
            }
            continue;
        }
        mask(&mut tx, layer, Mask { range: range.clone(), is_damage: true })?;
        // The mask hides what is sealed, so what was saved there goes into the head again.
        for step in now.sealed(layer, &span) {
            let (key, sealed) = step?;
            if now.head.find(layer, &key)?.is_some() {
                continue;
            }
            match unless_damaged(sealed.read())? {
                Some(bytes) => tx.set(layer, key, Some((&bytes, sealed.stored.stamp)))?,
                None => mark(&mut tx, layer, key, sealed.stored.stamp)?,
            }
        }
    }
    tx.commit()
}
