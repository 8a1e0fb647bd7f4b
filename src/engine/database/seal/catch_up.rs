//! The next file while it is being built, brought up to one commit of the old file after another.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::context::RunMonitor;
use crate::engine::error::{Error, ErrorKind, Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::annex::{HistoryGap, KeptCommit};
use crate::engine::format::header::Role;
use crate::engine::format::key::Key;
use crate::engine::format::layer::{LayerState, Mask};
use crate::engine::format::range::KeyRange;
use crate::engine::format::record::{CommitRef, Owner};
use crate::engine::format::span::Span;
use crate::engine::history::checkpoint;
use crate::engine::region::cursor::{Cursor, Differences, Gap};
use crate::engine::region::draft::{Draft, Written};
use crate::engine::region::pack::Packer;
use crate::engine::region::{Located, Region, scan};
use crate::engine::stamp::Stamp;
use crate::engine::view::View;

pub(super) struct Successor<'a> {
    pub(super) draft: Draft,
    pub(super) packer: Packer<'a>,
    pub(super) monitor: &'a RunMonitor,
    /// Each layer as the old file had it when it was last copied.
    pub(super) copied_layers: BTreeMap<LayerId, LayerState>,
    /// Where the old head's kept commits lie in this one, by number; `None` if one was unreadable.
    pub(super) kept: BTreeMap<u64, Option<CommitRef>>,
    /// Commits before this one are not kept.
    pub(super) first_kept: u64,
    /// Whether patches are copied as they are, which is quick, or as whole chunks.
    pub(super) keeps_patches: bool,
}

impl Successor<'_> {
    /// Copies the entries of `layer` that `is_wanted` takes. Where the index is ruined, a mask says
    /// so. With `densifies`, the draft's encoder also gets what has only had a commit's.
    pub(super) fn copy_layer(
        &mut self,
        old: &Arc<Region>,
        layer: &LayerState,
        is_wanted: impl Fn(&Key, bool) -> bool,
        densifies: bool,
    ) -> Result<()> {
        let mut gaps = Vec::new();
        for step in Cursor::new(&old.reader, layer.root, Span::All) {
            match step {
                Ok((key, entry)) if is_wanted(&key, entry.stored().is_some()) => {
                    self.copy_entry(old, layer, (key, entry.stored()), densifies)?;
                }
                Ok(_) => {}
                Err(gap) => gaps.push(gap),
            }
        }
        self.mask(old, layer, gaps)
    }

    fn copy_entry(
        &mut self,
        old: &Arc<Region>,
        layer: &LayerState,
        (key, stored): (Key, Option<crate::engine::format::node::Stored>),
        densifies: bool,
    ) -> Result<()> {
        match stored {
            Some(stored) => {
                let chunk = Located { region: old.clone(), layer: layer.id, stored };
                if !(self.keeps_patches && self.draft.copy_patch(&key, &chunk)?) {
                    self.packer.carry(&mut self.draft, &layer.spec, key, (chunk, densifies))?;
                }
            }
            None => self.draft.remove(layer.id, key)?,
        }
        (self.packer.advance)(0)
    }

    pub(super) fn mask(
        &mut self,
        old: &Arc<Region>,
        layer: &LayerState,
        gaps: Vec<Gap>,
    ) -> Result<()> {
        let is_cache = layer.spec.is_cache();
        for Gap { range, error } in &gaps {
            unless_damaged::<()>(Err(error.clone()))?;
            if !is_cache {
                let cause = format!(
                    "a part of the index of {:?} is lost: {}",
                    layer.spec.name,
                    error.cause()
                );
                self.monitor.note(Error::at(ErrorKind::Damaged, old.reader.path(), cause));
            }
            if !is_cache || self.draft.identity().role == Role::Head {
                self.draft
                    .layer(layer.id)?
                    .add_mask(Mask { range: range.clone(), is_damage: !is_cache });
            }
        }
        if is_cache || gaps.is_empty() {
            return Ok(());
        }
        // The old file is about to go, and with it records that repair could still find.
        scan::records(&old.reader, &|| (self.packer.advance)(0), |record, owner| {
            let Owner::Chunk { layer: own, key, schema } = owner else { return Ok(()) };
            if own != layer.id
                || !key.is_of(own)
                || !gaps.iter().any(|gap| gap.range.contains(&key))
            {
                return Ok(());
            }
            let stamp = Stamp::from_parts(schema, old.catalog.time);
            let stored = crate::engine::format::node::Stored { record, stamp, order: 0 };
            let older = unless_damaged(Located { region: old.clone(), layer: own, stored }.read())?;
            self.draft.put_lost(own, key, Written::of(stored), older.as_deref())
        })
    }

    /// Makes the draft a commit that stays readable, as the copy of `old`.
    pub(super) fn keep(&mut self, old: &Region) -> Result<CommitRef> {
        self.take_numbers(old);
        let at = self.draft.keep_commit()?;
        self.kept.insert(old.catalog.commit, Some(at));
        Ok(at)
    }

    fn take_numbers(&mut self, old: &Region) {
        let (catalog, old) = (&mut self.draft.catalog, &old.catalog);
        (catalog.commit, catalog.time, catalog.last_layer) = (old.commit, old.time, old.last_layer);
        (catalog.base, catalog.map) = (old.base, old.map.clone());
    }

    /// Copies what has changed up to `now`, by way of each commit that is kept.
    pub(super) fn catch_up(&mut self, now: &Arc<View>) -> Result<()> {
        let old = &now.head.catalog.history;
        let (mut checkpoints, mut unknown) = (Vec::new(), false);
        for kept in now.kept_commits(self.first_kept) {
            let kept = self.monitor.past_damage(kept)?;
            unknown |= kept.is_none();
            checkpoints.extend(kept);
        }
        let mut on_the_way: Vec<KeptCommit> =
            checkpoints.iter().copied().chain(old.base).chain(old.next_base).collect();
        on_the_way.sort_by_key(|kept| kept.number);
        for kept in on_the_way {
            if self.kept.contains_key(&kept.number) {
                continue;
            }
            match self
                .monitor
                .past_damage(now.kept(kept))?
                .filter(|_| kept.number >= self.first_kept)
            {
                Some(state) => {
                    self.copy_changes(&state.head, |layer| !layer.is_internal())?;
                    self.keep(&state.head)?;
                }
                None => drop(self.kept.insert(kept.number, None)),
            }
        }
        self.copy_changes(&now.head, |layer| layer != LayerId::KEPT)?;
        self.take_numbers(&now.head);
        if now.head.catalog.annex.is_none() {
            return Ok(());
        }

        let moved =
            |kept: &KeptCommit| Some(KeptCommit { at: (*self.kept.get(&kept.number)?)?, ..*kept });
        let mut history = old.clone();
        (history.base, history.next_base) =
            (old.base.as_ref().and_then(moved), old.next_base.as_ref().and_then(moved));
        let mut lose = |commits| {
            history.gaps.push(HistoryGap { layer: None, range: KeyRange::all(), commits })
        };
        for (&number, _) in self.kept.iter().filter(|(_, at)| at.is_none()) {
            lose(if old.base.is_some_and(|base| base.number == number) {
                0..=number
            } else {
                number..=number
            });
        }
        if unknown {
            lose(old.base.map_or(0, |base| base.number + 1)..=now.head.catalog.commit);
        }
        let checkpoints: Vec<_> = checkpoints.iter().filter_map(moved).collect();
        *self.draft.history() = history;
        checkpoints.into_iter().try_for_each(|kept| checkpoint::keep(&mut self.draft, kept))
    }

    fn copy_changes(
        &mut self,
        now: &Arc<Region>,
        is_wanted: impl Fn(LayerId) -> bool,
    ) -> Result<()> {
        let is_gone = |&layer: &LayerId| is_wanted(layer) && now.catalog.layer(layer).is_none();
        for gone in self.copied_layers.keys().copied().filter(is_gone).collect::<Vec<_>>() {
            self.draft.drop_layer(gone);
            self.copied_layers.remove(&gone);
        }
        for layer in now.catalog.layers.iter().filter(|layer| is_wanted(layer.id)) {
            let was = self.copied_layers.insert(layer.id, layer.clone());
            if was.as_ref() == Some(layer) {
                continue;
            }
            self.draft.declare(&layer.spec);
            self.draft.layer(layer.id)?.puts = layer.puts;
            let was = was.unwrap_or_else(|| LayerState::empty(layer.spec.clone()));
            if was.masks == layer.masks && self.copy_differences(now, &was, layer)? {
                continue;
            }
            // A new mask hides what was folded too, so all of the layer's entries are needed.
            self.draft.forget_entries(layer.id)?;
            self.draft.layer(layer.id)?.masks = layer.masks.clone();
            self.copy_layer(now, layer, |_, _| true, false)?;
        }
        Ok(())
    }

    /// Says whether both indexes could be read.
    fn copy_differences(
        &mut self,
        now: &Arc<Region>,
        was: &LayerState,
        layer: &LayerState,
    ) -> Result<bool> {
        let [old, new] = [was, layer].map(|state| Cursor::new(&now.reader, state.root, Span::All));
        for step in Differences::new(old, new, true) {
            let Some((key, entry)) = unless_damaged(step.map_err(Into::into))? else {
                return Ok(false);
            };
            self.copy_entry(now, layer, (key, entry.and_then(|entry| entry.stored())), false)?;
        }
        Ok(true)
    }
}
