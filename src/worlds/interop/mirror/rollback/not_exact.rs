//! Stands in for the module `exact` in a build that cannot read blocks.

use super::options::{ChunkChange, Narrowed, RollbackReport};
use super::view::View;
use crate::interop::error::{InteropError, Result};
use crate::interop::mirror::past::Past;
use crate::{Bounds, Progress};

/// Only the note of a rollback that another program began can ask for it.
pub(super) fn narrow(
    _: &[ChunkChange],
    _: Bounds,
    _: &Past,
    view: &View,
    _: &mut RollbackReport,
    _: &Progress,
) -> Result<Narrowed> {
    Err(InteropError::Unsupported {
        path: view.root().into(),
        what: "finishing an exact rollback".into(),
        advice: "use the command, or build with the feature `land`".into(),
    })
}
