//! The tables of `players.sqlite`, a player at a time.

use std::path::{Path, PathBuf};

use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, params_from_iter};
use tempfile::TempDir;

use super::connect::{READ_VERSION_AT, connect, describe};
use crate::interop::error::{InteropError, Result};
use crate::interop::files::read_start;

/// Each table, and its column with the player's name. The last two are the inventory.
const TABLES: [(&str, &str); 4] = [
    ("player", "name"),
    ("player_metadata", "player"),
    ("player_inventories", "player"),
    ("player_inventory_items", "player"),
];

pub(in crate::worlds::interop) struct PlayerTables {
    connection: Connection,
    /// What errors call it.
    path: PathBuf,
    _copies: [Option<TempDir>; 2],
}

/// One player's rows, with whatever columns the release of the server has.
#[derive(PartialEq)]
pub(in crate::worlds::interop) struct PlayerRows {
    name: String,
    tables: Vec<Table>,
}

#[derive(PartialEq)]
struct Table {
    name: &'static str,
    key: &'static str,
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
}

impl PlayerTables {
    /// Reads `file`, which the user knows as `path`. It may lie in `folder`, which goes with this.
    pub fn open(file: &Path, path: &Path, folder: Option<TempDir>) -> Result<Self> {
        let start = read_start(file, READ_VERSION_AT as u64 + 1)?;
        let (connection, recovered) = connect(file, &start).map_err(|error| match error {
            InteropError::Damaged { cause, .. } => InteropError::damaged(path, None, cause),
            other => other,
        })?;
        let tables = Self { connection, path: path.into(), _copies: [recovered, folder] };
        // A view in the place of a table could run for ever.
        let real = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?1";
        for (table, _) in TABLES {
            if tables.query(real, &[table], |_| Ok(()))?.is_empty() {
                return Err(InteropError::damaged(path, None, format!("it has no table {table}")));
            }
        }
        Ok(tables)
    }

    fn query<T>(
        &self,
        sql: &str,
        arguments: &[&str],
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let statement = self.connection.prepare_cached(sql);
        let rows =
            statement.and_then(|mut it| it.query_map(params_from_iter(arguments), read)?.collect());
        rows.map_err(|error| describe(&self.path, error))
    }

    pub fn names(&self) -> Result<Vec<String>> {
        self.query("SELECT CAST(name AS TEXT) FROM player WHERE name NOT NULL", &[], |row| {
            row.get(0)
        })
    }

    /// In tenths of a node.
    #[cfg(feature = "land")]
    pub fn position(&self, name: &str) -> Result<Option<[f64; 3]>> {
        let sql = "SELECT posX, posY, posZ FROM player WHERE name = ?1";
        Ok(self.query(sql, &[name], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]))?.pop())
    }

    /// The list, the slot and the text of each stack.
    #[cfg(feature = "land")]
    pub fn stacks(&self, name: &str) -> Result<Vec<(String, i32, String)>> {
        let sql = "SELECT inv_name, slot_id, item FROM player_inventory_items \
                   JOIN player_inventories USING (player, inv_id) \
                   WHERE player = ?1 AND item != '' ORDER BY inv_id, slot_id";
        self.query(sql, &[name], |row| {
            let text = |at| {
                Ok::<_, rusqlite::Error>(
                    String::from_utf8_lossy(row.get_ref(at)?.as_bytes()?).into(),
                )
            };
            Ok((text(0)?, row.get(1)?, text(2)?))
        })
    }

    pub fn rows(&self, name: &str, only_inventory: bool) -> Result<PlayerRows> {
        let table = |&(table, key): &(&'static str, &'static str)| {
            let columns: Vec<String> =
                self.query("SELECT name FROM pragma_table_info(?1)", &[table], |row| row.get(0))?;
            let order: Vec<_> = (1..=columns.len()).map(|at| at.to_string()).collect();
            let sql =
                format!("SELECT * FROM {table} WHERE {key} = ?1 ORDER BY {}", order.join(","));
            let rows = self.query(&sql, &[name], |row| {
                (0..columns.len()).map(|at| row.get_ref(at).map(exact)).collect()
            })?;
            Ok(Table { name: table, key, columns, rows })
        };
        let tables = TABLES[if only_inventory { 2 } else { 0 }..].iter().map(table);
        Ok(PlayerRows { name: name.into(), tables: tables.collect::<Result<_>>()? })
    }
}

/// Mods keep any bytes in text. The server reads those the same from a blob.
fn exact(value: rusqlite::types::ValueRef) -> Value {
    use rusqlite::types::ValueRef;
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        ValueRef::Text(text) => str::from_utf8(text)
            .map_or_else(|_| Value::Blob(text.into()), |it| Value::Text(it.into())),
        ValueRef::Blob(bytes) => Value::Blob(bytes.into()),
    }
}

impl PlayerRows {
    /// Those of a player who does not exist.
    pub fn emptied(&self) -> Self {
        let table = |it: &Table| Table { columns: it.columns.clone(), rows: Vec::new(), ..*it };
        Self { name: self.name.clone(), tables: self.tables.iter().map(table).collect() }
    }

    /// Makes them that player's rows in the file at `path`, in one transaction.
    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || {
            // A relative path that starts with `file:` would be taken for a URI.
            let plain = Path::new(".").join(path);
            let file = Connection::open_with_flags(plain, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            file.execute_batch(
                "PRAGMA trusted_schema = OFF; PRAGMA foreign_keys = OFF; BEGIN EXCLUSIVE",
            )?;
            for Table { name, key, columns, rows } in &self.tables {
                file.execute(&format!("DELETE FROM {name} WHERE {key} = ?1"), [&self.name])?;
                let quoted: Vec<_> =
                    columns.iter().map(|it| format!("\"{}\"", it.replace('"', "\"\""))).collect();
                let (columns, marks) = (quoted.join(","), vec!["?"; quoted.len()].join(","));
                let mut insert =
                    file.prepare(&format!("INSERT INTO {name} ({columns}) VALUES ({marks})"))?;
                rows.iter().try_for_each(|row| insert.execute(params_from_iter(row)).map(drop))?;
            }
            file.execute_batch("COMMIT")
        };
        write().map_err(|error| describe(path, error))
    }
}
