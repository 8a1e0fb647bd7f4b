//! The blocks of objects: from memory, from the disk's cache, or from the store.
//!
//! A block is asked for once, however many threads want it, and only one that has passed its
//! checksum reaches the disk.

mod disk;
mod fetch;
mod plan;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZero;
use std::sync::{Arc, OnceLock};

pub(crate) use disk::DiskCache;
use fetch::Fetcher;
pub(crate) use fetch::PlainFile;
use lru::LruCache;
use parking_lot::Mutex;
pub(super) use plan::Stretch;

use super::link::Link;
use super::protection::Keys;
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::bucket::{BLOCK_LEN, Object};
use crate::engine::storage::{self, Bytes};

/// Objects in which reading from front to back is noticed, and the most that is then read ahead.
const FOLLOWED_OBJECTS: NonZero<usize> = NonZero::new(32).unwrap();
const MOST_AHEAD: u64 = 128;

pub(super) type BlockId = (Object, u64);
/// A block of an object that the store lacks is `NotFound`.
pub(super) type Loaded = BTreeMap<BlockId, Result<Bytes>>;

/// Requests that go out together. Whoever needs them first makes them, and the others wait.
struct Flight {
    stretches: Vec<Stretch>,
    landed: OnceLock<Loaded>,
}

struct Held {
    blocks: LruCache<BlockId, Result<Bytes>>,
    flying: HashMap<BlockId, Arc<Flight>>,
    /// The blocks that the last lone read of an object has fetched.
    last_reads: LruCache<Object, std::ops::Range<u64>>,
}

pub(crate) struct Blocks {
    link: Arc<Link>,
    pub(super) keys: Keys,
    disk: Option<Arc<DiskCache>>,
    /// Set if the one object is a region file by itself.
    plain: Option<PlainFile>,
    held: Mutex<Held>,
}

impl Blocks {
    pub(super) fn new(
        link: &Arc<Link>,
        keys: Keys,
        disk: Option<Arc<DiskCache>>,
        memory: u64,
        plain: Option<PlainFile>,
    ) -> Self {
        let mut blocks = LruCache::unbounded();
        blocks.resize(NonZero::new((memory / BLOCK_LEN) as usize).unwrap_or(NonZero::<usize>::MIN));
        let last_reads = LruCache::new(FOLLOWED_OBJECTS);
        let held = Mutex::new(Held { blocks, flying: HashMap::new(), last_reads });
        Self { link: link.clone(), keys, disk, plain, held }
    }

    pub(super) fn disk(&self) -> Option<Arc<DiskCache>> {
        self.disk.clone()
    }

    /// Keeps an object that this process has sent, and will read.
    pub(super) fn keep(&self, object: Object, content: &[u8]) {
        let protection = &*self.keys.protection();
        for (block, bytes) in (0..).zip(content.chunks(BLOCK_LEN as usize)) {
            self.disk.iter().for_each(|disk| disk.put(protection, (object, block), bytes));
            self.held.lock().blocks.put((object, block), Ok(Bytes::new(bytes.to_vec())));
        }
    }

    /// Gets all of `wanted` in one round trip. With `reads_ahead`, reads that follow on each other
    /// fetch more and more.
    pub(super) fn load(&self, mut wanted: BTreeSet<BlockId>, reads_ahead: bool) -> Loaded {
        let mut loaded = Loaded::new();
        self.held.lock().take(&mut wanted, &mut loaded);
        if !wanted.is_empty() && !storage::may_wait() {
            let error = self.link.error(ErrorKind::Unavailable, "this has not been fetched yet");
            loaded.extend(wanted.into_iter().map(|id| (id, Err(error.clone()))));
            return loaded;
        }
        wanted.retain(|&id| {
            let cached = self.disk.as_ref().and_then(|disk| disk.get(&*self.keys.protection(), id));
            let Some(bytes) = cached else { return true };
            self.held.lock().blocks.put(id, Ok(bytes.clone()));
            loaded.insert(id, Ok(bytes));
            false
        });
        if wanted.is_empty() {
            return loaded;
        }
        let flights = {
            let held = &mut *self.held.lock();
            held.take(&mut wanted, &mut loaded);
            held.book(&wanted, reads_ahead)
        };
        for flight in flights {
            let landed = flight.landed.get_or_init(|| self.fly(&flight));
            let needed = landed.iter().filter(|(id, _)| wanted.contains(id));
            loaded.extend(needed.map(|(id, block)| (*id, block.clone())));
        }
        loaded
    }

    fn fly(&self, flight: &Arc<Flight>) -> Loaded {
        let (mut loaded, protection) = (Loaded::new(), &*self.keys.protection());
        let fetcher = Fetcher { link: &self.link, protection, plain: self.plain.as_ref() };
        for fetched in fetcher.fetch(&flight.stretches) {
            if let (Some(disk), Ok(bytes), true) = (&self.disk, &fetched.bytes, fetched.is_sound) {
                disk.put(protection, fetched.id, bytes);
            }
            loaded.insert(fetched.id, fetched.bytes);
        }
        let held = &mut *self.held.lock();
        for (id, bytes) in &loaded {
            // Or each record in a changed block would fetch its whole object again.
            let lasts = |error: &Error| error.is_damage() && self.keys.has_password();
            if bytes.as_ref().err().is_none_or(lasts) {
                held.blocks.put(*id, bytes.clone());
            }
        }
        held.flying.retain(|_, other| !Arc::ptr_eq(other, flight));
        loaded
    }
}

impl Held {
    /// Moves what is in memory from `wanted` to `loaded`.
    fn take(&mut self, wanted: &mut BTreeSet<BlockId>, loaded: &mut Loaded) {
        wanted.retain(|id| {
            let found = self.blocks.get(id).map(|bytes| loaded.insert(*id, bytes.clone()));
            found.is_none()
        });
    }

    /// The flights that bring `wanted`; first a new one for what none is bringing yet.
    fn book(&mut self, wanted: &BTreeSet<BlockId>, reads_ahead: bool) -> Vec<Arc<Flight>> {
        let (mut flights, mut unasked) = (Vec::<Arc<Flight>>::new(), Vec::new());
        for id in wanted {
            match self.flying.get(id) {
                Some(flight) if flights.iter().any(|known| Arc::ptr_eq(known, flight)) => {}
                Some(flight) => flights.push(flight.clone()),
                None => unasked.push(*id),
            }
        }
        let mut stretches = plan::stretches(&unasked);
        if let (true, [Stretch { object, blocks }]) = (reads_ahead, &mut stretches[..]) {
            let before = self.last_reads.get(object).filter(|before| before.end == blocks.start);
            let ahead =
                before.map_or(0, |before| (2 * (before.end - before.start)).min(MOST_AHEAD));
            blocks.end = (blocks.end + ahead).min(object.blocks());
            self.last_reads.put(*object, blocks.clone());
        }
        if !stretches.is_empty() {
            let flight = Arc::new(Flight { stretches, landed: OnceLock::new() });
            for id in flight.stretches.iter().flat_map(Stretch::ids) {
                self.flying.entry(id).or_insert_with(|| flight.clone());
            }
            flights.insert(0, flight);
        }
        flights
    }
}
