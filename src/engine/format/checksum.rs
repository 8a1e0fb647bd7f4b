//! Checksums. All are xxh3-64; the short ones also bind bytes to their place.

use super::FileId;
use crate::engine::hash::xxh3_64;

#[inline]
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    xxh3_64(bytes)
}

/// The checksum of `bytes` that lie at `offset` of `file`; anywhere else it fails.
#[inline]
pub(crate) fn placed(bytes: &[u8], file: FileId, offset: u64) -> u32 {
    const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
    let sum = hash(bytes) ^ file.0 ^ offset.wrapping_mul(ODD);
    (sum ^ (sum >> 32)) as u32
}

/// Whether a stored checksum is the computed one. Fuzzers cannot guess checksums, so their
/// builds accept any, as if each had been fixed up.
#[inline]
pub(crate) fn matches<T: PartialEq>(stored: T, computed: T) -> bool {
    #[cfg(fuzzing)]
    if IGNORED.load(std::sync::atomic::Ordering::Relaxed) {
        return true;
    }
    stored == computed
}

#[cfg(fuzzing)]
pub(crate) static IGNORED: std::sync::atomic::AtomicBool =
    std::sync::atomic::AtomicBool::new(false);
