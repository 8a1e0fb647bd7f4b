//! Why baking failed.

use super::source::BoxError;
use crate::Position;

/// Why baking failed. What was baked before the failure is kept.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BakeError {
    /// The game's source could not probe a chunk.
    #[error("cannot bake the step chunk ({}, 0, {}): {cause}", position[0], position[2])]
    #[non_exhaustive]
    Source {
        /// The chunk: (chunk x, 0, chunk y).
        position: Position,
        /// The source's own error.
        cause: BoxError,
    },
    /// The database failed, or the bake was cancelled.
    #[error(transparent)]
    Database(#[from] crate::Error),
}
