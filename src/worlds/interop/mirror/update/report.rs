//! What an update did.

use super::edits::Tally;
use crate::interop::error::InteropError;
use crate::interop::mirror::store::manifest::{Item, LayerRecord, Manifest};
use crate::interop::notice::Notice;

/// A ruined world must not fill the memory with complaints.
pub(super) const MAX_PROBLEMS: usize = 10_000;

/// What an [`update`](super::update) found and did.
#[derive(Debug)]
#[non_exhaustive]
pub struct UpdateReport {
    /// The name of the checkpoint that it made.
    pub checkpoint: String,
    /// Whether that was [taken live](crate::interop::mirror::was_taken_live).
    pub is_live: bool,
    /// How many chunks the mirrored files have.
    pub chunks: u64,
    /// How many chunks were new or had changed.
    pub chunks_written: u64,
    /// How many chunks the source no longer had.
    pub chunks_removed: u64,
    /// How many other files the mirror has.
    pub files: u64,
    /// How many of those were new or had changed.
    pub files_written: u64,
    /// How many such files the source no longer had.
    pub files_removed: u64,
    /// How many files of either kind had to be read.
    pub files_read: u64,
    /// The folders of the dimensions that the source no longer had.
    pub dimensions_removed: Vec<String>,
    /// The exclusions that are in force.
    pub excluded: Vec<String>,
    /// What could not be read, and what is kept until its removal is confirmed. The checkpoint has
    /// the last version that was read of each. Past 10,000, no more are listed.
    pub problems: Vec<InteropError>,
    /// What was odd, but cost nothing.
    pub warnings: Vec<Notice>,
}

/// What an update has found so far.
#[derive(Default)]
pub(super) struct Findings {
    pub chunk_tally: Tally,
    pub file_tally: Tally,
    pub files_read: u64,
    pub pieces_healed: u64,
    pub dimensions_removed: Vec<String>,
    problems: Vec<InteropError>,
    pub warnings: Vec<Notice>,
}

impl Findings {
    pub fn add_problems(&mut self, problems: impl IntoIterator<Item = InteropError>) {
        self.problems.extend(problems.into_iter().take(MAX_PROBLEMS - self.problems.len()));
    }

    pub fn finish(
        mut self,
        manifest: &Manifest,
        checkpoint: String,
        is_live: bool,
    ) -> UpdateReport {
        let files = manifest.items.values().filter(|item| matches!(item, Item::File(_)));
        self.warnings.sort();
        UpdateReport {
            checkpoint,
            is_live,
            chunks: manifest.layers.values().map(LayerRecord::chunks).fold(0, u64::saturating_add),
            chunks_written: self.chunk_tally.added + self.chunk_tally.changed,
            chunks_removed: self.chunk_tally.removed,
            files: files.count() as u64,
            files_written: self.file_tally.added + self.file_tally.changed,
            files_removed: self.file_tally.removed,
            files_read: self.files_read,
            dimensions_removed: self.dimensions_removed,
            excluded: manifest.excluded.iter().map(ToString::to_string).collect(),
            problems: self.problems,
            warnings: self.warnings,
        }
    }
}
