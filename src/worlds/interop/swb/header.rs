//! The 40 bytes that begin a `.swb` file.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::interop::error::InteropError;

pub(super) const MAGIC: [u8; 4] = 0x4257_5300_u32.to_le_bytes();
const VERSION: u32 = 9;
pub(super) const HEADER_LEN: usize = 40;
/// The fingerprint ends here.
pub(super) const PEEK_LEN: usize = 20;
const TICKS_AT_UNIX_EPOCH: u64 = 621_355_968_000_000_000;

/// What a `.swb` file says of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Header {
    /// The game's number for the map.
    pub map_id: u32,
    /// The fingerprint of the files that the map was baked from.
    pub fingerprint: u64,
    /// The time of the bake, in .NET ticks: 100 ns since the year 1.
    pub bake_ticks: u64,
}

impl Header {
    /// For a map baked now, from sources that have this fingerprint.
    pub fn new(map_id: u32, fingerprint: u64) -> Self {
        let ticks =
            SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() / 100);
        Self { map_id, fingerprint, bake_ticks: TICKS_AT_UNIX_EPOCH.saturating_add(ticks as u64) }
    }

    /// The time of the bake in Unix milliseconds, or 0 if it lies before 1970.
    pub(super) fn bake_time(&self) -> u64 {
        self.bake_ticks.saturating_sub(TICKS_AT_UNIX_EPOCH) / 10_000
    }
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(super) struct RawHeader {
    magic: [u8; 4],
    version: U32,
    map_id: U32,
    fingerprint: U64,
    bake_ticks: U64,
    pub count: U32,
    pub index_offset: U64,
}

const _: () = assert!(size_of::<RawHeader>() == HEADER_LEN);

impl RawHeader {
    pub fn new(header: Header, count: u32, index_offset: u64) -> Self {
        Self {
            magic: MAGIC,
            version: VERSION.into(),
            map_id: header.map_id.into(),
            fingerprint: header.fingerprint.into(),
            bake_ticks: header.bake_ticks.into(),
            count: count.into(),
            index_offset: index_offset.into(),
        }
    }

    /// Parses the start of a file, which must have `needed` bytes. Fields after those may be 0.
    pub fn parse(path: &Path, start: &[u8], needed: usize) -> Result<Self, InteropError> {
        let mut bytes = [0; HEADER_LEN];
        bytes.iter_mut().zip(start).for_each(|(byte, read)| *byte = *read);
        let raw: Self = zerocopy::transmute!(bytes);
        if start.iter().zip(MAGIC).any(|(&byte, magic)| byte != magic) {
            Err(InteropError::unknown_format(path, "a .swb step cache"))
        } else if start.len() >= 8 && raw.version != VERSION {
            Err(InteropError::Unsupported {
                path: path.into(),
                what: format!(".swb version {}", raw.version),
                advice: format!("bake it again as version {VERSION}"),
            })
        } else if start.len() < needed {
            Err(InteropError::damaged(
                path,
                None,
                format!("the header is cut short at {} bytes", start.len()),
            ))
        } else {
            Ok(raw)
        }
    }

    pub fn header(&self) -> Header {
        Header {
            map_id: self.map_id.get(),
            fingerprint: self.fingerprint.get(),
            bake_ticks: self.bake_ticks.get(),
        }
    }
}
