//! All of the crate's `unsafe`: byte handles, mappings, and the calls and instructions
//! that have no safe wrapper.

#![allow(unsafe_code)]

mod bytes;
#[cfg(all(target_os = "linux", any(feature = "anvil", feature = "luanti")))]
pub(crate) mod lease;
mod lending;
mod mapping;
#[cfg(target_os = "linux")]
mod slab;
mod training;
#[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple", windows))]
pub(super) mod volume;

pub(crate) use bytes::Bytes;
pub(super) use lending::Lender;
pub(crate) use mapping::Mapping;
#[cfg(target_os = "linux")]
pub(crate) use slab::Slabs;
pub(crate) use training::train_dictionary;

/// Other systems hand out no huge pages for the asking.
#[cfg(not(target_os = "linux"))]
#[derive(Default)]
pub(crate) struct Slabs {}

#[cfg(not(target_os = "linux"))]
impl Slabs {
    pub(crate) fn copy(&mut self, _: &[u8], _: usize) -> Option<Bytes> {
        None
    }
}

/// How much address space the process may have in all.
pub(crate) fn address_space() -> u64 {
    #[cfg(all(unix, not(target_os = "openbsd")))]
    {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: it writes to `limit` alone.
        if unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) } == 0 {
            return usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX) as u64;
        }
    }
    usize::MAX as u64
}

/// A plain `fsync`, which the standard library does not offer on Apple's systems.
#[cfg(target_vendor = "apple")]
pub(super) fn plain_fsync(file: &std::fs::File) -> std::io::Result<()> {
    // SAFETY: the descriptor is open for as long as `file` is borrowed.
    let status = unsafe { libc::fsync(std::os::fd::AsRawFd::as_raw_fd(file)) };
    if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

/// Has the system start writing part of a file to the disk. Any failure shows at the next sync.
#[cfg(target_os = "linux")]
pub(super) fn start_writing(file: &std::fs::File, offset: u64, len: usize) {
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
    // SAFETY: the descriptor is open for as long as `file` is borrowed.
    unsafe {
        libc::sync_file_range(descriptor, offset as _, len as _, libc::SYNC_FILE_RANGE_WRITE)
    };
}

/// The standard library's file locks leave Android out.
#[cfg(target_os = "android")]
pub(super) fn flock(file: &std::fs::File, operation: std::ffi::c_int) -> std::io::Result<()> {
    // SAFETY: the descriptor is open for as long as `file` is borrowed.
    let status = unsafe { libc::flock(std::os::fd::AsRawFd::as_raw_fd(file), operation) };
    if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

/// Five cache lines hold this many bytes, wherever they start.
pub(crate) const PREFETCH_LEN: usize = 257;

/// Has the processor fetch the start of `bytes`, all lines at once rather than one after another.
#[inline(always)]
pub(crate) fn prefetch(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..PREFETCH_LEN).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, and it faults at no address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(offset).cast()) };
    }
    let _ = bytes;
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
