//! What a chunk carries besides its bytes.

use std::time::{SystemTime, UNIX_EPOCH};

/// A chunk's schema version, flags and time of change. They are yours to set; only [pruning by
/// age](crate::Prune::older_than) and [capped caches](crate::LayerOptions::disk_cap) look at the
/// time.
///
/// ```
/// let stamp = regionstore::Stamp::new().with_version(2).with_flags(0b1);
/// assert_eq!((stamp.version(), stamp.flags()), (2, 1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    time: u64,
    version: u16,
    flags: u16,
    /// A hash of the shape of the type that the bytes were made from, or 0. Users get stamps without
    /// it, so that it never vouches for other bytes.
    shape: u32,
}

impl Stamp {
    /// It has 24 bits, so that a whole schema fits a varint of 8 bytes.
    pub(crate) const MAX_SHAPE: u32 = (1 << 24) - 1;

    /// Version 0, no flags, the present time.
    #[must_use]
    pub fn new() -> Self {
        Self::from_parts(0, now())
    }

    /// Sets the schema version.
    #[must_use]
    pub fn with_version(self, version: u16) -> Self {
        Self { version, ..self }
    }

    /// Sets the flags.
    #[must_use]
    pub fn with_flags(self, flags: u16) -> Self {
        Self { flags, ..self }
    }

    /// Sets the time of change, in milliseconds since the Unix epoch.
    #[must_use]
    pub fn with_time(self, time: u64) -> Self {
        Self { time, ..self }
    }

    /// The schema version.
    pub fn version(&self) -> u16 {
        self.version
    }

    /// The flags.
    pub fn flags(&self) -> u16 {
        self.flags
    }

    /// The time of change, in milliseconds since the Unix epoch.
    pub fn time(&self) -> u64 {
        self.time
    }

    pub(crate) fn shape(&self) -> u32 {
        self.shape
    }

    pub(crate) fn with_shape(self, shape: u32) -> Self {
        Self { shape: shape & Self::MAX_SHAPE, ..self }
    }

    /// As a user sees it.
    pub(crate) fn public(self) -> Self {
        self.with_shape(0)
    }

    /// What tells two chunks with the same bytes apart, besides their time.
    pub(super) fn version_and_flags(&self) -> u32 {
        u32::from(self.version) | u32::from(self.flags) << 16
    }

    /// All but the time, as it is stored.
    pub(crate) fn schema(&self) -> u64 {
        u64::from(self.version_and_flags()) | u64::from(self.shape) << 32
    }

    pub(super) fn from_parts(schema: u64, time: u64) -> Self {
        let plain = Self { time, version: schema as u16, flags: (schema >> 16) as u16, shape: 0 };
        plain.with_shape((schema >> 32) as u32)
    }
}

impl Default for Stamp {
    fn default() -> Self {
        Self::new()
    }
}

pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}
