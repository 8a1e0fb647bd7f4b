//! Looking for one key.

use super::{Found, Hit, PendingChange, View};
use crate::engine::chunk::Chunk;
use crate::engine::error::Result;
use crate::engine::format::key::Key;
use crate::engine::format::node::IndexEntry;
use crate::engine::format::{Flaw, LayerId};

const MASKED: Flaw = Flaw("the index for this part of the layer was found ruined");

impl View {
    /// For a key under a mask of damage.
    #[cold]
    pub(crate) fn lost_index(&self) -> crate::Error {
        self.damaged(MASKED)
    }

    /// Calls `read` with the chunk under `key`, if there is one.
    #[inline(always)]
    pub(crate) fn locate<T>(
        &self,
        layer: LayerId,
        key: &Key,
        read: impl FnOnce(Hit<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.locate_or(None, layer, key, read)
    }

    /// The same, but with `instead` it gives that rather than open a file, encode or decode history.
    #[inline(always)]
    pub(crate) fn locate_or<T>(
        &self,
        instead: Option<T>,
        layer: LayerId,
        key: &Key,
        read: impl FnOnce(Hit<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let (waiting, built) =
            if self.waiting.is_empty() { (None, None) } else { self.waiting_change(layer, key) };
        let owner = match self.base.is_some() && waiting.is_none() {
            true => self.owner(layer, key, instead.is_none())?,
            false => Some((self, layer)),
        };
        let Some((view, layer)) = owner else { return Ok(instead) };
        view.locate_between((waiting, built), instead, layer, key, read)
    }

    /// The same in this commit's own files, whatever waits or lies beneath.
    pub(crate) fn locate_own<T>(
        &self,
        instead: Option<T>,
        layer: LayerId,
        key: &Key,
        read: impl FnOnce(Hit<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.locate_between((None, None), instead, layer, key, read)
    }

    #[inline(always)]
    fn locate_between<T>(
        &self,
        (waiting, built): (Option<&PendingChange>, Option<&Chunk>),
        instead: Option<T>,
        layer: LayerId,
        key: &Key,
        read: impl FnOnce(Hit<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let (old, fetched);
        let mut seated = None;
        let hit = 'found: {
            if let Some(change) = waiting {
                if instead.is_some() && change.needs_encoding() {
                    return Ok(instead);
                }
                break 'found change.chunk()?.map(Hit::Waiting);
            }
            if let Some(past) = &self.past {
                if instead.is_some() && past.may_have(layer, key)? {
                    return Ok(instead);
                }
                old = past.find(layer, key)?;
                if let Some(version) = &old {
                    break 'found version.as_ref().map(Found::hit);
                }
            }
            if let Some(remote) = &self.remote {
                fetched = remote.find(layer, key)?;
                break 'found fetched
                    .as_ref()
                    .map(|chunk| Hit::Stored(&chunk.region, chunk.stored));
            }
            let Some(state) = self.head.catalog.layer(layer) else { break 'found None };
            if let Some(entry) =
                state.root.map_or(Ok(None), |root| self.head.reader.find(root, key))?
            {
                break 'found entry.stored().map(|stored| Hit::Stored(&self.head, stored));
            }
            match state.mask_at(key) {
                Some(mask) if mask.is_damage => return Err(self.lost_index()),
                Some(_) => break 'found None,
                None => {}
            }
            let Some(listed) = self.shelf.find(layer, key)? else { break 'found None };
            if instead.is_some() && !self.shelf.is_open(listed) {
                return Ok(instead);
            }
            let region = self.shelf.region(listed, &mut seated)?;
            region
                .find(layer, key)?
                .and_then(IndexEntry::stored)
                .map(|stored| Hit::Stored(region, stored))
        };
        match hit.or(built.map(Hit::Waiting)) {
            Some(hit) => read(hit).map(Some),
            None => Ok(None),
        }
    }

    pub(crate) fn find(&self, layer: LayerId, key: &Key) -> Result<Option<Found>> {
        self.locate(layer, key, |hit| Ok(hit.keep(layer)))
    }

    /// The chunk, leaving the cache alone.
    pub(crate) fn read(&self, layer: LayerId, key: &Key) -> Result<Option<Chunk>> {
        self.find(layer, key)?.map(|found| found.hit().read(layer)).transpose()
    }

    /// The newest waiting change under `key`; and a chunk built since, which counts only if there
    /// is no other.
    #[inline(never)]
    pub(super) fn waiting_change(
        &self,
        layer: LayerId,
        key: &Key,
    ) -> (Option<&PendingChange>, Option<&Chunk>) {
        let mut built = None;
        for batch in self.waiting.iter().rev() {
            match batch.get(layer, key) {
                Some(PendingChange::Put(chunk)) if batch.only_if_absent => built = Some(chunk),
                Some(change) => return (Some(change), built),
                None => {}
            }
        }
        (None, built)
    }
}
