//! A region whose layout has no table of chunks, and which is therefore read whole into memory.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Layout, stamp};
use crate::Position;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{file_len, read_start};
use crate::interop::minecraft::SLOTS;
use crate::interop::minecraft::names::Area;
use crate::interop::reader::{Packed, Unpack};
use crate::limits::MAX_CHUNK_LEN;

/// The largest file, and the most that its chunks may take in memory.
const MAX_LEN: usize = 1 << 30;
/// Payloads past this total are held compressed.
const MAX_PLAIN_LEN: usize = 64 << 20;
/// Servers write seconds or milliseconds. As seconds this would be the year 2286.
const FIRST_IN_MILLISECONDS: u64 = 10_000_000_000;

#[derive(Clone)]
enum Cell {
    Absent,
    Chunk { time: u64, bytes: Vec<u8>, unpack: Unpack },
    Damaged(String),
}

pub(in crate::worlds::interop::minecraft) struct HeldRegion {
    pub layout: Layout,
    cells: Vec<Cell>,
    held_bytes: usize,
}

impl HeldRegion {
    pub fn new(layout: Layout) -> Self {
        Self { layout, cells: vec![Cell::Absent; SLOTS], held_bytes: 0 }
    }

    pub fn add(&mut self, slot: usize, time: u64, payload: Vec<u8>) -> io::Result<()> {
        if self.held_bytes + payload.len() <= MAX_PLAIN_LEN {
            self.hold(slot, time, payload, Ok)
        } else {
            self.add_frame(slot, time, zstd::bulk::compress(&payload, 1)?)
        }
    }

    /// Adds a chunk that is one zstd frame.
    pub fn add_frame(&mut self, slot: usize, time: u64, frame: Vec<u8>) -> io::Result<()> {
        self.hold(slot, time, frame, |frame| {
            decode(&frame).map_err(|error| format!("its zstd frame is broken ({error})"))
        })
    }

    fn hold(&mut self, slot: usize, time: u64, bytes: Vec<u8>, unpack: Unpack) -> io::Result<()> {
        self.held_bytes += bytes.len();
        if self.held_bytes > MAX_LEN {
            return Err(io::Error::other(format!("it holds over the limit of {MAX_LEN} bytes")));
        }
        let time = if time < FIRST_IN_MILLISECONDS { time * 1000 } else { time };
        self.cells[slot] = Cell::Chunk { time, bytes, unpack };
        Ok(())
    }

    pub fn mark_damaged(&mut self, slots: impl IntoIterator<Item = usize>, cause: &str) {
        slots.into_iter().for_each(|slot| self.cells[slot] = Cell::Damaged(cause.into()));
    }

    /// Marks the slots of a bucket, of which nobody can now tell whether they held chunks.
    pub fn lose_bucket(&mut self, slots: impl IntoIterator<Item = usize>, cause: &io::Error) {
        self.mark_damaged(slots, &format!("the bucket that would hold it is broken ({cause})"));
    }

    pub fn damaged_slots(&self) -> usize {
        self.cells.iter().filter(|cell| matches!(cell, Cell::Damaged(_))).count()
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    pub fn time(&self, slot: usize) -> Option<u64> {
        match self.cells[slot] {
            Cell::Absent => None,
            Cell::Chunk { time, .. } => Some(time),
            // As new as can be, so that no stale twin is read in its place.
            Cell::Damaged(_) => Some(u64::MAX),
        }
    }

    pub fn read(&self, file: &Arc<Path>, position: Position) -> Result<Option<Packed>> {
        match self.cells[Area::of(position).1].clone() {
            Cell::Absent => Ok(None),
            Cell::Chunk { time, bytes, unpack } => {
                Ok(Some(Packed { file: file.clone(), position, stamp: stamp(time), bytes, unpack }))
            }
            Cell::Damaged(cause) => Err(InteropError::damaged(file, Some(position), cause)),
        }
    }
}

pub(super) fn read_file(path: &Path) -> Result<Vec<u8>> {
    if file_len(path)? > MAX_LEN as u64 {
        return Err(InteropError::Unsupported {
            path: path.into(),
            what: format!("a region of over {MAX_LEN} bytes in this layout"),
            advice: "convert the world to Anvil".into(),
        });
    }
    read_start(path, MAX_LEN as u64)
}

fn decode(frame: &[u8]) -> io::Result<Vec<u8>> {
    let mut payload = Vec::new();
    zstd::Decoder::with_buffer(frame)?.take(MAX_CHUNK_LEN as u64 + 1).read_to_end(&mut payload)?;
    check_len(payload.len()).map(|()| payload)
}

fn check_len(len: usize) -> io::Result<()> {
    match len <= MAX_CHUNK_LEN {
        true => Ok(()),
        false => Err(io::Error::other(format!("a chunk is over {MAX_CHUNK_LEN} bytes, the limit"))),
    }
}

/// Reads the big-endian fields of a header or of a frame's content.
pub(super) trait ReadFields: Read + Sized {
    fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes).map(|()| bytes)
    }

    fn u8(&mut self) -> io::Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    fn u32(&mut self) -> io::Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    fn u64(&mut self) -> io::Result<u64> {
        self.array().map(u64::from_be_bytes)
    }

    /// Memory grows with the bytes that arrive, and not with what `len` claims.
    fn payload(&mut self, len: usize) -> io::Result<Vec<u8>> {
        check_len(len)?;
        let mut payload = Vec::new();
        match self.take(len as u64).read_to_end(&mut payload)? == len {
            true => Ok(payload),
            false => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    /// Fails if anything is left. For a zstd frame this also reaches its checksum.
    fn expect_end(&mut self) -> io::Result<()> {
        match self.read(&mut [0])? {
            0 => Ok(()),
            _ => Err(io::Error::other("its chunks' sizes do not use it up")),
        }
    }
}

impl<R: Read> ReadFields for R {}

/// A part of a file, which may not reach that far.
pub(super) fn part(file: &[u8], range: Range<usize>) -> io::Result<&[u8]> {
    file.get(range).ok_or_else(|| io::Error::other("it lies past the file's end"))
}
