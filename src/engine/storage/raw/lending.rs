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
//! failing. Files on a drive that is known to come and go are therefore not mapped.

use std::io;
use std::ops::Range;

use parking_lot::Mutex;

use super::{Bytes, Mapping};

/// Measuring, cutting and lending exclude each other, so no loan goes by a length from before a cut.
#[derive(Default)]
pub(in crate::engine::storage) struct Lender(Mutex<Loans>);

#[derive(Default)]
struct Loans {
    /// The file is at least this long.
    len: u64,
    /// All that was ever lent lies in here.
    lent: Option<Range<u64>>,
}

impl Loans {
    fn touch(&self, range: Range<u64>) -> bool {
        self.lent.as_ref().is_some_and(|lent| range.start < lent.end && lent.start < range.end)
    }
}

impl Lender {
    /// Takes note of the length that `len` finds the file to have.
    pub(in crate::engine::storage) fn measure(
        &self,
        len: impl FnOnce() -> io::Result<u64>,
    ) -> io::Result<u64> {
        let mut loans = self.0.lock();
        len().inspect(|&len| loans.len = loans.len.max(len))
    }

    /// Has `write` change the bytes in `range`, which no commit may have. Loans go on meanwhile.
    pub(in crate::engine::storage) fn change(
        &self,
        range: Range<u64>,
        write: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        assert!(!self.0.lock().touch(range.clone()), "a commit's bytes are never changed");
        write().and_then(|()| self.measure(|| Ok(range.end))).map(drop)
    }

    /// Has `cut` make the file `len` long.
    pub(in crate::engine::storage) fn cut(
        &self,
        len: u64,
        cut: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let mut loans = self.0.lock();
        assert!(!loans.touch(len..u64::MAX), "a commit's bytes are never cut off");
        loans.len = loans.len.min(len);
        cut()
    }

    /// The bytes in `range` of a mapping that starts at `offset` of this file.
    pub(in crate::engine::storage) fn lend(
        &self,
        mapping: &Mapping,
        offset: u64,
        range: Range<usize>,
    ) -> Option<Bytes> {
        let mut loans = self.0.lock();
        let end = offset.checked_add(range.end as u64).filter(|&end| end <= loans.len)?;
        let start = offset.saturating_add(range.start as u64);
        let lent = loans.lent.get_or_insert(start..end);
        *lent = lent.start.min(start)..lent.end.max(end);
        // SAFETY: the file has these bytes, and from now on refuses to change them.
        unsafe { mapping.published(range) }
    }
}
