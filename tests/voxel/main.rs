//! Typed layers, SYNC records, the streamer and the voxel world, through the public API.

mod mutate;
mod settings;
mod sync_records;
mod terrain;
