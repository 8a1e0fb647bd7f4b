//! ModernUO's `.swb` step caches, version 9: peek, list, read, write, import and export.

mod error;
mod header;
mod reader;
mod record;
mod transfer;
mod writer;

pub use self::error::Error;
pub use self::header::Header;
pub use self::reader::{Reader, peek_fingerprint};
pub use self::transfer::{export, import, set_map_id};
pub use self::writer::Writer;
use super::Area;

/// The cells that a file can hold: 65,536 chunks each way from the origin.
pub const AREA: Area = Area::new([0, 0], [(1 << 20) - 1, (1 << 20) - 1]);

/// Whether a file that begins with these bytes is a `.swb`, of any version. Four are enough.
pub fn has_magic(start: &[u8]) -> bool {
    start.starts_with(&header::MAGIC)
}
