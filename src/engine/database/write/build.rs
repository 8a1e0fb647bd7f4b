//! Builds a missing chunk once, however many threads ask for it.

use super::batch;
use super::builds::{self, Turn};
use super::submit::enqueue_built;
use crate::engine::chunk::Chunk;
use crate::engine::database::read::Layer;
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::key::Key;
use crate::engine::position::Position;
use crate::engine::stamp::Stamp;
use crate::engine::view::{Pending, PendingChange};

impl Layer {
    /// The chunk at `position`; if there is none, what `build` makes, which is stored.
    ///
    /// However many threads ask, one builds and the others wait for it; if it fails, the next
    /// tries. `build` may ask for other chunks, and where two threads would then wait for each
    /// other, both build. A read-only database or a snapshot builds without storing.
    ///
    /// The chunk is stored in the background, and yields to anything else that has been put there by
    /// then. Reads and snapshots have it at once. This waits while the
    /// [queue](crate::Options::queue_bytes) is full, and nothing leaves that while a transaction is open.
    ///
    /// ```
    /// # use regionstore::{Database, Error, LayerOptions};
    /// # let db = Database::in_memory()?;
    /// let meshes = db.layer_with("meshes", LayerOptions::new().cache(0xC0FFEE))?;
    /// let mesh = meshes.get_or_build([4, 0, 2], || Ok::<_, Error>(vec![1, 2, 3]))?;
    /// assert_eq!(*mesh, [1, 2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `build` and [`get`](Self::get), [`Closed`](ErrorKind::Closed), and
    /// [`InvalidUse`](ErrorKind::InvalidUse) if building a chunk takes that same chunk.
    pub fn get_or_build<B: AsRef<[u8]>, E: From<Error>>(
        &self,
        position: Position,
        build: impl FnOnce() -> Result<B, E>,
    ) -> Result<Chunk, E> {
        self.get_or_build_stamped(position, || Ok((build()?, Stamp::new())))
    }

    /// Like [`get_or_build`](Self::get_or_build), where `build` also gives the version, flags and
    /// time.
    pub(crate) fn get_or_build_stamped<B: AsRef<[u8]>, E: From<Error>>(
        &self,
        position: Position,
        build: impl FnOnce() -> Result<(B, Stamp), E>,
    ) -> Result<Chunk, E> {
        if let Some(chunk) = self.get(position)? {
            return Ok(chunk);
        }
        let (engine, layer) = (&self.table.engine, self.table.spec.id);
        let is_live = self.table.pinned.is_none();
        // A snapshot's builds are its own. A builder may need the writer, so its holder never waits.
        let owner = self
            .table
            .pinned
            .as_ref()
            .map_or(engine.serial, |view| !(std::sync::Arc::as_ptr(view).addr() as u64));
        let claim = match builds::take_turn(
            (owner, layer, position),
            engine.check_no_transaction().is_ok(),
        ) {
            Turn::Build(claim) => claim,
            Turn::Built(chunk) => return Ok(self.get(position)?.unwrap_or(chunk)),
            Turn::Circular => {
                let address = self.table.address(&Key::of_position(position));
                let cause =
                    format!("building {address} takes that same chunk; let its builder do without");
                return Err(engine.error(ErrorKind::InvalidUse, cause).into());
            }
        };
        if let Some(chunk) = self.get(position)? {
            return Ok(chunk);
        }
        let (bytes, stamp) = build()?;
        let chunk = batch::copy(bytes.as_ref(), stamp)?;
        // Before submitting, which may have to wait.
        claim.share(&chunk);
        if is_live && !engine.options.read_only {
            if let Some(put_meanwhile) = self.get(position)? {
                return Ok(put_meanwhile);
            }
            let mut changes = Pending { only_if_absent: true, ..Pending::default() };
            let change = PendingChange::Put(chunk.clone());
            changes.set_chunk(&self.table.spec, Key::of_position(position), change);
            enqueue_built(engine, changes, true)?;
        }
        Ok(chunk)
    }
}
