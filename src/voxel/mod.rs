//! An endless voxel world that stores its edits.

mod blocks;
mod hills;
mod noise;
mod palette;
mod settings;
#[allow(dead_code)] // Until the world uses all of it.
mod shape;
mod terrain;

pub use blocks::Blocks;
pub use hills::Hills;
pub use palette::{Block, Palette};
pub use settings::{MAX_CHUNK_BLOCKS, MAX_PALETTE_LEN, Settings, SettingsError};
pub use shape::BlockPosition;
pub use terrain::{Generator, Terrain};
