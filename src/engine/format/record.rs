//! Records: a checksum, lengths, an owner and a payload.
//!
//! Reads never look at the owner. It lets repair place a record whose index is gone.

use super::key::Key;
use super::wire::{self, Fields};
use super::{FileId, Flaw, LayerId, checksum};
use crate::limits::{CHUNK_ALIGN, MAX_CHUNK_LEN, MAX_NAME_LEN};

/// The fields up to the owner fit in this many bytes.
pub(crate) const MAX_FIXED_LEN: usize = 16;
const MAX_OWNER_LEN: usize = MAX_NAME_LEN + 16;
pub(crate) const MAX_HEADER_LEN: usize = MAX_FIXED_LEN + MAX_OWNER_LEN;
const MARK: u8 = 0xD0;
pub(crate) const PATCH_METHOD: u8 = 1;
/// A record of history holds a whole chunk and a little more.
pub(crate) const MAX_PAYLOAD_LEN: usize = MAX_CHUNK_LEN + (1 << 20);
/// What an index entry says that points to a record of an older version, or to none.
pub(crate) const LOST: Flaw = Flaw("its record was found ruined when it was sealed");
/// zstd's densest block spends 4 bytes on 128 KiB.
const MAX_RATIO: usize = 32 << 10;

/// Where a record is. The tag is the low half of its checksum, so no other record there will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RecordRef {
    pub(crate) offset: u64,
    pub(crate) tag: u16,
}

impl RecordRef {
    /// For a chunk that is lost, and has no older version either.
    pub(crate) const NOWHERE: Self = Self { offset: 0, tag: 0 };

    /// A lost chunk's entry points to its last readable version with every bit of the tag
    /// flipped, so that reads fail and repair still finds it. This goes both ways.
    pub(crate) fn flipped(self) -> Self {
        Self { tag: !self.tag, ..self }
    }

    pub(crate) fn encode(self, out: &mut Vec<u8>) {
        wire::put_varint(out, self.offset);
        out.extend_from_slice(&self.tag.to_le_bytes());
    }

    pub(crate) fn parse(fields: &mut Fields<'_>) -> Result<Self, Flaw> {
        Ok(Self { offset: fields.varint()?, tag: u16::from_le_bytes(fields.array()?) })
    }

    pub(crate) fn encode_if(at: Option<Self>, out: &mut Vec<u8>) {
        match at {
            Some(at) => at.encode(out),
            None => out.push(0),
        }
    }

    pub(crate) fn parse_if(fields: &mut Fields<'_>) -> Result<Option<Self>, Flaw> {
        match fields.0.first() {
            Some(0) => fields.take(1).map(|_| None),
            _ => Self::parse(fields).map(Some),
        }
    }
}

/// A commit of a file: where it ends, and its catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CommitRef {
    pub(crate) end: u64,
    pub(crate) catalog: RecordRef,
}

impl CommitRef {
    pub(crate) fn encode_if(commit: Option<Self>, out: &mut Vec<u8>) {
        wire::put_varint(out, commit.map_or(0, |commit| commit.end));
        if let Some(commit) = commit {
            commit.catalog.encode(out);
        }
    }

    pub(crate) fn parse_if(fields: &mut Fields<'_>) -> Result<Option<Self>, Flaw> {
        let end = fields.count()?;
        (end != 0).then(|| Ok(Self { end, catalog: RecordRef::parse(fields)? })).transpose()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Raw,
    Zstd,
    ZstdWithDictionary,
    /// A byte after the mark names the method. The codec says which ones this release knows.
    ByMethod(u8),
}

impl Encoding {
    pub(crate) const PATCH: Self = Self::ByMethod(PATCH_METHOD);

    /// Its two bits of the mark.
    fn number(self) -> u8 {
        match self {
            Self::Raw => 0,
            Self::Zstd => 1,
            Self::ZstdWithDictionary => 2,
            Self::ByMethod(_) => 3,
        }
    }
}

/// What a record was first written for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Chunk {
        layer: LayerId,
        key: Key,
        schema: u64,
    },
    Catalog,
    Dictionary(LayerId),
    /// Anything else that a head keeps of its folder: listings, ledger, annex and lineage.
    Bookkeeping,
}

impl Owner {
    fn kind(&self) -> u8 {
        match self {
            Self::Chunk { .. } => 0,
            Self::Catalog => 1,
            Self::Dictionary(_) => 2,
            Self::Bookkeeping => 3,
        }
    }

    fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Chunk { layer, key, schema } => {
                wire::put_varint(out, layer.0.into());
                if layer.has_names() {
                    wire::put_bytes(out, key.name().as_bytes());
                } else {
                    key.position().into_iter().for_each(|c| wire::put_signed(out, c));
                }
                if *schema != 0 {
                    wire::put_varint(out, *schema);
                }
            }
            Self::Dictionary(layer) => wire::put_varint(out, layer.0.into()),
            Self::Catalog | Self::Bookkeeping => {}
        }
    }
}

/// The fields of a record before its owner. Offsets count from the record's start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RecordHeader {
    checksum: u32,
    owner_kind: u8,
    owner_start: usize,
    pub(crate) encoding: Encoding,
    pub(crate) raw_len: usize,
    pub(crate) payload_start: usize,
    pub(crate) len: usize,
}

impl RecordHeader {
    #[inline(always)]
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Flaw> {
        const NO_RECORD: Flaw = Flaw("a record's header is malformed");
        let mut fields = Fields(bytes);
        let checksum = u32::from_le_bytes(fields.array()?);
        let [mark] = fields.array()?;
        let encoding = match (mark & 0xF3) ^ MARK {
            0 => Encoding::Raw,
            1 => Encoding::Zstd,
            2 => Encoding::ZstdWithDictionary,
            3 => fields.array().map(|[method]| Encoding::ByMethod(method))?,
            _ => return Err(NO_RECORD),
        };
        let stored_len = fields.at_most(MAX_PAYLOAD_LEN)?;
        let raw_len = match encoding {
            Encoding::Raw => stored_len,
            Encoding::ByMethod(_) => fields.at_most(MAX_PAYLOAD_LEN)?,
            _ => fields.at_most(MAX_PAYLOAD_LEN.min(stored_len.saturating_mul(MAX_RATIO)))?,
        };
        let owner_len = fields.at_most(MAX_OWNER_LEN)?;
        let owner_start = bytes.len() - fields.0.len();
        let payload_start = owner_start + owner_len;
        let len = payload_start + stored_len;
        Ok(Self {
            checksum,
            owner_kind: mark >> 2 & 3,
            owner_start,
            encoding,
            raw_len,
            payload_start,
            len,
        })
    }

    pub(crate) fn checksum(&self) -> u32 {
        self.checksum
    }

    pub(crate) fn tag(&self) -> u16 {
        self.checksum as u16
    }

    /// Checks the record's whole `bytes` against its checksum and the reference to it.
    #[inline(always)]
    pub(crate) fn check(&self, bytes: &[u8], file: FileId, at: RecordRef) -> Result<(), Flaw> {
        let computed = checksum::placed(bytes.get(4..).unwrap_or_default(), file, at.offset);
        if checksum::matches((self.checksum, at.tag), (computed, computed as u16)) {
            Ok(())
        } else if (self.checksum, !at.tag) == (computed, computed as u16) {
            Err(LOST)
        } else {
            Err(Flaw("a record fails its checksum"))
        }
    }

    /// The layer of a chunk's record, by the id that its own file gives it.
    #[inline]
    pub(crate) fn layer(&self, bytes: &[u8]) -> Option<LayerId> {
        let owner = bytes.get(self.owner_start..self.payload_start)?;
        Fields(owner).u32().ok().map(LayerId)
    }

    pub(crate) fn owner(&self, bytes: &[u8]) -> Result<Owner, Flaw> {
        const MALFORMED: Flaw = Flaw("a record's owner is malformed");
        let mut fields = Fields(bytes.get(self.owner_start..self.payload_start).ok_or(MALFORMED)?);
        let owner = match self.owner_kind {
            0 => {
                let layer = LayerId(fields.u32()?);
                let key = if layer.has_names() {
                    Key::of_name(fields.name()?)
                } else {
                    Key::of_position([fields.signed()?, fields.signed()?, fields.signed()?])
                };
                let schema = if fields.0.is_empty() { 0 } else { fields.varint()? };
                Owner::Chunk { layer, key, schema }
            }
            1 => Owner::Catalog,
            2 => Owner::Dictionary(LayerId(fields.u32()?)),
            _ => Owner::Bookkeeping,
        };
        if fields.0.is_empty() { Ok(owner) } else { Err(MALFORMED) }
    }
}

/// A payload in the form that it has on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Payload<'a> {
    pub(crate) encoding: Encoding,
    pub(crate) raw_len: usize,
    pub(crate) bytes: &'a [u8],
}

impl<'a> Payload<'a> {
    pub(crate) fn raw(bytes: &'a [u8]) -> Self {
        Self { encoding: Encoding::Raw, raw_len: bytes.len(), bytes }
    }

    pub(crate) fn patch(bytes: &'a [u8], raw_len: usize) -> Self {
        Self { encoding: Encoding::PATCH, raw_len, bytes }
    }
}

/// Adds a record to `out`, whose first byte lies at `base` in the file. With `aligned`, zeros go
/// before it so that the payload can be cast where it lies.
pub(crate) fn encode(
    out: &mut Vec<u8>,
    (file, base): (FileId, u64),
    owner: &Owner,
    payload: Payload<'_>,
    aligned: bool,
) -> RecordRef {
    let mut start = out.len();
    out.extend_from_slice(&[0, 0, 0, 0, MARK | owner.kind() << 2 | payload.encoding.number()]);
    if let Encoding::ByMethod(method) = payload.encoding {
        out.push(method);
    }
    wire::put_varint(out, payload.bytes.len() as u64);
    if payload.encoding != Encoding::Raw {
        wire::put_varint(out, payload.raw_len as u64);
    }
    let owner_start = out.len();
    owner.encode(out);
    let owner_end = out.len();
    wire::put_varint(out, (owner_end - owner_start) as u64);
    out[owner_start..].rotate_left(owner_end - owner_start);
    if aligned {
        let padding = (base as usize).wrapping_add(out.len()).wrapping_neg() % CHUNK_ALIGN;
        out.resize(out.len() + padding, 0);
        out[start..].rotate_right(padding);
        start += padding;
    }
    out.extend_from_slice(payload.bytes);
    let offset = base + start as u64;
    let sum = checksum::placed(&out[start + 4..], file, offset);
    out[start..start + 4].copy_from_slice(&sum.to_le_bytes());
    RecordRef { offset, tag: sum as u16 }
}
