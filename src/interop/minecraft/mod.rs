//! Minecraft worlds: folders of Anvil or Linear regions, each of 32×32 chunks.

mod anvil;
mod codec;
mod linear;
mod names;
mod nbt;
mod scan;
mod world;

pub(super) use world::{open_file, open_folder};

/// Chunks in a region.
const SLOTS: usize = 1024;

/// The big-endian integer at `offset`, which the caller knows to be within `bytes`.
fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_be_bytes([0, 1, 2, 3].map(|i| bytes[offset + i]))
}
