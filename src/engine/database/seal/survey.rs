//! Measures what a head has for each sealed region, and between them. It reads indexes and
//! records' lengths, and decodes nothing.

use std::collections::HashMap;

use super::plan::Stretch;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::layer::LayerState;
use crate::engine::format::ledger::Sealed;
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;
use crate::engine::region::pack::ENTRY_LEN;
use crate::engine::view::View;

/// Records remembered, so that a shared one counts once.
const MAX_REMEMBERED: usize = 1 << 18;
/// What a tombstone takes in the head if it has no neighbours.
const TOMBSTONE_LEN: u64 = 64;

/// Where a stretch is.
pub(super) struct Place {
    pub(super) range: KeyRange,
    pub(super) sealed: Option<Sealed>,
    /// Sealed chunks that the head replaces or removes.
    hidden: u64,
}

impl Place {
    /// Its region, if the head replaces or removes every chunk of that.
    pub(super) fn hidden_region(&self) -> Option<&Sealed> {
        self.sealed.as_ref().filter(|sealed| !sealed.is_unknown() && sealed.chunks == self.hidden)
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub(super) places: Vec<Place>,
    pub(super) stretches: Vec<Stretch>,
}

impl Survey {
    /// `stuck` are the runs of keys that must not be rewritten now.
    pub(super) fn of(
        base: &View,
        layer: &LayerState,
        mut stuck: Vec<KeyRange>,
        region_len: u64,
        go_on: &dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        let (mut survey, is_cache) = (Self::default(), layer.spec.is_cache());
        let listed = unless_damaged(base.shelf.list(layer.id, &Span::All))?;
        stuck.extend(listed.is_none().then(KeyRange::all));
        stuck.extend(
            layer.masks.iter().filter(|mask| mask.is_damage).map(|mask| mask.range.clone()),
        );
        let mut regions = listed.into_iter().flatten().peekable();
        let mut last_seen_in = HashMap::<u64, usize>::new();
        for (step, count) in base.head.entries(layer.id, Span::All).zip(0u64..) {
            let (key, chunk) = match step {
                Ok(entry) => entry,
                Err(gap) => {
                    unless_damaged::<()>(Err(gap.error))?;
                    stuck.push(gap.range);
                    continue;
                }
            };
            if count.is_multiple_of(4096) {
                go_on()?;
            }
            while let Some(sealed) = regions.next_if(|sealed| sealed.range.first <= key) {
                survey.push(sealed.range.clone(), Some(sealed));
            }
            match survey.places.last_mut().zip(survey.stretches.last()) {
                Some((place, _)) if place.range.contains(&key) => {}
                // It hides nothing.
                _ if chunk.is_none() => continue,
                Some((place, stretch))
                    if place.sealed.is_none() && stretch.added - stretch.repeated < region_len =>
                {
                    place.range.last = key.clone();
                }
                _ => survey.push(KeyRange::of_key(&key), None),
            }
            let index = survey.places.len() - 1;
            let (place, stretch) = (&mut survey.places[index], &mut survey.stretches[index]);
            stretch.changes += 1;
            stretch.added += if chunk.is_some() { ENTRY_LEN } else { 0 };
            if last_seen_in.len() == MAX_REMEMBERED {
                last_seen_in.clear();
            }
            let has_chunk = chunk.is_some();
            if let Some(chunk) = chunk {
                let seen_in = last_seen_in.insert(chunk.stored.record.offset, index);
                let len = if seen_in == Some(index) { 0 } else { chunk.record_len() };
                stretch.added += len;
                stretch.repeated +=
                    if seen_in.is_some() && place.sealed.is_none() { len } else { 0 };
            }
            if place.sealed.is_none() || stretch.is_stuck || layer.mask_at(&key).is_some() {
                continue;
            }
            match unless_damaged(base.sealed_under(layer.id, &key))? {
                Some(Some(hidden)) => {
                    (stretch.freed, place.hidden) =
                        (stretch.freed + hidden.record_len(), place.hidden + 1)
                }
                Some(None) => stretch.added += if has_chunk { 0 } else { TOMBSTONE_LEN },
                // Parity may heal it, and a cache can do without. The job will tell.
                None => stretch.freed = stretch.sealed,
            }
        }
        regions.for_each(|sealed| survey.push(sealed.range.clone(), Some(sealed)));
        for (place, stretch) in survey.places.iter().zip(&mut survey.stretches) {
            let is_cleared = layer.masks.iter().any(|mask| mask.range.overlaps(&place.range));
            if let Some(sealed) = &place.sealed {
                // The index and the file's own cost go with the chunks too.
                let by_count = (u128::from(sealed.len) * u128::from(place.hidden)
                    / u128::from(sealed.chunks.max(1))) as u64;
                stretch.freed = if is_cleared {
                    stretch.sealed
                } else {
                    stretch.freed.max(by_count).min(stretch.sealed)
                };
                stretch.changes += u64::from(is_cleared);
                stretch.is_stuck |= sealed.is_unknown() && !is_cache && !is_cleared;
            }
            stretch.is_stuck |= stuck.iter().any(|range| range.overlaps(&place.range));
        }
        survey.split_at(&stuck);
        Ok(survey)
    }

    fn push(&mut self, range: KeyRange, sealed: Option<Sealed>) {
        let len = sealed.as_ref().map_or(0, |sealed| sealed.len.max(1));
        self.stretches.push(Stretch { sealed: len, ..Stretch::default() });
        self.places.push(Place { range, sealed, hidden: 0 });
    }

    /// A job takes in all keys between its stretches, so none may reach across what is stuck.
    fn split_at(&mut self, stuck: &[KeyRange]) {
        for range in stuck {
            let index = self.places.partition_point(|place| place.range.last < range.first);
            if self.places.get(index).is_some_and(|next| !next.range.overlaps(range)) {
                self.places.insert(index, Place { range: range.clone(), sealed: None, hidden: 0 });
                self.stretches.insert(index, Stretch { is_stuck: true, ..Stretch::default() });
            }
        }
    }
}
