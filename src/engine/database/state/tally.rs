//! Counts the changes that the game has made and not submitted, so that closing can say so.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// One database's count.
#[derive(Default)]
pub(in crate::engine::database) struct Unsubmitted {
    count: Arc<AtomicUsize>,
    is_reported: AtomicBool,
}

impl Unsubmitted {
    /// The count, the first time that it is asked for.
    pub(in crate::engine::database) fn take(&self) -> usize {
        if self.is_reported.swap(true, Relaxed) { 0 } else { self.count.load(Relaxed) }
    }

    pub(in crate::engine::database) fn tally(&self) -> Tally {
        Tally { total: self.count.clone(), own: AtomicUsize::new(0) }
    }
}

/// One batch's or streamer's share. Dropping it leaves that in the count, since those changes are lost.
pub(in crate::engine::database) struct Tally {
    total: Arc<AtomicUsize>,
    own: AtomicUsize,
}

impl Tally {
    pub(in crate::engine::database) fn set(&self, changes: usize) {
        let before = self.own.swap(changes, Relaxed);
        // Wrapping, this subtracts where the share has shrunk.
        self.total.fetch_add(changes.wrapping_sub(before), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_add_up_and_a_dropped_one_stays() {
        let all = Unsubmitted::default();
        let (kept, dropped) = (all.tally(), all.tally());
        kept.set(5);
        dropped.set(2);
        kept.set(1);
        drop(dropped);
        assert_eq!([all.take(), all.take()], [3, 0]);
    }
}
