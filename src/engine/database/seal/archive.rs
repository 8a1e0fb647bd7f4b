//! Moves the versions that checkpoints see, and that later commits have replaced, into history.
//!
//! It goes from one kept commit to the next, and each chain that it touches then builds on the
//! later one. It can be cut off after any flush: the history then names both commits, each chain
//! says which it builds on, and the next run takes up the same stretch again.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::context::RunMonitor;
use super::store::{Destination, Store};
use crate::engine::database::state::Engine;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::annex::{HistoryGap, KeptCommit};
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;
use crate::engine::history::chain::{Chain, Content, Form, OldVersion};
use crate::engine::history::changes;
use crate::engine::history::pool::is_pooled;
use crate::engine::stamp::Stamp;
use crate::engine::view::View;
use crate::engine::view::diff::{self, Comparison, Source};
use crate::engine::view::join::{Joined, Seen};

/// Archives every checkpoint up to the commit of `target`, which becomes the history's base.
pub(super) fn archive(engine: &Engine, target: &Arc<View>, monitor: &RunMonitor) -> Result<()> {
    let history = &target.head.catalog.history;
    let end = KeptCommit { number: target.commit_number(), at: target.head.commit };
    let mut stops: Vec<KeptCommit> = history.next_base.into_iter().collect();
    for kept in
        target.kept_commits(history.next_base.or(history.base).map_or(0, |base| base.number + 1))
    {
        stops.push(kept?);
    }
    let mut stops = history.base.into_iter().chain(stops).filter(|stop| stop.number < end.number);
    let Some(mut from) = stops.next() else { return Ok(()) };

    // No checkpoint need have kept the old base itself. If the list is unreadable, one may have.
    let newest = unless_damaged(target.last_checkpoints(0..=from.number))?;
    let mut seen_by = newest.map_or(Some(from.number), |newest| newest.last().copied());
    let mut archiver = Archiver { store: Store::new(Destination::Live(engine), target), monitor };
    let mut old = target.kept(from)?;
    for to in stops.chain([end]) {
        let new = target.kept(to)?;
        (archiver.store.history.base, archiver.store.history.next_base) = (Some(from), Some(to));
        archiver.between(&old, &new, seen_by)?;
        (from, old, seen_by) = (to, new, Some(to.number));
    }
    (archiver.store.history.base, archiver.store.history.next_base) = (Some(end), None);
    archiver.store.flush()
}

pub(super) struct Archiver<'a> {
    pub(super) store: Store<'a>,
    pub(super) monitor: &'a RunMonitor,
}

/// The change of one layer from one kept commit to the next.
struct Stride<'a> {
    spec: &'a LayerSpec,
    views: [&'a Arc<View>; 2],
    /// The newest checkpoint that is no later than the old commit.
    seen_by: Option<u64>,
}

impl Archiver<'_> {
    pub(super) fn between(
        &mut self,
        old: &Arc<View>,
        new: &Arc<View>,
        seen_by: Option<u64>,
    ) -> Result<()> {
        debug_assert!(old.commit_number() < new.commit_number());
        let layers: BTreeMap<_, _> =
            [old, new].iter().flat_map(|view| view.layers()).map(|spec| (spec.id, spec)).collect();
        layers
            .values()
            .try_for_each(|spec| self.layer(&Stride { spec, views: [old, new], seen_by }))
    }

    fn layer(&mut self, stride: &Stride<'_>) -> Result<()> {
        let (layer, until) = (stride.spec.id, stride.views[0].commit_number());
        let sides = stride.views.map(|view| Some(Source { view: view.clone(), layer }));
        let mut changed = Vec::new();
        for difference in diff::differences(sides, Span::All, Comparison::default()) {
            match difference {
                Joined::Key(key, ..) if is_pooled(layer, &key) => {}
                Joined::Key(key, old, _) => {
                    let stamp = if let Seen::Here(old) = old {
                        old.hit().stamp()
                    } else {
                        Stamp::from_parts(0, 0)
                    };
                    if self.key(stride, &key, stamp)? {
                        changed.push(key);
                    }
                }
                Joined::Gap(_, gap) => {
                    unless_damaged::<()>(Err(gap.error.clone()))?;
                    if !stride.spec.is_cache() {
                        self.monitor.note(gap.error);
                    }
                    self.add_gap(Some(layer), gap.range, 0..=until);
                }
            }
            if changed.len() == changes::PAGE_KEYS || self.store.is_full() {
                self.add_page(layer, until, &mut changed);
            }
            if self.store.is_full() {
                self.store.flush()?;
            }
            self.monitor.advance(0)?;
        }
        self.add_page(layer, until, &mut changed);
        Ok(())
    }

    pub(super) fn add_gap(
        &mut self,
        layer: Option<LayerId>,
        range: KeyRange,
        commits: std::ops::RangeInclusive<u64>,
    ) {
        let (gap, gaps) = (HistoryGap { layer, range, commits }, &mut self.store.history.gaps);
        if !gaps.contains(&gap) {
            gaps.push(gap);
        }
    }

    fn add_page(&mut self, layer: LayerId, until: u64, keys: &mut Vec<Key>) {
        if !keys.is_empty() {
            let key = changes::page_key(until, self.store.next_serial());
            self.store.put(
                LayerId::CHANGES,
                key,
                changes::encode(layer, keys),
                Stamp::from_parts(0, 0),
            );
            keys.clear();
        }
    }

    /// Says whether the key's chain got a version.
    fn key(&mut self, stride: &Stride<'_>, key: &Key, old_stamp: Stamp) -> Result<bool> {
        let (layer, [until, next]) =
            (stride.spec.id, stride.views.map(|view| view.commit_number()));
        let mut chain = self.chain(stride, key)?;
        let is_seen = stride
            .seen_by
            .is_some_and(|checkpoint| chain.until().is_none_or(|newest| newest < checkpoint));
        let was_done =
            chain.until().is_some_and(|newest| newest >= until) || chain.builds_on() == Some(next);
        if was_done || !is_seen && chain.builds_on().is_none() {
            return Ok(false);
        }
        let read = |view: &View, stamp: Stamp, is_needed: bool| match self
            .store
            .mender
            .read(view, layer, key)
        {
            Ok(chunk) => Ok(chunk.map_or(Content::Absent, Content::Chunk)),
            Err(error) if !error.is_damage() => Err(error),
            Err(_) if stride.spec.is_cache() => Ok(Content::Absent),
            Err(error) => {
                if is_needed {
                    let cause = format!("only checkpoints held it, and {}", error.cause());
                    let path = error.path().unwrap_or(view.head.reader.path());
                    self.monitor.note_loss(
                        stride.spec,
                        key,
                        &crate::Error::at(error.kind(), path, cause),
                    );
                }
                Ok(Content::Lost(stamp))
            }
        };
        let (old, new) =
            (read(stride.views[0], old_stamp, true)?, read(stride.views[1], old_stamp, false)?);
        if !is_seen {
            chain.rebase(&old, &new, next).map_err(|why| stride.views[1].undecoded(why))?;
        } else if let Some(full) = chain.push(until, &old, &new, next) {
            self.store.put_full_chain(&full, None).into_iter().for_each(|full| chain.link(full));
        }
        self.store.put_chain(layer.history(), key.clone(), &chain);
        Ok(is_seen)
    }

    /// A chain that cannot be read goes on as one whose versions so far are lost.
    fn chain(&mut self, stride: &Stride<'_>, key: &Key) -> Result<Chain> {
        let [old, _] = stride.views;
        let parse = |record| Chain::parse(&record).map_err(|flaw| old.damaged(flaw));
        let read = self
            .store
            .read(stride.spec.id.history(), key)
            .and_then(|record| record.map(parse).transpose());
        Ok(self
            .monitor
            .past_damage(read)?
            .unwrap_or_else(|| {
                let mut chain = Chain::default();
                let lost =
                    |until| OldVersion { until, stamp: Stamp::from_parts(0, 0), form: Form::Lost };
                chain.versions.extend(old.commit_number().checked_sub(1).map(lost));
                Some(chain)
            })
            .unwrap_or_default())
    }
}
