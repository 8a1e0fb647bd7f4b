//! The bytes in a bucket: objects that never change, and one root that says which are the world.

pub(crate) mod manifest;
pub(crate) mod page;
pub(crate) mod root;

use std::ops::Range;

use super::wire::{self, Fields};
use super::{Flaw, checksum};

/// Objects are fetched, checked and cached in blocks of this length.
pub(crate) const BLOCK_LEN: u64 = 16 << 10;
const CHECKSUM_LEN: u64 = 8;
/// The longest chunk fits, and so does the manifest of a million files.
pub(crate) const MAX_OBJECT_LEN: u64 = 256 << 20;
/// The folder of all objects.
pub(crate) const OBJECTS: &str = "objects";

const MALFORMED: Flaw = Flaw("a part of the bucket's index is malformed");

/// Bytes that are written once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Object {
    /// The root's epoch when it was sent.
    pub(crate) epoch: u64,
    /// The hash of its content.
    pub(crate) id: u64,
    /// That of its content, without the blocks' checksums.
    pub(crate) len: u64,
}

impl Object {
    /// In a page, the object that the page is in.
    pub(crate) const SAME: Self = Self { epoch: 0, id: 0, len: 0 };

    pub(crate) fn of(epoch: u64, content: &[u8]) -> Self {
        Self { epoch, id: checksum::hash(content), len: content.len() as u64 }
    }

    pub(crate) fn name(&self) -> String {
        format!("{OBJECTS}/{}/{:016x}", self.epoch, self.id)
    }

    /// `None` for a name that no object has.
    pub(crate) fn named(name: &str, stored_len: u64) -> Option<Self> {
        let (epoch, id) = name.strip_prefix(OBJECTS)?.strip_prefix('/')?.split_once('/')?;
        let checksums = stored_len.div_ceil(BLOCK_LEN + CHECKSUM_LEN) * CHECKSUM_LEN;
        let (epoch, id) = (epoch.parse().ok()?, u64::from_str_radix(id, 16).ok()?);
        Some(Self { epoch, id, len: stored_len.saturating_sub(checksums) })
            .filter(|object| object.name() == name)
    }

    pub(crate) fn blocks(&self) -> u64 {
        self.len.div_ceil(BLOCK_LEN)
    }

    /// Where these blocks lie as stored.
    pub(crate) fn stored(&self, blocks: &Range<u64>) -> Range<u64> {
        let start = |block: u64| (block * BLOCK_LEN).min(self.len) + block * CHECKSUM_LEN;
        start(blocks.start)..start(blocks.end)
    }

    fn checksum(&self, block: u64, bytes: &[u8]) -> u64 {
        checksum::hash(bytes) ^ self.id ^ block
    }

    /// Its content as it is stored: each block, and then its checksum.
    pub(crate) fn store(&self, content: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.stored(&(0..self.blocks())).end as usize);
        for (block, bytes) in (0..).zip(content.chunks(BLOCK_LEN as usize)) {
            out.extend_from_slice(bytes);
            wire::put_u64(&mut out, self.checksum(block, bytes));
        }
        out
    }

    /// The stored blocks from `first` on, each with whether it has its checksum.
    pub(crate) fn split(self, first: u64, stored: &[u8]) -> impl Iterator<Item = (&[u8], bool)> {
        let blocks = (first..).zip(stored.chunks((BLOCK_LEN + CHECKSUM_LEN) as usize));
        blocks.map(move |(block, stored)| match stored.split_last_chunk() {
            Some((bytes, sum)) => {
                (bytes, checksum::matches(u64::from_le_bytes(*sum), self.checksum(block, bytes)))
            }
            None => (stored, false),
        })
    }

    fn encode(&self, out: &mut Vec<u8>) {
        wire::put_varint(out, self.len);
        if self.len > 0 {
            wire::put_varint(out, self.epoch);
            wire::put_u64(out, self.id);
        }
    }

    fn parse(fields: &mut Fields<'_>, same: Option<Self>) -> Result<Self, Flaw> {
        match fields.at_most(MAX_OBJECT_LEN as usize)? as u64 {
            0 => same.ok_or(MALFORMED),
            len => Ok(Self { epoch: fields.count()?, id: fields.u64()?, len }),
        }
    }
}

/// A part of a region file, which an object holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub(crate) start: u64,
    pub(crate) object: Object,
}

impl Piece {
    pub(crate) fn end(&self) -> u64 {
        self.start + self.object.len
    }

    fn encode_all(pieces: &[Self], out: &mut Vec<u8>) {
        wire::put_list(out, pieces, |out, piece| {
            wire::put_varint(out, piece.start);
            piece.object.encode(out);
        });
    }

    fn parse_all(fields: &mut Fields<'_>, same: Option<Object>) -> Result<Vec<Self>, Flaw> {
        let pieces = fields.list(|fields| -> Result<Self, Flaw> {
            Ok(Self { start: fields.count()?, object: Object::parse(fields, same)? })
        })?;
        if pieces.is_sorted_by(|a, b| a.end() <= b.start) { Ok(pieces) } else { Err(MALFORMED) }
    }
}
