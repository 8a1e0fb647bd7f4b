//! Keeps a mirror from other users, since a server's folder holds passwords.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;

/// Closes the database at `path` to other users. Its group is shut out only the first time, so that
/// an owner can let it in again.
pub(super) fn shut_out(path: &Path, is_first_time: bool) -> io::Result<()> {
    remove_bits(path, if is_first_time { GROUP | OTHERS } else { OTHERS })
}

fn remove_bits(path: &Path, bits: u32) -> io::Result<()> {
    let metadata = path.metadata()?;
    let mode = metadata.permissions().mode();
    if mode & bits != 0 {
        fs::set_permissions(path, Permissions::from_mode(mode & !bits))?;
    }
    for entry in metadata.is_dir().then(|| fs::read_dir(path)).transpose()?.into_iter().flatten() {
        let entry = entry?;
        if entry.file_type()?.is_symlink() || entry.file_name() == "lost+found" {
            continue;
        }
        match remove_bits(&entry.path(), bits) {
            // Sealing deletes files meanwhile.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            removed => removed?,
        }
    }
    Ok(())
}
