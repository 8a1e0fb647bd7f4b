//! What the tests of the voxel world share: small settings, and a generator that counts its work.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use regionstore::voxel::{
    Block, BlockPosition, Generator, Hills, Settings, Terrain, VoxelError, World,
};
use regionstore::{Database, Saver};

use crate::terrain::PALETTE;

pub const BRICK: Block = Block::new(6);
pub const NOBODY: &[regionstore::stream::Viewer] = &[];
pub const HOME: [[f64; 3]; 1] = [[0.5; 3]];

pub fn settings() -> Settings {
    Settings {
        seed: 5,
        palette: PALETTE.map(String::from).into(),
        view_radius: 1,
        ..Settings::default()
    }
}

pub fn open(db: &Database, settings: &Settings) -> Played {
    start(db, settings, Hills).unwrap()
}

pub fn start(
    db: &Database,
    settings: &Settings,
    generator: impl Generator,
) -> Result<Played, VoxelError> {
    Ok(Played(World::start(db, settings, generator)?, Saver::new(db)))
}

/// A world whose game saves it before it ends.
#[derive(Debug)]
pub struct Played(pub World, pub Saver);

impl Played {
    pub fn save(&mut self) -> Result<(), VoxelError> {
        self.0.save_into(&mut self.1)?;
        Ok(self.1.flush()?)
    }
}

impl Drop for Played {
    fn drop(&mut self) {
        // Some tests leave it unable to.
        drop(self.save());
    }
}

impl std::ops::Deref for Played {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl std::ops::DerefMut for Played {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.0
    }
}

pub fn name_at(world: &World, at: BlockPosition) -> &str {
    world.palette().name(world.block(at).unwrap()).unwrap()
}

/// Level ground: four blocks of what lies under, and one of surface.
#[derive(Clone, Default)]
pub struct Level {
    pub version: u32,
    pub columns: Arc<AtomicUsize>,
}

impl Level {
    /// Columns generated since the last call.
    pub fn take_count(&self) -> usize {
        self.columns.swap(0, Ordering::Relaxed)
    }
}

impl Generator for Level {
    fn name(&self) -> &str {
        "level"
    }

    fn version(&self) -> u32 {
        self.version
    }

    fn column(&self, terrain: &Terrain, _: i64, _: i64, column: &mut [Block]) {
        self.columns.fetch_add(1, Ordering::Relaxed);
        column[..4].fill(terrain.palette().under());
        column[4] = terrain.palette().surface();
    }
}
