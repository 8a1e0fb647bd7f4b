//! The world before any edit: a generator with the seed and palette it works from.

use std::fmt;
use std::sync::Arc;

use super::shape::Shape;
use super::{Block, Blocks, Palette, Settings, SettingsError};
use crate::Position;

/// Makes terrain, a column at a time.
///
/// Only edits are stored, so a column must depend on nothing but its arguments, on every run and
/// platform. Since it does not know its chunk, chunks have no seams; and an impostor or a single
/// block costs only the columns it needs.
///
/// ```
/// use regionstore::voxel::{Block, Generator, Settings, Terrain};
///
/// struct Plain;
///
/// impl Generator for Plain {
///     fn name(&self) -> &str { "plain" }
///     fn version(&self) -> u32 { 1 }
///     fn column(&self, terrain: &Terrain, _x: i64, _z: i64, column: &mut [Block]) {
///         column[0] = terrain.palette().surface();
///     }
/// }
///
/// let blocks = Terrain::new(&Settings::default(), Plain)?.chunk([5, 0, -2]);
/// assert_eq!(blocks.column(3, 3)[..2], [Block::new(1), Block::AIR]);
/// # Ok::<(), regionstore::voxel::SettingsError>(())
/// ```
pub trait Generator: Send + Sync + 'static {
    /// Tells this generator from others. It is stored with the world.
    fn name(&self) -> &str;

    /// Raise it whenever the same arguments would give other blocks. It is stored with the world.
    fn version(&self) -> u32;

    /// Fills the column at block `x`, `z` from the bottom up, with blocks of `terrain`'s palette
    /// and from its seed. The column arrives as air, and is as long as the world is tall.
    fn column(&self, terrain: &Terrain, x: i64, z: i64, column: &mut [Block]);
}

/// Generated blocks anywhere, with no edits and no database. Cheap to clone.
#[derive(Clone)]
pub struct Terrain {
    pub(super) generator: Arc<dyn Generator>,
    pub(super) shape: Shape,
    seed: u64,
    palette: Arc<Palette>,
    /// Looked up once, since the built-in generator wants them for every column.
    pub(super) extras: Extras,
}

/// Blocks that [`Hills`](super::Hills) uses if the palette has them.
#[derive(Clone, Copy)]
pub(super) struct Extras {
    pub water: Option<Block>,
    pub sand: Option<Block>,
    pub snow: Option<Block>,
}

impl Terrain {
    /// Terrain from the settings' seed, chunk shape and palette.
    ///
    /// # Errors
    /// If a chunk or the palette is too large.
    pub fn new(settings: &Settings, generator: impl Generator) -> Result<Self, SettingsError> {
        Self::shared(settings, Arc::new(generator))
    }

    pub(super) fn shared(
        settings: &Settings,
        generator: Arc<dyn Generator>,
    ) -> Result<Self, SettingsError> {
        settings.check()?;
        let palette = Arc::new(Palette::new(&settings.palette));
        let [water, sand, snow] = ["water", "sand", "snow"].map(|name| palette.block(name));
        Ok(Self {
            generator,
            shape: Shape(settings.in_effect().chunk_blocks),
            seed: settings.seed,
            palette,
            extras: Extras { water, sand, snow },
        })
    }

    /// The world's seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The names of the blocks that it is made of.
    pub fn palette(&self) -> &Palette {
        &self.palette
    }

    /// Generates the column at block `x`, `z`, from the bottom up.
    pub fn column(&self, x: i64, z: i64) -> Vec<Block> {
        let mut column = vec![Block::AIR; self.shape.height()];
        self.generator.column(self, x, z, &mut column);
        column
    }

    /// Generates every column of a chunk. The world is one chunk tall, so y is ignored.
    pub fn chunk(&self, [x, _, z]: Position) -> Blocks {
        let mut chunk = Blocks::air([x, 0, z], self.shape);
        let [origin_x, _, origin_z] = chunk.origin();
        let size_x = i64::from(self.shape.0[0]);
        let rows = chunk.blocks.chunks_exact_mut(size_x as usize * self.shape.height());
        for (row, z) in rows.zip(origin_z..) {
            for (column, x) in row.chunks_exact_mut(self.shape.height()).zip(origin_x..) {
                self.generator.column(self, x, z, column);
            }
        }
        chunk
    }
}

impl fmt::Debug for Terrain {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Terrain")
            .field("generator", &self.generator.name())
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}
