//! Removing chunks in bulk: on request, and to keep a cache layer under its cap.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::seal::Scope;
use super::shared::{Shared, State};
use super::transaction::check_same_database;
use super::{Database, Entry, Layer, Transaction, pool};
use crate::error::Result;
use crate::format::LayerId;
use crate::format::span::Span;
use crate::position::Bounds;
use crate::region::Region;

/// A chunk's share of the index and its record's header.
const CHUNK_OVERHEAD: u64 = 24;
/// Ages that are told apart when the oldest chunks go.
const MAX_AGES: usize = 4096;

/// Which chunks [`Database::prune`] removes: those that meet every condition set.
///
/// ```
/// # use regionstore::{Bounds, Database, Prune};
/// # let db = Database::in_memory()?;
/// # let (terrain, last_year) = (db.layer("terrain")?, 0);
/// let far_and_old = Prune::new().outside(Bounds::around([0, 0, 0], 500)).older_than(last_year);
/// let removed = db.prune(&terrain, &far_and_old)?;
/// # Ok::<(), regionstore::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Prune<'a> {
    inside: Option<Bounds>,
    conditions: Vec<Condition<'a>>,
}

type Condition<'a> = Box<dyn Fn(&Entry) -> bool + 'a>;

impl<'a> Prune<'a> {
    /// No conditions, which every chunk meets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only chunks in `bounds`. No others are visited.
    pub fn inside(mut self, bounds: Bounds) -> Self {
        self.inside.get_or_insert(bounds);
        self.matching(move |entry| bounds.contains(entry.position()))
    }

    /// Only chunks outside `bounds`.
    pub fn outside(self, bounds: Bounds) -> Self {
        self.matching(move |entry| !bounds.contains(entry.position()))
    }

    /// Only chunks last changed before `time`, in milliseconds since the Unix epoch.
    pub fn older_than(self, time: u64) -> Self {
        self.matching(move |entry| entry.stamp().time() < time)
    }

    /// Only chunks for which `predicate` is true.
    pub fn matching(mut self, predicate: impl Fn(&Entry) -> bool + 'a) -> Self {
        self.conditions.push(Box::new(predicate));
        self
    }

    /// The chunks of `layer` that would go. It changes nothing.
    pub fn find(&self, layer: &Layer) -> impl Iterator<Item = Result<Entry>> {
        let meets_all = |entry: &Entry| self.conditions.iter().all(|condition| condition(entry));
        layer
            .iter_box(self.inside.unwrap_or(Bounds::ALL))
            .filter(move |entry| entry.as_ref().map_or(true, meets_all))
    }
}

impl fmt::Debug for Prune<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prune").field("conditions", &self.conditions.len()).finish()
    }
}

impl Database {
    /// Removes the chunks of `layer` that `prune` picks, in one durable commit, and says how many.
    ///
    /// The space comes back with the sealing that this starts. Without automatic sealing, or to
    /// wait for it, call [`seal`](Self::seal); for a single file, [`compact`](Self::compact).
    pub fn prune(&self, layer: &Layer, prune: &Prune<'_>) -> Result<u64> {
        let shared = self.shared();
        check_same_database(shared.serial, &layer.table)?;
        let removed = remove_all(self.write()?, shared, layer, |layer, remove| {
            prune.find(layer).try_for_each(|entry| remove(entry?))
        })?;
        if removed > 0 {
            shared.request_sealing(Scope::Changed);
        }
        Ok(removed)
    }
}

/// Lets `pick` go through the layer as `tx` found it, and commits the removals.
fn remove_all(
    mut tx: Transaction<'_>,
    shared: &Arc<Shared>,
    layer: &Layer,
    pick: impl FnOnce(&Layer, &mut dyn FnMut(Entry) -> Result<()>) -> Result<()>,
) -> Result<u64> {
    let committed = shared.layer_handle(layer.table.spec.clone(), Some(shared.committed()));
    let mut removed = 0;
    pick(&committed, &mut |entry| {
        removed += 1;
        tx.set(layer.table.spec.id, entry.key, None)
    })?;
    tx.commit().map(|()| removed)
}

impl Shared {
    /// Drops the oldest chunks of each cache layer that is over its cap, and says whether any went.
    pub(super) fn trim_caches(self: &Arc<Self>) -> Result<bool> {
        let (head, mut trimmed) = (self.head(), false);
        for state in &head.catalog.layers {
            let Some(cap) = state.spec.disk_cap.filter(|_| state.spec.is_cache()) else { continue };
            if sealed_len(&head, state.id).saturating_add(head.commit.end) <= cap {
                continue;
            }
            let layer = self.layer_handle(state.spec.clone(), Some(State::of_commit(head.clone())));
            let Some((shift, last_age, mut quota)) = oldest_to_go(&layer, cap)? else { continue };
            let removed = remove_all(Transaction::begin(self)?, self, &layer, |layer, remove| {
                for entry in readable(layer) {
                    let entry = entry?;
                    let age = entry.stamp().time() >> shift;
                    if age == last_age && quota > 0 {
                        quota = quota.saturating_sub(disk_use(&entry));
                    } else if age >= last_age {
                        continue;
                    }
                    remove(entry)?;
                }
                Ok(())
            });
            trimmed |= removed? > 0;
        }
        Ok(trimmed)
    }
}

pub(super) fn sealed_len(head: &Arc<Region>, layer: LayerId) -> u64 {
    pool::listing(head, layer, &Span::All)
        .flatten()
        .map(|listed| listed.1.len())
        .fold(0, u64::saturating_add)
}

/// The rewrite that follows drops what is damaged.
fn readable(cache: &Layer) -> impl Iterator<Item = Result<Entry>> {
    cache.iter().filter(|entry| !entry.as_ref().is_err_and(crate::Error::is_damage))
}

fn disk_use(entry: &Entry) -> u64 {
    CHUNK_OVERHEAD + entry.meta().map_or(0, |meta| meta.stored_size as u64)
}

/// If the layer is over its cap: by how many bits times are coarsened, the newest such time that
/// loses chunks, and how many bytes it loses. A quarter of the cap is freed for what comes next.
fn oldest_to_go(layer: &Layer, cap: u64) -> Result<Option<(u32, u64, u64)>> {
    let (mut by_age, mut shift) = (BTreeMap::<u64, u64>::new(), 0);
    for entry in readable(layer) {
        let entry = entry?;
        *by_age.entry(entry.stamp().time() >> shift).or_default() += disk_use(&entry);
        while by_age.len() > MAX_AGES {
            shift += 1;
            for (age, bytes) in std::mem::take(&mut by_age) {
                *by_age.entry(age >> 1).or_default() += bytes;
            }
        }
    }
    let total: u64 = by_age.values().sum();
    if total <= cap {
        return Ok(None);
    }
    let mut excess = total - cap / 4 * 3;
    Ok(by_age.into_iter().find_map(|(age, bytes)| {
        let last = (bytes >= excess).then_some((shift, age, excess));
        excess = excess.saturating_sub(bytes);
        last
    }))
}
