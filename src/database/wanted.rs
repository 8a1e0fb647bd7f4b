//! Reading many chunks at once.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::hit::Found;
use super::table::Table;
use crate::cache::{CacheKey, KeyHasher};
use crate::chunk::Chunk;
use crate::error::Result;
use crate::format::key::Key;
use crate::format::record::Encoding;
use crate::region::Region;
use crate::region::reader::Reader;
use crate::stamp::Stamp;
use crate::storage::{self, Piece};

/// Fewer chunks are decoded sooner than a thread starts.
const PARALLEL_CHUNKS: usize = 24;
/// Chunks that are decoded together, and the files that are held open for them.
const ROUND_CHUNKS: usize = 16 << 10;
const ROUND_FILES: usize = 32;
/// A shorter chunk, kept alone, would hold on to many times its length of a slab.
const LEAST_PIECE_LEN: usize = 2 << 10;
/// Reading through a shorter gap between records is quicker than seeking over it.
const FETCH_GAP: u64 = 32 << 10;

/// Records to decode together, each once however many chunks share it.
#[derive(Default)]
pub(super) struct Wanted {
    records: Vec<(Key, Found)>,
    by_id: HashMap<Option<CacheKey>, usize, KeyHasher>,
    /// The caller's index, the record's, and the chunk's own stamp.
    users: Vec<(usize, usize, Stamp)>,
    /// A file that the pool has closed and opened again counts twice.
    files: Vec<*const Region>,
}

impl Wanted {
    /// Says whether the record is a new one.
    pub(super) fn add(&mut self, index: usize, key: &Key, found: Found) -> bool {
        let record = *self
            .by_id
            .entry(found.hit().record_id().map(CacheKey::bytes))
            .or_insert(self.records.len());
        self.users.push((index, record, found.hit().stamp()));
        let is_new = record == self.records.len();
        if is_new {
            if let Some(located) = found.located()
                && !self.files.contains(&Arc::as_ptr(&located.region))
            {
                self.files.push(Arc::as_ptr(&located.region));
            }
            self.records.push((key.clone(), found));
        }
        is_new
    }

    pub(super) fn is_full(&self) -> bool {
        self.users.len() >= ROUND_CHUNKS || self.files.len() >= ROUND_FILES
    }

    /// Has the system read the records in a few long runs, while the first are decoded.
    fn fetch(&self) {
        let mut places: Vec<(&Reader, u64)> = self
            .records
            .iter()
            .filter_map(|(_, found)| found.located())
            .map(|located| (&located.region.reader, located.stored.record.offset))
            .collect();
        places.sort_unstable_by_key(|&(reader, offset)| (reader.id().0, offset));
        for run in places.chunk_by(|a, b| a.0.id() == b.0.id() && b.1 - a.1 <= FETCH_GAP) {
            // A lone record is left to its own read. A run's last one is mostly this short.
            if let [(reader, first), .., (_, last)] = *run {
                reader.fetch(first..last.saturating_add(FETCH_GAP / 4));
            }
        }
    }

    /// Memory for each record, as far as the cache is still filling. Once it evicts, the heap has
    /// memory to give that is in use already.
    fn pieces(&self, table: &Table) -> impl Iterator<Item = Option<Piece>> + use<> {
        let mut room = table.shared.cache.room();
        let len = |(_, found): &(Key, Found)| {
            let located = found.located()?;
            let reader = Some(&located.region.reader).filter(|reader| reader.is_mapped())?;
            let header = reader.unchecked_header(located.stored.record.offset).ok()?;
            let suits = header.encoding != Encoding::Raw
                && (LEAST_PIECE_LEN..=room).contains(&header.raw_len);
            suits.then_some(header.raw_len).inspect(|len| room -= len)
        };
        let lens: Vec<usize> =
            self.records.iter().map(len).map(Option::unwrap_or_default).collect();
        let pieces = storage::carve(&lens).unwrap_or_default();
        pieces.into_iter().map(Some).chain(std::iter::repeat_with(|| None))
    }

    pub(super) fn decode(self, table: &Table, mut deliver: impl FnMut(usize, Chunk)) -> Result<()> {
        let threads = table.shared.options.threads.only_if(self.records.len() >= PARALLEL_CHUNKS);
        if self.records.len() >= PARALLEL_CHUNKS {
            self.fetch();
        }
        let jobs: Vec<_> = self.records.iter().zip(self.pieces(table).map(Mutex::new)).collect();
        let decoded = threads.map(&jobs, |((key, found), piece)| {
            table
                .decode_into_cache(key, found.hit(), piece.lock().take())
                .map(Some)
                .or_else(|error| table.forgive(error))
        });
        let decoded = decoded.into_iter().collect::<Result<Vec<_>>>()?;
        for (index, record, stamp) in self.users {
            if let Some(chunk) = &decoded[record] {
                deliver(index, Chunk { bytes: chunk.bytes.clone(), stamp });
            }
        }
        Ok(())
    }
}
