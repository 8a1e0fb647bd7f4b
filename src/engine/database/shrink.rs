//! Sealing and compacting on request.

use std::sync::Arc;

use super::handle::Database;
use super::seal::{RunOptions, Scope, Upkeep};
use super::write::Transaction;
use crate::engine::error::Result;
use crate::engine::format::layer::LayerSpec;

impl Database {
    /// Folds a folder's head into sealed regions now, and frees the space of old versions. A single
    /// file is rewritten likewise. Both do this by themselves as needed, unless
    /// [`Options::auto_seal`](crate::Options::auto_seal) is off.
    ///
    /// It rewrites every region that has a change, one at a time. So it needs room for one, and for
    /// what the head has that is new.
    /// Commits and reads go on meanwhile. Layers that are too small for a file stay in the head.
    ///
    /// # Errors
    /// Those of [every call that writes](Database#calls-that-write). Damage does not stop it: what
    /// parity can rebuild is healed, the rest goes on reading as damaged, and once all else is
    /// sealed the call fails with [`Damaged`](crate::ErrorKind::Damaged) to say so.
    pub fn seal(&self) -> Result<()> {
        self.with_all_committed()?.seal(RunOptions::new(Scope::Changed), &self.progress())
    }

    /// Does on this thread the sealing that is due, which is most often none. A tool that turns
    /// automatic sealing off calls it after writing, and the
    /// database then keeps to its bound on disk use.
    ///
    /// # Errors
    /// Those of [`seal`](Self::seal).
    pub fn seal_due(&self) -> Result<()> {
        self.with_all_committed()?.seal_due(&self.progress())
    }

    /// Rewrites everything small, and quick to read: shared records, spatial order, a dictionary where
    /// one wins, and a strong level. Dense layers stay dense, and a file that would grow is left
    /// as it is.
    ///
    /// It compresses every chunk again. A folder goes a region at a time, and keeps what is
    /// done if it is cancelled; a single file needs room for the result beside the original.
    /// Commits and reads go on meanwhile, and so does sealing, unless the world is under 1 MiB.
    ///
    /// # Errors
    /// Those of [`seal`](Self::seal).
    pub fn compact(&self) -> Result<()> {
        self.with_all_committed()?.compact(&self.progress())
    }

    /// Makes every compressed layer [dense](crate::LayerOptions::dense) from now on, and
    /// [compacts](Self::compact). Where chunks have a known shape that halves their size, and they are
    /// then slower to read.
    ///
    /// # Errors
    /// Those of [`seal`](Self::seal).
    pub fn compact_dense(&self) -> Result<()> {
        let engine = self.engine();
        self.with_all_committed()?.check()?;
        engine.declared.with(&engine.current, |declared, catalog| {
            let specs = catalog.grids().filter_map(|it| declared.find(catalog, &it.spec.name));
            for spec in specs.filter(|spec| spec.compressed && !spec.dense).collect::<Vec<_>>() {
                declared.set(Arc::new(LayerSpec { dense: true, ..LayerSpec::clone(&spec) }));
            }
        });
        self.compact()
    }

    /// Sealing sees only what is committed, so batches and changed settings come first.
    pub(super) fn with_all_committed(&self) -> Result<&Upkeep> {
        let (engine, upkeep) = (self.engine(), self.upkeep()?);
        let (tx, head) = (Transaction::begin(engine)?, engine.current.head());
        if engine.declared.all().iter().any(|spec| head.catalog.layer(spec.id).is_some()) {
            tx.commit()?;
        }
        Ok(upkeep)
    }
}
