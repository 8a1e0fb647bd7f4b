//! Rolls back blocks of a Luanti map, in one SQLite transaction.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::RollbackReport;
use super::options::Changes;
use super::plan::{EarlierLayer, Verdict, judge, unknown_message};
use crate::interop::error::Result;
use crate::interop::luanti::world::Map;
use crate::interop::luanti::writer::MapWriter;
use crate::interop::notice::Notice;
use crate::interop::reader::{Packed, Reader};
use crate::{Bounds, Layer, Progress};

pub(super) struct MapPlan {
    name: String,
    path: PathBuf,
    earlier: Layer,
    changes: Changes,
    warnings: Vec<Notice>,
}

impl MapPlan {
    pub fn new(
        name: String,
        path: &Path,
        earlier: EarlierLayer,
        bounds: Bounds,
        progress: &Progress,
    ) -> Result<Self> {
        let map = Map::open(path)?;
        let mut positions = BTreeSet::from_iter(map.positions(bounds)?);
        for entry in earlier.layer.iter_box(bounds) {
            positions.insert(entry?.position());
        }
        let (mut changes, mut warnings) = (Vec::new(), Vec::new());
        for position in positions {
            let now = map.get(0, position).and_then(|now| now.map(Packed::unpacked).transpose());
            match judge(Some(&earlier), position, now)? {
                Verdict::Leave => {}
                Verdict::Unknown => warnings.push(Notice::new(path, unknown_message(position))),
                Verdict::Change(kind) => changes.push((position, kind)),
            }
            progress.advance(1)?;
        }
        Ok(Self { name, path: path.into(), earlier: earlier.layer, changes, warnings })
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn carry_out(&self, progress: &Progress) -> Result<()> {
        progress.start(self.changes.len() as u64);
        let mut map = MapWriter::open(&self.path)?;
        for &(position, _) in &self.changes {
            match self.earlier.get(position)? {
                Some(block) => map.put(&self.name, position, &block)?,
                None => map.remove(position)?,
            }
            progress.advance(1)?;
        }
        map.commit()
    }

    pub fn describe(self, report: &mut RollbackReport) {
        report.changes.push((self.name, self.changes));
        report.warnings.extend(self.warnings);
    }
}
