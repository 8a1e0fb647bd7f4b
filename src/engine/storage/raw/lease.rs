//! Asks Linux whether a file is open. It grants a lease only on one that is not, and so knows also
//! of processes that we cannot see: another user's, or those in another container.

use std::fs::File;
use std::os::fd::AsRawFd;

/// The `libc` crate lacks it.
const F_SETSIG: libc::c_int = 10;
/// ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs and overlayfs, by their magic numbers. On others, a
/// lease may say nothing of other machines, or be refused for no reason.
const LOCAL: [u32; 8] = [
    0xEF53,
    0x5846_5342,
    0x9123_683E,
    0x2FC1_2FC1,
    0xF2F5_2010,
    0xCA45_1A4E,
    0x0102_1994,
    0x794C_7630,
];

/// Whether there is any handle of the file but this one. `None` if the system will not say, as it
/// does not to anyone but the file's owner and root.
pub(crate) fn is_open_elsewhere(file: File) -> Option<bool> {
    let descriptor = file.as_raw_fd();
    let mut system = std::mem::MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the descriptor is open while `file` lives, and `fstatfs` fills `system` if it
    // succeeds. The lease ends when `file` is closed.
    unsafe {
        if libc::fstatfs(descriptor, system.as_mut_ptr()) != 0
            || !LOCAL.contains(&(system.assume_init().f_type as u32))
            // If the file is opened while we hold the lease, the default signal would kill us.
            || libc::fcntl(descriptor, F_SETSIG, libc::SIGURG) != 0
        {
            return None;
        }
        if libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_WRLCK) == 0 {
            return Some(false);
        }
    }
    (std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock).then_some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_handle_is_seen() {
        let held = tempfile::NamedTempFile::new().unwrap();
        // On a file system without leases there is no answer, but never a wrong one.
        assert_ne!(is_open_elsewhere(File::open(held.path()).unwrap()), Some(false));
    }
}
