//! What streamers have to load again when their overlay moves on to a later commit of its bucket.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::outgoing::version_of;
use crate::engine::database::overlay::world;
use crate::engine::database::state::{Engine, LayerWrite, Written};
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::overlay::Sent;
use crate::engine::format::span::Span;
use crate::engine::remote::World;
use crate::engine::view::base::Base;
use crate::engine::view::diff::Source;
use crate::engine::view::remote::suspects;

/// `landed` has what the overlay has published and is about to clear. It makes requests, so the
/// writer must not be held.
pub(super) fn of_move(
    engine: &Engine,
    new: &Arc<World>,
    landed: &BTreeMap<(LayerId, Key), Sent>,
) -> Result<Vec<LayerWrite>> {
    let ((now, old), mut writes) = (world(engine)?, Vec::new());
    // A layer that a streamer has open may be yet to be stored.
    let mut layers = now.layers();
    layers.extend(engine.declared.all());
    layers.sort_by_key(|spec| spec.id);
    layers.dedup_by_key(|spec| spec.id);
    let new_base = Base::new(new.view(), layers.clone(), None);
    for layer in layers.iter().map(|spec| spec.id).filter(|&id| engine.watches.is_watched(id)) {
        let Some(theirs) = new_base.under(layer) else { continue };
        let sides =
            [&old.view, &new_base.view].map(|view| Source { view: view.clone(), layer: theirs });
        // After a new backup, finding out would read the whole world.
        let Some(keys) = suspects(sides.each_ref(), &Span::All) else {
            writes.push(LayerWrite { layer, written: Written::Any, author: None });
            continue;
        };
        let mut written = Written::default();
        for key in keys {
            let is_news = match landed.get(&(layer, key.clone())) {
                // Someone may have published over it already.
                Some(sent) => unless_damaged(new_base.view.read(theirs, &key))?
                    .is_none_or(|there| version_of(there.as_ref(), sent.publish) != *sent),
                // The overlay's own change goes on showing, and clashes when it is published.
                None => unless_damaged(now.own(layer, &key))?.flatten().is_none(),
            };
            if is_news {
                written.insert(key.position());
            }
        }
        writes.push(LayerWrite { layer, written, author: None });
    }
    Ok(writes)
}
