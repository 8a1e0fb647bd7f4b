//! The stamps that a save gives its chunks.

use crate::{Database, Layer, Position, Stamp};

/// The time of one save, with each stored chunk's version and flags.
#[derive(Clone)]
pub(crate) struct Stamps {
    /// As of the last commit. The live layer would show the very chunk that is being encoded.
    stored: Option<Layer>,
    now: Stamp,
}

impl Stamps {
    pub fn now(db: &Database, layer: &Layer) -> Self {
        Self { stored: db.snapshot().find_layer(layer.name()), now: Stamp::new() }
    }

    /// If the stored chunk has been damaged since it was loaded, the good copy in memory should
    /// still replace it.
    pub fn of(&self, position: Position) -> Stamp {
        let stored = self.stored.as_ref().and_then(|layer| layer.meta(position).ok()?);
        stored.map_or(self.now, |stored| stored.stamp().with_time(self.now.time()))
    }
}
