//! Luminol's `.b_linear`. Version 2 is one zstd frame of all slots, and version 3 has 16 frames of
//! 64 slots each. A slot is a length, 0 if it is empty, and then the payload's length, its time in
//! milliseconds, its xxh32 and the payload.

use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use super::held::{self, HeldRegion, ReadFields};
use super::{LEVEL, Layout, NewRegion, len_field};
use crate::engine::hash::xxh32;
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::SLOTS;

pub(super) const SIGNATURE: [u8; 8] = (-0x2008_1225_0269_i64).to_be_bytes();
/// Version 3 states its seed, and this is the one that servers use.
const SEED: u32 = 0x0721;
const SLOT_HEADER_LEN: usize = 16;
const BUCKETS: usize = 16;

pub(super) fn open(path: &Path) -> Result<HeldRegion> {
    let file = held::read_file(path)?;
    let unsupported = |what| InteropError::Unsupported {
        path: path.into(),
        what,
        advice: "convert the world to Anvil, with Luminol's region_converter".into(),
    };
    let region = match file.strip_prefix(&SIGNATURE) {
        Some([2, rest @ ..]) => read_version_2(rest),
        Some([3, rest @ ..]) => read_version_3(rest, &file),
        Some([version, ..]) => return Err(unsupported(format!(".b_linear version {version}"))),
        _ => return Err(unsupported("a .b_linear file without Luminol's signature".into())),
    };
    region.map_err(|error| InteropError::damaged(path, None, error))
}

fn read_version_2(mut rest: &[u8]) -> io::Result<HeldRegion> {
    let (_newest, _level) = (rest.u64()?, rest.u8()?);
    let mut region = HeldRegion::new(Layout::BLinear2);
    read_slots(rest, 0..SLOTS, SEED, &mut region).map(|()| region)
}

fn read_version_3(mut rest: &[u8], file: &[u8]) -> io::Result<HeldRegion> {
    let (_level, seed) = (rest.u8()?, rest.u32()?);
    let mut region = HeldRegion::new(Layout::BLinear3);
    for slots in buckets() {
        let offset = usize::try_from(rest.u64()?).unwrap_or(usize::MAX);
        let mut read = || {
            let mut bucket = held::part(file, offset..file.len())?;
            let (_content_len, frame_len) = (bucket.u32()?, bucket.u32()?);
            read_slots(held::part(bucket, 0..frame_len as usize)?, slots.clone(), seed, &mut region)
        };
        if offset != 0
            && let Err(cause) = read()
        {
            region.lose_bucket(slots, &cause);
        }
    }
    Ok(region)
}

fn buckets() -> impl Iterator<Item = Range<usize>> {
    (0..BUCKETS).map(|bucket| bucket * SLOTS / BUCKETS..(bucket + 1) * SLOTS / BUCKETS)
}

fn read_slots(
    frame: &[u8],
    slots: Range<usize>,
    seed: u32,
    region: &mut HeldRegion,
) -> io::Result<()> {
    let mut content = zstd::Decoder::with_buffer(frame)?;
    for slot in slots {
        let size = content.u32()? as usize;
        if size == 0 {
            continue;
        }
        let (len, time, hash) = (content.u32()? as usize, content.u64()?, content.u32()?);
        if size.checked_sub(SLOT_HEADER_LEN) != Some(len) {
            return Err(io::Error::other("a chunk's two lengths disagree"));
        }
        match content.payload(len)? {
            payload if xxh32(&payload, seed) == hash => {
                region.add(slot, time, payload)?;
            }
            _ => region.mark_damaged([slot], "it fails its checksum"),
        }
    }
    content.expect_end()
}

pub(super) fn write_version_2(region: &NewRegion, path: &Path) -> io::Result<()> {
    let (newest, frame) = (region.newest().time.to_be_bytes(), write_slots(region, 0..SLOTS)?);
    fs::write(path, [&SIGNATURE[..], &[2], &newest, &[LEVEL], &frame].concat())
}

pub(super) fn write_version_3(region: &NewRegion, path: &Path) -> io::Result<()> {
    let mut file = [&SIGNATURE[..], &[3, LEVEL], &SEED.to_be_bytes()].concat();
    let table_at = file.len();
    file.resize(table_at + 8 * BUCKETS, 0);
    for (bucket, slots) in buckets().enumerate() {
        let entries = region.entries.range(slots.clone());
        let chunks_len: usize = entries.map(|(_, it)| SLOT_HEADER_LEN + it.len as usize).sum();
        if chunks_len > 0 {
            let offset = (file.len() as u64).to_be_bytes();
            file[table_at + 8 * bucket..][..8].copy_from_slice(&offset);
            file.extend(len_field(4 * slots.len() + chunks_len)?);
            let frame = write_slots(region, slots)?;
            file.extend(len_field(frame.len())?);
            file.extend(frame);
        }
    }
    fs::write(path, file)
}

fn write_slots(region: &NewRegion, slots: Range<usize>) -> io::Result<Vec<u8>> {
    let mut content = zstd::Encoder::new(Vec::new(), LEVEL.into())?;
    for slot in slots {
        let Some(entry) = region.entries.get(&slot) else {
            content.write_all(&[0; 4])?;
            continue;
        };
        let payload = region.payload(slot)?;
        content.write_all(&len_field(SLOT_HEADER_LEN + payload.len())?)?;
        content.write_all(&len_field(payload.len())?)?;
        content.write_all(&entry.time.to_be_bytes())?;
        content.write_all(&xxh32(&payload, SEED).to_be_bytes())?;
        content.write_all(&payload)?;
    }
    content.finish()
}
