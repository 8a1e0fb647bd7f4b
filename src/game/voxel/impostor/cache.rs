//! Impostors from a cache layer, built on a miss.
//!
//! An entry names the edits it shows by their hash, so it cannot outlive them, however they
//! change: by a save, a restore or another program.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::Impostor;
use super::mesh::Mesher;
use super::surface::{Grid, Surface};
use crate::engine::hash::xxh3_64;
use crate::voxel::{Settings, VoxelError, WorldReader};
use crate::{Database, Layer, LayerOptions, Position, Stamp};

/// Raised whenever a cached surface would be made or read differently.
const FORMAT: u32 = 1;

/// New entries are written once they have this many bytes, so that hundreds share a commit.
const BATCH_BYTES: usize = 32 << 10;

#[derive(Default)]
struct Unwritten {
    entries: HashMap<Position, Vec<u8>>,
    bytes: usize,
}

pub(in crate::game::voxel) struct Impostors {
    db: Database,
    layer: Layer,
    mesher: Mesher,
    unwritten: Mutex<Unwritten>,
}

impl Impostors {
    pub fn open(
        db: &Database,
        name: &str,
        disk_cap: u64,
        world: &WorldReader,
        settings: &Settings,
    ) -> Result<Self, VoxelError> {
        let step = settings.impostor_step;
        let fingerprint = xxh3_64(format!("{FORMAT} {step} {}", world.fingerprint()).as_bytes());
        // An entry is about a hundred bytes, too few to repay a decompression.
        let options = LayerOptions::new().compressed(false).cache(fingerprint).disk_cap(disk_cap);
        let layer = db.layer_with(name, options)?;
        let mesher = Mesher::new(Grid::new(world.shape(), step), settings.block_size);
        Ok(Self { db: db.clone(), layer, mesher, unwritten: Mutex::default() })
    }

    pub fn get(&self, world: &WorldReader, position: Position) -> Result<Impostor, VoxelError> {
        let stored_edits = world.stored_edits(position)?;
        let edits_hash = stored_edits.as_deref().map(xxh3_64);
        if let Some(surface) = self.cached(position, edits_hash)? {
            return Ok(self.mesher.mesh(&surface));
        }
        let edits = world.decode_edits(position, stored_edits)?;
        let surface = Surface::sample(world, &self.mesher.grid, position, &edits, edits_hash);
        self.keep(position, &surface);
        Ok(self.mesher.mesh(&surface))
    }

    fn cached(
        &self,
        position: Position,
        edits_hash: Option<u64>,
    ) -> crate::Result<Option<Surface>> {
        let current = |bytes: &[u8]| {
            let surface: Surface = postcard::from_bytes(bytes).ok()?;
            (surface.edits_hash == edits_hash && surface.fits(&self.mesher.grid)).then_some(surface)
        };
        let stored = self.layer.get(position)?.and_then(|bytes| current(&bytes));
        Ok(stored.or_else(|| current(self.unwritten.lock().entries.get(&position)?)))
    }

    fn keep(&self, position: Position, surface: &Surface) {
        if self.db.is_read_only() {
            return;
        }
        let bytes = postcard::to_stdvec(surface).expect("numbers always encode");
        let mut unwritten = self.unwritten.lock();
        unwritten.bytes += bytes.len();
        unwritten.entries.insert(position, bytes);
        let full = unwritten.bytes >= BATCH_BYTES;
        drop(unwritten);
        if full {
            self.write();
        }
    }

    /// Hands the new entries to the database. Losing them costs only time, so it cannot fail.
    fn write(&self) {
        let Unwritten { entries, .. } = std::mem::take(&mut *self.unwritten.lock());
        if entries.is_empty() {
            return;
        }
        let entries = entries.iter().map(|(&position, bytes)| (position, &bytes[..], Stamp::new()));
        if let Err(error) = self.layer.keep_built(entries, true) {
            log::warn!("impostors were not cached: {error}");
        }
    }
}

impl Drop for Impostors {
    fn drop(&mut self) {
        self.write();
    }
}
