//! What the tests of the voxel world share: small settings, and a generator that counts its work.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use regionstore::Database;
use regionstore::voxel::{Block, BlockPosition, Generator, Hills, Settings, Terrain, World};

use crate::terrain::PALETTE;

pub const BRICK: Block = Block::new(6);
pub const HOME: [[f64; 3]; 1] = [[0.5; 3]];

pub fn settings() -> Settings {
    Settings::default().with_seed(5).with_palette(PALETTE).with_view_radius(1)
}

pub fn open(db: &Database, settings: &Settings) -> World {
    World::open(db, settings, Hills).unwrap()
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
