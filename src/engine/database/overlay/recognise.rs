//! Whether a base that an overlay has not lain over is a patch of its own, or a stranger.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::map::{KnownBy, Sample};
use crate::engine::format::overlay::Digest;
use crate::engine::format::span::Span;
use crate::engine::storage::without_network;
use crate::engine::view::View;

/// Keys of each layer that a sample is drawn from, so that making a save costs little on any map.
const MAX_CANDIDATES: usize = 1 << 16;

/// What an overlay is to know `base` by. `None` if finding that out would take a request.
pub(super) fn known_by(base: &View) -> Option<KnownBy> {
    match &base.head.catalog.map.name {
        Some(name) => Some(KnownBy::Name(name.clone())),
        None if base.remote_under(LayerId::VALUES).is_some() => None,
        // An error here is the base's, and the read that meets it reports it.
        None => without_network(|| sample(base)).ok().map(KnownBy::Sample),
    }
}

/// The values, and the layers whose chunks cannot be built again.
fn lasting_layers(view: &View) -> impl Iterator<Item = Arc<LayerSpec>> + use<> {
    view.layers().into_iter().filter(|spec| !spec.is_cache() && spec.id.marks_of().is_none())
}

fn sample(base: &View) -> Result<Sample> {
    let mut lowest = BTreeMap::new();
    for spec in lasting_layers(base) {
        for step in base.walk(spec.id, &Span::All).take(MAX_CANDIDATES) {
            let Some((key, _)) = unless_damaged(step.map_err(Into::into))? else { continue };
            let rank = Sample::rank(&spec.name, &key);
            lowest.insert(rank, (spec.id, key));
            if lowest.len() > Sample::MAX_LEN {
                lowest.pop_last();
            }
        }
    }
    let mut prints = Vec::new();
    for (&rank, (layer, key)) in &lowest {
        prints.extend(Sample::print(rank, base.digest(Some(*layer), key)?));
    }
    Ok(Sample { highest_rank: lowest.into_keys().last().unwrap_or(0), prints: prints.into() })
}

/// Whether `base` is known to share nothing with the unnamed map that `overlay` lay over.
pub(super) fn has_nothing_in_common(overlay: &View, base: &View) -> Result<bool> {
    let Some(replaced) = count_replaced_unless_any_is_in(overlay, base)? else { return Ok(false) };
    if let Some(KnownBy::Sample(sample)) = &overlay.head.catalog.map.base {
        return Ok(!sample.prints.is_empty() && !has_any_of(base, sample)?);
    }
    // Without a sample little is known, and a patch may well change the few chunks that a player has.
    let [ours, theirs] = [overlay, base].map(|view| {
        let grids = view.layers().into_iter().filter(|spec| !spec.name.is_empty());
        grids.map(|spec| spec.name.clone()).collect::<Vec<_>>()
    });
    let shares_no_layer = !ours.is_empty() && !ours.iter().any(|name| theirs.contains(name));
    Ok(shares_no_layer || replaced >= Sample::MAX_LEN)
}

/// How many chunks of its old base the overlay's marks tell of; `None` if `base` has one of them.
fn count_replaced_unless_any_is_in(overlay: &View, base: &View) -> Result<Option<usize>> {
    let mut replaced = 0;
    for spec in lasting_layers(overlay) {
        let theirs = lasting_layers(base).find(|other| other.name == spec.name).map(|it| it.id);
        for step in overlay.changes(spec.id, &Span::All) {
            let Some((key, own)) = unless_damaged(step.map_err(Into::into))? else { continue };
            let digest @ Digest::Content(_) = own.read_mark(spec.id)?.replaced else { continue };
            if base.digest(theirs, &key)? == digest {
                return Ok(None);
            }
            replaced += 1;
        }
    }
    Ok(Some(replaced))
}

fn has_any_of(base: &View, sample: &Sample) -> Result<bool> {
    for spec in lasting_layers(base) {
        for step in base.walk(spec.id, &Span::All) {
            let Some((key, _)) = unless_damaged(step.map_err(Into::into))? else { continue };
            let rank = Sample::rank(&spec.name, &key);
            if rank <= sample.highest_rank
                && let Some(print) = Sample::print(rank, base.digest(Some(spec.id), &key)?)
                && sample.prints.contains(&print)
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
