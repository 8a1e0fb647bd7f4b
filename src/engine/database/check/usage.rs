//! What layers and whole databases take on disk.

use std::collections::HashSet;

use super::estimate;
use crate::engine::database::read::table::Table;
use crate::engine::database::{Database, Layer, Values};
use crate::engine::error::Result;
use crate::engine::format::span::Span;

/// Records remembered while adding up sizes. Past that, a shared one may be counted again.
pub(super) const MAX_REMEMBERED: usize = 1 << 20;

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
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiskUsage {
    files: u64,
    bytes: u64,
    reclaimable: u64,
    history: u64,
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

    /// About how much of that [`compact`](Database::compact) would free, by dropping old versions
    /// and by compressing better, once no snapshot holds the files.
    pub fn reclaimable(&self) -> u64 {
        self.reclaimable
    }

    /// About how much of that only checkpoints need. Recent versions take less once they have been
    /// sealed.
    pub fn history(&self) -> u64 {
        self.history
    }
}

impl Table {
    fn usage(&self) -> Result<Usage> {
        let (mut usage, mut seen) = (Usage::default(), HashSet::new());
        for found in self.walk_readable(&Span::All) {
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
    /// What the database takes on disk. It costs and fails as the [`Layer::usage`] of every layer
    /// does, and compresses a sample of a few MiB of each that is not yet compacted.
    pub fn disk_usage(&self) -> Result<DiskUsage> {
        let (engine, now) = (self.engine(), self.engine().current.committed());
        let lens = match (engine.home.folder(), &engine.current.view().remote) {
            (Some(folder), _) => folder.file_lens()?,
            (None, Some(remote)) => remote.object_lens()?,
            (None, None) => vec![now.head.commit.end],
        };
        let (bytes, outlook) = (lens.iter().sum::<u64>(), estimate::outlook(engine, &now)?);
        Ok(DiskUsage {
            files: lens.len() as u64,
            bytes,
            reclaimable: bytes.saturating_sub(outlook.compacted),
            history: outlook.history.min(bytes),
        })
    }
}
