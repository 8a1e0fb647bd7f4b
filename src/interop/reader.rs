//! What each format implements to be read.
//!
//! A [`Reader`] hands out chunks still [`Packed`], so that decompression holds none of its locks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{InteropError, Result};
use super::format::Format;
use crate::{Position, Stamp};

/// A file or folder of a [`Source`](super::Source) that is not read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LeftAlone {
    pub(super) path: PathBuf,
    pub(super) reason: Option<&'static str>,
}

impl LeftAlone {
    /// Its path within the source.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Why, if it looks as though it held chunks. `None` for the likes of `level.dat`.
    pub fn reason(&self) -> Option<&str> {
        self.reason
    }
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
