//! Counts and sizes.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use super::names::Name;
use super::shared::Form;
use super::table::Table;
use super::{Database, Layer, Values};
use crate::cache::Counts;
use crate::error::Result;
use crate::format::span::Span;
use crate::storage::Access;

/// Records remembered while adding up sizes. Past that, a shared one may be counted again.
const MAX_REMEMBERED: usize = 1 << 20;

/// What a database has done since it was opened.
#[derive(Clone, Copy, Debug)]
pub struct Stats {
    cache: Counts,
    damage_misses: u64,
    syncs: u64,
    bytes_written: u64,
    rewrites: u64,
    open_regions: usize,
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

    /// Completed runs of sealing or compaction.
    pub fn rewrites(&self) -> u64 {
        self.rewrites
    }

    /// Sealed regions that are open now.
    pub fn open_regions(&self) -> usize {
        self.open_regions
    }
}

/// What a layer, or the values, take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    count: u64,
    size: u64,
    stored_size: u64,
}

impl Usage {
    /// Chunks.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The sum of their lengths.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The bytes that their payloads take on disk, a shared one counted once.
    pub fn stored_size(&self) -> u64 {
        self.stored_size
    }
}

/// What a database takes on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DiskUsage {
    files: u64,
    bytes: u64,
    reclaimable: u64,
}

impl DiskUsage {
    /// Region files, those of checkpoints included.
    pub fn files(&self) -> u64 {
        self.files
    }

    /// Their total length.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// About how much of that is old versions, which compaction would free unless a checkpoint
    /// or snapshot holds them. What its stronger compression gains comes on top.
    pub fn reclaimable(&self) -> u64 {
        self.reclaimable
    }
}

impl Table {
    fn usage(&self) -> Result<Usage> {
        let (mut usage, mut seen) = (Usage::default(), HashSet::new());
        for found in self.walk_readable(Span::All) {
            let (_, found) = found?;
            let Some(meta) = found.hit().meta().map(Some).or_else(|error| self.forgive(error))?
            else {
                continue;
            };
            usage.count += 1;
            usage.size += meta.size as u64;
            if found.hit().record_id().is_none_or(|record| seen.insert(record)) {
                usage.stored_size += meta.stored_size as u64;
            }
            if seen.len() == MAX_REMEMBERED {
                seen.clear();
            }
        }
        Ok(usage)
    }
}

impl Layer {
    /// Its count and sizes. This checks every record, but decodes none.
    pub fn usage(&self) -> Result<Usage> {
        self.table.usage()
    }
}

impl Values {
    /// Their count and sizes. This checks every record, but decodes none.
    pub fn usage(&self) -> Result<Usage> {
        self.table.usage()
    }
}

impl Database {
    /// Counts since opening. It does no I/O.
    pub fn stats(&self) -> Stats {
        let shared = self.shared();
        Stats {
            cache: shared.cache.counts(),
            damage_misses: shared.damage_misses.load(Relaxed),
            syncs: shared.storage.counters.syncs.load(Relaxed),
            bytes_written: shared.storage.counters.bytes_written.load(Relaxed),
            rewrites: shared.rewrites.load(Relaxed),
            open_regions: shared.pool.len(),
        }
    }

    /// What the database takes on disk. This costs the [`Layer::usage`] of every layer.
    pub fn disk_usage(&self) -> Result<DiskUsage> {
        // Header, dictionary and parity; and a chunk's index entry and record header.
        const FILE_OVERHEAD: u64 = 20 << 10;
        const CHUNK_OVERHEAD: u64 = 16;
        let (shared, snapshot) = (self.shared(), self.snapshot());
        let (mut files, mut bytes) = (1, snapshot.state.head.commit.end);
        if shared.form == Form::Folder {
            let listing = shared.folder().list_all()?;
            let regions = listing
                .0
                .iter()
                .filter(|(_, name)| matches!(name, Name::Head(_) | Name::Sealed(_)));
            // The writer may delete one meanwhile.
            let lens = regions.filter_map(|(path, _)| {
                shared.storage.open(path, Access::Read).and_then(|file| file.len()).ok()
            });
            (files, bytes) = lens.fold((0, 0), |(files, bytes), len| (files + 1, bytes + len));
        }
        let mut live = files * FILE_OVERHEAD;
        for table in
            snapshot.layers().into_iter().map(|layer| layer.table).chain([snapshot.values().table])
        {
            let usage = table.usage()?;
            live += usage.stored_size + usage.stored_size / 16 + usage.count * CHUNK_OVERHEAD;
        }
        Ok(DiskUsage { files, bytes, reclaimable: bytes.saturating_sub(live) })
    }
}
