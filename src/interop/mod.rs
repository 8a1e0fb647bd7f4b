//! Other programs' worlds: read them where they lie, import them, export them again.
//!
//! [`Source`] opens a world and needs no database.

#[cfg(any(feature = "anvil", feature = "luanti"))]
mod detect;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod error;
#[cfg(feature = "luanti")]
mod luanti;
#[cfg(feature = "anvil")]
mod minecraft;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod source;

#[cfg(any(feature = "anvil", feature = "luanti"))]
pub use {
    error::Error,
    source::{Format, LeftAlone, Source, SourceChunk},
};
