//! Takes the old versions of some values out of history, and their bytes out of the files.
//!
//! A checkpoint sees the history's base wherever a key has no chain. So once all is archived,
//! removing a value's chains makes every checkpoint see what the present has.

use super::context::{RunMonitor, UpkeepContext};
use super::plan::Scope;
use super::run::RunOptions;
use super::store::{Destination, Store};
use super::upkeep::Upkeep;
use crate::engine::codec::training::Effort;
use crate::engine::database::handle::Database;
use crate::engine::error::{ErrorKind, Result};
use crate::engine::format::LayerId;
use crate::engine::format::span::Span;
use crate::engine::history::chain::Chain;
use crate::engine::progress::Progress;

impl Database {
    /// Makes every checkpoint have what the database has now for the values that `is_meant` picks
    /// by name, in one commit. Their old bytes stay until [`scrub_values`](Self::scrub_values).
    pub(crate) fn erase_history_of_values(&self, is_meant: impl Fn(&str) -> bool) -> Result<()> {
        let engine = self.engine();
        if engine.current.head().catalog.base.is_some() {
            let cause = "nothing can be erased from an overlay's base; flatten the overlay first";
            return Err(engine.error(ErrorKind::InvalidUse, cause));
        }
        self.with_all_committed()?.erase(&is_meant, &self.progress())
    }

    /// Writes all files again that may have held a value that is gone. If it is cut short, it can
    /// be run again.
    pub(crate) fn scrub_values(&self) -> Result<()> {
        self.with_all_committed()?.scrub(&self.progress())
    }
}

impl Upkeep {
    fn erase(&self, is_meant: &dyn Fn(&str) -> bool, progress: &Progress) -> Result<()> {
        let _no_compaction = self.compacting.lock();
        let monitor = RunMonitor::of_call(&self.engine, progress);
        self.run_to_end(RunOptions::new(Scope::Changed), &monitor)?;
        self.between_runs(|context| remove_chains(context, is_meant))?;
        monitor.verdict()
    }

    fn scrub(&self, progress: &Progress) -> Result<()> {
        let _no_compaction = self.compacting.lock();
        let monitor = RunMonitor::of_call(&self.engine, progress);
        let seal = || self.run_to_end(RunOptions::new(Scope::Changed), &monitor);
        seal()?;
        // A region's dictionary is made of pieces of its records, and is handed down to the regions
        // that replace it. Only the highest effort always chooses a new one.
        let holders = [LayerId::VALUES, LayerId::VALUES.history(), LayerId::CHAINS];
        self.compact_regions(&monitor, Effort::SMALLEST, |it| !holders.contains(&it.layer))?;
        seal()?;
        monitor.verdict()?;
        self.between_runs(|context| {
            context.sweep()?;
            let cause = "files with the old content are still being read; close the programs that \
                         have the database open, and run this again";
            match context.sweeper.is_pending() {
                true => Err(self.engine.error(ErrorKind::Locked, cause)),
                false => Ok(()),
            }
        })
    }
}

/// The pages of changes go on naming the keys, which only costs a look.
fn remove_chains(context: &UpkeepContext, is_meant: &dyn Fn(&str) -> bool) -> Result<()> {
    let (now, layer) = (context.engine.current.committed(), LayerId::VALUES.history());
    let mut store = Store::new(Destination::Live(&context.engine), &now);
    for step in now.walk(layer, &Span::All) {
        let (key, _) = step?;
        if is_meant(&key.name())
            && let Some(record) = store.read(layer, &key)?
        {
            let chain = Chain::parse(&record).map_err(|flaw| now.damaged(flaw))?;
            chain.older.iter().for_each(|full| store.remove(LayerId::CHAINS, full.key()));
            store.remove(layer, key);
        }
    }
    store.flush()
}
