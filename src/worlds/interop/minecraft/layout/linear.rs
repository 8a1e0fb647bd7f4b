//! Reads and writes one Linear region: a single zstd frame of a table and all the payloads.
//!
//! The frame's checksum, if it has one, comes at its end, so no chunk is handed out before the
//! whole frame has been read once.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Take, Write};
use std::path::Path;
use std::sync::Arc;

use super::{LEVEL, NewRegion, len_field, stamp, u32_at};
use crate::Position;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::open_regular;
use crate::interop::minecraft::SLOTS;
use crate::interop::minecraft::names::Area;
use crate::interop::reader::Packed;
use crate::limits::MAX_CHUNK_LEN;

pub(super) const SIGNATURE: [u8; 8] = [0xC3, 0xFF, 0x13, 0x18, 0x3C, 0xCA, 0x9D, 0x9A];
pub(super) const HEADER_LEN: usize = 32;
/// The header and the closing signature.
const FRAMING_LEN: u64 = 40;
const VERSION_AT: usize = 8;
const COUNT_AT: usize = 18;
const FRAME_LEN_AT: usize = 20;
/// A length and a time for each slot.
const TABLE_LEN: usize = 8 * SLOTS;
/// Payloads up to this total stay in memory. A larger region is decompressed a second time.
const MAX_HELD_LEN: u64 = 64 << 20;

type Frame = zstd::Decoder<'static, BufReader<Take<File>>>;

/// Versions 2 and 3 may also be [bucketed](super::bucketed).
pub(in crate::worlds::interop::minecraft) fn refuse_unknown_version(
    path: &Path,
    start: &[u8],
) -> Result<()> {
    match start.get(VERSION_AT).filter(|_| start.starts_with(&SIGNATURE)) {
        None | Some(1..=3) => Ok(()),
        Some(version) => Err(InteropError::Unsupported {
            path: path.to_owned(),
            what: format!("Linear version {version}"),
            advice: "convert the world to Anvil".into(),
        }),
    }
}

/// How many chunks a file that starts so claims, if it is of version 1.
pub(in crate::worlds::interop::minecraft) fn count(start: &[u8]) -> Option<u64> {
    let is_plain = start.starts_with(&SIGNATURE) && start.get(VERSION_AT) == Some(&1);
    let count = start.get(COUNT_AT..)?.first_chunk().filter(|_| is_plain)?;
    Some(u16::from_be_bytes(*count).into())
}

pub(super) fn stated_len(header: &[u8]) -> u64 {
    u64::from(u32_at(header, FRAME_LEN_AT)) + FRAMING_LEN
}

pub(in crate::worlds::interop::minecraft) struct LinearRegion {
    path: Arc<Path>,
    file: File,
    frame_len: u64,
    table: Vec<u8>,
    /// Where each slot's payload starts among the payloads.
    offsets: Vec<u64>,
    payloads: Payloads,
}

enum Payloads {
    Held(Vec<u8>),
    /// The frame as the last read left it, and how far into the payloads that is.
    Streamed(Option<(Frame, u64)>),
}

impl LinearRegion {
    pub fn open(path: Arc<Path>, start: &[u8]) -> Result<Self> {
        let (file, len) = open_regular(&path)?;
        let damaged = |cause: String| InteropError::damaged(&path, None, cause);
        if start.len() < HEADER_LEN || !start.starts_with(&SIGNATURE) {
            return Err(damaged("it does not start with a Linear header".into()));
        }
        refuse_unknown_version(&path, start)?;
        if stated_len(start) != len {
            return Err(damaged(format!("it has {len} bytes, not {}", stated_len(start))));
        }
        Self::check(path.clone(), file, len - FRAMING_LEN).map_err(|e| damaged(e.to_string()))
    }

    fn check(path: Arc<Path>, mut file: File, frame_len: u64) -> io::Result<Self> {
        let mut signature = [0; SIGNATURE.len()];
        file.seek(SeekFrom::Start(HEADER_LEN as u64 + frame_len))?;
        file.read_exact(&mut signature)?;
        if signature != SIGNATURE {
            return Err(io::Error::other("its closing signature is missing"));
        }
        let (mut frame, table) = start_frame(&file, frame_len)?;
        let (mut offsets, mut total) = (Vec::with_capacity(SLOTS), 0);
        for slot in 0..SLOTS {
            offsets.push(total);
            total += u64::from(u32_at(&table, 8 * slot));
        }
        // Asking for a byte too many reaches the checksum.
        let mut rest = (&mut frame).take(total + 1);
        let (found, payloads) = if total <= MAX_HELD_LEN {
            let mut held = Vec::with_capacity(total as usize + 1);
            (rest.read_to_end(&mut held)? as u64, Payloads::Held(held))
        } else {
            (io::copy(&mut rest, &mut io::sink())?, Payloads::Streamed(None))
        };
        if found != total {
            let cause = format!("its payloads do not add up to the {total} bytes in its table");
            return Err(io::Error::other(cause));
        }
        Ok(Self { path, file, frame_len, table, offsets, payloads })
    }

    pub fn held_bytes(&self) -> usize {
        match &self.payloads {
            Payloads::Held(held) => held.len(),
            // A decoder's window can be this large.
            Payloads::Streamed(_) => 128 << 20,
        }
    }

    pub fn time(&self, slot: usize) -> Option<u64> {
        let [len, seconds] = [0, 4].map(|field| u32_at(&self.table, 8 * slot + field));
        (len > 0).then_some(u64::from(seconds) * 1000)
    }

    pub fn read(&mut self, position: Position) -> Result<Option<Packed>> {
        let (_, slot) = Area::of(position);
        let len = u32_at(&self.table, 8 * slot) as usize;
        let Some(time) = self.time(slot) else { return Ok(None) };
        let bytes = self.payload(self.offsets[slot], len);
        Ok(Some(Packed {
            file: self.path.clone(),
            position,
            stamp: stamp(time),
            bytes: bytes
                .map_err(|cause| InteropError::damaged(&self.path, Some(position), cause))?,
            unpack: Ok,
        }))
    }

    fn payload(&mut self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        if len > MAX_CHUNK_LEN {
            let cause = format!("its {len} bytes are over the limit of {MAX_CHUNK_LEN}");
            return Err(io::Error::other(cause));
        }
        let cursor = match &mut self.payloads {
            Payloads::Held(held) => return Ok(held[offset as usize..][..len].to_vec()),
            Payloads::Streamed(cursor) => cursor,
        };
        let (mut frame, at) = match cursor.take().filter(|(_, at)| *at <= offset) {
            Some(cursor) => cursor,
            None => (start_frame(&self.file, self.frame_len)?.0, 0),
        };
        io::copy(&mut (&mut frame).take(offset - at), &mut io::sink())?;
        let mut payload = vec![0; len];
        frame.read_exact(&mut payload)?;
        *cursor = Some((frame, offset + len as u64));
        Ok(payload)
    }
}

/// Decompresses the table, and leaves the frame at the first payload.
fn start_frame(mut file: &File, frame_len: u64) -> io::Result<(Frame, Vec<u8>)> {
    file.seek(SeekFrom::Start(HEADER_LEN as u64))?;
    let mut frame = zstd::Decoder::new(file.try_clone()?.take(frame_len))?;
    let mut table = vec![0; TABLE_LEN];
    frame.read_exact(&mut table)?;
    Ok((frame, table))
}

pub(super) fn write(region: &NewRegion, path: &Path) -> io::Result<()> {
    let mut table = vec![[[0; 4]; 2]; SLOTS];
    for (&slot, entry) in &region.entries {
        table[slot] = [entry.len, entry.seconds()].map(u32::to_be_bytes);
    }
    let payloads: u64 = region.entries.values().map(|entry| u64::from(entry.len)).sum();

    let mut file = File::create_new(path)?;
    file.seek(SeekFrom::Start(HEADER_LEN as u64))?;
    let mut frame = zstd::Encoder::new(file, LEVEL.into())?;
    frame.include_checksum(true)?;
    frame.set_pledged_src_size(Some(TABLE_LEN as u64 + payloads))?;
    frame.write_all(table.as_flattened().as_flattened())?;
    region.entries.keys().try_for_each(|&slot| frame.write_all(&region.payload(slot)?))?;

    let mut file = frame.finish()?;
    let frame_len = len_field(file.stream_position()? as usize - HEADER_LEN)?;
    file.write_all(&SIGNATURE)?;
    file.rewind()?;
    let header: [&[u8]; 7] = [
        &SIGNATURE,
        &[1],
        &u64::from(region.newest().seconds()).to_be_bytes(),
        &[LEVEL],
        &(region.entries.len() as u16).to_be_bytes(),
        &frame_len,
        &[0; 8],
    ];
    file.write_all(&header.concat())
}
