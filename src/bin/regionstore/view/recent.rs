//! A cache of answers that is bounded by their weight.

use std::hash::Hash;

use lru::LruCache;
use parking_lot::Mutex;

use crate::failure::Result;

/// Forgets the least recently used once all weigh more than `MAX_WEIGHT`. It always keeps one.
pub struct Recent<Key, Value, const MAX_WEIGHT: usize>(Mutex<Kept<Key, Value>>);

struct Kept<Key, Value> {
    values: LruCache<Key, (Value, usize)>,
    weight: usize,
}

impl<Key: Hash + Eq, Value, const MAX: usize> Default for Recent<Key, Value, MAX> {
    fn default() -> Self {
        Self(Mutex::new(Kept { values: LruCache::unbounded(), weight: 0 }))
    }
}

impl<Key: Hash + Eq, Value: Clone, const MAX_WEIGHT: usize> Recent<Key, Value, MAX_WEIGHT> {
    pub fn get(&self, key: &Key) -> Option<Value> {
        self.0.lock().values.get(key).map(|(value, _)| value.clone())
    }

    pub fn keep(&self, key: Key, value: Value, weight: usize) {
        let mut kept = self.0.lock();
        kept.weight += weight;
        kept.weight -= kept.values.put(key, (value, weight)).map_or(0, |(_, weight)| weight);
        while kept.weight > MAX_WEIGHT && kept.values.len() > 1 {
            kept.weight -= kept.values.pop_lru().map_or(0, |(_, (_, weight))| weight);
        }
    }

    /// `make` gives a value and its weight. It runs under no lock.
    pub fn get_or_make(
        &self,
        key: Key,
        make: impl FnOnce() -> Result<(Value, usize)>,
    ) -> Result<Value> {
        if let Some(known) = self.get(&key) {
            return Ok(known);
        }
        let (value, weight) = make()?;
        self.keep(key, value.clone(), weight);
        Ok(value)
    }
}
