//! Hands out slices of a file's mappings, and keeps the file from changing under them.
//!
//! # Why mapping is sound
//! A slice of a mapping must not change or vanish while it is alive. Each open file has one
//! [`Lender`], which lends only bytes that the file is known to have, and afterwards refuses every
//! write or cut that would touch them. Other openings of the file keep to the same rule, since
//! only the bytes of a commit are lent: a writer appends after them, and replaces or deletes files
//! by name, which leaves a mapping whole. Slots do change, so they are never lent.
//!
//! What we cannot rule out is another program changing or truncating the file, or the device
//! failing; `Options::mapped(false)` is for those places.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::{Bytes, Mapping};

pub(in crate::engine::storage) struct Lender {
    /// The file is at least this long.
    len: AtomicU64,
    /// All that was ever lent lies between these.
    start: AtomicU64,
    end: AtomicU64,
}

impl Default for Lender {
    fn default() -> Self {
        Self { len: AtomicU64::new(0), start: AtomicU64::new(u64::MAX), end: AtomicU64::new(0) }
    }
}

impl Lender {
    /// Notes that the file has been seen to reach `len`.
    pub(in crate::engine::storage) fn reaches(&self, len: u64) {
        self.len.fetch_max(len, SeqCst);
    }

    /// Whether the bytes in `range` may be changed.
    pub(in crate::engine::storage) fn allows_change(&self, range: Range<u64>) -> bool {
        range.end <= self.start.load(SeqCst) || range.start >= self.end.load(SeqCst)
    }

    /// Whether the file may be cut to `len`. If so, nothing past that is lent from now on.
    pub(in crate::engine::storage) fn allows_cut(&self, len: u64) -> bool {
        self.len.fetch_min(len, SeqCst);
        self.allows_change(len..u64::MAX)
    }

    /// The bytes in `range` of a mapping that starts at `offset` of this file.
    pub(in crate::engine::storage) fn lend(
        &self,
        mapping: &Mapping,
        offset: u64,
        range: Range<usize>,
    ) -> Option<Bytes> {
        let end =
            offset.checked_add(range.end as u64).filter(|&end| end <= self.len.load(SeqCst))?;
        self.start.fetch_min(offset.saturating_add(range.start as u64), SeqCst);
        self.end.fetch_max(end, SeqCst);
        // SAFETY: the file has these bytes, and from now on refuses to change them.
        unsafe { mapping.published(range) }
    }
}
