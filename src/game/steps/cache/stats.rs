//! What a handle has counted.

use crate::steps::answer::{Reason, Tally};

/// What one handle of a [`StepCache`](super::StepCache) has counted since it was opened or cloned.
///
/// Every query on the map is a hit or a miss, by whether its chunk was in memory. Apart from that,
/// it either gives steps or falls through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StepStats {
    /// Queries whose chunk was in memory.
    pub hits: u64,
    /// Queries whose chunk was not.
    pub misses: u64,
    /// Chunks that left memory to make room.
    pub evictions: u64,
    /// Chunks that were baked on a miss.
    pub baked: u64,
    /// Loads that found a chunk of another version, one that is not a step chunk, or a failing
    /// disk. Damage that fails a checksum is counted by the database, as in any cache layer.
    pub unusable: u64,
    /// Chunks in memory now.
    pub resident_chunks: usize,
    /// The memory that they take, at most.
    pub resident_bytes: usize,
    pub(super) fall_throughs: Tally,
}

impl StepStats {
    /// Queries that fell through for this reason.
    pub fn fall_throughs(&self, reason: Reason) -> u64 {
        self.fall_throughs.count(reason)
    }
}
