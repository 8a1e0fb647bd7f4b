//! Other programs' worlds: reading, keeping, restoring and drawing them.

#[cfg(any(feature = "anvil", feature = "luanti", feature = "swb", feature = "sync-record"))]
pub mod interop;
#[cfg(feature = "map")]
pub mod map;
