//! Decides whether a chunk that is saved again becomes a patch, and makes it.
//!
//! Every patch of a chunk builds on its last whole version, never on another patch. So a read
//! takes one patch at most, and a ruined patch costs no later save. A base serves one key alone.

use std::collections::HashMap;

use lru::LruCache;

use super::reader::{Reader, Record};
use crate::engine::codec::{self, diff};
use crate::engine::format::LayerId;
use crate::engine::format::patch::Base;
use crate::engine::format::record::RecordRef;

/// Decoded bases are kept up to this many bytes. Any other is decoded again from the head.
const MAX_KEPT_BYTES: usize = 32 << 20;
/// What keeping one takes besides its bytes.
const KEPT_OVERHEAD: usize = 128;
/// Once that room is full, one base in this many pushes out others. Were it each, a game that goes
/// round a few more chunks than fit would never find one.
const ADMIT_EVERY: u32 = 8;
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
}

struct Kept {
    bytes: Vec<u8>,
    /// What its patches have taken beyond [`SMALL_PATCH_LEN`] each.
    spent: usize,
}

impl Kept {
    fn cost(&self) -> usize {
        self.bytes.capacity() + KEPT_OVERHEAD
    }

    /// The longest patch that is better than a new base. Patches repeat all changes since the base,
    /// so in the end even short ones have cost more than a new one would.
    fn limit(&self, stored_len: usize) -> usize {
        let left = (stored_len + stored_len / 2).saturating_sub(self.spent);
        (stored_len / 2).min(SMALL_PATCH_LEN + left)
    }
}

pub(super) struct Patcher {
    /// Whole records before this offset are another writer's, and may be shared.
    own_from: u64,
    credit: HashMap<LayerId, u32>,
    kept: LruCache<Base, Kept>,
    kept_bytes: usize,
    turned_away: u32,
    /// The memory of the last base that was not kept.
    spare: Vec<u8>,
    patch: Vec<u8>,
}

impl Patcher {
    pub(super) fn new(own_from: u64) -> Self {
        Self {
            own_from,
            credit: HashMap::new(),
            kept: LruCache::unbounded(),
            kept_bytes: 0,
            turned_away: 0,
            spare: Vec::new(),
            patch: Vec::new(),
        }
    }

    /// `None` if `chunk` is best stored whole, and if its `last` version cannot be read. A whole
    /// record becomes a base only if `reserve` can keep it, with these bytes, for this key alone.
    pub(super) fn save(
        &mut self,
        (published, layer): (&Reader, LayerId),
        last: RecordRef,
        chunk: &[u8],
        reserve: impl FnOnce(&[u8]) -> bool,
    ) -> Option<Saved<'_>> {
        let credit = self.credit.entry(layer).or_insert(FIRST_CREDIT);
        // A chunk that has patched before has paid for its try.
        if *credit < TRY_COST && published.unchecked_base(last).ok()?.is_none() {
            *credit += 1;
            return None;
        }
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

        let mut kept = self.take(base)?;
        self.patch.clear();
        base.as_base().encode(&mut self.patch);
        let is_short = diff::steps(chunk, &kept.bytes, kept.limit(stored_len), &mut self.patch);
        let unchanged = match patched {
            None => chunk == kept.bytes,
            Some(_) => is_short && record.payload().bytes == self.patch,
        };
        let fits = unchanged || is_short && (patched.is_some() || reserve(&kept.bytes));
        let credit = self.credit.entry(layer).or_default();
        if !fits {
            *credit = credit.saturating_sub(TRY_COST);
            self.set_aside(kept);
            return None;
        }
        *credit = MOST_CREDIT.min(*credit + TRY_COST);
        kept.spent += if unchanged { 0 } else { self.patch.len().saturating_sub(SMALL_PATCH_LEN) };
        self.keep(base.as_base(), kept);
        Some(if unchanged { Saved::AsBefore } else { Saved::Patch(&self.patch) })
    }

    fn take(&mut self, base: &Record<'_>) -> Option<Kept> {
        if let Some(kept) = self.kept.pop(&base.as_base()) {
            self.kept_bytes -= kept.cost();
            return Some(kept);
        }
        let mut bytes = std::mem::take(&mut self.spare);
        bytes.clear();
        codec::decode(base.payload(), None, &mut bytes).ok()?;
        Some(Kept { bytes, spent: 0 })
    }

    fn keep(&mut self, base: Base, mut kept: Kept) {
        kept.bytes.shrink_to(kept.bytes.len() + kept.bytes.len() / 4);
        if self.kept_bytes + kept.cost() > MAX_KEPT_BYTES {
            self.turned_away = (self.turned_away + 1) % ADMIT_EVERY;
            if self.turned_away != 0 || kept.cost() > MAX_KEPT_BYTES {
                return self.set_aside(kept);
            }
        }
        self.kept_bytes += kept.cost();
        self.kept.put(base, kept);
        while self.kept_bytes > MAX_KEPT_BYTES
            && let Some((_, oldest)) = self.kept.pop_lru()
        {
            self.kept_bytes -= oldest.cost();
            self.set_aside(oldest);
        }
    }

    fn set_aside(&mut self, kept: Kept) {
        if kept.cost() <= MAX_KEPT_BYTES / 32 {
            self.spare = kept.bytes;
        }
    }
}
