//! The bytes in a bucket: objects that never change, and one root that says which are the world.

pub(crate) mod encrypted;
pub(crate) mod manifest;
pub(crate) mod name;
pub(crate) mod page;
pub(crate) mod root;

use super::wire::{self, Fields};
use super::{Flaw, checksum};

/// Objects are fetched, checked and cached in blocks of this length.
pub(crate) const BLOCK_LEN: u64 = 16 << 10;
pub(crate) const CHECKSUM_LEN: u64 = 8;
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
    /// That of its content, without what follows each block.
    pub(crate) len: u64,
}

impl Object {
    /// In a page, the object that the page is in.
    pub(crate) const SAME: Self = Self { epoch: 0, id: 0, len: 0 };

    pub(crate) fn of(epoch: u64, content: &[u8]) -> Self {
        Self { epoch, id: checksum::hash(content), len: content.len() as u64 }
    }

    pub(crate) fn blocks(&self) -> u64 {
        self.len.div_ceil(BLOCK_LEN)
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
