//! Changes blocks of a Luanti map, in one SQLite transaction.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::land::Land;
use super::options::{Changes, ChunkChange, Narrowed, RollbackReport};
use crate::interop::error::{InteropError, Result};
use crate::interop::luanti::generation::is_generated;
use crate::interop::luanti::world::Map;
use crate::interop::luanti::writer::MapWriter;
use crate::interop::mirror::past::{Knowledge, PastLayer, Unknowns};
use crate::interop::reader::{Packed, Reader};
use crate::{Bounds, Layer, Position, Progress};

pub(in crate::worlds::interop::mirror) struct MapPlan {
    name: String,
    path: PathBuf,
    earlier: Option<Layer>,
    changes: Changes,
}

impl MapPlan {
    pub fn back_to(
        earlier: &PastLayer,
        name: String,
        path: &Path,
        bounds: Bounds,
        report: &mut RollbackReport,
        progress: &Progress,
    ) -> Result<Self> {
        let (map, knowledge) = (Map::open(path)?, earlier.knowledge_of_map());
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
            let now = match map.get(0, position).and_then(|it| it.map(Packed::unpacked).transpose())
            {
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
        changes.extend(Land::of(&map)?.harmless(ungenerated, &may_change, report)?);
        changes.sort_by_key(|(position, _)| *position);
        Ok(Self { name, path: path.into(), earlier: earlier.layer.clone(), changes })
    }

    /// `doomed` must be sorted.
    pub fn removing(
        name: String,
        map: &Map,
        doomed: &[Position],
        report: &mut RollbackReport,
    ) -> Result<Self> {
        let changes = Land::of(map)?.harmless_removals(doomed, report)?;
        Ok(Self { name, path: map.path.to_path_buf(), earlier: None, changes })
    }

    pub(super) fn narrow(&mut self, narrowed: &Narrowed) -> Result<()> {
        Ok(narrowed.apply(&self.name, &mut self.earlier, &mut self.changes)?)
    }

    pub fn carry_out(&self, progress: &Progress) -> Result<()> {
        progress.start(self.changes.len() as u64);
        let mut map = MapWriter::open(&self.path)?;
        for &(position, _) in &self.changes {
            match self.earlier.as_ref().map_or(Ok(None), |layer| layer.get(position))? {
                Some(block) => map.put(&self.name, position, &block)?,
                None => map.remove(position)?,
            }
            progress.advance(1)?;
        }
        map.commit()
    }

    pub fn changes(&self) -> Vec<ChunkChange> {
        ChunkChange::list(&self.name, self.changes.iter().copied()).collect()
    }
}
