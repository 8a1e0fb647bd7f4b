//! Writes a database's chunks in another program's format.

use std::path::{Path, PathBuf};

use super::destination::Replaced;
use super::error::{InteropError, Result};
use super::format::Format;
use super::job::Job;
#[cfg(feature = "anvil")]
use super::minecraft::layout::Layout;
use super::notice::Notice;
use crate::{Database, ErrorKind, Layer};

/// How to [`export`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ExportOptions {
    layer: Option<String>,
    pub(super) checkpoint: Option<String>,
    overwrite: bool,
    dry_run: bool,
    server_is_stopped: bool,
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
    /// database lacks. Their files are [set aside](ExportReport::set_aside). It is refused while a
    /// server runs on the destination, and for a mirror, if that is another world or the wrong folder.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Writes nothing, and reports what would be replaced.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Confirms that no server has the destination open. That is asked for only where it cannot be
    /// seen, as with Luanti on a network drive.
    pub fn server_is_stopped(self, server_is_stopped: bool) -> Self {
        Self { server_is_stopped, ..self }
    }

    pub(super) fn into_job<'a>(
        self,
        db: &Database,
        destination: &'a Path,
        format: Format,
    ) -> Result<Job<'a>> {
        let Self { layer, checkpoint, overwrite, dry_run, .. } = self;
        if destination.canonicalize().is_ok_and(|it| db.path().canonicalize().ok() == Some(it)) {
            let cause = "it is the database itself. Nothing was changed; check the path".into();
            return Err(InteropError::Unconfirmed { path: destination.into(), cause });
        }
        let snapshot = match checkpoint {
            Some(name) => db.open_checkpoint(&name)?,
            None => db.snapshot(),
        };
        let layers = match layer {
            Some(name) => vec![snapshot.layer(&name)?],
            None => snapshot.layers(),
        };
        Ok(Job {
            snapshot,
            layers,
            destination,
            format,
            overwrite,
            dry_run,
            spared: Default::default(),
            mode: None,
            // A dry run needs nobody's word.
            #[cfg(any(feature = "anvil", feature = "luanti"))]
            server: super::open_files::Server::stopped_if(self.server_is_stopped || dry_run),
            progress: db.progress(),
            threads: db.threads(),
        })
    }
}

/// What an [`export`] wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExportReport {
    /// Each layer that was exported, and its number of chunks.
    pub layers: Vec<(String, u64)>,
    /// The chunks of all layers.
    pub chunks: u64,
    /// How many files were written besides those that hold chunks. Only a mirror has any.
    pub files: u64,
    /// The checkpoint that was exported: the one asked for, or the one that a mirror is still at.
    pub checkpoint: Option<String>,
    /// How many files of the destination were replaced or taken away.
    pub replaced_files: u64,
    /// Those of them that held what the export does not bring: newer chunks, chunks that the
    /// database lacks, or something unreadable. Only Minecraft's and Luanti's files are looked into.
    pub losses: Vec<Notice>,
    /// The folder that has the replaced files now: beside the destination, or inside it if they
    /// cannot be moved out. A `.swb` is not kept.
    pub set_aside: Option<PathBuf>,
    /// What a mirror left as it was, since its checkpoint cannot say what it had been.
    pub warnings: Vec<Notice>,
    /// What a mirror could not write, since it is damaged in the database.
    pub problems: Vec<Notice>,
}

impl ExportReport {
    /// Runs `export`, which writes the job's layers and so many other `files`.
    pub(super) fn of(
        job: &Job,
        files: u64,
        export: impl FnOnce() -> Result<Replaced>,
    ) -> Result<Self> {
        let count = |layer: &Layer| match layer.count() {
            // It is for the export to stop at damage, or to go past it.
            Err(error) if error.kind() == ErrorKind::Damaged => {
                Ok(layer.iter().flatten().count() as u64)
            }
            count => count,
        };
        let layers = job.layers.iter().map(|layer| Ok((layer.name().to_owned(), count(layer)?)));
        let layers = layers.collect::<Result<Vec<_>>>()?;
        let chunks = layers.iter().map(|(_, chunks)| chunks).sum();
        job.progress.start(chunks + files);
        let Replaced { files: replaced_files, losses, set_aside, warnings, problems } = export()?;
        let checkpoint = None;
        Ok(Self {
            layers,
            chunks,
            files,
            checkpoint,
            replaced_files,
            losses,
            set_aside,
            warnings,
            problems,
        })
    }
}

/// Writes the chunks of `db`, as of one commit, to a folder laid out as the format's program
/// expects; for `.swb`, to a file.
///
/// It reads and compresses every chunk; Anvil and Linear do so on the database's threads.
/// Files are moved into place only once all are written and synced, so until then a refusal, a
/// failure or a cancellation leaves `destination` as it was. New files get the owner and the
/// permissions of those that they replace. Values are not exported. Anvil and Linear keep times to the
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
/// [`InteropError::Exists`], [`InteropError::ServerRunning`], [`InteropError::Unconfirmed`],
/// [`InteropError::WhichLayer`], [`InteropError::UnusableName`],
/// [`InteropError::Io`], and [`InteropError::Database`], which a damaged chunk is.
pub fn export(
    db: &Database,
    destination: impl AsRef<Path>,
    format: Format,
    options: ExportOptions,
) -> Result<ExportReport, InteropError> {
    let checkpoint = options.checkpoint.clone();
    let job = options.into_job(db, destination.as_ref(), format)?;
    #[cfg(feature = "mirror")]
    let job = super::mirror::heed_mirror(job, db)?;
    let report = ExportReport::of(&job, 0, || match format {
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
    })?;
    Ok(ExportReport { checkpoint, ..report })
}
