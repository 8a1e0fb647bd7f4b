//! An endless voxel world that stores only its edits.
//!
//! A [`World`] generates chunks from a seed around its cameras, with coarse [`Impostor`]s beyond
//! them. The grid has no end along x and z, and is one chunk tall.
//!
//! ```
//! use regionstore::{Database, Saver};
//! use regionstore::stream::{Detail, Event};
//! use regionstore::voxel::{Hills, Settings, World};
//!
//! let db = Database::in_memory()?;
//! let settings = Settings::from_json(r#"{"seed": 7, "palette": ["air", "grass", "stone"]}"#)?;
//! let mut world = World::start(&db, &settings, Hills)?;
//! let mut saver = Saver::new(&db);
//!
//! // Every frame:
//! for event in world.update(&[[0.0, 30.0, 0.0]]) {
//!     if let Event::Loaded(position, Detail::Full) = event {
//!         let blocks = world.chunk(position); // mesh these
//!     }
//! }
//!
//! let stone = world.palette().block("stone").unwrap();
//! world.set_block([100, 23, -40], stone)?;
//! world.save_into(&mut saver)?;
//! saver.submit()?;
//! drop(world);
//!
//! assert_eq!(World::start(&db, &settings, Hills)?.block([100, 23, -40])?, stone);
//! # Ok::<(), regionstore::voxel::VoxelError>(())
//! ```

#[cfg(doctest)]
#[doc = include_str!("../../../docs/voxel.md")]
mod manual {}

mod block_map;
mod blocks;
mod edited_chunk;
mod edits;
mod error;
mod hills;
mod impostor;
mod manifest;
mod noise;
mod options;
mod palette;
mod reader;
mod rebase;
mod reshape;
mod settings;
mod shape;
mod source;
#[cfg(feature = "steps")]
mod steps;
mod terrain;
mod world;

#[cfg(feature = "steps")]
pub(crate) use edited_chunk::EditedChunk;

pub use blocks::Blocks;
pub use error::VoxelError;
pub use hills::Hills;
pub use impostor::Impostor;
pub use options::WorldOptions;
pub use palette::{Block, Palette};
pub use reader::WorldReader;
pub use settings::{MAX_CHUNK_BLOCKS, MAX_PALETTE_LEN, Settings, SettingsError};
pub use shape::BlockPosition;
pub use terrain::{Generator, Terrain};
pub use world::{Camera, World};
