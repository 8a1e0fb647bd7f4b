//! Snapshots: the database at one moment.

use std::fmt;
use std::sync::Arc;

use super::table::Table;
use super::{Layer, Values};
use crate::engine::database::state::Engine;
use crate::engine::database::{Database, Transaction};
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::LayerId;
use crate::engine::format::layer::LayerSpec;
use crate::engine::progress::Progress;
use crate::engine::view::View;

/// The database at one moment. Taking or cloning one costs a reference count, and never waits.
///
/// It outlives commits, sealing and closing. While it or one of its layers is held, the files that
/// it needs stay on disk.
///
/// ```
/// # let db = regionstore::Database::in_memory()?;
/// let before = db.snapshot();
/// let mut tx = db.write()?;
/// tx.put_value("weather", b"rain")?;
/// tx.commit()?;
/// assert!(!before.values().contains("weather")?);
/// # Ok::<(), regionstore::Error>(())
/// ```
#[derive(Clone)]
pub struct Snapshot {
    pub(in crate::engine::database) engine: Arc<Engine>,
    pub(in crate::engine::database) view: Arc<View>,
    pub(in crate::engine::database) progress: Option<Progress>,
}

impl Snapshot {
    pub(in crate::engine::database) fn new(engine: &Arc<Engine>, view: Arc<View>) -> Self {
        Self { engine: engine.clone(), view, progress: None }
    }

    /// A clone whose [`save_as`](Self::save_as) reports to `progress`, and is cancelled by it.
    #[must_use]
    pub fn with_progress(&self, progress: &Progress) -> Self {
        Self { progress: Some(progress.clone()), ..self.clone() }
    }

    /// How many commits the database had had. Sealing and compaction do not count, except where
    /// they trim a cache layer to its [cap](crate::LayerOptions::disk_cap), nor do batches that waited.
    pub fn commit_number(&self) -> u64 {
        self.view.commit_number()
    }

    /// When that commit was made, in milliseconds since the Unix epoch.
    pub fn time(&self) -> u64 {
        self.view.time()
    }

    /// The layer called `name`.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if that commit had none.
    pub fn layer(&self, name: &str) -> Result<Layer> {
        self.find_layer(name).ok_or_else(|| no_layer(&self.engine, name))
    }

    /// The layer called `name`, if that commit had one.
    pub fn find_layer(&self, name: &str) -> Option<Layer> {
        self.grids().find(|layer| layer.name() == name)
    }

    /// All layers, in order of name.
    pub fn layers(&self) -> Vec<Layer> {
        let mut layers: Vec<Layer> = self.grids().collect();
        layers.sort_by(|a, b| a.name().cmp(b.name()));
        layers
    }

    /// The named values.
    pub fn values(&self) -> Values {
        Values {
            table: Table::new(&self.engine, LayerSpec::unnamed(LayerId::VALUES), Some(&self.view)),
        }
    }

    /// For a base, which is known by its commit: if batches were waiting, the commit that has them.
    pub(in crate::engine::database) fn landed(self) -> Result<Self> {
        if self.view.waiting.is_empty() {
            return Ok(self);
        }
        let engine = &self.engine;
        // Closing has committed them.
        if engine.check_writable().is_ok() {
            drop(Transaction::begin_in_order(engine)?);
        }
        Ok(Self::new(engine, engine.current.world()))
    }

    fn grids(&self) -> impl Iterator<Item = Layer> {
        let mut specs = self.view.layers();
        // A layer is stored by the commit after it was made, and a batch may wait for that one too.
        for spec in self.view.waiting.iter().flat_map(|batch| batch.specs.values()) {
            let is_new = spec.id.0 > self.view.head.catalog.last_layer;
            if is_new && specs.iter().all(|known| known.name != spec.name) {
                specs.push(spec.clone());
            }
        }
        let specs = specs.into_iter().filter(|spec| spec.is_grid());
        specs.map(|spec| Layer { table: Table::new(&self.engine, spec, Some(&self.view)) })
    }
}

pub(in crate::engine::database) fn no_layer(engine: &Engine, name: &str) -> Error {
    engine.error(ErrorKind::NotFound, format!("there is no layer {name:?}"))
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("path", &self.engine.home.path())
            .field("commit", &self.commit_number())
            .finish()
    }
}

impl Database {
    /// The database as reads see it now: its last commit, with the batches that were submitted and
    /// the chunks that were [built](Layer::get_or_build) since.
    #[must_use]
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::new(self.engine(), self.engine().current.view())
    }

    /// The same without what still waits.
    pub(crate) fn last_commit(&self) -> Snapshot {
        Snapshot::new(self.engine(), self.engine().current.world())
    }
}
