//! Where typed puts go.

use crate::engine::Unsaved;
use crate::{Batch, Layer, Position, Result, Stamp, Transaction};

/// A [`Transaction`] or a [`Batch`]: typed puts take either. No other type can implement it.
#[expect(private_bounds, reason = "it seals the trait, and keeps its methods out of the API")]
pub trait Sink: Store {}

impl Sink for Transaction<'_> {}
impl Sink for Batch {}

pub(super) trait Store {
    /// What its own `put` would give a chunk.
    fn plain_stamp(&self) -> Stamp;
    fn unsaved<T>(&mut self, look: impl FnOnce(Unsaved) -> T) -> T;
    fn chunk(
        &mut self,
        layer: &Layer,
        position: Position,
        bytes: &[u8],
        stamp: Stamp,
    ) -> Result<()>;
    fn value(&mut self, name: &str, bytes: &[u8], stamp: Stamp) -> Result<()>;
}

impl Store for Transaction<'_> {
    fn plain_stamp(&self) -> Stamp {
        self.stamp()
    }

    fn unsaved<T>(&mut self, look: impl FnOnce(Unsaved) -> T) -> T {
        look(Unsaved::Transaction(self))
    }

    fn chunk(
        &mut self,
        layer: &Layer,
        position: Position,
        bytes: &[u8],
        stamp: Stamp,
    ) -> Result<()> {
        self.put_stamped(layer, position, bytes, stamp)
    }

    fn value(&mut self, name: &str, bytes: &[u8], stamp: Stamp) -> Result<()> {
        self.put_value_stamped(name, bytes, stamp)
    }
}

impl Store for Batch {
    fn plain_stamp(&self) -> Stamp {
        Stamp::new()
    }

    fn unsaved<T>(&mut self, look: impl FnOnce(Unsaved) -> T) -> T {
        look(Unsaved::Batch(self))
    }

    fn chunk(
        &mut self,
        layer: &Layer,
        position: Position,
        bytes: &[u8],
        stamp: Stamp,
    ) -> Result<()> {
        self.put_stamped(layer, position, bytes, stamp)
    }

    fn value(&mut self, name: &str, bytes: &[u8], stamp: Stamp) -> Result<()> {
        self.put_value_stamped(name, bytes, stamp)
    }
}
