//! How a streamer saves its changed chunks by itself.

use std::sync::Arc;

use super::{Mode, Streamer};
use crate::stream::workers::{self, Chunks};
use crate::stream::{Event, Source};
use crate::{Error, ErrorKind};

impl<S: Source> Streamer<S> {
    /// Chunks whose changes are not known to be saved.
    pub fn unsaved(&self) -> usize {
        self.unsaved.len()
    }

    /// Starts saving every changed chunk in the background, unless a save is running.
    /// A failure comes as an [`Event::SaveFailed`].
    pub fn start_save(&mut self) {
        if let Err(refusal) = self.check_saves_by_itself() {
            self.loaded.report(Event::SaveFailed(refusal));
        } else if self.unsaved.can_begin() {
            let chunks = self.begin_save();
            self.workers.save(chunks);
        }
    }

    /// Saves every changed chunk and blocks until that is done.
    ///
    /// Like dropping, it waits for the streamer's threads, so this thread must not hold what they
    /// need, such as an open transaction.
    ///
    /// # Errors
    /// The source's. The chunks then stay loaded, and can be saved again. A
    /// [`batched`](Self::batched) streamer refuses with [`InvalidUse`](ErrorKind::InvalidUse).
    pub fn save(&mut self) -> Result<(), S::Error> {
        self.check_saves_by_itself()?;
        // If it failed, its chunks are tried again below, and that outcome is the one to report.
        drop(self.wait_for_running_save());
        if self.unsaved.can_begin() {
            let chunks = self.begin_save();
            self.end_save(workers::save(self.workers.source(), chunks))?;
        }
        self.plan.refresh(|tile, mask| self.loaded.remove(tile, mask));
        self.loaded.forget_departed();
        self.loaded.discarded.clear();
        Ok(())
    }

    fn check_saves_by_itself(&self) -> Result<(), S::Error> {
        let Mode::Batched(convert) = self.mode else { return Ok(()) };
        let cause = "a batched streamer does not commit its chunks alone; \
                     call save_into, and then submit or flush the saver";
        Err(convert(Error::new(ErrorKind::InvalidUse, cause)))
    }

    /// Gives the save's error, if one was running and has failed.
    pub(super) fn wait_for_running_save(&mut self) -> Option<S::Error> {
        if !self.unsaved.is_saving() {
            return None;
        }
        self.workers.wait_for_save();
        let Some(outcome) = self.workers.take_saved() else {
            // The source has panicked.
            self.unsaved.fail();
            return None;
        };
        self.end_save(outcome).err()
    }

    fn begin_save(&mut self) -> Chunks<S> {
        let chunk = |at| &self.loaded.get(at).expect("a changed chunk is held").chunk;
        self.unsaved.begin().iter().map(|&at| (at, Arc::clone(chunk(at)))).collect()
    }

    pub(super) fn end_save(&mut self, outcome: Result<(), S::Error>) -> Result<(), S::Error> {
        match outcome {
            Ok(()) => self.unsaved.succeed(|position| self.plan.release(position)),
            Err(_) => self.unsaved.fail(),
        }
        outcome
    }
}

impl<S: Source> Drop for Streamer<S> {
    fn drop(&mut self) {
        self.workers.recall();
        if let Mode::Batched(_) = self.mode {
            if let lost @ 1.. = self.unsaved.changed().len() {
                log::warn!("changes to {lost} chunks were never put into a batch, and are lost");
            }
            return;
        }
        // A panic may have left a chunk half changed.
        if !std::thread::panicking()
            && let Err(error) = self.save()
        {
            log::error!("changes to {} chunks are lost: {error}", self.unsaved());
        }
    }
}
