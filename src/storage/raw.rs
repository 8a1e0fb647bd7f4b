//! All of the crate's `unsafe`: shared byte handles, mappings, and the choice of instructions.
//!
//! # Why mapping is sound
//! A slice of a mapping must not change or vanish while it is alive. Slices only ever cover
//! published bytes: those of a commit, past the header. The writer appends after them, cuts a
//! file only back to their end, and replaces or deletes files by name, which leaves a mapping
//! whole. Slots do change, so they are copied out with plain reads and never looked at here.
//! What we cannot rule out is another program changing or truncating the file, or the device
//! failing; `Options::mapped(false)` is for those places.

#![allow(unsafe_code)]

use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::Arc;

use memmap2::{MmapOptions, MmapRaw};

/// Bytes that keep their owner alive, and are cheap to clone and to narrow.
#[derive(Clone)]
pub(crate) struct Bytes {
    slice: NonNull<[u8]>,
    _owner: Arc<dyn Send + Sync>,
}

// SAFETY: this is a `&[u8]` beside an owner that is itself `Send + Sync`.
unsafe impl Send for Bytes {}
// SAFETY: as for `Send`.
unsafe impl Sync for Bytes {}

impl Bytes {
    pub(crate) fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        // Borrowed only once it is in the `Arc`, where it never moves and is never lent mutably.
        let owner = Arc::new(owner);
        Self { slice: NonNull::from((*owner).as_ref()), _owner: owner }
    }

    /// The same bytes under a reference count of their own, which clones of `self` do not touch.
    pub(crate) fn with_own_count(&self) -> Self {
        // Padded, so that two such counts seldom share a cache line.
        Self { slice: self.slice, _owner: Arc::new((self._owner.clone(), [0u8; 24])) }
    }

    /// Panics if `range` is not inside, as slicing does.
    #[inline]
    pub(crate) fn narrowed(mut self, range: Range<usize>) -> Self {
        self.slice = NonNull::from(&self[range]);
        self
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the slice came from a shared borrow of the owner, or is published bytes of its
        // mapping, and the owner lives as long as `self`.
        unsafe { self.slice.as_ref() }
    }
}

/// A read-only mapping. It may reach past the end of its file, so that commits need no new one.
#[derive(Clone)]
pub(crate) struct Mapping(Arc<MmapRaw>);

impl Mapping {
    pub(super) fn new(file: &std::fs::File, offset: u64, capacity: usize) -> std::io::Result<Self> {
        Ok(Self(Arc::new(MmapOptions::new().offset(offset).len(capacity).map_raw_read_only(file)?)))
    }

    pub(crate) fn capacity(&self) -> usize {
        self.0.len()
    }

    /// The bytes in `range`, which the caller knows to be published.
    pub(crate) fn published(&self, range: Range<usize>) -> Option<Bytes> {
        if range.start > range.end || range.end > self.capacity() {
            return None;
        }
        let start = NonNull::new(self.0.as_ptr().cast_mut().wrapping_add(range.start))?;
        Some(Bytes {
            slice: NonNull::slice_from_raw_parts(start, range.len()),
            _owner: self.0.clone(),
        })
    }
}

/// A plain `fsync`, which the standard library does not offer on Apple's systems.
#[cfg(target_vendor = "apple")]
pub(super) fn plain_fsync(file: &std::fs::File) -> std::io::Result<()> {
    // SAFETY: the descriptor is open for as long as `file` is borrowed.
    let status = unsafe { libc::fsync(std::os::fd::AsRawFd::as_raw_fd(file)) };
    if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

/// Runs `work` compiled for the processor's own bit counting, which a default x86-64 build may
/// not assume. `work` must be `#[inline(always)]` all the way down to profit.
#[inline(always)]
pub(crate) fn with_popcount<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(all(target_arch = "x86_64", not(target_feature = "popcnt")))]
    {
        #[target_feature(enable = "popcnt")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if std::arch::is_x86_feature_detected!("popcnt") {
            // SAFETY: the processor has just said that it has the instruction.
            return unsafe { run(work) };
        }
    }
    work()
}
