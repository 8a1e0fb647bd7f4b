//! Removes files from a mirror and all its checkpoints, so that their bytes are gone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::exclusions::{Exclusion, Exclusions};
use super::path::InnerPath;
use super::source::typed_path::TypedPath;
use super::store::blob::{Blob, Blobs};
use super::store::forgotten;
use super::store::manifest::{Item, LayerRecord, Manifest};
use crate::interop::error::{InteropError, Result};
use crate::{Database, Error, ErrorKind};

/// The name of a value that changes whenever [`forget`] has come to its end. A bucket that had
/// another before a backup keeps forgotten files among its garbage, until that is collected.
pub const LAST_FORGETTING: &str = "mirror/records/last-forgetting";

/// What to [`forget`].
#[derive(Clone, Debug, Default)]
pub struct ForgetOptions {
    /// Files or folders, as for [`exclude`](super::UpdateOptions::exclude).
    pub paths: Vec<PathBuf>,
    /// Only finds the files.
    pub dry_run: bool,
}

/// What [`forget`] removed, or would.
#[derive(Debug)]
#[non_exhaustive]
pub struct ForgetReport {
    /// The files, by their paths in the source.
    pub files: Vec<String>,
}

/// Removes files from the mirror and from all its checkpoints, and excludes them from now on. It
/// cannot be undone. The checkpoints count them as excluded, so no export removes the live ones.
///
/// It writes all stored files again, as [`Database::compact`] would, so that no file of the
/// database has a trace of their content. If it is cut short, run it again. A backup in a folder
/// loses them when it is next brought up to date; for a bucket, see [`LAST_FORGETTING`].
///
/// # Errors
/// [`InteropError::NoMirror`]; [`InteropError::Unsupported`] for a path that holds chunks; and
/// [`InteropError::Database`], with [`NotFound`](ErrorKind::NotFound) if a path matches no file,
/// and [`Locked`](ErrorKind::Locked) if a reader keeps the old files from being deleted.
/// [`InteropError::Io`] names a [line](crate::lines) that was set aside, and may have the files too.
pub fn forget(db: &Database, options: ForgetOptions) -> Result<ForgetReport, InteropError> {
    let now = Manifest::load(&db.snapshot())?;
    let source = now.ok_or_else(|| InteropError::NoMirror { path: db.path().into() })?.source;
    let stored = Stored::in_any_checkpoint(db)?;
    let mut rules = Exclusions::default();
    for path in &options.paths {
        stored.meanings_of(path, source.as_ref())?.into_iter().for_each(|it| rules.add(it));
    }
    let files: Vec<_> = stored.files.iter().filter(|file| rules.covers(file)).collect();
    let report = ForgetReport { files: files.iter().map(ToString::to_string).collect() };
    if options.dry_run {
        return Ok(report);
    }

    let mut tx = db.write()?;
    files.iter().try_for_each(|file| Blob::of_file(file).remove(&mut tx))?;
    let note = forgotten::add(&mut tx, db.snapshot().commit_number(), &rules)?;
    tx.commit()?;
    let blobs: Blobs = files.into_iter().map(Blob::of_file).collect();
    db.erase_history_of_values(|name| name == note || blobs.own(name))?;
    let mut tx = db.write()?;
    tx.put_value(LAST_FORGETTING, &note)?;
    tx.commit()?;
    if let Some(other) = crate::lines(db.path())?.iter().find(|it| it.is_set_aside) {
        let cause = "the files are forgotten, but this line that was set aside may have them; \
                     delete this file, and run this again";
        return Err(InteropError::io(&other.head)(std::io::Error::other(cause)));
    }
    Ok(report)
}

/// The paths of all that a database has ever kept.
#[derive(Default)]
struct Stored {
    files: BTreeSet<InnerPath>,
    files_of_chunks: BTreeSet<InnerPath>,
}

impl Stored {
    /// With what has been forgotten before, since that may have been cut short.
    fn in_any_checkpoint(db: &Database) -> Result<Self> {
        let mut stored = Self::default();
        stored.add(Manifest::load_as_written(&db.snapshot())?);
        for checkpoint in db.list_checkpoints() {
            stored.add(Manifest::load_as_written(&db.open_checkpoint(checkpoint?.name())?)?);
            db.progress().advance(0)?;
        }
        Ok(stored)
    }

    fn add(&mut self, manifest: Option<Manifest>) {
        let Manifest { items, layers, .. } = manifest.unwrap_or_default();
        let files = items.into_iter().filter(|(_, item)| matches!(item, Item::File(_)));
        self.files.extend(files.map(|(path, _)| path));
        for layer in layers.into_values() {
            match layer {
                LayerRecord::Map(map) => _ = self.files_of_chunks.insert(map.path),
                LayerRecord::Regions(folder) => {
                    let regions = folder.regions.values();
                    self.files_of_chunks.extend(regions.map(|it| folder.path.join(&it.name)));
                }
            }
        }
    }

    fn meanings_of(&self, path: &Path, source: &Path) -> Result<Vec<Exclusion>> {
        // A name that only looks like a pattern may no longer be in the source to show that.
        let meanings = match InnerPath::of(path).filter(|it| self.files.contains(it)) {
            Some(file) => vec![Exclusion::Path(file)],
            None => TypedPath::read(path, source)?.meanings,
        };
        let is_meant = |file: &&InnerPath| meanings.iter().any(|meaning| meaning.covers(file));
        if let Some(chunks) = self.files_of_chunks.iter().find(is_meant) {
            return Err(InteropError::Unsupported {
                path: path.into(),
                what: format!("forgetting chunks, such as those of {chunks},"),
                advice: "name other files, or exclude the chunks and drop the checkpoints that have them".into(),
            });
        } else if !self.files.iter().any(|file| is_meant(&file)) {
            let cause = format!(
                "{}: no checkpoint has such a file; a path starts at the source, and **/NAME \
                 matches in every folder",
                path.display()
            );
            return Err(Error::new(ErrorKind::NotFound, cause).into());
        }
        Ok(meanings)
    }
}
