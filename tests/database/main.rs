//! The database, through its public API.

#[path = "../kit/mod.rs"]
mod kit;

mod model;
