//! Changes blocks of a Luanti map, in one transaction.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::land::Land;
use super::options::{Changes, ChunkChange, Narrowed, RollbackReport};
use crate::interop::error::{InteropError, Result};
use crate::interop::luanti::generation::is_generated;
use crate::interop::luanti::writer::MapWriter;
use crate::interop::mirror::past::{Knowledge, PastLayer, Unknowns};
use crate::interop::mirror::served::LiveMap;
use crate::{Bounds, Database, Layer, Position, Progress, Stamp};

pub(in crate::worlds::interop::mirror) struct MapPlan {
    name: String,
    path: PathBuf,
    served: Option<Layer>,
    earlier: Option<Layer>,
    changes: Changes,
}

impl MapPlan {
    pub fn back_to(
        earlier: &PastLayer,
        name: String,
        map: &LiveMap,
        bounds: Bounds,
        report: &mut RollbackReport,
        progress: &Progress,
    ) -> Result<Self> {
        let (path, knowledge) = (&*map.path, earlier.knowledge_of_map());
        let mut positions = BTreeSet::from_iter(map.positions(bounds)?);
        for position in earlier.positions(bounds) {
            positions.insert(position?);
        }
        if positions.is_empty() {
            report.warnings.push(super::empty_area(path));
        }
        let (mut changes, mut unknowns) = (Vec::new(), Unknowns::default());
        // Blocks whose land the server will have to generate again.
        let mut ungenerated = Vec::new();
        for position in positions {
            let now = match map.get(position) {
                Err(error @ InteropError::Io { .. }) => return Err(error),
                now => now,
            };
            let verdict = earlier.judge(position, knowledge, now.as_ref().map(Option::as_ref))?;
            if let Some(kind) = unknowns.note(position, &verdict) {
                let then = earlier.layer.as_ref().map_or(Ok(None), |layer| layer.get(position))?;
                let is_land = now.map_or(true, |now| now.is_some_and(|it| is_generated(&it.bytes)));
                let was_land = then.is_some_and(|then| is_generated(&then));
                if is_land && !was_land { &mut ungenerated } else { &mut changes }
                    .push((position, kind));
            }
            progress.advance(1)?;
        }
        report.add_unknowns(path, &unknowns);
        // Generating would run over the blocks that are left as they are, too.
        let is_all_known = knowledge == Knowledge::Whole && unknowns.damaged.count == 0;
        let may_change = |position| is_all_known && bounds.contains(position);
        changes.extend(Land::of(map)?.harmless(ungenerated, &may_change, report)?);
        changes.sort_by_key(|(position, _)| *position);
        Ok(Self {
            name,
            path: path.into(),
            served: map.served().cloned(),
            earlier: earlier.layer.clone(),
            changes,
        })
    }

    /// `doomed` must be sorted.
    pub fn removing(
        name: String,
        map: &LiveMap,
        doomed: &[Position],
        report: &mut RollbackReport,
    ) -> Result<Self> {
        let changes = Land::of(map)?.harmless_removals(doomed, report)?;
        Ok(Self {
            name,
            path: map.path.clone(),
            served: map.served().cloned(),
            earlier: None,
            changes,
        })
    }

    pub(super) fn narrow(&mut self, narrowed: &Narrowed) -> Result<()> {
        Ok(narrowed.apply(&self.name, &mut self.earlier, &mut self.changes)?)
    }

    pub fn carry_out(&self, db: &Database) -> Result<()> {
        let progress = db.progress();
        progress.start(self.changes.len() as u64);
        let mut blocks = self.changes.iter().map(|&(position, _)| {
            progress.advance(1)?;
            let block = self.earlier.as_ref().map_or(Ok(None), |layer| layer.get(position))?;
            Ok::<_, InteropError>((position, block))
        });
        if let Some(layer) = &self.served {
            let mut tx = db.write()?;
            blocks.try_for_each(|change| match change? {
                (position, Some(block)) => {
                    Ok(tx.put_stamped(layer, position, block, Stamp::new().with_time(0))?)
                }
                (position, None) => Ok::<_, InteropError>(tx.remove(layer, position)?),
            })?;
            return Ok(tx.commit()?);
        }
        let mut map = MapWriter::open(&self.path)?;
        blocks.try_for_each(|change| match change? {
            (position, Some(block)) => map.put(&self.name, position, &block),
            (position, None) => map.remove(position),
        })?;
        map.commit()
    }

    pub fn changes(&self) -> Vec<ChunkChange> {
        ChunkChange::list(&self.name, self.changes.iter().copied()).collect()
    }
}
