//! Parity frames. One protects the run of blocks before it: a checksum for each block says which
//! is ruined, and the XOR of the block's group brings it back.
//!
//! Block `i` of the run is in group `i % groups`, so that many neighbours can go at once.

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::{BLOCK_LEN, FileId, checksum};

const MAGIC: [u8; 8] = *b"\x89PARITY\n";
const BLOCK: usize = BLOCK_LEN as usize;
/// Blocks that one frame protects at most, which bounds the memory that it takes.
pub(crate) const MAX_BLOCKS: usize = 16 << 10;
pub(crate) const MAX_GROUPS: usize = 256;
/// Blocks in a group, unless more groups are asked for: parity costs under 1%.
const BLOCKS_PER_GROUP: usize = 128;

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct RawFrame {
    magic: [u8; 8],
    /// Of the rest of this struct and the block checksums after it.
    checksum: U32,
    start: U64,
    blocks: U32,
    groups: U32,
}

const _: () = assert!(size_of::<RawFrame>() == 28);

/// The checksums and XORs of a run of blocks.
pub(crate) struct Parity {
    pub(crate) start: u64,
    pub(crate) checksums: Vec<u32>,
    pub(crate) xors: Vec<u8>,
}

impl Parity {
    /// For a run of `blocks`, of which any `run_to_survive` neighbours may be lost.
    pub(crate) fn new(start: u64, blocks: usize, run_to_survive: usize) -> Self {
        let groups = blocks.div_ceil(BLOCKS_PER_GROUP).max(run_to_survive).clamp(1, MAX_GROUPS);
        Self::with_groups(start, groups.min(blocks.max(1)))
    }

    pub(crate) fn with_groups(start: u64, groups: usize) -> Self {
        Self { start, checksums: Vec::new(), xors: vec![0; groups * BLOCK] }
    }

    pub(crate) fn groups(&self) -> usize {
        self.xors.len() / BLOCK
    }

    pub(crate) fn end(&self) -> u64 {
        self.start + self.checksums.len() as u64 * BLOCK_LEN
    }

    /// Takes in the run's next whole blocks.
    pub(crate) fn add(&mut self, blocks: &[u8], file: FileId) {
        for block in blocks.chunks_exact(BLOCK) {
            let group = self.checksums.len() % self.groups();
            xor_into(&mut self.xors[group * BLOCK..], block);
            self.checksums.push(checksum::placed(block, file, self.end()));
        }
    }

    /// The frame, for writing at `offset`.
    pub(crate) fn encode(&self, file: FileId, offset: u64) -> Vec<u8> {
        let (blocks, groups) =
            ((self.checksums.len() as u32).into(), (self.groups() as u32).into());
        let raw =
            RawFrame { magic: MAGIC, checksum: 0.into(), start: self.start.into(), blocks, groups };
        let mut frame = raw.as_bytes().to_vec();
        frame.extend(self.checksums.iter().flat_map(|sum| sum.to_le_bytes()));
        let sum = checksum::placed(&frame[12..], file, offset);
        frame[8..12].copy_from_slice(&sum.to_le_bytes());
        frame.extend_from_slice(&self.xors);
        frame
    }

    /// The length of the frame that starts with `bytes`, if one does.
    pub(crate) fn frame_len(bytes: &[u8]) -> Option<usize> {
        let (raw, _) = RawFrame::ref_from_prefix(bytes).ok()?;
        let (blocks, groups) = (raw.blocks.get() as usize, raw.groups.get() as usize);
        let sound =
            raw.magic == MAGIC && blocks <= MAX_BLOCKS && (1..=MAX_GROUPS).contains(&groups);
        sound.then(|| size_of::<RawFrame>() + 4 * blocks + groups * BLOCK)
    }

    pub(crate) fn parse(frame: &[u8], file: FileId, offset: u64) -> Option<Self> {
        let (raw, rest) = RawFrame::ref_from_prefix(frame.get(..Self::frame_len(frame)?)?).ok()?;
        let (sums, xors) =
            <[U32]>::ref_from_prefix_with_elems(rest, raw.blocks.get() as usize).ok()?;
        let computed =
            checksum::placed(&frame[12..size_of::<RawFrame>() + size_of_val(sums)], file, offset);
        let start = raw.start.get();
        if !checksum::matches(raw.checksum.get(), computed)
            || start > offset
            || !start.is_multiple_of(BLOCK_LEN)
        {
            return None;
        }
        let parity = Self {
            start,
            checksums: sums.iter().map(|sum| sum.get()).collect(),
            xors: xors.to_vec(),
        };
        (parity.end() <= offset).then_some(parity)
    }

    /// What block `index` was, given the parity of the run as it is now and that block as it is.
    pub(crate) fn rebuild(
        &self,
        now: &Self,
        index: usize,
        mut block: Vec<u8>,
        file: FileId,
    ) -> Option<Vec<u8>> {
        let group = index % self.groups() * BLOCK;
        xor_into(&mut block, &self.xors[group..]);
        xor_into(&mut block, &now.xors[group..]);
        let offset = self.start + index as u64 * BLOCK_LEN;
        (checksum::placed(&block, file, offset) == self.checksums[index]).then_some(block)
    }
}

fn xor_into(target: &mut [u8], source: &[u8]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target ^= source);
}
