//! How to open a database or a layer.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::layer::Array;
use crate::engine::history::checkpoint::Thinning;
use crate::engine::parallel::Threads;

/// Below this, a file's own cost would be more than a few hundredths of it.
const LEAST_REGION_LEN: u64 = 1 << 20;
/// It bounds the room that a step of sealing needs, and how long a writer can wait for one.
const LONGEST_REGION_LEN: u64 = 16 << 20;

/// How to open a database. The defaults are safe and fast.
///
/// Opening refuses a setting that cannot be honoured. Those about writing do not concern a reader,
/// so one value serves both.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("world");
/// let db = regionstore::Options::new().cache_bytes(256 << 20).threads(2).open(path)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(super) read_only: bool,
    pub(super) create: bool,
    pub(super) single_file: bool,
    pub(super) mapped: Option<bool>,
    pub(super) cache_bytes: usize,
    pub(super) threads: Threads,
    pub(super) auto_seal: bool,
    pub(super) seal_after: u64,
    pub(super) region_len: u64,
    /// `region_bytes` was given what it does not take, which only opening can report.
    is_region_len_refused: bool,
    pub(super) queue_bytes: usize,
    pub(super) open_regions: Option<usize>,
    pub(super) checkpoint_every: Option<Duration>,
    pub(super) accepts_patched_base: bool,
    pub(in crate::engine) thinning: Option<Arc<dyn Thinning>>,
    /// No thread is started: a test takes the background's steps itself.
    pub(super) is_stepped: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            read_only: false,
            create: true,
            single_file: false,
            mapped: None,
            cache_bytes: 128 << 20,
            threads: Threads::default(),
            auto_seal: true,
            seal_after: 8 << 20,
            region_len: LONGEST_REGION_LEN,
            is_region_len_refused: false,
            queue_bytes: 32 << 20,
            open_regions: None,
            checkpoint_every: None,
            accepts_patched_base: false,
            thinning: None,
            is_stepped: false,
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens without writing, creating or waiting for anything, also beside a running writer.
    /// Off by default.
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// Creates the database if there is none. On by default.
    pub fn create(self, create: bool) -> Self {
        Self { create, ..self }
    }

    /// Creates a single region file rather than a folder. A database that is there already opens
    /// as what it is. Off by default.
    pub fn single_file(self, single_file: bool) -> Self {
        Self { single_file, ..self }
    }

    /// Whether files are mapped into memory. By default they are, except on a drive that the system
    /// reports as a network drive or a removable one: when a mapped file vanishes the process
    /// dies, while a plain read returns an error.
    pub fn mapped(self, mapped: bool) -> Self {
        Self { mapped: Some(mapped), ..self }
    }

    /// The most that decoded chunks may take in memory. 128 MiB by default.
    pub fn cache_bytes(self, cache_bytes: usize) -> Self {
        Self { cache_bytes, ..self }
    }

    /// Threads that one call or transaction may work on, the caller's included. One for each core by default; 0
    /// counts as 1.
    ///
    /// Besides these, the first commit starts one thread for sealing, the first submitted
    /// batch one for batches, and the first [request](crate::Layer::request) this many for
    /// requests. All sleep while there is nothing to do.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Threads(Some(threads)), ..self }
    }

    /// Frees the space of old versions in the background, in a folder or a single file. On by
    /// default; when off, they pile up until [`Database::seal`](crate::Database::seal) is called.
    pub fn auto_seal(self, auto_seal: bool) -> Self {
        Self { auto_seal, ..self }
    }

    /// The least that is appended to a head before it is sealed. 8 MiB by default.
    pub fn seal_after(self, bytes: u64) -> Self {
        Self { seal_after: bytes, ..self }
    }

    /// About how long a folder's sealed regions are, from 1 MiB to the default of 16. Sealing needs
    /// free room for one, and makes shorter ones by itself where the drive says that room is short.
    pub fn region_bytes(self, bytes: u64) -> Self {
        let is_region_len_refused = !(LEAST_REGION_LEN..=LONGEST_REGION_LEN).contains(&bytes);
        Self { region_len: bytes, is_region_len_refused, ..self }
    }

    /// Bytes of [built](crate::Layer::get_or_build) chunks that may wait to be stored. 32 MiB by default.
    /// An empty queue takes a chunk of any size.
    pub fn queue_bytes(self, queue_bytes: usize) -> Self {
        Self { queue_bytes, ..self }
    }

    /// Sealed regions to keep open. By default 256, which except on Windows take no descriptors
    /// once mapped, or 64 with plain reads, which take one each. Mappings take at most a
    /// quarter of the process's address space, and past that reads are plain.
    pub fn open_regions(self, regions: usize) -> Self {
        Self { open_regions: Some(regions), ..self }
    }

    /// Makes an [automatic](crate::CheckpointKind::Automatic) checkpoint with the first commit
    /// that comes at least this long after the last one. So a world at rest gets none. Off by
    /// default. It takes a folder: a single file keeps no checkpoints.
    ///
    /// They are named `auto-` and a commit's number, and stay until they are dropped, which
    /// `Options::retention` does by itself. If one cannot be made, that is a
    /// [background error](crate::Database::take_background_error).
    pub fn checkpoint_every(self, interval: Duration) -> Self {
        Self { checkpoint_every: Some(interval), ..self }
    }

    /// Lets [`open_over`](Self::open_over) take the next version of a map that has no
    /// [name](crate::Database::name_map). A base that has nothing in common with the last one is
    /// still refused. Off by default.
    ///
    /// The overlay's changes stay on top, and [`Database::clashes`](crate::Database::clashes) lists
    /// those that the patch has changed too.
    pub fn accept_patched_base(self, accepts_patched_base: bool) -> Self {
        Self { accepts_patched_base, ..self }
    }

    /// Refuses what no writer at `path` could do.
    pub(super) fn check_for_writing(&self, path: &Path) -> Result<()> {
        let cause = if self.thinning.is_some() && self.checkpoint_every.is_none() {
            "`retention` thins when `checkpoint_every` has made a checkpoint; set that too"
        } else if self.is_region_len_refused {
            "`region_bytes` takes from 1 to 16 MiB"
        } else {
            return Ok(());
        };
        Err(Error::at(ErrorKind::InvalidUse, path, cause))
    }

    /// Without background threads.
    #[cfg(any(test, fuzzing))]
    pub(in crate::engine) fn stepped(self) -> Self {
        Self { is_stepped: true, ..self }
    }

    /// With regions as short as `seal_after`, so that a small world has many.
    #[cfg(any(test, fuzzing))]
    pub(in crate::engine) fn in_miniature(self) -> Self {
        Self { region_len: self.seal_after.clamp(1, LONGEST_REGION_LEN), ..self }
    }
}

/// How a layer keeps its chunks, for [`Database::layer_with`](crate::Database::layer_with).
///
/// ```
/// # use regionstore::{Database, LayerOptions};
/// # let db = Database::in_memory()?;
/// let options = LayerOptions::new().compressed(false).cache(0xC0FFEE).disk_cap(1 << 30);
/// let meshes = db.layer_with("meshes", options)?;
/// assert_eq!(meshes.fingerprint(), Some(0xC0FFEE));
/// # Ok::<(), regionstore::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct LayerOptions {
    pub(super) compressed: bool,
    pub(super) fingerprint: Option<u64>,
    pub(super) disk_cap: Option<u64>,
    /// `None` leaves a layer as it is, as with `array`.
    pub(super) dense: Option<bool>,
    pub(super) array: Option<Array>,
}

impl Default for LayerOptions {
    fn default() -> Self {
        Self { compressed: true, fingerprint: None, disk_cap: None, dense: None, array: None }
    }
}

impl LayerOptions {
    /// Compressed, and no cache.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compresses chunks. On by default; when off, reads hand them out straight from the mapping.
    pub fn compressed(self, compressed: bool) -> Self {
        Self { compressed, ..self }
    }

    /// Has sealing and compaction store chunks in the *dense form*, which codes them as grids: for
    /// backups and cold land, since it takes half the room and several times as long to read.
    /// Commits are as quick as ever.
    ///
    /// Minecraft's chunks and Luanti's blocks are recognised, and others need an
    /// [`array`](Self::array). Any chunk that the form does not suit stays with zstd. Unless this
    /// is called, a layer stays as it is; after `false`, [`compact`](crate::Database::compact)
    /// undoes the form.
    pub fn dense(self, dense: bool) -> Self {
        Self { dense: Some(dense), ..self }
    }

    /// Says, for the [dense form](Self::dense), that a chunk is `header_len` bytes, an array of
    /// cells of `cell_len` bytes, and then anything. The layer remembers it.
    ///
    /// The axis along which cells lie next to each other comes first. The first two dimensions are
    /// from 4 to 4,096, the third from 1, and a cell has up to 16 bytes. A wrong shape only costs
    /// room.
    ///
    /// ```
    /// # use regionstore::{Database, LayerOptions};
    /// # let db = Database::in_memory()?;
    /// // 32³ block ids of two bytes each.
    /// let terrain = db.layer_with("terrain", LayerOptions::new().array([32; 3], 2, 0))?;
    /// db.compact_dense()?;
    /// # Ok::<(), regionstore::Error>(())
    /// ```
    pub fn array(self, dimensions: [u32; 3], cell_len: u32, header_len: u32) -> Self {
        Self { array: Some(Array { dimensions, cell_len, header_len }), ..self }
    }

    /// Marks the layer as a cache of what can be built again from sources with this fingerprint.
    ///
    /// Opening it under another fingerprint empties it, and damage in it reads as a counted miss.
    /// See [`fingerprint_files`](crate::fingerprint_files).
    pub fn cache(self, fingerprint: u64) -> Self {
        Self { fingerprint: Some(fingerprint), ..self }
    }

    /// For a cache layer: whenever the database is sealed or compacted, the chunks written
    /// first are dropped until the rest take less than this on disk.
    pub fn disk_cap(self, bytes: u64) -> Self {
        Self { disk_cap: Some(bytes), ..self }
    }
}
