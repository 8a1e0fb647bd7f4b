//! Every layer that a reader has had. Handles go by id, which must not come to mean another layer.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::format::LayerId;
use crate::engine::format::layer::{LayerSpec, LayerState};
use crate::engine::region::Region;

#[derive(Default)]
pub(in crate::engine::database) struct KnownLayers(BTreeMap<LayerId, Arc<LayerSpec>>);

impl KnownLayers {
    pub(in crate::engine::database) fn still_fit(&mut self, old: &Region, new: &Region) -> bool {
        self.0.extend(old.catalog.layers.iter().map(|layer| (layer.id, layer.spec.clone())));
        let means_the_same = |layer: &LayerState| {
            self.0.get(&layer.id).is_none_or(|known| {
                known.name == layer.spec.name && known.fingerprint == layer.spec.fingerprint
            })
        };
        let has_moved = |layer: &LayerState| {
            new.catalog.layer_named(&layer.spec.name).is_some_and(|now| now.id != layer.id)
        };
        let is_same_database = old.reader.identity().database == new.reader.identity().database;
        new.catalog.layers.iter().all(means_the_same)
            && (is_same_database || !old.catalog.layers.iter().any(has_moved))
    }
}
