//! Something about a file that its owner should hear, though the work goes on.

use std::fmt;
use std::path::{Path, PathBuf};

/// A remark about one file or folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Notice {
    /// The file or folder.
    pub path: PathBuf,
    /// What there is to say of it, without its path.
    pub message: String,
}

impl Notice {
    pub(super) fn new(path: &Path, message: impl ToString) -> Self {
        Self { path: path.to_owned(), message: message.to_string() }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.message)
    }
}
