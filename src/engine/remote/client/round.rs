//! Tells a slow line from a stalled one.
//!
//! Requests that go out together share the line, so they share a clock: none is given up while any
//! of them moves.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::engine::remote::store::{Answer, Fault};

/// Fewer bytes a second do not count as moving, or a host could hold a call for ever.
const TRICKLE: f64 = 1024.0;
/// The system takes this much of a put at once, and we do not see it leave.
const MOST_BUFFERED: u64 = 4 << 20;
/// The bytes a second at which it is assumed to.
const DRAIN: f64 = 65536.0;
const CHECK_EVERY: Duration = Duration::from_millis(50);

pub(super) struct Round {
    patience: Duration,
    /// Unless something moves before.
    ends: Mutex<Instant>,
    buffered: AtomicU64,
}

/// A body that is on its way out.
pub(super) struct Sending<'a> {
    round: &'a Round,
    buffered: u64,
}

impl Round {
    pub(super) fn new(patience: Duration) -> Arc<Self> {
        let ends = Mutex::new(Instant::now() + patience);
        Arc::new(Self { patience, ends, buffered: AtomicU64::new(0) })
    }

    pub(super) fn note_bytes(&self, len: usize) {
        let (now, ends) = (Instant::now(), &mut *self.ends.lock());
        let earned = Duration::from_secs_f64(len as f64 / TRICKLE);
        *ends = (now.max(*ends) + earned).min(now + self.patience);
    }

    pub(super) fn note_reply(&self) {
        *self.ends.lock() = Instant::now() + self.patience;
    }

    pub(super) fn sending(&self, len: usize) -> Sending<'_> {
        let buffered = MOST_BUFFERED.min(len as u64);
        self.buffered.fetch_add(buffered, Relaxed);
        Sending { round: self, buffered }
    }

    fn has_stalled(&self) -> bool {
        let draining = Duration::from_secs_f64(self.buffered.load(Relaxed) as f64 / DRAIN);
        Instant::now() > *self.ends.lock() + draining
    }

    pub(super) async fn unless_stalled(&self, work: impl Future<Output = Answer>) -> Answer {
        let mut work = pin!(work);
        while !self.has_stalled() {
            if let Ok(answer) = tokio::time::timeout(CHECK_EVERY, &mut work).await {
                self.note_reply();
                return answer;
            }
        }
        Err(Fault::Stalled)
    }
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        self.round.buffered.fetch_sub(self.buffered, Relaxed);
    }
}
