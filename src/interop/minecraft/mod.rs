//! Minecraft worlds: folders of Anvil or Linear regions, each of 32×32 chunks.

mod anvil;
mod codec;
mod export;
mod linear;
mod names;
mod nbt;
mod scan;
mod world;
mod writer;

pub(super) use export::{export_anvil, export_linear};
pub(super) use world::{open_file, open_folder};

/// Chunks in a region.
const SLOTS: usize = 1024;

/// Regions keep times in seconds.
fn stamp(seconds: u32) -> crate::Stamp {
    crate::Stamp::new().with_time(u64::from(seconds) * 1000)
}

/// The big-endian integer at `offset`, which the caller knows to be within `bytes`.
fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_be_bytes([0, 1, 2, 3].map(|i| bytes[offset + i]))
}
