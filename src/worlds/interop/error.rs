//! What can go wrong with another program's files.

use std::io;
use std::path::{Path, PathBuf};

use super::format::Format;
use crate::Position;

pub(super) type Result<T, E = InteropError> = std::result::Result<T, E>;

/// Why a world, or a part of one, could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InteropError {
    /// The operating system refused.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The path holds nothing in a format that this build reads.
    #[error("{}: this is not {expected}; check the path", path.display())]
    #[non_exhaustive]
    UnknownFormat {
        /// What was to be opened.
        path: PathBuf,
        /// What was looked for.
        expected: String,
    },
    /// Only a file's name says where its chunks belong, and this one does not.
    #[error("{}: the file's name has no coordinates; name it {pattern}", path.display())]
    #[non_exhaustive]
    NoCoordinates {
        /// The file.
        path: PathBuf,
        /// The form that its name should have.
        pattern: String,
    },
    /// A known back end or variant of a format that is not read.
    #[error("{}: {what} is not supported; {advice}", path.display())]
    #[non_exhaustive]
    Unsupported {
        /// The file that says so.
        path: PathBuf,
        /// The back end or variant.
        what: String,
        /// How to get a form that is read.
        advice: String,
    },
    /// A chunk, or a larger part of a file, cannot be read. The rest of the source still can.
    #[error("{}: {} is damaged: {cause}", path.display(), part(*position))]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// The chunk, if the damage is confined to a known one.
        position: Option<Position>,
        /// What is wrong with it.
        cause: String,
    },
    /// A chunk was to be written in a format that cannot hold it.
    #[error(
        "{format} cannot hold {}{}: {cause}; remove the chunk, or choose another format",
        part(Some(*position)),
        layer.as_ref().map_or(String::new(), |layer| format!(" of layer {layer:?}"))
    )]
    #[non_exhaustive]
    CannotHold {
        /// The format asked for.
        format: Format,
        /// The chunk's layer, if it is of one.
        layer: Option<String>,
        /// The chunk.
        position: Position,
        /// Why not.
        cause: String,
    },
    /// An export would have replaced this file, and was not asked to.
    #[error("{}: it exists already, and an export does not overwrite unasked", path.display())]
    #[non_exhaustive]
    Exists {
        /// The file.
        path: PathBuf,
    },
    /// A layer's name cannot serve as a folder of its own within an export's destination.
    #[error("the layer {layer:?} has no name for a folder of its own; export it alone")]
    #[non_exhaustive]
    UnusableName {
        /// The layer.
        layer: String,
    },
    /// One layer has to be named, and none of these was.
    #[error("name one of these layers: {layers:?}")]
    #[non_exhaustive]
    WhichLayer {
        /// The layers that there are.
        layers: Vec<String>,
    },
    /// A `.swb` was to be imported into a layer that holds another map.
    #[error(
        "the layer {layer:?} holds map {stored}, and the file has map {given}; import it into \
         another layer"
    )]
    #[non_exhaustive]
    OtherMap {
        /// The layer.
        layer: String,
        /// The id of the map in the layer.
        stored: u32,
        /// The id of the map in the file.
        given: u32,
    },
    /// A server has the world open, and would overwrite or trip over what was to be written.
    #[error("{}: a running server holds it; stop the server first", path.display())]
    #[non_exhaustive]
    ServerRunning {
        /// The file that the server holds.
        path: PathBuf,
    },
    /// Something looks like a mistake, and is not acted on until it is confirmed.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Unconfirmed {
        /// The file or folder.
        path: PathBuf,
        /// What looks wrong, and how to confirm it.
        cause: String,
    },
    /// One dimension has to be named, and none of these was.
    #[error("name one of these dimensions: {folders:?}")]
    #[non_exhaustive]
    WhichDimension {
        /// The dimensions that there are, by their folders.
        folders: Vec<String>,
    },
    /// A whole world was asked of a database that has only chunks.
    #[error("{}: it holds no whole world; name a format to export its chunks", path.display())]
    #[non_exhaustive]
    NoMirror {
        /// The database.
        path: PathBuf,
    },
    /// The database failed, or the work was cancelled.
    #[error(transparent)]
    Database(#[from] crate::Error),
}

impl InteropError {
    pub(super) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(super) fn unknown_format(path: &Path, expected: &str) -> Self {
        Self::UnknownFormat { path: path.to_owned(), expected: expected.to_owned() }
    }

    pub(super) fn dangling_link(path: &Path) -> Self {
        let cause = "it is a link that leads nowhere; mount or restore what it points at";
        Self::io(path)(io::Error::new(io::ErrorKind::NotFound, cause))
    }

    pub(super) fn damaged(path: &Path, position: Option<Position>, cause: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), position, cause: cause.to_string() }
    }
}

fn part(position: Option<Position>) -> String {
    position.map_or("the file".into(), |[x, y, z]| format!("chunk ({x}, {y}, {z})"))
}
