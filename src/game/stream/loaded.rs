//! The loaded chunks, and what the game has yet to be told of them.
//!
//! Arrivals are reported from how things stand at the end of an update, so the game never hears
//! of a chunk that it can no longer get.

use std::sync::Arc;

use super::hash::PositionMap;
use super::tiling::Tiling;
use super::{Detail, Event};
use crate::Position;

pub(super) struct Slot<C> {
    /// Shared only with a save in progress.
    pub chunk: Arc<C>,
    pub detail: Detail,
    /// The detail that the game last heard of.
    reported: Option<Detail>,
    unreported: bool,
}

type Page<C> = Box<[Option<Slot<C>>; 64]>;

pub(super) struct LoadedChunks<C, E> {
    tiling: Tiling,
    /// A page for each tile. A map of single chunks would stall a frame whenever it rehashed.
    pages: PositionMap<Page<C>>,
    arrivals: Vec<Position>,
    events: Vec<Event<E>>,
    /// Chunks to be dropped on another thread.
    pub discarded: Vec<Arc<C>>,
}

impl<C, E> LoadedChunks<C, E> {
    pub fn new(tiling: Tiling) -> Self {
        Self {
            tiling,
            pages: PositionMap::default(),
            arrivals: Vec::new(),
            events: Vec::new(),
            discarded: Vec::new(),
        }
    }

    pub fn get(&self, position: Position) -> Option<&Slot<C>> {
        let (tile, bit) = self.tiling.locate(position);
        self.pages.get(&tile)?[bit.trailing_zeros() as usize].as_ref()
    }

    pub fn get_mut(&mut self, position: Position) -> Option<&mut Slot<C>> {
        let (tile, bit) = self.tiling.locate(position);
        self.pages.get_mut(&tile)?[bit.trailing_zeros() as usize].as_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Position, &Slot<C>)> {
        self.pages.iter().flat_map(|(&tile, page)| {
            let slots = self.tiling.positions(tile, u64::MAX).zip(page.iter());
            slots.filter_map(|(position, slot)| Some((position, slot.as_ref()?)))
        })
    }

    pub fn insert(&mut self, position: Position, detail: Detail, chunk: Arc<C>) {
        let (tile, bit) = self.tiling.locate(position);
        let page = self.pages.entry(tile).or_insert_with(|| Box::new([const { None }; 64]));
        let slot = &mut page[bit.trailing_zeros() as usize];
        let reported = slot.as_ref().and_then(|old| old.reported);
        let old = slot.replace(Slot { chunk, detail, reported, unreported: true });
        self.discarded.extend(old.map(|old| old.chunk));
        self.arrivals.push(position);
    }

    /// Removes the tile's chunks whose bits are set.
    pub fn remove(&mut self, tile: Position, mask: u64) {
        let Some(page) = self.pages.get_mut(&tile) else { return };
        for position in self.tiling.positions(tile, mask) {
            let index = self.tiling.locate(position).1.trailing_zeros() as usize;
            if let Some(slot) = page[index].take() {
                self.events.extend(slot.reported.map(|_| Event::Unloaded(position)));
                self.discarded.push(slot.chunk);
            }
        }
        if page.iter().all(Option::is_none) {
            self.pages.remove(&tile);
        }
    }

    pub fn remove_one(&mut self, position: Position) {
        let (tile, bit) = self.tiling.locate(position);
        self.remove(tile, bit);
    }

    pub fn report(&mut self, event: Event<E>) {
        self.events.push(event);
    }

    /// Keeps the list of arrivals bounded for a caller who edits and saves but never updates.
    pub fn forget_departed(&mut self) {
        let mut arrivals = std::mem::take(&mut self.arrivals);
        arrivals.retain(|&position| self.get(position).is_some());
        self.arrivals = arrivals;
    }

    pub fn take_events(&mut self) -> Vec<Event<E>> {
        self.events.reserve(self.arrivals.len());
        for position in std::mem::take(&mut self.arrivals) {
            let Some(slot) = self.get_mut(position) else { continue };
            if std::mem::take(&mut slot.unreported) {
                let event = match slot.reported.replace(slot.detail) {
                    None => Event::Loaded(position, slot.detail),
                    Some(before) if before == slot.detail => Event::Reloaded(position, before),
                    Some(_) => Event::DetailChanged(position, slot.detail),
                };
                self.events.push(event);
            }
        }
        std::mem::take(&mut self.events)
    }
}
