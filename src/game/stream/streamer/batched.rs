//! A streamer whose changed chunks go into the game's own batches.
//!
//! A chunk stays loaded until the batch that has it is on disk, so no load can miss a change.

use std::sync::Arc;

use super::{Mode, Streamer};
use crate::stream::{DatabaseSource, StreamOptions};
use crate::{Error, ErrorKind, Saver};

impl<S: DatabaseSource> Streamer<S> {
    /// A streamer that never commits by itself: not after a time, not when a changed chunk goes out
    /// of range, and not when it is dropped. Its changes are saved by
    /// [`save_into`](Self::save_into), in one commit with those of other streamers and with the
    /// game's values.
    ///
    /// ```
    /// use regionstore::stream::{LayerSource, StreamOptions, Streamer};
    /// use regionstore::{Database, Saver};
    ///
    /// let db = Database::in_memory()?;
    /// let source = LayerSource::new(&db, &db.layer("chests")?, |_| b"a sword".to_vec());
    /// let mut chests = Streamer::batched(source, StreamOptions::new(2));
    /// let mut saver = Saver::new(&db);
    ///
    /// chests.fill(&[[0, 0, 0]]);
    /// let loot = std::mem::take(chests.get_mut([1, 0, 1]).unwrap());
    ///
    /// // No commit has the sword twice, or not at all.
    /// chests.save_into(&mut saver)?;
    /// saver.batch().put_value("players/ada", loot)?;
    /// saver.submit()?;
    /// # Ok::<(), regionstore::Error>(())
    /// ```
    pub fn batched(source: S, options: StreamOptions) -> Self {
        let mut streamer = Self::new(source, options);
        streamer.mode = Mode::Batched(S::Error::from);
        streamer
    }

    /// Puts every chunk that has changed since the last call into the saver's batch, those out of
    /// range too. It neither waits nor copies a chunk; one that is changed again before the batch
    /// has been encoded is cloned then.
    ///
    /// # Errors
    /// [`InvalidUse`](ErrorKind::InvalidUse) unless the streamer is [`batched`](Self::batched), and
    /// the source's. The chunks then still count as changed. Do not submit before a later call has
    /// succeeded, or the rest of the tick is saved without them.
    pub fn save_into(&mut self, saver: &mut Saver) -> Result<(), S::Error> {
        if let Mode::ByItself = self.mode {
            let cause = "this streamer commits by itself, and would save its chunks apart from the \
                         batch; make it with Streamer::batched or WorldOptions::batched";
            return Err(Error::new(ErrorKind::InvalidUse, cause).into());
        }
        self.unsaved.follow_batches(|position| self.plan.release(position));
        let chunk = |at| &self.loaded.get(at).expect("a changed chunk is held").chunk;
        let chunks: Vec<_> = self.unsaved.changed().map(|at| (at, Arc::clone(chunk(at)))).collect();
        if chunks.is_empty() {
            return Ok(());
        }
        let outcome = self.source().save_into(saver.batch(), &chunks);
        self.unsaved.hand_over(&saver.receipt(), outcome.is_ok());
        outcome
    }
}
