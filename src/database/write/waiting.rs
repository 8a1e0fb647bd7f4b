//! Commits the batches that wait. Whoever gets the writer next does that, in one commit, so a batch
//! comes before every transaction that begins after it was submitted.

use super::Transaction;
use crate::database::state::Wakers;
use crate::error::Result;
use crate::format::LayerId;
use crate::format::key::Key;
use crate::region::writer::Durability;
use crate::view::Pending;

impl Transaction<'_> {
    /// Their tickets get any error. The wakers are the caller's to wake, once it holds no lock.
    pub(super) fn commit_batches(&mut self) -> Wakers {
        let (batches, mut wakers) = (self.engine.queue.waiting(), Wakers::default());
        if batches.is_empty() {
            return wakers;
        }
        // A batch that cannot be applied fails alone; what stops the commit fails them all.
        let applied: Vec<Result<()>> =
            batches.iter().map(|(changes, _)| self.apply(changes)).collect();
        let committed = self.finish(Durability::Durable, batches.len());
        if let Err(error) = &committed {
            log::error!("batches were not saved: {error}");
        }
        // What was built, or was for a cache, is no loss.
        let mut lost = batches.iter().zip(&applied).filter(|((changes, _), _)| changes.is_precious);
        let failure =
            committed.clone().err().or_else(|| lost.find_map(|(_, applied)| applied.clone().err()));
        self.engine.queue.done(batches.len(), failure);
        for ((_, outcome), applied) in batches.iter().zip(applied) {
            outcome.set(applied.and(committed.clone()), &mut wakers);
        }
        wakers
    }

    fn apply(&mut self, changes: &Pending) -> Result<()> {
        changes.layers.keys().try_for_each(|&layer| self.declare(layer))?;
        for (&layer, keys) in &changes.layers {
            for (key, change) in keys {
                if !changes.only_if_absent || self.is_vacant(layer, key)? {
                    self.set(
                        layer,
                        key.clone(),
                        change.as_ref().map(|chunk| (&**chunk, chunk.stamp)),
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Whether a built chunk may go there. A read that fails says nothing, so that is an error.
    fn is_vacant(&mut self, layer: LayerId, key: &Key) -> Result<bool> {
        let is_cache = self
            .guard()
            .writer()
            .draft
            .catalog
            .layer(layer)
            .is_some_and(|layer| layer.spec.is_cache());
        // Only reading can tell whether a cache's chunk is damaged.
        let check = |found: crate::view::Found| {
            if is_cache { found.hit().read(layer).map(drop) } else { Ok(()) }
        };
        match self.find(layer, key).and_then(|found| found.map(check).transpose()) {
            Err(error) if error.is_damage() && is_cache => Ok(true),
            found => Ok(found?.is_none()),
        }
    }
}
