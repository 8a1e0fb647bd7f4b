//! The layouts of a region file, each read and written by a module of its own.

pub(super) mod anvil;
pub(in crate::worlds::interop) mod anvil_writer;
mod b_linear;
mod bucketed;
pub(in crate::worlds::interop) mod codec;
mod held;
pub(super) mod linear;
mod pump;
pub(super) mod rescue;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use self::anvil::AnvilRegion;
use self::held::HeldRegion;
use self::linear::LinearRegion;
use super::names::Area;
use super::region::RegionFile;
use crate::Stamp;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{file_len, read_start};
use crate::interop::reader::Packed;

/// The zstd level of Linear's own converter.
const LEVEL: u8 = 6;

/// All that it takes to write a region the way that it was found. A mirror stores these, so
/// variants are only ever added, at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "mirror", derive(serde::Serialize, serde::Deserialize))]
pub(in crate::worlds::interop) enum Layout {
    Anvil,
    Linear,
    Bucketed(bucketed::Dialect),
    Pump,
    BLinear2,
    BLinear3,
}

impl Layout {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Anvil => "mca",
            Self::Linear | Self::Bucketed(_) => "linear",
            Self::Pump => "pump",
            Self::BLinear2 | Self::BLinear3 => "b_linear",
        }
    }
}

/// Whether a file that starts so has the signature of a layout.
pub(super) fn has_signature(start: &[u8]) -> bool {
    start.starts_with(&linear::SIGNATURE) || start.starts_with(&b_linear::SIGNATURE)
}

/// The chunks of an open file.
pub(super) enum Body {
    Anvil(AnvilRegion),
    Linear(LinearRegion),
    Held(HeldRegion),
}

impl Body {
    /// Content tells the layout. The name only chooses what to say of a file that is none of them.
    pub fn open(file: &RegionFile) -> Result<Self> {
        let path = &file.path;
        let (start, len) = (read_start(path, anvil::SECTOR as u64)?, file_len(path)?);
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let is_named = |name| extension == name && len > 0 && !anvil::looks_like(&start, len);
        if bucketed::looks_like(&start, len) {
            bucketed::open(path).map(Self::Held)
        } else if start.starts_with(&b_linear::SIGNATURE) || is_named("b_linear") {
            b_linear::open(path).map(Self::Held)
        } else if start.starts_with(&linear::SIGNATURE) || is_named("linear") {
            LinearRegion::open(path.clone(), &start).map(Self::Linear)
        } else if is_named("pump") {
            pump::open(path).map(Self::Held)
        } else {
            let mut anvil = AnvilRegion::open(file)?;
            rescue::refuse_zeroed_header(&mut anvil, file)?;
            Ok(Self::Anvil(anvil))
        }
    }

    pub fn layout(&self) -> Layout {
        match self {
            Self::Anvil(_) => Layout::Anvil,
            Self::Linear(_) => Layout::Linear,
            Self::Held(region) => region.layout,
        }
    }

    pub fn held_bytes(&self) -> usize {
        match self {
            Self::Anvil(_) => 0,
            Self::Linear(region) => region.held_bytes(),
            Self::Held(region) => region.held_bytes(),
        }
    }

    pub fn time(&self, slot: usize) -> Option<u64> {
        match self {
            Self::Anvil(region) => region.time(slot),
            Self::Linear(region) => region.time(slot),
            Self::Held(region) => region.time(slot),
        }
    }

    pub fn shares_sector(&self, slot: usize) -> bool {
        matches!(self, Self::Anvil(region) if region.shares_sector(slot))
    }

    pub fn read(&mut self, file: &RegionFile, slot: usize) -> Result<Option<Packed>> {
        let position = file.area.position(slot);
        match self {
            Self::Anvil(region) => region.read(position),
            Self::Linear(region) => region.read(position),
            Self::Held(region) => region.read(&file.path, position),
        }
    }
}

/// What a region's tables say of one chunk.
#[derive(Clone, Copy)]
pub(in crate::worlds::interop) struct Entry {
    pub len: u32,
    /// Unix milliseconds.
    pub time: u64,
}

impl Entry {
    fn seconds(self) -> u32 {
        (self.time / 1000).try_into().unwrap_or(u32::MAX)
    }
}

/// A region to be written. Payloads are asked for one at a time, by slot.
pub(in crate::worlds::interop) struct NewRegion<'a> {
    pub area: Area,
    pub entries: BTreeMap<usize, Entry>,
    pub read: &'a dyn Fn(usize) -> Result<Vec<u8>>,
}

impl NewRegion<'_> {
    pub fn write(&self, layout: Layout, path: &Path) -> Result<()> {
        let written = match layout {
            Layout::Anvil => anvil_writer::write(self, path),
            Layout::Linear => linear::write(self, path),
            Layout::Bucketed(dialect) => bucketed::write(self, dialect, path),
            Layout::Pump => pump::write(self, path),
            Layout::BLinear2 => b_linear::write_version_2(self, path),
            Layout::BLinear3 => b_linear::write_version_3(self, path),
        };
        written.map_err(|error| error.downcast().unwrap_or_else(InteropError::io(path)))
    }

    /// A failure travels inside the I/O error, and `write` takes it out again.
    fn payload(&self, slot: usize) -> io::Result<Vec<u8>> {
        (self.read)(slot).map_err(io::Error::other)
    }

    fn newest(&self) -> Entry {
        Entry { len: 0, time: self.entries.values().map(|entry| entry.time).max().unwrap_or(0) }
    }
}

fn stamp(time: u64) -> Stamp {
    Stamp::new().with_time(time)
}

/// The big-endian integer at `offset`, which the caller knows to be within `bytes`.
fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_be_bytes([0, 1, 2, 3].map(|i| bytes[offset + i]))
}

/// A length for a field of 32 bits.
fn len_field(len: usize) -> io::Result<[u8; 4]> {
    let len = u32::try_from(len).map_err(|_| io::Error::other("it is too large; export to Anvil"));
    len.map(u32::to_be_bytes)
}
