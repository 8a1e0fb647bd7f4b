//! Exports a layer as a Luanti world, in the `pos` schema, which every version reads.

use std::fs;
use std::path::Path;

use super::connect::{SIDE_FILES, side_file};
use super::server::refuse_if_open;
use super::world::{MAP_FILE, Map, SETTINGS_FILE, refuse_other_back_ends};
use super::writer::MapWriter;
use crate::Layer;
use crate::interop::destination::{Destination, Replaced};
use crate::interop::error::{InteropError, Result};
use crate::interop::job::Job;
use crate::interop::reader::{Packed, Reader};

/// The least that makes a folder a world. A map does not say which game it is of.
const SETTINGS: &str = "gameid = minetest\nbackend = sqlite3\n";

pub(in crate::worlds::interop) fn export(job: &Job) -> Result<Replaced> {
    let layer = job.sole_layer()?;
    refuse_other_back_ends(job.destination)?;
    let mut destination = Destination::new(job, job.destination);
    claim(job, layer, Path::new(MAP_FILE), &mut destination)?;
    destination.write(|root| {
        write_map(job, layer, &root.join(MAP_FILE), false)?;
        if fs::symlink_metadata(job.destination.join(SETTINGS_FILE)).is_err() {
            fs::write(root.join(SETTINGS_FILE), SETTINGS).map_err(InteropError::io(root))?;
        }
        Ok(())
    })
}

/// Claims the place of a map for a layer, and notes what will be lost.
pub(in crate::worlds::interop) fn claim(
    job: &Job,
    layer: &Layer,
    map: &Path,
    destination: &mut Destination,
) -> Result<()> {
    if let Some(old) = destination.claim_file(map)? {
        refuse_if_open(&old)?;
        if let Some(loss) = loss(job, layer, &old)? {
            destination.note_loss(&old, loss);
        }
    }
    claim_side_files(map, destination)
}

/// An old journal must go before the old database, or SQLite would play it into the new one.
pub(in crate::worlds::interop) fn claim_side_files(
    database: &Path,
    destination: &mut Destination,
) -> Result<()> {
    SIDE_FILES.iter().try_for_each(|end| destination.claim_harmful_file(&side_file(database, end)))
}

/// What a map holds that the layer does not. Blocks have no times, so any that differs counts.
fn loss(job: &Job, layer: &Layer, path: &Path) -> Result<Option<String>> {
    let Ok(map) = Map::open(path) else {
        return Ok(Some("it cannot be read, so the database may lack what it holds".into()));
    };
    let (mut other, mut unreadable) = (0u64, 0u64);
    for block in map.chunks(0) {
        match block.and_then(Packed::unpacked) {
            Ok(block) => {
                let ours = layer.get(block.position)?;
                other += u64::from(ours.as_deref() != Some(&block.bytes));
            }
            Err(_) => unreadable += 1,
        }
        job.progress.advance(0)?;
    }
    Ok((other + unreadable > 0).then(|| {
        format!("of its blocks, {other} new or other than the database's, {unreadable} unreadable")
    }))
}

pub(in crate::worlds::interop) fn write_map(
    job: &Job,
    layer: &Layer,
    path: &Path,
    has_axes: bool,
) -> Result<()> {
    let mut map = MapWriter::create(path, has_axes)?;
    for entry in layer.iter() {
        let entry = entry?;
        map.put(layer.name(), entry.position(), &entry.read()?)?;
        job.progress.advance(1)?;
    }
    map.commit()
}
