//! The database: layers and values over a head and its sealed regions, or over one file.

mod backup;
mod batch;
mod building;
mod decoded;
mod diff;
mod entries;
mod folder;
mod garbage;
mod hit;
mod layer;
mod layers;
mod names;
mod open;
mod options;
mod pool;
mod prune;
mod queue;
mod refresh;
mod repair;
mod restore;
mod rewrite;
mod seal;
mod sealer;
mod selection;
mod shared;
mod snapshot;
mod stats;
mod table;
mod ticket;
mod tiles;
mod transaction;
mod values;
mod verify;
mod walk;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub use backup::BackupReport;
pub use batch::Batch;
pub use building::fingerprint_files;
pub use decoded::{Decoded, Decoder};
pub use diff::{Change, ChangeKind, Changes};
pub use entries::{Entries, Entry};
pub use layer::Layer;
pub use options::{LayerOptions, Options};
pub use prune::Prune;
pub use queue::SubmitError;
#[cfg(any(test, fuzzing))]
pub(crate) use repair::repair_on;
pub use repair::{Fate, RepairReport, repair, repair_with};
use seal::Scope;
pub use selection::Selection;
use shared::{Form, Shared};
pub use snapshot::{Checkpoint, Snapshot};
pub use stats::{DiskUsage, Stats, Usage};
pub use ticket::Ticket;
pub use transaction::Transaction;
pub use values::Values;
pub use verify::{Damage, VerifyReport};

use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::region::open::Recovery;

/// A world: layers of chunks and named values, in a folder or in one region file.
///
/// Clones share it, across threads too. It closes when the last clone is dropped, or on
/// [`close`](Self::close), which also reports errors. See the [crate's front page](crate) for
/// an example.
#[derive(Clone)]
pub struct Database(Arc<Owner>);

/// Layers and background threads keep `Shared` alive; only databases keep this.
struct Owner(Arc<Shared>);

impl Drop for Owner {
    fn drop(&mut self) {
        if let Err(error) = self.0.close() {
            log::error!("while closing: {error}");
        }
    }
}

impl Database {
    /// Opens the folder or region file at `path` for writing. If nothing is there, it creates a
    /// folder. See [`Options::open`] for what it costs and how it fails.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().open(path)
    }

    /// Like [`open`](Self::open), but creates a single region file.
    pub fn open_file(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().single_file(true).open(path)
    }

    /// Opens for reading only, also on a read-only disk or beside a running writer, whose later
    /// commits [`refresh`](Self::refresh) brings in. Nothing is created.
    pub fn open_read_only(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().read_only(true).open(path)
    }

    /// Opens a region file's bytes, such as those of `include_bytes!`, read-only.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Options::new().open_bytes(bytes)
    }

    /// A new database that lives in memory, for tests.
    pub fn in_memory() -> Result<Self> {
        Options::new().open_in_memory()
    }

    fn new(shared: Arc<Shared>) -> Self {
        Self(Arc::new(Owner(shared)))
    }

    fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }

    /// Its folder or file.
    pub fn path(&self) -> &Path {
        &self.shared().path
    }

    /// Whether it was opened read-only.
    pub fn is_read_only(&self) -> bool {
        self.shared().options.read_only
    }

    /// How many threads one call may work on; see [`Options::threads`].
    pub fn threads(&self) -> usize {
        self.shared().options.threads.count()
    }

    /// Whether opening had to fall back to an earlier commit, and why.
    pub fn recovery(&self) -> Option<Recovery> {
        self.shared().recovery
    }

    /// Begins a transaction.
    ///
    /// It waits for another thread's transaction, for batches submitted before, and for sealing
    /// if that has fallen far behind. A second one on the same thread would wait for ever, and
    /// is [`InvalidUse`](crate::ErrorKind::InvalidUse).
    pub fn write(&self) -> Result<Transaction<'_>> {
        let shared = self.shared();
        shared.check_writable()?;
        shared.check_no_transaction()?;
        shared.wait_for_sealing();
        Transaction::begin(shared)
    }

    /// Makes all buffered commits and submitted batches durable. It then returns the
    /// [background error](Self::take_background_error), if there is one.
    pub fn flush(&self) -> Result<()> {
        let shared = self.shared();
        if !shared.options.read_only {
            Transaction::begin(shared)?.guard().writer.flush()?;
        }
        self.take_background_error().map_or(Ok(()), Err)
    }

    /// Why work in the background has failed, if it has since this was last asked.
    /// [`flush`](Self::flush) and [`close`](Self::close) return it too.
    ///
    /// Either batches were not saved, as their tickets say too; or sealing or deleting old files
    /// failed, which loses nothing but lets the folder grow until the cause is mended.
    pub fn take_background_error(&self) -> Option<Error> {
        self.shared().sealer.take_failure()
    }

    /// Folds all of a folder's head into sealed regions now, and frees the space of old versions.
    /// A single file is rewritten likewise.
    ///
    /// It rewrites every region that has a change. Commits and reads go on meanwhile.
    pub fn seal(&self) -> Result<()> {
        self.seal_with(&Progress::new())
    }

    /// Like [`seal`](Self::seal), with progress and cancellation.
    pub fn seal_with(&self, progress: &Progress) -> Result<()> {
        self.shared().rewrite(Scope::Changed, self.shared().options.threads, progress).map(drop)
    }

    /// Rewrites everything in its smallest form: shared records, spatial order, a dictionary
    /// where one wins, and a strong level. The new files replace the old ones atomically.
    ///
    /// It compresses every chunk again, slowly, and needs room for the result beside the
    /// original. Commits and reads go on meanwhile.
    pub fn compact(&self) -> Result<()> {
        self.compact_with(&Progress::new())
    }

    /// Like [`compact`](Self::compact), with progress and cancellation.
    pub fn compact_with(&self, progress: &Progress) -> Result<()> {
        self.shared().rewrite(Scope::Everything, self.shared().options.threads, progress).map(drop)
    }

    /// Closes the database for all its clones, and lets the next writer in.
    ///
    /// It commits the batches that wait, makes buffered commits durable, and abandons a running
    /// rewrite rather than wait for it. Dropping does the same but can only log an error.
    pub fn close(self) -> Result<()> {
        self.shared().close()
    }
}

impl Shared {
    fn close(self: &Arc<Self>) -> Result<()> {
        if self.options.read_only {
            return Ok(());
        }
        self.check_no_transaction()?;
        self.closing.store(true, Relaxed);
        for thread in [self.sealer.stop(), self.queue.stop()].into_iter().flatten() {
            if thread.thread().id() != std::thread::current().id() && thread.join().is_err() {
                log::error!("{}: a background thread panicked", self.path.display());
            }
        }
        let _no_rewrite = self.rewriting.lock();
        drop(Transaction::begin(self));
        let Some(mut writer) = self.take_writer() else { return Ok(()) };
        let closed = writer.close();
        if closed.is_ok() && writer.has_written() && self.form == Form::Folder {
            self.collect();
        }
        self.writer_lock.lock().take();
        closed.and(self.sealer.take_failure().map_or(Ok(()), Err))
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&self.path()).finish()
    }
}
