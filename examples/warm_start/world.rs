//! Where the chunks come from: the generator, or a world on disk.

use std::error::Error;
use std::path::Path;

use regionstore::interop::Source;
use regionstore::{Position, Stamp};

use super::generated;

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

pub enum World {
    Generated,
    OnDisk(Source),
}

impl World {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        Ok(path.map(Source::open).transpose()?.map_or(Self::Generated, Self::OnDisk))
    }

    /// Calls `visit` with each chunk's layer, position, stamp and bytes.
    pub fn for_each(
        &self,
        mut visit: impl FnMut(&str, Position, Stamp, &[u8]) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Generated => {
                let stamp = Stamp::new().with_time(0);
                generated::positions().try_for_each(|position| {
                    visit("terrain", position, stamp, &generated::chunk(position))
                })
            }
            Self::OnDisk(source) => source.chunks().try_for_each(|chunk| {
                let chunk = chunk?;
                visit(&chunk.layer, chunk.position, chunk.stamp, &chunk.payload[..])
            }),
        }
    }

    /// One chunk, got as a game without the database would get it.
    pub fn get(&self, layer: &str, position: Position) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Generated => Ok(Some(generated::chunk(position))),
            Self::OnDisk(source) => Ok(source.get(layer, position)?.map(|chunk| chunk.payload)),
        }
    }
}
