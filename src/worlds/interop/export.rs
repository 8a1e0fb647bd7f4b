//! Writes a database's chunks in another program's format.

use std::path::Path;

use super::destination::Replaced;
use super::error::{InteropError, Result};
use super::format::Format;
use super::job::Job;
#[cfg(feature = "anvil")]
use super::minecraft::layout::Layout;
use super::notice::Notice;
use crate::{Database, Layer, Progress};

/// How to [`export`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ExportOptions {
    layer: Option<String>,
    checkpoint: Option<String>,
    overwrite: bool,
    dry_run: bool,
    progress: Progress,
}

impl ExportOptions {
    /// Every layer, and nothing is overwritten.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only this layer. Formats other than Anvil and Linear hold one, so they need it named if
    /// the database has several. In those two it goes to the folder `region`, unless the last part
    /// of its name is `region`, `entities` or `poi`.
    pub fn layer(self, name: impl Into<String>) -> Self {
        Self { layer: Some(name.into()), ..self }
    }

    /// The database as it was at this checkpoint, and not as it is now.
    pub fn checkpoint(self, name: impl Into<String>) -> Self {
        Self { checkpoint: Some(name.into()), ..self }
    }

    /// Replaces all chunks that the destination has for the exported layers, also those that the
    /// database lacks; [`ExportReport::losses`] names the files that held any. Its other files
    /// stay. It is refused while a server is seen to run on the destination.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Writes nothing, and reports what would be replaced and lost.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Counts chunks on `progress`, and stops if it is cancelled.
    pub fn progress(self, progress: &Progress) -> Self {
        Self { progress: progress.clone(), ..self }
    }

    pub(super) fn into_job<'a>(
        self,
        db: &Database,
        destination: &'a Path,
        format: Format,
    ) -> Result<Job<'a>> {
        let Self { layer, checkpoint, overwrite, dry_run, progress } = self;
        let snapshot = match checkpoint {
            Some(name) => db.open_checkpoint(&name)?,
            None => db.snapshot(),
        };
        let layers = match layer {
            Some(name) => vec![snapshot.layer(&name)?],
            None => snapshot.layers(),
        };
        let threads = db.threads();
        Ok(Job { snapshot, layers, destination, format, overwrite, dry_run, progress, threads })
    }
}

/// What an [`export`] wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExportReport {
    layers: Vec<(String, u64)>,
    files: u64,
    replaced_files: u64,
    losses: Vec<Notice>,
}

impl ExportReport {
    /// Runs `export`, which writes the job's layers and so many other `files`.
    pub(super) fn of(
        job: &Job,
        files: u64,
        export: impl FnOnce() -> Result<Replaced>,
    ) -> Result<Self> {
        let count = |layer: &Layer| Ok((layer.name().to_owned(), layer.count()?));
        let layers = job.layers.iter().map(count).collect::<Result<Vec<_>>>()?;
        job.progress.start(layers.iter().map(|(_, chunks)| chunks).sum::<u64>() + files);
        let Replaced { files: replaced_files, losses } = export()?;
        Ok(Self { layers, files, replaced_files, losses })
    }

    /// Each layer that was exported, and its number of chunks.
    pub fn layers(&self) -> impl ExactSizeIterator<Item = (&str, u64)> {
        self.layers.iter().map(|(name, chunks)| (name.as_str(), *chunks))
    }

    /// The chunks of all layers.
    pub fn chunks(&self) -> u64 {
        self.layers().map(|(_, chunks)| chunks).sum()
    }

    /// How many files of the destination were overwritten or removed.
    pub fn replaced_files(&self) -> u64 {
        self.replaced_files
    }

    /// Those of them that held what the export does not bring: newer chunks, chunks that the
    /// database lacks, or something unreadable. Only Minecraft's and Luanti's files are looked into.
    pub fn losses(&self) -> &[Notice] {
        &self.losses
    }

    /// How many files were written besides those that hold chunks. Only a mirror has any.
    pub fn files(&self) -> u64 {
        self.files
    }
}

/// Writes the chunks of `db`, as of one commit, to a folder laid out as the format's program
/// expects; for `.swb`, to a file.
///
/// It reads and compresses every chunk; Anvil and Linear do so on the database's threads.
/// Files are moved into place only once all are written and synced, so until then a refusal, a
/// failure or a cancellation leaves `destination` as it was. They move one by one: if that is cut
/// short, export again with `overwrite`. Values are not exported. Anvil and Linear keep times to the
/// second and Luanti keeps none; only SYNC keeps versions and flags.
///
/// ```
/// # #[cfg(feature = "anvil")] {
/// use regionstore::interop::{ExportOptions, Format, export};
///
/// # let folder = tempfile::tempdir()?;
/// # let world = folder.path().join("world");
/// let db = regionstore::Database::in_memory()?;
/// let mut tx = db.write()?;
/// tx.put(&db.layer("region")?, [40, 0, -1], b"\x0a\0\0\0")?;
/// tx.commit()?;
///
/// export(&db, &world, Format::Anvil, ExportOptions::new())?;
/// assert!(world.join("region/r.1.-1.mca").exists());
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// [`InteropError::CannotHold`] names a chunk that does not fit the format. Also
/// [`InteropError::Exists`], [`InteropError::ServerRunning`],
/// [`InteropError::WhichLayer`], [`InteropError::UnusableName`],
/// [`InteropError::Io`], and [`InteropError::Database`], which a damaged chunk is.
pub fn export(
    db: &Database,
    destination: impl AsRef<Path>,
    format: Format,
    options: ExportOptions,
) -> Result<ExportReport, InteropError> {
    let job = options.into_job(db, destination.as_ref(), format)?;
    ExportReport::of(&job, 0, || match format {
        #[cfg(feature = "anvil")]
        Format::Anvil => super::minecraft::export::export(&job, Layout::Anvil),
        #[cfg(feature = "anvil")]
        Format::Linear => super::minecraft::export::export(&job, Layout::Linear),
        #[cfg(feature = "luanti")]
        Format::Luanti => super::luanti::export::export(&job),
        #[cfg(feature = "swb")]
        Format::Swb => super::swb::export(&job),
        #[cfg(feature = "sync-record")]
        Format::Sync => super::sync::export(&job),
    })
}
