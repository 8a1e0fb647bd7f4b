//! Keeps the chunks around moving viewers loaded, and saves the changed ones before they go.
//!
//! A [`Streamer`] is told each frame where the viewers are. It asks a [`Source`] for the nearest
//! missing chunks on threads of its own, and answers with [`Event`]s.
//!
//! One made by [`Streamer::new`] commits its chunks by itself, which suits a world that is nothing
//! but those chunks. If anything moves between them and other data, as an item from a chest to a
//! player, use [`Streamer::batched`], which leaves saving to the game's [`Saver`](crate::Saver).
//!
//! ```
//! use regionstore::Database;
//! use regionstore::stream::{LayerSource, StreamOptions, Streamer};
//!
//! let db = Database::in_memory()?;
//! let terrain = db.layer("terrain")?;
//! let source = LayerSource::new(&db, &terrain, |_position| vec![0; 4096]);
//! let mut streamer = Streamer::new(source, StreamOptions::new(2));
//!
//! let events = streamer.fill(&[[0, 0, 0]]); // from then on, `update` each frame
//! assert_eq!(events.len(), 25);
//!
//! streamer.get_mut([1, 0, 1]).unwrap()[7] = 42;
//! streamer.fill(&[[500, 0, 0]]); // the changed chunk is saved, then let go
//! assert_eq!(terrain.get([1, 0, 1])?.unwrap()[7], 42);
//! # Ok::<(), regionstore::Error>(())
//! ```

mod crowd;
mod hash;
mod layer_source;
mod loaded;
mod options;
mod plan;
mod source;
mod stamps;
mod streamer;
mod tile;
mod tiling;
mod unsaved;
mod viewer;
mod workers;

pub use layer_source::LayerSource;
#[cfg(feature = "voxel")]
pub(crate) use options::DEFAULT_AUTOSAVE;
pub use options::StreamOptions;
pub use source::{DatabaseSource, Detail, Event, Origin, Source};
pub(crate) use stamps::{LoadedStamps, Stamps};
#[cfg(feature = "voxel")]
pub(crate) use streamer::Undo;
pub use streamer::{Restorable, Streamer, restore_together};
pub use viewer::Viewer;
