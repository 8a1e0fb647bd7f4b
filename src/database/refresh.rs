//! How a read-only database follows the writer.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::shared::Form;
use super::{Database, open};
use crate::error::{ErrorKind, Result};
use crate::format::LayerId;
use crate::format::catalog::{LayerSpec, LayerState};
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
        let is_same_file = is_in_open_file(&new, &old);
        if is_same_file && new.commit.end <= old.commit.end {
            return Ok(false);
        }
        if !shared.known_layers.lock().still_fit(&old, &new) {
            return Err(
                shared.error(ErrorKind::Closed, "another database has taken this one's place")
            );
        }
        if is_same_file {
            // The old reader has the mapping, and knows which nodes have been checked.
            let reader = old.reader.published(new.commit.end, true);
            let head = Region { reader, catalog: new.catalog.clone(), ..*new };
            shared.publish(|state| state.head = Arc::new(head));
            return Ok(new.catalog.commit != old.catalog.commit);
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

/// Every layer that a reader has had. Handles go by id, which must not come to mean another layer.
#[derive(Default)]
pub(super) struct KnownLayers(BTreeMap<LayerId, Arc<LayerSpec>>);

impl KnownLayers {
    fn still_fit(&mut self, old: &Region, new: &Region) -> bool {
        self.0.extend(old.catalog.layers.iter().map(|layer| (layer.id, layer.spec.clone())));
        let means_the_same = |layer: &LayerState| {
            self.0.get(&layer.id).is_none_or(|known| {
                known.name == layer.spec.name && known.fingerprint == layer.spec.fingerprint
            })
        };
        let has_moved = |layer: &LayerState| {
            new.catalog.layer_named(&layer.spec.name).is_some_and(|now| now.id != layer.id)
        };
        let is_same_database = old.reader.identity().database == new.reader.identity().database;
        new.catalog.layers.iter().all(means_the_same)
            && (is_same_database || !old.catalog.layers.iter().any(has_moved))
    }
}
