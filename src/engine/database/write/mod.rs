//! The handles that write. Everything is committed by a transaction, batches too.

mod transaction;

mod batch;
mod build;
mod builds;
mod keeping;
mod layers;
mod marking;
mod saver;
mod submit;
mod ticket;
mod waiting;

pub use batch::Batch;
pub(super) use layers::declare_like;
pub use saver::Saver;
pub use submit::SubmitError;
pub use ticket::Ticket;
pub use transaction::Transaction;
pub(super) use transaction::check_same_database;
