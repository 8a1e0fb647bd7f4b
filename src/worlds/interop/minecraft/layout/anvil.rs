//! Reads one Anvil region: a table of locations, a table of times, then 4 KiB sectors.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use super::{codec, stamp, u32_at};
use crate::Position;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{open_regular, read_start};
use crate::interop::minecraft::names::{Area, external_name};
use crate::interop::minecraft::region::{Externals, RegionFile};
use crate::interop::minecraft::{SLOTS, nbt};
use crate::interop::reader::Packed;
use crate::limits::MAX_CHUNK_LEN;

pub(in crate::worlds::interop::minecraft) const SECTOR: usize = 4096;
pub(super) const HEADER_LEN: usize = 2 * SECTOR;
/// The most sectors that a location can count.
pub(super) const MAX_SECTORS: usize = 255;
/// A chunk's length and codec byte.
pub(super) const PREFIX_LEN: usize = 5;
/// Added to the codec byte when the data is in a file of its own.
pub(super) const EXTERNAL: u8 = 128;
/// The largest chunk, with room for the framing of a codec that could not shrink it.
const MAX_STORED_LEN: usize = MAX_CHUNK_LEN + MAX_CHUNK_LEN / 64;

/// Whether `start` is a table of locations that all lie within a file of `file_len` bytes.
pub(in crate::worlds::interop::minecraft) fn looks_like(start: &[u8], file_len: u64) -> bool {
    let within = |(offset, len)| len > 0 && (HEADER_LEN as u64..file_len).contains(&offset);
    file_len >= HEADER_LEN as u64
        && start.len() >= SECTOR
        && (0..SLOTS).filter_map(|slot| location(start, slot)).all(within)
}

/// How many chunks a file that starts so lists.
pub(in crate::worlds::interop::minecraft) fn count(start: &[u8]) -> u64 {
    start.chunks_exact(4).take(SLOTS).filter(|location| *location != [0; 4]).count() as u64
}

/// The offset and the length of a chunk's sectors.
pub(super) fn location(header: &[u8], slot: usize) -> Option<(u64, usize)> {
    let entry = u32_at(header, 4 * slot);
    (entry != 0).then(|| (u64::from(entry >> 8) * SECTOR as u64, (entry & 255) as usize * SECTOR))
}

pub(in crate::worlds::interop::minecraft) struct AnvilRegion {
    path: Arc<Path>,
    externals: Arc<Externals>,
    file: File,
    len: u64,
    header: Vec<u8>,
}

impl AnvilRegion {
    pub fn open(RegionFile { path, externals, .. }: &RegionFile) -> Result<Self> {
        let ((file, len), mut header) = (open_regular(path)?, Vec::with_capacity(HEADER_LEN));
        (&file).take(HEADER_LEN as u64).read_to_end(&mut header).map_err(InteropError::io(path))?;
        if (1..HEADER_LEN).contains(&header.len()) {
            let cause =
                format!("it ends after {} of its header's {HEADER_LEN} bytes", header.len());
            return Err(InteropError::damaged(path, None, cause));
        }
        // The game makes a file before it has anything to put in it.
        header.resize(HEADER_LEN, 0);
        Ok(Self { path: path.clone(), externals: externals.clone(), file, len, header })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn lists_nothing(&self) -> bool {
        count(&self.header) == 0
    }

    pub fn has_times(&self) -> bool {
        self.header[SECTOR..].iter().any(|&byte| byte != 0)
    }

    pub fn time(&self, slot: usize) -> Option<u64> {
        location(&self.header, slot).map(|_| self.stored_time(slot))
    }

    fn stored_time(&self, slot: usize) -> u64 {
        u64::from(u32_at(&self.header, SECTOR + 4 * slot)) * 1000
    }

    /// Whether another slot's chunk starts where this one's does.
    pub fn shares_sector(&self, slot: usize) -> bool {
        let locations = self.header[..SECTOR].as_chunks::<4>().0;
        locations.iter().filter(|other| other[..3] == locations[slot][..3]).count() > 1
    }

    /// Changes the header in memory only.
    pub fn set_location(&mut self, slot: usize, location: u32) {
        self.header[4 * slot..][..4].copy_from_slice(&location.to_be_bytes());
    }

    /// The stored length and the payload of a chunk that starts at `offset`, if one does.
    pub fn probe(&mut self, offset: u64) -> Option<(usize, Vec<u8>)> {
        let mut prefix = [0; PREFIX_LEN];
        self.file
            .seek(SeekFrom::Start(offset))
            .and_then(|_| self.file.read_exact(&mut prefix))
            .ok()?;
        let (declared, unpack) = (u32_at(&prefix, 0) as usize, codec::unpacker(prefix[4]).ok()?);
        if declared >= (MAX_SECTORS - 1) * SECTOR {
            return None;
        }
        let (_, data) = self.read_stored(offset, PREFIX_LEN + declared).ok()?;
        Some((declared, unpack(data).ok()?))
    }

    pub fn read(&mut self, position: Position) -> Result<Option<Packed>> {
        let (_, slot) = Area::of(position);
        let Some((offset, room)) = location(&self.header, slot) else {
            return Ok(None);
        };
        let stored = self.read_stored(offset, room);
        let damaged = |cause: String| InteropError::damaged(&self.path, Some(position), cause);
        let (codec, mut bytes) = stored.map_err(|error| damaged(error.to_string()))?;
        if codec & EXTERNAL != 0 {
            let usual = || self.path.with_file_name(external_name(position));
            let path = self.externals.get(&position).cloned().unwrap_or_else(usual);
            bytes = read_start(&path, MAX_STORED_LEN as u64)
                .map_err(|error| damaged(format!("its data should be in {error}")))?;
        }
        if codec & !EXTERNAL == codec::CUSTOM {
            let [x, y, z] = position;
            let name = codec::custom_name(&bytes);
            return Err(InteropError::Unsupported {
                path: self.path.to_path_buf(),
                what: format!("the custom codec {name:?} of chunk ({x}, {y}, {z})"),
                advice: "save the world with deflate or LZ4".into(),
            });
        }
        Ok(Some(Packed {
            file: self.path.clone(),
            position,
            stamp: stamp(self.stored_time(slot)),
            unpack: codec::unpacker(codec & !EXTERNAL).map_err(damaged)?,
            bytes,
        }))
    }

    /// A chunk's codec byte and data. Some writers leave the codec byte out of the length, so
    /// compressed data comes with one byte more, which a decoder that has finished ignores.
    fn read_stored(&mut self, offset: u64, room: usize) -> io::Result<(u8, Vec<u8>)> {
        if offset < HEADER_LEN as u64 || room == 0 {
            return Err(io::Error::other("its location is in the header, or has no sectors"));
        }
        self.file.seek(SeekFrom::Start(offset))?;
        let mut bytes = Vec::with_capacity(room);
        (&self.file).take(room as u64).read_to_end(&mut bytes)?;
        if bytes.len() < PREFIX_LEN {
            return Err(io::Error::other(format!("it lies at byte {offset}, past the file's end")));
        }
        let (declared, codec) = (u32_at(&bytes, 0) as usize, bytes[4]);
        if codec & EXTERNAL != 0 && declared <= 1 {
            return Ok((codec, Vec::new()));
        }
        // Before external files, servers wrote larger chunks in place and counted 255 sectors.
        let limit = if room == MAX_SECTORS * SECTOR { MAX_STORED_LEN } else { room - 4 };
        if declared == 0 || declared > limit {
            let cause = format!("its length is {declared}, in sectors of {room} bytes");
            return Err(io::Error::other(cause));
        }
        let end = 4 + declared;
        (&self.file).take((end + 1).saturating_sub(bytes.len()) as u64).read_to_end(&mut bytes)?;
        if bytes.len() < end {
            let cause = format!("the file ends after {} of its {end} bytes", bytes.len());
            return Err(io::Error::other(cause));
        }
        bytes.truncate(end + 1);
        // Uncompressed data has only its own structure to say where it ends.
        if codec == codec::NONE && !nbt::is_whole(&bytes[PREFIX_LEN..]) {
            bytes.truncate(end);
        }
        bytes.drain(..PREFIX_LEN);
        Ok((codec, bytes))
    }
}
