//! Works out what a rollback has to change. It only reads.

use super::map::MapPlan;
use super::regions::RegionsPlan;
use super::{RollbackReport, View};
use crate::interop::error::{InteropError, Result};
use crate::interop::minecraft::names::Area;
use crate::interop::mirror::dimension::{Dimension, are_same_part};
use crate::interop::mirror::source::seed;
use crate::interop::mirror::source::survey::LayerSource;
use crate::interop::mirror::store::manifest::{LayerRecord, Manifest};
use crate::interop::reader::Packed;
use crate::{Bounds, ChangeKind, Database, Error, ErrorKind, Layer, Position, Progress, Snapshot};

pub(super) struct Request<'a> {
    pub checkpoint: &'a str,
    pub dimension: Option<&'a str>,
    pub bounds: Bounds,
}

pub(super) enum Plan {
    Regions(RegionsPlan),
    Map(MapPlan),
}

impl Plan {
    pub fn new(db: &Database, view: &View, request: &Request, progress: &Progress) -> Result<Self> {
        let snapshot = db.open_checkpoint(request.checkpoint)?;
        let then = Then { manifest: Manifest::load(&snapshot)?.unwrap_or_default(), snapshot };
        let seeds = seed::seeds(&view.survey.listing);
        if let Some(difference) = seed::difference(&then.manifest.seeds, &seeds) {
            let cause = format!("it is not the world of that checkpoint: {difference}");
            return Err(InteropError::Unconfirmed { path: view.root().into(), cause });
        }
        let terrain = find_dimension(view, request.dimension)?.terrain().to_owned();
        let Some(earlier) = then.layer(&terrain) else {
            let cause = format!("the checkpoint {:?} has no layer {terrain:?}", request.checkpoint);
            return Err(Error::new(ErrorKind::NotFound, cause).into());
        };
        progress.start(0);
        match view.survey.layers.get(&terrain) {
            Some(LayerSource::Map { path, .. }) => {
                MapPlan::new(terrain, path, earlier, request.bounds, progress).map(Self::Map)
            }
            _ => {
                RegionsPlan::new(terrain, view, &then, request.bounds, progress).map(Self::Regions)
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Regions(plan) => plan.is_empty(),
            Self::Map(plan) => plan.is_empty(),
        }
    }

    pub fn describe(self, report: &mut RollbackReport) {
        match self {
            Self::Regions(plan) => plan.describe(report),
            Self::Map(plan) => plan.describe(report),
        }
    }
}

/// Among the world's dimensions, and those whose folder is there but has lost all its regions.
pub(super) fn find_dimension(view: &View, wanted: Option<&str>) -> Result<Dimension> {
    let listing = &view.survey.listing;
    let is_emptied = |(name, record): &(&String, &LayerRecord)| {
        matches!(record, LayerRecord::Regions(folder) if listing.nodes.contains_key(&folder.path))
            && !view.survey.layers.keys().any(|present| are_same_part(name, present))
    };
    let emptied = view.manifest.layers.iter().filter(is_emptied).map(|(name, _)| name);
    let names: Vec<_> = view.survey.layers.keys().chain(emptied).map(String::as_str).collect();
    if names.is_empty() {
        return Err(InteropError::unknown_format(view.root(), "a Minecraft or Luanti world"));
    }
    Dimension::find(names, wanted)
}

/// The database at the checkpoint.
pub(super) struct Then {
    snapshot: Snapshot,
    manifest: Manifest,
}

impl Then {
    /// The layer that held what `name` holds now, which the game may have moved since.
    pub fn layer(&self, name: &str) -> Option<EarlierLayer> {
        let moved = || self.snapshot.layers().into_iter().find(|it| are_same_part(it.name(), name));
        let layer = self.snapshot.find_layer(name).or_else(moved)?;
        Some(EarlierLayer { record: self.manifest.layers.get(layer.name()).cloned(), layer })
    }
}

#[derive(Clone)]
pub(super) struct EarlierLayer {
    pub layer: Layer,
    record: Option<LayerRecord>,
}

impl EarlierLayer {
    /// Whether a chunk that the layer lacks may have existed, in a file that was not read whole.
    fn may_have_missed(&self, position: Position) -> bool {
        match &self.record {
            Some(LayerRecord::Map(map)) => !map.reading.is_whole,
            Some(LayerRecord::Regions(folder)) => {
                let area = Area::of(position).0;
                folder.regions.get(&area).is_some_and(|region| !region.reading.is_whole)
            }
            None => false,
        }
    }
}

/// What to do with one chunk.
pub(super) enum Verdict {
    Leave,
    /// The checkpoint lacks it, but cannot vouch that it did not exist.
    Unknown,
    Change(ChangeKind),
}

/// `now` is the unpacked chunk in the world. One that cannot be read counts as changed.
pub(super) fn judge(
    earlier: Option<&EarlierLayer>,
    position: Position,
    now: Result<Option<Packed>>,
) -> Result<Verdict> {
    let then = earlier.map_or(Ok(None), |earlier| earlier.layer.get(position))?;
    Ok(match (then, now) {
        (_, Err(error @ InteropError::Io { .. })) => return Err(error),
        (None, Ok(None)) => Verdict::Leave,
        (None, _) if earlier.is_some_and(|it| it.may_have_missed(position)) => Verdict::Unknown,
        (None, _) => Verdict::Change(ChangeKind::Removed),
        (Some(_), Ok(None)) => Verdict::Change(ChangeKind::Added),
        (Some(then), Ok(Some(now))) if *then == *now.bytes => Verdict::Leave,
        (Some(_), _) => Verdict::Change(ChangeKind::Modified),
    })
}

pub(super) fn unknown_message([x, y, z]: Position) -> String {
    format!(
        "chunk ({x}, {y}, {z}) is left as it is: the checkpoint lacks it, but could not read all \
         of its file"
    )
}
