//! Whether sealing is due. A commit does not know what it frees, so that is tallied here, and only
//! once the commits since the last look could have freed enough.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::database::state::{NextLook, pressure};
use crate::engine::error::{Result, unless_damaged};
use crate::engine::folder::shelf::Sizes;
use crate::engine::format::LayerId;
use crate::engine::format::header::Role;
use crate::engine::format::layer::LayerState;
use crate::engine::format::span::Span;
use crate::engine::region::cursor::Differences;
use crate::engine::region::pack::ENTRY_LEN;
use crate::engine::region::{Located, Region};
use crate::engine::view::View;

/// Sealing is due once this share of the world has been replaced or removed.
const DEAD_SHARE: u64 = 8;
/// For a single file, all of which is written again, it is the share that makes a region due.
const DEAD_SHARE_OF_FILE: u64 = super::plan::CHANGED_SHARE;
/// A small cap on a cache layer brings sealing forward, but no further than this.
const LEAST_CAP_STEP: u64 = 64 << 10;
/// Taken for the longest record in the head, which nothing notes.
const LONG_RECORD: u64 = 256 << 10;

/// What the commits since the last run have added and replaced.
#[derive(Default)]
pub(super) struct Tally {
    /// The commit that it has counted up to, unless that is the head's first.
    counted_to: Option<Arc<Region>>,
    added: BTreeMap<LayerId, u64>,
    dead: u64,
    /// Bytes from before the count, which any cache layer may have gained since it was trimmed.
    untrimmed: u64,
}

pub(super) struct Findings {
    /// The head is to be sealed.
    pub(super) is_due: bool,
    /// Cache layers that have grown by a quarter of their cap.
    pub(super) capped: BTreeSet<LayerId>,
    pub(super) next: NextLook,
}

fn cap_step(layer: &LayerState) -> Option<u64> {
    layer.spec.disk_cap.map(|cap| (cap / 4).max(LEAST_CAP_STEP))
}

/// The sizes of all regions, and the length of those whose layer is gone.
fn sealed(now: &View) -> Result<(Sizes, u64)> {
    let sizes = now.shelf.sizes()?;
    let is_dropped =
        |layer: LayerId| !layer.is_internal() && now.head.catalog.layer(layer).is_none();
    let dropped = sizes.iter().filter(|(layer, _)| is_dropped(**layer)).map(|(_, sizes)| sizes.len);
    Ok((
        sizes.values().copied().fold(Sizes::default(), Sizes::plus),
        dropped.fold(0, u64::saturating_add),
    ))
}

impl Tally {
    /// One that starts after a run, at its `base` if it has left the head in place.
    pub(super) fn after(base: Option<Arc<Region>>, untrimmed: u64) -> Self {
        Self { counted_to: base, untrimmed, ..Self::default() }
    }

    /// For when the caches have been trimmed, and nothing has been sealed.
    pub(super) fn note_trimmed(&mut self, head: &Region) {
        let capped = head.catalog.layers.iter().filter(|layer| cap_step(layer).is_some());
        capped.for_each(|layer| _ = self.added.remove(&layer.id));
        self.untrimmed = 0;
    }

    fn growth(&self, layer: &LayerState) -> u64 {
        self.added.get(&layer.id).unwrap_or(&0).saturating_add(self.untrimmed)
    }

    /// The head's length and count of changes where counting stands.
    fn marks(&self, head: &Region) -> (u64, u64) {
        self.counted_to
            .as_ref()
            .map_or((head.carried(), 0), |at| (at.commit.end, at.catalog.changes))
    }

    pub(super) fn look(
        &mut self,
        now: &Arc<View>,
        seal_after: u64,
        room: Option<u64>,
    ) -> Result<Findings> {
        let (head, pressure) = (&now.head, pressure(&now.head, seal_after, room));
        let (sealed, dropped) = sealed(now)?;
        let longest = sealed.longest.max(head.carried().min(LONG_RECORD)) + ENTRY_LEN;
        let is_single = head.reader.identity().role == Role::Single;
        let share = if is_single { DEAD_SHARE_OF_FILE } else { DEAD_SHARE };
        let dead_limit = seal_after.max(sealed.len.saturating_add(head.carried()) / share);
        let next = |tally: &Self| {
            let (end, changes) = tally.marks(head);
            let until_trim = |layer: &LayerState| {
                Some(cap_step(layer)?.saturating_sub(tally.growth(layer)).max(LEAST_CAP_STEP / 4))
            };
            let by_caps =
                head.catalog.layers.iter().filter_map(until_trim).min().unwrap_or(u64::MAX);
            NextLook {
                head: head.reader.id(),
                end: head
                    .carried()
                    .saturating_add(pressure.due_at)
                    .min(end.saturating_add(by_caps)),
                changes: changes
                    .saturating_add(dead_limit.saturating_sub(tally.dead).div_ceil(longest)),
            }
        };
        let is_full = pressure.appended >= pressure.due_at;
        if !is_full
            && (head.commit.end >= next(self).end || head.catalog.changes >= next(self).changes)
        {
            self.count(now)?;
        }
        let has_grown =
            |layer: &&LayerState| cap_step(layer).is_some_and(|step| self.growth(layer) >= step);
        Ok(Findings {
            is_due: is_full || self.dead.saturating_add(dropped) >= dead_limit,
            capped: head.catalog.layers.iter().filter(has_grown).map(|layer| layer.id).collect(),
            next: next(self),
        })
    }

    /// Whether so much is garbage that closing would leave the folder past its bound.
    pub(super) fn is_past_bound(&mut self, now: &Arc<View>, seal_after: u64) -> Result<bool> {
        let (appended, slack) =
            (pressure(&now.head, seal_after, None).appended, seal_after.saturating_mul(2));
        if !self.look(now, seal_after, None)?.is_due {
            return Ok(false);
        }
        self.count(now)?;
        let (sealed, dropped) = sealed(now)?;
        let unused = appended.saturating_sub(self.added.values().sum());
        let garbage = unused.saturating_add(self.dead).saturating_add(dropped);
        Ok(garbage > slack.max(sealed.len.saturating_add(now.head.commit.end) / (DEAD_SHARE / 2)))
    }

    /// What is damaged counts for nothing: sealing will deal with it when its time comes.
    fn count(&mut self, now: &Arc<View>) -> Result<()> {
        let head = &now.head;
        let first = || unless_damaged(head.earlier(head.catalog.first.unwrap_or(head.commit)));
        let Some(before) =
            self.counted_to.replace(head.clone()).map_or_else(first, |at| Ok(Some(at)))?
        else {
            return Ok(());
        };
        let before = View::over(before, &now.shelf);
        for layer in head.catalog.user_layers() {
            let [old, new] = [&before.head, head].map(|commit| commit.cursor(layer.id, Span::All));
            for step in Differences::new(old, new, true) {
                let Some((key, entry)) = unless_damaged(step.map_err(Into::into))? else {
                    continue;
                };
                // The base of a patch is neither new nor dead, if it was counted before.
                let mut kept = 0;
                if let Some(stored) = entry.and_then(|entry| entry.stored()) {
                    let base = unless_damaged(head.reader.unchecked_base(stored.record))?.flatten();
                    let chunk = Located { region: head.clone(), layer: layer.id, stored };
                    if base.is_some_and(|base| base.offset < before.head.commit.end) {
                        kept = chunk.base_len();
                    }
                    *self.added.entry(layer.id).or_default() +=
                        ENTRY_LEN + chunk.record_len().saturating_sub(kept);
                }
                let replaced = unless_damaged(before.find(layer.id, &key))?.flatten();
                let len = replaced.and_then(|found| Some(found.located()?.record_len()));
                let dead = len.map_or(0, |len| ENTRY_LEN + len.saturating_sub(kept));
                self.dead = self.dead.saturating_add(dead);
            }
        }
        Ok(())
    }
}
