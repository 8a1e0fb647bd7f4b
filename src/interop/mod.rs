//! Other programs' worlds: read them where they lie, import them, export them again.
//!
//! | Feature | Gives |
//! |---|---|
//! | `anvil` | Minecraft's Anvil and Linear regions |
//! | `luanti` | Luanti (Minetest) maps |
//! | `swb` | `.swb` step caches |
//! | `sync-record` | SYNC records in files named `x.y.z.sync` |
//! | `map` | A picture of a layer from above |
//!
//! Any of the first four brings `Source`, which needs no database, `import` and `export`.

// Each format uses only some of what the formats share.
#![cfg_attr(not(all(feature = "anvil", feature = "luanti")), allow(dead_code))]

#[cfg(any(feature = "anvil", feature = "luanti", feature = "swb", feature = "sync-record"))]
mod detect;
#[cfg(any(feature = "anvil", feature = "luanti", feature = "swb", feature = "sync-record"))]
mod error;
#[cfg(any(feature = "anvil", feature = "luanti", feature = "swb", feature = "sync-record"))]
mod export;
#[cfg(any(feature = "anvil", feature = "luanti", feature = "swb", feature = "sync-record"))]
mod import;
#[cfg(feature = "luanti")]
mod luanti;
#[cfg(feature = "map")]
mod map;
#[cfg(feature = "anvil")]
mod minecraft;
#[cfg(any(feature = "anvil", feature = "luanti", feature = "swb", feature = "sync-record"))]
mod source;
#[cfg(feature = "swb")]
mod swb;
#[cfg(feature = "sync-record")]
mod sync;

#[cfg(feature = "map")]
pub use map::{Colouring, MapOptions, Picture, draw_map};
#[cfg(any(feature = "anvil", feature = "luanti", feature = "swb", feature = "sync-record"))]
pub use {
    error::Error,
    export::{ExportOptions, ExportReport, export},
    import::{ImportOptions, ImportReport, import},
    source::{Format, LeftAlone, Source, SourceChunk},
};
