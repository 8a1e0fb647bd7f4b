//! Decoded chunks, in a sharded LRU that is bounded in bytes.
//!
//! The key is a record's identity, not a position. So a commit invalidates nothing, snapshots
//! share entries, and identical chunks are held once. Only published records get here, and their
//! offsets are never used again.

use std::any::Any;
use std::hash::{BuildHasherDefault, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lru::LruCache;
use parking_lot::Mutex;

use crate::format::key::Key;
use crate::format::record::RecordRef;
use crate::format::{FileId, LayerId};
use crate::storage::Bytes;

const SHARDS: usize = 16;
/// What an entry takes besides its content: its node, its place in the table, its allocations.
const ENTRY_OVERHEAD: usize = 208;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RecordId {
    file: FileId,
    tagged_offset: u64,
}

impl RecordId {
    #[inline]
    pub(crate) fn new(file: FileId, record: RecordRef) -> Self {
        Self { file, tagged_offset: record.offset ^ u64::from(record.tag) << 48 }
    }

    pub(crate) fn file(self) -> FileId {
        self.file
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CacheKey {
    pub(crate) record: RecordId,
    /// What the record was decoded into; zeros for plain bytes.
    pub(crate) form: [u64; 2],
}

impl CacheKey {
    #[inline]
    pub(crate) fn bytes(record: RecordId) -> Self {
        Self { record, form: [0; 2] }
    }

    #[inline]
    fn mixed(&self) -> u64 {
        let word = self.record.tagged_offset
            ^ self.record.file.0
            ^ self.form[0].rotate_left(20)
            ^ self.form[1];
        let product = u128::from(word) * 0x9E37_79B9_7F4A_7C15;
        product as u64 ^ (product >> 64) as u64
    }
}

impl Hash for CacheKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.mixed());
    }
}

#[derive(Default)]
struct AlreadyMixed(u64);

impl Hasher for AlreadyMixed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 ^= crate::format::checksum::hash(bytes);
    }

    #[inline]
    fn write_u64(&mut self, mixed: u64) {
        self.0 = mixed;
    }
}

pub(crate) enum Held {
    Bytes(Bytes),
    Decoded(Arc<dyn Any + Send + Sync>),
}

pub(crate) struct Entry {
    pub(crate) held: Held,
    pub(crate) len: usize,
    /// The chunk that it was loaded for, by which it is found again after a rewrite.
    pub(crate) layer: LayerId,
    pub(crate) key: Key,
}

impl Entry {
    fn cost(&self) -> usize {
        self.len.saturating_add(ENTRY_OVERHEAD)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub(crate) hits: u64,
    pub(crate) misses: u64,
    pub(crate) evictions: u64,
    pub(crate) entries: u64,
    pub(crate) bytes: u64,
}

struct Shard {
    entries: LruCache<CacheKey, Entry, BuildHasherDefault<AlreadyMixed>>,
    hits: u64,
    misses: u64,
    evictions: u64,
}

/// Keeps two threads in different shards off each other's cache line.
#[repr(align(128))]
struct Padded(Mutex<Shard>);

pub(crate) struct Cache {
    shards: [Padded; SHARDS],
    budget: usize,
    /// One total for all shards, so that a chunk may be larger than a shard's share.
    bytes: AtomicUsize,
}

impl Cache {
    pub(crate) fn new(budget: usize) -> Self {
        let entries = || LruCache::unbounded_with_hasher(BuildHasherDefault::default());
        let shard =
            |_| Padded(Mutex::new(Shard { entries: entries(), hits: 0, misses: 0, evictions: 0 }));
        Self { shards: std::array::from_fn(shard), budget, bytes: AtomicUsize::new(0) }
    }

    pub(crate) fn budget(&self) -> usize {
        self.budget
    }

    #[inline]
    fn index(key: &CacheKey) -> usize {
        (key.mixed() >> 40) as usize % SHARDS
    }

    /// What `take` makes of the entry. A miss is counted by the `insert` or `count_miss` after it.
    #[inline]
    pub(crate) fn get<T>(
        &self,
        key: &CacheKey,
        take: impl FnOnce(&Entry) -> Option<T>,
    ) -> Option<T> {
        let mut shard = self.shards[Self::index(key)].0.lock();
        let found = take(shard.entries.get(key)?)?;
        shard.hits += 1;
        Some(found)
    }

    pub(crate) fn count_miss(&self, key: &CacheKey) {
        self.shards[Self::index(key)].0.lock().misses += 1;
    }

    pub(crate) fn insert(&self, key: CacheKey, entry: Entry) {
        self.place(key, entry, 1);
    }

    fn place(&self, key: CacheKey, entry: Entry, misses: u64) {
        let home = Self::index(&key);
        let mut shard = self.shards[home].0.lock();
        shard.misses += misses;
        if entry.cost() > self.budget {
            return;
        }
        self.bytes.fetch_add(entry.cost(), Relaxed);
        let replaced = shard.entries.put(key, entry);
        drop(shard);
        self.bytes.fetch_sub(replaced.map_or(0, |entry| entry.cost()), Relaxed);

        // Keys spread evenly, so the oldest of any shard is about the oldest of all.
        for index in (home..home + SHARDS).map(|index| index % SHARDS) {
            loop {
                if self.bytes.load(Relaxed) <= self.budget {
                    return;
                }
                let mut shard = self.shards[index].0.lock();
                let spared = usize::from(index == home);
                let Some((_, evicted)) =
                    (shard.entries.len() > spared).then(|| shard.entries.pop_lru()).flatten()
                else {
                    break;
                };
                shard.evictions += 1;
                // A user's type is dropped outside the lock.
                drop(shard);
                self.bytes.fetch_sub(evicted.cost(), Relaxed);
            }
        }
    }

    /// Follows records to where a rewrite has put them. Entries that get no new identity go.
    pub(crate) fn rekey(&self, moved: impl Fn(RecordId, LayerId, &Key) -> Option<RecordId>) {
        for shard in &self.shards {
            let origin = |(key, entry): (&CacheKey, &Entry)| (*key, entry.layer, entry.key.clone());
            let oldest_first: Vec<_> = shard.0.lock().entries.iter().rev().map(origin).collect();
            for (old, layer, key) in oldest_first {
                let record = moved(old.record, layer, &key);
                if record == Some(old.record) {
                    continue;
                }
                let Some(entry) = shard.0.lock().entries.pop(&old) else { continue };
                self.bytes.fetch_sub(entry.cost(), Relaxed);
                if let Some(record) = record {
                    self.place(CacheKey { record, ..old }, entry, 0);
                }
            }
        }
    }

    pub(crate) fn clear(&self) {
        self.rekey(|_, _, _| None);
    }

    pub(crate) fn counts(&self) -> Counts {
        let mut counts = Counts { bytes: self.bytes.load(Relaxed) as u64, ..Counts::default() };
        for shard in self.shards.iter().map(|shard| shard.0.lock()) {
            counts.hits += shard.hits;
            counts.misses += shard.misses;
            counts.evictions += shard.evictions;
            counts.entries += shard.entries.len() as u64;
        }
        counts
    }
}
