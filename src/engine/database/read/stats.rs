//! Counts of what a database has done.

use std::sync::atomic::Ordering::Relaxed;

use crate::engine::cache::Counts;
use crate::engine::database::handle::Database;

/// What a database has done since it was opened.
#[derive(Clone, Debug)]
pub struct Stats {
    cache: Counts,
    damage_misses: u64,
    syncs: u64,
    bytes_written: u64,
    rewrites: u64,
    open_regions: u64,
    healed_blocks: u64,
}

impl Stats {
    /// Reads that the cache answered.
    pub fn cache_hits(&self) -> u64 {
        self.cache.hits
    }

    /// Reads that had to decode.
    pub fn cache_misses(&self) -> u64 {
        self.cache.misses
    }

    /// Entries that were pushed out to stay within the budget.
    pub fn cache_evictions(&self) -> u64 {
        self.cache.evictions
    }

    /// Entries in the cache now. Identical chunks share one.
    pub fn cache_entries(&self) -> u64 {
        self.cache.entries
    }

    /// Bytes in the cache now, bookkeeping included.
    pub fn cache_bytes(&self) -> u64 {
        self.cache.bytes
    }

    /// Reads of cache layers that found damage, and missed.
    pub fn damage_misses(&self) -> u64 {
        self.damage_misses
    }

    /// Syncs of files and folders.
    pub fn syncs(&self) -> u64 {
        self.syncs
    }

    /// Bytes written to files, by sealing and backups too.
    pub fn bytes_written(&self) -> u64 {
        self.bytes_written
    }

    /// Times that sealing or compaction has replaced the file that takes the commits.
    pub fn rewrites(&self) -> u64 {
        self.rewrites
    }

    /// Sealed regions that are open now.
    pub fn open_regions(&self) -> u64 {
        self.open_regions
    }

    /// Rotten blocks of 4 KiB that sealing or compaction has rebuilt from parity. Nothing was lost,
    /// but the disk may be failing.
    pub fn healed_blocks(&self) -> u64 {
        self.healed_blocks
    }
}

impl Database {
    /// Counts since opening. It does no I/O, and does not wait for the writer.
    pub fn stats(&self) -> Stats {
        let engine = self.engine();
        Stats {
            cache: engine.cache.counts(),
            damage_misses: engine.counters.damage_misses.load(Relaxed),
            syncs: engine.home.storage().counters.syncs.load(Relaxed),
            bytes_written: engine.home.storage().counters.bytes_written.load(Relaxed),
            rewrites: engine.counters.rewrites.load(Relaxed),
            open_regions: engine.current.load().shelf.pool().len() as u64,
            healed_blocks: engine.counters.healed_blocks.load(Relaxed),
        }
    }
}
