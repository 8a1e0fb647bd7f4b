//! Overlays: a database that stores only how it differs from a read-only base.
//!
//! `view` reads the two as one, and `write` marks what a change hides. This has the calls that only
//! an overlay has.

mod changes;
mod flatten;
mod name;
mod open;
mod own;
mod recognise;

#[cfg(any(feature = "bucket", fuzzing))]
pub(super) use changes::world;
pub use open::OverlayBase;
pub(super) use open::adopt_layers;
