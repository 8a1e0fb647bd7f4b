//! Reads and generates chunks on the streamer's threads.

use std::sync::{Arc, Mutex};

use regionstore::Position;
use regionstore::stream::{Detail, Origin, Source};
use regionstore::typed::{TypedError, TypedSource};

pub(crate) struct ChunkSource<T> {
    pub typed: TypedSource<T>,
    pub stores_generated: bool,
}

pub(crate) struct Loaded<T> {
    pub chunk: T,
    /// A copy of a generated chunk that is to be stored, made off the game's thread.
    pub to_store: Option<Arc<T>>,
}

impl<T: Clone + Send + Sync + 'static> Source for ChunkSource<T> {
    /// The entity takes the chunk out, so the streamer keeps no second copy.
    type Chunk = Arc<Mutex<Option<Loaded<T>>>>;
    type Error = TypedError;

    fn load(&self, position: Position, detail: Detail) -> Result<Self::Chunk, TypedError> {
        let (chunk, origin) = self.typed.load_with_origin(position, detail)?;
        let is_to_store = self.stores_generated && origin == Origin::Generated;
        let to_store = is_to_store.then(|| Arc::new(chunk.clone()));
        Ok(Arc::new(Mutex::new(Some(Loaded { chunk, to_store }))))
    }

    fn save(&self, _: &[(Position, &Self::Chunk)]) -> Result<(), TypedError> {
        unreachable!("the streamer's chunks are never changed; their entities are")
    }
}
