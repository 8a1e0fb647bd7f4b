//! What a streamer asks of the game, and what it tells the game.

use std::sync::Arc;

use crate::{Batch, Database, Layer, Position};

/// How finely a chunk is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Detail {
    /// The real chunk, within the view radius. Only this can be changed and saved.
    Full,
    /// A stand-in to be seen from afar, between the view radius and the coarse radius.
    Coarse,
}

/// Whether a loaded chunk is one that the source has stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// It was read.
    Stored,
    /// It was made just now, and is stored only once it is saved.
    Generated,
}

/// Where a [`Streamer`](super::Streamer) gets chunks and puts changed ones.
///
/// It is called on the streamer's threads, and may block. A panic there is raised again on the
/// thread that owns the streamer.
pub trait Source: Send + Sync + 'static {
    /// A loaded chunk. It is cloned only if it is changed while it is being saved.
    type Chunk: Clone + Send + Sync + 'static;
    /// Why a load or a save failed.
    type Error: std::fmt::Display + Send + 'static;

    /// Reads, decodes or generates one chunk.
    fn load(&self, position: Position, detail: Detail) -> Result<Self::Chunk, Self::Error>;

    /// Like [`load`](Self::load), and says where the chunk came from. Implement it for
    /// [`store_generated`](super::StreamOptions::store_generated) to have an effect.
    fn load_with_origin(
        &self,
        position: Position,
        detail: Detail,
    ) -> Result<(Self::Chunk, Origin), Self::Error> {
        Ok((self.load(position, detail)?, Origin::Stored))
    }

    /// Stores every chunk changed since the last save, ideally in one commit. Once it succeeds,
    /// `load` must see them. Saves never overlap.
    fn save(&self, chunks: &[(Position, &Self::Chunk)]) -> Result<(), Self::Error>;
}

/// A [`Source`] that keeps its chunks in one layer of a database, so that they can be [saved
/// together with other data](super::Streamer::batched) and [restored](super::Streamer::restore).
pub trait DatabaseSource: Source<Error: From<crate::Error>> {
    /// The database that has the layer.
    fn database(&self) -> &Database;

    /// The layer that [`load`](Source::load) reads.
    fn layer(&self) -> &Layer;

    /// Puts into `batch` what [`save`](Source::save) would commit. It is called on the game's
    /// thread, so leave slow encoding to [`Batch::put_deferred`].
    fn save_into(
        &self,
        batch: &mut Batch,
        chunks: &[(Position, Arc<Self::Chunk>)],
    ) -> Result<(), Self::Error>;
}

/// What happened since the last update. Each kind that names a position comes at most once for
/// it, and the last is how things stand.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<E> {
    /// A chunk came in.
    Loaded(Position, Detail),
    /// A chunk was replaced by its other detail, with no frame between the two.
    DetailChanged(Position, Detail),
    /// A chunk was replaced by a fresh load of the same detail.
    Reloaded(Position, Detail),
    /// A chunk went out.
    Unloaded(Position),
    /// A load failed. It is tried again when the position comes back into range, or on request.
    LoadFailed(Position, E),
    /// A save failed. Its chunks stay loaded, and it is tried again.
    SaveFailed(E),
}
