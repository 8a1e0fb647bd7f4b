//! The bytes of a region file, as `docs/format.md` describes them.
//!
//! Everything here is a layout or a pure function over `&[u8]`. No input makes one panic.

pub(crate) mod catalog;
pub(crate) mod checksum;
pub(crate) mod header;
pub(crate) mod key;
pub(crate) mod node;
pub(crate) mod parity;
pub(crate) mod record;
pub(crate) mod span;
mod wire;

/// The unit in which disks lose data, and in which parity brings it back.
pub(crate) const BLOCK_LEN: u64 = 4096;

/// Why some bytes are not what they should be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Flaw(pub(crate) &'static str);

/// Shared by all files of a database and by its backups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DatabaseId(pub(crate) u64);

/// Drawn at random for each region file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct FileId(pub(crate) u64);

/// Never given twice in one database, so a dropped layer's data cannot pass for a new one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct LayerId(pub(crate) u32);

impl LayerId {
    /// The layer whose keys are names.
    pub(crate) const VALUES: Self = Self(0);
}
