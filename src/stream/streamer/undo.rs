//! Undoing changes under a running streamer.
//!
//! An old chunk must not come back by any of three ways: a save that is still running, a load that
//! began too early, or the copy in memory. So the save is waited for, the loads are marked as out
//! of date, and the copies are replaced before the call returns.

use super::Streamer;
use crate::stream::{DatabaseSource, Detail, Event, Source};
use crate::{Bounds, Position, Result, Selection, Snapshot};

impl<S: Source> Streamer<S> {
    /// Drops the unsaved changes in `area`, and makes its chunks what the source has now. A flat
    /// grid ignores the area's y.
    ///
    /// It blocks: a running save is waited for, and stands, and chunks in full detail are loaded
    /// again on this thread. The next update reports each as [`Reloaded`](Event::Reloaded), or as
    /// unloaded if that load failed. Coarse ones follow in later updates.
    pub fn discard(&mut self, area: Bounds) -> Result<()> {
        self.prepare_undo()?;
        self.load_afresh(self.plan.known_within(self.options.area_on_grid(area)));
        Ok(())
    }

    fn prepare_undo(&mut self) -> Result<()> {
        if let Some(error) = self.wait_for_running_save() {
            self.loaded.report(Event::SaveFailed(error));
        }
        Ok(())
    }

    fn load_afresh(&mut self, positions: Vec<Position>) {
        for position in positions {
            self.unsaved.forget(position);
            self.plan.release(position);
            self.plan.invalidate(position);
            if self.detail(position) == Some(Detail::Full)
                && let Err(error) = self.load_now(position)
            {
                self.plan.lose(position);
                self.loaded.remove_one(position);
                self.loaded.report(Event::LoadFailed(position, error));
            }
        }
    }
}

impl<S: DatabaseSource> Streamer<S> {
    /// Makes `area` what it is in `from`, in the database and in memory, and says how many stored
    /// chunks have changed. Unsaved changes there are dropped, and those elsewhere are kept.
    ///
    /// It is [`Database::restore`](crate::Database::restore) and [`discard`](Self::discard) in one
    /// step, and blocks as they do.
    ///
    /// ```
    /// # use regionstore::stream::{LayerSource, StreamOptions, Streamer};
    /// # use regionstore::{Bounds, Database};
    /// # let db = Database::in_memory()?;
    /// # let source = LayerSource::new(&db, &db.layer("terrain")?, |_| b"grass".to_vec());
    /// let mut terrain = Streamer::new(source, StreamOptions::new(2));
    /// terrain.fill(&[[0, 0, 0]]);
    /// db.checkpoint("noon")?;
    /// *terrain.get_mut([1, 0, 1]).unwrap() = b"lava".to_vec();
    ///
    /// terrain.restore(&db.open_checkpoint("noon")?, Bounds::around([0, 0, 0], 8))?;
    /// assert_eq!(terrain.get([1, 0, 1]).unwrap(), b"grass");
    /// # Ok::<(), regionstore::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of the two calls. Nothing has then been restored or dropped.
    pub fn restore(&mut self, from: &Snapshot, area: Bounds) -> Result<u64, S::Error> {
        let area = self.options.area_on_grid(area);
        self.prepare_undo()?;
        let source = self.source();
        let selection = Selection::layers([source.layer().name()]).within(area);
        let changed = source.database().restore(from, &selection)?;
        self.load_afresh(self.plan.known_within(area));
        Ok(changed)
    }
}
