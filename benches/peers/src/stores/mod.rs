//! The stores, behind one interface, so that a workload is written once and is the same for all.

pub mod anvil;
mod cache;
mod codec;
pub mod fjall;
pub mod lmdb;
#[cfg(feature = "mdbx")]
pub mod mdbx;
pub mod ours;
pub mod peer;
pub mod redb;
#[cfg(feature = "rocksdb")]
pub mod rocksdb;
pub mod sqlite;

use std::fmt;
use std::ops::Deref;
use std::path::PathBuf;
use std::str::FromStr;

use clap::ValueEnum;
use regionstore::Position;
use serde::{Deserialize, Serialize};

use crate::Result;

/// zstd's default level.
pub const LEVEL: Level = Level::Zstd(3);

/// How a peer compresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    Zstd(i32),
    Lz4,
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.parse() {
            Ok(level @ 1..=22) => Ok(Self::Zstd(level)),
            _ if text == "lz4" => Ok(Self::Lz4),
            _ => Err("it is neither a zstd level from 1 to 22 nor lz4"),
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Zstd(level) = self { level.fmt(f) } else { f.write_str("lz4") }
    }
}

/// A position and the bytes to store there.
pub type Put = (Position, Vec<u8>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Name {
    /// A folder, compacted except where it is played on; the targets are for this one
    Regionstore,
    /// A folder as a bulk load leaves it
    RegionstoreFresh,
    /// A compacted single file
    RegionstoreFile,
    Lmdb,
    /// LMDB with regionstore's dictionary and level
    LmdbDict,
    Mdbx,
    Redb,
    Sqlite,
    Fjall,
    Rocksdb,
    /// For Minecraft worlds only
    Anvil,
    /// No store: zstd alone on regionstore's frames
    Zstd,
}

impl Name {
    pub fn is_ours(self) -> bool {
        matches!(self, Self::Regionstore | Self::RegionstoreFresh | Self::RegionstoreFile)
    }

    /// Whether it is made from what `regionstore` has on disk.
    pub fn is_derived(self) -> bool {
        matches!(self, Self::LmdbDict | Self::Zstd)
    }

    /// The feature that it needs and this build lacks, if any.
    pub fn missing_feature(self) -> Option<&'static str> {
        match self {
            Self::Rocksdb if !cfg!(feature = "rocksdb") => Some("rocksdb"),
            Self::Mdbx if !cfg!(feature = "mdbx") => Some("mdbx"),
            _ => None,
        }
    }

    /// Whether it is a peer that takes commits, and is tried at each level.
    pub fn is_database(self) -> bool {
        self.is_peer() && self != Self::Anvil
    }

    pub fn is_peer(self) -> bool {
        !self.is_ours() && !self.is_derived()
    }
}

/// Calls a function that is generic over [`Store`] with the type that goes with a [`Name`].
macro_rules! with_store {
    ($name:expr, $function:ident($($argument:expr),*)) => {{
        use $crate::stores::{self, Name, peer::Peer};
        match $name {
            name if name.is_ours() => $function::<stores::ours::Ours>($($argument),*),
            Name::Lmdb | Name::LmdbDict => $function::<Peer<stores::lmdb::Lmdb>>($($argument),*),
            #[cfg(feature = "mdbx")]
            Name::Mdbx => $function::<Peer<stores::mdbx::Mdbx>>($($argument),*),
            Name::Redb => $function::<Peer<stores::redb::Redb>>($($argument),*),
            Name::Sqlite => $function::<Peer<stores::sqlite::Sqlite>>($($argument),*),
            Name::Fjall => $function::<Peer<stores::fjall::Fjall>>($($argument),*),
            #[cfg(feature = "rocksdb")]
            Name::Rocksdb => $function::<Peer<stores::rocksdb::Rocks>>($($argument),*),
            Name::Anvil => $function::<Peer<stores::anvil::Anvil>>($($argument),*),
            name => Err(format!("{} is not a store of this build", $crate::label(name)).into()),
        }
    }};
}
pub(crate) use with_store;

/// Which store to open, where and how.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub name: Name,
    /// Holds this store's files and nothing else.
    pub folder: PathBuf,
    pub threads: usize,
    /// For decoded chunks.
    pub cache_bytes: usize,
    pub compressed: bool,
    pub writable: bool,
    /// What a peer writes at.
    pub level: Level,
}

impl Setup {
    /// The store's own file or folder.
    pub fn data(&self) -> PathBuf {
        self.folder.join("data")
    }

    pub fn dictionary(&self) -> PathBuf {
        self.folder.join("dictionary")
    }
}

/// An open store. Dropping closes it.
pub trait Store: Sized + Sync {
    /// A decoded chunk that its holder may keep.
    type Chunk: Deref<Target = [u8]>;
    type Reader<'a>: Reader<Chunk = Self::Chunk>;

    /// Creates the store with `chunks`, which are in key order, makes it durable and closes it.
    fn load(setup: &Setup, chunks: &[Put]) -> Result<()>;

    /// Brings a loaded store into its smallest and quickest form.
    fn compact(setup: &Setup) -> Result<()>;

    fn open(setup: &Setup) -> Result<Self>;

    /// Runs `work` in one read transaction, or on regionstore's live layer.
    fn read<T>(&self, work: impl FnOnce(&mut Self::Reader<'_>) -> Result<T>) -> Result<T>;

    /// Decodes all of `positions` on the setup's threads.
    fn get_many(&self, positions: &[Position]) -> Result<Vec<Option<Self::Chunk>>>;

    /// Compresses `chunks` on the setup's threads and commits them durably.
    fn commit(&self, chunks: &[Put]) -> Result<()>;

    /// How many reads have missed the cache of decoded chunks.
    fn misses(&self) -> u64;

    /// How often it has synced, if it counts that.
    fn syncs(&self) -> Option<u64> {
        None
    }

    /// How often it has sealed, if it does that.
    fn seals(&self) -> Option<u64> {
        None
    }
}

pub trait Reader {
    type Chunk: Deref<Target = [u8]>;

    fn contains(&mut self, position: Position) -> Result<bool>;

    /// Shows `look` a chunk of an uncompressed store, without a copy if the store can.
    fn peek<T>(&mut self, position: Position, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>>;

    /// Decodes a chunk into `buffer`, past the cache, and says whether there is one.
    fn read_into(&mut self, position: Position, buffer: &mut Vec<u8>) -> Result<bool>;

    /// A chunk by way of the cache.
    fn get(&mut self, position: Position) -> Result<Option<Self::Chunk>>;
}
