//! Decides whether a chunk that is saved again becomes a patch, and makes it.
//!
//! Every patch of a chunk builds on its last whole version, never on another patch. So a read
//! takes one patch at most, and a ruined patch costs no later save. A base serves one key alone.

use std::collections::BTreeMap;

use super::bases::{Bases, Kept};
use super::reader::Reader;
use crate::engine::codec::diff;
use crate::engine::format::LayerId;
use crate::engine::format::record::RecordRef;

/// Beside a shorter payload, a patch would save nothing.
const LEAST_BASE_LEN: usize = 32;
/// A patch has about this much even if next to nothing has changed.
const SMALL_PATCH_LEN: usize = 32;

/// A try that fails costs about half of what compressing does. A layer earns one with each patch,
/// and with this many chunks that are saved again without a try. A prime, so that where
/// saves go round, it is not always the same chunk's turn.
const TRY_COST: u32 = 31;
const MOST_CREDIT: u32 = 64 * TRY_COST;
const FIRST_CREDIT: u32 = 8 * TRY_COST;

/// What there is to write for a chunk.
pub(super) enum Saved<'a> {
    /// Nothing: its last record has the same bytes.
    AsBefore,
    Patch(&'a [u8]),
    /// All of it, and its next save is likely to be a patch.
    NewBase,
    Whole,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Try {
    Unchanged,
    Patched,
    Failed,
}

pub(super) struct Patcher {
    pub(super) bases: Bases,
    /// Whole records before this offset are another writer's, and may be shared.
    own_from: u64,
    credit: BTreeMap<LayerId, u32>,
    patch: Vec<u8>,
}

impl Patcher {
    pub(super) fn new(own_from: u64) -> Self {
        Self { bases: Bases::default(), own_from, credit: BTreeMap::new(), patch: Vec::new() }
    }

    /// A chunk whose `last` version cannot be read is stored whole. A whole record becomes a base
    /// only if `reserve` can keep it, with these bytes, for this key alone.
    pub(super) fn save(
        &mut self,
        (published, layer): (&Reader, LayerId),
        last: RecordRef,
        chunk: &[u8],
        reserve: impl FnOnce(&[u8]) -> bool,
    ) -> Saved<'_> {
        let credit = *self.credit.entry(layer).or_insert(FIRST_CREDIT);
        // A chunk that has patched before has paid for its try.
        if credit < TRY_COST && !matches!(published.unchecked_base(last), Ok(Some(_))) {
            self.credit.insert(layer, credit + 1);
            return Saved::Whole;
        }
        let Some(outcome) = self.try_patch(published, last, chunk, reserve) else {
            return Saved::Whole;
        };
        let credit = match outcome {
            Try::Failed => credit.saturating_sub(TRY_COST),
            _ => MOST_CREDIT.min(credit + TRY_COST),
        };
        self.credit.insert(layer, credit);
        match outcome {
            Try::Unchanged => Saved::AsBefore,
            Try::Patched => Saved::Patch(&self.patch),
            Try::Failed if credit >= TRY_COST => Saved::NewBase,
            Try::Failed => Saved::Whole,
        }
    }

    /// `None` if there is no base to try.
    fn try_patch(
        &mut self,
        published: &Reader,
        last: RecordRef,
        chunk: &[u8],
        reserve: impl FnOnce(&[u8]) -> bool,
    ) -> Option<Try> {
        // A base is checked each time, or a save could be built on one that has rotted.
        let record = published.record(last).ok()?;
        let patched = record.is_patch().then(|| published.patched(&record)).transpose().ok()?;
        let base = patched.as_ref().map_or(&record, |patched| &patched.base);
        let stored_len = base.payload().bytes.len();
        if patched.is_none() && (last.offset < self.own_from || !record.can_be_base())
            || stored_len < LEAST_BASE_LEN
        {
            return None;
        }

        let mut kept = self.bases.take(base)?;
        super::staging::prefetch(&kept.bytes);
        self.patch.clear();
        base.as_base().encode(&mut self.patch);
        let is_short = diff::steps(chunk, &kept.bytes, limit(&kept, stored_len), &mut self.patch);
        let outcome = match patched {
            None if chunk == kept.bytes => Try::Unchanged,
            _ if !is_short => Try::Failed,
            None if !reserve(&kept.bytes) => Try::Failed,
            Some(_) if record.payload().bytes == self.patch => Try::Unchanged,
            _ => Try::Patched,
        };
        if outcome == Try::Patched {
            kept.spent += self.patch.len().saturating_sub(SMALL_PATCH_LEN);
        }
        match outcome {
            Try::Failed => self.bases.recycle(kept),
            _ => self.bases.keep(base.as_base().record(), kept),
        }
        Some(outcome)
    }
}

/// The longest patch that is better than a new base. Patches repeat all changes since the base, so
/// in the end even short ones have cost more than a new one would.
fn limit(base: &Kept, stored_len: usize) -> usize {
    let left = (stored_len + stored_len / 2).saturating_sub(base.spent);
    (stored_len / 2).min(SMALL_PATCH_LEN + left)
}
