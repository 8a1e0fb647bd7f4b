//! The parts of a file that its copy may not have yet.

use std::collections::BTreeMap;
use std::ops::Range;

/// The most that is read at once. Even a slow disk must manage it within one hold of the lock.
pub(super) const BLOCK_LEN: u64 = 256 << 10;

#[derive(Default)]
pub(super) struct Stale {
    /// A pass goes round this many blocks. It is at `next`, and has `left` to go.
    blocks: u64,
    next: u64,
    left: u64,
    /// The end of each further range, by its start.
    ranges: BTreeMap<u64, u64>,
}

impl Stale {
    /// The pass goes on from where it is, so that the end of a busy file gets its turn too.
    pub fn add_all(&mut self, len: u64) {
        let blocks = len.div_ceil(BLOCK_LEN);
        *self = Self { blocks, next: self.next % blocks.max(1), left: blocks, ..Self::default() };
    }

    pub fn add(&mut self, range: Range<u64>) {
        for start in range.clone().step_by(BLOCK_LEN as usize) {
            let end = self.ranges.entry(start).or_default();
            *end = range.end.min(start + BLOCK_LEN).max(*end);
        }
    }

    /// The pass comes first, since a page that has changed is likely to change again.
    pub fn first(&self) -> Option<Range<u64>> {
        match self.left {
            0 => self.ranges.first_key_value().map(|(&start, &end)| start..end),
            _ => Some(self.next * BLOCK_LEN..(self.next + 1) * BLOCK_LEN),
        }
    }

    pub fn remove_first(&mut self) {
        match self.left {
            0 => _ = self.ranges.pop_first(),
            _ => (self.next, self.left) = ((self.next + 1) % self.blocks, self.left - 1),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.left * BLOCK_LEN + self.ranges.iter().map(|(start, end)| end - start).sum::<u64>()
    }
}
