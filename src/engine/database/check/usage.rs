//! What layers and whole databases take on disk.

use std::collections::HashSet;

use super::estimate;
use crate::engine::codec;
use crate::engine::database::read::table::Table;
use crate::engine::database::{Database, Layer, Values};
use crate::engine::error::Result;
use crate::engine::format::span::Span;

/// Records remembered while adding up sizes. Past that, a shared one may be counted again.
/// So many fill a table of 9 MB.
pub(super) const MAX_REMEMBERED: usize = 7 << 16;

/// What a layer, or the values, take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Chunks.
    pub count: u64,
    /// The sum of their lengths.
    pub size: u64,
    /// The bytes that their payloads take on disk, a shared one counted once.
    pub stored_size: u64,
    /// The chunks that are stored in the [dense form](crate::LayerOptions::dense).
    pub dense: u64,
}

/// What a database takes on disk.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DiskUsage {
    /// Region files, those of checkpoints included.
    pub files: u64,
    /// Their total length.
    pub bytes: u64,
    /// About how much of that [`compact`](Database::compact) would free, by dropping old versions
    /// and by compressing better, once no snapshot holds the files.
    pub reclaimable: u64,
    history: u64,
}

impl DiskUsage {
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
            let header = found
                .located()
                .map(|chunk| chunk.region.reader.unchecked_header(chunk.stored.record.offset));
            usage.dense +=
                u64::from(header.transpose()?.is_some_and(|it| codec::is_dense(it.encoding)));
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
    /// The [`bytes`](DiskUsage::bytes) of [`disk_usage`](Self::disk_usage) alone, which reads no
    /// chunk.
    pub fn disk_bytes(&self) -> Result<u64> {
        Ok(self.file_lens()?.iter().sum())
    }

    fn file_lens(&self) -> Result<Vec<u64>> {
        let engine = self.engine();
        match (engine.home.folder(), &engine.current.view().remote) {
            (Some(folder), _) => folder.file_lens(),
            (None, Some(remote)) => remote.object_lens(),
            (None, None) => Ok(vec![engine.current.head().commit.end]),
        }
    }

    /// What the database takes on disk. It costs and fails as the [`Layer::usage`] of every layer
    /// does, and compresses a sample of a few MiB of each that is not yet compacted.
    pub fn disk_usage(&self) -> Result<DiskUsage> {
        let (engine, now) = (self.engine(), self.engine().current.committed());
        let lens = self.file_lens()?;
        let (bytes, outlook) = (lens.iter().sum::<u64>(), estimate::outlook(engine, &now)?);
        Ok(DiskUsage {
            files: lens.len() as u64,
            bytes,
            reclaimable: bytes.saturating_sub(outlook.compacted),
            history: outlook.history.min(bytes),
        })
    }
}
