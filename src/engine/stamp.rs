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
}

impl Stamp {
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

    /// Version and flags as the index stores them.
    pub(crate) fn schema(&self) -> u32 {
        u32::from(self.version) | u32::from(self.flags) << 16
    }

    pub(crate) fn from_parts(schema: u32, time: u64) -> Self {
        Self { time, version: schema as u16, flags: (schema >> 16) as u16 }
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
