//! The engine's names at the root of the crate.

pub use super::chunk::{Address, Cached, Chunk, Meta};
#[cfg(feature = "bucket")]
pub use super::database::BucketOptions;
pub use super::database::{
    Backup, BackupReport, Batch, Change, ChangeKind, Changes, Checkpoint, Checkpoints, Damage,
    Database, Decoded, Decoder, DiskUsage, Entries, Entry, Fate, KeptVersion, Layer, LayerOptions,
    Line, NewCheckpoint, Options, OverlayBase, Place, Prune, Receipt, RepairReport, RepairSource,
    Request, SaveState, Saver, Selection, Snapshot, Stats, Transaction, Usage, Values,
    VerifyReport, keep_line, lines, repair,
};
#[cfg(any(feature = "bucket", fuzzing))]
pub use super::database::{Bucket, BucketStats, GarbageReport, PublishReport};
pub use super::error::{Error, ErrorKind, Result};
pub use super::fingerprint::fingerprint_files;
pub use super::history::checkpoint::CheckpointKind;
pub use super::limits;
pub use super::position::{Bounds, Position};
pub use super::progress::Progress;
pub use super::region::open::Recovery;
#[cfg(feature = "retention")]
pub use super::retention;
pub use super::stamp::Stamp;
