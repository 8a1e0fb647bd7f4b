//! How a streamer's changed chunks go into the game's batches.
//!
//! A chunk stays loaded until the batch that has it is submitted, so no load can miss a change.

use std::sync::Arc;

use super::Streamer;
use crate::stream::Source;
use crate::stream::unsaved::Standing;
use crate::{Error, ErrorKind, Position, Receipt, Saver};

impl<S: Source> Streamer<S> {
    /// Puts every chunk that has changed since the last call into the saver's batch, those out of
    /// range too. It neither waits nor copies a chunk; one that is changed again before the batch
    /// has been encoded is cloned then.
    ///
    /// # Errors
    /// [`Conflict`](ErrorKind::Conflict) while there are [`conflicts`](Self::conflicts), and the
    /// source's. The chunks then still count as changed, and the saver keeps the rest of the tick
    /// back until a later call has succeeded.
    pub fn save_into(&mut self, saver: &mut Saver) -> Result<(), S::Error> {
        self.catch_up();
        if !std::mem::take(&mut self.is_updated) {
            // A tool may edit and save for ever without an update.
            self.plan.refresh(|tile, mask| self.loaded.remove(tile, mask));
            self.loaded.forget_departed();
            self.loaded.discarded.clear();
        }
        let positions: Vec<Position> = self.unsaved.changed().map(|it| it.0).collect();
        if positions.is_empty() {
            self.watch.succeed();
            return Ok(());
        }
        let receipt = match self.claim(saver, &positions) {
            Ok(receipt) => receipt,
            Err(conflict) => {
                self.watch.fail(saver.batch(), conflict.clone());
                return Err(conflict.into());
            }
        };
        let chunk = |at| &self.loaded.get(at).expect("a changed chunk is held").chunk;
        let chunks: Vec<_> = positions.iter().map(|&at| (at, Arc::clone(chunk(at)))).collect();
        let outcome = self.source().save_into(saver.batch(), &chunks);
        self.watch.sign(saver.batch(), &positions);
        self.unsaved.hand_over(&receipt, outcome.is_ok());
        self.watch.set_changed(self.unsaved.changed().len());
        match &outcome {
            Ok(()) => self.watch.succeed(),
            Err(error) => {
                self.watch.fail(saver.batch(), Error::new(ErrorKind::Callback, error.to_string()));
            }
        }
        outcome
    }

    fn claim(&mut self, saver: &mut Saver, positions: &[Position]) -> Result<Receipt, Error> {
        for &position in positions {
            if self.unsaved.standing(position) == Some(Standing::Unopposed)
                && self.watch.is_put_directly(saver.batch(), position)
            {
                self.oppose(position);
            }
        }
        if let Some(position) = self.conflicts().next() {
            return Err(self.watch.conflict(position));
        }
        self.watch.claim(saver, positions).map_err(|taken| {
            taken.iter().for_each(|&position| self.oppose(position));
            self.watch.conflict(taken[0])
        })
    }

    /// Chunks whose changes are not on disk yet.
    pub fn unsaved(&self) -> usize {
        self.unsaved.len()
    }
}
