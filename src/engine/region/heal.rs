//! Checks a file's blocks against its parity frames, and rebuilds those that parity can.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Region;
use super::open::Header;
use super::reader::Reader;
use crate::engine::error::Result;
use crate::engine::format::BLOCK_LEN;
use crate::engine::format::header::HEADER_LEN;
use crate::engine::format::parity::Parity;
use crate::engine::storage::File;

/// Sound frames cover each block about once. This much work is enough for any sound file.
const WORK_PER_BYTE: u64 = 4;

#[derive(Default)]
pub(crate) struct Healing {
    /// Blocks as they should be, by offset.
    pub(crate) rebuilt: BTreeMap<u64, Vec<u8>>,
    /// Offsets of blocks that are wrong and stay so.
    pub(crate) ruined: Vec<u64>,
    /// Offsets from which parity is itself wrong or missing.
    pub(crate) unprotected: Vec<u64>,
    /// Where the last frame ends.
    pub(crate) reach: u64,
}

/// Blocks as they should be, by offset.
pub(crate) type Patches = Arc<BTreeMap<u64, Vec<u8>>>;

/// What parity can put right in one file.
#[derive(Clone, Default)]
pub(crate) struct Mending(Patches);

impl Mending {
    /// It reads the whole file.
    pub(crate) fn of(region: &Region) -> Result<Self> {
        Ok(Self(Arc::new(heal(&region.reader, &|| Ok(()))?.rebuilt)))
    }

    /// The commit that `header` gives, with its catalog put right too, and how many blocks were.
    pub(crate) fn open(file: Arc<File>, header: &Header) -> Result<(Arc<Region>, u64)> {
        let (commit, covered) = (header.slot.commit, header.slot.covered);
        let plain = Reader::plain(file.clone(), header.identity, commit.end, file.path(), None);
        let reader = plain.published(commit.end, false);
        let mending = Self(Arc::new(heal(&reader, &|| Ok(()))?.rebuilt));
        let reader = if mending.0.is_empty() { reader } else { reader.mended(&mending.0) };
        Ok((Arc::new(Region { covered, ..Region::at(reader, commit)? }), mending.blocks()))
    }

    pub(crate) fn blocks(&self) -> u64 {
        self.0.len() as u64
    }

    /// Any commit of the file, with those blocks as they should be. The file stays as it is.
    pub(crate) fn apply(&self, region: &Arc<Region>) -> Result<Arc<Region>> {
        if self.0.is_empty() {
            Ok(region.clone())
        } else {
            region.read_by(region.reader.mended(&self.0))
        }
    }
}

pub(crate) fn heal(reader: &Reader, go_on: &dyn Fn() -> Result<()>) -> Result<Healing> {
    let mut healing = Healing { reach: HEADER_LEN, ..Healing::default() };
    let (mut budget, mut run_end) = (reader.end().saturating_mul(WORK_PER_BYTE), HEADER_LEN);
    reader.unchecked_pieces(HEADER_LEN, reader.end(), |start, piece| {
        for (offset, block) in
            (start..).step_by(BLOCK_LEN as usize).zip(piece.chunks(BLOCK_LEN as usize))
        {
            let fits = |&len: &usize| len as u64 <= budget.min(reader.end() - offset);
            let Some(len) = Parity::frame_len(block).filter(fits) else { continue };
            budget -= len as u64;
            let frame = Parity::parse(&reader.unchecked_bytes(offset, len)?, reader.id(), offset);
            let Some(frame) = frame
                .filter(|frame| frame.start >= HEADER_LEN && frame.end() - frame.start <= budget)
            else {
                continue;
            };
            budget -= frame.end() - frame.start;
            // A run follows the one before it, or else that one's frame.
            if frame.start > run_end && frame.start != healing.reach / BLOCK_LEN * BLOCK_LEN {
                healing.unprotected.push(run_end);
            }
            (run_end, healing.reach) = (frame.end(), offset + len as u64);
            healing.check_run(reader, &frame, offset)?;
        }
        go_on()
    })?;
    Ok(healing)
}

impl Healing {
    fn check_run(&mut self, reader: &Reader, frame: &Parity, frame_offset: u64) -> Result<()> {
        let mut now = Parity::with_groups(frame.start, frame.groups());
        reader.unchecked_pieces(frame.start, frame.end(), |_, blocks| {
            now.add(blocks, reader.id());
            Ok(())
        })?;
        if now.checksums == frame.checksums && now.xors != frame.xors {
            self.unprotected.push(frame_offset);
        }
        for index in (0..frame.checksums.len())
            .filter(|&index| now.checksums[index] != frame.checksums[index])
        {
            let offset = frame.start + index as u64 * BLOCK_LEN;
            let block = reader.unchecked_bytes(offset, BLOCK_LEN as usize)?.into_owned();
            match frame.rebuild(&now, index, block, reader.id()) {
                Some(block) => drop(self.rebuilt.insert(offset, block)),
                None => self.ruined.push(offset),
            }
        }
        Ok(())
    }
}
