//! Where a backup goes, and what it may do there.

use crate::engine::database::Place;

/// Where [`Database::backup`](crate::Database::backup) goes, and how. A path or a `&Bucket` turns
/// into one by itself.
///
/// ```
/// # let (db, folder) = (regionstore::Database::in_memory()?, tempfile::tempdir()?);
/// # let path = folder.path().join("backup");
/// let report = db.backup(regionstore::Backup::from(path).past_damage(true))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Backup {
    pub(super) to: Place,
    pub(super) goes_past_damage: bool,
    pub(super) replaces: bool,
}

impl<P: Into<Place>> From<P> for Backup {
    fn from(to: P) -> Self {
        Self { to: to.into(), goes_past_damage: false, replaces: false }
    }
}

impl Backup {
    /// Damage does not stop a backup to a folder. What parity can rebuild is copied whole. A chunk or
    /// value that it cannot keeps the version that the folder had, and without one reads as damaged
    /// there too. The report lists the damage. Off by default.
    pub fn past_damage(self, goes_past_damage: bool) -> Self {
        Self { goes_past_damage, ..self }
    }

    /// Replaces a copy of this database even if it has commits that the database lacks. Those are
    /// lost, with their checkpoints. Off by default.
    pub fn replace(self, replaces: bool) -> Self {
        Self { replaces, ..self }
    }
}
