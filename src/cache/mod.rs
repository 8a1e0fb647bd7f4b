//! Decoded chunks, in a sharded LRU that is bounded in bytes.
//!
//! The key is a record's identity, not a position. So a commit invalidates nothing, snapshots
//! share entries, and identical chunks are held once.
//!
//! A hit only marks its entry as used, and the LRU moves it up when it is about to evict it.
//!
//! Threads that hit in the same shards slow each other down. Once that has been seen, a hit leaves
//! a handle in the reading thread's *lane*, where later hits touch no memory of another thread's.
//! A shard's lock is taken before a lane's.

mod key;

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) use key::{CacheKey, KeyHasher, RecordId};
use lru::LruCache;
use parking_lot::Mutex;

use crate::format::LayerId;
use crate::format::key::Key;
use crate::parallel::{self, LANES};
use crate::storage::Bytes;

/// Shards evict on their own, which is close to one LRU only while each has many entries.
const LEAST_SHARD_BYTES: usize = 16 << 20;
const MAX_SHARDS: usize = 16;
/// What an entry takes besides its content, and what each of its handles takes.
const ENTRY_OVERHEAD: usize = 224;
const HANDLE_OVERHEAD: usize = 160;
/// Used entries that one eviction passes over, so that no read pays for a sweep of all.
const MAX_SPARED: usize = 256;
/// Handles cost memory and an allocation each, which a few chance meetings are not worth.
const COLLISIONS_BEFORE_LANES: usize = 1000;

#[derive(Clone)]
pub(crate) enum Held {
    Bytes(Bytes),
    Decoded(Arc<dyn Any + Send + Sync>),
    /// Decoded for this key alone.
    DecodedFor(Arc<(Key, Arc<dyn Any + Send + Sync>)>),
}

pub(crate) struct Entry {
    held: Held,
    cost: usize,
    /// Since the LRU last asked.
    used: bool,
    /// A bit for each lane that has a handle.
    lanes: u16,
    /// The chunk that it was loaded for, by which it is found again after a rewrite.
    layer: LayerId,
    key: Key,
}

const _: () = assert!(LANES <= u16::BITS as usize);

impl Entry {
    pub(crate) fn new(held: Held, len: usize, layer: LayerId, key: &Key) -> Self {
        Self {
            held,
            cost: len.saturating_add(ENTRY_OVERHEAD),
            used: false,
            lanes: 0,
            layer,
            key: key.clone(),
        }
    }

    fn lanes(&self) -> impl Iterator<Item = usize> + use<> {
        crate::format::node::digits_descending(self.lanes.into()).map(usize::from)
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

#[derive(Default)]
struct Shard {
    /// Made on first use, to keep opening quick.
    entries: Option<LruCache<CacheKey, Entry, KeyHasher>>,
    hits: u64,
    misses: u64,
    evictions: u64,
}

#[derive(Default)]
struct Lane {
    /// With whether it has been used since the LRU last asked.
    handles: HashMap<CacheKey, (Held, bool), KeyHasher>,
    hits: u64,
}

#[derive(Default)]
#[repr(align(128))]
struct OwnLine<T>(T);

pub(crate) struct Cache {
    lanes: [OwnLine<Mutex<Lane>>; LANES],
    shards: Box<[OwnLine<Mutex<Shard>>]>,
    budget: usize,
    /// One total for all shards, so that a chunk may be larger than a shard's share.
    bytes: OwnLine<AtomicUsize>,
    /// Hits that had to wait for their shard.
    collisions: OwnLine<AtomicUsize>,
}

impl Cache {
    pub(crate) fn new(budget: usize) -> Self {
        let shards = 1 << (budget / LEAST_SHARD_BYTES).clamp(1, MAX_SHARDS).ilog2();
        Self {
            lanes: Default::default(),
            shards: (0..shards).map(|_| OwnLine::default()).collect(),
            budget,
            bytes: OwnLine::default(),
            collisions: OwnLine::default(),
        }
    }

    pub(crate) fn budget(&self) -> usize {
        self.budget
    }

    #[inline]
    fn home(&self, key: &CacheKey) -> usize {
        (key.mixed() >> 40) as usize & (self.shards.len() - 1)
    }

    /// What `take` makes of the entry. A miss is counted by the `insert` or `count_miss` after it.
    #[inline(always)]
    pub(crate) fn get<T>(&self, key: &CacheKey, take: impl Fn(&Held) -> Option<T>) -> Option<T> {
        if self.collisions.0.load(Relaxed) >= COLLISIONS_BEFORE_LANES {
            return self.get_in_lane(key, take);
        }
        let home = &self.shards[self.home(key)].0;
        let (mut shard, collided) =
            home.try_lock().map_or_else(|| (home.lock(), true), |shard| (shard, false));
        let entry = shard.entries.as_mut()?.peek_mut(key)?;
        entry.used = true;
        let found = take(&entry.held)?;
        shard.hits += 1;
        if collided {
            self.collisions.0.fetch_add(1, Relaxed);
        }
        Some(found)
    }

    #[inline(always)]
    fn get_in_lane<T>(&self, key: &CacheKey, take: impl Fn(&Held) -> Option<T>) -> Option<T> {
        let own = parallel::lane();
        let mut lane = self.lanes[own].0.lock();
        if let Some((held, used)) = lane.handles.get_mut(key) {
            *used = true;
            let found = take(held)?;
            lane.hits += 1;
            return Some(found);
        }
        drop(lane);
        take(&self.add_handle(key, own)?)
    }

    #[inline(never)]
    fn add_handle(&self, key: &CacheKey, own: usize) -> Option<Held> {
        let home = self.home(key);
        let mut shard = self.shards[home].0.lock();
        let entry = shard.entries.as_mut()?.get_mut(key)?;
        let held = match &entry.held {
            Held::Bytes(bytes) => Held::Bytes(bytes.with_own_count()),
            decoded => decoded.clone(),
        };
        let mut lane = self.lanes[own].0.lock();
        lane.hits += 1;
        if entry.lanes & 1 << own == 0 && entry.cost <= self.budget.saturating_sub(HANDLE_OVERHEAD)
        {
            lane.handles.insert(*key, (held.clone(), false));
            entry.lanes |= 1 << own;
            entry.cost += HANDLE_OVERHEAD;
            self.bytes.0.fetch_add(HANDLE_OVERHEAD, Relaxed);
        }
        drop((lane, shard));
        self.evict_from(home);
        Some(held)
    }

    pub(crate) fn count_miss(&self, key: &CacheKey) {
        self.shards[self.home(key)].0.lock().misses += 1;
    }

    pub(crate) fn insert(&self, key: CacheKey, entry: Entry) {
        self.place(key, entry, 1);
    }

    fn place(&self, key: CacheKey, entry: Entry, misses: u64) {
        let home = self.home(&key);
        let mut shard = self.shards[home].0.lock();
        shard.misses += misses;
        if entry.cost > self.budget {
            return;
        }
        self.bytes.0.fetch_add(entry.cost, Relaxed);
        let entries = shard
            .entries
            .get_or_insert_with(|| LruCache::unbounded_with_hasher(KeyHasher::default()));
        let replaced = entries.put(key, entry).map(|replaced| self.release(&key, replaced));
        // A user's type is dropped outside the lock.
        drop((shard, replaced));
        self.evict_from(home);
    }

    /// Takes an entry that has left its shard, whose lock is still held, off the books.
    fn release(&self, key: &CacheKey, mut entry: Entry) -> Entry {
        self.bytes.0.fetch_sub(entry.cost, Relaxed);
        for lane in entry.lanes() {
            self.lanes[lane].0.lock().handles.remove(key);
            entry.cost -= HANDLE_OVERHEAD;
        }
        Entry { lanes: 0, ..entry }
    }

    /// Gets back within the budget, sparing the newest entry of the `home` shard if that can be.
    fn evict_from(&self, home: usize) {
        let mut index = home;
        while self.bytes.0.load(Relaxed) > self.budget && index <= home + self.shards.len() {
            let evicted =
                self.evict_one(index & (self.shards.len() - 1), usize::from(index == home));
            index += usize::from(evicted.is_none());
        }
    }

    fn evict_one(&self, index: usize, leaving: usize) -> Option<Entry> {
        let mut shard = self.shards[index].0.lock();
        let entries = shard.entries.as_mut().filter(|entries| entries.len() > leaving)?;
        let newest = *entries.peek_mru()?.0;
        for _ in 0..MAX_SPARED.min(entries.len()) {
            let (&key, oldest) = entries.peek_lru()?;
            let was_used = |lane: usize| {
                self.lanes[lane]
                    .0
                    .lock()
                    .handles
                    .get_mut(&key)
                    .is_some_and(|handle| std::mem::take(&mut handle.1))
            };
            if oldest.lanes().filter(|&lane| was_used(lane)).count() == 0 && !oldest.used {
                break;
            }
            entries.get_mut(&key)?.used = false;
        }
        // It has had no chance to be used, and must not fall behind all that were spared.
        entries.promote(&newest);
        let (key, entry) = entries.pop_lru()?;
        shard.evictions += 1;
        Some(self.release(&key, entry))
    }

    /// Follows records to where a rewrite has put them. Entries that get no new identity go.
    pub(crate) fn rekey(&self, moved: impl Fn(RecordId, LayerId, &Key) -> Option<RecordId>) {
        for shard in &self.shards {
            let origin = |(key, entry): (&CacheKey, &Entry)| (*key, entry.layer, entry.key.clone());
            let oldest_first: Vec<_> = shard
                .0
                .lock()
                .entries
                .iter()
                .flat_map(|entries| entries.iter().rev())
                .map(origin)
                .collect();
            for (old, layer, key) in oldest_first {
                let record = moved(old.record, layer, &key);
                if record == Some(old.record) {
                    continue;
                }
                let mut locked = shard.0.lock();
                let entry = locked
                    .entries
                    .as_mut()
                    .and_then(|entries| entries.pop(&old))
                    .map(|entry| self.release(&old, entry));
                drop(locked);
                if let Some((record, entry)) = record.zip(entry) {
                    self.place(CacheKey { record, ..old }, entry, 0);
                }
            }
        }
    }

    pub(crate) fn clear(&self) {
        self.rekey(|_, _, _| None);
    }

    pub(crate) fn counts(&self) -> Counts {
        let hits = self.lanes.iter().map(|lane| lane.0.lock().hits).sum();
        let mut counts =
            Counts { hits, bytes: self.bytes.0.load(Relaxed) as u64, ..Counts::default() };
        for shard in self.shards.iter().map(|shard| shard.0.lock()) {
            counts.hits += shard.hits;
            counts.misses += shard.misses;
            counts.evictions += shard.evictions;
            counts.entries += shard.entries.as_ref().map_or(0, LruCache::len) as u64;
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::FileId;
    use crate::format::record::RecordRef;

    #[test]
    fn what_is_in_use_stays_and_the_budget_holds_with_lanes_and_without() {
        let key = |offset| CacheKey::bytes(RecordId::new(FileId(1), RecordRef { offset, tag: 0 }));
        for collisions in [0, COLLISIONS_BEFORE_LANES] {
            let cache = Cache::new(20_000);
            cache.collisions.0.store(collisions, Relaxed);
            let has = |offset| cache.get(&key(offset), |_| Some(())).is_some();
            for offset in 0..200 {
                let held = Held::Bytes(Bytes::new([0; 1000]));
                cache.insert(key(offset), Entry::new(held, 1000, LayerId(1), &Key::default()));
                assert!(has(0) && has(0) && cache.counts().bytes <= 20_000);
                assert!(offset % 2 == 0 || has(offset));
            }
            assert!(!has(1) && has(199));
            cache.clear();
            assert_eq!((cache.counts().bytes, has(0)), (0, false));
        }
    }
}
