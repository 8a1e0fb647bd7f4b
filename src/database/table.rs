//! Reads by key, for layers and values alike.
//!
//! A read asks the waiting batches, then the head, then the one sealed region that covers the key.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::hit::{Hit, decode, in_place};
use super::shared::{Shared, State};
use crate::cache::{CacheKey, Entry, Held, RecordId};
use crate::chunk::{Address, Cached, Chunk, Meta};
use crate::error::Result;
use crate::format::LayerId;
use crate::format::catalog::LayerSpec;
use crate::format::key::{Area, Key};
use crate::format::node::IndexEntry;
use crate::position::Position;
use crate::region::Region;
use crate::stamp::Stamp;
use crate::storage;

/// What a read asks for: a position, whose key is only made if it is needed, or a key.
pub(super) trait Place: Copy {
    fn position(self) -> Option<Position>;
    fn key(self) -> Key;
}

impl Place for Position {
    #[inline(always)]
    fn position(self) -> Option<Position> {
        Some(self)
    }

    #[inline(always)]
    fn key(self) -> Key {
        Key::of_position(self)
    }
}

impl Place for &Key {
    fn position(self) -> Option<Position> {
        None
    }

    fn key(self) -> Key {
        self.clone()
    }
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
        let (waiting, built) =
            if state.waiting.is_empty() { (None, None) } else { state.waiting_change(layer, key) };
        let mut held = None;
        let hit = match (waiting, state.head.catalog.layer(layer)) {
            (Some(change), _) => change.map(Hit::Waiting),
            (None, None) => None,
            (None, Some(in_head)) => match in_head
                .root
                .map_or(Ok(None), |root| state.head.reader.find(root, key))?
            {
                Some(entry) => entry.stored().map(|stored| Hit::Stored(&state.head, stored)),
                None => match self.covering((state, in_head, Area::of(layer, key)), &mut held)? {
                    Some(region) => find(region, layer, key)?
                        .and_then(IndexEntry::stored)
                        .map(|stored| Hit::Stored(region, stored)),
                    None => None,
                },
            },
        };
        match hit.or(built.map(Hit::Waiting)) {
            Some(hit) => read(hit).map(Some),
            None => Ok(None),
        }
    }
}

#[inline(always)]
pub(super) fn find(region: &Region, layer: LayerId, key: &Key) -> Result<Option<IndexEntry>> {
    match region.catalog.root(layer) {
        Some(root) => region.reader.find(root, key),
        None => Ok(None),
    }
}

impl State {
    /// The newest waiting change under `key`, where `Some(None)` is a removal; and a chunk built
    /// since, which counts only if there is no other.
    #[inline(never)]
    fn waiting_change(
        &self,
        layer: LayerId,
        key: &Key,
    ) -> (Option<Option<&Chunk>>, Option<&Chunk>) {
        let mut built = None;
        for batch in self.waiting.iter().rev() {
            match batch.get(layer, key) {
                Some(chunk) if batch.only_if_absent => built = chunk,
                Some(change) => return (Some(change), built),
                None => {}
            }
        }
        (None, built)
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

    #[inline(always)]
    fn with_state<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        let live;
        read(match &self.pinned {
            Some(pinned) => pinned,
            None => {
                live = self.shared.state.load();
                &live
            }
        })
    }

    /// Like [`Shared::locate`], but by the shortcut if there is one, and damage in a cache layer
    /// is a miss.
    #[inline(always)]
    pub(super) fn locate<T>(
        &self,
        place: impl Place,
        read: impl FnOnce(Hit<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        storage::with_popcount(
            #[inline(always)]
            || {
                self.with_state(
                    #[inline(always)]
                    |state| match place.position().and_then(
                        #[inline(always)]
                        |position| Some((position, state.tile(self.spec.id, position)?)),
                    ) {
                        Some((position, tile)) if !tile.has(position) => Ok(None),
                        known => match known.and_then(
                            #[inline(always)]
                            |(position, tile)| state.in_tile(tile, position),
                        ) {
                            Some(hit) => read(hit).map(Some).or_else(|error| self.forgive(error)),
                            None => self.locate_by_key(state, place, read),
                        },
                    },
                )
            },
        )
    }

    #[inline(never)]
    fn locate_by_key<T>(
        &self,
        state: &State,
        place: impl Place,
        read: impl FnOnce(Hit<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let found = self.shared.locate(state, self.spec.id, &place.key(), read);
        if let Some(position) = place.position() {
            // An uncompressed layer's reads do not go through the cache.
            if !self.spec.compressed {
                state.make_room_for_tile(self.spec.id, position);
            }
            state.learn_tile(self.spec.id, position);
        }
        found.or_else(|error| self.forgive(error))
    }

    #[inline(never)]
    pub(super) fn make_room_for_tile(&self, place: impl Place) {
        if let Some(position) = place.position() {
            self.with_state(|state| state.make_room_for_tile(self.spec.id, position));
        }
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
    pub(super) fn get(&self, place: impl Place) -> Result<Option<Chunk>> {
        self.locate(
            place,
            #[inline(always)]
            |hit| self.load(place, hit),
        )
    }

    #[inline]
    pub(super) fn contains(&self, place: impl Place) -> Result<bool> {
        self.with_state(
            #[inline(always)]
            |state| match place.position().and_then(
                #[inline(always)]
                |position| Some(state.tile(self.spec.id, position)?.has(position)),
            ) {
                Some(known) => Ok(known),
                None => {
                    self.make_room_for_tile(place);
                    Ok(self.locate_by_key(state, place, |_| Ok(()))?.is_some())
                }
            },
        )
    }

    pub(super) fn meta(&self, place: impl Place) -> Result<Option<Meta>> {
        self.locate(place, |hit| hit.meta())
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
            bytes = self.shared.cache.get(&key, |held| {
                if let Held::Bytes(bytes) = held { Some(bytes.clone()) } else { None }
            });
        }
        Ok(bytes.map(|bytes| Chunk { bytes, stamp: stored.stamp }))
    }

    #[inline(always)]
    pub(super) fn load(&self, place: impl Place, hit: Hit<'_>) -> Result<Chunk> {
        match self.at_hand(hit)? {
            Some(chunk) => Ok(chunk),
            None => {
                self.make_room_for_tile(place);
                self.decode_into_cache(&place.key(), hit)
            }
        }
    }

    #[inline(never)]
    pub(super) fn decode_into_cache(&self, key: &Key, hit: Hit<'_>) -> Result<Chunk> {
        let Hit::Stored(region, stored) = hit else { return hit.read(self.spec.id) };
        // Copied even if it could stay in place: an entry must not keep a deleted file mapped.
        let bytes = decode(region, self.spec.id, &region.reader.record(stored.record)?)?;
        let entry = Entry::new(Held::Bytes(bytes.clone()), bytes.len(), self.spec.id, key);
        self.shared
            .cache
            .insert(CacheKey::bytes(RecordId::new(region.reader.id(), stored.record)), entry);
        Ok(Chunk { bytes, stamp: stored.stamp })
    }

    pub(super) fn get_cached(&self, position: Position) -> Result<Cached> {
        let (state, id, key) = (self.state(), self.spec.id, &Key::of_position(position));
        let ask = || {
            if let Some(layer) = state.head.catalog.layer(id)
                && self.shared.must_open(&state, layer, Area::of(id, key))?
                && state.waiting_change(id, key).0.is_none()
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

    pub(super) fn read_into(
        &self,
        place: impl Place,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<Stamp>> {
        buffer.clear();
        self.locate(place, |hit| {
            match (self.at_hand(hit)?, hit) {
                (Some(chunk), _) => buffer.extend_from_slice(&chunk),
                (None, Hit::Stored(region, stored)) => {
                    self.shared.cache.count_miss(&CacheKey::bytes(RecordId::new(
                        region.reader.id(),
                        stored.record,
                    )));
                    self.make_room_for_tile(place);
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
