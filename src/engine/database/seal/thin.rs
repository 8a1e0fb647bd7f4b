//! Frees the old versions that only dropped checkpoints saw. The pages of changes say which keys
//! those are, so it costs what changed around them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::context::{RunMonitor, UpkeepContext};
use super::store::{Destination, Store};
use crate::engine::error::Result;
use crate::engine::folder::shelf::ShelfChange;
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::span::Span;
use crate::engine::history::chain::{Chain, FullChain};
use crate::engine::history::changes;
use crate::engine::history::checkpoint::{self, LAST_COMMIT};
use crate::engine::view::View;

/// Keys that are dealt with together, so that a chain is written once for many of its versions.
const ROUND_KEYS: usize = 256 << 10;

struct Page {
    key: Key,
    layer: LayerId,
    changed: Vec<Key>,
}

pub(super) fn thin(context: &mut UpkeepContext, monitor: &RunMonitor) -> Result<()> {
    let engine = context.engine.clone();
    let now = engine.current.committed();
    let history = &now.head.catalog.history;
    debug_assert!(history.next_base.is_none(), "archiving has come to its end");
    if now.head.catalog.annex.is_none() || history.is_lost {
        return Ok(());
    }
    // One that was dropped after archiving began may yet be archived.
    let is_due = |commit: &u64| history.base.is_none_or(|base| *commit < base.number);
    let dropped: Vec<u64> = now
        .listed_commits(checkpoint::dropped, 0..=LAST_COMMIT)?
        .into_iter()
        .filter(is_due)
        .collect();
    if dropped.is_empty() {
        return Ok(());
    }
    let checkpoints = now.listed_commits(checkpoint::by_commit, 0..=LAST_COMMIT)?;
    let mut store = Store::new(Destination::Live(&engine), &now);
    match history
        .base
        .filter(|base| checkpoints.first().is_some_and(|&oldest| oldest <= base.number))
    {
        Some(base) => {
            let mut thinner =
                Thinner { store, base: now.kept(base)?, checkpoints: &checkpoints, monitor };
            thinner.around(&now, &dropped)?;
            store = thinner.store;
        }
        None => {
            drop_all_versions(context, &now)?;
            store.history.base = None;
        }
    }
    store.history.gaps.retain(|gap| any_in(&checkpoints, gap.commits.clone()));
    dropped
        .into_iter()
        .for_each(|commit| store.remove(LayerId::CHECKPOINTS, checkpoint::dropped(commit)));
    store.flush()
}

fn any_in(checkpoints: &[u64], commits: std::ops::RangeInclusive<u64>) -> bool {
    checkpoints
        .get(checkpoints.partition_point(|commit| commit < commits.start()))
        .is_some_and(|next| next <= commits.end())
}

/// For when no archived checkpoint is left.
fn drop_all_versions(context: &mut UpkeepContext, now: &View) -> Result<()> {
    let has_versions = |layer: LayerId| {
        layer.is_internal() && ![LayerId::CHECKPOINTS, LayerId::KEPT].contains(&layer)
    };
    let removed =
        now.shelf.all()?.into_iter().filter(|sealed| has_versions(sealed.layer)).collect();
    context.restock(ShelfChange { removed, added: Vec::new() }, Vec::new(), |draft| {
        let layers: Vec<LayerId> = draft
            .catalog
            .layers
            .iter()
            .map(|layer| layer.id)
            .filter(|&id| has_versions(id))
            .collect();
        layers.into_iter().for_each(|layer| draft.drop_layer(layer));
        draft.history().base = None;
        Ok(())
    })
}

struct Thinner<'a> {
    store: Store<'a>,
    base: Arc<View>,
    /// In order.
    checkpoints: &'a [u64],
    monitor: &'a RunMonitor,
}

impl Thinner<'_> {
    /// Goes through what changed between each of `dropped` and the next checkpoint that is left.
    fn around(&mut self, now: &View, dropped: &[u64]) -> Result<()> {
        let (mut pages, mut keys, mut done_to) = (Vec::new(), 0, 0);
        for &commit in dropped {
            let next =
                self.checkpoints.get(self.checkpoints.partition_point(|&kept| kept <= commit));
            let commits = commit.max(done_to)..next.copied().unwrap_or(u64::MAX);
            done_to = commits.end;
            for step in changes::pages_of(commits)
                .into_iter()
                .flat_map(|pages| now.walk(LayerId::CHANGES, &Span::Range(pages)))
            {
                let read = step.map_err(Into::into).and_then(|(key, _)| {
                    let record = self.store.read(LayerId::CHANGES, &key)?;
                    let (layer, changed) = changes::parse(record.as_deref().unwrap_or_default())
                        .map_err(|flaw| now.damaged(flaw))?;
                    Ok(Page { key, layer, changed })
                });
                let Some(page) = self.monitor.past_damage(read)? else { continue };
                keys += page.changed.len();
                pages.push(page);
                if keys >= ROUND_KEYS {
                    self.pages(std::mem::take(&mut pages))?;
                    keys = 0;
                }
            }
        }
        self.pages(pages)
    }

    /// The chains are changed before their pages, so a run that is cut off finds them again.
    fn pages(&mut self, pages: Vec<Page>) -> Result<()> {
        let mut untils = BTreeMap::<(LayerId, &Key), BTreeSet<u64>>::new();
        for page in &pages {
            page.changed.iter().for_each(|key| {
                _ = untils.entry((page.layer, key)).or_default().insert(page.key.numbers().0)
            });
        }
        for (&(layer, key), suspects) in &mut untils {
            let thinned = self.key(layer, key, suspects);
            if let Some(left) = self.monitor.past_damage(thinned)? {
                suspects.retain(|until| left.contains(until));
            }
            self.flush_if_full()?;
        }
        for page in &pages {
            let is_left = |key: &&Key| untils[&(page.layer, *key)].contains(&page.key.numbers().0);
            let left: Vec<Key> = page.changed.iter().filter(is_left).cloned().collect();
            if left.is_empty() {
                self.store.remove(LayerId::CHANGES, page.key.clone());
            } else if left.len() < page.changed.len() {
                let (bytes, stamp) =
                    (changes::encode(page.layer, &left), crate::Stamp::from_parts(0, 0));
                self.store.put(LayerId::CHANGES, page.key.clone(), bytes, stamp);
            }
            self.flush_if_full()?;
        }
        Ok(())
    }

    fn flush_if_full(&mut self) -> Result<()> {
        self.monitor.advance(0)?;
        if self.store.is_full() { self.store.flush() } else { Ok(()) }
    }

    fn load(&mut self, layer: LayerId, key: &Key) -> Result<Chain> {
        let chain = self
            .store
            .read(layer, key)?
            .map(|record| Chain::parse(&record).map_err(|flaw| self.base.damaged(flaw)));
        chain.transpose().map(Option::unwrap_or_default)
    }

    /// Thins the chains that have one of `suspects`, and gives the `until` of what is left in them.
    fn key(
        &mut self,
        layer: LayerId,
        key: &Key,
        suspects: &BTreeSet<u64>,
    ) -> Result<BTreeSet<u64>> {
        let mut newest = self.load(layer.history(), key)?;
        let base = newest.builds_on().map(|_| self.store.mender.read(&self.base, layer, key));
        let base = crate::engine::error::unless_damaged(base.transpose())?
            .flatten()
            .flatten()
            .map(|chunk| chunk.bytes);
        let older = std::mem::take(&mut newest.older);
        let below = |index: usize| older.get(index).map(|full| full.until);
        let is_suspect = |index: usize| {
            older.get(index).is_some_and(|full| {
                suspects
                    .range(below(index + 1).map_or(0, |until| until + 1)..=full.until)
                    .next()
                    .is_some()
            })
        };
        // All is read before anything is changed, since a read may find damage.
        let mut loaded = Vec::new();
        for (index, full) in older.iter().enumerate() {
            let is_needed = is_suspect(index) || is_suspect(index + 1);
            let chain = is_needed.then(|| self.load(LayerId::CHAINS, &full.key())).transpose()?;
            loaded.push(
                chain.filter(|chain| {
                    chain.until() == Some(full.until) && chain.builds_on().is_none()
                }),
            );
        }

        let mut left = BTreeSet::new();
        self.drop_unseen(&mut newest, base.clone(), below(0), &mut left)?;
        // Each full chain, with its versions if those were read.
        let mut kept: Vec<(FullChain, Option<Chain>)> = Vec::new();
        for (index, (&full, chain)) in older.iter().zip(loaded).enumerate() {
            let Some(mut chain) = chain else {
                kept.push((full, None));
                continue;
            };
            self.drop_unseen(&mut chain, None, below(index + 1), &mut left)?;
            let (newer, base) = match kept.last_mut() {
                Some((_, newer)) => (newer.as_mut(), None),
                None => (Some(&mut newest), base.clone()),
            };
            match newer.filter(|newer| newer.has_room_for(&chain)) {
                Some(newer) => {
                    newer.append(base, chain).map_err(|why| self.base.undecoded(why))?;
                    self.store.remove(LayerId::CHAINS, full.key());
                }
                None => kept.push((full, Some(chain))),
            }
        }
        for (full, chain) in kept {
            newest.older.extend(
                chain.map_or(Some(full), |chain| {
                    self.store.put_full_chain(&chain, Some(full.serial))
                }),
            );
        }
        self.store.put_chain(layer.history(), key.clone(), &newest);
        Ok(left)
    }

    /// `below` is the `until` of the version before the chain's oldest.
    fn drop_unseen(
        &self,
        chain: &mut Chain,
        base: Option<crate::engine::storage::Bytes>,
        below: Option<u64>,
        left: &mut BTreeSet<u64>,
    ) -> Result<()> {
        let untils: Vec<u64> =
            chain.versions.iter().map(|version| version.until).chain(below).collect();
        let is_seen = |index: usize| {
            any_in(
                self.checkpoints,
                untils.get(index + 1).map_or(0, |older| older + 1)..=untils[index],
            )
        };
        if !(0..chain.versions.len()).all(is_seen) {
            chain.retain(base, is_seen).map_err(|why| self.base.undecoded(why))?;
        }
        left.extend(chain.versions.iter().map(|version| version.until));
        Ok(())
    }
}
