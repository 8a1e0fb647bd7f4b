//! What was broken, built, taken or killed in a Minecraft or Luanti world.

pub use super::contents::{Block, Item};
