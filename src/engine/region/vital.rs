//! The small parts of a file that all history depends on, such as the lists of regions and of
//! checkpoints.
//!
//! Ordinary parity brings back one block of a group. These blocks also get a *mirror*, a frame with
//! a group for each. Then any two blocks may go: if one of them is in the mirror, the other is alone
//! in its ordinary group, and otherwise the mirror is whole.

use std::collections::BTreeSet;
use std::ops::Range;

use super::reader::Reader;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::BLOCK_LEN;
use crate::engine::format::parity::MAX_GROUPS;
use crate::engine::format::record::RecordRef;

/// What is yet to be mirrored.
#[derive(Default)]
pub(super) struct Vital {
    /// By number.
    blocks: BTreeSet<u64>,
    /// Offsets of records, whose lengths can be read once they are in the file.
    records: Vec<u64>,
}

impl Vital {
    pub(super) fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.records.is_empty()
    }

    pub(super) fn add_bytes(&mut self, bytes: Range<u64>) {
        if !bytes.is_empty() {
            self.blocks.extend(bytes.start / BLOCK_LEN..bytes.end.div_ceil(BLOCK_LEN));
        }
    }

    pub(super) fn add_record(&mut self, at: RecordRef) {
        self.records.push(at.offset);
    }

    /// The bytes that each mirror is to cover. `reader` reaches to the end of a block, past all of
    /// them.
    pub(super) fn into_runs(mut self, reader: &Reader) -> Result<Vec<Range<u64>>> {
        for offset in std::mem::take(&mut self.records) {
            // One of an earlier commit may have rotted since.
            if let Some(header) = unless_damaged(reader.unchecked_header(offset))? {
                self.add_bytes(offset..reader.end().min(offset + header.len as u64));
            }
        }
        Ok(runs(self.blocks))
    }
}

/// A frame takes a block more than it covers, so a run goes on over one that is not wanted.
fn runs(blocks: BTreeSet<u64>) -> Vec<Range<u64>> {
    let mut runs: Vec<Range<u64>> = Vec::new();
    for block in blocks {
        match runs.last_mut() {
            Some(run) if block <= run.end + 1 && block - run.start < MAX_GROUPS as u64 => {
                run.end = block + 1;
            }
            _ => runs.push(block..block + 1),
        }
    }
    runs.into_iter().map(|run| run.start * BLOCK_LEN..run.end * BLOCK_LEN).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_blocks_share_a_mirror_that_has_a_group_for_each() {
        let runs = runs([2, 4, 7].into_iter().chain(100..400).collect());
        let blocks: Vec<_> = runs.iter().map(|run| run.start / 4096..run.end / 4096).collect();
        assert_eq!(blocks, [2..5, 7..8, 100..356, 356..400]);
    }
}
