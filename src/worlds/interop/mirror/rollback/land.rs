//! Keeps the Luanti blocks without which the server would generate land through a build.

use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;

use super::options::{Changes, RollbackReport};
use crate::interop::error::Result;
use crate::interop::luanti::generation::Cubes;
use crate::interop::mirror::past::Tally;
use crate::interop::mirror::served::LiveMap;
use crate::interop::notice::Notice;
use crate::{Bounds, ChangeKind, Position};

/// The blocks of a map or of a layer.
pub(in crate::worlds::interop::mirror) struct Land<'a> {
    pub cubes: Cubes,
    /// For messages.
    pub path: &'a Path,
    pub positions: Box<dyn Fn(Bounds) -> Result<Vec<Position>> + 'a>,
}

impl<'a> Land<'a> {
    pub fn of(map: &'a LiveMap) -> Result<Self> {
        let positions = Box::new(|bounds| map.positions(bounds));
        Ok(Self { cubes: Cubes::of(&map.path)?, path: &map.path, positions })
    }

    /// `doomed` must be sorted.
    pub fn harmless_removals(
        &self,
        doomed: &[Position],
        report: &mut RollbackReport,
    ) -> Result<Changes> {
        let removals = doomed.iter().map(|&position| (position, ChangeKind::Removed)).collect();
        self.harmless(removals, &|at| doomed.binary_search(&at).is_ok(), report)
    }

    /// Of changes after which the server generates land again, those where that can only touch blocks
    /// that `may_change`. The report names the others.
    pub fn harmless(
        &self,
        changes: Changes,
        may_change: &dyn Fn(Position) -> bool,
        report: &mut RollbackReport,
    ) -> Result<Changes> {
        let mut judged = HashMap::new();
        let (mut harmless, mut left, mut needed) = (Vec::new(), Tally::default(), None);
        for (position, kind) in changes {
            let reach = self.cubes.reach(position);
            let is_harmless = match judged.entry(reach.min()) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    *new.insert((self.positions)(reach)?.into_iter().all(may_change))
                }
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
            report
                .warnings
                .extend(left.describe(&why).map(|message| Notice::new(self.path, message)));
            report.chunks_left += left.count;
        }
        Ok(harmless)
    }
}
