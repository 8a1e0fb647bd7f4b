//! The loaded chunks, and what the game has yet to be told of them.
//!
//! Arrivals are reported from how things stand at the end of an update, so the game never hears
//! of a chunk that it can no longer get.

use std::sync::Arc;

use super::hash::PositionMap;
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

pub(super) struct Resident<C, E> {
    slots: PositionMap<Slot<C>>,
    arrivals: Vec<Position>,
    events: Vec<Event<E>>,
    /// Chunks to be dropped on another thread.
    pub discarded: Vec<Arc<C>>,
}

impl<C, E> Resident<C, E> {
    pub fn new() -> Self {
        Self {
            slots: PositionMap::default(),
            arrivals: Vec::new(),
            events: Vec::new(),
            discarded: Vec::new(),
        }
    }

    pub fn get(&self, position: Position) -> Option<&Slot<C>> {
        self.slots.get(&position)
    }

    pub fn get_mut(&mut self, position: Position) -> Option<&mut Slot<C>> {
        self.slots.get_mut(&position)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Position, &Slot<C>)> {
        self.slots.iter()
    }

    pub fn insert(&mut self, position: Position, detail: Detail, chunk: Arc<C>) {
        if let Some(slot) = self.slots.get_mut(&position) {
            self.discarded.push(std::mem::replace(&mut slot.chunk, chunk));
            (slot.detail, slot.unreported) = (detail, true);
        } else {
            self.slots.insert(position, Slot { chunk, detail, reported: None, unreported: true });
        }
        self.arrivals.push(position);
    }

    pub fn remove(&mut self, position: Position) {
        let Some(slot) = self.slots.remove(&position) else { return };
        self.events.extend(slot.reported.map(|_| Event::Unloaded(position)));
        self.discarded.push(slot.chunk);
    }

    pub fn report(&mut self, event: Event<E>) {
        self.events.push(event);
    }

    /// Keeps the list of arrivals bounded for a caller who edits and saves but never updates.
    pub fn forget_departed(&mut self) {
        self.arrivals.retain(|position| self.slots.contains_key(position));
    }

    pub fn take_events(&mut self) -> Vec<Event<E>> {
        for position in self.arrivals.drain(..) {
            let Some(slot) = self.slots.get_mut(&position) else { continue };
            if std::mem::take(&mut slot.unreported) {
                self.events.push(match slot.reported.replace(slot.detail) {
                    None => Event::Loaded(position, slot.detail),
                    Some(before) if before == slot.detail => Event::Reloaded(position, before),
                    Some(_) => Event::DetailChanged(position, slot.detail),
                });
            }
        }
        std::mem::take(&mut self.events)
    }
}
