//! The two layouts of the `blocks` table, and the queries for each.

use rusqlite::{Connection, Row};

use super::block;
use crate::Position;
use crate::limits::MAX_CHUNK_LEN;

pub(super) struct Schema {
    /// Columns `x`, `y` and `z`, as from Luanti 5.12, rather than `pos`.
    pub has_axes: bool,
    /// Rows from number `?1` on: the number, the data, then the position's columns.
    pub scan: String,
    /// The rows numbered `?1` to `?2`, as `scan` has them but without data. Reads only the index.
    pub name_rows: String,
    /// The data of one block, given [`Self::key`].
    pub get: String,
    /// Stores a block, given its key and then its data.
    pub put: String,
    pub remove: String,
    /// At least the rows of a box, as `name_rows` has them, given its lowest key and its highest.
    pub in_box: String,
}

impl Schema {
    /// `None` if the database is not a map.
    pub fn of(connection: &Connection) -> rusqlite::Result<Option<Self>> {
        // Views, virtual tables and generated columns could run the file's own code for ever.
        let mut query = connection.prepare(
            "SELECT lower(c.name) FROM sqlite_schema t, pragma_table_xinfo('blocks') c \
             WHERE lower(t.name) = 'blocks' AND t.sql LIKE 'CREATE TABLE%' AND c.hidden = 0",
        )?;
        let names: Vec<String> =
            query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let has = |wanted: &[&str]| wanted.iter().all(|name| names.iter().any(|has| has == name));
        let has_axes = has(&["x", "y", "z", "data"]);
        if !has_axes && !has(&["pos", "data"]) {
            return Ok(None);
        }
        let (columns, matches) = match has_axes {
            true => ("x, y, z", "x = ?1 AND y = ?2 AND z = ?3"),
            false => ("pos", "pos = ?1"),
        };
        let (values, in_box) = match has_axes {
            true => {
                ("?, ?, ?", "x BETWEEN ?1 AND ?4 AND y BETWEEN ?2 AND ?5 AND z BETWEEN ?3 AND ?6")
            }
            false => ("?", "pos BETWEEN ?1 AND ?2"),
        };
        let (number, from, order) = match connection.prepare("SELECT rowid FROM blocks") {
            Ok(_) => ("rowid", "rowid >= ?1", "rowid"),
            Err(_) if !has_axes => ("pos", "pos >= ?1", "pos"),
            // Number the rows of a table WITHOUT ROWID in the order of its key.
            Err(_) => (
                "(x << 32) + ((z + 32768) << 16) + y + 32768",
                "(x, z, y) >= (?1 >> 32, ((?1 >> 16) & 65535) - 32768, (?1 & 65535) - 32768)",
                "x, z, y",
            ),
        };
        let data = format!("iif(octet_length(data) <= {MAX_CHUNK_LEN}, data, NULL)");
        Ok(Some(Self {
            has_axes,
            scan: format!(
                "SELECT {number}, {data}, {columns} FROM blocks WHERE {from} ORDER BY {order}"
            ),
            name_rows: format!(
                "SELECT 0, 0, {columns} FROM blocks WHERE +{number} BETWEEN ?1 AND ?2"
            ),
            get: format!("SELECT {data} FROM blocks WHERE {matches}"),
            put: format!("REPLACE INTO blocks ({columns}, data) VALUES ({values}, ?)"),
            remove: format!("DELETE FROM blocks WHERE {matches}"),
            in_box: format!("SELECT 0, 0, {columns} FROM blocks WHERE {in_box}"),
        }))
    }

    /// The position in a row of `scan` or `name_rows`, unless the columns hold something else.
    pub fn position(&self, row: &Row) -> Option<Position> {
        match self.has_axes {
            true => Some([row.get(2).ok()?, row.get(3).ok()?, row.get(4).ok()?]),
            false => block::position(row.get(2).ok()?),
        }
    }

    /// The parameters of `get`; `None` for a position that the table cannot hold.
    pub fn key(&self, position: Position) -> Option<impl Iterator<Item = i64> + use<>> {
        match self.has_axes {
            true => Some(position.map(i64::from).into_iter().take(3)),
            false => Some([block::key(position)?; 3].into_iter().take(1)),
        }
    }
}
