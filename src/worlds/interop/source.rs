//! A world in another program's format, read where it lies.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::detect;
#[cfg(doc)]
use super::error::InteropError;
use super::error::Result;
use super::format::Format;
use super::reader::{Found, LeftAlone, Packed};
use crate::{Position, Stamp};

/// A world in another program's format. Nothing in it is ever changed.
///
/// ```no_run
/// use regionstore::interop::Source;
///
/// let world = Source::open("saves/New World")?;
/// for chunk in world.chunks() {
///     match chunk {
///         Ok(chunk) => println!("{:?}: {} bytes", chunk.position, chunk.payload.len()),
///         Err(damage) => eprintln!("{damage}"),
///     }
/// }
/// let spawn = world.get("region", [0, 0, 0])?;
/// # Ok::<(), regionstore::interop::InteropError>(())
/// ```
pub struct Source {
    pub(super) path: PathBuf,
    pub(super) found: Found,
}

impl Source {
    /// Opens a world folder or one file of it, and tells its format by content.
    ///
    /// It lists folders, and reads only regions that have two files. A Luanti map that a killed
    /// server left in need of recovery is first copied to the temporary folder.
    ///
    /// # Errors
    /// [`InteropError::UnknownFormat`], [`InteropError::NoCoordinates`] or
    /// [`InteropError::Unsupported`] if there is nothing to read, and [`InteropError::Io`] or
    /// [`InteropError::Damaged`] if none of it can be.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self { path: path.to_owned(), found: detect::open(path)? })
    }

    /// The format. For a Minecraft world, which may mix Anvil and Linear files, it reads the
    /// start of the first region.
    pub fn format(&self) -> Format {
        self.found.reader.format()
    }

    /// The names of the layers, sorted. There is at least one.
    pub fn layers(&self) -> impl ExactSizeIterator<Item = &str> {
        self.found.layers.iter().map(|name| &**name)
    }

    /// The files and folders in the source that hold no chunks, or whose chunks are not read.
    /// Past 10,000 of either kind, no more are listed.
    pub fn left_alone(&self) -> &[LeftAlone] {
        &self.found.left_alone
    }

    /// The total length of the files that hold the chunks. Asks the system about each.
    ///
    /// # Errors
    /// [`InteropError::Io`] if one of them has gone.
    pub fn size_on_disk(&self) -> Result<u64> {
        self.found.reader.size_on_disk()
    }

    /// Every chunk, layer by layer, in the order that is quickest to read.
    ///
    /// An error names a chunk or a file that could not be read, and iteration goes on after
    /// it. No more than one region is in memory at a time.
    pub fn chunks(&self) -> impl Iterator<Item = Result<SourceChunk>> + Send {
        let chunks = (0..self.found.layers.len()).flat_map(|layer| self.chunks_of(layer, false));
        self.found.unreadable.iter().map(|part| Err(part.error())).chain(chunks)
    }

    /// Reads and decompresses one chunk as its game would, keeping recently used files open.
    ///
    /// `None` if the layer or the chunk is absent. The first read in a Linear region
    /// decompresses all of it.
    ///
    /// # Errors
    /// As for an item of [`chunks`](Self::chunks).
    pub fn get(&self, layer: &str, position: Position) -> Result<Option<SourceChunk>> {
        let Some(layer) = self.layers().position(|name| name == layer) else {
            return Ok(None);
        };
        self.found.reader.get(layer, position)?.map(|packed| self.unpack(layer, packed)).transpose()
    }

    pub(super) fn chunks_of(
        &self,
        layer: usize,
        rescue: bool,
    ) -> impl Iterator<Item = Result<SourceChunk>> {
        let reader = &self.found.reader;
        let chunks = if rescue { reader.chunks_with_rescue(layer) } else { reader.chunks(layer) };
        chunks.map(move |packed| self.unpack(layer, packed?))
    }

    fn unpack(&self, layer: usize, packed: Packed) -> Result<SourceChunk> {
        let Packed { position, stamp, bytes: payload, .. } = packed.unpacked()?;
        Ok(SourceChunk { layer: self.found.layers[layer].clone(), position, stamp, payload })
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source")
            .field("path", &self.path)
            .field("layers", &self.found.layers)
            .finish_non_exhaustive()
    }
}

/// One chunk of a [`Source`], decompressed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceChunk {
    /// The name of its layer.
    pub layer: Arc<str>,
    /// Its place. Minecraft chunks lie at (x, 0, z).
    pub position: Position,
    /// Its version, flags and time of change, each 0 where the format keeps none.
    pub stamp: Stamp,
    /// Minecraft's NBT, a Luanti block's version byte and body, a `.swb` body or a SYNC payload.
    pub payload: Vec<u8>,
}
