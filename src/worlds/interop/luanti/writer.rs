//! Writes blocks to a map, new or old, in one SQLite transaction.

use std::path::{Path, PathBuf};

use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, params_from_iter};
use zstd::bulk::Compressor;

use super::block;
use super::connect::describe;
use super::schema::Schema;
use crate::Position;
use crate::interop::error::{InteropError, Result};
use crate::interop::format::Format;

/// A new file is not in its place before it is whole, so it needs no journal.
const NO_JOURNAL: &str = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF";
const TABLE_WITH_POS: &str = "CREATE TABLE blocks (pos INT PRIMARY KEY, data BLOB)";
const TABLE_WITH_AXES: &str = "CREATE TABLE blocks (x INTEGER, y INTEGER, z INTEGER, \
                               data BLOB NOT NULL, PRIMARY KEY (x, z, y))";

pub(in crate::worlds::interop) struct MapWriter {
    path: PathBuf,
    connection: Connection,
    schema: Schema,
    compressor: Compressor<'static>,
}

impl MapWriter {
    /// `has_axes` chooses the schema of Luanti 5.12 and later.
    pub fn create(path: &Path, has_axes: bool) -> Result<Self> {
        let table = if has_axes { TABLE_WITH_AXES } else { TABLE_WITH_POS };
        Self::begin(path, OpenFlags::SQLITE_OPEN_CREATE, &format!("{NO_JOURNAL}; BEGIN; {table}"))
    }

    /// If the process dies before the commit, whoever opens the map next undoes every change.
    pub fn open(path: &Path) -> Result<Self> {
        Self::begin(path, OpenFlags::empty(), "PRAGMA trusted_schema = OFF; BEGIN EXCLUSIVE")
    }

    fn begin(path: &Path, flags: OpenFlags, start: &str) -> Result<Self> {
        let failed = |error| describe(path, error);
        // A relative path that starts with `file:` would be taken for a URI.
        let (plain, flags) = (Path::new(".").join(path), flags | OpenFlags::SQLITE_OPEN_READ_WRITE);
        let connection = Connection::open_with_flags(plain, flags).map_err(failed)?;
        connection.execute_batch(start).map_err(failed)?;
        let schema = Schema::of(&connection).map_err(failed)?;
        Ok(Self {
            schema: schema.ok_or_else(|| super::world::no_table(path))?,
            compressor: Compressor::new(0).map_err(InteropError::io(path))?,
            path: path.into(),
            connection,
        })
    }

    /// `layer` is only for naming a block that the map cannot hold.
    pub fn put(&mut self, layer: &str, position: Position, payload: &[u8]) -> Result<()> {
        let refuse = |cause: &str| InteropError::CannotHold {
            format: Format::Luanti,
            layer: Some(layer.into()),
            position,
            cause: cause.into(),
        };
        let key = self.schema.key(position);
        let key = key.ok_or_else(|| refuse("each axis must be within -2048 to 2047"))?;
        if payload.is_empty() {
            return Err(refuse("a block starts with a version byte, and this chunk is empty"));
        }
        let data = block::pack(payload, &mut self.compressor);
        let data = Value::Blob(data.map_err(InteropError::io(&self.path))?);
        self.execute(&self.schema.put, key.map(Value::Integer).chain([data]))
    }

    pub fn remove(&mut self, position: Position) -> Result<()> {
        let Some(key) = self.schema.key(position) else { return Ok(()) };
        self.execute(&self.schema.remove, key.map(Value::Integer))
    }

    pub fn commit(self) -> Result<()> {
        self.execute("COMMIT", std::iter::empty())
    }

    fn execute(&self, sql: &str, values: impl Iterator<Item = Value>) -> Result<()> {
        let statement = self.connection.prepare_cached(sql);
        let done = statement.and_then(|mut statement| statement.execute(params_from_iter(values)));
        done.map(drop).map_err(|error| describe(&self.path, error))
    }
}
