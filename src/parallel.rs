//! Spreads work over scoped threads, the caller's among them. No thread outlives a call.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Threads are spread over this many lanes, so that what they write to is mostly their own.
pub(crate) const LANES: usize = 16;

/// The calling thread's lane: the one with the fewest threads when it first asked. A thread that
/// takes an ended one's place so finds its lane warm.
#[inline(always)]
pub(crate) fn lane() -> usize {
    static THREADS_IN: [AtomicUsize; LANES] = [const { AtomicUsize::new(0) }; LANES];
    struct Seat(usize);
    impl Drop for Seat {
        fn drop(&mut self) {
            THREADS_IN[self.0].fetch_sub(1, Ordering::Relaxed);
        }
    }
    fn take_seat() -> Seat {
        loop {
            let (count, lane) = (0..LANES)
                .map(|lane| (THREADS_IN[lane].load(Ordering::Relaxed), lane))
                .min()
                .unwrap_or_default();
            if THREADS_IN[lane]
                .compare_exchange(count, count + 1, Ordering::Relaxed, Ordering::Relaxed)
                .is_ok()
            {
                return Seat(lane);
            }
        }
    }
    thread_local!(static SEAT: Seat = take_seat());
    SEAT.try_with(|seat| seat.0 % LANES).unwrap_or(0)
}

/// How many threads a call may use; `None` is one for each core.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Threads(pub(crate) Option<usize>);

impl Threads {
    pub(crate) const ONE: Self = Self(Some(1));

    pub(crate) fn count(self) -> usize {
        // Asking reads several files on Linux, which would take longer than opening a database.
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.0.unwrap_or_else(|| *CORES.get_or_init(cores)).max(1)
    }

    /// One thread unless there is enough to do to pay for starting another.
    pub(crate) fn only_if(self, worthwhile: bool) -> Self {
        if worthwhile { self } else { Self::ONE }
    }

    /// `work` of each item, in the items' order.
    pub(crate) fn map<T: Sync, R: Send>(
        self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        let threads = if items.len() < 2 { 1 } else { self.count().min(items.len()) };
        if threads == 1 {
            return items.iter().map(work).collect();
        }
        let run_len = (items.len() / (threads * 16)).max(1);
        let next = AtomicUsize::new(0);
        let take_runs = || {
            let mut runs: Vec<(usize, Vec<R>)> = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(run) = items.chunks(run_len).nth(index) else { return runs };
                runs.push((index, run.iter().map(&work).collect()));
            }
        };
        let mut runs = std::thread::scope(|scope| {
            // A thread that cannot start leaves its share to the others.
            let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, take_runs).ok();
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let mut runs = take_runs();
            for helper in helpers {
                runs.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            runs
        });
        runs.sort_unstable_by_key(|run| run.0);
        runs.into_iter().flat_map(|run| run.1).collect()
    }
}
