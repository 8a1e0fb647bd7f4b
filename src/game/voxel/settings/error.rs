//! Why settings could not be read or used.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why settings could not be read or used. The message names the file and the field, if any.
#[derive(Debug)]
#[non_exhaustive]
pub struct SettingsError {
    /// The settings file, if they came from one.
    pub path: Option<PathBuf>,
    /// The field that is unknown, has the wrong type or asks for more than can be held, as it was
    /// typed: `chunk_blocks[1]`. `None` if the bytes are not settings at all.
    pub field: Option<String>,
    /// The operating system's error, if the file could not be read.
    pub io: Option<io::Error>,
    cause: String,
}

impl SettingsError {
    pub(super) fn malformed(cause: String) -> Self {
        Self { path: None, field: None, cause, io: None }
    }

    pub(in crate::game::voxel) fn in_field(field: &str, cause: String) -> Self {
        Self { field: Some(field.to_owned()), ..Self::malformed(cause) }
    }

    pub(super) fn io(error: io::Error) -> Self {
        Self { cause: error.to_string(), io: Some(error), path: None, field: None }
    }

    pub(super) fn in_file(self, path: &Path) -> Self {
        Self { path: Some(path.into()), ..self }
    }
}

impl fmt::Display for SettingsError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        match &self.field {
            Some(field) => write!(f, "setting `{field}`: {}", self.cause),
            None => write!(f, "the settings cannot be read: {}", self.cause),
        }
    }
}

impl std::error::Error for SettingsError {}
