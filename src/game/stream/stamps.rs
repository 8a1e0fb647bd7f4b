//! The stamps that a save gives its chunks.

use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use crate::engine::without_network;
use crate::{Database, Layer, Position, Stamp};

/// Far more than the chunks that are loaded at once.
const REMEMBERED: usize = 1 << 20;

/// The stamps of chunks that were loaded over a bucket, since a save must not wait to ask it.
#[derive(Clone)]
pub(crate) struct LoadedStamps(Arc<Mutex<LruCache<Position, Stamp>>>);

impl LoadedStamps {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(LruCache::unbounded())))
    }

    /// For a chunk that has just been read.
    pub fn note(&self, layer: &Layer, position: Position) -> crate::Result<()> {
        let Some(meta) = layer.is_remote().then(|| layer.meta(position)).transpose()?.flatten()
        else {
            return Ok(());
        };
        let stamps = &mut *self.0.lock();
        stamps.put(position, meta.stamp());
        if stamps.len() > REMEMBERED {
            stamps.pop_lru();
        }
        Ok(())
    }
}

/// The time of one save, with each stored chunk's version and flags.
#[derive(Clone)]
pub(crate) struct Stamps {
    /// As of the last commit. The live layer would show the very chunk that is being encoded.
    stored: Option<Layer>,
    loaded: LoadedStamps,
    now: Stamp,
}

impl Stamps {
    pub fn now(db: &Database, layer: &Layer, loaded: &LoadedStamps) -> Self {
        let stored = db.last_commit().find_layer(layer.name());
        Self { stored, loaded: loaded.clone(), now: Stamp::new() }
    }

    /// If the stored chunk has been damaged since it was loaded, the good copy in memory should
    /// still replace it.
    pub fn of(&self, position: Position) -> Stamp {
        let stored =
            self.stored.as_ref().and_then(|layer| match without_network(|| layer.meta(position)) {
                Ok(meta) => meta.map(|meta| meta.stamp()),
                Err(_) => self.loaded.0.lock().get(&position).copied(),
            });
        stored.map_or(self.now, |stored| stored.with_time(self.now.time()))
    }
}
