//! Opens a map without changing it or leaving files beside it, whatever state it is in.
//!
//! Left to itself, even a read-only SQLite connection creates `-wal` and `-shm` files, and it
//! cannot roll back the journal of a killed server.

use std::fmt::Write;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::TempDir;

use crate::interop::error::{InteropError, Result};
use crate::interop::files::open_regular;

/// The files that SQLite keeps beside a database, by what it adds to the name.
pub(in crate::worlds::interop) const SIDE_FILES: [&str; 3] = ["-wal", "-journal", "-shm"];
/// How long to wait for a running server to finish saving.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// The byte of SQLite's header that is 2 in WAL mode.
pub(in crate::worlds::interop) const READ_VERSION_AT: usize = 19;
/// What the copy of a database is called in its temporary folder.
pub(in crate::worlds::interop) const COPY_NAME: &str = "copy.sqlite";

pub(in crate::worlds::interop) fn side_file(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The connection, and the folder of the copy that it reads if the map needed recovery.
pub(super) fn connect(path: &Path, start: &[u8]) -> Result<(Connection, Option<TempDir>)> {
    let real = fs::canonicalize(path).map_err(InteropError::io(path))?;
    let [wal, journal, shm] = SIDE_FILES.map(|suffix| side_file(&real, suffix).is_file());
    // A map in WAL mode that has no WAL is whole, and no server has it open.
    let closed = !wal && start.get(READ_VERSION_AT) == Some(&2);
    let option = if closed { "immutable=1" } else { "readonly_shm=1" };
    let in_a_copy = || connect_to_copy(path, &real).map(|(copy, folder)| (copy, Some(folder)));
    // On Windows even `readonly_shm` creates the file that it is to read.
    if cfg!(windows) && wal && !shm {
        return in_a_copy();
    }
    match open_read_only(&real, option).and_then(start_reading) {
        Ok(connection) => Ok((connection, None)),
        Err(error) if (wal || journal) && !is_busy(&error) => in_a_copy(),
        Err(error) => Err(describe(path, error)),
    }
}

/// For a database that is not in WAL mode. Nothing is read yet.
#[cfg(feature = "mirror")]
pub(in crate::worlds::interop) fn open_in_place(path: &Path) -> rusqlite::Result<Connection> {
    open_read_only(&fs::canonicalize(path).unwrap_or_else(|_| path.into()), "readonly_shm=1")
}

/// For a database in WAL mode. While this is open, no later commit reaches the database's own file.
#[cfg(feature = "mirror")]
pub(in crate::worlds::interop) fn hold_commit(path: &Path) -> Result<Connection> {
    let begin = |connection: Connection| connection.execute_batch("BEGIN").map(|()| connection);
    open_in_place(path)
        .and_then(begin)
        .and_then(start_reading)
        .map_err(|error| describe(path, error))
}

fn open_read_only(real: &Path, option: &str) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Connection::open_with_flags(format!("{}?{option}", uri(real)), flags)
}

/// A temporary folder that other users cannot enter.
pub(in crate::worlds::interop) fn private_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("regionstore-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir().map_err(InteropError::io(&std::env::temp_dir()))
}

/// Has SQLite recover a copy of the map at `real`, which the user knows as `path`.
fn connect_to_copy(path: &Path, real: &Path) -> Result<(Connection, TempDir)> {
    let folder = private_folder()?;
    let copy = folder.path().join(COPY_NAME);
    copy_content(real, &copy)?;
    for suffix in ["-wal", "-journal"].into_iter().filter(|it| side_file(real, it).is_file()) {
        copy_content(&side_file(real, suffix), &side_file(&copy, suffix))?;
    }
    let connection = Connection::open(&copy).and_then(start_reading);
    Ok((connection.map_err(|error| describe(path, error))?, folder))
}

/// Gives a folder with a copy of the database as a server would find it after a crash.
#[cfg(feature = "mirror")]
pub(in crate::worlds::interop) fn recover_copy(path: &Path, real: &Path) -> Result<TempDir> {
    let (connection, folder) = connect_to_copy(path, real)?;
    // Closing moves what the WAL holds into the file.
    connection.close().map_err(|(_, error)| describe(path, error))?;
    Ok(folder)
}

/// Gives a folder with a copy of the database as of one commit. Only in WAL mode can a server
/// write meanwhile.
#[cfg(feature = "mirror")]
pub(in crate::worlds::interop) fn copy_in_one_transaction(path: &Path) -> Result<TempDir> {
    use rusqlite::backup::{Backup, StepResult};
    let folder = private_folder()?;
    let to = &folder.path().join(COPY_NAME);
    let start = crate::interop::files::read_start(path, READ_VERSION_AT as u64 + 1)?;
    let (original, _recovered) = connect(path, &start)?;
    let mut copy = Connection::open(to).map_err(|error| describe(to, error))?;
    copy.execute_batch("PRAGMA synchronous = OFF").map_err(|error| describe(to, error))?;
    // All pages in one step, since a write between two steps starts the copy again.
    let copied = Backup::new(&original, &mut copy).and_then(|backup| backup.step(-1));
    // The recovered copy's folder can only go once it is closed.
    drop(original);
    match copied.map_err(|error| describe(path, error))? {
        StepResult::Done => Ok(folder),
        _ => Err(InteropError::io(path)(io::Error::other("another program keeps it locked"))),
    }
}

/// Unlike `fs::copy`, leaves the copy of a read-only file writable.
fn copy_content(from: &Path, to: &Path) -> Result<()> {
    let mut original = open_regular(from)?.0;
    let copied = fs::File::create(to).and_then(|mut copy| io::copy(&mut original, &mut copy));
    copied.map(drop).map_err(InteropError::io(to))
}

fn start_reading(connection: Connection) -> rusqlite::Result<Connection> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // With `writable_schema`, SQLite reads what is left of a file that was cut short.
    connection.execute_batch(
        "PRAGMA writable_schema = ON; PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON",
    )?;
    connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
    Ok(connection)
}

fn uri(path: &Path) -> String {
    let mut uri = String::from(if path.starts_with("/") { "file://" } else { "file:" });
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'/' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => uri.push(byte.into()),
            _ => _ = write!(uri, "%{byte:02X}"),
        }
    }
    uri
}

pub(in crate::worlds::interop) fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

/// Whether the file's content is at fault, rather than the system or another program.
pub(super) fn is_damage(error: &rusqlite::Error) -> bool {
    use ErrorCode::{DatabaseCorrupt, NotADatabase, TooBig};
    matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase | TooBig))
}

pub(super) fn describe(path: &Path, error: rusqlite::Error) -> InteropError {
    if is_damage(&error) {
        InteropError::damaged(path, None, error)
    } else {
        InteropError::io(path)(io::Error::other(error.to_string()))
    }
}
