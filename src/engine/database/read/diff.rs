//! What differs between two snapshots.

use std::fmt;
use std::iter::FusedIterator;

use super::selection::Part;
use super::{Selection, Snapshot};
use crate::engine::chunk::Address;
use crate::engine::error::Result;
use crate::engine::history::pool::is_pooled;
use crate::engine::view::diff::{self, Comparison, Difference, Source};
use crate::engine::view::join::Joined;

/// How a chunk or value differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// It is there now, and was not.
    Added,
    /// Its bytes or its stamp differ, or one side's record is damaged.
    Modified,
    /// It was there, and is not now.
    Removed,
}

/// One difference between two snapshots.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    address: Address,
    kind: ChangeKind,
}

impl Change {
    /// Which chunk or value.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// What happened to it.
    pub fn kind(&self) -> ChangeKind {
        self.kind
    }
}

/// The differences between two snapshots, layer by layer. Nothing follows an error.
#[must_use = "iterators are lazy"]
pub struct Changes(Option<Box<dyn Iterator<Item = Result<Change>> + Send>>);

impl Iterator for Changes {
    type Item = Result<Change>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.0.as_mut()?.next();
        if !matches!(next, Some(Ok(_))) {
            self.0 = None;
        }
        next
    }
}

impl FusedIterator for Changes {}

impl fmt::Debug for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Changes").finish_non_exhaustive()
    }
}

impl Snapshot {
    /// What has to change in `selection` to get from this snapshot to `later`.
    ///
    /// Either may be the older one, or belong to another database; layers are matched by name. The
    /// work is done as you iterate. Its cost follows the changes, plus the regions that were sealed
    /// again while one of them was held.
    ///
    /// ```
    /// # use regionstore::{ChangeKind, Database, Selection};
    /// # let db = Database::in_memory()?;
    /// # let terrain = db.layer("terrain")?;
    /// let drawn = db.snapshot();
    /// let mut tx = db.write()?;
    /// tx.put(&terrain, [1, 0, 1], b"a new house")?;
    /// tx.commit()?;
    /// for change in drawn.diff(&db.snapshot(), &Selection::all_layers())? {
    ///     assert_eq!(change?.kind(), ChangeKind::Added);
    /// }
    /// # Ok::<(), regionstore::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) for a layer that neither has. An index or file that
    /// cannot be read is an error among the changes.
    pub fn diff(&self, later: &Snapshot, selection: &Selection) -> Result<Changes> {
        self.changes(later, selection, Comparison::default())
    }

    /// Like [`diff`](Self::diff), but it leaves out chunks and values whose time alone differs, as
    /// when a game has saved them again unchanged.
    pub fn diff_ignoring_time(&self, later: &Snapshot, selection: &Selection) -> Result<Changes> {
        self.changes(later, selection, Comparison { ignores_time: true, ..Comparison::default() })
    }

    fn changes(
        &self,
        later: &Snapshot,
        selection: &Selection,
        comparison: Comparison,
    ) -> Result<Changes> {
        let changes = selection.parts([self, later])?.into_iter().flat_map(move |part| {
            let either = part.tables.iter().flatten().next().cloned();
            part.differences(comparison).filter_map(move |difference| {
                let table = either.as_ref()?;
                Some(match difference {
                    Joined::Gap(_, gap) => Err(gap.error),
                    Joined::Key(key, ..) if is_pooled(table.spec.id, &key) => return None,
                    Joined::Key(key, old, new) => old.known().and_then(|old| {
                        let kind = match (old, new.known()?) {
                            (None, _) => ChangeKind::Added,
                            (_, None) => ChangeKind::Removed,
                            _ => ChangeKind::Modified,
                        };
                        Ok(Change { address: table.address(&key), kind })
                    }),
                })
            })
        });
        Ok(Changes(Some(Box::new(changes))))
    }
}

impl Part<2> {
    pub(in crate::engine::database) fn differences(
        self,
        comparison: Comparison,
    ) -> impl Iterator<Item = Difference> + Send {
        let sides = self
            .tables
            .map(|table| table.map(|table| Source { view: table.view(), layer: table.spec.id }));
        diff::differences(sides, self.span, comparison)
    }
}
