//! Mapped files, and how far the system reads ahead in them.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use memmap2::{MmapOptions, MmapRaw};

use super::Bytes;

/// Enough for opening and a few chunks. Whoever reads more is likely to want their neighbours.
const NARROW_READS: u32 = 32;
/// A shorter read takes too few faults to be worth a system call.
const LEAST_FETCH_LEN: usize = 8 << 10;

/// Mappings take no more than one part in this many of the address space, since a program that
/// runs out of it for its heap aborts.
const SHARE_OF_ADDRESS_SPACE: u64 = 4;
/// So little fits under any limit, which saves asking for it.
const ALWAYS_FITS: u64 = 32 << 20;

/// The bytes that all databases of the process have mapped.
static MAPPED: AtomicU64 = AtomicU64::new(0);

/// Address space that counts towards [`MAPPED`] until it is dropped.
struct Reserved(u64);

impl Reserved {
    fn new(len: u64) -> Option<Self> {
        let (total, reserved) = (MAPPED.fetch_add(len, Relaxed).saturating_add(len), Self(len));
        (total <= ALWAYS_FITS || total <= super::address_space() / SHARE_OF_ADDRESS_SPACE)
            .then_some(reserved)
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        MAPPED.fetch_sub(self.0, Relaxed);
    }
}

/// A read-only mapping. It may reach past the end of its file, so that commits need no new one.
#[derive(Clone)]
pub(crate) struct Mapping(Arc<Mapped>);

struct Mapped {
    memory: MmapRaw,
    /// Reads until the system may read ahead again.
    narrow_reads: AtomicU32,
    _reserved: Reserved,
}

enum Advice {
    Narrow,
    ReadAhead,
    Fetch,
}

impl Mapping {
    pub(in crate::engine::storage) fn new(
        file: &std::fs::File,
        offset: u64,
        capacity: usize,
    ) -> std::io::Result<Self> {
        let _reserved = Reserved::new(capacity as u64).ok_or(std::io::ErrorKind::OutOfMemory)?;
        let memory = MmapOptions::new().offset(offset).len(capacity).map_raw_read_only(file)?;
        Ok(Self(Arc::new(Mapped { memory, narrow_reads: AtomicU32::new(0), _reserved })))
    }

    /// Memory of the process's own, which stands in for a mapping on the simulated disk.
    #[cfg(test)]
    pub(in crate::engine::storage) fn holding(bytes: &[u8]) -> Option<Self> {
        let mut memory = memmap2::MmapMut::map_anon(bytes.len()).ok()?;
        memory.copy_from_slice(bytes);
        let (narrow_reads, _reserved) = (AtomicU32::new(0), Reserved(0));
        Some(Self(Arc::new(Mapped { memory: memory.into(), narrow_reads, _reserved })))
    }

    pub(crate) fn capacity(&self) -> usize {
        self.0.memory.len()
    }

    /// The bytes in `range`, if the mapping reaches that far.
    ///
    /// # Safety
    /// The file must have those bytes, and they must not change or be cut off while the result or
    /// a clone of it lives.
    pub(super) unsafe fn published(&self, range: Range<usize>) -> Option<Bytes> {
        if range.start > range.end || range.end > self.capacity() {
            return None;
        }
        let start = NonNull::new(self.0.memory.as_ptr().cast_mut().wrapping_add(range.start))?;
        Some(Bytes {
            slice: NonNull::slice_from_raw_parts(start, range.len()),
            _owner: self.0.clone(),
        })
    }

    /// Makes the first reads fetch only their own pages from a cold disk, and not the hundreds
    /// around each. All reads must then be announced by [`will_read`](Self::will_read).
    pub(crate) fn start_narrow(&self) {
        self.advise(Advice::Narrow, 0..self.capacity());
        self.0.narrow_reads.store(NARROW_READS, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn will_read(&self, start: usize, len: usize) {
        if self.0.narrow_reads.load(Relaxed) > 0 {
            self.read_narrowly(start..start.saturating_add(len));
        }
    }

    #[cold]
    fn read_narrowly(&self, range: Range<usize>) {
        if range.len() >= LEAST_FETCH_LEN {
            self.fetch(range);
        }
        if self.0.narrow_reads.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1) {
            self.advise(Advice::ReadAhead, 0..self.capacity());
        }
    }

    /// Has the system start reading `range`, which is about to be needed.
    pub(crate) fn fetch(&self, range: Range<usize>) {
        self.advise(Advice::Fetch, range);
    }

    /// Advice that is refused costs only speed.
    #[cfg(unix)]
    fn advise(&self, advice: Advice, range: Range<usize>) {
        let advice = match advice {
            Advice::Narrow => memmap2::Advice::Random,
            Advice::ReadAhead => memmap2::Advice::Normal,
            Advice::Fetch => memmap2::Advice::WillNeed,
        };
        if !range.is_empty() && range.end <= self.capacity() {
            let _ = self.0.memory.advise_range(advice, range.start, range.len());
        }
    }

    #[cfg(not(unix))]
    fn advise(&self, _: Advice, _: Range<usize>) {}
}
