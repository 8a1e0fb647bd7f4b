//! Laying a database over its base, and refusing any other.

use std::path::Path;
use std::sync::Arc;

use crate::engine::database::state::Engine;
use crate::engine::database::write::declare_like;
use crate::engine::database::{Database, Options, Snapshot, Transaction};
use crate::engine::error::{Error, ErrorKind, Result};

use crate::engine::format::LayerId;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::overlay::BaseLink;
use crate::engine::region::Region;
use crate::engine::storage::Storage;
use crate::engine::view::View;
use crate::engine::view::base::{self, Base};

/// What an overlay lies over. A `&Snapshot` or a `&Bucket` turns into one by itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum OverlayBase {
    /// One state of any database.
    Snapshot(Snapshot),
    /// A bucket's newest commit, to [`publish`](Database::publish) to. Any later commit of the same
    /// world is taken too, as by [`follow`](Database::follow).
    #[cfg(any(feature = "bucket", fuzzing))]
    Bucket(crate::Bucket),
}

impl From<&Snapshot> for OverlayBase {
    fn from(snapshot: &Snapshot) -> Self {
        Self::Snapshot(snapshot.clone())
    }
}

#[cfg(any(feature = "bucket", fuzzing))]
impl From<&crate::Bucket> for OverlayBase {
    fn from(bucket: &crate::Bucket) -> Self {
        Self::Bucket(bucket.clone())
    }
}

impl Database {
    /// Opens the overlay at `path` for writing, or creates it: a database that stores only how it
    /// differs from `base`. Every read sees the two as one world, and the base is never written to.
    ///
    /// The base is a snapshot of any database, or a checkpoint. The overlay keeps it open.
    ///
    /// ```
    /// # use regionstore::Database;
    /// # let folder = tempfile::tempdir()?;
    /// # let (shipped, save) = (Database::in_memory()?, folder.path().join("save"));
    /// # let mut tx = shipped.write()?;
    /// # tx.put(&shipped.layer("terrain")?, [0, 0, 0], b"a castle")?;
    /// # tx.commit()?;
    /// let db = Database::open_over(save, &shipped.snapshot())?;
    /// let terrain = db.layer("terrain")?;
    /// assert_eq!(terrain.get([0, 0, 0])?.as_deref(), Some(&b"a castle"[..]));
    ///
    /// let mut tx = db.write()?;
    /// tx.remove(&terrain, [0, 0, 0])?; // only in the save
    /// tx.commit()?;
    /// assert_eq!(terrain.count()?, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`Options::open_over`].
    pub fn open_over(path: impl AsRef<Path>, base: impl Into<OverlayBase>) -> Result<Self> {
        Options::new().open_over(path, base)
    }

    /// Whether it was opened over a base.
    pub fn is_overlay(&self) -> bool {
        self.engine().current.head().catalog.base.is_some()
    }
}

impl Options {
    /// Like [`Database::open_over`], with these settings. Creating an overlay, or moving it to a
    /// patched base, takes one small durable commit.
    ///
    /// # Errors
    /// Those of [`open`](Self::open), and [`WrongBase`](ErrorKind::WrongBase) if what is at `path`
    /// is no overlay, or was made over another base and that is not
    /// [accepted](Self::accept_patched_base).
    pub fn open_over(
        &self,
        path: impl AsRef<Path>,
        base: impl Into<OverlayBase>,
    ) -> Result<Database> {
        let (storage, path) = (Storage::os(self.mapped), path.as_ref());
        match base.into() {
            OverlayBase::Snapshot(base) => self.open_over_on(storage, path, &base.landed()?),
            #[cfg(any(feature = "bucket", fuzzing))]
            OverlayBase::Bucket(bucket) => self.open_over_bucket_on(storage, path, &bucket),
        }
    }

    pub(crate) fn open_over_on(
        &self,
        storage: Storage,
        path: &Path,
        base: &Snapshot,
    ) -> Result<Database> {
        self.lay_over(self.open_alone(storage, path)?, base)
    }

    pub(in crate::engine::database) fn lay_over(
        &self,
        db: Database,
        base: &Snapshot,
    ) -> Result<Database> {
        let (engine, base) = (db.engine(), &base.view);
        let head = engine.current.head();
        self.check_base(&head, base).map_err(|error| error.in_file(db.path()))?;
        let publishing = head.catalog.base.and_then(|link| link.publishing);
        let link = BaseLink { base: base.id(), publishing };
        if self.read_only {
            lay_over_in_memory(engine, &head, base, link);
            return Ok(db);
        }
        let under = |view: &View| Base::new(base.clone(), view.layers(), Some(Arc::default()));
        engine.current.publish(|view| view.base = Some(under(view)));
        // A repaired copy may have its link, and yet lack layers.
        let lacks_layers = !base::lacking(&head.catalog.user_specs(), base).is_empty();
        if lacks_layers || head.catalog.base.is_none_or(|old| old.base != link.base) {
            let mut tx = db.write()?;
            adopt_layers(&mut tx, base)?;
            tx.draft(|draft| {
                draft.catalog.base = Some(link);
                Ok(())
            })?;
            tx.commit()?;
        }
        Ok(db)
    }

    fn check_base(&self, head: &Region, base: &View) -> Result<()> {
        let refuse = |cause: String| Err(Error::new(ErrorKind::WrongBase, cause));
        let (catalog, given) = (&head.catalog, base.id());
        let is_new = catalog.commit == 0 && catalog.layers.is_empty();
        match catalog.base {
            None if is_new => Ok(()),
            None => refuse("this is a whole database, not an overlay; open it by itself".into()),
            Some(_) if given.database == head.reader.identity().database => {
                refuse("the base is this overlay, or a copy of it; give its base".into())
            }
            Some(link) if link.base == given || self.accepts_patched_base => Ok(()),
            Some(link) => refuse(format!(
                "this overlay lies over {}, not over {}; give that base, or accept this one as a \
                 patched base",
                link.base, given
            )),
        }
    }
}

/// Gives the overlay an empty layer for each of the base's, since handles go by its own ids.
pub(in crate::engine::database) fn adopt_layers(
    tx: &mut Transaction<'_>,
    base: &View,
) -> Result<()> {
    tx.declare(LayerId::VALUES)?;
    for spec in base::lacking(&tx.guard().writer().draft.catalog.user_specs(), base) {
        declare_like(tx.engine, &spec)?;
    }
    Ok(())
}

/// For a reader, which can store neither the link nor new layers.
fn lay_over_in_memory(engine: &Engine, head: &Region, base: &Arc<View>, link: BaseLink) {
    let mut catalog = head.catalog.clone();
    catalog.base = Some(link);
    catalog.declare(&LayerSpec::unnamed(LayerId::VALUES));
    for spec in base::lacking(&head.catalog.user_specs(), base) {
        let id = LayerId(catalog.last_layer.min(LayerId::LAST_MADE.0) + 1);
        catalog.declare(&Arc::new(LayerSpec { id, ..LayerSpec::clone(&spec) }));
    }
    engine.current.publish(|view| {
        view.head = Arc::new(Region { reader: head.reader.clone(), catalog, ..*head });
        view.base = Some(Base::new(base.clone(), view.layers(), Some(Arc::default())));
    });
}
