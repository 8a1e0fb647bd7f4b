//! Which changes are asked for.

use crate::Bounds;

/// What to [`find`](super::find).
#[derive(Clone, Debug)]
#[must_use]
pub struct ChangesOptions {
    pub(super) since: String,
    pub(super) until: Option<String>,
    pub(super) area: Bounds,
    pub(super) dimension: Option<String>,
    pub(super) all: bool,
}

impl ChangesOptions {
    /// What has changed in the overworld from `checkpoint` until now.
    pub fn since(checkpoint: impl Into<String>) -> Self {
        Self {
            since: checkpoint.into(),
            until: None,
            area: Bounds::ALL,
            dimension: None,
            all: false,
        }
    }

    /// Ends at this checkpoint.
    pub fn until(self, checkpoint: impl Into<String>) -> Self {
        Self { until: Some(checkpoint.into()), ..self }
    }

    /// Only within this box of blocks, in the coordinates that a player sees.
    pub fn area(self, blocks: Bounds) -> Self {
        Self { area: blocks, ..self }
    }

    /// The dimension, as [`Dimension::find`](crate::interop::mirror::Dimension::find) takes it.
    pub fn dimension(self, name: impl Into<String>) -> Self {
        Self { dimension: Some(name.into()), ..self }
    }

    /// Also lists new terrain, and what grew, decayed, flowed or wandered.
    pub fn all(self, all: bool) -> Self {
        Self { all, ..self }
    }
}
