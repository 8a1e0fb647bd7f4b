//! Writes blocks to a map, new or old, in one SQLite transaction.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use lru::LruCache;
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, params_from_iter};
use zstd::bulk::Compressor;

use super::block;
use super::connect::describe;
use super::schema::Schema;
use crate::interop::error::{InteropError, Result};
use crate::interop::format::Format;
use crate::{Entry, Position};

/// A new file is not in its place before it is whole, so it needs no journal.
const NO_JOURNAL: &str = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF";
const TABLE_WITH_POS: &str = "CREATE TABLE blocks (pos INT PRIMARY KEY, data BLOB)";
const TABLE_WITH_AXES: &str = "CREATE TABLE blocks (x INTEGER, y INTEGER, z INTEGER, \
                               data BLOB NOT NULL, PRIMARY KEY (x, z, y))";
const REMEMBERED: NonZero<usize> = NonZero::new(1024).unwrap();
const MAX_REMEMBERED_LEN: usize = 4 << 10;

pub(in crate::worlds::interop) struct MapWriter {
    path: PathBuf,
    connection: Connection,
    schema: Schema,
    compressor: Compressor<'static>,
    /// Blocks as the map stores them, by the place of their record in the database.
    packed: LruCache<(u64, u64), Vec<u8>>,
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
            packed: LruCache::new(REMEMBERED),
            path: path.into(),
            connection,
        })
    }

    /// `layer` is only for naming a block that the map cannot hold.
    pub fn put(&mut self, layer: &str, position: Position, payload: &[u8]) -> Result<()> {
        let data = self.pack(layer, position, payload)?;
        self.put_packed(layer, position, data)
    }

    /// Most of a map's blocks repeat. Those that share a record are decoded and packed once.
    pub fn put_entry(&mut self, layer: &str, entry: &Entry) -> Result<()> {
        // A lost chunk's entry may point to another's record, which only its check tells.
        entry.meta()?;
        let (position, place) = (entry.position(), entry.place());
        let data = match place.and_then(|place| self.packed.get(&place)) {
            Some(data) => data.clone(),
            None => {
                let data = self.pack(layer, position, &entry.read()?)?;
                if let Some(place) = place.filter(|_| data.len() <= MAX_REMEMBERED_LEN) {
                    self.packed.put(place, data.clone());
                }
                data
            }
        };
        self.put_packed(layer, position, data)
    }

    fn pack(&mut self, layer: &str, position: Position, payload: &[u8]) -> Result<Vec<u8>> {
        if payload.is_empty() {
            let cause = "a block starts with a version byte, and this chunk is empty";
            return Err(cannot_hold(layer, position, cause));
        }
        block::pack(payload, &mut self.compressor).map_err(InteropError::io(&self.path))
    }

    fn put_packed(&self, layer: &str, position: Position, data: Vec<u8>) -> Result<()> {
        let too_far = || cannot_hold(layer, position, "each axis must be within -2048 to 2047");
        let key = self.schema.key(position).ok_or_else(too_far)?;
        self.execute(&self.schema.put, key.map(Value::Integer).chain([Value::Blob(data)]))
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

fn cannot_hold(layer: &str, position: Position, cause: &str) -> InteropError {
    let (layer, cause) = (Some(layer.into()), cause.into());
    InteropError::CannotHold { format: Format::Luanti, layer, position, cause }
}
