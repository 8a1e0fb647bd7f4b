//! Counts of what a database has done.

use std::sync::atomic::Ordering::Relaxed;

use crate::engine::database::handle::Database;

/// What a database has done since it was opened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// Reads that the cache answered.
    pub cache_hits: u64,
    /// Reads that had to decode.
    pub cache_misses: u64,
    /// Entries that were pushed out to stay within the budget.
    pub cache_evictions: u64,
    /// Entries in the cache now. Identical chunks share one.
    pub cache_entries: u64,
    /// Bytes in the cache now, bookkeeping included.
    pub cache_bytes: u64,
    damage_misses: u64,
    /// Syncs of files and folders.
    pub syncs: u64,
    /// Bytes written to files, by sealing and backups too.
    pub bytes_written: u64,
    /// Times that sealing or compaction has replaced the file that takes the commits.
    pub rewrites: u64,
    /// Sealed regions that are open now.
    pub open_regions: u64,
    /// Rotten blocks of 4 KiB that sealing or compaction has rebuilt from parity. Nothing was lost,
    /// but the disk may be failing.
    pub healed_blocks: u64,
}

impl Stats {
    /// Reads of cache layers that found damage, and missed.
    pub fn damage_misses(&self) -> u64 {
        self.damage_misses
    }
}

impl Database {
    /// Counts since opening. It does no I/O, and does not wait for the writer.
    pub fn stats(&self) -> Stats {
        let engine = self.engine();
        let cache = engine.cache.counts();
        Stats {
            cache_hits: cache.hits,
            cache_misses: cache.misses,
            cache_evictions: cache.evictions,
            cache_entries: cache.entries,
            cache_bytes: cache.bytes,
            damage_misses: engine.counters.damage_misses.load(Relaxed),
            syncs: engine.home.storage().counters.syncs.load(Relaxed),
            bytes_written: engine.home.storage().counters.bytes_written.load(Relaxed),
            rewrites: engine.counters.rewrites.load(Relaxed),
            open_regions: engine.current.load().shelf.pool().len() as u64,
            healed_blocks: engine.counters.healed_blocks.load(Relaxed),
        }
    }
}
