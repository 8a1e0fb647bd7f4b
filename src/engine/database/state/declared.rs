//! New layers, changed settings and schemas that no commit has stored yet.
//!
//! A new layer is only declared, which needs no lock on the writer and changes no byte.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::current::Current;
use crate::engine::error::{Error, Result};
use crate::engine::format::LayerId;
use crate::engine::format::catalog::Catalog;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::schemas::{SchemaId, Schemas};
use crate::engine::stamp::Stamp;
use crate::limits::MAX_LAYERS;

/// No layer has this id, so every read of it misses.
pub(in crate::engine::database) const STALE: LayerId = LayerId(u32::MAX);

#[derive(Default)]
pub(in crate::engine::database) struct Declared(Mutex<Layers>);

#[derive(Default)]
pub(in crate::engine::database) struct Layers {
    /// By name.
    specs: BTreeMap<String, Arc<LayerSpec>>,
    last_id: u32,
    /// The schemas that this opening has put or is about to. A stamp says only a part of one.
    announced: BTreeMap<LayerId, Schemas>,
}

impl Declared {
    /// Runs `look` on the declared layers and the stored ones. A commit is published before its
    /// layers stop being declared, so each is in one or the other.
    pub(in crate::engine::database) fn with<T>(
        &self,
        current: &Current,
        look: impl FnOnce(&mut Layers, &Catalog) -> T,
    ) -> T {
        let mut layers = self.0.lock();
        let head = current.head();
        let seen = look(&mut layers, &head.catalog);
        drop(layers);
        seen
    }

    pub(in crate::engine::database) fn all(&self) -> Vec<Arc<LayerSpec>> {
        self.0.lock().specs.values().cloned().collect()
    }

    pub(in crate::engine::database) fn with_id(&self, id: LayerId) -> Option<Arc<LayerSpec>> {
        self.0.lock().specs.values().find(|spec| spec.id == id).cloned()
    }

    pub(in crate::engine::database) fn forget(&self, is_done: impl Fn(&Arc<LayerSpec>) -> bool) {
        self.0.lock().specs.retain(|_, spec| !is_done(spec));
    }

    pub(in crate::engine::database) fn with_announced<T>(
        &self,
        layer: LayerId,
        work: impl FnOnce(&mut Schemas) -> T,
    ) -> T {
        work(self.0.lock().announced.entry(layer).or_default())
    }

    /// The schema of `stamp`, as fully as it has been announced.
    pub(in crate::engine::database) fn schema_of(&self, layer: LayerId, stamp: Stamp) -> SchemaId {
        let own = SchemaId::of(stamp);
        if own.shape == 0 {
            return own;
        }
        self.with_announced(layer, |schemas| {
            let same =
                schemas.under(None).filter(|id| (id.version, id.shape) == (own.version, own.shape));
            same.max_by_key(|id| id.variants.len()).cloned().unwrap_or(own)
        })
    }

    pub(in crate::engine::database) fn forget_announced(&self, layer: LayerId) {
        self.0.lock().announced.remove(&layer);
    }
}

impl Layers {
    /// All layers, in order of name.
    pub(in crate::engine::database) fn over(&self, catalog: &Catalog) -> Vec<Arc<LayerSpec>> {
        let stored = catalog.grids().map(|layer| &layer.spec);
        let mut specs: Vec<_> = self.specs.values().chain(stored).cloned().collect();
        specs.sort_by(|a, b| a.name.cmp(&b.name));
        specs.dedup_by(|later, first| later.name == first.name);
        specs
    }

    pub(in crate::engine::database) fn find(
        &self,
        catalog: &Catalog,
        name: &str,
    ) -> Option<Arc<LayerSpec>> {
        let declared = self.specs.get(name);
        declared.or_else(|| Some(&catalog.layer_named(name)?.spec)).cloned()
    }

    pub(in crate::engine::database) fn take(&mut self, name: &str) -> Option<Arc<LayerSpec>> {
        self.specs.remove(name)
    }

    pub(in crate::engine::database) fn set(&mut self, spec: Arc<LayerSpec>) -> Arc<LayerSpec> {
        self.specs.insert(spec.name.clone(), spec.clone());
        spec
    }

    /// Fails if there is no room for another layer.
    pub(in crate::engine::database) fn check_room(&self, catalog: &Catalog) -> Result<()> {
        if self.specs.len() + catalog.user_layers().len() < MAX_LAYERS {
            return Ok(());
        }
        match self.over(catalog).len() + 1 {
            count if count > MAX_LAYERS => {
                Err(Error::over_limit("the number of layers", count, MAX_LAYERS))
            }
            _ => Ok(()),
        }
    }

    pub(in crate::engine::database) fn next_id(&mut self, catalog: &Catalog) -> Result<LayerId> {
        let last = self.last_id.max(catalog.last_layer);
        if last >= LayerId::LAST_MADE.0 {
            let (made, limit) = (last as usize, LayerId::LAST_MADE.0 as usize);
            return Err(Error::over_limit(
                "the number of layers ever made",
                made.saturating_add(1),
                limit,
            ));
        }
        self.last_id = last + 1;
        Ok(LayerId(self.last_id))
    }
}
