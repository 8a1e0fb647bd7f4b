//! Walks a layer in key order: waiting batches over the head over the sealed regions.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::iter::Peekable;
use std::sync::Arc;

use super::hit::Found;
use super::pool;
use super::shared::{Shared, State};
use super::table::{self, Table};
use crate::error::Result;
use crate::format::LayerId;
use crate::format::key::{Area, Key};
use crate::format::span::Span;
use crate::region::cursor::Cursor;
use crate::region::{Located, Region};

pub(super) type Boxed<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// Two sorted walks side by side. An error on the left ends it, because what the left would have
/// said of the right's keys is unknown; one on the right is passed on.
pub(super) struct Join<L: Iterator, R: Iterator>(Option<(Peekable<L>, Peekable<R>)>);

pub(super) fn join<L: Iterator, R: Iterator>(left: L, right: R) -> Join<L, R> {
    Join(Some((left.peekable(), right.peekable())))
}

impl<K: Ord, A, B, L: Iterator<Item = Result<(K, A)>>, R: Iterator<Item = Result<(K, B)>>> Iterator
    for Join<L, R>
{
    type Item = Result<(K, Option<A>, Option<B>)>;

    fn next(&mut self) -> Option<Self::Item> {
        let (left, right) = self.0.as_mut()?;
        let order = match (left.peek(), right.peek()) {
            (Some(Ok(left)), Some(Ok(right))) => left.0.cmp(&right.0),
            (Some(Err(_)), _) | (_, None) => Ordering::Less,
            _ => Ordering::Greater,
        };
        let left = if order.is_le() { left.next() } else { None };
        let right = if order.is_ge() { right.next() } else { None };
        Some(match (left, right) {
            (Some(Err(error)), _) => {
                self.0 = None;
                Err(error)
            }
            (_, Some(Err(error))) => Err(error),
            (Some(Ok((key, left))), right) => {
                Ok((key, Some(left), right.and_then(Result::ok).map(|right| right.1)))
            }
            (None, Some(Ok((key, right)))) => Ok((key, None, Some(right))),
            (None, None) => return None,
        })
    }
}

/// `upper`, where `None` is a removal, over `lower`.
pub(super) fn overlay<T>(
    upper: impl Iterator<Item = Result<(Key, Option<T>)>>,
    lower: impl Iterator<Item = Result<(Key, T)>>,
) -> impl Iterator<Item = Result<(Key, T)>> {
    join(upper, lower).filter_map(|joined| {
        joined.map(|(key, upper, lower)| Some((key, upper.unwrap_or(lower)?))).transpose()
    })
}

/// One file's entries; `None` is a tombstone.
pub(super) fn entries(
    region: &Arc<Region>,
    layer: LayerId,
    span: Span,
) -> impl Iterator<Item = Result<(Key, Option<Located>)>> + Send + use<> {
    let root = region.catalog.root(layer);
    let region = region.clone();
    Cursor::new(&region.reader, root, span).map(move |found| {
        found.map(|(key, entry)| {
            (key, entry.stored().map(|stored| Located { region: region.clone(), layer, stored }))
        })
    })
}

/// One file's chunks.
pub(super) fn chunks(
    region: &Arc<Region>,
    layer: LayerId,
    span: Span,
) -> impl Iterator<Item = Result<(Key, Located)>> + Send + use<> {
    entries(region, layer, span)
        .filter_map(|found| found.map(|(key, located)| Some((key, located?))).transpose())
}

/// The chunks of one commit. Damage in a sealed region is an error among them; damage in the
/// head's index is the last.
pub(super) fn committed(
    shared: &Arc<Shared>,
    head: &Arc<Region>,
    layer: LayerId,
    span: Span,
) -> Boxed<(Key, Located)> {
    let in_head = entries(head, layer, span.clone());
    let (shared, head) = (shared.clone(), head.clone());
    let sealed = pool::listing(&head, layer, &span).flat_map(move |listed| {
        let opened = listed
            .and_then(|(area, sealed)| Ok((area, shared.sealed(&head, layer, area, sealed)?)));
        let walk = opened.as_ref().ok().map(|(area, region)| {
            chunks(region, layer, span.clone().and(Span::of_area(layer, *area)))
        });
        opened.err().map(Err).into_iter().chain(walk.into_iter().flatten())
    });
    Box::new(overlay(in_head, sealed))
}

impl Table {
    /// What reads give for each key that a waiting batch has.
    fn waiting_in(&self, state: &State, span: &Span) -> BTreeMap<Key, Option<Found>> {
        let id = self.spec.id;
        let keys = state.waiting.iter().flat_map(|batch| batch.of_layer(id)).map(|change| change.0);
        // An error comes from the commit below, whose walk will meet it too.
        let read = |key: &Key| {
            Some((key.clone(), self.shared.locate(state, id, key, |hit| Ok(hit.keep(id))).ok()?))
        };
        keys.filter(|key| span.holds(key)).filter_map(read).collect()
    }

    pub(super) fn walk(&self, span: Span) -> Boxed<(Key, Found)> {
        let state = self.state();
        let waiting = self.waiting_in(&state, &span);
        let committed = committed(&self.shared, &state.head, self.spec.id, span);
        let committed =
            committed.map(|found| found.map(|(key, located)| (key, Found::Stored(located))));
        if waiting.is_empty() {
            Box::new(committed)
        } else {
            Box::new(overlay(waiting.into_iter().map(Ok), committed))
        }
    }

    /// Like [`walk`](Self::walk), but a cache layer's damaged parts are left out.
    pub(super) fn walk_readable(&self, span: Span) -> impl Iterator<Item = Result<(Key, Found)>> {
        self.walk(span)
            .filter_map(|found| found.map(Some).or_else(|error| self.forgive(error)).transpose())
    }

    /// Sealed regions know their counts, so only the entries above them are looked up.
    pub(super) fn count(&self) -> Result<u64> {
        let (state, id) = (self.state(), self.spec.id);
        let quick = || {
            let mut count = 0u64;
            if let Some(layer) = state.head.catalog.layer(id) {
                count = layer.chunks;
                for listed in pool::listing(&state.head, id, &Span::All) {
                    count = count.saturating_add(listed?.1.chunks());
                }
                for found in
                    Cursor::new(&state.head.reader, layer.regions.and(layer.root), Span::All)
                {
                    let (key, _) = found?;
                    let mut held = None;
                    let region =
                        self.shared.covering((&state, layer, Area::of(id, &key)), &mut held)?;
                    let hidden = region.map_or(Ok(None), |region| table::find(region, id, &key))?;
                    count = count.saturating_sub(hidden.is_some().into());
                }
            }
            let committed = state.clone().committed();
            for (key, change) in self.waiting_in(&state, &Span::All) {
                let hidden = self.shared.locate(&committed, id, &key, |_| Ok(()))?;
                count = count
                    .saturating_add(change.is_some().into())
                    .saturating_sub(hidden.is_some().into());
            }
            Ok(count)
        };
        quick().or_else(|error| {
            self.forgive::<()>(error).map(|_| self.walk(Span::All).flatten().count() as u64)
        })
    }
}
