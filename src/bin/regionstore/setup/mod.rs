//! What `setup` asks, writes and installs.

mod keys;
pub mod plan;
pub mod questions;
pub mod recovery;
mod text;
pub mod timer;
