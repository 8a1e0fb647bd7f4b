//! macOS and iOS say it in the flags of the mount.

use std::fs::File;
use std::io;

use crate::engine::storage::raw::volume::file_system;

/// From `sys/mount.h`: "storage which can be removed from the system by the user".
const MNT_REMOVABLE: u32 = 0x200;

pub(super) fn may_vanish(file: &File) -> io::Result<bool> {
    let flags = file_system(file)?.f_flags;
    Ok(flags & libc::MNT_LOCAL as u32 == 0 || flags & MNT_REMOVABLE != 0)
}

pub(super) fn free_room(file: &File) -> io::Result<u64> {
    file_system(file).map(|found| found.f_bavail.saturating_mul(found.f_bsize.into()))
}
