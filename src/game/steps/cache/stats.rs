//! What a handle has counted.

use crate::steps::answer::{Reason, Tally};

/// What one handle of a [`StepCache`](super::StepCache) has counted since it was opened or cloned.
///
/// Every query on the map is a hit or a miss, by whether its chunk was in memory. Apart from that,
/// it either gives steps or falls through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StepStats {
    pub(super) hits: u64,
    pub(super) misses: u64,
    pub(super) evictions: u64,
    pub(super) baked: u64,
    pub(super) unusable: u64,
    pub(super) fall_throughs: Tally,
    pub(super) resident_chunks: usize,
    pub(super) resident_bytes: usize,
}

impl StepStats {
    /// Queries whose chunk was in memory.
    pub fn hits(&self) -> u64 {
        self.hits
    }

    /// Queries whose chunk was not.
    pub fn misses(&self) -> u64 {
        self.misses
    }

    /// Chunks that left memory to make room.
    pub fn evictions(&self) -> u64 {
        self.evictions
    }

    /// Chunks that were baked on a miss.
    pub fn baked(&self) -> u64 {
        self.baked
    }

    /// Loads that found a chunk of another version, one that is not a step chunk, or a failing
    /// disk. Damage that fails a checksum is counted by the database, as in any cache layer.
    pub fn unusable(&self) -> u64 {
        self.unusable
    }

    /// Queries that fell through for this reason.
    pub fn fall_throughs(&self, reason: Reason) -> u64 {
        self.fall_throughs.count(reason)
    }

    /// Chunks in memory now.
    pub fn resident_chunks(&self) -> usize {
        self.resident_chunks
    }

    /// The memory that they take, at most.
    pub fn resident_bytes(&self) -> usize {
        self.resident_bytes
    }
}
