//! Records of which chunks have changed, for handles and bakes that began before.

use std::collections::{HashMap, VecDeque};

use crate::steps::area::{count, positions};
use crate::{Bounds, Position};

/// Changes that a log remembers. Whoever is further behind takes everything as changed.
const LOG_LEN: usize = 1024;

/// The latest changes, numbered from 0.
#[derive(Default)]
pub(in crate::game::steps) struct Log {
    recent: VecDeque<Bounds>,
    next: u64,
}

impl Log {
    /// The number that the next change will get.
    pub fn next(&self) -> u64 {
        self.next
    }

    pub fn push(&mut self, bounds: Bounds) {
        if self.recent.len() == LOG_LEN {
            self.recent.pop_front();
        }
        self.recent.push_back(bounds);
        self.next += 1;
    }

    /// The changes from number `first` on.
    pub fn since(&self, first: u64) -> Vec<Bounds> {
        match (self.recent.len() as u64).checked_sub(self.next - first) {
            Some(known) => self.recent.range(known as usize..).copied().collect(),
            None => vec![Bounds::ALL],
        }
    }
}

/// Areas up to this many chunks are kept chunk by chunk, to be found by hash.
const SMALL_AREA: u64 = 256;
/// Larger ones are searched in turn, so past this many they are merged.
const MAX_LARGE_AREAS: usize = 256;

/// The chunks invalidated since the last flush, each with the number of its latest change.
#[derive(Default)]
pub(super) struct Edited {
    small: HashMap<Position, u64>,
    large: Vec<(Bounds, u64)>,
}

impl Edited {
    pub fn add(&mut self, mut bounds: Bounds, number: u64) {
        if count(bounds) <= SMALL_AREA {
            return self.small.extend(positions(bounds).map(|position| (position, number)));
        }
        self.large.retain(|(old, _)| !(bounds.contains(old.min()) && bounds.contains(old.max())));
        if self.large.len() == MAX_LARGE_AREAS {
            bounds = self
                .large
                .drain(..)
                .fold(bounds, |all, (old, _)| all.including(old.min()).including(old.max()));
        }
        self.large.push((bounds, number));
    }

    pub fn contains(&self, position: Position) -> bool {
        self.small.contains_key(&position)
            || self.large.iter().any(|(bounds, _)| bounds.contains(position))
    }

    pub fn all(&self) -> Vec<Bounds> {
        let small = self.small.keys().map(|&position| Bounds::new(position, position));
        small.chain(self.large.iter().map(|&(bounds, _)| bounds)).collect()
    }

    /// Forgets the changes before number `end`.
    pub fn forget_before(&mut self, end: u64) {
        self.small.retain(|_, number| *number >= end);
        self.large.retain(|&(_, number)| number >= end);
    }
}
