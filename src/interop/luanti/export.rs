//! Exports a layer as a Luanti world, in the `pos` schema, which every version reads.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use rusqlite::Connection;
use zstd::bulk::Compressor;

use super::block;
use super::connect::{SIDE_FILES, describe};
use super::world::{MAP_FILE, SETTINGS_FILE, refuse_other_back_ends};
use crate::Layer;
use crate::interop::error::{InteropError, Result};
use crate::interop::job::Job;
use crate::interop::staging::Staging;

/// The least that makes a folder a world. A map does not say which game it is of.
const SETTINGS: &str = "gameid = minetest\nbackend = sqlite3\n";

/// The file is not in its place before it is whole, so it needs no journal.
const START: &str = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; \
                     CREATE TABLE blocks (pos INT PRIMARY KEY, data BLOB)";

pub(in crate::interop) fn export(job: &Job) -> Result<u64> {
    let layer = job.sole_layer()?;
    refuse_other_back_ends(job.destination)?;
    let mut staging = Staging::begin(job.destination, job.overwrite)?;
    let folder = staging.folder(&[], |name| name == MAP_FILE || is_side_file(name))?;
    write_map(job, layer, &folder.join(MAP_FILE))?;
    if fs::symlink_metadata(job.destination.join(SETTINGS_FILE)).is_err() {
        fs::write(folder.join(SETTINGS_FILE), SETTINGS)
            .map_err(InteropError::io(job.destination))?;
    }
    staging.publish_without(is_side_file, &job.progress)
}

/// An old journal must go before the old map, or SQLite would play it into the new one.
fn is_side_file(name: &OsStr) -> bool {
    let suffix = name.to_str().and_then(|name| name.strip_prefix(MAP_FILE));
    suffix.is_some_and(|suffix| SIDE_FILES.contains(&suffix))
}

fn write_map(job: &Job, layer: &Layer, path: &Path) -> Result<()> {
    let failed = |error| describe(path, error);
    // A relative path that starts with `file:` would be taken for a URI.
    let map = Connection::open(Path::new(".").join(path)).map_err(failed)?;
    map.execute_batch(START).map_err(failed)?;
    let mut insert = map.prepare("INSERT INTO blocks VALUES (?1, ?2)").map_err(failed)?;
    let mut compressor = Compressor::new(0).map_err(InteropError::io(path))?;
    for entry in layer.iter() {
        let entry = entry?;
        let refuse = |cause| job.refuse(layer, entry.position(), cause);
        let key = block::key(entry.position())
            .ok_or_else(|| refuse("each axis must be within -2048 to 2047"))?;
        let payload = entry.read()?;
        if payload.is_empty() {
            return Err(refuse("a block starts with a version byte, and this chunk is empty"));
        }
        let data = block::pack(&payload, &mut compressor).map_err(InteropError::io(path))?;
        insert.execute((key, data)).map_err(failed)?;
        job.progress.advance(1)?;
    }
    map.execute_batch("COMMIT").map_err(failed)
}
