//! What each format implements to be read.
//!
//! A [`Reader`] hands out chunks still [`Packed`], so that decompression holds none of its locks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{InteropError, Result};
use super::foreign;
use super::format::Format;
use super::notice::Notice;
use crate::{Position, Stamp};

/// A file or folder of a [`Source`](super::Source) that is not read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct LeftAlone {
    /// Its path within the source.
    pub path: PathBuf,
    /// Why, if it looks as though it held chunks. `None` for the likes of `level.dat`.
    pub reason: Option<&'static str>,
}

/// Adds to a list of what is left alone, which a folder of any size must not swell.
pub(super) fn leave(list: &mut Vec<LeftAlone>, path: PathBuf, reason: Option<&'static str>) {
    const MAX_LISTED: usize = 10_000;
    if list.len() < MAX_LISTED * (1 + usize::from(reason.is_some())) {
        list.push(LeftAlone { path, reason });
    }
}

/// What opening a source turned up.
pub(super) struct Found {
    pub reader: Box<dyn Reader>,
    pub layers: Vec<Arc<str>>,
    pub left_alone: Vec<LeftAlone>,
    pub unreadable: Vec<Unreadable>,
}

impl Found {
    pub fn one_layer(reader: Box<dyn Reader>, name: &str) -> Self {
        Self { reader, layers: vec![name.into()], left_alone: Vec::new(), unreadable: Vec::new() }
    }
}

/// A part of a source that should have been a layer.
pub(super) enum Unreadable {
    DanglingLink(PathBuf),
    /// A folder that [`foreign::folder`] knows.
    Foreign(PathBuf),
}

impl Unreadable {
    pub fn error(&self) -> InteropError {
        match self {
            Self::DanglingLink(path) => InteropError::dangling_link(path),
            Self::Foreign(path) => foreign::folder(path)
                .unwrap_or_else(|| InteropError::unknown_format(path, "a world that we read")),
        }
    }
}

pub(super) type PackedChunks<'a> = Box<dyn Iterator<Item = Result<Packed>> + Send + 'a>;

/// One format's side of a [`Source`](super::Source). Layers are indexes into [`Found::layers`].
pub(super) trait Reader: Send + Sync {
    fn format(&self) -> Format;
    fn size_on_disk(&self) -> Result<u64>;
    /// For progress; 0 if counting would take long.
    fn estimate_count(&self, layer: usize) -> u64;
    fn chunks(&self, layer: usize) -> PackedChunks<'_>;
    fn get(&self, layer: usize, position: Position) -> Result<Option<Packed>>;

    /// Like `chunks`, with those that are found by searching a file whose index is lost.
    fn chunks_with_rescue(&self, layer: usize) -> PackedChunks<'_> {
        self.chunks(layer)
    }

    /// What `chunks` has noticed so far, short of damage.
    fn warnings(&self) -> Vec<Notice> {
        Vec::new()
    }

    /// Whether `chunks` goes on to the rest after giving this error.
    fn goes_on_after(&self, _error: &InteropError) -> bool {
        true
    }

    /// Whether the name, given for a lone layer, asks for another that this source lacks.
    fn means_another_layer(&self, _name: &str) -> bool {
        false
    }
}

/// Turns stored bytes into the payload, or says what is wrong with them.
pub(super) type Unpack = fn(Vec<u8>) -> Result<Vec<u8>, String>;

/// A chunk as its file holds it.
pub(super) struct Packed {
    pub file: Arc<Path>,
    pub position: Position,
    pub stamp: Stamp,
    pub bytes: Vec<u8>,
    pub unpack: Unpack,
}

impl Packed {
    /// The same chunk, with its payload for `bytes`.
    pub fn unpacked(self) -> Result<Self> {
        match (self.unpack)(self.bytes) {
            Ok(bytes) => Ok(Self { bytes, unpack: Ok, ..self }),
            Err(cause) => Err(InteropError::damaged(&self.file, Some(self.position), cause)),
        }
    }
}
