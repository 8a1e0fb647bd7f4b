//! Copies a snapshot's chunks back into a live database.

use super::{Database, Selection, Snapshot, diff};
use crate::error::Result;

impl Database {
    /// Makes `selection` what it is in `from`, in one durable commit, and says how many chunks and
    /// values changed. Those made since are removed; stamps come back too, and so do chunks whose
    /// records have rotted.
    ///
    /// `from` may be a checkpoint, or a snapshot of a backup or any other database. To see what
    /// would change, use `db.snapshot().diff(from, selection)`. That may miss rotted chunks, and
    /// does not show that a cache layer whose fingerprint differs from the one in `from` just loses
    /// the selected chunks.
    ///
    /// It holds the writer while it compares and copies. Batches submitted meanwhile come after it,
    /// so load the chunks that you hold in memory again before you save them.
    ///
    /// ```
    /// # use regionstore::{Bounds, Database, Selection};
    /// # let db = Database::in_memory()?;
    /// # let terrain = db.layer("terrain")?;
    /// db.checkpoint("noon")?;
    /// let mut tx = db.write()?;
    /// tx.put(&terrain, [1, 0, 1], b"lava")?;
    /// tx.commit()?;
    ///
    /// let spawn = Selection::layers(["terrain"]).within(Bounds::around([0, 0, 0], 8));
    /// assert_eq!(db.restore(&db.open_checkpoint("noon")?, &spawn)?, 1);
    /// assert!(!terrain.contains([1, 0, 1])?);
    /// # Ok::<(), regionstore::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write), and
    /// [`NotFound`](crate::ErrorKind::NotFound) for a layer that neither side has. It is
    /// [`Damaged`](crate::ErrorKind::Damaged) if a chunk to bring back is, or if either side has
    /// lost an index or a file within `selection`: then use the backup whole, or
    /// [`repair`](crate::repair) first. No chunk or value has changed after an error.
    pub fn restore(&self, from: &Snapshot, selection: &Selection) -> Result<u64> {
        let mut tx = self.write()?;
        let mut changed = 0;
        for mut part in selection.parts([&self.snapshot(), from])? {
            let [live, source] =
                part.tables.each_ref().map(|table| table.as_ref().map(|table| table.spec.clone()));
            let Some(live) = live
                .map(Ok)
                .or_else(|| Some(self.shared().declare_like(source.as_ref()?)))
                .transpose()?
            else {
                continue;
            };
            if live.is_cache()
                && source.as_ref().is_some_and(|source| source.fingerprint != live.fingerprint)
            {
                part.tables[1] = None;
            }
            for difference in diff::differences(part, false) {
                let (key, _, wanted) = difference?;
                let chunk = wanted
                    .zip(source.as_ref())
                    .map(|(found, source)| found.hit().read(source.id))
                    .transpose()?;
                tx.set(live.id, key, chunk.as_ref().map(|chunk| (&**chunk, chunk.stamp)))?;
                changed += 1;
            }
        }
        tx.commit().map(|()| changed)
    }
}
