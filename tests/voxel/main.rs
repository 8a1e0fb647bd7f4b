//! Typed layers, SYNC records, the streamer and the voxel world, through the public API.

mod counters;
mod mutate;
mod settings;
mod stream_loading;
mod stream_saving;
mod sync_records;
mod terrain;
