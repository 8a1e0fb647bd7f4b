//! SYNC records: the frame in which the synvael voxel engine saves one chunk.
//!
//! A record is a 24-byte [`Header`] and one zstd frame. The payload is the postcard encoding of
//! the game's own type, so a [`SyncRecord`] holds it as bytes and converts on request.
//!
//! ```
//! use regionstore::sync_record::{Header, SyncRecord};
//!
//! let edits = vec![(17u16, 3u16), (900, 0)];
//! let bytes = SyncRecord::from_value(&edits)?.with_time(1_700_000_000_000).encode()?;
//!
//! assert_eq!(Header::read(&bytes)?.time(), 1_700_000_000_000);
//! assert_eq!(SyncRecord::decode(&bytes)?.value::<Vec<(u16, u16)>>()?, edits);
//! # Ok::<(), regionstore::sync_record::SyncError>(())
//! ```

mod error;
mod header;
mod record;

pub use error::SyncError;
pub use header::Header;
pub use record::SyncRecord;
