//! The step cache and `.swb` files.

mod baking;
mod changes;
mod encoding;
mod files;
#[path = "../kit/mod.rs"]
mod kit;
mod modernuo;
mod rule;
mod support;
mod transfer;
mod voxel;
