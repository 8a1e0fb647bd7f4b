//! How a read-only database follows the writer.

use std::sync::Arc;

use super::shared::Form;
use super::{Database, open};
use crate::error::{ErrorKind, Result};
use crate::format::LayerId;
use crate::format::catalog::LayerState;
use crate::region::Region;
use crate::region::reader::Reader;

impl Database {
    /// Moves a read-only database and its layers on to the writer's newest commit, and says whether
    /// there was one. It costs about as much as opening, and does not wait for the writer. A writer
    /// is always up to date. A cache layer that was stale or missing has to be opened again.
    ///
    /// # Errors
    /// Those of opening, and [`Closed`](ErrorKind::Closed) if the path now holds a database whose
    /// layers do not match. It then goes on showing the old commit.
    pub fn refresh(&self) -> Result<bool> {
        let shared = self.shared();
        if !shared.options.read_only || shared.form == Form::Embedded {
            return Ok(false);
        }
        let _one_at_a_time = shared.rewriting.lock();
        let old = shared.head();
        let new = open::open_for_reading(&shared.storage, &shared.path, shared.form)?.region;
        if is_in_open_file(&new, &old) {
            if new.commit.end <= old.commit.end {
                return Ok(false);
            }
            // The old reader has the mapping, and knows which nodes have been checked.
            let reader = old.reader.published(new.commit.end, true);
            let head = Region { reader, catalog: new.catalog.clone(), ..*new };
            shared.publish(|state| state.head = Arc::new(head));
            return Ok(new.catalog.commit != old.catalog.commit);
        }
        if !handles_still_fit(&old, &new) {
            return Err(
                shared.error(ErrorKind::Closed, "another database has taken this one's place")
            );
        }
        shared.publish(|state| state.head = new.clone());
        shared.pool.retain(|_| false);
        if new.reader.id() == old.reader.id() {
            // A copy that has diverged has other records at the same offsets.
            shared.cache.clear();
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
    new.reader.id() == old.reader.id()
        && new.reader.path() == old.reader.path()
        && file.len().is_ok_and(|len| len >= new.commit.end)
        && Region::at(reader, new.commit).is_ok_and(|same| same.catalog == new.catalog)
}

/// Layer handles go by id, which must not come to mean another layer.
fn handles_still_fit(old: &Region, new: &Region) -> bool {
    let is_same_database = old.reader.identity().database == new.reader.identity().database;
    let fits = |layer: &LayerState| match new.catalog.layer(layer.id) {
        Some(now) => {
            now.spec.name == layer.spec.name && now.spec.fingerprint == layer.spec.fingerprint
        }
        None => is_same_database || new.catalog.layer_named(&layer.spec.name).is_none(),
    };
    // The id of a layer that is gone may still be in a handle, and so must stay out of use.
    let revives = |layer: &LayerState| {
        layer.id != LayerId::VALUES
            && layer.id.0 <= old.catalog.last_layer
            && old.catalog.layer(layer.id).is_none()
    };
    old.catalog.layers.iter().all(fits)
        && new.catalog.last_layer >= old.catalog.last_layer
        && !new.catalog.layers.iter().any(revives)
}
