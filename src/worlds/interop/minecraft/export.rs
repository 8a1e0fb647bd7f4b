//! Exports layers as a Minecraft world: a folder for each, and a region to a thread.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::SLOTS;
use super::layout::{Entry, Layout, NewRegion};
use super::names::{Area, FileName, REGION_FOLDERS};
use super::region::{Region, RegionFile};
use super::session::SessionLocks;
use crate::Layer;
use crate::interop::destination::{Destination, Replaced, plain_path};
use crate::interop::error::{InteropError, Result};
use crate::interop::job::{Job, in_parallel, unless_damaged};
use crate::interop::open_files::refuse_if_open;

/// A region file to write.
pub(in crate::worlds::interop) struct PlannedRegion {
    pub layer: Layer,
    pub area: Area,
    pub layout: Layout,
    /// Within the destination.
    pub path: PathBuf,
}

pub(in crate::worlds::interop) fn export(job: &Job, layout: Layout) -> Result<Replaced> {
    let (mut destination, mut locks) =
        (Destination::new(job, job.destination), SessionLocks::new(job.server));
    let (mut regions, mut taken) = (Vec::new(), HashSet::new());
    for layer in &job.layers {
        // Some file systems take `Region` for `region`.
        let folder = folder_of(layer.name(), job.layers.len() == 1)
            .filter(|folder| taken.insert(folder.to_string_lossy().to_lowercase()))
            .ok_or_else(|| InteropError::UnusableName { layer: layer.name().into() })?;
        claim(job, layer, &folder, &mut destination, &mut locks)?;
        let mut areas = areas(job, layer)?;
        // An empty layer gets one region, so that it can be imported again.
        if areas.is_empty() && !job.spared.iter().any(|file| file.starts_with(&folder)) {
            areas.insert(Area::of([0, 0, 0]).0);
        }
        regions.extend(areas.into_iter().map(|area| {
            let path = folder.join(area.file_name(layout.extension()));
            PlannedRegion { layer: layer.clone(), area, layout, path }
        }));
    }
    destination.write(|root| {
        in_parallel(job.threads, &regions, |region| write_region(job, region, root)).map(drop)
    })
}

/// A layer goes to the folder of its name. A lone one that the game would not look for there
/// goes to `region`.
fn folder_of(name: &str, alone: bool) -> Option<PathBuf> {
    let path = plain_path(name);
    let is_usual = path.iter().any(|path| REGION_FOLDERS.iter().any(|last| path.ends_with(last)));
    if alone && !is_usual { Some("region".into()) } else { path }
}

/// Claims a folder's chunks for a layer, keeps servers out, and notes what will be lost.
fn claim(
    job: &Job,
    layer: &Layer,
    folder: &Path,
    destination: &mut Destination,
    locks: &mut SessionLocks,
) -> Result<()> {
    let old_files = destination.claim_folder(folder, holds_chunks)?;
    // A new folder within a running world is nothing to its server.
    if !old_files.is_empty() || job.destination.join(super::session::LOCK_FILE).exists() {
        locks.lock_around(&job.destination.join(folder))?;
    }
    refuse_if_open(&old_files)?;
    for path in old_files {
        if let FileName::Region(area) = FileName::of(path.file_name().unwrap_or_default())
            && let Some(loss) = loss(layer, &RegionFile::alone(path.as_path().into(), area))?
        {
            destination.note_loss(&path, loss);
        }
        job.progress.advance(0)?;
    }
    Ok(())
}

fn holds_chunks(name: &OsStr) -> bool {
    matches!(FileName::of(name), FileName::Region(_) | FileName::External(_))
}

/// What a region file holds that the layer does not.
pub(in crate::worlds::interop) fn loss(layer: &Layer, file: &RegionFile) -> Result<Option<String>> {
    let Ok(mut region) = Region::open(file) else {
        return Ok(Some("it cannot be read, so the database may lack what it holds".into()));
    };
    let [mut newer, mut lacking, mut unreadable] = [0; 3];
    for slot in 0..SLOTS {
        let Some(time) = region.time(slot) else { continue };
        let Ok(Some(there)) = region.read(slot) else {
            unreadable += 1;
            continue;
        };
        match unless_damaged(layer.get(there.position))? {
            None => lacking += 1,
            // Times are in whole seconds, and some layouts have none.
            Some(ours) if time == 0 || time / 1000 >= ours.stamp().time() / 1000 => {
                newer += usize::from(*ours != *there.bytes);
            }
            Some(_) => {}
        }
    }
    let kinds = [
        (newer, "newer than the database's"),
        (lacking, "not in the database"),
        (unreadable, "unreadable"),
    ];
    let found =
        kinds.iter().filter(|kind| kind.0 > 0).map(|(count, what)| format!("{count} {what}"));
    let found: Vec<_> = found.collect();
    Ok((!found.is_empty()).then(|| format!("of its chunks, {}", found.join(", "))))
}

/// The regions that a layer needs.
fn areas(job: &Job, layer: &Layer) -> Result<BTreeSet<Area>> {
    let mut areas = BTreeSet::new();
    for chunk in layer.iter() {
        let chunk = chunk?;
        if chunk.position()[1] != 0 {
            return Err(job.refuse(layer, chunk.position(), "y must be 0"));
        }
        if u32::try_from(chunk.stamp().time() / 1000).is_err() {
            return Err(job.refuse(layer, chunk.position(), "its time lies after the year 2106"));
        }
        areas.insert(Area::of(chunk.position()).0);
        job.progress.advance(0)?;
    }
    Ok(areas)
}

pub(in crate::worlds::interop) fn write_region(
    job: &Job,
    region: &PlannedRegion,
    root: &Path,
) -> Result<()> {
    let PlannedRegion { ref layer, area, layout, ref path } = *region;
    let (mut chunks, mut entries) = (BTreeMap::new(), BTreeMap::new());
    for chunk in layer.iter_box(area.bounds()) {
        let chunk = chunk?;
        let (position, len) = (chunk.position(), chunk.meta()?.size() as u32);
        if len == 0 && layout != Layout::Anvil {
            return Err(job.refuse(layer, position, "an empty chunk would read as absent"));
        }
        entries.insert(Area::of(position).1, Entry { len, time: chunk.stamp().time() });
        chunks.insert(Area::of(position).1, chunk);
    }
    let read = |slot| {
        job.progress.advance(1)?;
        Ok(chunks[&slot].read()?.to_vec())
    };
    NewRegion { area, entries, read: &read }.write(layout, &root.join(path))
}
