//! The peers' cache of decoded chunks: `lru`, bounded in bytes, and sharded if threads share it.
//!
//! Only a chunk's own bytes count, where regionstore also charges each entry's overhead.

use lru::LruCache;
use parking_lot::{Mutex, MutexGuard};

use super::peer::Decoded;

/// Smaller shards lose more in misses than they save in waiting.
const MIN_SHARD_BYTES: usize = 8 << 20;

struct Entries {
    chunks: LruCache<u64, Decoded>,
    bytes: usize,
    misses: u64,
}

#[repr(align(128))]
struct Shard(Mutex<Entries>);

pub struct Cache {
    shards: Vec<Shard>,
    shard_bytes: usize,
}

impl Cache {
    pub fn new(bytes: usize, threads: usize) -> Self {
        let count = if threads == 1 { 1 } else { (bytes / MIN_SHARD_BYTES).clamp(1, 4 * threads) };
        let shard =
            |_| Shard(Mutex::new(Entries { chunks: LruCache::unbounded(), bytes: 0, misses: 0 }));
        Self { shards: (0..count).map(shard).collect(), shard_bytes: bytes / count }
    }

    #[inline]
    fn shard(&self, key: u64) -> MutexGuard<'_, Entries> {
        let mixed = key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48;
        self.shards[(mixed as usize * self.shards.len()) >> 16].0.lock()
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<Decoded> {
        self.shard(key).chunks.get(&key).cloned()
    }

    pub fn insert(&self, key: u64, chunk: Decoded) {
        let mut shard = self.shard(key);
        shard.misses += 1;
        shard.bytes += chunk.len();
        shard.bytes -= shard.chunks.put(key, chunk).map_or(0, |old| old.len());
        while shard.bytes > self.shard_bytes {
            shard.bytes -= shard.chunks.pop_lru().map_or(0, |(_, old)| old.len());
        }
    }

    pub fn misses(&self) -> u64 {
        self.shards.iter().map(|shard| shard.0.lock().misses).sum()
    }

    pub fn remove(&self, key: u64) {
        let mut shard = self.shard(key);
        shard.bytes -= shard.chunks.pop(&key).map_or(0, |old| old.len());
    }
}
