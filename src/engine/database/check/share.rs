//! Which of a database's files one run of verifying takes on.

use std::ops::Range;

use crate::engine::format::{FileId, checksum};

/// Some parts out of a number. A file stays in one part for as long as it lives.
pub(super) struct Share {
    pub(super) parts: Range<u64>,
    pub(super) of: u64,
}

impl Share {
    pub(super) fn has_part(&self, part: u64) -> bool {
        self.parts.clone().take(self.of as usize).any(|own| own % self.of == part % self.of)
    }

    pub(super) fn has(&self, file: FileId) -> bool {
        self.has_part(checksum::hash(&file.0.to_le_bytes()))
    }
}
