//! All that an export of a mirror is to write, by paths within the destination.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::chunks::{MapTask, RegionTask, is_damage};
use super::kept::Kept;
use crate::interop::access::Owner;
use crate::interop::destination::refuse_links;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{entries, remove_file};
use crate::interop::job::{Job, in_parallel};
use crate::interop::luanti::connect::{SIDE_FILES, side_file};
use crate::interop::minecraft::export::PlannedRegion;
use crate::interop::minecraft::layout::Layout;
use crate::interop::minecraft::names::{Area, FileName};
use crate::interop::minecraft::region::RegionFile;
use crate::interop::minecraft::twins;
use crate::interop::mirror::past::{Knowledge, Past};
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::source::sighting::since_epoch;
use crate::interop::mirror::store::content::FileValues;
use crate::interop::mirror::store::manifest::{FileRecord, Item, LayerRecord, RegionFolder};
use crate::interop::notice::Notice;
use crate::interop::staging::{PRIVATE, Recorded};
use crate::interop::{luanti, minecraft};
use crate::{Bounds, ErrorKind, Layer};

pub(super) struct Plan<'a> {
    job: &'a Job<'a>,
    past: &'a Past,
    kept: &'a Kept,
    pub folders: BTreeSet<PathBuf>,
    regions: Vec<RegionTask<'a>>,
    empty_files: Vec<PathBuf>,
    maps: Vec<MapTask<'a>>,
    files: BTreeMap<PathBuf, (&'a InnerPath, &'a FileRecord)>,
    /// Each link, and the folder that it leads to.
    links: Vec<(PathBuf, PathBuf)>,
}

/// What could not be written as the checkpoint had it.
#[derive(Default)]
pub(super) struct Missed {
    pub warnings: Vec<Notice>,
    pub problems: Vec<Notice>,
    /// The destination's own version of these has to stay.
    pub files: Vec<PathBuf>,
}

impl<'a> Plan<'a> {
    pub fn new(job: &'a Job, past: &'a Past, kept: &'a Kept) -> Result<Self> {
        let (folders, regions, empty_files, maps, files, links) = Default::default();
        let mut plan = Self { job, past, kept, folders, regions, empty_files, maps, files, links };
        for layer in &job.layers {
            match &past.manifest.layers[layer.name()] {
                LayerRecord::Regions(folder) => plan.add_regions(layer, folder)?,
                LayerRecord::Map(map) => {
                    let (path, past) = (map.path.relative()?, past.layer(layer.name()));
                    if plan.claim(&path)? {
                        plan.maps.push(MapTask { layer, past, path, has_axes: map.has_axes });
                    }
                }
            }
        }
        past.manifest.items.iter().try_for_each(|(inner, item)| plan.add_item(inner, item))?;
        Ok(plan)
    }

    /// How many there are besides those of chunks.
    pub fn files(&self) -> u64 {
        self.files.len() as u64
    }

    fn add_folder(&mut self, path: &Path) -> Result<()> {
        if !self.kept.covers(path) && self.folders.insert(path.into()) {
            let link = path.ancestors().find(|it| self.kept.links.contains(*it));
            let link = link.unwrap_or(Path::new(""));
            refuse_links(
                &self.job.destination.join(link),
                path.strip_prefix(link).unwrap_or(path),
            )?;
        }
        Ok(())
    }

    /// Says whether a file is to be written at `path`.
    fn claim(&mut self, path: &Path) -> Result<bool> {
        self.add_folder(path.parent().unwrap_or(Path::new("")))?;
        let mut places = SIDE_FILES
            .iter()
            .chain(&[""])
            .map(|end| self.job.destination.join(side_file(path, end)));
        match (!self.job.overwrite).then(|| places.rfind(|place| place.symlink_metadata().is_ok()))
        {
            Some(Some(path)) => Err(InteropError::Exists { path }),
            _ => Ok(!self.kept.covers(path)),
        }
    }

    fn add_regions(&mut self, layer: &Layer, record: &RegionFolder) -> Result<()> {
        let (folder, past) = (record.path.relative()?, self.past.layer(layer.name()));
        if self.kept.covers(&folder) {
            return Ok(());
        }
        self.add_folder(&folder)?;
        let live = self.live_regions(&folder)?;
        let mut stored = BTreeSet::new();
        for position in past.positions(Bounds::ALL) {
            let position = position?;
            if position[1] != 0 {
                return Err(self.job.refuse(layer, position, "y must be 0"));
            }
            stored.insert(Area::of(position).0);
        }
        let areas = stored.iter().chain(record.regions.keys()).chain(live.keys());
        for &area in areas.collect::<BTreeSet<_>>() {
            let live = live.get(&area).cloned();
            let knowledge = past.knowledge_of_region(area, live.as_deref());
            let own = record.regions.get(&area).filter(|own| own.is_of(area));
            let may_have_chunks = stored.contains(&area) || knowledge != Knowledge::Whole;
            let (name, layout) = match own {
                _ if may_have_chunks => record.shape(area),
                Some(empty) if empty.reading.chunks == 0 => (empty.name.clone(), empty.layout),
                _ => continue,
            };
            let path = folder.join(name);
            let live_stays = live
                .iter()
                .flat_map(|it| it.file_name())
                .any(|it| self.kept.covers(&folder.join(it)));
            if live_stays || !self.claim(&path)? {
                continue;
            } else if layout == Layout::Anvil && !may_have_chunks {
                // Whatever its name, a file of no bytes reads as Anvil.
                self.empty_files.push(path);
            } else {
                let region = PlannedRegion { layer: layer.clone(), area, layout, path };
                self.regions.push(RegionTask { region, past: past.clone(), knowledge, live });
            }
        }
        Ok(())
    }

    /// The file that the game would read for each region in a folder of the destination.
    fn live_regions(&self, folder: &Path) -> Result<BTreeMap<Area, PathBuf>> {
        let folder = self.job.destination.join(folder);
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for entry in if folder.is_dir() { entries(&folder)? } else { Vec::new() } {
            if let FileName::Region(area) = FileName::of(&entry.file_name()) {
                if !self.job.overwrite {
                    return Err(InteropError::Exists { path: entry.path() });
                }
                files
                    .entry(area)
                    .or_default()
                    .extend(entry.path().is_file().then(|| entry.path().into()));
            }
        }
        files.iter_mut().for_each(|(&area, files)| twins::sort(files, area));
        Ok(files
            .into_iter()
            .filter_map(|(area, files)| Some((area, files.last()?.to_path_buf())))
            .collect())
    }

    fn add_item(&mut self, inner: &'a InnerPath, item: &'a Item) -> Result<()> {
        let path = inner.relative()?;
        match item {
            Item::Folder => self.add_folder(&path)?,
            _ if !self.claim(&path)? => {}
            Item::Link(target) if path.ancestors().any(|it| self.kept.links.contains(it)) => {
                // No steps up lead from there to the destination.
                let root = self.job.destination;
                let root = root.canonicalize().map_err(InteropError::io(root))?;
                self.links.push((path, target.under(&root)?));
            }
            Item::Link(target) => {
                // Every link's own folder is made before any link is, so none lies behind another
                // and this many steps up do lead to the destination.
                let up: PathBuf = inner.parent().ancestors().map(|_| "..").collect();
                self.links.push((path, Path::new(".").join(up).join(target.relative()?)));
            }
            Item::File(record) => _ = self.files.insert(path, (inner, record)),
        }
        Ok(())
    }

    pub fn recorded(&self) -> Recorded {
        let manifest = &self.past.manifest;
        let files = self.files.values().filter_map(|(inner, record)| Some((*inner, record.mode?)));
        let modes = manifest.modes.iter().map(|(inner, mode)| (inner, *mode)).chain(files);
        let mut modes: BTreeMap<_, _> = modes
            .filter_map(|(inner, mode)| Some((inner.relative().ok()?, mode)))
            .filter(|(path, _)| !self.kept.covers(path))
            .collect();
        // A folder whose permissions are not recorded may have been private.
        let root = *modes.entry(PathBuf::new()).or_insert(PRIVATE);
        let is_shared = self.job.destination.read_dir().is_ok_and(|mut all| all.next().is_some());
        if is_shared && !self.job.overwrite {
            // That folder stays as open as it is, so what goes into it has to shut out the same.
            let shut_out: u32 =
                [0o070, 0o007].iter().filter(|&&class| root & class & 0o011 == 0).sum();
            let at_top = modes.iter_mut().filter(|(path, _)| path.iter().count() == 1);
            at_top.for_each(|(_, mode)| *mode &= !shut_out);
        }
        let owner = manifest.owner.map(|it| Owner { user: it.user, group: it.group });
        Recorded { modes, owner }
    }

    /// The files that will be replaced though they hold something that the export does not bring.
    pub fn losses(&self, outgoing: &[PathBuf]) -> Result<Vec<Notice>> {
        let path_of = |layer: &Layer| self.past.manifest.layers[layer.name()].path().relative();
        let layers = self.job.layers.iter().map(|layer| Ok((path_of(layer)?, layer)));
        let layers = layers.collect::<Result<BTreeMap<_, _>>>()?;
        let mut losses = Vec::new();
        for file in outgoing {
            let old = self.job.destination.join(file);
            let in_layer = || layers.get(file.parent()?);
            let loss = if let FileName::Region(area) =
                FileName::of(file.file_name().unwrap_or_default())
                && let Some(layer) = in_layer()
            {
                minecraft::export::loss(layer, &RegionFile::alone(old.as_path().into(), area))?
            } else if let Some(map) = self.maps.iter().find(|map| map.path == *file) {
                luanti::export::loss(self.job, map.layer, &old)?
            } else {
                let modified = old.metadata().and_then(|it| it.modified()).map(since_epoch);
                let is_newer = |(_, record): &(_, &FileRecord)| {
                    modified.is_ok_and(|time| time.as_millis() > record.modified.into())
                };
                self.files
                    .get(file)
                    .is_some_and(is_newer)
                    .then(|| "it is newer than the database's".into())
            };
            losses.extend(loss.map(|loss| Notice::new(&old, loss)));
            self.job.progress.advance(0)?;
        }
        losses.sort();
        Ok(losses)
    }

    pub fn write(&self, root: &Path) -> Result<Missed> {
        let (job, mut missed) = (self.job, Missed::default());
        let mut unknowns = in_parallel(job.threads, &self.regions, |task| {
            Ok((&task.region.path, task.write(job, root)?))
        })?;
        for task in &self.maps {
            unknowns.push((&task.path, task.write(job, root)?));
        }
        for (path, unknowns) in unknowns {
            missed.warnings.extend(unknowns.warning(&job.destination.join(path)));
            missed.problems.extend(unknowns.problem(&job.destination.join(path)));
        }
        for path in self.empty_files.iter().map(|path| root.join(path)) {
            File::create_new(&path).map_err(InteropError::io(&path))?;
        }
        // A damaged file of chunks is stored as it was too. That only counts if it gave no chunks.
        let of_chunks = self
            .regions
            .iter()
            .map(|it| &it.region.path)
            .chain(self.maps.iter().map(|it| &it.path));
        let written: BTreeSet<_> = of_chunks.filter(|path| root.join(path).exists()).collect();
        for task in self.regions.iter().filter(|it| !written.contains(&it.region.path)) {
            // With nothing to put in its place, even a file that we cannot read is better.
            let live = task.live.iter().flat_map(|live| live.strip_prefix(job.destination));
            missed.files.extend(
                live.filter(|_| !self.files.contains_key(&task.region.path)).map(Path::to_owned),
            );
        }
        for (path, (inner, record)) in self.files.iter().filter(|it| !written.contains(it.0)) {
            match write_file(job, inner, record, &root.join(path)) {
                Err(error) if is_damage(&error) || is_lost(&error) => {
                    remove_file(&root.join(path))?;
                    let message = format!("it cannot be put back: {error}");
                    missed.problems.push(Notice::new(&job.destination.join(path), message));
                    missed
                        .files
                        .extend(SIDE_FILES.iter().chain(&[""]).map(|end| side_file(path, end)));
                }
                written => written?,
            }
        }
        for (path, target) in &self.links {
            link(target, &root.join(path)).map_err(InteropError::io(path))?;
        }
        Ok(missed)
    }
}

fn is_lost(error: &InteropError) -> bool {
    matches!(error, InteropError::Database(error) if error.kind() == ErrorKind::NotFound)
}

fn write_file(job: &Job, inner: &InnerPath, record: &FileRecord, path: &Path) -> Result<()> {
    let file = File::create_new(path).map_err(InteropError::io(path))?;
    FileValues::of(inner).copy_to(&job.snapshot.values(), record.len, &file, path)?;
    if let Some(modified) = UNIX_EPOCH.checked_add(Duration::from_millis(record.modified)) {
        file.set_modified(modified).map_err(InteropError::io(path))?;
    }
    Ok(job.progress.advance(1)?)
}

pub(super) fn link(target: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(target, path);
}
