//! Luanti (Minetest) worlds: blocks of 16³ nodes, as rows of an SQLite table.

pub(super) mod block;
pub(super) mod connect;
pub(super) mod export;
#[cfg(feature = "mirror")]
pub(super) mod generation;
#[cfg(feature = "mirror")]
pub(super) mod link;
#[cfg(feature = "mirror")]
pub(super) mod players;
mod rows;
mod schema;
pub(super) mod server;
pub(super) mod world;
pub(super) mod writer;

pub(super) use world::{open_file, open_folder};
