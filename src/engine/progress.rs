//! Watching and cancelling long work.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::engine::error::{Error, ErrorKind, Result};

type Callback = dyn Fn(u64, u64) + Send + Sync;

/// Reports how far long work has come, and cancels it. Clones share both.
///
/// ```
/// # let db = regionstore::Database::in_memory()?;
/// let progress = regionstore::Progress::new().on_update(|done, total| println!("{done}/{total}"));
/// db.with_progress(&progress).compact()?; // another thread may call `progress.cancel()`
/// # Ok::<(), regionstore::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Progress {
    counts: Arc<Counts>,
    callback: Option<Arc<Callback>>,
}

#[derive(Debug, Default)]
struct Counts {
    done: AtomicU64,
    total: AtomicU64,
    cancelled: Arc<AtomicBool>,
}

impl Progress {
    /// Nothing done, not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Has the working threads call `callback(done, total)` as they go. Earlier clones do not get
    /// it. It holds the work up, so keep it short, and do not write to the database from it.
    #[must_use]
    pub fn on_update(self, callback: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { callback: Some(Arc::new(callback)), ..self }
    }

    /// Makes the work stop soon with [`Cancelled`](ErrorKind::Cancelled), leaving everything whole.
    /// It stays cancelled, so later work needs a new one.
    pub fn cancel(&self) {
        self.counts.cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.counts.cancelled.load(Ordering::Relaxed)
    }

    /// Units of work done: chunks, unless the call says otherwise.
    pub fn done(&self) -> u64 {
        self.counts.done.load(Ordering::Relaxed)
    }

    /// Units of work in all, or 0 while that is unknown. It may be an estimate.
    pub fn total(&self) -> u64 {
        self.counts.total.load(Ordering::Relaxed)
    }

    /// For a part of the work that is not counted, and is cancelled with the rest.
    pub(super) fn without_counts(&self) -> Self {
        let counts = Counts { cancelled: self.counts.cancelled.clone(), ..Counts::default() };
        Self { counts: Arc::new(counts), callback: None }
    }

    /// Starts counting towards `total`.
    pub(crate) fn start(&self, total: u64) {
        self.counts.done.store(0, Ordering::Relaxed);
        self.counts.total.store(total, Ordering::Relaxed);
    }

    /// Counts `units` as done, and fails if the work is cancelled.
    pub(crate) fn advance(&self, units: u64) -> Result<()> {
        let done = self.counts.done.fetch_add(units, Ordering::Relaxed).saturating_add(units);
        if let Some(callback) = self.callback.as_ref().filter(|_| units > 0) {
            callback(done, self.total());
        }
        if self.is_cancelled() {
            return Err(Error::new(ErrorKind::Cancelled, "the work was cancelled"));
        }
        Ok(())
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Progress").field(&self.counts).finish()
    }
}
