//! The drive that an open file lies on: whether it may vanish, and how much room it has.
//!
//! Where the system does not say, a drive counts as fixed, and its room is unknown.

#[cfg_attr(any(target_os = "linux", target_os = "android"), path = "linux.rs")]
#[cfg_attr(target_vendor = "apple", path = "apple.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple", windows))]
mod system;

#[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple", windows)))]
mod system {
    use std::fs::File;
    use std::io::{ErrorKind::Unsupported, Result};

    pub(super) fn may_vanish(_: &File) -> Result<bool> {
        Err(Unsupported.into())
    }

    pub(super) fn free_room(_: &File) -> Result<u64> {
        Err(Unsupported.into())
    }
}

use std::fs::File;

/// Whether it is a network drive or a removable one.
pub(super) fn may_vanish(file: &File) -> bool {
    system::may_vanish(file)
        .inspect_err(|error| log::debug!("the kind of drive is unknown: {error}"))
        .unwrap_or(false)
}

pub(super) fn free_room(file: &File) -> Option<u64> {
    // File systems that keep no count say 0, and so do those that have room left only for root.
    system::free_room(file).ok().filter(|&room| room > 0)
}
