//! The schemas that a layer's chunks may have, in this state of the world.

use super::View;
use crate::engine::format::LayerId;
use crate::engine::format::schemas::Schemas;

impl View {
    /// Shows `visit` the layer's own summary, and in an overlay that of its base.
    pub(crate) fn for_schemas(&self, layer: LayerId, visit: &mut dyn FnMut(&Schemas)) {
        let own = match &self.past {
            Some(past) => past.checkpoint.layers.iter().find(|spec| spec.id == layer),
            None => self.head.catalog.layer(layer).map(|layer| &layer.spec),
        };
        own.into_iter().for_each(|spec| visit(&spec.schemas));
        if let Some(base) = &self.base
            && let Some(theirs) = base.under(layer)
        {
            base.view.for_schemas(theirs, visit);
        }
    }
}
