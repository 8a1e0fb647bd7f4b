//! One export, as a format sees it.

use std::path::Path;

use super::error::{InteropError, Result};
use super::format::Format;
use crate::{Layer, Position, Progress, Snapshot};

/// What each format's export is given.
#[derive(Clone)]
pub(super) struct Job<'a> {
    pub snapshot: Snapshot,
    /// The snapshot's layers that are to be exported.
    pub layers: Vec<Layer>,
    pub destination: &'a Path,
    pub format: Format,
    pub overwrite: bool,
    pub dry_run: bool,
    pub progress: Progress,
    pub threads: usize,
}

impl Job<'_> {
    pub fn sole_layer(&self) -> Result<&Layer> {
        match &self.layers[..] {
            [layer] => Ok(layer),
            all => Err(InteropError::WhichLayer {
                layers: all.iter().map(|l| l.name().into()).collect(),
            }),
        }
    }

    pub fn refuse(&self, layer: &Layer, position: Position, cause: impl ToString) -> InteropError {
        let (layer, cause) = (Some(layer.name().into()), cause.to_string());
        InteropError::CannotHold { format: self.format, layer, position, cause }
    }
}
