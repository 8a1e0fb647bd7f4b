//! Reading many chunks at once.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::table::Table;
use crate::engine::cache::{CacheKey, KeyHasher};
use crate::engine::chunk::Chunk;
use crate::engine::error::Result;
use crate::engine::format::key::Key;
use crate::engine::region::Region;
use crate::engine::region::reader::Reader;
use crate::engine::stamp::Stamp;
use crate::engine::storage::Slabs;
use crate::engine::view::{Found, Hit};

/// Fewer chunks are decoded sooner than another thread can help.
const PARALLEL_CHUNKS: usize = 24;
/// Chunks that are decoded together, and the files that are held open for them.
const ROUND_CHUNKS: usize = 16 << 10;
const ROUND_FILES: usize = 32;
/// Chunks that a thread takes at once.
const RUN_CHUNKS: usize = 8;
/// Reading through a shorter gap between records is quicker than seeking over it.
const FETCH_GAP: u64 = 32 << 10;

/// Where one thread puts what it decodes. Half of a start would else go to faults on fresh pages.
#[derive(Default)]
struct Room {
    slabs: Slabs,
    /// Stays in the processor's cache, where decoding is quickest.
    scratch: Vec<u8>,
}

impl Room {
    /// `to_come` is about how many more chunks will need fresh memory here.
    fn decode(&mut self, table: &Table, key: &Key, hit: Hit<'_>, to_come: usize) -> Result<Chunk> {
        let (Hit::Stored(region, stored), 1..) = (hit, to_come) else {
            return table.decode_into_cache(key, hit);
        };
        self.scratch.clear();
        region.decode(table.spec.id, &region.reader.record(stored.record)?, &mut self.scratch)?;
        let in_slab = self.slabs.copy(&self.scratch, to_come.saturating_mul(self.scratch.len()));
        let bytes = in_slab.unwrap_or_else(|| Chunk::copy_of(&self.scratch, stored.stamp).bytes);
        Ok(table.keep(key, region, stored, bytes))
    }
}

/// Records to decode together, each once however many chunks share it.
#[derive(Default)]
pub(in crate::engine::database) struct Wanted {
    records: Vec<(Key, Found)>,
    by_id: HashMap<CacheKey, usize, KeyHasher>,
    /// The caller's index, the record's, and the chunk's own stamp.
    users: Vec<(usize, usize, Stamp)>,
    /// A file that the pool has closed and opened again counts twice.
    files: Vec<*const Region>,
}

impl Wanted {
    /// Says whether the record is a new one.
    pub(in crate::engine::database) fn add(
        &mut self,
        index: usize,
        key: &Key,
        found: Found,
    ) -> bool {
        let id = found.hit().record_id().map(CacheKey::bytes);
        let record =
            id.map_or(self.records.len(), |id| *self.by_id.entry(id).or_insert(self.records.len()));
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

    pub(in crate::engine::database) fn is_full(&self) -> bool {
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

    pub(in crate::engine::database) fn decode(
        self,
        table: &Table,
        mut deliver: impl FnMut(usize, Chunk),
    ) -> Result<()> {
        let threads = table.engine.options.threads.only_if(self.records.len() >= PARALLEL_CHUNKS);
        if self.records.len() >= PARALLEL_CHUNKS {
            self.fetch();
        }
        let rooms = Mutex::new(Vec::<Room>::new());
        let is_filling = self.records.len() >= PARALLEL_CHUNKS && table.engine.cache.is_filling();
        let runs: Vec<_> = (0..self.records.len()).step_by(RUN_CHUNKS).collect();
        let decoded = threads.map(&runs, |&first| {
            let mut room = rooms.lock().pop().unwrap_or_default();
            let rest = &self.records[first..];
            let to_come = if is_filling { rest.len() / threads.count() } else { 0 };
            let decode = |(key, found): &(Key, Found)| {
                let decoded = room.decode(table, key, found.hit(), to_come);
                decoded.map(Some).or_else(|error| table.forgive(error))
            };
            let run: Result<Vec<_>> = rest.iter().take(RUN_CHUNKS).map(decode).collect();
            rooms.lock().push(room);
            run
        });
        let decoded = decoded.into_iter().collect::<Result<Vec<_>>>()?;
        for (index, record, stamp) in self.users {
            if let Some(chunk) = &decoded[record / RUN_CHUNKS][record % RUN_CHUNKS] {
                deliver(index, Chunk { bytes: chunk.bytes.clone(), stamp });
            }
        }
        Ok(())
    }
}
