//! Writes a mirror out again as the folder that it was.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::dimension::in_each_layout;
use super::path::InnerPath;
use super::source::sighting::since_epoch;
use super::store::blob::Blob;
use super::store::manifest::{FileRecord, Item, LayerRecord, Manifest, RegionFolder};
use crate::interop::destination::{Destination, Replaced};
use crate::interop::error::{InteropError, Result};
use crate::interop::export::{ExportOptions, ExportReport};
use crate::interop::format::Format;
use crate::interop::job::Job;
use crate::interop::minecraft::export::PlannedRegion;
use crate::interop::minecraft::layout::Layout;
use crate::interop::minecraft::names::FileName;
use crate::interop::minecraft::session::SessionLocks;
use crate::interop::{luanti, minecraft};
use crate::{Database, Layer};

/// Writes the whole mirror to `destination`, ready for a server: each chunk in the folder and the
/// kind of file that it came from, and every other file as it was.
///
/// It stages, refuses and overwrites as [`export`](crate::interop::export) does. With
/// [`overwrite`](ExportOptions::overwrite), files that the mirror does not have stay, unless they
/// hold chunks of its layers. With a [`layer`](ExportOptions::layer), other layers are left out.
///
/// # Errors
/// [`InteropError::NoMirror`], [`InteropError::Unsupported`] for a stored name that would not stay
/// inside the destination or for chunks there that would not fit the exported ones, and those of
/// [`export`](crate::interop::export).
pub fn export(
    db: &Database,
    destination: impl AsRef<Path>,
    options: ExportOptions,
) -> Result<ExportReport, InteropError> {
    let mut job = options.into_job(db, destination.as_ref(), Format::Anvil)?;
    let manifest = Manifest::load(&job.snapshot)?;
    let manifest = manifest.ok_or_else(|| InteropError::NoMirror { path: db.path().into() })?;
    job.layers.retain(|layer| manifest.layers.contains_key(layer.name()));

    let mut plan = Plan::new(&job);
    for layer in &job.layers {
        match &manifest.layers[layer.name()] {
            LayerRecord::Regions(folder) => {
                refuse_other_layout(&job, &manifest, layer.name())?;
                refuse_later_parts(&job, &manifest, &folder.path)?;
                plan.add_regions(layer, folder)?;
            }
            LayerRecord::Map(map) => plan.add_map(layer, &map.path, map.has_axes)?,
        }
    }
    manifest.items.iter().try_for_each(|(inner, item)| plan.add_item(inner, item))?;
    ExportReport::of(&job, plan.files.len() as u64, || plan.write())
}

/// The game would go on in one of the two and never look at the other.
fn refuse_other_layout(job: &Job, manifest: &Manifest, layer: &str) -> Result<()> {
    for other in in_each_layout(layer).iter().filter(|it| !manifest.layers.contains_key(*it)) {
        let path = job.destination.join(other);
        if has_regions(&path) {
            return Err(InteropError::Unsupported {
                path,
                what: "an export over the layout of another version of the game".into(),
                advice: "export to a new folder".into(),
            });
        }
    }
    Ok(())
}

/// Later entities beside earlier terrain would hold the same items twice. The database may not have
/// them, so they are not ours to delete.
fn refuse_later_parts(job: &Job, manifest: &Manifest, folder: &InnerPath) -> Result<()> {
    if folder.name() != "region" {
        return Ok(());
    }
    for part in ["entities", "poi"].map(|kind| folder.parent().join(kind)) {
        let is_it =
            |layer: &LayerRecord| matches!(layer, LayerRecord::Regions(it) if it.path == part);
        let is_known = manifest.layers.values().any(is_it) || manifest.has_gap_in(&part);
        let path = part.under(job.destination)?;
        if !is_known && has_regions(&path) {
            return Err(InteropError::Unsupported {
                path,
                what: "an export beside chunks that the exported dimension does not have".into(),
                advice: "move this folder away first, or export to a new folder".into(),
            });
        }
    }
    Ok(())
}

fn has_regions(folder: &Path) -> bool {
    let mut files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.any(|file| matches!(FileName::of(&file.file_name()), FileName::Region(_)))
}

/// All that is to be written, by paths within the destination.
struct Plan<'a> {
    job: &'a Job<'a>,
    destination: Destination<'a>,
    locks: SessionLocks,
    regions: Vec<PlannedRegion>,
    empty_files: Vec<PathBuf>,
    maps: Vec<(&'a Layer, PathBuf, bool)>,
    files: Vec<(PathBuf, Blob, &'a FileRecord)>,
    /// Each link, and the folder that it leads to.
    links: Vec<(PathBuf, PathBuf)>,
    /// The files of chunks. A damaged one is stored as it was too, and must not be written twice.
    taken: BTreeSet<PathBuf>,
}

impl<'a> Plan<'a> {
    fn new(job: &'a Job) -> Self {
        let (locks, regions, empty_files, maps, files, links, taken) = Default::default();
        let destination = Destination::new(job, job.destination);
        Self { job, destination, locks, regions, empty_files, maps, files, links, taken }
    }

    fn add_regions(&mut self, layer: &Layer, record: &RegionFolder) -> Result<()> {
        let folder = record.path.relative()?;
        minecraft::export::claim(self.job, layer, &folder, &mut self.destination, &mut self.locks)?;
        let areas = minecraft::export::areas(self.job, layer)?;
        let mut files: Vec<_> = areas.iter().map(|&area| (area, record.shape(area))).collect();
        for (&area, region) in record.regions.iter().filter(|(area, _)| !areas.contains(area)) {
            if region.reading.chunks == 0 && region.reading.is_whole && region.is_of(area) {
                match region.layout {
                    // Whatever its name, a file of no bytes reads as Anvil.
                    Layout::Anvil => self.empty_files.push(folder.join(&region.name)),
                    layout => files.push((area, (region.name.clone(), layout))),
                }
            }
        }
        for (area, (name, layout)) in files {
            let path = folder.join(name);
            self.taken.insert(path.clone());
            self.regions.push(PlannedRegion { layer: layer.clone(), area, layout, path });
        }
        Ok(())
    }

    fn add_map(&mut self, layer: &'a Layer, inner: &InnerPath, has_axes: bool) -> Result<()> {
        let path = inner.relative()?;
        luanti::export::claim(self.job, layer, &path, &mut self.destination)?;
        self.taken.insert(path.clone());
        self.maps.push((layer, path, has_axes));
        Ok(())
    }

    fn add_item(&mut self, inner: &InnerPath, item: &'a Item) -> Result<()> {
        let path = inner.relative()?;
        match item {
            Item::Folder => self.destination.add_folder(&path)?,
            Item::Link(target) => {
                self.destination.claim_file(&path)?;
                // Every link's own folder is made before any link is, so none lies behind another
                // and this many steps up do lead to the destination.
                let up: PathBuf = inner.parent().ancestors().map(|_| "..").collect();
                self.links.push((path, Path::new(".").join(up).join(target.relative()?)));
            }
            Item::File(_) if self.taken.contains(&path) => {}
            Item::File(record) => {
                if let Some(old) = self.destination.claim_file(&path)? {
                    self.locks.lock_around(&old)?;
                    luanti::export::claim_side_files(&path, &mut self.destination)?;
                    let modified = old.metadata().and_then(|it| it.modified()).map(since_epoch);
                    if modified.is_ok_and(|time| time.as_millis() > record.modified.into()) {
                        self.destination.note_loss(&old, "it is newer than the database's");
                    }
                }
                self.files.push((path, Blob::of_file(inner), record));
            }
        }
        Ok(())
    }

    fn write(self) -> Result<Replaced> {
        let Self { job, destination, regions, empty_files, maps, files, links, .. } = self;
        destination.write(|root| {
            minecraft::export::write_regions(job, &regions, root)?;
            for path in empty_files.iter().map(|path| root.join(path)) {
                File::create_new(&path).map_err(InteropError::io(&path))?;
            }
            for (layer, path, has_axes) in &maps {
                luanti::export::write_map(job, layer, &root.join(path), *has_axes)?;
            }
            for (path, blob, record) in &files {
                write_file(job, blob, record, &root.join(path))?;
            }
            for (path, target) in &links {
                link(target, &root.join(path)).map_err(InteropError::io(path))?;
            }
            Ok(())
        })
    }
}

fn write_file(job: &Job, blob: &Blob, record: &FileRecord, path: &Path) -> Result<()> {
    let mut options = File::options();
    // Its owner must be able to read it, or it could not be synced.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        record.mode.unwrap_or(0o666) & 0o777 | 0o400,
    );
    let file = options.write(true).create_new(true).open(path).map_err(InteropError::io(path))?;
    blob.copy_to(&job.snapshot.values(), record.len, &file, path)?;
    if let Some(modified) = UNIX_EPOCH.checked_add(Duration::from_millis(record.modified)) {
        file.set_modified(modified).map_err(InteropError::io(path))?;
    }
    Ok(job.progress.advance(1)?)
}

fn link(target: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(target, path);
}
