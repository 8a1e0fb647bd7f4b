//! Queries: the hit, the load on a miss, and the bake on a miss.

use std::sync::atomic::Ordering;

use super::StepCache;
use super::resident::{CellSet, Slot, has};
use crate::Position;
use crate::steps::area::{Area, chunk_of, index_of};
use crate::steps::compact::Compact;
use crate::steps::{Answer, BakeError, Reason, StepSource, stored};

impl StepCache {
    /// The steps out of cell (x, y) from `height`, by the rule of [`Cell::query`](crate::steps::Cell::query),
    /// or the reason that the caller has to probe for them.
    ///
    /// A hit takes no lock and allocates nothing. A miss reads one record, and never waits for a
    /// commit. What cannot be read is logged, and falls through as [`Reason::NoChunk`].
    #[inline]
    pub fn query(&mut self, x: i32, y: i32, height: i32) -> Answer {
        let answer = self.look_up(x, y, height);
        self.count(answer)
    }

    /// Like [`query`](Self::query), but bakes a missing chunk on this thread. The chunk is then
    /// appended to the database in the background, unless that is read-only.
    ///
    /// # Errors
    /// [`BakeError::Source`]. A failure to store the chunk only means baking it again some day.
    #[inline]
    pub fn query_or_bake(
        &mut self,
        x: i32,
        y: i32,
        height: i32,
        source: &(impl StepSource + ?Sized),
    ) -> Result<Answer, BakeError> {
        let answer = match self.look_up(x, y, height) {
            Answer::FallThrough(Reason::NoChunk) => self.bake_missing(x, y, height, source)?,
            answer => answer,
        };
        Ok(self.count(answer))
    }

    /// Loads the baked chunks of `area` into this handle's memory, and says how many of them are
    /// there now. It stops when the memory is full, and evicts nothing.
    ///
    /// # Errors
    /// If the database cannot be read. What damage hides is left out.
    pub fn preload(&mut self, area: Area) -> crate::Result<u64> {
        self.catch_up();
        let Some(area) = area.intersection(self.map) else { return Ok(0) };
        let mut count = 0;
        for entry in self.shared.layer.load().iter_box(area.chunks()) {
            let position = entry?.position();
            if !self.resident.contains(position) {
                let (Some(chunk), covered) = self.load(position) else { continue };
                let slot = Slot::new(chunk, covered);
                if !self.resident.has_room(&slot) {
                    break;
                }
                self.resident.insert(position, slot);
            }
            count += 1;
        }
        Ok(count)
    }

    #[inline(always)]
    fn look_up(&mut self, x: i32, y: i32, height: i32) -> Answer {
        if !self.map.contains(x, y) {
            return Answer::FallThrough(Reason::OffMap);
        }
        if self.shared.changes.load(Ordering::Acquire) != self.changes_seen {
            self.catch_up();
        }
        match self.resident.touch(chunk_of(x, y)) {
            Some(slot) => {
                self.stats.hits += 1;
                slot.answer(x, y, height)
            }
            None => self.miss(x, y, height),
        }
    }

    #[inline(always)]
    fn count(&mut self, answer: Answer) -> Answer {
        if let Answer::FallThrough(reason) = answer {
            self.stats.fall_throughs[reason as usize] += 1;
        }
        answer
    }

    /// Applies the invalidations and covers that have come since this handle last looked.
    #[cold]
    fn catch_up(&mut self) {
        let state = self.shared.state.lock();
        self.resident.remove(&state.invalidations.since(self.invalidations_seen));
        for bounds in state.cover_changes.since(self.changes_seen - self.invalidations_seen) {
            self.resident.update_covers(bounds, |position| state.covered(position));
        }
        self.invalidations_seen = state.invalidations.next();
        self.changes_seen = self.invalidations_seen + state.cover_changes.next();
    }

    #[inline(never)]
    fn miss(&mut self, x: i32, y: i32, height: i32) -> Answer {
        self.stats.misses += 1;
        match self.load(chunk_of(x, y)) {
            (Some(chunk), covered) => self.admit(Slot::new(chunk, covered), x, y, height),
            (None, Some(covered)) if has(&covered, index_of(x, y)) => {
                Answer::FallThrough(Reason::Covered)
            }
            (None, _) => Answer::FallThrough(Reason::NoChunk),
        }
    }

    fn admit(&mut self, slot: Slot, x: i32, y: i32, height: i32) -> Answer {
        let answer = slot.answer(x, y, height);
        self.resident.insert(chunk_of(x, y), slot);
        answer
    }

    /// A change that comes meanwhile is in the log, and the next query catches up with it.
    fn load(&mut self, position: Position) -> (Option<Compact>, Option<Box<CellSet>>) {
        let state = self.shared.state.lock();
        let covered = state.covered(position);
        if let Some(bytes) = state.unsaved.get(&position) {
            return (Compact::read(bytes).ok(), covered);
        }
        if state.edited.contains(position) {
            return (None, covered);
        }
        drop(state);

        let layer = self.shared.layer.load();
        let problem =
            match layer.get(position).map(|chunk| chunk.as_ref().map(stored::read).transpose()) {
                Ok(Ok(chunk)) => return (chunk, covered),
                Ok(Err(malformed)) => malformed.to_string(),
                Err(error) => error.to_string(),
            };
        log::warn!(
            "step chunk {position:?} of {:?} has to be baked again: {problem}",
            layer.name()
        );
        self.stats.unusable += 1;
        (None, covered)
    }

    #[cold]
    fn bake_missing(
        &mut self,
        x: i32,
        y: i32,
        height: i32,
        source: &(impl StepSource + ?Sized),
    ) -> Result<Answer, BakeError> {
        let position = chunk_of(x, y);
        let bytes = super::bake::bake_one(source, position)?;
        self.stats.baked += 1;
        let chunk = Compact::read(&bytes).expect("what was just encoded can be read");
        self.shared.keep(position, bytes, self.invalidations_seen);
        let covered = self.shared.state.lock().covered(position);
        Ok(self.admit(Slot::new(chunk, covered), x, y, height))
    }
}
