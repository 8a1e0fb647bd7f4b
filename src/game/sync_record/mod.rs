//! SYNC records: the frame in which the synvael voxel engine saves one chunk.
//!
//! A record is a 24-byte [`Header`] and one zstd frame. The payload is the postcard encoding of
//! the game's own type, so a [`SyncRecord`] holds it as bytes and converts on request.
//!
//! ```
//! use regionstore::Stamp;
//! use regionstore::sync_record::{Header, SyncRecord};
//!
//! let edits = vec![(17u16, 3u16), (900, 0)];
//! let stamp = Stamp::new().with_version(1);
//! let bytes = SyncRecord::from_value(&edits)?.with_stamp(stamp).encode()?;
//!
//! assert_eq!(Header::decode(&bytes)?.stamp, stamp);
//! assert_eq!(SyncRecord::decode(&bytes)?.value::<Vec<(u16, u16)>>()?, edits);
//! # Ok::<(), regionstore::sync_record::SyncError>(())
//! ```

mod error;
mod header;
mod record;

pub use error::SyncError;
pub use header::Header;
pub use record::SyncRecord;
