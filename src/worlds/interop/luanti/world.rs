//! The reader of a Luanti world: finds its map, and reads blocks from it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Row, params_from_iter};
use tempfile::TempDir;

use super::block;
use super::connect::{SIDE_FILES, connect, describe, is_damage, side_file};
use super::rows::Rows;
use super::schema::Schema;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{file_len, read_start};
use crate::interop::format::Format;
use crate::interop::reader::{Found, Packed, PackedChunks, Reader, leave};
use crate::{Bounds, Position, Stamp};

pub(in crate::worlds::interop) const MAP_FILE: &str = "map.sqlite";
pub(in crate::worlds::interop) const SETTINGS_FILE: &str = "world.mt";
pub(in crate::worlds::interop) const SIGNATURE: &[u8] = b"SQLite format 3\0";
const SQLITE_HEADER_LEN: u64 = 100;
/// `world.mt` has a line for each mod; none comes near this.
pub(in crate::worlds::interop) const MAX_SETTINGS_LEN: u64 = 1 << 20;

pub(in crate::worlds::interop) fn open_folder(root: &Path) -> Result<Option<Found>> {
    refuse_other_back_ends(root)?;
    if setting(&root.join(SETTINGS_FILE), "readonly_backend")?.is_some() {
        return Err(InteropError::Unsupported {
            path: root.join(SETTINGS_FILE),
            what: "a second map under `readonly_backend`".into(),
            advice: "import `readonly/map.sqlite` and then `map.sqlite`, as files".into(),
        });
    }
    let Some(map) = find_map(root)? else { return Ok(None) };
    let mut found = Found::one_layer(Box::new(Map::open(&map)?), "map");
    let ours = SIDE_FILES.map(|suffix| side_file(&map, suffix));
    for entry in fs::read_dir(root).map_err(InteropError::io(root))? {
        let entry = entry.map_err(InteropError::io(root))?;
        if entry.path() != map && !ours.contains(&entry.path()) {
            leave(&mut found.left_alone, entry.file_name().into(), None);
        }
    }
    Ok(Some(found))
}

pub(in crate::worlds::interop) fn open_file(path: &Path, start: &[u8]) -> Result<Option<Found>> {
    Ok(Map::recognise(path, start)?.map(|map| Found::one_layer(Box::new(map), "map")))
}

pub(super) fn no_table(path: &Path) -> InteropError {
    InteropError::damaged(path, None, "it has no table of blocks")
}

fn find_map(root: &Path) -> Result<Option<PathBuf>> {
    if root.join(MAP_FILE).is_file() {
        return Ok(Some(root.join(MAP_FILE)));
    }
    let mut entries = fs::read_dir(root).map_err(InteropError::io(root))?.flatten();
    let map = entries.find(|entry| entry.file_name().eq_ignore_ascii_case(MAP_FILE));
    Ok(map.map(|entry| entry.path()))
}

/// The value that a file of settings gives to `name`, outside any group in braces.
pub(in crate::worlds::interop) fn setting(path: &Path, name: &str) -> Result<Option<String>> {
    if !path.is_file() {
        return Ok(None);
    }
    Ok(setting_in(&read_start(path, MAX_SETTINGS_LEN)?, name))
}

/// The same in a file's content.
pub(in crate::worlds::interop) fn setting_in(settings: &[u8], name: &str) -> Option<String> {
    let settings = String::from_utf8_lossy(settings);
    let lines = settings.trim_start_matches('\u{feff}').split(['\r', '\n']);
    let (mut depth, mut found) = (0usize, None);
    for line in lines {
        match line.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
            Some((key, _)) if key.starts_with('#') => {}
            Some((_, "{")) => depth += 1,
            Some((key, value)) if key == name && depth == 0 => found = Some(value.into()),
            None if line.trim() == "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    found
}

/// A world that has moved to another back end may still have its old, stale `map.sqlite`.
pub(in crate::worlds::interop) fn refuse_other_back_ends(root: &Path) -> Result<()> {
    match setting(&root.join(SETTINGS_FILE), "backend")?.as_deref() {
        None | Some("sqlite3") => Ok(()),
        Some(other) => Err(InteropError::Unsupported {
            path: root.join(SETTINGS_FILE),
            what: format!("the map back end {other:?}"),
            advice: "convert the world with the server's `--migrate sqlite3`".into(),
        }),
    }
}

pub(in crate::worlds::interop) struct Map {
    pub path: Arc<Path>,
    pub(super) schema: Schema,
    pub connection: Mutex<Connection>,
    /// Declared after the connection, which must close before its file is deleted.
    _copy: Option<TempDir>,
}

impl Map {
    pub fn open(path: &Path) -> Result<Self> {
        Self::recognise(path, &read_start(path, SQLITE_HEADER_LEN)?)?.ok_or_else(|| no_table(path))
    }

    fn recognise(path: &Path, start: &[u8]) -> Result<Option<Self>> {
        if !start.starts_with(SIGNATURE) {
            return Ok(None);
        }
        let (connection, copy) = connect(path, start)?;
        let schema = Schema::of(&connection).map_err(|error| describe(path, error))?;
        let connection = Mutex::new(connection);
        Ok(schema.map(|schema| Self { path: path.into(), schema, connection, _copy: copy }))
    }

    /// Whether it has the schema of Luanti 5.12 and later.
    pub fn has_axes(&self) -> bool {
        self.schema.has_axes
    }

    /// The blocks that it has within `bounds`. Only the index is read.
    pub fn positions(&self, bounds: Bounds) -> Result<Vec<Position>> {
        let within_grid = |corner: Position| match self.has_axes() {
            true => corner,
            false => corner.map(|axis| axis.clamp(-2048, 2047)),
        };
        let corners = [bounds.min(), bounds.max()].map(within_grid);
        let keys = corners.into_iter().filter_map(|corner| self.schema.key(corner)).flatten();
        let connection = self.connection.lock();
        let found = connection.prepare(&self.schema.in_box).and_then(|mut query| {
            let inside =
                |row: &Row| Ok(self.schema.position(row).filter(|&at| bounds.contains(at)));
            query.query_map(params_from_iter(keys), inside)?.filter_map(Result::transpose).collect()
        });
        found.map_err(|error| describe(&self.path, error))
    }

    pub fn packed(&self, position: Position, data: ValueRef) -> Result<Packed> {
        let (ValueRef::Blob(bytes) | ValueRef::Text(bytes)) = data else {
            let cause = "its data is missing, or over the limit for a chunk";
            return Err(InteropError::damaged(&self.path, Some(position), cause));
        };
        let (file, bytes) = (self.path.clone(), bytes.to_vec());
        Ok(Packed {
            file,
            position,
            stamp: Stamp::new().with_time(0),
            bytes,
            unpack: block::unpack,
        })
    }
}

impl Reader for Map {
    fn format(&self) -> Format {
        Format::Luanti
    }

    fn size_on_disk(&self) -> Result<u64> {
        Ok(file_len(&self.path)? + file_len(&side_file(&self.path, "-wal")).unwrap_or(0))
    }

    /// Counting reads the whole index, and a running server could not save meanwhile.
    fn estimate_count(&self, _: usize) -> u64 {
        0
    }

    fn chunks(&self, _: usize) -> PackedChunks<'_> {
        Box::new(Rows::new(self))
    }

    fn goes_on_after(&self, error: &InteropError) -> bool {
        !matches!(error, InteropError::Io { .. })
    }

    fn get(&self, _: usize, position: Position) -> Result<Option<Packed>> {
        let Some(key) = self.schema.key(position) else { return Ok(None) };
        let connection = self.connection.lock();
        let row = connection.prepare_cached(&self.schema.get).and_then(|mut query| {
            query.query_row(params_from_iter(key), |row| Ok(self.packed(position, row.get_ref(0)?)))
        });
        match row.optional() {
            Ok(packed) => packed.transpose(),
            Err(error) if is_damage(&error) => {
                Err(InteropError::damaged(&self.path, Some(position), error))
            }
            Err(error) => Err(describe(&self.path, error)),
        }
    }
}
