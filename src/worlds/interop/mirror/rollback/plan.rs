//! Works out what a rollback has to change. It only reads.

use super::RollbackReport;
use super::journal::{Journal, NotedCheckpoint};
use super::map::MapPlan;
use super::regions::RegionsPlan;
use super::view::View;
use crate::interop::error::Result;
use crate::interop::mirror::past::Past;
use crate::interop::mirror::served::LiveMap;
use crate::interop::mirror::source::survey::LayerSource;
use crate::{Bounds, Database, Error, ErrorKind};

pub(super) struct Request<'a> {
    pub checkpoint: &'a str,
    pub dimension: Option<&'a str>,
    pub bounds: Bounds,
    /// If only these go back.
    pub blocks: Option<Bounds>,
}

impl Request<'_> {
    pub fn journal(&self, db: &Database, view: &View, undo: NotedCheckpoint) -> Result<Journal> {
        Ok(Journal {
            checkpoint: NotedCheckpoint::of(db, self.checkpoint)?,
            undo,
            terrain: view.find_dimension(self.dimension)?.terrain().into(),
            corners: [self.bounds.min(), self.bounds.max()],
            blocks: self.blocks.map(|blocks| [blocks.min(), blocks.max()]),
        })
    }
}

pub(in crate::worlds::interop::mirror) enum Plan {
    Regions(RegionsPlan),
    Map(MapPlan),
}

impl Plan {
    /// Fills `report` with all but the checkpoint that undoes it.
    pub(super) fn new(
        db: &Database,
        view: &View,
        request: &Request,
        report: &mut RollbackReport,
    ) -> Result<Self> {
        let past = Past::of(db, db.open_checkpoint(request.checkpoint)?, Some(request.checkpoint))?;
        let terrain = view.find_dimension(request.dimension)?.terrain().to_owned();
        let earlier = past.layer(&terrain);
        if earlier.layer.is_none() {
            let cause = format!(
                "the checkpoint {:?} has no layer {terrain:?}; it is of the folder {}",
                request.checkpoint, past.manifest.source
            );
            return Err(Error::new(ErrorKind::NotFound, cause).into());
        } else if let Some(record) = earlier.record {
            view.check_world(db, &terrain, &past.manifest, record.path())?;
        }
        let (bounds, progress) = (request.bounds, &db.progress());
        progress.start(0);
        let mut plan = match view.survey.layers.get(&terrain) {
            Some(LayerSource::Map { path, served, .. }) => {
                let map = LiveMap::open(path, served.as_ref())?;
                Self::Map(MapPlan::back_to(&earlier, terrain, &map, bounds, report, progress)?)
            }
            _ => {
                Self::Regions(RegionsPlan::back_to(&past, terrain, view, bounds, report, progress)?)
            }
        };
        plan.list_changes(report);
        if let Some(blocks) = request.blocks {
            let whole = std::mem::take(&mut report.changes);
            let narrowed = super::exact::narrow(&whole, blocks, &past, view, report, progress)?;
            match &mut plan {
                Self::Regions(plan) => plan.narrow(&narrowed)?,
                Self::Map(plan) => plan.narrow(&narrowed)?,
            }
            plan.list_changes(report);
        }
        Ok(plan)
    }

    pub fn list_changes(&self, report: &mut RollbackReport) {
        report.has_heights = matches!(self, Self::Map(_));
        report.changes = match self {
            Self::Regions(plan) => plan.changes(),
            Self::Map(plan) => plan.changes(),
        };
    }
}
