//! An embedded database for chunked worlds.

pub mod limits;
mod position;

#[cfg(any(
    feature = "anvil",
    feature = "luanti",
    feature = "swb",
    feature = "sync-record",
    feature = "map"
))]
pub mod interop;
#[cfg(feature = "steps")]
pub mod steps;
#[cfg(feature = "stream")]
pub mod stream;
#[cfg(feature = "sync-record")]
pub mod sync_record;
#[cfg(feature = "typed")]
pub mod typed;
#[cfg(feature = "voxel")]
pub mod voxel;

pub use position::{Bounds, Position};
