//! Reads that run on the database's own threads, for a caller who must not block.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::thread;

use parking_lot::Mutex;

use super::completion::Completion;
use super::table::Table;
use super::{Layer, Values};
use crate::engine::chunk::Chunk;
use crate::engine::database::state::Engine;
use crate::engine::error::{Error, Result};
use crate::engine::position::Position;

/// Reads that are under way on the database's threads. It gives one result for each position or
/// name, in their order, as of the moment when they were asked for.
///
/// Poll it with [`try_wait`](Self::try_wait), [`wait`](Self::wait) on it, or await it under any
/// runtime. Dropping it cancels the reads that have not begun. If a decoder panics, so does the
/// call that would have given its result.
///
/// ```
/// # let db = regionstore::Database::in_memory()?;
/// let mut request = db.layer("terrain")?.request([[0, 0, 0], [1, 0, 0]]);
/// let chunks = loop {
///     match request.try_wait() {
///         Some(chunks) => break chunks,
///         None => std::thread::yield_now(), // draw a frame
///     }
/// };
/// assert!(matches!(chunks[..], [Ok(None), Ok(None)]));
/// # Ok::<(), regionstore::Error>(())
/// ```
#[must_use = "dropping a request cancels it"]
pub struct Request<T, E = Error>(Arc<Mailbox<Result<Option<T>, E>>>);

/// Only the request keeps it alive, which is how the readers know that they are still wanted.
struct Mailbox<R> {
    /// Each with its place in the request, in no order.
    results: Mutex<Vec<(usize, thread::Result<R>)>>,
    completion: Completion,
}

impl<R> Mailbox<R> {
    fn complete(&self) {
        self.completion.complete();
    }

    fn take(&self) -> Vec<R> {
        let mut results = std::mem::take(&mut *self.results.lock());
        results.sort_by_key(|(index, _)| *index);
        let raise = |panic| panic::resume_unwind(panic);
        results.into_iter().map(|(_, result)| result.unwrap_or_else(raise)).collect()
    }
}

impl<T, E> Request<T, E> {
    /// The results, or `None` while they are being read. It never blocks. They are handed out once,
    /// and after that the list is empty.
    pub fn try_wait(&mut self) -> Option<Vec<Result<Option<T>, E>>> {
        self.0.completion.is_complete().then(|| self.0.take())
    }

    /// Blocks until the results are there. A decoder must not call it, since that may hold the
    /// very thread that it waits for.
    pub fn wait(self) -> Vec<Result<Option<T>, E>> {
        self.0.completion.wait();
        self.0.take()
    }
}

impl<T, E> Future for Request<T, E> {
    type Output = Vec<Result<Option<T>, E>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let is_complete = self.0.completion.is_complete_or_wake(context.waker());
        if is_complete { Poll::Ready(self.0.take()) } else { Poll::Pending }
    }
}

impl<T, E> fmt::Debug for Request<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").finish_non_exhaustive()
    }
}

impl<T: Send + 'static, E: From<Error> + Send + 'static> Request<T, E> {
    /// Has `read` called for each of `places`, for as long as anyone waits.
    pub(super) fn start<P: Send + Sync + 'static>(
        engine: &Engine,
        places: impl IntoIterator<Item = P>,
        read: impl Fn(&P) -> Result<Option<T>, E> + Send + Sync + 'static,
    ) -> Self {
        let mailbox =
            Arc::new(Mailbox { results: Mutex::default(), completion: Completion::default() });
        let (places, next) = (Vec::from_iter(places), AtomicUsize::new(0));
        let job = Arc::new(Job { places, next, read, mailbox: Arc::downgrade(&mailbox) });
        if engine.options.is_stepped || job.places.is_empty() {
            job.work();
            return Self(mailbox);
        }
        let threads = engine.options.threads.count();
        match engine.request_threads.pool(threads, engine.home.path()) {
            Ok(pool) => {
                let count = threads.min(job.places.len());
                std::iter::repeat_n(job, count).for_each(|job| pool.spawn_fifo(|| job.work()));
            }
            Err(error) => {
                let failed =
                    (0..job.places.len()).map(|index| (index, Ok(Err(error.clone().into()))));
                mailbox.results.lock().extend(failed);
                mailbox.complete();
            }
        }
        Self(mailbox)
    }
}

/// The reads of one request, which any number of threads share out among them.
struct Job<P, F, R> {
    places: Vec<P>,
    next: AtomicUsize,
    read: F,
    mailbox: Weak<Mailbox<R>>,
}

impl<P, F: Fn(&P) -> R, R> Job<P, F, R> {
    fn work(self: Arc<Self>) {
        let indices = std::iter::repeat_with(|| self.next.fetch_add(1, Relaxed));
        let read = |index: usize| {
            panic::catch_unwind(AssertUnwindSafe(|| (self.read)(&self.places[index])))
        };
        let results: Vec<_> = indices
            .take_while(|&index| index < self.places.len() && self.mailbox.strong_count() > 0)
            .map(|index| (index, read(index)))
            .collect();
        let Some(mailbox) = self.mailbox.upgrade() else { return };
        let (own, mut all) = (results.len(), mailbox.results.lock());
        all.extend(results);
        // Counted by results, so that it does not wait for a thread that is busy with another.
        let is_last = all.len() == self.places.len() && (own > 0 || all.is_empty());
        drop(all);
        if is_last {
            mailbox.complete();
        }
    }
}

impl Table {
    /// The same, for ever as it is now.
    pub(super) fn frozen(&self) -> Self {
        Self { pinned: Some(self.view()), ..self.clone() }
    }
}

impl Layer {
    /// Like [`get_many`](Self::get_many), with a result for each position, so that one damaged
    /// chunk does not hide the others.
    pub fn get_each(&self, positions: &[Position]) -> Vec<Result<Option<Chunk>>> {
        let layer = Self { table: self.table.frozen() };
        match layer.get_many(positions) {
            Ok(chunks) => chunks.into_iter().map(Ok).collect(),
            Err(_) => positions.iter().map(|&position| layer.get(position)).collect(),
        }
    }

    /// [`get`](Self::get) for each position, on the database's threads. It returns at once, and
    /// touches no file on this thread.
    pub fn request(&self, positions: impl IntoIterator<Item = Position>) -> Request<Chunk> {
        let layer = Self { table: self.table.frozen() };
        Request::start(&self.table.engine, positions, move |&position| layer.get(position))
    }
}

impl Values {
    /// [`get`](Self::get) for each name, on the database's threads. It returns at once.
    pub fn request(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Request<Chunk> {
        let (values, names) =
            (Self { table: self.table.frozen() }, names.into_iter().map(Into::into));
        Request::start(&self.table.engine, names, move |name: &String| values.get(name))
    }
}
