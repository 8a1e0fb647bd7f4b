//! Luanti (Minetest) worlds: blocks of 16³ nodes, as rows of an SQLite table.

mod block;
mod connect;
mod export;
mod rows;
mod schema;
mod world;

pub(super) use export::export;
pub(super) use world::{open_file, open_folder};
