//! Minecraft worlds: folders of region files, each of 32×32 chunks.

pub(super) mod chunk;
pub(super) mod export;
pub(super) mod layout;
pub(super) mod names;
pub(crate) mod nbt;
pub(super) mod region;
mod scan;
pub(super) mod session;
pub(super) mod twins;
mod world;

pub(super) use world::{open_file, open_folder};

/// Chunks in a region.
pub(super) const SLOTS: usize = 1024;
