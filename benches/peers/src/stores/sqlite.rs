//! SQLite: WAL, mapped, `synchronous = FULL`, the key as the rowid, prepared statements, and a
//! connection for each thread.

use std::path::PathBuf;

use parking_lot::Mutex;
use regionstore::Position;
use rusqlite::{CachedStatement, Connection, OpenFlags};

use super::peer::{Engine, View};
use super::{Put, Setup};
use crate::Result;
use crate::key::key;

pub struct Sqlite {
    path: PathBuf,
    writable: bool,
    idle: Mutex<Vec<Connection>>,
}

/// The statements are prepared on first use, so that opening pays for one only.
pub struct Statements<'a> {
    connection: &'a Connection,
    find: Option<CachedStatement<'a>>,
    contains: Option<CachedStatement<'a>>,
}

impl Sqlite {
    fn connect(&self) -> Result<Connection> {
        let (access, pragmas) = if self.writable {
            let pragmas = "PRAGMA mmap_size = 2147418112; PRAGMA synchronous = FULL";
            (OpenFlags::SQLITE_OPEN_READ_WRITE, pragmas)
        } else {
            (OpenFlags::SQLITE_OPEN_READ_ONLY, "PRAGMA mmap_size = 2147418112")
        };
        let flags = access | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags)?;
        connection.execute_batch(pragmas)?;
        Ok(connection)
    }

    fn transact<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let connection = idle.map_or_else(|| self.connect(), Ok)?;
        connection.prepare_cached("BEGIN")?.execute([])?;
        let result = work(&connection)?;
        connection.prepare_cached("COMMIT")?.execute([])?;
        self.idle.lock().push(connection);
        Ok(result)
    }
}

fn insert(connection: &Connection, records: &[Put]) -> Result<()> {
    let mut insert = connection.prepare_cached(
        "INSERT INTO terrain VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2",
    )?;
    for (position, record) in records {
        insert.execute((key(*position) as i64, record))?;
    }
    Ok(())
}

impl Engine for Sqlite {
    type View<'a> = Statements<'a>;

    /// WAL is turned on afterwards, since it would write every page twice.
    fn load(setup: &Setup, records: &[Put]) -> Result<()> {
        let connection = Connection::open(setup.data())?;
        connection.execute_batch(
            "PRAGMA synchronous = FULL; BEGIN;
             CREATE TABLE terrain (key INTEGER PRIMARY KEY, record BLOB NOT NULL)",
        )?;
        insert(&connection, records)?;
        Ok(connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?)
    }

    fn open(setup: &Setup) -> Result<Self> {
        Ok(Self { path: setup.data(), writable: setup.writable, idle: Mutex::default() })
    }

    fn view<T>(&self, work: impl FnOnce(Statements<'_>) -> Result<T>) -> Result<T> {
        self.transact(|connection| work(Statements { connection, find: None, contains: None }))
    }

    fn commit(&self, records: &[Put]) -> Result<()> {
        self.transact(|connection| insert(connection, records))
    }
}

#[inline]
fn prepared<'a, 's>(
    connection: &'a Connection,
    statement: &'s mut Option<CachedStatement<'a>>,
    sql: &str,
) -> Result<&'s mut CachedStatement<'a>> {
    Ok(match statement {
        Some(statement) => statement,
        None => statement.insert(connection.prepare_cached(sql)?),
    })
}

impl View for Statements<'_> {
    #[inline]
    fn find<T>(&mut self, position: Position, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        let sql = "SELECT record FROM terrain WHERE key = ?";
        let find = prepared(self.connection, &mut self.find, sql)?;
        let mut rows = find.query([key(position) as i64])?;
        rows.next()?.map(|row| Ok(look(row.get_ref(0)?.as_blob()?))).transpose()
    }

    #[inline]
    fn contains(&mut self, position: Position) -> Result<bool> {
        let sql = "SELECT 1 FROM terrain WHERE key = ?";
        Ok(prepared(self.connection, &mut self.contains, sql)?.exists([key(position) as i64])?)
    }
}
