//! Works out which chunks of a Minecraft dimension a rollback changes, region by region.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::options::Changes;
use super::plan::{EarlierLayer, Then, Verdict, judge, unknown_message};
use super::rewrite::Staged;
use super::{RollbackReport, View};
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::SLOTS;
use crate::interop::minecraft::names::{Area, REGION_FOLDERS};
use crate::interop::minecraft::region::{Region, RegionFile};
use crate::interop::mirror::dimension;
use crate::interop::mirror::source::survey::{LayerSource, RegionSource};
use crate::interop::mirror::store::manifest::{LayerRecord, Manifest, RegionFolder};
use crate::interop::notice::Notice;
use crate::{Bounds, Layer, Progress};

/// Blocks along the side of a chunk.
const CHUNK_SIDE: i64 = 16;

pub(super) struct RegionsPlan {
    pub terrain: String,
    folders: Vec<FolderPlan>,
    warnings: Vec<Notice>,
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

impl RegionsPlan {
    pub fn new(
        terrain: String,
        view: &View,
        then: &Then,
        bounds: Bounds,
        progress: &Progress,
    ) -> Result<Self> {
        let column = |[x, _, z]: [i32; 3]| [x, 0, z];
        let bounds = Bounds::new(column(bounds.min()), column(bounds.max()));
        let mut plan = Self { terrain, folders: Vec::new(), warnings: Vec::new() };
        let no_sources = BTreeMap::new();
        for kind in REGION_FOLDERS {
            let name = dimension::join(dimension::split(&plan.terrain).0, kind);
            let (path, sources) = match view.survey.layers.get(&name) {
                Some(LayerSource::Regions { folder, regions }) => {
                    (folder.under(view.root())?, regions)
                }
                _ => (view.place_for(&name)?, &no_sources),
            };
            let earlier = then.layer(&name);
            let listing = &view.survey.listing;
            let mut hidden = listing.hidden().filter_map(|inner| inner.under(view.root()).ok());
            if let Some(hidden) = hidden.find(|hidden| hidden.parent() == Some(&path)) {
                let cause = "it cannot be read, and a rollback might hide it; mend or remove it";
                return Err(InteropError::io(&hidden)(std::io::Error::other(cause)));
            }
            let mut areas: BTreeSet<_> = sources
                .keys()
                .copied()
                .filter(|&area| slots_within(area, bounds).next().is_some())
                .collect();
            for entry in earlier.iter().flat_map(|earlier| earlier.layer.iter_box(bounds)) {
                areas.insert(Area::of(entry?.position()).0);
            }
            let mut regions = Vec::new();
            for area in areas {
                let region = plan.compare(area, sources.get(&area), earlier.as_ref(), bounds)?;
                progress.advance(region.changes.len() as u64)?;
                regions.extend(Some(region).filter(|region| !region.changes.is_empty()));
            }
            let earlier = earlier.map(|earlier| earlier.layer);
            plan.folders.push(FolderPlan { name, path, earlier, regions });
        }
        Ok(plan)
    }

    fn compare(
        &mut self,
        area: Area,
        source: Option<&RegionSource>,
        earlier: Option<&EarlierLayer>,
        bounds: Bounds,
    ) -> Result<RegionPlan> {
        let file = source.map(|source| source.file.clone());
        let mut region = match file.as_ref().map(Region::open).transpose() {
            Err(InteropError::Damaged { path, cause, .. }) => {
                if slots_within(area, bounds).count() < SLOTS {
                    return Err(only_whole(area, path, &cause));
                }
                self.warnings
                    .push(Notice::new(&path, format!("it is written anew, since {cause}")));
                None
            }
            opened => opened?,
        };
        let mut changes = Vec::new();
        for slot in slots_within(area, bounds) {
            let now = region.as_mut().map_or(Ok(None), |region| region.read(slot));
            match (judge(earlier, area.position(slot), now)?, &file) {
                (Verdict::Change(kind), _) => changes.push((area.position(slot), kind)),
                (Verdict::Unknown, Some(file)) => {
                    self.warnings
                        .push(Notice::new(&file.path, unknown_message(area.position(slot))));
                }
                _ => {}
            }
        }
        Ok(RegionPlan { area, file, has_twins: source.is_some_and(|it| it.has_twins), changes })
    }

    pub fn is_empty(&self) -> bool {
        self.folders.iter().all(|folder| folder.regions.is_empty())
    }

    /// Writes the new files beside the old. `manifest` is of the world as it is now.
    pub fn stage(&self, manifest: &Manifest, progress: &Progress) -> Result<Staged> {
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

    pub fn describe(self, report: &mut RollbackReport) {
        for FolderPlan { name, regions, .. } in self.folders {
            let mut changes: Vec<_> = regions.into_iter().flat_map(|it| it.changes).collect();
            changes.sort_by_key(|(position, _)| *position);
            report.changes.push((name, changes));
        }
        report.warnings.extend(self.warnings);
    }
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
