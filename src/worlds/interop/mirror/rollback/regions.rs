//! Works out which chunks of a Minecraft dimension a rollback or a trim changes, region by region.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::options::{Changes, ChunkChange, Narrowed, RollbackReport};
use super::rewrite::Staged;
use super::view::View;
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::SLOTS;
use crate::interop::minecraft::names::{Area, FileName, REGION_EXTENSIONS, REGION_FOLDERS};
use crate::interop::minecraft::region::{Region, RegionFile};
use crate::interop::mirror::dimension;
use crate::interop::mirror::past::{Knowledge, Past, PastLayer, Unknowns};
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::source::survey::{LayerSource, RegionSource};
use crate::interop::mirror::store::manifest::{Gap, LayerRecord, Manifest, RegionFolder};
use crate::interop::notice::Notice;
use crate::{Bounds, ChangeKind, Layer, Position, Progress};

/// Blocks along the side of a chunk.
const CHUNK_SIDE: i64 = 16;

pub(in crate::worlds::interop::mirror) struct RegionsPlan {
    terrain: String,
    folders: Vec<FolderPlan>,
}

struct FolderPlan {
    name: String,
    path: PathBuf,
    earlier: Option<Layer>,
    regions: Vec<RegionPlan>,
}

pub(super) struct RegionPlan {
    pub area: Area,
    pub file: Option<RegionFile>,
    pub has_twins: bool,
    pub changes: Changes,
}

/// One of a dimension's folders of regions, which need not exist.
struct Folder<'a> {
    view: &'a View,
    name: String,
    inner: InnerPath,
    path: PathBuf,
    sources: Option<&'a BTreeMap<Area, RegionSource>>,
}

impl<'a> Folder<'a> {
    fn all_of(terrain: &str, view: &'a View) -> Result<Vec<Self>> {
        let mut folders = Vec::new();
        for kind in REGION_FOLDERS {
            let name = dimension::join(dimension::split(terrain).0, kind);
            let Some(inner) = view.path_of(&name) else { continue };
            let sources = match view.survey.layers.get(&name) {
                Some(LayerSource::Regions { regions, .. }) => Some(regions),
                _ => None,
            };
            folders.push(Self { view, name, path: view.place_of(&inner)?, inner, sources });
        }
        Ok(folders)
    }

    fn source(&self, area: Area) -> Option<&'a RegionSource> {
        self.sources?.get(&area)
    }

    fn excluded_regions(&self) -> impl Iterator<Item = Area> {
        let gaps = self.view.survey.listing.gaps_in(&self.inner);
        gaps.filter_map(|(file, gap)| match (gap, FileName::of(file.name().as_ref())) {
            (Gap::Excluded, FileName::Region(area)) => Some(area),
            _ => None,
        })
    }

    /// No checkpoint could undo a change to what snapshots leave out, so it is not made.
    fn without_excluded(
        &self,
        mut areas: BTreeSet<Area>,
        report: &mut RollbackReport,
    ) -> BTreeSet<Area> {
        let is_excluded = |area: &Area| {
            let mut files =
                REGION_EXTENSIONS.iter().map(|end| self.inner.join(area.file_name(end)));
            self.source(*area).is_none()
                && files.any(|file| self.view.manifest.excluded.covers(&file))
        };
        let all = areas.len();
        areas.retain(|area| !is_excluded(area));
        if areas.len() < all && self.path.exists() {
            let message = "what is excluded from snapshots here is left as it is";
            report.warnings.push(Notice::new(&self.path, message));
        }
        areas
    }

    /// Paper leaves the data of deleted chunks behind. That looks like a lost header, until the
    /// owner has confirmed it to a snapshot.
    fn is_cleared_in_place(&self, area: Area) -> bool {
        let Some(LayerRecord::Regions(record)) = self.view.manifest.layers.get(&self.name) else {
            return false;
        };
        record.regions.get(&area).is_some_and(|it| it.reading.is_whole && it.reading.chunks == 0)
            && self.source(area).is_some_and(|it| Region::listing_nothing(&it.file).is_some())
    }

    fn region_plan(&self, area: Area, changes: Changes) -> Option<RegionPlan> {
        let source = self.source(area);
        let (file, has_twins) =
            (source.map(|it| it.file.clone()), source.is_some_and(|it| it.has_twins));
        (!changes.is_empty()).then_some(RegionPlan { area, file, has_twins, changes })
    }

    fn compare(
        &self,
        area: Area,
        earlier: &PastLayer,
        bounds: Bounds,
        report: &mut RollbackReport,
    ) -> Result<Changes> {
        let file = self.source(area).map(|source| &source.file);
        let mut region = match file.map(Region::open).transpose() {
            Err(InteropError::Damaged { .. }) if self.is_cleared_in_place(area) => None,
            Err(InteropError::Damaged { path, cause, .. }) => {
                if slots_within(area, bounds).count() < SLOTS {
                    return Err(only_whole(area, path, &cause));
                }
                report
                    .warnings
                    .push(Notice::new(&path, format!("it is written anew, since {cause}")));
                None
            }
            opened => opened?,
        };
        let knowledge = earlier.knowledge_of_region(area, file.map(|file| &*file.path));
        let (mut changes, mut unknowns) = (Vec::new(), Unknowns::default());
        for slot in slots_within(area, bounds) {
            let now = match region.as_mut().map_or(Ok(None), |region| region.read(slot)) {
                Err(error @ InteropError::Io { .. }) => return Err(error),
                now => now,
            };
            let position = area.position(slot);
            let verdict = earlier.judge(position, knowledge, now.as_ref().map(Option::as_ref))?;
            changes.extend(unknowns.note(position, &verdict).map(|kind| (position, kind)));
        }
        let path = file.map_or(&*self.path, |file| &file.path);
        report.add_unknowns(path, &unknowns);
        if knowledge != Knowledge::Whole && !changes.is_empty() {
            let message =
                "the checkpoint could not read all of it, so some chunks may go further back";
            report.warnings.push(Notice::new(path, message));
        }
        Ok(changes)
    }
}

impl RegionsPlan {
    pub fn back_to(
        past: &Past,
        terrain: String,
        view: &View,
        bounds: Bounds,
        report: &mut RollbackReport,
        progress: &Progress,
    ) -> Result<Self> {
        let bounds = columns(bounds);
        let (mut folders, mut terrain_areas) = (Vec::new(), BTreeSet::new());
        for folder in Folder::all_of(&terrain, view)? {
            let earlier = past.layer(&folder.name);
            let live = folder.sources.into_iter().flat_map(BTreeMap::keys).copied();
            let live = live.chain(folder.excluded_regions());
            let mut areas: BTreeSet<_> =
                live.filter(|&area| slots_within(area, bounds).next().is_some()).collect();
            for position in earlier.positions(bounds) {
                areas.insert(Area::of(position?).0);
            }
            areas.extend(&terrain_areas);
            if folder.name == terrain {
                terrain_areas = areas.clone();
            }
            let mut regions = Vec::new();
            for area in folder.without_excluded(areas, report) {
                let changes = folder.compare(area, &earlier, bounds, report)?;
                progress.advance(changes.len() as u64)?;
                regions.extend(folder.region_plan(area, changes));
            }
            let Folder { name, path, .. } = folder;
            folders.push(FolderPlan { name, path, earlier: earlier.layer, regions });
        }
        let is_unchanged =
            folders.iter().all(|it| it.regions.is_empty()) && report.chunks_left == 0;
        if is_unchanged && past.layer(&terrain).positions(bounds).next().is_none() {
            report.warnings.push(super::empty_area(view.root()));
        }
        Ok(Self { terrain, folders })
    }

    /// Takes chunks of terrain away, with their entities and points of interest.
    pub fn removing(
        terrain: String,
        view: &View,
        doomed: &[Position],
        report: &mut RollbackReport,
    ) -> Result<Self> {
        let mut by_area = BTreeMap::<_, Vec<_>>::new();
        doomed.iter().for_each(|&at| by_area.entry(Area::of(at).0).or_default().push(at));
        let mut folders = Vec::new();
        for folder in Folder::all_of(&terrain, view)? {
            let mut regions = Vec::new();
            for area in folder.without_excluded(by_area.keys().copied().collect(), report) {
                let region = match folder.source(area).map(|source| Region::open(&source.file)) {
                    Some(Err(InteropError::Damaged { path, cause, .. })) => {
                        report
                            .warnings
                            .push(Notice::new(&path, format!("left as it is, since {cause}")));
                        continue;
                    }
                    Some(opened) => opened?,
                    None => continue,
                };
                let present =
                    by_area[&area].iter().filter(|&&at| region.time(Area::of(at).1).is_some());
                let changes = present.map(|&position| (position, ChangeKind::Removed)).collect();
                regions.extend(folder.region_plan(area, changes));
            }
            folders.push(FolderPlan {
                name: folder.name,
                path: folder.path,
                earlier: None,
                regions,
            });
        }
        Ok(Self { terrain, folders })
    }

    pub(super) fn narrow(&mut self, narrowed: &Narrowed) -> Result<()> {
        for FolderPlan { name, earlier, regions, .. } in &mut self.folders {
            regions.iter_mut().try_for_each(|it| narrowed.apply(name, earlier, &mut it.changes))?;
            regions.retain(|region| !region.changes.is_empty());
        }
        Ok(())
    }

    /// Writes the new files beside the old. `manifest` is of the world as it is now.
    pub(super) fn stage(&self, manifest: &Manifest, progress: &Progress) -> Result<Staged> {
        let record = |name: &str| match manifest.layers.get(name) {
            Some(LayerRecord::Regions(record)) => Some(record),
            _ => None,
        };
        let (mut staged, no_record) = (Staged::default(), RegionFolder::default());
        progress.start(self.folders.iter().map(|folder| folder.regions.len() as u64).sum());
        for folder in &self.folders {
            Staged::clear_leftovers(&folder.path)?;
            let record = record(&folder.name).or(record(&self.terrain)).unwrap_or(&no_record);
            for region in &folder.regions {
                staged.add(
                    &folder.path,
                    region,
                    folder.earlier.as_ref(),
                    record.shape(region.area),
                )?;
                progress.advance(1)?;
            }
        }
        Ok(staged)
    }

    pub fn changes(&self) -> Vec<ChunkChange> {
        let mut all = Vec::new();
        for FolderPlan { name, regions, .. } in &self.folders {
            let mut changes: Vec<_> = regions.iter().flat_map(|it| it.changes.clone()).collect();
            changes.sort_by_key(|(position, _)| *position);
            all.extend(ChunkChange::list(name, changes));
        }
        all
    }
}

/// Minecraft's chunks are whole columns, all at y = 0.
pub(in crate::worlds::interop::mirror) fn columns(bounds: Bounds) -> Bounds {
    let column = |[x, _, z]: Position| [x, 0, z];
    Bounds::new(column(bounds.min()), column(bounds.max()))
}

fn slots_within(area: Area, bounds: Bounds) -> impl Iterator<Item = usize> {
    (0..SLOTS).filter(move |&slot| bounds.contains(area.position(slot)))
}

/// The refusal to change a part of a file of which the rest cannot be carried over.
pub(super) fn only_whole(area: Area, path: PathBuf, cause: &str) -> InteropError {
    let [x, z] = area.coordinates().map(|axis| i64::from(axis) * 32 * CHUNK_SIDE);
    let [far_x, far_z] = [x, z].map(|axis| axis + 32 * CHUNK_SIDE - 1);
    let cause = format!("{cause}. It can only be rolled back whole: {x},{z}:{far_x},{far_z}");
    InteropError::Damaged { path, position: None, cause }
}
