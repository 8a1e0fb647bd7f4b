//! Which chunks have changed, and when to save them. One save runs at a time, so an older
//! version can never land on top of a newer one.

use std::time::{Duration, Instant};

use super::hash::PositionSet;
use crate::Position;

#[derive(Default)]
pub(super) struct Unsaved {
    /// Changed since the last save began.
    changed: PositionSet,
    /// In the save that is running.
    saving: Vec<Position>,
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
        if self.changed.is_empty() {
            self.oldest_change = None;
        }
    }

    pub fn len(&self) -> usize {
        self.changed.len() + self.saving.iter().filter(|&at| !self.changed.contains(at)).count()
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
