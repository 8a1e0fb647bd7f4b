//! Keeps a call from waiting for the network. Whatever has not been fetched is then `Unavailable`.

use std::cell::Cell;

thread_local! {
    static MAY_WAIT: Cell<bool> = const { Cell::new(true) };
}

struct Restore(bool);

impl Drop for Restore {
    fn drop(&mut self) {
        MAY_WAIT.set(self.0);
    }
}

#[inline]
pub(crate) fn without_network<T>(work: impl FnOnce() -> T) -> T {
    let _restore = Restore(MAY_WAIT.replace(false));
    work()
}

#[cfg(any(feature = "bucket", fuzzing))]
pub(crate) fn may_wait() -> bool {
    MAY_WAIT.get()
}
