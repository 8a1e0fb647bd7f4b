//! How a read-only database follows the writer.

use std::convert::Infallible;
use std::sync::Arc;

use crate::engine::database::handle::Database;
use crate::engine::database::state::{LayerWrite, Written};
use crate::engine::error::{ErrorKind, Result};
use crate::engine::format::span::Span;
use crate::engine::region::Region;
use crate::engine::region::reader::Reader;
use crate::engine::view::View;
use crate::engine::view::diff::{Comparison, Source, differences};
use crate::engine::view::join::Joined;

const REPLACED: &str = "another database has taken this one's place";

impl Database {
    /// Moves a read-only database, its layers and its streamers on to the writer's newest commit, and says whether
    /// there was one. It costs about as much as opening, and does not wait for the writer. A writer
    /// is always up to date. A cache layer that was stale or missing has to be opened again.
    ///
    /// # Errors
    /// Those of opening, and [`Closed`](ErrorKind::Closed) if the path now holds a database whose
    /// layers do not match. It then goes on showing the old commit.
    pub fn refresh(&self) -> Result<bool> {
        let (engine, before) = (self.engine(), self.engine().current.view());
        if !self.move_on()? {
            return Ok(false);
        }
        let now = engine.current.view();
        let layers = now.layers().into_iter().map(|spec| spec.id);
        let news = layers.filter(|&layer| engine.watches.is_watched(layer)).map(|layer| {
            let sides = [&before, &now].map(|view| Some(Source { view: view.clone(), layer }));
            let changed = differences(sides, Span::All, Comparison::default()).map(|it| match it {
                Joined::Key(key, ..) => Some(key.position()),
                Joined::Gap(..) => None,
            });
            let written = changed.collect::<Option<_>>().unwrap_or(Written::Any);
            LayerWrite { layer, written, author: None }
        });
        let news = news.collect();
        let Ok(write) = engine.watches.begin(|_| Ok::<_, Infallible>(news));
        write.tell_watchers();
        Ok(true)
    }

    fn move_on(&self) -> Result<bool> {
        let engine = self.engine();
        if !engine.options.read_only {
            return Ok(false);
        }
        let mut known_layers = engine.known_layers.lock();
        if let Some(remote) = &engine.current.view().remote {
            let (old, new) = (engine.current.view(), remote.newest()?);
            if !known_layers.still_fit(&old.head, &new.head) || new.head.catalog.base.is_some() {
                return Err(engine.error(ErrorKind::Closed, REPLACED));
            }
            engine.current.publish(|view| view.clone_from(&new));
            let backup = |view: &View| view.remote.as_ref().map(|it| it.standing().backup);
            if backup(&new) != backup(&old) {
                // A copy that has diverged has other records at the same offsets.
                engine.cache.clear();
            }
            return Ok(new.id() != old.id());
        }
        let Some(opened) = engine.home.open_for_reading()? else { return Ok(false) };
        let (old, new) = (engine.current.head(), opened.region);
        let is_same_file = is_in_open_file(&new, &old);
        if is_same_file && new.commit.end <= old.commit.end {
            return Ok(false);
        }
        if !known_layers.still_fit(&old, &new) {
            return Err(engine.error(ErrorKind::Closed, REPLACED));
        }
        let base = |head: &Region| head.catalog.base.map(|link| link.base);
        if base(&new) != base(&old) {
            return Err(engine.error(ErrorKind::Closed, "the writer has moved to another base"));
        }
        if is_same_file {
            // The old reader has the mapping, and knows which nodes have been checked.
            let reader = old.reader.published(new.commit.end, true);
            let head = Region { reader, catalog: new.catalog.clone(), ..*new };
            engine.current.publish(|view| view.jump_to(Arc::new(head)));
            return Ok(new.catalog.commit != old.catalog.commit);
        }
        engine.current.publish(|view| view.jump_to(new.clone()));
        if new.reader.id() == old.reader.id() {
            // A copy that has diverged has other records at the same offsets.
            engine.cache.clear();
        }
        let version = |head: &Region| {
            (head.reader.identity().database, head.catalog.commit, head.catalog.time)
        };
        Ok(version(&new) != version(&old))
    }
}

/// Whether the file that `old` has open holds `new`'s commit. Its id and path do not say: a copy
/// may have been renamed over it, and mapping past the end of the old one would be fatal.
fn is_in_open_file(new: &Region, old: &Region) -> bool {
    let Some(file) = old.reader.file() else { return false };
    let reader =
        Reader::plain(file.clone(), old.reader.identity(), new.commit.end, old.reader.path(), None);
    new.reader.identity() == old.reader.identity()
        && new.reader.path() == old.reader.path()
        && file.len().is_ok_and(|len| len >= new.commit.end)
        && Region::at(reader, new.commit).is_ok_and(|same| same.catalog == new.catalog)
}
