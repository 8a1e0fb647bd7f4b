//! What an update did.

use super::edits::Tally;
use crate::interop::error::InteropError;
use crate::interop::mirror::source::listing::Listing;
use crate::interop::mirror::store::manifest::{Item, LayerRecord, Manifest};
use crate::interop::notice::Notice;

/// A ruined world must not fill the memory with complaints.
pub(super) const MAX_PROBLEMS: usize = 10_000;

/// What an [`update`](super::update) found and did.
#[derive(Debug, Default)]
pub struct UpdateReport {
    checkpoint: String,
    chunks: u64,
    files: u64,
    pub(super) chunk_tally: Tally,
    pub(super) file_tally: Tally,
    pub(super) files_read: u64,
    problems: Vec<InteropError>,
    pub(super) warnings: Vec<Notice>,
}

impl UpdateReport {
    pub(super) fn of(listing: &mut Listing) -> Self {
        let mut report =
            Self { warnings: std::mem::take(&mut listing.warnings), ..Self::default() };
        report.add_problems(listing.problems.drain(..));
        report
    }

    pub(super) fn add_problems(&mut self, problems: impl IntoIterator<Item = InteropError>) {
        self.problems.extend(problems.into_iter().take(MAX_PROBLEMS - self.problems.len()));
    }

    pub(super) fn finish(&mut self, manifest: &mut Manifest, checkpoint: String) {
        let readings = manifest.layers.values_mut().flat_map(LayerRecord::readings);
        self.chunks = readings.map(|reading| reading.chunks).sum();
        let files = manifest.items.values().filter(|item| matches!(item, Item::File(_)));
        self.files = files.count() as u64;
        self.checkpoint = checkpoint;
        self.warnings.sort();
    }

    /// The name of the checkpoint that it made.
    pub fn checkpoint(&self) -> &str {
        &self.checkpoint
    }

    /// How many chunks the mirrored files have.
    pub fn chunks(&self) -> u64 {
        self.chunks
    }

    /// How many chunks were new or had changed.
    pub fn chunks_written(&self) -> u64 {
        self.chunk_tally.added + self.chunk_tally.changed
    }

    /// How many chunks the source no longer had.
    pub fn chunks_removed(&self) -> u64 {
        self.chunk_tally.removed
    }

    /// How many other files the mirror has.
    pub fn files(&self) -> u64 {
        self.files
    }

    /// How many of those were new or had changed.
    pub fn files_written(&self) -> u64 {
        self.file_tally.added + self.file_tally.changed
    }

    /// How many such files the source no longer had.
    pub fn files_removed(&self) -> u64 {
        self.file_tally.removed
    }

    /// How many files of either kind had to be read.
    pub fn files_read(&self) -> u64 {
        self.files_read
    }

    /// What could not be read, and what is kept until its removal is confirmed. The checkpoint has
    /// the last version that was read of each. Past 10,000, no more are listed.
    pub fn problems(&self) -> &[InteropError] {
        &self.problems
    }

    /// What was odd, but cost nothing.
    pub fn warnings(&self) -> &[Notice] {
        &self.warnings
    }
}
