//! Where new players start.

use super::dimension::join;
use super::{Dimension, Files};
use crate::Position;
use crate::interop::error::InteropError;
use crate::interop::minecraft::layout::codec;
use crate::interop::nbt::Compound;

impl Files {
    /// The block at which players spawn in `dimension`. `None` if they spawn in another, if
    /// `level.dat` does not say, and in Luanti, whose server chooses anew.
    ///
    /// # Errors
    /// If the database cannot be read.
    pub fn spawn(&self, dimension: &Dimension) -> Result<Option<Position>, InteropError> {
        let stored = self.read(join(dimension.world(), "level.dat"))?;
        let level = stored.and_then(|stored| codec::unpacker(codec::GZIP).ok()?(stored).ok());
        Ok(level.and_then(|level| spawn_in(&level, &dimension.name())))
    }
}

fn spawn_in(level: &[u8], dimension: &str) -> Option<Position> {
    let data = Compound::root(level)?.get("Data")?;
    // From 1.21.9 it is a compound of its own, and may lie in any dimension.
    let Some(spawn) = data.get("spawn") else {
        let axis = |name| data.get(name)?.integer()?.try_into().ok();
        let position = [axis("SpawnX")?, axis("SpawnY")?, axis("SpawnZ")?];
        return (dimension == "minecraft:overworld").then_some(position);
    };
    let mut axes = spawn.get("pos")?.ints();
    let position = [axes.next()?, axes.next()?, axes.next()?];
    (spawn.get("dimension")?.string()? == dimension).then_some(position)
}
