//! Keeps a layer's summary of its schemas up to date.

use std::sync::Arc;

use super::Transaction;
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::stamp::Stamp;

impl Transaction<'_> {
    /// Enters the schema of a chunk that is being put into its layer's summary.
    pub(super) fn note_schema(&mut self, layer: LayerId, key: &Key, stamp: Stamp) {
        if (stamp.version(), stamp.shape()) == (0, 0) {
            return;
        }
        let id = self.engine.declared.schema_of(layer, stamp);
        let name = if layer.has_names() { key.name() } else { String::new() };
        let draft = &mut self.guard().writer().draft;
        if let Some(state) = draft.catalog.layer(layer)
            && !state.spec.schemas.has(&id, &name)
        {
            let mut spec = LayerSpec::clone(&state.spec);
            spec.schemas.add(&id, &name);
            draft.declare(&Arc::new(spec));
        }
    }
}
