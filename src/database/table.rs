//! Reads by key, for layers and values alike.
//!
//! A read asks the waiting batches, then the head, then the one sealed region that covers the key.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::shared::{Shared, State};
use crate::cache::{CacheKey, Entry, Held, RecordId};
use crate::chunk::{Address, AlignedBuffer, Cached, Chunk, Meta};
use crate::error::Result;
use crate::format::LayerId;
use crate::format::catalog::LayerSpec;
use crate::format::key::{Area, Key};
use crate::format::node::{IndexEntry, Stored};
use crate::format::record::Encoding;
use crate::limits::CHUNK_ALIGN;
use crate::region::reader::Record;
use crate::region::{Located, Region};
use crate::stamp::Stamp;
use crate::storage::Bytes;

/// A chunk that is there, borrowed from where it was found.
#[derive(Clone, Copy)]
pub(super) enum Hit<'a> {
    Waiting(&'a Chunk),
    Stored(&'a Arc<Region>, Stored),
}

/// A [`Hit`] that can be kept.
#[derive(Clone)]
pub(super) enum Found {
    Waiting(Chunk),
    Stored(Located),
}

impl Found {
    pub(super) fn hit(&self) -> Hit<'_> {
        match self {
            Self::Waiting(chunk) => Hit::Waiting(chunk),
            Self::Stored(located) => Hit::Stored(&located.region, located.stored),
        }
    }
}

impl Hit<'_> {
    pub(super) fn stamp(self) -> Stamp {
        match self {
            Self::Waiting(chunk) => chunk.stamp,
            Self::Stored(_, stored) => stored.stamp,
        }
    }

    #[inline]
    pub(super) fn record_id(self) -> Option<RecordId> {
        let Self::Stored(region, stored) = self else { return None };
        Some(RecordId::new(region.reader.id(), stored.record))
    }

    pub(super) fn keep(self, layer: LayerId) -> Found {
        match self {
            Self::Waiting(chunk) => Found::Waiting(chunk.clone()),
            Self::Stored(region, stored) => {
                Found::Stored(Located { region: region.clone(), layer, stored })
            }
        }
    }

    pub(super) fn meta(self) -> Result<Meta> {
        let (size, stored_size) = match self {
            Self::Waiting(chunk) => (chunk.len(), chunk.len()),
            Self::Stored(region, stored) => {
                let record = region.reader.record(stored.record)?;
                (record.payload().raw_len, record.payload().bytes.len())
            }
        };
        Ok(Meta { stamp: self.stamp(), size, stored_size })
    }

    /// The chunk, leaving the cache alone.
    pub(super) fn read(self, layer: LayerId) -> Result<Chunk> {
        match self {
            Self::Waiting(chunk) => Ok(chunk.clone()),
            Self::Stored(region, stored) => {
                let record = region.reader.record(stored.record)?;
                let bytes =
                    in_place(region, &record).map_or_else(|| decode(region, layer, &record), Ok)?;
                Ok(Chunk { bytes, stamp: stored.stamp })
            }
        }
    }
}

#[inline(always)]
fn in_place(region: &Region, record: &Record<'_>) -> Option<Bytes> {
    let aligned = record.payload().bytes.as_ptr().addr().is_multiple_of(CHUNK_ALIGN);
    if aligned && record.header.encoding == Encoding::Raw {
        region.reader.share(record)
    } else {
        None
    }
}

fn decode(region: &Region, layer: LayerId, record: &Record<'_>) -> Result<Bytes> {
    let mut buffer = AlignedBuffer::with_room(record.header.raw_len);
    region.decode(layer, record, &mut buffer.vec)?;
    Ok(buffer.into_bytes())
}

impl Shared {
    /// Calls `read` with the chunk under `key`, if there is one.
    #[inline(always)]
    pub(super) fn locate<T>(
        &self,
        state: &State,
        layer: LayerId,
        key: &Key,
        read: impl FnOnce(Hit<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let waiting =
            if state.waiting.is_empty() { None } else { state.waiting_change(layer, key) };
        if let Some(change) = waiting {
            return change.map(|chunk| read(Hit::Waiting(chunk))).transpose();
        }
        let head = &state.head;
        let Some(in_head) = head.catalog.layer(layer) else { return Ok(None) };
        if let Some(entry) = find(head, layer, key)? {
            return entry.stored().map(|stored| read(Hit::Stored(head, stored))).transpose();
        }
        self.with_sealed(
            (head, in_head, Area::of(layer, key)),
            #[inline(always)]
            |region| {
                let Some(region) = region else { return Ok(None) };
                find(region, layer, key)?
                    .and_then(IndexEntry::stored)
                    .map(|stored| read(Hit::Stored(region, stored)))
                    .transpose()
            },
        )
    }
}

#[inline(always)]
fn find(region: &Region, layer: LayerId, key: &Key) -> Result<Option<IndexEntry>> {
    match region.catalog.layer(layer).and_then(|layer| layer.root) {
        Some(root) => region.reader.find(root, key),
        None => Ok(None),
    }
}

impl State {
    /// The newest waiting change under `key`; `Some(None)` is a removal.
    #[inline(never)]
    fn waiting_change(&self, layer: LayerId, key: &Key) -> Option<Option<&Chunk>> {
        self.waiting.iter().rev().find_map(|batch| batch.get(layer, key))
    }
}

/// A layer or the values, live or as of a snapshot.
#[derive(Clone)]
pub(super) struct Table {
    pub(super) shared: Arc<Shared>,
    pub(super) spec: Arc<LayerSpec>,
    pub(super) pinned: Option<Arc<State>>,
}

impl Table {
    pub(super) fn state(&self) -> Arc<State> {
        self.pinned.clone().unwrap_or_else(|| self.shared.state.load_full())
    }

    pub(super) fn address(&self, key: &Key) -> Address {
        address(&self.spec, key)
    }

    /// Like [`Shared::locate`], but damage in a cache layer is a miss.
    #[inline(always)]
    pub(super) fn locate<T>(
        &self,
        key: &Key,
        read: impl FnOnce(Hit<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let live;
        let state = match &self.pinned {
            Some(pinned) => pinned,
            None => {
                live = self.shared.state.load();
                &*live
            }
        };
        self.shared.locate(state, self.spec.id, key, read).or_else(|error| self.forgive(error))
    }

    #[cold]
    pub(super) fn forgive<T>(&self, error: crate::Error) -> Result<Option<T>> {
        if !(error.is_damage() && self.spec.is_cache()) {
            return Err(error);
        }
        log::warn!("a miss in the cache layer {:?}: {error}", self.spec.name);
        self.shared.damage_misses.fetch_add(1, Relaxed);
        Ok(None)
    }

    #[inline]
    pub(super) fn get(&self, key: &Key) -> Result<Option<Chunk>> {
        self.locate(key, |hit| self.load(key, hit))
    }

    #[inline]
    pub(super) fn contains(&self, key: &Key) -> Result<bool> {
        Ok(self.locate(key, |_| Ok(()))?.is_some())
    }

    pub(super) fn meta(&self, key: &Key) -> Result<Option<Meta>> {
        self.locate(key, |hit| hit.meta())
    }

    /// The chunk if that takes no decoding or copying.
    #[inline(always)]
    pub(super) fn at_hand(&self, hit: Hit<'_>) -> Result<Option<Chunk>> {
        let (region, stored) = match hit {
            Hit::Waiting(chunk) => return Ok(Some(chunk.clone())),
            Hit::Stored(region, stored) => (region, stored),
        };
        let mut bytes = None;
        if !self.spec.compressed && region.reader.is_mapped() {
            bytes = in_place(region, &region.reader.record(stored.record)?);
        }
        if bytes.is_none() {
            let key = CacheKey::bytes(RecordId::new(region.reader.id(), stored.record));
            bytes = self.shared.cache.get(&key, |entry| {
                if let Held::Bytes(bytes) = &entry.held { Some(bytes.clone()) } else { None }
            });
        }
        Ok(bytes.map(|bytes| Chunk { bytes, stamp: stored.stamp }))
    }

    #[inline]
    pub(super) fn load(&self, key: &Key, hit: Hit<'_>) -> Result<Chunk> {
        self.at_hand(hit)?.map_or_else(|| self.decode_into_cache(key, hit), Ok)
    }

    #[inline(never)]
    pub(super) fn decode_into_cache(&self, key: &Key, hit: Hit<'_>) -> Result<Chunk> {
        let Hit::Stored(region, stored) = hit else { return hit.read(self.spec.id) };
        // Copied even if it could stay in place: an entry must not keep a deleted file mapped.
        let bytes = decode(region, self.spec.id, &region.reader.record(stored.record)?)?;
        let entry = Entry {
            len: bytes.len(),
            held: Held::Bytes(bytes.clone()),
            layer: self.spec.id,
            key: key.clone(),
        };
        self.shared
            .cache
            .insert(CacheKey::bytes(RecordId::new(region.reader.id(), stored.record)), entry);
        Ok(Chunk { bytes, stamp: stored.stamp })
    }

    pub(super) fn get_cached(&self, key: &Key) -> Result<Cached> {
        let (state, id) = (self.state(), self.spec.id);
        let ask = || {
            if let Some(layer) = state.head.catalog.layer(id)
                && self.shared.must_open(&state.head, layer, Area::of(id, key))?
                && state.waiting_change(id, key).is_none()
                && find(&state.head, id, key)?.is_none()
            {
                return Ok(Some(None));
            }
            self.shared.locate(&state, id, key, |hit| self.at_hand(hit))
        };
        Ok(match ask().or_else(|error| self.forgive(error))? {
            Some(Some(chunk)) => Cached::Hit(chunk),
            Some(None) => Cached::Miss,
            None => Cached::Absent,
        })
    }

    pub(super) fn read_into(&self, key: &Key, buffer: &mut Vec<u8>) -> Result<Option<Stamp>> {
        buffer.clear();
        self.locate(key, |hit| {
            match (self.at_hand(hit)?, hit) {
                (Some(chunk), _) => buffer.extend_from_slice(&chunk),
                (None, Hit::Stored(region, stored)) => {
                    self.shared.cache.count_miss(&CacheKey::bytes(RecordId::new(
                        region.reader.id(),
                        stored.record,
                    )));
                    region.decode(self.spec.id, &region.reader.record(stored.record)?, buffer)?;
                }
                (None, Hit::Waiting(chunk)) => buffer.extend_from_slice(chunk),
            }
            Ok(hit.stamp())
        })
    }
}

pub(super) fn address(spec: &LayerSpec, key: &Key) -> Address {
    match spec.id {
        LayerId::VALUES => Address::Value(key.name()),
        _ => Address::Chunk { layer: spec.name.clone(), position: key.position() },
    }
}
