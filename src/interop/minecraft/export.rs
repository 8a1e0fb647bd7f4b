//! Exports layers as a Minecraft world: a folder for each, and a region to a thread.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::SLOTS;
use super::names::{Area, FileName, REGION_FOLDERS};
use super::writer::{AnvilWriter, Entry, LinearWriter, RegionWriter};
use crate::interop::error::{InteropError, Result};
use crate::interop::format::Format;
use crate::interop::job::Job;
use crate::interop::staging::{Staging, plain_parts};
use crate::{Bounds, Layer};

pub(in crate::interop) fn export_anvil(job: &Job) -> Result<u64> {
    export::<AnvilWriter>(job)
}

pub(in crate::interop) fn export_linear(job: &Job) -> Result<u64> {
    export::<LinearWriter>(job)
}

fn export<W: RegionWriter>(job: &Job) -> Result<u64> {
    let mut staging = Staging::begin(job.destination, job.overwrite)?;
    let (mut planned, mut taken) = (Vec::new(), HashSet::new());
    for layer in &job.layers {
        // Some file systems take `Region` for `region`.
        let parts = folder_of(layer.name(), job.layers.len() == 1)
            .filter(|parts| taken.insert(parts.join("/").to_lowercase()))
            .ok_or_else(|| InteropError::UnusableName { layer: layer.name().into() })?;
        planned.push((layer, staging.folder(&parts, holds_chunks)?, areas(job, layer)?));
    }
    let regions =
        Vec::from_iter(planned.iter().flat_map(|(layer, folder, areas)| {
            areas.iter().map(move |&area| (*layer, folder, area))
        }));
    let failed = AtomicBool::new(false);
    let outcomes = job.threads.map(&regions, |&(layer, folder, area)| {
        if failed.load(Relaxed) {
            return Ok(());
        }
        write_region::<W>(job, layer, &folder.join(area.file_name(W::EXTENSION)), area)
            .inspect_err(|_| failed.store(true, Relaxed))
    });
    outcomes.into_iter().collect::<Result<()>>()?;
    staging.publish(&job.progress)
}

/// A layer goes to the folder of its name. A lone one that the game would not look for there
/// goes to `region`.
fn folder_of(name: &str, alone: bool) -> Option<Vec<&str>> {
    let parts = plain_parts(name);
    let is_usual = parts.iter().flatten().last().is_some_and(|last| REGION_FOLDERS.contains(last));
    if alone && !is_usual { Some(vec!["region"]) } else { parts }
}

fn holds_chunks(name: &OsStr) -> bool {
    matches!(FileName::of(name), FileName::Region(_) | FileName::External(_))
}

/// The regions that a layer needs. An empty layer gets one, so that it can be imported again.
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
    if areas.is_empty() {
        areas.insert(Area::of([0, 0, 0]).0);
    }
    Ok(areas)
}

fn write_region<W: RegionWriter>(job: &Job, layer: &Layer, path: &Path, area: Area) -> Result<()> {
    let found = layer.iter_box(Bounds::new(area.position(0), area.position(SLOTS - 1)));
    let mut chunks = found.collect::<Result<Vec<_>, _>>()?;
    chunks.sort_by_key(|chunk| Area::of(chunk.position()).1);
    let mut entries = Vec::new();
    for chunk in &chunks {
        let (position, len) = (chunk.position(), chunk.meta()?.size() as u32);
        if len == 0 && job.format == Format::Linear {
            return Err(job.refuse(layer, position, "an empty chunk would read as absent"));
        }
        entries.push(Entry { position, len, seconds: (chunk.stamp().time() / 1000) as u32 });
    }
    let mut writer = W::create(path, &entries).map_err(InteropError::io(path))?;
    for (chunk, entry) in chunks.iter().zip(entries) {
        writer.add(entry, &chunk.read()?).map_err(InteropError::io(path))?;
        job.progress.advance(1)?;
    }
    writer.finish().map_err(InteropError::io(path))
}
