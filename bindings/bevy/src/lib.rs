#![doc = include_str!("../README.md")]

mod chunks;
mod components;
mod failure;
mod layer;
mod plugin;
mod resources;
mod source;
mod store;

pub use chunks::{ChunkPosition, ChunkViewer, Chunks};
pub use components::{SaveKey, despawn_for_good};
pub use failure::StoreFailure;
pub use layer::ChunkLayer;
pub use plugin::{EndOfFrame, StoreApp, StorePlugin};
pub use regionstore;
pub use store::{Store, close_world, open_world};
