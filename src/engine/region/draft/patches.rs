//! A draft's patches: those that it makes of new chunks, and those that it takes over.

use super::{Change, Draft, Written};
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::node::Stored;
use crate::engine::format::record::{Owner, Payload, RecordRef};
use crate::engine::region::Located;
use crate::engine::region::patcher::Saved;
use crate::engine::region::staging::{self, Target};

impl Draft {
    /// The record that the last commit has for a chunk which may become a patch.
    fn last_record(&self, layer: LayerId, key: &Key) -> Option<RecordRef> {
        let state = self.catalog.layer(layer).filter(|state| state.spec.compressed)?;
        let root = state.root.filter(|root| root.offset() < self.published.end())?;
        // Damage here is for writing the index to deal with.
        let stored = self.published.find(root, key).ok()??.stored()?;
        // A staged version would land after the patch, and look newer to repair.
        let is_drafted = self.changes.get(&layer).is_some_and(|it| it.contains_key(key));
        (!is_drafted && !layer.is_internal()).then_some(stored.record)
    }

    /// Stores a new chunk: as a patch if that pays, and else whole.
    pub(super) fn save(
        &mut self,
        layer: LayerId,
        key: Key,
        written: Written,
        bytes: &[u8],
    ) -> Result<()> {
        staging::prefetch(bytes);
        let Some(last) = self.last_record(layer, &key) else {
            return self.put_copy(layer, key, written, Payload::raw(bytes), false).map(drop);
        };
        let reserve = |base: &[u8]| self.staging.reserve(layer, last, base);
        let target = match self.patcher.save((&self.published, layer), last, bytes, reserve) {
            Saved::AsBefore => {
                self.index_only_entries += 1;
                Target::Written(last)
            }
            Saved::Patch(patch) => {
                let owner =
                    Owner::Chunk { layer, key: key.clone(), schema: written.stamp.schema() };
                Target::Written(self.out.record(
                    &owner,
                    Payload::patch(patch, bytes.len()),
                    false,
                )?)
            }
            whole => {
                let is_base = matches!(whole, Saved::NewBase);
                let (target, shared) =
                    self.stage(layer, &key, written, Payload::raw(bytes), false)?;
                if is_base && !shared {
                    self.patcher.bases.expect(target, bytes);
                }
                // What it frees of later commits is in the head's length, which upkeep watches too.
                let frees_more = self.catalog.first.is_none_or(|first| last.offset < first.end);
                self.catalog.changes += u64::from(frees_more);
                target
            }
        };
        self.change_uncounted(layer, key, Change::Put(target, written))
    }

    /// Takes over a chunk of another file as the patch that it is, with its base. Says whether it
    /// was one, and readable.
    pub(crate) fn copy_patch(&mut self, key: &Key, chunk: &Located) -> Result<bool> {
        let (reader, layer) = (&chunk.region.reader, chunk.layer);
        let base = unless_damaged(reader.unchecked_base(chunk.stored.record))?.flatten();
        if base.is_none() || !self.layer(layer)?.spec.compressed {
            return Ok(false);
        }
        let Some(record) = unless_damaged(chunk.record())? else { return Ok(false) };
        let Some(patched) = unless_damaged(reader.patched(&record))? else { return Ok(false) };
        let owner = Owner::Chunk { layer, key: key.clone(), schema: chunk.stored.stamp.schema() };
        let at = self.copied_bases.copy(&mut self.out, (reader.id(), &patched), &owner)?;
        self.put_reference(layer, key.clone(), Stored { record: at, ..chunk.stored }).map(|()| true)
    }
}
