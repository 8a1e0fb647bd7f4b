//! Naming a map, so that the saves over it know its patches from other maps.

use crate::engine::database::read::values::check_name;
use crate::engine::database::{Database, Snapshot};
use crate::engine::error::Result;

impl Database {
    /// Names this database as a map, in one durable commit. An [overlay](Self::open_over) over it
    /// then follows any base of that name as a patch, and refuses every other.
    ///
    /// The name stays through [`save_as`](Snapshot::save_as), [`flatten`](Snapshot::flatten),
    /// backups and repair.
    ///
    /// ```
    /// # use regionstore::Database;
    /// # let folder = tempfile::tempdir()?;
    /// let bake = || -> regionstore::Result<_> {
    ///     let map = Database::in_memory()?;
    ///     map.name_map("the valley")?;
    ///     Ok(map.snapshot())
    /// };
    /// Database::open_over(folder.path(), &bake()?)?.close()?;
    /// let db = Database::open_over(folder.path(), &bake()?)?;
    /// assert_eq!(db.snapshot().map_name(), Some("the valley"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write), and those of a
    /// [layer's](Self::layer) name.
    pub fn name_map(&self, name: &str) -> Result<()> {
        check_name("map", name)?;
        let mut tx = self.write()?;
        tx.draft(|draft| {
            draft.catalog.map.name = Some(name.into());
            Ok(())
        })?;
        tx.commit()
    }
}

impl Snapshot {
    /// The [name](Database::name_map) of this map. An overlay that has none gives its base's.
    pub fn map_name(&self) -> Option<&str> {
        self.view.map_name()
    }
}
