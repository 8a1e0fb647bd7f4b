//! The handle to a database: opening, writing, upkeep and closing.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::seal::Scope;
use super::shared::{Form, Shared};
use super::{Options, Transaction};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::region::open::Recovery;

/// A world: layers of chunks and named values, in a folder or in one region file.
///
/// Clones share it, across threads too, and cost a reference count. It closes when the last clone
/// is dropped, or on [`close`](Self::close), which also reports errors.
///
/// ```
/// use regionstore::Database;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("world");
///
/// let db = Database::open(&path)?;
/// let mut tx = db.write()?;
/// tx.put(&db.layer("terrain")?, [0, 0, 0], b"stone")?;
/// tx.commit()?;
/// db.close()?;
///
/// assert_eq!(Database::open_read_only(&path)?.layer("terrain")?.count()?, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Calls that write
///
/// There is one writer. Every call that commits waits for it as [`write`](Self::write) does, and
/// may fail with:
///
/// - [`ReadOnly`](crate::ErrorKind::ReadOnly), or [`Closed`](crate::ErrorKind::Closed) after
///   closing, or a failed sync or rename;
/// - [`InvalidUse`](crate::ErrorKind::InvalidUse) if this thread has a transaction open, since it
///   would wait for ever;
/// - [`Io`](crate::ErrorKind::Io), or [`Damaged`](crate::ErrorKind::Damaged) if what it has to
///   build on is.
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
    /// folder, and those above it. The cost does not grow with the world.
    ///
    /// # Errors
    /// Those of [`Options::open`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().open(path)
    }

    /// Like [`open`](Self::open), but creates a single region file. A writer leaves an empty
    /// `.lock` file beside it, which need not be shipped or copied.
    pub fn open_file(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().single_file(true).open(path)
    }

    /// Like [`open`](Self::open), for reading only: also on a read-only disk or beside a running
    /// writer, whose later commits [`refresh`](Self::refresh) brings in.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is no database, since nothing is created.
    pub fn open_read_only(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().read_only(true).open(path)
    }

    /// Opens a region file's bytes, such as those of `include_bytes!`, read-only and without
    /// copying them. [`Options::open_bytes`] is the same with settings.
    ///
    /// # Errors
    /// [`NotOurs`](crate::ErrorKind::NotOurs), [`Newer`](crate::ErrorKind::Newer) or
    /// [`Damaged`](crate::ErrorKind::Damaged), by what the bytes are.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Options::new().open_bytes(bytes)
    }

    /// A new database that lives in memory and behaves as a folder does, for tests.
    /// [`Options::open_in_memory`] is the same with settings.
    pub fn in_memory() -> Result<Self> {
        Options::new().open_in_memory()
    }

    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self(Arc::new(Owner(shared)))
    }

    pub(super) fn shared(&self) -> &Arc<Shared> {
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
    ///
    /// `None` does not mean that the last run ended cleanly: most crashes leave nothing to set
    /// aside.
    pub fn recovery(&self) -> Option<Recovery> {
        self.shared().recovery
    }

    /// Begins a transaction.
    ///
    /// It waits for another thread's transaction, for batches submitted before, and for sealing if
    /// that has fallen far behind. A thread that must not wait uses
    /// [`try_submit`](Self::try_submit).
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write).
    pub fn write(&self) -> Result<Transaction<'_>> {
        let shared = self.shared();
        shared.check_writable()?;
        shared.check_no_transaction()?;
        shared.wait_for_sealing();
        Transaction::begin(shared)
    }

    /// Makes all buffered commits and submitted batches durable. It waits for the writer and the
    /// disk, and does nothing in a read-only database.
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write), and then the [background
    /// error](Self::take_background_error) if there is one.
    pub fn flush(&self) -> Result<()> {
        let shared = self.shared();
        if !shared.options.read_only {
            shared.check_no_transaction()?;
            shared.wait_for_owed_sealing();
            Transaction::begin(shared)?.guard().writer.flush()?;
        }
        self.take_background_error().map_or(Ok(()), Err)
    }

    /// Why work in the background has failed, if it has since this was last asked. It does not
    /// wait. [`flush`](Self::flush) and [`close`](Self::close) return it too.
    ///
    /// A batch that was not saved comes first; its ticket says the same. Then comes failed sealing
    /// or deleting of old files, which loses nothing but lets the folder grow until the cause is
    /// mended. One error of each sort is kept.
    pub fn take_background_error(&self) -> Option<Error> {
        self.shared().take_failure()
    }

    /// Folds all of a folder's head into sealed regions now, and frees the space of old versions. A
    /// single file is rewritten likewise. A folder does this by itself as needed, unless
    /// [`Options::auto_seal`] is off.
    ///
    /// It waits for a rewrite that is running, and then rewrites every region that has a change.
    /// Commits and reads go on meanwhile.
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write). Nothing is lost: a damaged
    /// region stays as it is, and is reported.
    pub fn seal(&self) -> Result<()> {
        self.seal_with(&Progress::new())
    }

    /// Like [`seal`](Self::seal), with progress and cancellation.
    pub fn seal_with(&self, progress: &Progress) -> Result<()> {
        self.shared().rewrite(Scope::Changed, self.shared().options.threads, progress).map(drop)
    }

    /// Rewrites everything in its smallest form: shared records, spatial order, a dictionary where
    /// one wins, and a strong level. The new files replace the old ones atomically.
    ///
    /// It compresses every chunk again, slowly, and needs room for the result beside the original.
    /// Commits and reads go on meanwhile.
    ///
    /// # Errors
    /// Those of [`seal`](Self::seal).
    pub fn compact(&self) -> Result<()> {
        self.compact_with(&Progress::new())
    }

    /// Like [`compact`](Self::compact), with progress and cancellation.
    pub fn compact_with(&self, progress: &Progress) -> Result<()> {
        self.shared().rewrite(Scope::Everything, self.shared().options.threads, progress).map(drop)
    }

    /// Closes the database for all its clones, and lets the next writer in. Layers and snapshots go
    /// on reading, and keep their files open until they are dropped.
    ///
    /// It waits for another thread's transaction, commits the batches that wait, makes buffered
    /// commits durable, and abandons a running rewrite. It waits for sealing only if the folder was
    /// far behind with that when it was opened, and has got batches since. Dropping the last clone
    /// does the same but can only log an error.
    ///
    /// # Errors
    /// Those of [`flush`](Self::flush), except that closing twice is none.
    pub fn close(self) -> Result<()> {
        self.shared().close()
    }
}

impl Shared {
    /// A lost batch comes first: failed upkeep loses nothing, and must not hide it.
    fn take_failure(&self) -> Option<Error> {
        self.queue.take_failure().or_else(|| self.sealer.take_failure())
    }

    fn close(self: &Arc<Self>) -> Result<()> {
        if self.options.read_only {
            return Ok(());
        }
        self.check_no_transaction()?;
        self.wait_for_owed_sealing();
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
        closed.and(self.take_failure().map_or(Ok(()), Err))
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&self.path()).finish()
    }
}
