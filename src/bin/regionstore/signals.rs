//! Ctrl-C and its kin. The first cancels the work, and the second ends the process at once.

use std::sync::LazyLock;

use parking_lot::Mutex;
use regionstore::Progress;

use crate::failure::Status;

static LAST_WORDS: Mutex<Vec<Box<dyn Fn() + Send>>> = Mutex::new(Vec::new());

/// Shares its cancellation with all other long work, since a process has one handler for Ctrl-C.
pub fn interruptible() -> Progress {
    static SHARED: LazyLock<Progress> = LazyLock::new(|| {
        // Without a handler Ctrl-C kills, as a second one does, and a database survives that too.
        let _ = ctrlc::set_handler(|| {
            if is_interrupted() {
                LAST_WORDS.lock().iter().for_each(|say| say());
                std::process::exit(Status::Interrupted as i32);
            }
            interruptible().cancel();
        });
        Progress::new()
    });
    SHARED.clone()
}

pub fn is_interrupted() -> bool {
    interruptible().is_cancelled()
}

/// For work that has to clean up: a stopped service or a closed terminal cancels it as Ctrl-C does.
pub fn end_gently() {
    let progress = interruptible();
    #[cfg(unix)]
    {
        use std::io::{IsTerminal, stderr, stdout};

        use signal_hook::consts::{SIGHUP, SIGTERM};
        // Under nohup neither is a terminal, and the signal has to stay ignored.
        let hangup = (stdout().is_terminal() || stderr().is_terminal()).then_some(SIGHUP);
        let wanted = hangup.into_iter().chain([SIGTERM]);
        // Without a handler they kill, and the next run mends that.
        if let Ok(mut signals) = signal_hook::iterator::Signals::new(wanted) {
            std::thread::spawn(move || signals.forever().for_each(|_| progress.cancel()));
        }
    }
    #[cfg(not(unix))]
    drop(progress);
}

/// Has a second Ctrl-C call `say`, which must be quick.
pub fn before_sudden_end(say: impl Fn() + Send + 'static) {
    LAST_WORDS.lock().push(Box::new(say));
}

pub fn forget_sudden_end() {
    LAST_WORDS.lock().clear();
}
