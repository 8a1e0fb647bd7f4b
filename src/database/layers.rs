//! Opening, listing and dropping layers.
//!
//! A new layer is only declared, which needs no lock on the writer and changes no byte. The next
//! commit stores it.

use std::sync::Arc;

use super::shared::{Shared, State};
use super::table::Table;
use super::{Database, Layer, LayerOptions, Values, values};
use crate::error::{Error, ErrorKind, Result};
use crate::format::LayerId;
use crate::format::catalog::{Catalog, LayerSpec};
use crate::limits::MAX_LAYERS;
use crate::region::writer::Durability;

/// New layers and changed settings that no commit has stored yet.
#[derive(Default)]
pub(super) struct Declared {
    pub(super) specs: Vec<Arc<LayerSpec>>,
    last_id: u32,
}

impl Declared {
    /// All layers, in order of name.
    fn over(&self, catalog: &Catalog) -> Vec<Arc<LayerSpec>> {
        let stored = catalog.grids().map(|layer| &layer.spec);
        let mut specs: Vec<_> = self.specs.iter().chain(stored).cloned().collect();
        specs.sort_by(|a, b| a.name.cmp(&b.name));
        specs.dedup_by(|later, first| later.name == first.name);
        specs
    }

    fn find(&self, catalog: &Catalog, name: &str) -> Option<Arc<LayerSpec>> {
        let declared = self.specs.iter().find(|spec| spec.name == name);
        declared.or_else(|| Some(&catalog.layer_named(name)?.spec)).cloned()
    }

    fn take(&mut self, name: &str) -> Option<Arc<LayerSpec>> {
        let index = self.specs.iter().position(|spec| spec.name == name)?;
        Some(self.specs.remove(index))
    }

    fn set(&mut self, spec: LayerSpec) -> Arc<LayerSpec> {
        self.take(&spec.name);
        self.specs.push(Arc::new(spec));
        self.specs[self.specs.len() - 1].clone()
    }

    fn next_id(&mut self, catalog: &Catalog) -> Result<LayerId> {
        let last = self.last_id.max(catalog.last_layer);
        if last >= STALE.0 - 1 {
            return Err(Error::over_limit(
                "the number of layers ever made",
                last as usize + 1,
                last as usize,
            ));
        }
        self.last_id = last + 1;
        Ok(LayerId(self.last_id))
    }
}

/// No layer has this id, so every read of it misses.
const STALE: LayerId = LayerId(u32::MAX);

impl LayerOptions {
    fn spec(&self, id: LayerId, name: &str) -> LayerSpec {
        let Self { compressed, fingerprint, disk_cap } = *self;
        LayerSpec { id, name: name.into(), compressed, fingerprint, disk_cap }
    }
}

impl Shared {
    pub(super) fn layer_handle(
        self: &Arc<Self>,
        spec: Arc<LayerSpec>,
        pinned: Option<Arc<State>>,
    ) -> Layer {
        Layer { table: Table { shared: self.clone(), spec, pinned } }
    }

    pub(super) fn values_handle(self: &Arc<Self>, pinned: Option<Arc<State>>) -> Values {
        Values {
            table: Table { shared: self.clone(), spec: Arc::new(LayerSpec::values()), pinned },
        }
    }

    pub(super) fn no_layer(&self, name: &str) -> Error {
        self.error(ErrorKind::NotFound, format!("there is no layer {name:?}"))
    }

    /// The layer with the name of `spec`; if there is none, a new one with its settings.
    pub(super) fn declare_like(&self, spec: &LayerSpec) -> Result<Arc<LayerSpec>> {
        let LayerSpec { compressed, fingerprint, disk_cap, .. } = *spec;
        self.find_or_declare(&spec.name, &LayerOptions { compressed, fingerprint, disk_cap })
    }

    /// The layer called `name`; if there is none, a new one with these options.
    pub(super) fn find_or_declare(
        &self,
        name: &str,
        options: &LayerOptions,
    ) -> Result<Arc<LayerSpec>> {
        let mut declared = self.declared.lock();
        let head = self.head();
        if let Some(spec) = declared.find(&head.catalog, name) {
            return Ok(spec);
        }
        values::check_name("layer", name)?;
        if self.options.read_only {
            return if options.fingerprint.is_some() {
                Ok(Arc::new(options.spec(STALE, name)))
            } else {
                Err(self.no_layer(name))
            };
        }
        let count = declared.over(&head.catalog).len() + 1;
        if count > MAX_LAYERS {
            return Err(Error::over_limit("the number of layers", count, MAX_LAYERS));
        }
        let id = declared.next_id(&head.catalog)?;
        Ok(declared.set(options.spec(id, name)))
    }
}

impl Database {
    /// The layer called `name`, with the settings that it has. If there is none it is made, and
    /// stored by the next commit; until then snapshots lack it. This does no I/O and does not wait.
    ///
    /// # Errors
    /// - [`NotFound`](ErrorKind::NotFound) if there is none and the database is read-only.
    /// - [`InvalidUse`](ErrorKind::InvalidUse) for a name that is empty or has a NUL.
    /// - [`OverLimit`](ErrorKind::OverLimit) for too long a name, or too many layers.
    pub fn layer(&self, name: &str) -> Result<Layer> {
        let spec = self.shared().find_or_declare(name, &LayerOptions::new())?;
        Ok(self.shared().layer_handle(spec, None))
    }

    /// Like [`layer`](Self::layer), with these settings from now on. Stored chunks stay as they
    /// are.
    ///
    /// A cache layer with another fingerprint is emptied at once, by a
    /// [commit](Database#calls-that-write); handles from before then miss and cannot write. In a
    /// read-only database a cache layer that is stale or missing just misses.
    ///
    /// # Errors
    /// Also [`InvalidUse`](ErrorKind::InvalidUse) if a layer would become a cache or stop being
    /// one, or if one that is no cache gets a [`disk_cap`](LayerOptions::disk_cap).
    pub fn layer_with(&self, name: &str, options: LayerOptions) -> Result<Layer> {
        let shared = self.shared();
        if options.disk_cap.is_some() && options.fingerprint.is_none() {
            return Err(shared.error(
                ErrorKind::InvalidUse,
                "only a cache layer can have a cap on its disk use",
            ));
        }
        let mut spec = shared.find_or_declare(name, &options)?;
        if spec.is_cache() != options.fingerprint.is_some() {
            let is = if spec.is_cache() { "is" } else { "is not" };
            return Err(shared.error(
                ErrorKind::InvalidUse,
                format!("the layer {name:?} {is} a cache; drop it to change that"),
            ));
        }
        if spec.fingerprint != options.fingerprint {
            spec = if shared.options.read_only {
                Arc::new(options.spec(STALE, name))
            } else {
                self.refingerprint(name, &options)?
            };
        } else if !shared.options.read_only && *spec != options.spec(spec.id, name) {
            let mut declared = shared.declared.lock();
            if declared.find(&shared.head().catalog, name).is_some_and(|now| now.id == spec.id) {
                spec = declared.set(options.spec(spec.id, name));
            }
        }
        Ok(shared.layer_handle(spec, None))
    }

    fn refingerprint(&self, name: &str, options: &LayerOptions) -> Result<Arc<LayerSpec>> {
        self.replace_layer(
            name,
            |old| old.is_cache() && old.fingerprint != options.fingerprint,
            Some(options),
        )?;
        self.shared().find_or_declare(name, options)
    }

    /// In one commit, drops the layer if `goes` says so and makes a new one with `options`.
    fn replace_layer(
        &self,
        name: &str,
        goes: impl Fn(&LayerSpec) -> bool,
        options: Option<&LayerOptions>,
    ) -> Result<bool> {
        let shared = self.shared();
        let mut tx = self.write()?;
        let mut declared = shared.declared.lock();
        let head = shared.head();
        let Some(old) = declared.find(&head.catalog, name).filter(|old| goes(old)) else {
            return Ok(false);
        };
        let new = options
            .map(|options| declared.next_id(&head.catalog).map(|id| options.spec(id, name)))
            .transpose()?;
        let before = declared.take(name);
        // Declared in the same step, or another thread could make a second layer of this name.
        if let Some(new) = new {
            declared.set(new);
        }
        drop(declared);
        let dropped = tx.draft(|draft| {
            draft.drop_layer(old.id);
            Ok(())
        });
        if let Err(error) = dropped.and_then(|()| tx.finish(Durability::Durable, 0)) {
            let mut declared = shared.declared.lock();
            declared.take(name);
            declared.specs.extend(before);
            return Err(error);
        }
        // Another thread may have given it new settings meanwhile, which would bring it back.
        shared.declared.lock().specs.retain(|spec| spec.id != old.id);
        drop(tx);
        // Only a new head lets go of the old one's records and sealed regions.
        if head.catalog.layer(old.id).is_some_and(|layer| layer.root.or(layer.regions).is_some()) {
            shared.request_sealing(super::seal::Scope::Due);
        }
        Ok(true)
    }

    /// The layer called `name`, if there is one. Nothing is made.
    pub fn find_layer(&self, name: &str) -> Option<Layer> {
        let shared = self.shared();
        let spec = shared.declared.lock().find(&shared.head().catalog, name)?;
        Some(shared.layer_handle(spec, None))
    }

    /// All layers, in order of name.
    pub fn layers(&self) -> Vec<Layer> {
        let shared = self.shared();
        let specs = shared.declared.lock().over(&shared.head().catalog);
        specs.into_iter().map(|spec| shared.layer_handle(spec, None)).collect()
    }

    /// The named values.
    pub fn values(&self) -> Values {
        self.shared().values_handle(None)
    }

    /// Drops a layer and all its chunks in one small durable commit, and says whether there was
    /// one.
    ///
    /// Its handles then find nothing, and writing through them is
    /// [`NotFound`](ErrorKind::NotFound). The space comes back with the sealing that this starts,
    /// or with [`compact`](Self::compact).
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write).
    pub fn drop_layer(&self, name: &str) -> Result<bool> {
        self.replace_layer(name, |_| true, None)
    }
}
