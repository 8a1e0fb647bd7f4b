//! The handles that write. Everything is committed by a transaction, batches too.

mod transaction;

mod announce;
mod batch;
mod build;
mod builds;
mod keeping;
mod landing;
mod layers;
mod marking;
mod saver;
mod submit;
#[cfg(feature = "stream")]
mod watch;

pub use batch::Batch;
pub(super) use layers::declare_like;
pub use saver::Saver;
pub use transaction::Transaction;
pub(super) use transaction::check_same_database;
#[cfg(feature = "stream")]
pub(crate) use watch::Watch;
