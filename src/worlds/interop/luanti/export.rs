//! Exports a layer as a Luanti world, in the `pos` schema, which every version reads.

use std::fs;
use std::path::Path;

use super::connect::{SIDE_FILES, side_file};
use super::server::refuse_if_running;
use super::world::{MAP_FILE, Map, SETTINGS_FILE, refuse_other_back_ends};
use super::writer::MapWriter;
use crate::Layer;
use crate::interop::destination::{Destination, Replaced};
use crate::interop::error::{InteropError, Result};
use crate::interop::job::{Job, unless_damaged};
use crate::interop::reader::{Packed, Reader};

/// The least that makes a folder a world. A map does not say which game it is of.
const SETTINGS: &str = "gameid = minetest\nbackend = sqlite3\n";

pub(in crate::worlds::interop) fn export(job: &Job) -> Result<Replaced> {
    let layer = job.sole_layer()?;
    refuse_other_back_ends(job.destination)?;
    let mut destination = Destination::new(job, job.destination);
    claim(job, layer, Path::new(MAP_FILE), &mut destination)?;
    destination.write(|root| {
        write_map(job, layer, &root.join(MAP_FILE))?;
        if fs::symlink_metadata(job.destination.join(SETTINGS_FILE)).is_err() {
            fs::write(root.join(SETTINGS_FILE), SETTINGS).map_err(InteropError::io(root))?;
        }
        Ok(())
    })
}

/// Claims the place of a map for a layer, and notes what will be lost.
fn claim(job: &Job, layer: &Layer, map: &Path, destination: &mut Destination) -> Result<()> {
    if let Some(old) = destination.claim_file(map)? {
        refuse_if_running(job.destination, job.server)?;
        if let Some(loss) = loss(job, layer, &old)? {
            destination.note_loss(&old, loss);
        }
    }
    // SQLite would play an old journal into the new map.
    SIDE_FILES.iter().try_for_each(|end| destination.claim_file(&side_file(map, end)).map(drop))
}

/// What a map holds that the layer does not. Blocks have no times, so any that differs counts.
pub(in crate::worlds::interop) fn loss(
    job: &Job,
    layer: &Layer,
    path: &Path,
) -> Result<Option<String>> {
    let Ok(map) = Map::open(path) else {
        return Ok(Some("it cannot be read, so the database may lack what it holds".into()));
    };
    let (mut other, mut unreadable) = (0u64, 0u64);
    for block in map.chunks(0) {
        match block.and_then(Packed::unpacked) {
            Ok(block) => {
                let ours = unless_damaged(layer.get(block.position))?;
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

fn write_map(job: &Job, layer: &Layer, path: &Path) -> Result<()> {
    let mut map = MapWriter::create(path, false)?;
    for entry in layer.iter() {
        map.put_entry(layer.name(), &entry?)?;
        job.progress.advance(1)?;
    }
    map.commit()
}
