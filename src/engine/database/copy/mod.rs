//! Copying a world, or a part of it: out to a backup or one file, and back in.

mod backup;
mod copier;
mod descent;
mod fill_in;
mod published;
mod report;
mod request;
mod restore;
mod save_as;
mod uncover;

#[cfg(any(feature = "bucket", fuzzing))]
pub(super) use descent::Descent;
pub use report::BackupReport;
pub use request::Backup;
