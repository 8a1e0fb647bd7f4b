//! About what a database would take once compacted, and what its history takes now.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::usage::MAX_REMEMBERED;
use crate::engine::codec::training::{self, Effort};
use crate::engine::codec::{Form, delta};
use crate::engine::database::state::Engine;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::span::Span;
use crate::engine::region::pack::{ENTRY_LEN, FILE_OVERHEAD};
use crate::engine::region::recipe::Recipe;
use crate::engine::region::{Located, sample};
use crate::engine::view::View;
use crate::engine::view::diff::{self, Comparison, Source};
use crate::engine::view::join::{Joined, Seen};

/// What a leaf of the index takes besides its entries, and what a listed key adds to its entry.
const LEAF_LEN: u64 = 72;
const LISTED_KEY_LEN: u64 = 8;
/// Old versions that are tried as deltas.
const DELTA_SAMPLES: u64 = 512;

#[derive(Default)]
pub(super) struct Outlook {
    pub(super) compacted: u64,
    pub(super) history: u64,
}

pub(super) fn outlook(engine: &Engine, now: &Arc<View>) -> Result<Outlook> {
    let mut outlook = Outlook { compacted: FILE_OVERHEAD, history: 0 };
    for layer in now.head.catalog.layers.iter().filter(|layer| layer.id != LayerId::KEPT) {
        let (stored, compacted) = layer_lens(engine, now, &layer.spec)?;
        outlook.compacted += compacted;
        outlook.history += if layer.id.is_internal() { stored } else { 0 };
    }
    let (stored, archived) = unarchived_lens(engine, now)?;
    Ok(Outlook { compacted: outlook.compacted + archived, history: outlook.history + stored })
}

/// What the layer's chunks take now, and would after compaction.
fn layer_lens(engine: &Engine, now: &Arc<View>, spec: &LayerSpec) -> Result<(u64, u64)> {
    // Damage in a cache or in history takes nothing away from the answer.
    let forgive = |error: crate::Error| {
        if error.is_damage() && (spec.is_cache() || spec.id.is_internal()) {
            Ok(())
        } else {
            Err(error)
        }
    };
    let regions =
        now.shelf.list(spec.id, &Span::All).or_else(|error| forgive(error).map(|()| Vec::new()))?;
    let compacted: HashMap<_, _> = regions
        .iter()
        // Compaction gains only a few hundredths on what sealing has made dense.
        .filter(|sealed| sealed.is_dense == spec.dense && (sealed.is_compacted || sealed.is_dense))
        .map(|sealed| (sealed.file, sealed))
        .collect();
    let (mut settled, mut seen, mut leaf) = (0.0, HashSet::new(), Vec::new());
    let (mut raw, mut payloads, mut overhead, mut in_leaf) = (0, 0, 0, 0);
    for step in now.walk(spec.id, &Span::All) {
        let measured = step.map_err(Into::into).and_then(|(key, found)| {
            let Some(chunk) = found.located() else { return Ok(()) };
            let header = chunk.record()?.header;
            if let Some(sealed) = compacted.get(&chunk.region.reader.id()) {
                settled += sealed.len as f64 / sealed.chunks.max(1) as f64;
                return Ok(());
            }
            let prefix = &key[..key.len().saturating_sub(1)];
            in_leaf = if leaf == prefix { in_leaf + 1 } else { 1 };
            // Few neighbours are listed with others, and many get a leaf.
            overhead +=
                ENTRY_LEN + if in_leaf * LISTED_KEY_LEN <= LEAF_LEN { LISTED_KEY_LEN } else { 0 };
            prefix.clone_into(&mut leaf);
            if seen.len() == MAX_REMEMBERED {
                seen.clear();
            }
            if seen.insert(found.hit().record_id()) {
                raw += header.raw_len as u64;
                payloads += (header.len - header.payload_start) as u64 + chunk.base_len();
                overhead += header.payload_start as u64;
            }
            Ok(())
        });
        measured.or_else(forgive)?;
    }
    let unsettled = || {
        let chunks = now
            .walk(spec.id, &Span::All)
            .flatten()
            .filter_map(|(_, found)| found.located().cloned());
        chunks.filter(|chunk| !compacted.contains_key(&chunk.region.reader.id())).map(Ok)
    };
    let (ratio, dictionary) =
        if spec.compressed && raw > 0 { compression(engine, spec, unsettled)? } else { (1.0, 0) };
    let content = ((raw as f64 * ratio) as u64).min(payloads) + overhead;
    let files = match engine.home.folder() {
        Some(_) if content > 0 && compacted.is_empty() => {
            content.div_ceil(engine.options.region_len)
        }
        _ => 0,
    };
    // Parity takes a 128th, or as much as the dictionary.
    let own_cost =
        files * FILE_OVERHEAD + (content / 128).max(dictionary) + dictionary * files.max(1);
    let unsettled_files = (regions.len() - compacted.len()) as u64;
    Ok((
        settled as u64 + payloads + overhead + unsettled_files * FILE_OVERHEAD,
        settled as u64 + content + if compacted.is_empty() { own_cost } else { 0 },
    ))
}

/// What compaction leaves of a payload's length, and the length of its dictionary.
fn compression<I: Iterator<Item = Result<Located>>>(
    engine: &Engine,
    spec: &LayerSpec,
    chunks: impl Fn() -> I,
) -> Result<(f64, u64)> {
    let (mut effort, threads) = (Effort::SMALLEST, engine.options.threads);
    effort.sample_bytes /= 2;
    let recipe = Recipe::train((spec, 1), &chunks, (effort, threads), &|| Ok(()))?;
    // The same draw again, so that it is judged by the chunks that it was not trained on.
    let sample = sample::draw(chunks, (effort.sample_bytes, Form::Zstd))?;
    let encoder = recipe.encoder(spec, effort);
    let ratio = training::ratio(&sample.payloads, &encoder, threads);
    Ok((ratio, encoder.dictionary().map_or(0, |dictionary| dictionary.len() as u64)))
}

/// What the versions take that checkpoints see and that are not yet archived: now, and as deltas.
fn unarchived_lens(engine: &Engine, now: &Arc<View>) -> Result<(u64, u64)> {
    let catalog = &now.head.catalog;
    let base = catalog.history.base;
    let kept =
        base.map(Ok).into_iter().chain(now.kept_commits(base.map_or(0, |base| base.number + 1)));
    let old =
        catalog.old_checkpoints.iter().map(|checkpoint| engine.at_old_checkpoint(now, checkpoint));
    let (mut stored, mut count, mut tried, mut deltas, mut last) = (0, 0, 0, 0, None::<Arc<View>>);
    for view in old.chain(kept.map(|kept| now.kept(kept?))).chain([Ok(now.clone())]) {
        let Some(new) = unless_damaged(view)? else { continue };
        let Some(old) = last.replace(new.clone()) else { continue };
        for spec in old.layers() {
            let sides =
                [&old, &new].map(|view| Some(Source { view: view.clone(), layer: spec.id }));
            for difference in diff::differences(sides, Span::All, Comparison::default()) {
                let Joined::Key(_, Seen::Here(before), after) = difference else { continue };
                let len = ENTRY_LEN + before.located().map_or(0, Located::record_len);
                (stored, count) = (stored + len, count + 1u64);
                if count.is_multiple_of(count.div_ceil(DELTA_SAMPLES).next_power_of_two()) {
                    let [before, after] = [Some(before), after.known().unwrap_or(None)]
                        .map(|found| found?.hit().read(spec.id).ok());
                    let frame = before
                        .zip(after)
                        .and_then(|(before, after)| delta::encode(&before, &after));
                    (tried, deltas) = (
                        tried + len,
                        deltas
                            + frame
                                .map_or(len, |frame| len.min(2 * ENTRY_LEN + frame.len() as u64)),
                    );
                }
            }
        }
    }
    Ok((stored, (stored as f64 * deltas as f64 / tried.max(1) as f64) as u64))
}
