//! Keeps the chunks around moving viewers loaded, and saves the changed ones before they go.
//!
//! A [`Streamer`] is told each frame where the viewers are. It asks a [`Source`] for the nearest
//! missing chunks on threads of its own, and answers with [`Event`]s.

mod hash;
mod options;
mod plan;
mod resident;
mod source;
mod streamer;
mod tile;
mod unsaved;
mod workers;

pub use options::StreamOptions;
pub use source::{Detail, Event, Source};
pub use streamer::Streamer;
