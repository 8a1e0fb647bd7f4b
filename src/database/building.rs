//! What cache layers add: building a missing chunk once, and fingerprints of sources.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use xxhash_rust::xxh3::Xxh3Default;

use super::Layer;
use super::batch::{self, Batch};
use crate::chunk::Chunk;
use crate::error::{Error, Result};
use crate::format::LayerId;
use crate::format::key::Key;
use crate::position::Position;
use crate::stamp::Stamp;
use crate::storage::{Access, Storage};

type Build = Arc<Mutex<Option<Chunk>>>;

/// The chunks that some thread is building, each with a lock for the others to wait on.
#[derive(Default)]
pub(super) struct Building(Mutex<HashMap<(LayerId, Position), Build>>);

/// One thread's interest in a build. The last to leave, by a panic too, takes it off the list.
struct Interest<'a> {
    building: &'a Building,
    place: (LayerId, Position),
    build: Option<Build>,
}

impl Drop for Interest<'_> {
    fn drop(&mut self) {
        let mut all = self.building.0.lock();
        self.build = None;
        if all.get(&self.place).is_some_and(|build| Arc::strong_count(build) == 1) {
            all.remove(&self.place);
        }
    }
}

impl Layer {
    /// The chunk at `position`; if there is none, what `build` makes, which is stored.
    ///
    /// However many threads ask, one builds and the others wait for it; if it fails, the next
    /// tries. The chunk is readable at once and is committed in the background as a batch would
    /// be, unless something else has been put there by then. A read-only database or a snapshot
    /// builds without storing. `build` must not ask for the same position.
    ///
    /// ```
    /// # use regionstore::{Database, Error, LayerOptions};
    /// # let db = Database::in_memory()?;
    /// let meshes = db.layer_with("meshes", LayerOptions::new().cache(0xC0FFEE))?;
    /// let mesh = meshes.get_or_build([4, 0, 2], || Ok::<_, Error>(vec![1, 2, 3]))?;
    /// assert_eq!(*mesh, [1, 2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn get_or_build<B: AsRef<[u8]>, E: From<Error>>(
        &self,
        position: Position,
        build: impl FnOnce() -> Result<B, E>,
    ) -> Result<Chunk, E> {
        if let Some(chunk) = self.get(position)? {
            return Ok(chunk);
        }
        let (shared, layer) = (&self.table.shared, self.table.spec.id);
        let mut interest =
            Interest { building: &shared.building, place: (layer, position), build: None };
        let is_live = self.table.pinned.is_none();
        let build_lock = interest.build.insert(match is_live {
            true => shared.building.0.lock().entry((layer, position)).or_default().clone(),
            false => Build::default(),
        });
        let mut built = build_lock.lock();
        if let Some(chunk) = self.get(position)?.or_else(|| built.clone()) {
            return Ok(chunk);
        }
        let chunk = batch::copy(build()?.as_ref(), Stamp::new())?;
        *built = Some(chunk.clone());
        // Submitting may wait for a transaction whose thread is waiting for this chunk.
        drop(built);
        if is_live && !shared.options.read_only {
            if let Some(put_meanwhile) = self.get(position)? {
                return Ok(put_meanwhile);
            }
            let mut batch = Batch::new();
            batch.changes.only_if_absent = true;
            batch.changes.set(layer, Key::of_position(position), Some(chunk.clone()));
            shared.submit(batch)?;
        }
        Ok(chunk)
    }
}

/// A fingerprint of the files' contents, in the order given, for
/// [`LayerOptions::cache`](crate::LayerOptions::cache). Names and times do not count, so it is the
/// same on every machine. It reads every byte, and fails if a file cannot be read.
pub fn fingerprint_files<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Result<u64> {
    let (mut hasher, mut buffer) = (Xxh3Default::new(), vec![0; 256 << 10]);
    for path in paths {
        let file = Storage::os(false).open(path.as_ref(), Access::Read)?;
        let mut len = 0u64;
        while let read @ 1.. = file.read_at(len, &mut buffer)? {
            hasher.update(&buffer[..read]);
            len += read as u64;
        }
        // Without it, bytes could move from one file to the next unnoticed.
        hasher.update(&len.to_le_bytes());
    }
    Ok(hasher.digest())
}
