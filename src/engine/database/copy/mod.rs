//! Copying a world, or a part of it: out to a backup or one file, and back in.

mod backup;
mod copier;
mod fill_in;
mod published;
mod request;
mod restore;
mod save_as;
mod uncover;

pub use backup::BackupReport;
#[cfg(any(feature = "bucket", fuzzing))]
pub(super) use backup::last_durable;
pub use request::Backup;
