//! Passes on what the library can only log.

use std::ffi::c_char;

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::arguments::need;
use crate::status::{Failure, OK, RgnStatus, c_string, guard};

struct Logger(unsafe extern "C" fn(bool, *const c_char));

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record) {
        let message = c_string(&record.args().to_string());
        // SAFETY: whoever set the function has promised that any thread may call it, for good.
        unsafe { self.0(record.level() == Level::Error, message.as_ptr()) };
    }

    fn flush(&self) {}
}

/// Has `logger` called with the warnings and errors that no call can return, such as damage in a
/// cache. It can be set once. Any thread may call it from then on; it borrows the message, and must
/// neither throw nor call this library. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rgn_set_logger(
    logger: Option<unsafe extern "C" fn(is_error: bool, message: *const c_char)>,
) -> RgnStatus {
    guard(|| {
        log::set_boxed_logger(Box::new(Logger(need(logger, "logger")?)))
            .map_err(|_| Failure::invalid("a logger has been set already"))?;
        log::set_max_level(LevelFilter::Warn);
        OK
    })
}
