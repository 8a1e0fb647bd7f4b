//! Copies a database that has no WAL, where a reader's lock keeps the writer from committing.
//!
//! One thread takes the lock, lets go of it after a few milliseconds, and notes what the commits in
//! between have changed. Another copies, and counts only what it has read within one hold. The copy
//! is done when nothing is stale during a hold. The thread with the lock never waits for the other,
//! so a slow disk does not hold the server up.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rusqlite::Connection;

use super::PATIENCE;
use super::journal::{Commit, Journals};
use super::stale::Stale;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::open_regular;
use crate::interop::luanti::connect::{READ_VERSION_AT, is_busy, open_in_place};

/// How long the lock is held. A step of Luanti's server takes 90 ms.
const HOLD: Duration = Duration::from_millis(20);
/// After the first pass, a hold may last this many times as long if that should end the copy.
const MAX_STRETCH: u64 = 10;
/// How long to wait for the first hold, before taking the database to be locked for good.
const FIRST_WAIT: Duration = Duration::from_secs(2);
/// Short, so that the next transaction's journal does not come and go unseen.
const RETRY_AFTER: Duration = Duration::from_micros(200);
/// Once patience has run out, no more passes than this are made.
const MAX_PASSES: u64 = 8;
/// SQLite locks these bytes and stores nothing in them. Windows refuses to read them.
const LOCKED_BYTES: Range<u64> = 1 << 30..(1 << 30) + 512;
/// The copy is synced this often. Written out all at once, it would stall the server's own syncs.
const SYNC_AFTER: usize = 16 << 20;
const HEADER_LEN: u64 = 100;

/// Is called between two reads, and fails if the copy is to stop.
type GoOn<'a> = &'a dyn Fn() -> Result<()>;

/// SQLite's shared lock on a database.
pub(super) struct Lock(Connection);

impl Lock {
    pub fn open(path: &Path) -> rusqlite::Result<Self> {
        let connection = open_in_place(path)?;
        connection.busy_timeout(Duration::ZERO)?;
        Ok(Self(connection))
    }

    /// Fails at once if a writer has its lock, or waits for it.
    pub fn take(&self) -> rusqlite::Result<()> {
        if self.0.is_autocommit() {
            self.0.execute_batch("BEGIN")?;
        }
        self.0.query_row("PRAGMA schema_version", [], |_| Ok(()))
    }

    fn release(&self) -> rusqlite::Result<()> {
        self.0.execute_batch("COMMIT")
    }
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// It only grows at the start of a hold.
    stale: Stale,
    /// The number of the hold that is on.
    hold: Option<u64>,
    bytes_read: u64,
    has_ended: bool,
}

impl Shared {
    fn end(&self) {
        self.state.lock().has_ended = true;
        self.changed.notify_all();
    }
}

/// Gives a file without a name, in `scratch` if possible. `None` if the lock is not to be had.
pub(super) fn copy(path: &Path, scratch: &Path, go_on: GoOn) -> Result<Option<File>> {
    // Closing any descriptor of the file would drop the lock, so both outlive it.
    let (original, watched) = (open_regular(path)?.0, open_regular(path)?.0);
    let copy = tempfile::tempfile_in(scratch).or_else(|_| tempfile::tempfile());
    let mut copy = copy.map_err(InteropError::io(scratch))?;
    let shared = Shared::default();
    let len = thread::scope(|scope| {
        let guard = || {
            let len = keep_watch(path, &watched, &shared);
            shared.end();
            len
        };
        let guard =
            thread::Builder::new().name("regionstore-lock".into()).spawn_scoped(scope, guard);
        let guard = guard.map_err(InteropError::io(path))?;
        let copied = copy_stale(Named(&original, path), Named(&copy, scratch), &shared, go_on);
        shared.end();
        let len = guard.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        copied.and(len.map_err(InteropError::io(path)))
    })?;
    let Some(len) = len else { return Ok(None) };
    copy.set_len(len).and_then(|()| copy.rewind()).map_err(InteropError::io(scratch))?;
    Ok(Some(copy))
}

/// Takes the lock again and again until nothing is stale, and gives the database's length then.
fn keep_watch(path: &Path, file: &File, shared: &Shared) -> io::Result<Option<u64>> {
    let Ok(lock) = Lock::open(path) else { return Ok(None) };
    let (mut journals, mut last, start) = (Journals::of(path), None, Instant::now());
    let mut header = Vec::new();
    for hold in 0.. {
        if !wait_for(&lock, &mut journals, if hold == 0 { FIRST_WAIT } else { PATIENCE }) {
            break;
        }
        read_range(file, 0..HEADER_LEN, &mut header)?;
        let now = Commit::of(&header, &file.metadata()?);
        let changes = last.replace(now).and_then(|last| journals.changes(last, now));
        let mut state = shared.state.lock();
        if state.has_ended || header.get(READ_VERSION_AT) == Some(&2) {
            break;
        }
        match changes {
            Some(ranges) => ranges.into_iter().for_each(|range| state.stale.add(range)),
            None => state.stale.add_all(now.len),
        }
        state.hold = Some(hold);
        shared.changed.notify_all();
        let stretch = if state.bytes_read < now.len { 1 } else { MAX_STRETCH };
        for holds_left in (0..stretch).rev() {
            let before = state.stale.bytes();
            let is_at_work = |state: &mut State| state.stale.first().is_some() && !state.has_ended;
            shared.changed.wait_while_for(&mut state, is_at_work, HOLD);
            match state.stale.bytes() {
                0 => return Ok(Some(now.len)),
                left if left > (before - left) * holds_left => break,
                _ => {}
            }
        }
        state.hold = None;
        if start.elapsed() > PATIENCE && state.bytes_read > MAX_PASSES * now.len {
            return Err(io::Error::other(
                "it changes faster than it can be copied without holding its server up; stop the \
                 server for the snapshot, or have it use the journal mode WAL",
            ));
        }
        drop(state);
        journals.look();
        lock.release().map_err(io::Error::other)?;
    }
    Ok(None)
}

/// Says whether it has got the lock. A journal that needs recovery also stands in the way.
fn wait_for(lock: &Lock, journals: &mut Journals, patience: Duration) -> bool {
    let start = Instant::now();
    loop {
        match lock.take() {
            Err(error) if is_busy(&error) && start.elapsed() < patience => journals.look(),
            taken => return taken.is_ok(),
        }
        thread::sleep(RETRY_AFTER);
    }
}

/// A file, and the path by which errors name it.
struct Named<'a>(&'a File, &'a Path);

fn copy_stale(from: Named, to: Named, shared: &Shared, go_on: GoOn) -> Result<()> {
    let (mut bytes, mut copied, mut unsynced) = (Vec::new(), Vec::new(), 0);
    loop {
        let mut state = shared.state.lock();
        let is_idle = |it: &mut State| !it.has_ended && it.hold.and(it.stale.first()).is_none();
        shared.changed.wait_while(&mut state, is_idle);
        let Some(mut range) = state.stale.first().filter(|_| !state.has_ended) else {
            return Ok(());
        };
        let hold = state.hold;
        drop(state);

        if range.start == LOCKED_BYTES.start {
            range.start = LOCKED_BYTES.end;
        }
        read_range(from.0, range.clone(), &mut bytes).map_err(InteropError::io(from.1))?;
        let mut state = shared.state.lock();
        state.bytes_read += bytes.len() as u64;
        if state.hold == hold {
            state.stale.remove_first();
            if state.stale.first().is_none() {
                shared.changed.notify_all();
            }
        }
        drop(state);

        // Most of a later pass finds nothing new, and comparing is quicker than writing.
        let mut copy = to.0;
        read_range(copy, range.clone(), &mut copied).map_err(InteropError::io(to.1))?;
        if copied != bytes {
            let written =
                copy.seek(SeekFrom::Start(range.start)).and_then(|_| copy.write_all(&bytes));
            written.map_err(InteropError::io(to.1))?;
            unsynced += bytes.len();
        }
        if unsynced >= SYNC_AFTER {
            copy.sync_data().map_err(InteropError::io(to.1))?;
            unsynced = 0;
        }
        go_on()?;
    }
}

/// Reads as much of `range` as the file has.
fn read_range(mut file: &File, range: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
    bytes.clear();
    file.seek(SeekFrom::Start(range.start))?;
    file.take(range.end.saturating_sub(range.start)).read_to_end(bytes).map(drop)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_writer_commits_while_the_copy_is_stalled_and_the_copy_has_its_commits() {
        for mode in ["DELETE", "TRUNCATE", "MEMORY"] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("db");
            let server = Connection::open(&path).unwrap();
            let start = format!(
                "PRAGMA journal_mode = {mode}; PRAGMA synchronous = 0; CREATE TABLE t (n, padding); \
                 INSERT INTO t VALUES (0, zeroblob(2000000)), (0, zeroblob(100))"
            );
            server.execute_batch(&start).and_then(|()| server.busy_timeout(PATIENCE)).unwrap();
            let reads = Cell::new(0);
            let stall = || {
                if reads.replace(reads.get() + 1) < 3 {
                    server.execute_batch("UPDATE t SET n = n + 1").unwrap();
                }
                Ok(())
            };
            let mut copied = Vec::new();
            let mut file = copy(&path, folder.path(), &stall).unwrap().unwrap();
            file.read_to_end(&mut copied).unwrap();
            assert_eq!(server.query_row("SELECT sum(n) FROM t", [], |row| row.get(0)), Ok(6));
            assert!(copied == std::fs::read(&path).unwrap(), "{mode}");
        }
    }
}
