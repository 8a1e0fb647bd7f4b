//! Keeps a cache layer under its cap, by dropping the chunks that were written first.

use std::collections::{BTreeMap, BTreeSet};

use super::context::RunMonitor;
use super::handover::Handover;
use crate::engine::database::state::Engine;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::node::Stored;
use crate::engine::format::span::Span;
use crate::engine::region::Located;
use crate::engine::region::writer::Durability;
use crate::engine::view::View;

/// A chunk's share of the index.
const CHUNK_OVERHEAD: u64 = 12;
/// Ages that are told apart when the oldest chunks go.
const MAX_AGES: usize = 4096;
/// Removals in one commit, for which the writer is held.
const ROUND_CHUNKS: usize = 16 << 10;

/// Gives the layers that have lost chunks.
pub(super) fn trim_caches(engine: &Engine, monitor: &RunMonitor) -> Result<BTreeSet<LayerId>> {
    let (view, mut trimmed) = (engine.current.committed(), BTreeSet::new());
    for state in &view.head.catalog.layers {
        let Some(cap) = state.spec.disk_cap.filter(|_| state.spec.is_cache()) else { continue };
        let sealed = view.shelf.sizes()?.get(&state.id).map_or(0, |sizes| sizes.len);
        if sealed.saturating_add(view.head.commit.end) <= cap {
            continue;
        }
        let Some(mut cutoff) = Cutoff::of(&view, state.id, cap, monitor)? else { continue };
        trimmed.insert(state.id);
        let mut doomed = readable(&view, state.id)
            .filter(|chunk| chunk.as_ref().map_or(true, |(_, chunk)| cutoff.takes(chunk)))
            .peekable();
        while doomed.peek().is_some() {
            let round = doomed
                .by_ref()
                .take(ROUND_CHUNKS)
                .map(|chunk| chunk.map(|(key, chunk)| (key, chunk.stored)));
            remove(engine, state.id, round.collect::<Result<_>>()?)?;
            monitor.advance(0)?;
        }
    }
    Ok(trimmed)
}

fn remove(engine: &Engine, layer: LayerId, chunks: Vec<(Key, Stored)>) -> Result<()> {
    let mut guard = Handover::begin(engine)?;
    let now = engine.current.head();
    for (key, stored) in chunks.into_iter().filter(|_| now.catalog.layer(layer).is_some()) {
        // It may have been built again meanwhile.
        if unless_damaged(now.find(layer, &key))?
            .flatten()
            .is_none_or(|entry| entry.stored() == Some(stored))
        {
            guard.draft()?.remove(layer, key)?;
        }
    }
    guard.commit(Ok(()), Durability::Buffered)
}

/// The rewrite that follows drops what is damaged.
fn readable(view: &View, layer: LayerId) -> impl Iterator<Item = Result<(Key, Located)>> {
    view.walk(layer, &Span::All).filter_map(|step| match unless_damaged(step.map_err(Into::into)) {
        Ok(found) => found.and_then(|(key, found)| Some(Ok((key, found.located()?.clone())))),
        Err(error) => Some(Err(error)),
    })
}

fn disk_use(chunk: &Located) -> u64 {
    CHUNK_OVERHEAD + chunk.record_len()
}

/// Lower for what was written earlier. Chunks of format 1 have no order: they come first, by time.
fn age(chunk: &Located) -> (u64, u64) {
    let Stored { order, stamp, .. } = chunk.stored;
    (order, if order == 0 { stamp.time() } else { 0 })
}

/// Which chunks go: all below an age, and some bytes of that age.
struct Cutoff {
    /// By how many bits ages are coarsened, for the order and for the time.
    shifts: (u32, u32),
    age: (u64, u64),
    bytes: u64,
}

fn coarse(age: (u64, u64), shifts: (u32, u32)) -> (u64, u64) {
    (age.0.div_ceil(1 << shifts.0), age.1 >> shifts.1)
}

impl Cutoff {
    /// `None` if the layer is within its cap. A quarter of the cap is freed for what comes next.
    fn of(view: &View, layer: LayerId, cap: u64, monitor: &RunMonitor) -> Result<Option<Self>> {
        let (mut by_age, mut shifts) = (BTreeMap::<(u64, u64), u64>::new(), (0, 0));
        for chunk in readable(view, layer) {
            let (_, chunk) = chunk?;
            *by_age.entry(coarse(age(&chunk), shifts)).or_default() += disk_use(&chunk);
            while by_age.len() > MAX_AGES {
                let is_mostly_times = by_age.range(..(1, 0)).count() > MAX_AGES / 2;
                let step = if is_mostly_times { (0, 1) } else { (1, 0) };
                shifts = (shifts.0 + step.0, shifts.1 + step.1);
                for (age, bytes) in std::mem::take(&mut by_age) {
                    *by_age.entry(coarse(age, step)).or_default() += bytes;
                }
                monitor.advance(0)?;
            }
        }
        let total: u64 = by_age.values().sum();
        if total <= cap {
            return Ok(None);
        }
        let mut excess = total - cap / 4 * 3;
        Ok(by_age.into_iter().find_map(|(age, bytes)| {
            let last = (bytes >= excess).then_some(Self { shifts, age, bytes: excess });
            excess = excess.saturating_sub(bytes);
            last
        }))
    }

    fn takes(&mut self, chunk: &Located) -> bool {
        let age = coarse(age(chunk), self.shifts);
        if age == self.age && self.bytes > 0 {
            self.bytes = self.bytes.saturating_sub(disk_use(chunk));
            return true;
        }
        age < self.age
    }
}
