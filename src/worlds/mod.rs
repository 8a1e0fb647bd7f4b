//! Other programs' worlds: reading, keeping, restoring and drawing them.

#[cfg(feature = "land")]
pub mod changes;
#[cfg(feature = "land")]
pub(crate) mod contents;
#[cfg(any(feature = "anvil", feature = "luanti", feature = "swb", feature = "sync-record"))]
pub mod interop;
#[cfg(feature = "map")]
pub mod map;
