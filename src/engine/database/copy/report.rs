//! What a backup did.

use std::path::PathBuf;

use crate::engine::database::Damage;

/// What [`Database::backup`](crate::Database::backup) did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BackupReport {
    /// The commit that the backup now holds; see
    /// [`Snapshot::commit_number`](crate::Snapshot::commit_number).
    pub commit_number: u64,
    /// Files that were copied or extended.
    pub files_copied: u64,
    /// Bytes that were copied.
    pub bytes_copied: u64,
    /// What [`Backup::past_damage`](crate::Backup::past_damage) went past, parity having failed.
    pub damage: Vec<Damage>,
    /// Damaged chunks and values that keep the version which the earlier backup had.
    pub kept_versions: u64,
    /// The earlier backup's head, if it was kept as a [line](crate::lines) because it may have
    /// something whole that is now damaged. Its files stay until it is deleted.
    pub set_aside: Option<PathBuf>,
}

impl BackupReport {
    /// Of a backup that met no damage.
    pub(in crate::engine::database) fn of(
        commit_number: u64,
        files_copied: u64,
        bytes_copied: u64,
    ) -> Self {
        let (damage, kept_versions, set_aside) = (Vec::new(), 0, None);
        Self { commit_number, files_copied, bytes_copied, damage, kept_versions, set_aside }
    }
}
