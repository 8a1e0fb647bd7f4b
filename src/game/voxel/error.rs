//! What can go wrong with a voxel world.

use super::{Block, BlockPosition, SettingsError};
use crate::{ErrorKind, Position};

/// Why a world could not be opened, read, edited or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VoxelError {
    /// The database failed, or a later release stored the world: [`ErrorKind::Newer`].
    #[error(transparent)]
    Database(#[from] crate::Error),

    /// The settings cannot be used.
    #[error(transparent)]
    Settings(#[from] SettingsError),

    /// The world was made with another seed, chunk shape or generator.
    #[error(
        "the world was made with {what} {stored}, not {given}; open it with the stored one, \
         or adopt the new generator to keep the edits on new terrain"
    )]
    #[non_exhaustive]
    Mismatch {
        /// `seed`, `chunk_blocks` or `generator`.
        what: String,
        /// What the world was made with.
        stored: String,
        /// What it was opened with.
        given: String,
    },

    /// The world's manifest, which gives its edits their meaning, is gone or makes no sense.
    #[error("the world's value {name:?} cannot be used: {cause}; restore it from a backup")]
    #[non_exhaustive]
    BadManifest {
        /// The value that holds it.
        name: String,
        /// What is wrong with it.
        cause: String,
    },

    /// While the world was open, a restore or another opening gave it another chunk shape, or other
    /// blocks for its ids. A save would garble its edits.
    #[error(
        "the world's value {name:?} now has another chunk shape or other blocks than it was \
         opened with, so nothing is saved; open the world again"
    )]
    #[non_exhaustive]
    Replaced {
        /// The value that holds the world's manifest.
        name: String,
    },

    /// A chunk's stored edits make no sense in this world. Nothing is generated in their place.
    #[error("the edits of chunk {position:?} cannot be used: {cause}")]
    #[non_exhaustive]
    BadEdits {
        /// The chunk.
        position: Position,
        /// What is wrong with them.
        cause: String,
    },

    /// The block is above, below or past the ends of the world.
    #[error("block {at:?} is outside the world, whose chunks are {chunk_blocks:?} and one tall")]
    #[non_exhaustive]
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

impl VoxelError {
    pub(super) fn newer(what: &str, version: u16) -> Self {
        let cause = format!("{what} has schema version {version}");
        crate::Error::new(ErrorKind::Newer, cause).into()
    }
}
