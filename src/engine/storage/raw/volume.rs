//! What the system says of the volume that an open file lies on. Each is one call.

use std::fs::File;
use std::io;

#[cfg(target_vendor = "apple")]
use libc::{fstatfs, statfs};
#[cfg(any(target_os = "linux", target_os = "android"))]
use libc::{fstatfs64 as fstatfs, statfs64 as statfs};

#[cfg(unix)]
pub(in crate::engine::storage) fn file_system(file: &File) -> io::Result<statfs> {
    // SAFETY: it has only numbers, for which zero is a value.
    let mut found: statfs = unsafe { std::mem::zeroed() };
    // SAFETY: the descriptor is open while `file` is borrowed, and it writes to `found` alone.
    let status = unsafe { fstatfs(std::os::fd::AsRawFd::as_raw_fd(file), &mut found) };
    if status == 0 { Ok(found) } else { Err(io::Error::last_os_error()) }
}

/// Asks for one `FS_INFORMATION_CLASS`, whose structure `T` is to match.
#[cfg(windows)]
pub(in crate::engine::storage) fn information<T: zerocopy::FromBytes>(
    file: &File,
    class: i32,
) -> io::Result<T> {
    use std::ffi::c_void;
    #[link(name = "ntdll")]
    unsafe extern "system" {
        fn NtQueryVolumeInformationFile(
            file: *mut c_void,
            status_block: *mut [usize; 2],
            information: *mut c_void,
            len: u32,
            class: i32,
        ) -> i32;
    }
    let (handle, mut found) =
        (std::os::windows::io::AsRawHandle::as_raw_handle(file), T::new_zeroed());
    // SAFETY: the handle is open while `file` is borrowed, and is not one for asynchronous calls.
    // So all is written before the call returns, to the status block and to `found`, for which any
    // bytes are a value.
    let status = unsafe {
        let len = size_of::<T>() as u32;
        NtQueryVolumeInformationFile(handle, &mut [0; 2], (&raw mut found).cast(), len, class)
    };
    if status == 0 { Ok(found) } else { Err(io::Error::other(format!("NTSTATUS {status:#x}"))) }
}
