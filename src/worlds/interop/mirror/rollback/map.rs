//! Changes blocks of a Luanti map, in one SQLite transaction.

use std::collections::BTreeSet;
use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};

use super::options::{Changes, ChunkChange, RollbackReport};
use crate::interop::error::{InteropError, Result};
use crate::interop::luanti::generation::{Cubes, is_generated};
use crate::interop::luanti::world::Map;
use crate::interop::luanti::writer::MapWriter;
use crate::interop::mirror::past::{Knowledge, PastLayer, Tally, Unknowns};
use crate::interop::notice::Notice;
use crate::interop::reader::{Packed, Reader};
use crate::{Bounds, ChangeKind, Layer, Position, Progress};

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
        changes.extend(harmless(&map, ungenerated, &may_change, report)?);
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
        let removals = doomed.iter().map(|&position| (position, ChangeKind::Removed)).collect();
        let changes = harmless(map, removals, &|at| doomed.binary_search(&at).is_ok(), report)?;
        Ok(Self { name, path: map.path.to_path_buf(), earlier: None, changes })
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

/// Of changes after which the server generates land again, those where that can only touch blocks
/// that `may_change`. The report names the others.
fn harmless(
    map: &Map,
    changes: Changes,
    may_change: &dyn Fn(Position) -> bool,
    report: &mut RollbackReport,
) -> Result<Changes> {
    let (cubes, mut judged) = (Cubes::of(&map.path)?, HashMap::new());
    let (mut harmless, mut left, mut needed) = (Vec::new(), Tally::default(), None);
    for (position, kind) in changes {
        let reach = cubes.reach(position);
        let is_harmless = match judged.entry(reach.min()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(map.positions(reach)?.into_iter().all(may_change)),
        };
        if is_harmless {
            harmless.push((position, kind));
        } else {
            left.add(position);
            needed.get_or_insert(reach);
        }
    }
    if let Some(reach) = needed {
        let [x, y, z] = reach.min().map(|axis| i64::from(axis) * 16);
        let [far_x, far_y, far_z] = reach.max().map(|axis| i64::from(axis) * 16 + 15);
        let why = format!(
            "is left as it is: without it the server would generate all of \
             {x},{y},{z}:{far_x},{far_y},{far_z} again, through what is built there"
        );
        report.warnings.extend(left.describe(&why).map(|message| Notice::new(&map.path, message)));
        report.chunks_left += left.count;
    }
    Ok(harmless)
}
