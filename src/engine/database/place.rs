//! Where a database lies.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(any(feature = "bucket", fuzzing))]
use super::Bucket;

/// Where a database lies, for [`Options::open`](crate::Options::open). A path or a `&Bucket` turns
/// into one by itself.
#[derive(Clone)]
#[non_exhaustive]
pub enum Place {
    /// A folder or a region file.
    Path(PathBuf),
    /// The region file in this range of a larger file. It opens read-only.
    Range(PathBuf, Range<u64>),
    /// A region file's bytes, at any alignment. They open read-only, and are not copied.
    Bytes(Arc<dyn AsRef<[u8]> + Send + Sync>),
    /// A new database in memory, which does all that one on disk does.
    Memory,
    /// A bucket's newest commit. It opens read-only in one request, and only what is read is fetched.
    #[cfg(any(feature = "bucket", fuzzing))]
    Bucket(Bucket),
}

impl<P: AsRef<Path>> From<P> for Place {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().to_owned())
    }
}

#[cfg(any(feature = "bucket", fuzzing))]
impl From<&Bucket> for Place {
    fn from(bucket: &Bucket) -> Self {
        Self::Bucket(bucket.clone())
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.fmt(f),
            Self::Range(path, range) => write!(f, "{range:?} of {path:?}"),
            Self::Bytes(_) => f.write_str("Bytes"),
            Self::Memory => f.write_str("Memory"),
            #[cfg(any(feature = "bucket", fuzzing))]
            Self::Bucket(bucket) => bucket.fmt(f),
        }
    }
}

/// Lends what [`Place::Bytes`] holds.
pub(super) struct SharedBytes(pub(super) Arc<dyn AsRef<[u8]> + Send + Sync>);

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}
