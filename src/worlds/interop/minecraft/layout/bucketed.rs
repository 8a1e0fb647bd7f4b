//! Bucketed Linear: a grid of zstd frames, each of which holds a square of chunks.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::held::{self, HeldRegion, ReadFields};
use super::linear::{self, SIGNATURE};
use super::{LEVEL, Layout, NewRegion, len_field};
use crate::engine::hash::xxh64;
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::SLOTS;

const GRIDS: [u8; 6] = [1, 2, 4, 8, 16, 32];
const BITMAP_LEN: usize = SLOTS / 8;
const TIME_LEN: usize = 8;

/// The forks that write this layout disagree on it, and reuse each other's version bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "mirror", derive(serde::Serialize, serde::Deserialize))]
pub(in crate::worlds::interop) struct Dialect {
    version: u8,
    /// Buckets along a side of the region.
    grid: u8,
    /// In Pumpkin a cell's size is the payload's, and x runs fastest. In Leaf and the other forks
    /// of Paper the size includes the time, and z runs fastest.
    is_pumpkin: bool,
}

impl Dialect {
    fn buckets(self) -> io::Result<usize> {
        match GRIDS.contains(&self.grid) {
            true => Ok(usize::from(self.grid).pow(2)),
            false => Err(io::Error::other(format!("its grid is {}", self.grid))),
        }
    }

    /// The slots of a bucket, in the order of its cells.
    fn slots(self, bucket: usize) -> impl Iterator<Item = usize> {
        let grid = usize::from(self.grid);
        let side = 32 / grid;
        (0..side * side).map(move |cell| {
            let fast = bucket % grid * side + cell % side;
            let slow = bucket / grid * side + cell / side;
            if self.is_pumpkin { fast + 32 * slow } else { slow + 32 * fast }
        })
    }

    fn size_overhead(self) -> usize {
        if self.is_pumpkin { 0 } else { TIME_LEN }
    }
}

/// Version 2 is also written with a single frame, whose stated length then fits the file.
pub(super) fn looks_like(start: &[u8], file_len: u64) -> bool {
    match start.strip_prefix(&SIGNATURE) {
        Some([2, ..]) => start.len() >= linear::HEADER_LEN && linear::stated_len(start) != file_len,
        Some([3, ..]) => true,
        _ => false,
    }
}

pub(super) fn open(path: &Path) -> Result<HeldRegion> {
    let file = held::read_file(path)?;
    let damaged = |cause| InteropError::damaged(path, None, cause);
    let (likely, frames) = read_header(&file)
        .map_err(|error| damaged(format!("its bucketed Linear header is broken ({error})")))?;
    let mut region = read_buckets(likely, &frames);
    if region.damaged_slots() > 0 {
        let other = read_buckets(Dialect { is_pumpkin: !likely.is_pumpkin, ..likely }, &frames);
        region = std::cmp::min_by_key(region, other, HeldRegion::damaged_slots);
    }
    match region.damaged_slots() {
        SLOTS => Err(damaged("none of its buckets can be read".into())),
        _ => Ok(region),
    }
}

/// The dialect that the version suggests, and each bucket's frame if that is whole.
fn read_header(file: &[u8]) -> io::Result<(Dialect, Vec<io::Result<&[u8]>>)> {
    let mut rest = held::part(file, SIGNATURE.len()..file.len())?;
    let (version, _newest, grid) = (rest.u8()?, rest.u64()?, rest.u8()?);
    let dialect = Dialect { version, grid, is_pumpkin: version == 2 };
    let _coordinates_and_bitmap = rest.array::<{ 8 + BITMAP_LEN }>()?;
    while let name_len @ 1.. = rest.u8()? {
        let _feature = (rest.payload(name_len.into())?, rest.u32()?);
    }
    let mut table = Vec::new();
    for _ in 0..dialect.buckets()? {
        let (len, _level, hash) = (rest.u32()?, rest.u8()?, rest.u64()?);
        table.push((len as usize, hash));
    }
    let mut end = 0usize;
    let frames = table.into_iter().map(|(len, hash)| {
        let start = end;
        end = end.saturating_add(len);
        match held::part(rest, start..end)? {
            frame if len == 0 || xxh64(frame, 0) == hash => Ok(frame),
            _ => Err(io::Error::other("it fails its checksum")),
        }
    });
    let frames: Vec<_> = frames.collect();
    // A length that has rotted to 0 would otherwise pass for an empty bucket.
    if frames.iter().all(Result::is_ok) && rest[end..] != SIGNATURE {
        return Err(io::Error::other("its buckets do not end at the closing signature"));
    }
    Ok((dialect, frames))
}

fn read_buckets(dialect: Dialect, frames: &[io::Result<&[u8]>]) -> HeldRegion {
    let mut region = HeldRegion::new(Layout::Bucketed(dialect));
    for (bucket, frame) in frames.iter().enumerate() {
        let read = frame.as_ref().map(|frame| read_bucket(dialect, bucket, frame, &mut region));
        if let Err(cause) | Ok(Err(cause)) = read.as_ref().map(Result::as_ref).map_err(|e| *e) {
            region.lose_bucket(dialect.slots(bucket), cause);
        }
    }
    region
}

fn read_bucket(
    dialect: Dialect,
    bucket: usize,
    frame: &[u8],
    region: &mut HeldRegion,
) -> io::Result<()> {
    if frame.is_empty() {
        return Ok(());
    }
    let mut cells = zstd::Decoder::with_buffer(frame)?;
    for slot in dialect.slots(bucket) {
        let (size, time) = (cells.u32()? as usize, cells.u64()?);
        if size > 0 {
            let len =
                size.checked_sub(dialect.size_overhead()).ok_or(io::ErrorKind::InvalidData)?;
            region.add(slot, time, cells.payload(len)?)?;
        }
    }
    cells.expect_end()
}

pub(super) fn write(region: &NewRegion, dialect: Dialect, path: &Path) -> io::Result<()> {
    let mut bitmap = [0u8; BITMAP_LEN];
    for slot in region.entries.keys() {
        bitmap[slot / 8] |= if dialect.is_pumpkin { 1 << (slot % 8) } else { 128 >> (slot % 8) };
    }
    let (mut table, mut frames) = (Vec::new(), Vec::new());
    for bucket in 0..dialect.buckets()? {
        let frame = write_bucket(region, dialect, bucket)?;
        let hash = if frame.is_empty() { 0 } else { xxh64(&frame, 0) };
        table.extend([&len_field(frame.len())?[..], &[LEVEL], &hash.to_be_bytes()].concat());
        frames.extend(frame);
    }
    let no_features = [0];
    let parts: [&[u8]; 10] = [
        &SIGNATURE,
        &[dialect.version],
        &u64::from(region.newest().seconds()).to_be_bytes(),
        &[dialect.grid],
        &region.area.coordinates().map(i32::to_be_bytes).concat(),
        &bitmap,
        &no_features,
        &table,
        &frames,
        &SIGNATURE,
    ];
    fs::write(path, parts.concat())
}

fn write_bucket(region: &NewRegion, dialect: Dialect, bucket: usize) -> io::Result<Vec<u8>> {
    // Pumpkin itself writes a frame for an empty bucket too.
    let is_empty = dialect.slots(bucket).all(|slot| !region.entries.contains_key(&slot));
    if is_empty && !dialect.is_pumpkin {
        return Ok(Vec::new());
    }
    let mut cells = zstd::Encoder::new(Vec::new(), LEVEL.into())?;
    for slot in dialect.slots(bucket) {
        let Some(entry) = region.entries.get(&slot) else {
            cells.write_all(&[0; 4 + TIME_LEN])?;
            continue;
        };
        let payload = region.payload(slot)?;
        cells.write_all(&len_field(payload.len() + dialect.size_overhead())?)?;
        cells.write_all(&u64::from(entry.seconds()).to_be_bytes())?;
        cells.write_all(&payload)?;
    }
    cells.finish()
}
