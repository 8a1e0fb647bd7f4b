//! Spreads a round of work over scoped threads, the caller's among them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// Items that a thread takes at a time: few enough to share out evenly.
const RUN: usize = 16;

/// `work` of each item, in the items' order. Each thread has a scratch value of its own.
pub(super) fn map<T: Sync, S: Default, R: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_runs = || {
        let (mut scratch, mut runs) = (S::default(), Vec::<(usize, Vec<R>)>::new());
        loop {
            let number = next.fetch_add(1, Relaxed);
            let Some(run) = items.chunks(RUN).nth(number) else { return runs };
            runs.push((number, run.iter().map(|item| work(&mut scratch, item)).collect()));
        }
    };
    let mut runs = thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, take_runs).ok();
        let others: Vec<_> =
            (1..threads.min(items.len().div_ceil(RUN))).filter_map(spawn).collect();
        let mut runs = take_runs();
        for other in others {
            runs.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        runs
    });
    runs.sort_unstable_by_key(|run| run.0);
    runs.into_iter().flat_map(|run| run.1).collect()
}
