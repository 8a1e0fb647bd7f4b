//! When a request is made again, and when it is given up.

use std::time::Duration;

use super::link::Link;
use super::store::Fault;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// The longest pause is this part of the deadline.
const PAUSES: u32 = 8;
/// A silent connection is replaced after this part of it.
const SILENCES: u32 = 3;

/// The tries of one request, or of several that go out together.
pub(super) struct Retry<'a> {
    link: &'a Link,
    /// What failures and pauses have left of the deadline.
    left: Duration,
    pause: Duration,
    has_stalled: bool,
}

impl<'a> Retry<'a> {
    pub(super) fn new(link: &'a Link) -> Self {
        Self { link, left: link.deadline, pause: FIRST_PAUSE, has_stalled: false }
    }

    /// How long the next try may stay silent. After one stall it may be the store that is slow, so
    /// it gets all the time that is left.
    pub(super) fn patience(&self) -> Duration {
        let share = self.link.deadline / SILENCES;
        if self.has_stalled { self.left.max(share) } else { share }
    }

    /// Pauses after a try that `took` this long and ended in `faults`, and says whether to go on.
    pub(super) fn goes_on<'f>(
        &mut self,
        took: Duration,
        faults: impl IntoIterator<Item = &'f Fault>,
    ) -> bool {
        // A try that was longer than its patience has been moving, which costs nothing.
        self.left = self.left.saturating_sub(took.min(self.patience()));
        let mut wait = self.link.scattered(self.pause);
        for fault in faults {
            match fault {
                Fault::Throttled(asked) => wait = wait.max(*asked),
                Fault::Stalled => self.has_stalled = true,
                _ => {}
            }
        }
        if wait >= self.left {
            return false;
        }
        self.link.wait(wait);
        self.left -= wait;
        self.pause = (self.pause * 2).min(self.link.deadline / PAUSES).max(FIRST_PAUSE);
        true
    }
}
