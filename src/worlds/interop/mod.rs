//! Other programs' worlds: read them where they lie with [`Source`], [`import`] them, and
//! [`export`] them again.
//!
//! | Feature | Gives |
//! |---|---|
//! | `anvil` | Minecraft's Anvil and Linear regions |
//! | `luanti` | Luanti (Minetest) maps |
//! | `mirror` | Both of those, and the module `mirror`, for whole worlds |
//! | `swb` | `.swb` step caches, and the module `swb` |
//! | `sync-record` | SYNC records in files named `x.y.z.sync` |

// Each format uses only some of what the formats share.
#![cfg_attr(not(all(feature = "mirror", feature = "swb")), allow(dead_code))]

#[cfg(all(doctest, feature = "anvil"))]
#[doc = include_str!("../../../docs/import.md")]
mod manual {}

// What the formats share.
mod access;
mod destination;
mod error;
mod files;
mod foreign;
mod format;
mod job;
mod notice;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod open_files;
mod reader;
mod set_aside;
mod staging;
mod swap;

#[cfg(feature = "luanti")]
mod luanti;
#[cfg(feature = "anvil")]
mod minecraft;
#[cfg(feature = "swb")]
pub mod swb;
#[cfg(feature = "sync-record")]
mod sync;

// What chooses among them.
mod detect;
mod export;
mod import;
#[cfg(feature = "mirror")]
pub mod mirror;
mod source;

pub use error::InteropError;
pub use export::{ExportOptions, ExportReport, export};
pub use format::Format;
pub use import::{ImportOptions, ImportReport, import};
#[cfg(feature = "mirror")]
pub(crate) use minecraft::nbt;
pub use notice::Notice;
pub use reader::LeftAlone;
pub use source::{Source, SourceChunk};
