//! The changes of a batch that is not yet committed.

use std::collections::BTreeMap;

use crate::chunk::Chunk;
use crate::format::LayerId;
use crate::format::key::Key;

/// What a change takes in memory besides its bytes.
const CHANGE_OVERHEAD: usize = 160;

/// Changes by layer and key; `None` is a removal.
#[derive(Clone, Default)]
pub(crate) struct Pending {
    pub(crate) layers: BTreeMap<LayerId, BTreeMap<Key, Option<Chunk>>>,
    pub(crate) bytes: usize,
    /// Whether a chunk that is there by the time of the commit is to stay.
    pub(crate) only_if_absent: bool,
    /// Whether any is a change that cannot be built again.
    pub(crate) is_precious: bool,
}

impl Pending {
    pub(crate) fn get(&self, layer: LayerId, key: &Key) -> Option<Option<&Chunk>> {
        self.layers.get(&layer)?.get(key).map(Option::as_ref)
    }

    pub(crate) fn of_layer(&self, layer: LayerId) -> impl Iterator<Item = (&Key, &Option<Chunk>)> {
        self.layers.get(&layer).into_iter().flatten()
    }

    pub(crate) fn set(&mut self, layer: LayerId, key: Key, change: Option<Chunk>) {
        let cost = |change: &Option<Chunk>| {
            CHANGE_OVERHEAD + change.as_ref().map_or(0, |chunk| chunk.len())
        };
        self.is_precious |= layer == LayerId::VALUES;
        self.bytes += cost(&change);
        self.bytes -=
            self.layers.entry(layer).or_default().insert(key, change).as_ref().map_or(0, cost);
    }
}
