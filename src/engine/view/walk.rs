//! Walking a layer in key order, and counting it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::join::{overlay, with_gaps};

use super::{Found, View};
use crate::engine::error::Result;
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerState;
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;
use crate::engine::region::Located;
use crate::engine::region::cursor::{Gap, Step};

pub(crate) type Walk<T> = Box<dyn Iterator<Item = Step<T>> + Send>;

impl View {
    pub(crate) fn walk(&self, layer: LayerId, span: &Span) -> Walk<Found> {
        let committed = self.walk_over_base(layer, span);
        if self.waiting.is_empty() {
            return committed;
        }
        Box::new(overlay(self.waiting_in(layer, span).into_values(), committed))
    }

    /// What this commit's own files have, whatever waits or lies beneath.
    pub(super) fn own_walk(&self, layer: LayerId, span: &Span) -> Walk<Found> {
        let stored = self
            .stored(layer, span)
            .map(|step| step.map(|(key, located)| (key, Found::Stored(located))));
        match &self.past {
            Some(past) => {
                Box::new(overlay(past.walk(layer, span), with_gaps(past.gaps(layer, span), stored)))
            }
            None => Box::new(stored),
        }
    }

    /// The head over its masks and sealed regions.
    fn stored(&self, layer: LayerId, span: &Span) -> Walk<Located> {
        if let Some(remote) = self.remote.clone() {
            return remote.walk(layer, span);
        }
        let in_head = self.head.entries(layer, span.clone());
        let masks = self.head.catalog.layer(layer).into_iter().flat_map(|state| &state.masks);
        let lost = masks.filter(|mask| mask.is_damage && span.touches(&mask.range));
        let lost = lost.map(|mask| Gap { range: mask.range.clone(), error: self.lost_index() });
        Box::new(overlay(in_head, with_gaps(lost.collect(), self.sealed(layer, span))))
    }

    /// The sealed chunks that no mask hides.
    pub(crate) fn sealed(&self, layer: LayerId, span: &Span) -> Walk<Located> {
        let Some(state) = self.head.catalog.layer(layer).cloned() else {
            return Box::new(std::iter::empty());
        };
        let regions = match self.shelf.list(layer, span) {
            _ if is_masked(&state, &KeyRange::all()) => Vec::new(),
            Ok(regions) => regions,
            Err(error) => {
                return Box::new(std::iter::once(Err(Gap { range: KeyRange::all(), error })));
            }
        };
        let (shelf, span, masked) = (self.shelf.clone(), span.clone(), state.clone());
        let unmasked = regions.into_iter().filter(move |sealed| !is_masked(&masked, &sealed.range));
        let steps = unmasked.flat_map(move |sealed| {
            let (chunks, failure) = match shelf.open(&sealed) {
                Ok(region) => (Some(region.entries(layer, span.within(&sealed.range))), None),
                Err(error) => (None, Some(Err(Gap { range: KeyRange::all(), error }))),
            };
            failure.into_iter().chain(chunks.into_iter().flatten()).filter_map(move |step| {
                match step {
                    Ok((key, located)) => Some(Ok((key, located?))),
                    Err(gap) if !gap.range.overlaps(&sealed.range) => {
                        Some(Err(Gap { range: sealed.range.clone(), ..gap }))
                    }
                    Err(gap) => Some(Err(Gap { range: gap.range.within(&sealed.range), ..gap })),
                }
            })
        });
        Box::new(steps.filter(move |step| match step {
            Ok((key, _)) => state.mask_at(key).is_none(),
            Err(gap) => !is_masked(&state, &gap.range),
        }))
    }

    /// What reads give for each key that a waiting batch has.
    fn waiting_in(&self, layer: LayerId, span: &Span) -> BTreeMap<Key, Step<Option<Found>>> {
        let keys =
            self.waiting.iter().flat_map(|batch| batch.of_layer(layer)).map(|change| change.0);
        let read = |key: &Key| match self.find(layer, key) {
            Ok(found) => Ok((key.clone(), found)),
            Err(error) => Err(Gap { range: KeyRange::of_key(key), error }),
        };
        keys.filter(|key| span.holds(key)).map(|key| (key.clone(), read(key))).collect()
    }

    /// Sealed regions know their counts, so only the entries above them are looked up.
    pub(crate) fn count(self: &Arc<Self>, layer: LayerId) -> Result<u64> {
        let state = self.head.catalog.layer(layer);
        if self.past.is_some()
            || self.remote.is_some()
            || state.is_some_and(|state| !state.masks.is_empty())
        {
            return self
                .walk(layer, &Span::All)
                .try_fold(0, |count, step| step.map(|_| count + 1).map_err(Into::into));
        }
        let mut count = self.count_in_base(layer)?;
        if let Some(state) = state {
            let regions = self.shelf.list(layer, &Span::All)?;
            count = count.saturating_add(state.chunks);
            for sealed in &regions {
                if sealed.is_unknown() {
                    self.shelf.open(sealed)?;
                }
                count = count.saturating_add(sealed.chunks);
            }
            for step in self.head.cursor(layer, Span::All).take_while(|_| !regions.is_empty()) {
                count = count.saturating_sub(self.sealed_under(layer, &step?.0)?.is_some().into());
            }
        }
        let committed = self.clone().committed();
        for step in self.waiting_in(layer, &Span::All).into_values() {
            let (key, change) = step?;
            let hidden = committed.find(layer, &key)?;
            count = count
                .saturating_add(change.is_some().into())
                .saturating_sub(hidden.is_some().into());
        }
        Ok(count)
    }

    /// What is sealed under `key`, whatever the head says.
    pub(crate) fn sealed_under(&self, layer: LayerId, key: &Key) -> Result<Option<Located>> {
        let Some(listed) = self.shelf.find(layer, key)? else { return Ok(None) };
        let mut seated = None;
        let region = self.shelf.region(listed, &mut seated)?;
        let stored = region.find(layer, key)?.and_then(|entry| entry.stored());
        Ok(stored.map(|stored| Located { region: region.clone(), layer, stored }))
    }
}

/// Whether nothing that is sealed in `range` shows.
pub(crate) fn is_masked(layer: &LayerState, range: &KeyRange) -> bool {
    layer.masks.iter().any(|mask| mask.range.covers(range))
}
