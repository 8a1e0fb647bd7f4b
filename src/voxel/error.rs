//! What can go wrong with a voxel world.

use super::{Block, BlockPosition, SettingsError};
use crate::Position;
use crate::typed::TypedError;

/// Why a world could not be opened, read, edited or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VoxelError {
    /// The database failed.
    #[error(transparent)]
    Database(#[from] crate::Error),

    /// The settings cannot be used.
    #[error(transparent)]
    Settings(#[from] SettingsError),

    /// The world's stored description cannot be read.
    #[error(transparent)]
    Manifest(TypedError),

    /// The world was made with another seed, chunk shape or generator.
    #[error(
        "the world was made with {what} {stored}, not {given}; open it with the stored one, \
         or adopt the new generator to keep the edits on new terrain"
    )]
    Mismatch {
        /// `seed`, `chunk_blocks` or `generator`.
        what: &'static str,
        /// What the world was made with.
        stored: String,
        /// What it was opened with.
        given: String,
    },

    /// There are edits, but not the description that gives them their meaning.
    #[error("the world has edits, but its value {0:?} is gone; restore that from a backup")]
    MissingManifest(String),

    /// A chunk's stored edits make no sense in this world. Nothing is generated in their place.
    #[error("the edits of chunk {position:?} cannot be used: {problem}")]
    BadEdits {
        /// The chunk.
        position: Position,
        /// What is wrong with them.
        problem: String,
    },

    /// The block is above, below or past the ends of the world.
    #[error("block {at:?} is outside the world, whose chunks are {chunk_blocks:?} and one tall")]
    OutsideWorld {
        /// Where the block is.
        at: BlockPosition,
        /// The chunk shape.
        chunk_blocks: [u32; 3],
    },

    /// The palette has no name for the block, so it cannot be stored.
    #[error("block {} is not in the palette; add a name for it to the settings", .0.index())]
    UnknownBlock(Block),
}

impl From<TypedError> for VoxelError {
    fn from(error: TypedError) -> Self {
        match error {
            TypedError::Database(error) => Self::Database(error),
            other => Self::Manifest(other),
        }
    }
}
