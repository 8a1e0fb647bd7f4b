//! What can go wrong with a `.swb` file.

use std::io;
use std::path::{Path, PathBuf};

use crate::Position;
use crate::steps::Malformed;

/// A failure to read, write, import or export a `.swb` file. Positions are (chunk x, 0, chunk y).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused or failed.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// The file does not begin as a step cache does.
    #[error("{}: not a .swb step cache; check the path", path.display())]
    #[non_exhaustive]
    NotSwb {
        /// The file.
        path: PathBuf,
    },
    /// The file is of a version other than 9, which counts as no cache.
    #[error("{}: .swb version {version}, and only version 9 is read; bake it again", path.display())]
    #[non_exhaustive]
    Version {
        /// The file.
        path: PathBuf,
        /// The version that it states.
        version: u32,
    },
    /// The header or the index is damaged, so no chunk can be found.
    #[error("{}: {cause}; bake it again", path.display())]
    #[non_exhaustive]
    DamagedFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// One chunk is damaged. The others can still be read.
    #[error("{}: chunk {} is damaged: {cause}; bake it again", path.display(), name(position))]
    #[non_exhaustive]
    DamagedChunk {
        /// The file.
        path: PathBuf,
        /// The chunk.
        position: Position,
        /// What is wrong with it.
        cause: Malformed,
    },
    /// The format cannot hold this chunk.
    #[error("{}: a .swb file cannot hold chunk {}: {cause}", path.display(), name(position))]
    #[non_exhaustive]
    Refused {
        /// The file that was being written.
        path: PathBuf,
        /// The chunk.
        position: Position,
        /// Why not.
        cause: String,
    },
    /// The layer holds one map, and the file another.
    #[error(
        "the layer {layer:?} holds map {held}, and the file has map {given}; import it into another layer"
    )]
    #[non_exhaustive]
    OtherMap {
        /// The layer's name.
        layer: String,
        /// The id of the map in the layer.
        held: u32,
        /// The id of the map in the file.
        given: u32,
    },
    /// The database failed, or the work was cancelled.
    #[error(transparent)]
    Database(#[from] crate::Error),
}

impl Error {
    pub(super) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }

    pub(super) fn damaged_file(path: &Path, cause: impl Into<String>) -> Self {
        Self::DamagedFile { path: path.into(), cause: cause.into() }
    }
}

fn name([x, y, z]: &Position) -> String {
    format!("({x}, {y}, {z})")
}
