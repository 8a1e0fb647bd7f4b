//! What differs between two views, skipping the regions and subtrees that they share.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::join::{Joined, Seen, Side, join};
use super::walk::Walk;
use super::{Found, Hit, View};
use crate::engine::codec;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::ledger::Sealed;
use crate::engine::format::range::{self, KeyRange};
use crate::engine::format::span::Span;
use crate::engine::region::Region;
use crate::engine::region::cursor::{Differences, Gap};

/// A key with what each side has under it, or a gap in one side. They come in no set order.
pub(crate) type Difference = Joined<Found, Found>;
type Boxed = Box<dyn Iterator<Item = Difference> + Send>;

/// A layer of a view.
#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) view: Arc<View>,
    pub(crate) layer: LayerId,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Comparison {
    /// Compares two copies of one sealed region as well, since either may have rotted.
    pub(crate) distrusts_copies: bool,
    pub(crate) ignores_time: bool,
}

/// `None` is a side without the layer.
pub(crate) fn differences(sides: [Option<Source>; 2], span: Span, comparison: Comparison) -> Boxed {
    let [Some(old), Some(new)] = &sides else { return side_by_side(&sides, &span) };
    let layers = [old.layer, new.layer];
    let waiting = [old, new].into_iter().flat_map(|side| {
        side.view.waiting.iter().flat_map(|batch| batch.of_layer(side.layer)).map(|it| it.0)
    });
    let waiting: BTreeSet<Key> = waiting.filter(|key| span.holds(key)).cloned().collect();
    let in_batches = look_up([old.clone(), new.clone()], &span, Some(waiting.clone()));
    // All else is as the commits have it.
    let [old, new] =
        &[old, new].map(|side| Source { view: side.view.clone().committed(), ..*side });
    let has_base = [old, new].iter().any(|side| side.view.beneath(side.layer).is_some());
    let is_remote = old.view.remote.is_some() || new.view.remote.is_some();
    let suspects = (!has_base && !is_remote).then(|| Suspects::find([old, new], &span, comparison));
    let candidates = match suspects {
        None => {
            let sides = [old.clone(), new.clone()];
            let keys = match has_base {
                true => super::base::suspects(sides.clone(), &span, comparison),
                false => super::remote::suspects([old, new], &span),
            };
            look_up(sides, &span, keys)
        }
        Some(Ok(suspects)) => suspects.look_up([old.clone(), new.clone()], span),
        Some(Err(error)) if error.is_damage() => look_up([old.clone(), new.clone()], &span, None),
        Some(Err(error)) => Box::new(std::iter::once(Joined::Gap(
            Side::Left,
            Gap { range: KeyRange::all(), error },
        ))),
    };
    let candidates = candidates
        .filter(move |found| !matches!(found, Joined::Key(key, ..) if waiting.contains(key)));
    Box::new(candidates.chain(in_batches).filter_map(move |candidate| match candidate {
        Joined::Key(_, Seen::Absent, Seen::Absent) => None,
        Joined::Key(key, Seen::Here(old), Seen::Here(new)) => {
            match unless_damaged(is_same([old.hit(), new.hit()], layers, comparison)) {
                Ok(Some(true)) => None,
                Ok(_) => Some(Joined::Key(key, Seen::Here(old), Seen::Here(new))),
                Err(error) => Some(Joined::Key(key, Seen::Unknown(error), Seen::Here(new))),
            }
        }
        other => Some(other),
    }))
}

/// What both sides have under `keys`; without those, under all.
fn look_up(sides: [Source; 2], span: &Span, keys: Option<BTreeSet<Key>>) -> Boxed {
    let Some(keys) = keys else {
        return side_by_side(&sides.map(Some), span);
    };
    Box::new(keys.into_iter().map(move |key| {
        let [old, new] = sides.each_ref().map(|side| Seen::of(side.view.find(side.layer, &key)));
        Joined::Key(key, old, new)
    }))
}

fn side_by_side(sides: &[Option<Source>; 2], span: &Span) -> Boxed {
    let [old, new] = sides.each_ref().map(|side| -> Walk<Found> {
        side.as_ref().map_or(Box::new(std::iter::empty()), |side| side.view.walk(side.layer, span))
    });
    Box::new(join(old, new))
}

/// Where two views can differ, besides the keys whose heads do.
struct Suspects {
    /// In order, and not overlapping.
    ranges: Vec<KeyRange>,
    keys: BTreeSet<Key>,
}

impl Suspects {
    fn find(sides: [&Source; 2], span: &Span, comparison: Comparison) -> Result<Self> {
        let [old, new] = sides;
        let mut ranges = Vec::new();
        let states = sides.map(|side| side.view.head.catalog.layer(side.layer));
        let is_same_shelf = Arc::ptr_eq(&old.view.shelf, &new.view.shelf) && old.layer == new.layer;
        if !is_same_shelf || states[0].is_some() != states[1].is_some() {
            let list = |index: usize| -> Result<Vec<Sealed>> {
                states[index]
                    .map_or(Ok(Vec::new()), |state| sides[index].view.shelf.list(state.id, span))
            };
            let lists = [list(0)?, list(1)?];
            let is_trusted = !comparison.distrusts_copies
                || Arc::ptr_eq(old.view.shelf.pool(), new.view.shelf.pool());
            for (own, other) in [(&lists[0], &lists[1]), (&lists[1], &lists[0])] {
                let is_shared = |sealed: &Sealed| {
                    let same_range =
                        other.binary_search_by(|theirs| theirs.range.cmp(&sealed.range));
                    is_trusted
                        && !sealed.is_unknown()
                        && same_range.is_ok_and(|index| other[index] == *sealed)
                };
                ranges.extend(
                    own.iter()
                        .filter(|sealed| !is_shared(sealed))
                        .map(|sealed| sealed.range.clone()),
                );
            }
        }
        let masks = states.map(|state| state.map_or(&[][..], |state| &state.masks));
        if masks[0] != masks[1] {
            ranges.extend(masks.into_iter().flatten().map(|mask| mask.range.clone()));
        }

        let mut keys = BTreeSet::new();
        let mut commits = sides.map(|side| side.view.commit_number()..u64::MAX);
        if let [Some(a), Some(b)] = sides.map(|side| side.view.past.as_ref())
            && a.archive.now.head.reader.is_same_opening(&b.archive.now.head.reader)
            && a.archive.now.head.catalog.annex == b.archive.now.head.catalog.annex
            && old.layer == new.layer
        {
            // What changed after both is the same for both.
            let later = commits[0].start.max(commits[1].start);
            commits = commits.map(|commits| commits.start..later);
        }
        for (side, commits) in sides.into_iter().zip(commits) {
            let Some(past) = &side.view.past else { continue };
            ranges.extend(past.gaps(side.layer, span).into_iter().map(|gap| gap.range));
            if !past.add_changed(side.layer, span, commits, &mut keys)? {
                ranges.push(KeyRange::all());
            }
        }
        Ok(Self { ranges: range::disjoint(ranges), keys })
    }

    fn look_up(self, sides: [Source; 2], span: Span) -> Boxed {
        let Self { ranges, keys } = self;
        let [old, new] =
            sides.each_ref().map(|side| side.view.head.cursor(side.layer, span.clone()));
        let is_same_file = sides[0].view.head.reader.is_same_opening(&sides[1].view.head.reader);
        let in_heads = Differences::new(old, new, is_same_file);
        let suspects = join(in_heads, keys.into_iter().map(|key| Ok((key, ()))));

        let whole = sides.clone().map(Some);
        let (own_span, own_whole) = (span.clone(), whole.clone());
        let in_ranges = ranges
            .clone()
            .into_iter()
            .flat_map(move |range| side_by_side(&own_whole, &own_span.within(&range)));
        let mut gaps: Vec<KeyRange> = Vec::new();
        let elsewhere = suspects.flat_map(move |suspect| -> Boxed {
            let is_done = |key: &Key| range::any_contains(&ranges, key) || gaps.iter().any(|gap| gap.contains(key));
            match suspect {
                Joined::Key(key, ..) if is_done(&key) => Box::new(std::iter::empty()),
                Joined::Key(key, ..) => {
                    let [old, new] = sides.each_ref().map(|side| Seen::of(side.view.find(side.layer, &key)));
                    Box::new(std::iter::once(Joined::Key(key, old, new)))
                }
                Joined::Gap(_, gap) if gaps.iter().any(|known| known.covers(&gap.range)) => Box::new(std::iter::empty()),
                // Walking both says which side it is in, and what the other has there.
                Joined::Gap(_, gap) => {
                    let (walk, ranges) = (side_by_side(&whole, &span.within(&gap.range)), ranges.clone());
                    gaps.push(gap.range);
                    Box::new(walk.filter(move |found| !matches!(found, Joined::Key(key, ..) if range::any_contains(&ranges, key))))
                }
            }
        });
        Box::new(in_ranges.chain(elsewhere))
    }
}

pub(crate) fn is_same(
    [old, new]: [Hit<'_>; 2],
    layers: [LayerId; 2],
    comparison: Comparison,
) -> Result<bool> {
    let time = |hit: Hit<'_>| if comparison.ignores_time { 0 } else { hit.stamp().time() };
    if (old.stamp().version_and_flags(), time(old)) != (new.stamp().version_and_flags(), time(new))
    {
        return Ok(false);
    }
    if let (Hit::Stored(old_region, old), Hit::Stored(new_region, new)) = (old, new) {
        let (old_record, new_record) =
            (old_region.reader.record(old.record)?, new_region.reader.record(new.record)?);
        if old_record.header.raw_len != new_record.header.raw_len {
            return Ok(false);
        }
        // Sealing copies most records as they are, along with their dictionary.
        let needs_dictionary = codec::needs_dictionary(old_record.payload());
        let hash = |region: &Region, side: usize| -> Result<_> {
            let layer = [&old_record, &new_record][side].layer(layers[side]);
            Ok(region.dictionary(layer)?.map(|dictionary| dictionary.hash()))
        };
        if old_record.payload() == new_record.payload()
            && !old_record.is_patch()
            && (!needs_dictionary || hash(old_region, 0)? == hash(new_region, 1)?)
        {
            return Ok(true);
        }
    }
    Ok(*old.read(layers[0])? == *new.read(layers[1])?)
}
