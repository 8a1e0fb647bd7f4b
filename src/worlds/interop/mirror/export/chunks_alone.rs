//! Has an export of chunks alone heed what a mirror knows of their world.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::identity;
use crate::Database;
use crate::interop::error::Result;
use crate::interop::files::entries;
use crate::interop::format::Format;
use crate::interop::job::Job;
use crate::interop::minecraft::names::{Area, FileName};
use crate::interop::mirror::store::manifest::{LayerRecord, Manifest, RegionFolder};
use crate::interop::staging::PRIVATE;

/// Refuses the wrong world or folder, spares excluded regions, and keeps the world's permissions.
pub(in crate::worlds::interop) fn heed_mirror<'a>(
    mut job: Job<'a>,
    db: &Database,
) -> Result<Job<'a>> {
    // Chunks can be saved from a database whose manifest is damaged.
    let [then, now] = [&job.snapshot, &db.snapshot()].map(|it| Manifest::load(it).ok().flatten());
    let (Some(then), now) = (then, now.unwrap_or_default()) else { return Ok(job) };
    let records = job.layers.iter().filter_map(|layer| then.layers.get_key_value(layer.name()));
    let records: Vec<_> = records.collect();
    if records.is_empty() || !matches!(job.format, Format::Anvil | Format::Linear | Format::Luanti)
    {
        return Ok(job);
    }
    job.mode = Some(then.modes.get(&Default::default()).copied().unwrap_or(PRIVATE));
    if job.format != Format::Luanti && records.len() == then.layers.len() {
        identity::check_for_chunks(&job, &then, &now, db.path())?;
    }
    for (name, record) in records.into_iter().filter(|_| job.overwrite) {
        let within = if job.format == Format::Luanti { "" } else { name };
        let folder = job.destination.join(within);
        identity::check_seed(&folder, record.path(), &then, &now)?;
        if let LayerRecord::Regions(record) = record {
            let names = excluded_files(&folder, record, [&then, &now])?;
            job.spared.extend(names.iter().map(|name| Path::new(within).join(name)));
        }
    }
    Ok(job)
}

/// The live `folder`'s files of regions that no snapshot has, since they are excluded.
fn excluded_files(
    folder: &Path,
    record: &RegionFolder,
    manifests: [&Manifest; 2],
) -> Result<Vec<PathBuf>> {
    let (mut files, mut excluded) = (Vec::new(), BTreeSet::new());
    for entry in if folder.is_dir() { entries(folder)? } else { Vec::new() } {
        let name = entry.file_name();
        let area = match FileName::of(&name) {
            FileName::Region(area) => area,
            FileName::External(position) => Area::of(position).0,
            _ => continue,
        };
        let is_excluded = manifests.iter().any(|it| it.excluded.covers(&record.path.join(&name)));
        if is_excluded && !record.regions.contains_key(&area) {
            excluded.insert(area);
        }
        files.push((area, name.into()));
    }
    Ok(files.into_iter().filter(|(area, _)| excluded.contains(area)).map(|it| it.1).collect())
}
