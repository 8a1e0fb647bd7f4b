//! The header: two disk blocks, each with a copy of the file's identity and one slot.

use zerocopy::little_endian::{I32, U16, U32, U64};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

use super::record::{CommitRef, RecordRef};
use super::{BLOCK_LEN, DatabaseId, FileId, LayerId, Version, checksum};
use crate::engine::position::Position;

pub(crate) const MAGIC: [u8; 8] = *b"\x89RGNST\r\n";
pub(crate) const HEADER_LEN: u64 = 2 * BLOCK_LEN;
const IDENTITY_LEN: usize = size_of::<RawIdentity>();
pub(crate) const SLOT_LEN: usize = size_of::<RawSlot>();

/// A sector after the identity, so that a torn patch cannot touch that.
const SLOT_IN_BLOCK: u64 = 512;
/// The header up to the end of its second slot; zeros follow.
pub(crate) const HEADER_USED: usize = slot_offset(1) as usize + SLOT_LEN;

pub(crate) const fn slot_offset(index: usize) -> u64 {
    index as u64 * BLOCK_LEN + SLOT_IN_BLOCK
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct RawIdentity {
    magic: [u8; 8],
    version: U16,
    role: U16,
    layer: U32,
    database: U64,
    file: U64,
    area: [I32; 3],
    reserved: [u8; 12],
    checksum: U64,
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct RawSlot {
    sequence: U64,
    end: U64,
    catalog_offset: U64,
    catalog_tag: U16,
    flags: U16,
    reserved: U32,
    tail_start: U64,
    tail_hash: U64,
    covered: U64,
    checksum: U64,
}

const _: () = assert!(size_of::<RawIdentity>() == 64 && size_of::<RawSlot>() == 64);

/// Both structs end with a checksum of what comes before it.
fn sum(raw: &(impl IntoBytes + Immutable)) -> u64 {
    checksum::hash(&raw.as_bytes()[..56])
}

/// What a region file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Single,
    Head,
    /// `area` is the lowest corner of the cube that a region of format 1 covers, and else zeros.
    Sealed {
        layer: LayerId,
        area: Position,
    },
}

/// Whose file this is. It is written once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub(crate) version: Version,
    pub(crate) role: Role,
    pub(crate) database: DatabaseId,
    pub(crate) file: FileId,
}

/// Why there is no identity, from the least to the most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NoIdentity {
    NotOurs,
    Damaged,
    Newer(u16),
}

impl Identity {
    /// The identity from whichever copy is whole.
    pub(crate) fn parse(header: &[u8]) -> Result<Self, NoIdentity> {
        Self::parse_copy(header, 0)
            .or_else(|first| Self::parse_copy(header, 1).map_err(|second| first.max(second)))
    }

    pub(crate) fn parse_copy(header: &[u8], index: usize) -> Result<Self, NoIdentity> {
        let block = header.get(index * BLOCK_LEN as usize..).unwrap_or_default();
        if !block.starts_with(&MAGIC) {
            return Err(NoIdentity::NotOurs);
        }
        let (raw, _) = RawIdentity::ref_from_prefix(block).map_err(|_| NoIdentity::Damaged)?;
        let version = match raw.version.get() {
            0 => return Err(NoIdentity::Damaged),
            number => Version::numbered(number).ok_or(NoIdentity::Newer(number))?,
        };
        if !checksum::matches(raw.checksum.get(), sum(raw)) {
            return Err(NoIdentity::Damaged);
        }
        let role = match raw.role.get() {
            0 => Role::Single,
            1 => Role::Head,
            2 => Role::Sealed { layer: LayerId(raw.layer.get()), area: raw.area.map(I32::get) },
            _ => return Err(NoIdentity::Damaged),
        };
        Ok(Self {
            version,
            role,
            database: DatabaseId(raw.database.get()),
            file: FileId(raw.file.get()),
        })
    }

    /// Whether a copy in `header` is this file's as an upgrade from format 2 may leave it: with each
    /// byte as it was before, or as it is after.
    pub(crate) fn is_within_upgrade(&self, header: &[u8], index: usize) -> bool {
        let [before, after] =
            [Version::Two, Version::CURRENT].map(|version| Self { version, ..*self }.encode());
        let copy = header.get(index * BLOCK_LEN as usize..).and_then(|it| it.get(..IDENTITY_LEN));
        let is_either = |(at, &byte): (usize, &u8)| byte == before[at] || byte == after[at];
        self.version != Version::One
            && !matches!(self.role, Role::Sealed { .. })
            && copy.is_some_and(|copy| copy.iter().enumerate().all(is_either))
    }

    pub(crate) fn encode(&self) -> [u8; IDENTITY_LEN] {
        let mut raw = RawIdentity::new_zeroed();
        raw.magic = MAGIC;
        raw.version.set(self.version as u16);
        raw.database.set(self.database.0);
        raw.file.set(self.file.0);
        match self.role {
            Role::Single => {}
            Role::Head => raw.role.set(1),
            Role::Sealed { layer, area } => {
                raw.role.set(2);
                raw.layer.set(layer.0);
                raw.area = area.map(I32::new);
            }
        }
        raw.checksum.set(sum(&raw));
        zerocopy::transmute!(raw)
    }

    /// A whole header with `slot` in both places.
    pub(crate) fn header(&self, slot: &Slot) -> Vec<u8> {
        let mut block = self.encode().to_vec();
        block.resize(SLOT_IN_BLOCK as usize, 0);
        block.extend_from_slice(&slot.encode(self.file));
        block.resize(BLOCK_LEN as usize, 0);
        block.repeat(2)
    }
}

/// Where a commit ends and where its catalog is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    /// Of two slots, the one with the higher number is newer.
    pub(crate) sequence: u64,
    pub(crate) commit: CommitRef,
    /// This is the copy that a clean close makes of a slot that it has synced.
    pub(crate) closed: bool,
    /// The bytes from here to `end` were not yet synced when the slot was written.
    pub(crate) tail_start: u64,
    pub(crate) tail_hash: u64,
    /// Parity protects the bytes before this offset.
    pub(crate) covered: u64,
}

impl Slot {
    pub(crate) fn parse(header: &[u8], index: usize, file: FileId) -> Option<Self> {
        let (raw, _) = RawSlot::ref_from_prefix(header.get(slot_offset(index) as usize..)?).ok()?;
        let slot = Self {
            sequence: raw.sequence.get(),
            commit: CommitRef {
                end: raw.end.get(),
                catalog: RecordRef { offset: raw.catalog_offset.get(), tag: raw.catalog_tag.get() },
            },
            closed: raw.flags.get() & 1 != 0,
            tail_start: raw.tail_start.get(),
            tail_hash: raw.tail_hash.get(),
            covered: raw.covered.get(),
        };
        let inside = HEADER_LEN..=slot.commit.end;
        let sound = slot.commit.end <= crate::limits::MAX_FILE_LEN
            && slot.sequence < 1 << 63
            && inside.contains(&slot.tail_start)
            && inside.contains(&slot.covered)
            && slot.covered.is_multiple_of(BLOCK_LEN);
        (sound && checksum::matches(raw.checksum.get(), sum(raw) ^ file.0)).then_some(slot)
    }

    pub(crate) fn encode(&self, file: FileId) -> [u8; SLOT_LEN] {
        let mut raw = RawSlot {
            sequence: self.sequence.into(),
            end: self.commit.end.into(),
            catalog_offset: self.commit.catalog.offset.into(),
            catalog_tag: self.commit.catalog.tag.into(),
            flags: u16::from(self.closed).into(),
            reserved: 0.into(),
            tail_start: self.tail_start.into(),
            tail_hash: self.tail_hash.into(),
            covered: self.covered.into(),
            checksum: 0.into(),
        };
        raw.checksum.set(sum(&raw) ^ file.0);
        zerocopy::transmute!(raw)
    }

    /// A slot for a commit that is known to be on disk.
    pub(crate) fn synced(sequence: u64, commit: CommitRef, covered: u64) -> Self {
        Self {
            sequence,
            commit,
            closed: false,
            tail_start: commit.end,
            tail_hash: checksum::hash(&[]),
            covered,
        }
    }
}
