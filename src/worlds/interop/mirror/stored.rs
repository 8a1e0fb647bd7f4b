//! The files that a mirror holds, by their paths: to list, to read and to compare.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use super::exclusions::{Exclusion, Exclusions};
use super::path::InnerPath;
use super::source::typed_path::TypedPath;
use super::store::content::FileValues;
use super::store::manifest::{FileRecord, Gap, Item, LayerRecord, Manifest};
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::names::FileName;
use crate::{ChangeKind, Error, ErrorKind, Snapshot, Values};

/// The most that [`Files::read`] takes into memory.
pub(super) const MAX_READ_LEN: u64 = 64 << 20;

/// The files of a mirror at one moment, other than those that hold chunks.
///
/// A path starts at the folder that was mirrored. Where it may name several files it can be a
/// folder, `""` for all, or have wildcards, as for [`exclude`](super::UpdateOptions::exclude).
///
/// ```no_run
/// use regionstore::interop::mirror::Files;
///
/// let db = regionstore::Database::open_read_only("server.db")?;
/// let then = Files::of(&db.open_checkpoint("before-update")?)?;
/// for change in then.changes_to(&Files::of(&db.snapshot())?, "config")? {
///     println!("{:?} {}", change.kind, change.path);
/// }
/// then.copy_to("server.properties", std::io::stdout())?;
/// # Ok::<(), regionstore::interop::InteropError>(())
/// ```
pub struct Files {
    pub(super) manifest: Manifest,
    values: Values,
}

/// One of the [`Files`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredFile {
    /// With slashes, on every system.
    pub path: String,
    /// In bytes.
    pub len: u64,
    /// When it had last been changed, in Unix milliseconds.
    pub modified: u64,
}

/// How one file differs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileChange {
    /// With slashes, on every system.
    pub path: String,
    /// A file is modified only if its bytes differ.
    pub kind: ChangeKind,
}

impl Files {
    /// # Errors
    /// [`InteropError::Database`], with [`NotFound`](ErrorKind::NotFound) if it is of no mirror.
    pub fn of(snapshot: &Snapshot) -> Result<Self, InteropError> {
        let cause = "it holds no files, which only `snapshot` stores";
        Self::if_any(snapshot)?.ok_or_else(|| Error::new(ErrorKind::NotFound, cause).into())
    }

    pub(super) fn if_any(snapshot: &Snapshot) -> Result<Option<Self>> {
        Ok(Manifest::load(snapshot)?.map(|manifest| Self { manifest, values: snapshot.values() }))
    }

    /// The files at or under `path`, in order.
    ///
    /// # Errors
    /// [`InteropError::Unsupported`] for a path that holds chunks, and [`InteropError::Database`]
    /// with [`NotFound`](ErrorKind::NotFound) for one that matches nothing. That says why.
    pub fn list(&self, path: impl AsRef<Path>) -> Result<Vec<StoredFile>, InteropError> {
        let picked = self.pick(path.as_ref(), self.source(), self.manifest.items.keys())?;
        let stored = |(path, &FileRecord { len, modified, .. }): (&InnerPath, &FileRecord)| {
            StoredFile { path: path.to_string(), len, modified }
        };
        Ok(self.records().filter(|(path, _)| picked.covers(path)).map(stored).collect())
    }

    /// Writes the file at `path`, of any size, and gives its length.
    ///
    /// # Errors
    /// Those of [`list`](Self::list), and [`InteropError::Io`] for a folder or if writing fails.
    pub fn copy_to(&self, path: impl AsRef<Path>, to: impl Write) -> Result<u64, InteropError> {
        let path = path.as_ref();
        let picked = self.pick(path, self.source(), self.manifest.items.keys())?;
        let mut matches = self.records().filter(|it| picked.iter().any(|rule| rule.matches(it.0)));
        let (Some((inner, record)), None) = (matches.next(), matches.next()) else {
            let cause = "it is a folder, or matches several files; name one";
            return Err(InteropError::io(path)(io::Error::other(cause)));
        };
        FileValues::of(inner).copy_to(&self.values, record.len, to, path).map(|()| record.len)
    }

    /// The bytes of the file at exactly `path`, or `None` if there is none.
    ///
    /// # Errors
    /// [`InteropError::Database`], with [`OverLimit`](ErrorKind::OverLimit) past 64 MiB.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Option<Vec<u8>>, InteropError> {
        InnerPath::of(path.as_ref()).map_or(Ok(None), |path| self.bytes(&path))
    }

    /// What has to change at or under `path` to get from these files to `later`, in order. Files
    /// that one side lacks because it excluded them or could not read them are left out.
    ///
    /// # Errors
    /// Those of [`list`](Self::list), if neither has anything at `path`.
    pub fn changes_to(
        &self,
        later: &Self,
        path: impl AsRef<Path>,
    ) -> Result<Vec<FileChange>, InteropError> {
        let all: BTreeSet<_> =
            [self, later].iter().flat_map(|it| it.manifest.items.keys()).collect();
        let picked = later.pick(path.as_ref(), later.source(), all.iter().copied())?;
        let mut changes = Vec::new();
        for path in all.into_iter().filter(|path| picked.covers(path)) {
            let kind = match (self.record(path), later.record(path)) {
                (None, Some(_)) if self.manifest.gap(path).is_none() => ChangeKind::Added,
                (Some(_), None) if later.manifest.gap(path).is_none() => ChangeKind::Removed,
                (Some(old), Some(new))
                    if old.len != new.len || self.differs(later, path, old.len)? =>
                {
                    ChangeKind::Modified
                }
                _ => continue,
            };
            changes.push(FileChange { path: path.to_string(), kind });
        }
        Ok(changes)
    }

    fn differs(&self, other: &Self, path: &InnerPath, len: u64) -> Result<bool> {
        let stored = FileValues::of(path);
        Ok(match (stored.tree(&self.values)?, stored.tree(&other.values)?) {
            (Some(own), Some(theirs)) if own == theirs => false,
            // The same bytes may have other numbers, as in another database.
            (Some(own), Some(theirs)) => {
                own.digest(&self.values)? != theirs.digest(&other.values)?
            }
            _ => stored.digest(&self.values, len)? != stored.digest(&other.values, len)?,
        })
    }

    /// Where the folder that was mirrored lay, as the system that did it spelt that.
    pub fn source(&self) -> &Path {
        Path::new(&self.manifest.source)
    }

    pub(super) fn records(&self) -> impl Iterator<Item = (&InnerPath, &FileRecord)> {
        self.manifest.items.keys().filter_map(|path| Some((path, self.record(path)?)))
    }

    pub(super) fn record(&self, path: &InnerPath) -> Option<&FileRecord> {
        if let Some(Item::File(record)) = self.manifest.items.get(path) {
            Some(record)
        } else {
            None
        }
    }

    /// Gives `take` the bytes of the file at `path`, a part at a time. Says whether there is one.
    pub(super) fn stream(
        &self,
        path: &InnerPath,
        take: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<bool> {
        let Some(record) = self.record(path) else { return Ok(false) };
        FileValues::of(path).read(&self.values, record.len, take).map(|()| true)
    }

    pub(super) fn bytes(&self, path: &InnerPath) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let is_there = self.stream(path, &mut |part| {
            bytes.extend_from_slice(part);
            if bytes.len() as u64 > MAX_READ_LEN {
                let cause = format!("{path} is over the limit of {MAX_READ_LEN} bytes in memory");
                return Err(Error::new(ErrorKind::OverLimit, cause).into());
            }
            Ok(())
        })?;
        Ok(is_there.then_some(bytes))
    }

    /// Whether `path` is a map, or a file in a folder of regions that has chunks.
    pub(super) fn holds_chunks(&self, path: &InnerPath) -> bool {
        let is_region = matches!(
            FileName::of(path.name().as_ref()),
            FileName::Region(_) | FileName::External(_)
        );
        self.manifest.layers.values().any(|layer| match layer {
            LayerRecord::Map(map) => map.path == *path,
            LayerRecord::Regions(folder) => is_region && folder.path == path.parent(),
        })
    }

    /// What an owner means by `typed`, who sees the source at `root`. It covers one of `known`.
    pub(super) fn pick<'a>(
        &self,
        typed: &Path,
        root: &Path,
        known: impl Iterator<Item = &'a InnerPath> + Clone,
    ) -> Result<Exclusions> {
        let with_slashes = typed.to_str().map(|typed| typed.replace('\\', "/"));
        // A name may have a backslash, or only look like a pattern.
        let exact =
            InnerPath::of(typed).filter(|it| it.is_root() || known.clone().any(|k| k == it));
        let meanings = match exact {
            Some(path) => vec![Exclusion::Path(path)],
            None => TypedPath::read(with_slashes.as_ref().map_or(typed, Path::new), root)?.meanings,
        };
        let paths = || {
            meanings
                .iter()
                .filter_map(|it| if let Exclusion::Path(it) = it { Some(it) } else { None })
        };
        let is_layer =
            |path: InnerPath| self.manifest.layers.values().any(|layer| *layer.path() == path);
        let has_only_chunks = |path: &InnerPath| {
            let has_files = self.records().any(|(file, _)| file.is_within(path));
            !path.is_root() && !has_files && (is_layer(path.clone()) || self.holds_chunks(path))
        };
        if paths().any(has_only_chunks) {
            return Err(InteropError::Unsupported {
                path: typed.into(),
                what: "taking chunks for files".into(),
                advice: "use `rollback --area` or `export`".into(),
            });
        }
        let is_meant = |path: &InnerPath| meanings.iter().any(|meaning| meaning.covers(path));
        if paths().any(InnerPath::is_root) || known.clone().any(is_meant) {
            let mut picked = Exclusions::default();
            meanings.into_iter().for_each(|meaning| picked.add(meaning));
            return Ok(picked);
        }
        let namesake =
            |path: &InnerPath| known.clone().find(|it| it.name().eq_ignore_ascii_case(path.name()));
        let why = match paths().find_map(|path| self.manifest.gap(path)) {
            Some(Gap::Unreadable) => "the snapshot could not read it".into(),
            Some(_) => "the snapshot left it out".into(),
            None => match paths().find_map(namesake) {
                Some(other) => format!("there is no such file; did you mean {other}?"),
                None => format!("there is no such file; a path starts at {}", root.display()),
            },
        };
        Err(Error::new(ErrorKind::NotFound, format!("{}: {why}", typed.display())).into())
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Files").field(&self.manifest.source).finish()
    }
}
