//! Fingerprints of the sources that a cache layer is built from.

use std::path::Path;

use crate::engine::error::Result;
use crate::engine::hash::Xxh3Default;
use crate::engine::storage::{Access, Storage};

/// A fingerprint of the files' contents, in the order given, for
/// [`LayerOptions::cache`](crate::LayerOptions::cache). It reads every byte. Names and times do not
/// count, so it is the same on every machine and in every release.
///
/// Mix in whatever else the result depends on, such as the version of the code that builds it.
///
/// # Errors
/// [`Io`](crate::ErrorKind::Io) if a file cannot be read.
pub fn fingerprint_files<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Result<u64> {
    let (mut hasher, mut buffer) = (Xxh3Default::new(), vec![0; 256 << 10]);
    for path in paths {
        let file = Storage::os(false).open(path.as_ref(), Access::Read)?;
        let mut len = 0u64;
        while let read @ 1.. = file.read_at(len, &mut buffer)? {
            hasher.update(&buffer[..read]);
            len += read as u64;
        }
        // Without it, bytes could move from one file to the next unnoticed.
        hasher.update(&len.to_le_bytes());
    }
    Ok(hasher.digest())
}
