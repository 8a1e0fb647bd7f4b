//! Copies an SQLite database as of one commit, without holding up the server that writes to it.
//!
//! | The database | Is copied |
//! |---|---|
//! | Is in use with a WAL | In one read transaction, for which no writer waits; by [`wal`] if it can be |
//! | Is in use without one | Under short locks, by [`paced`] |
//! | Stays locked, or its server was killed | With its journal, and then recovered as after a crash |

mod journal;
mod paced;
mod stale;
mod wal;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::sighting::{Steadiness, read_steadily};
use crate::Progress;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{open_regular, read_start};
use crate::interop::luanti::connect::{
    self, COPY_NAME, READ_VERSION_AT, SIDE_FILES, is_busy, side_file,
};
use crate::interop::luanti::world::SIGNATURE;

/// How long to go on trying with a database that is locked or keeps changing.
const PATIENCE: Duration = Duration::from_secs(30);

/// A private copy, which is deleted when this is dropped.
pub(in crate::worlds::interop::mirror) struct Duplicate {
    /// Ready to be read from its start.
    pub file: File,
    _folder: Option<TempDir>,
}

pub(in crate::worlds::interop::mirror) fn is_database(path: &Path) -> bool {
    read_start(path, SIGNATURE.len() as u64).is_ok_and(|start| start == SIGNATURE)
}

/// Whether it is a journal or the like, whose content goes into the copy of its database.
pub(in crate::worlds::interop::mirror) fn is_side_file(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or("");
    let database = SIDE_FILES.iter().find_map(|end| name.strip_suffix(end));
    database.is_some_and(|database| is_database(&path.with_file_name(database)))
}

/// The files that change when a database does. SQLite keeps them beside the target of a link.
pub(in crate::worlds::interop::mirror) fn with_journals(database: &Path) -> [PathBuf; 3] {
    let target = database.is_symlink().then(|| database.canonicalize().ok()).flatten();
    let beside = |end| side_file(target.as_deref().unwrap_or(database), end);
    [database.into(), beside("-wal"), beside("-journal")]
}

/// Whether its own file holds the last commit, and nothing else.
pub(in crate::worlds::interop::mirror) fn is_at_rest(path: &Path) -> bool {
    // A writer that keeps its journal in memory shows only by its lock.
    let is_locked = || {
        let locked = paced::Lock::open(path).and_then(|lock| lock.take());
        locked.is_err_and(|error| is_busy(&error))
    };
    !has_journal(path) && (is_in_wal_mode(path) || !is_locked())
}

/// Has `read` take a database that is in use with a WAL as of one commit, with no copy on disk.
/// `None` if it is no such one, or that has not worked out.
pub(in crate::worlds::interop::mirror) fn read_in_place<T>(
    path: &Path,
    read: impl FnOnce(&mut dyn Read) -> Result<T>,
) -> Result<Option<T>> {
    let attempt = || {
        let real = path.canonicalize().map_err(InteropError::io(path))?;
        if !is_in_wal_mode(&real) || !side_file(&real, "-shm").is_file() {
            return Ok(None);
        }
        // Closing a file ends this process's locks on it, so these outlive the transaction.
        let (database, log) = (open_regular(&real)?.0, open_regular(&side_file(&real, "-wal"))?.0);
        let _transaction = connect::hold_commit(&real)?;
        read(&mut wal::WithLog::new(&database, &log).map_err(InteropError::io(path))?).map(Some)
    };
    match attempt() {
        Err(error @ InteropError::Database(_)) => Err(error),
        // Copying it reports whatever is really wrong.
        outcome => Ok(outcome.unwrap_or(None)),
    }
}

/// Reads any bytes as a journal, and as a WAL.
#[cfg(fuzzing)]
pub fn fuzz_journal(bytes: &[u8]) {
    journal::fuzz_journal(bytes);
    if let Ok(mut file) = wal::WithLog::new(io::Cursor::new(bytes), io::Cursor::new(bytes)) {
        drop(io::copy(&mut file, &mut io::sink()));
    }
}

/// `scratch` is a folder with room for the copy.
pub(in crate::worlds::interop::mirror) fn duplicate(
    path: &Path,
    scratch: &Path,
    progress: &Progress,
) -> Result<Duplicate> {
    let real = path.canonicalize().map_err(InteropError::io(path))?;
    let deadline = Instant::now() + PATIENCE;
    let go_on = || Ok(progress.advance(0)?);
    loop {
        let (is_late, is_in_wal_mode) = (Instant::now() > deadline, is_in_wal_mode(&real));
        if is_in_wal_mode && ["-wal", "-shm"].iter().all(|end| side_file(&real, end).is_file()) {
            return Duplicate::in_folder(connect::copy_in_one_transaction(path)?);
        } else if !is_in_wal_mode && let Some(file) = paced::copy(&real, scratch, &go_on)? {
            return Ok(Duplicate { file, _folder: None });
        }
        // With no journal to undo a transaction, it is better to wait for the lock.
        if is_in_wal_mode || has_journal(&real) || is_late {
            let recover = || Ok(connect::recover_copy(path, &real));
            let (recovered, steadiness) = read_steadily(&with_journals(&real), 1, recover)?;
            if steadiness != Steadiness::Changing {
                return Duplicate::in_folder(recovered?);
            }
        }
        if is_late {
            let cause = "another program keeps it locked, and changes it faster than it is copied";
            return Err(InteropError::io(path)(io::Error::other(cause)));
        }
        go_on()?;
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Duplicate {
    fn in_folder(folder: TempDir) -> Result<Self> {
        Ok(Self { file: open_regular(&folder.path().join(COPY_NAME))?.0, _folder: Some(folder) })
    }
}

fn has_journal(path: &Path) -> bool {
    with_journals(path)[1..].iter().any(|it| it.metadata().is_ok_and(|it| it.len() > 0))
}

fn is_in_wal_mode(path: &Path) -> bool {
    let start = read_start(path, READ_VERSION_AT as u64 + 1);
    start.is_ok_and(|start| start.get(READ_VERSION_AT) == Some(&2))
}
