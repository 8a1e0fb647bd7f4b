//! Worlds in object storage: the calls. `remote` has the requests, the index and the root.

mod backup;
#[cfg(feature = "bucket")]
mod connect;
#[cfg(feature = "bucket")]
mod encrypt;
mod follow;
mod handle;
mod news;
mod open;
mod outgoing;
mod publish;
mod sender;
mod unchanged;

#[cfg(feature = "bucket")]
pub use connect::BucketOptions;
pub use handle::{Bucket, BucketStats, GarbageReport};
pub use publish::PublishReport;
