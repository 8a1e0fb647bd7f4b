//! Which chunks have changed, and when to save them. One save runs at a time, so an older
//! version can never land on top of a newer one.

use std::time::{Duration, Instant};

use super::hash::{PositionMap, PositionSet};
use crate::{Position, Receipt, SaveState};

#[derive(Default)]
pub(super) struct Unsaved {
    /// Changed since the last save began.
    changed: PositionSet,
    /// In the save that is running.
    saving: Vec<Position>,
    /// In a saver's batches, each with the receipt of the last that has it.
    in_batches: PositionMap<Receipt>,
    oldest_change: Option<Instant>,
    last_failure: Option<Instant>,
}

impl Unsaved {
    /// Says whether this is news.
    pub fn mark(&mut self, position: Position) -> bool {
        self.oldest_change.get_or_insert_with(Instant::now);
        self.changed.insert(position)
    }

    /// No save may be running.
    pub fn forget(&mut self, position: Position) {
        self.changed.remove(&position);
        self.in_batches.remove(&position);
        if self.changed.is_empty() {
            self.oldest_change = None;
        }
    }

    pub fn len(&self) -> usize {
        let in_batches =
            self.in_batches.iter().filter(|(_, receipt)| receipt.state() != SaveState::Saved);
        let on_the_way = self.saving.iter().chain(in_batches.map(|(position, _)| position));
        self.changed.len() + on_the_way.filter(|&at| !self.changed.contains(at)).count()
    }

    /// Those that are in no save or batch as they are now.
    pub fn changed(&self) -> impl ExactSizeIterator<Item = Position> {
        self.changed.iter().copied()
    }

    /// The changed chunks have been put into the receipt's batch. If that failed half way, they
    /// still count as changed.
    pub fn hand_over(&mut self, receipt: &Receipt, succeeded: bool) {
        self.in_batches.extend(self.changed.iter().map(|&position| (position, receipt.clone())));
        if succeeded {
            self.changed.clear();
        }
    }

    pub fn has_unsubmitted(&self) -> bool {
        self.in_batches.values().any(|receipt| receipt.state() == SaveState::Unsubmitted)
    }

    /// Hands `release` each chunk whose batch has landed, unless it has changed again.
    pub fn follow_batches(&mut self, mut release: impl FnMut(Position)) {
        if self.in_batches.is_empty() {
            return;
        }
        self.in_batches.retain(|&position, receipt| {
            match receipt.state() {
                SaveState::Unsubmitted | SaveState::Waiting => return true,
                SaveState::Dropped => drop(self.changed.insert(position)),
                SaveState::Saved if self.changed.contains(&position) => {}
                SaveState::Saved => release(position),
            }
            false
        });
    }

    pub fn is_saving(&self) -> bool {
        !self.saving.is_empty()
    }

    pub fn can_begin(&self) -> bool {
        !self.is_saving() && !self.changed.is_empty()
    }

    pub fn is_due(&self, urgent: bool, autosave: Option<Duration>, retry_after: Duration) -> bool {
        self.can_begin()
            && match (self.last_failure, self.oldest_change.zip(autosave)) {
                (Some(failure), _) => failure.elapsed() >= retry_after,
                (None, waiting) => urgent || waiting.is_some_and(|(at, most)| at.elapsed() >= most),
            }
    }

    /// Takes every changed chunk, so that an edit across a border is saved whole.
    pub fn begin(&mut self) -> &[Position] {
        self.saving.extend(self.changed.drain());
        self.saving.sort_unstable();
        self.oldest_change = None;
        &self.saving
    }

    /// Hands `release` each saved chunk that has not changed again meanwhile.
    pub fn succeed(&mut self, release: impl FnMut(Position)) {
        self.saving.drain(..).filter(|position| !self.changed.contains(position)).for_each(release);
        self.last_failure = None;
    }

    pub fn fail(&mut self) {
        self.changed.extend(self.saving.drain(..));
        self.last_failure = Some(Instant::now());
    }
}
