//! Replaces the file that takes the commits: builds the next from one commit, catches up with
//! those made meanwhile, and hands over between two transactions. For a single file that is all
//! of sealing and compaction.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::catch_up::Successor;
use super::context::{RunMonitor, UpkeepContext};
use super::handover::Handover;
use super::look::Tally;
use super::plan::LEAST_FILE_LEN;
use super::upgrade;
use crate::engine::codec;
use crate::engine::codec::training::Effort;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::folder::NextFile;
use crate::engine::folder::lineage::Ancestry;
use crate::engine::folder::shelf::{Shelf, ShelfChange};
use crate::engine::format::key::Key;
use crate::engine::format::layer::{LayerState, Mask};
use crate::engine::format::range::{self, KeyRange};
use crate::engine::format::span::Span;
use crate::engine::format::{LayerId, Version};
use crate::engine::region::Region;
use crate::engine::region::heal::Mending;
use crate::engine::region::pack::{Item, Packer};
use crate::engine::region::recipe::Recipe;
use crate::engine::region::writer::Writer;
use crate::engine::view::View;

/// Catching up goes on outside the writer's lock until no more than this is left for inside it.
const LAST_STRETCH: u64 = 256 << 10;
const CATCH_UP_ROUNDS: usize = 8;

/// For each layer, the runs of keys whose entries in the base commit are now sealed, in order.
pub(super) type FoldedRanges = BTreeMap<LayerId, Vec<KeyRange>>;

/// The user's layers as of `user`, with the internal layers of `internal`, which is no older.
pub(super) fn mixed(user: &Region, internal: &Region) -> Arc<Region> {
    let mut catalog = user.catalog.clone();
    catalog.layers = [user.catalog.user_layers(), internal.catalog.internal_layers()].concat();
    (catalog.history, catalog.ledger) = (internal.catalog.history.clone(), internal.catalog.ledger);
    Arc::new(Region {
        reader: internal.reader.clone(),
        catalog,
        commit: user.commit,
        covered: user.covered,
    })
}

pub(super) struct Renewal<'a> {
    pub(super) context: &'a mut UpkeepContext,
    pub(super) monitor: &'a RunMonitor,
    pub(super) effort: Effort,
    /// For what the next head starts with. A base is an old version, which `seal` must not keep.
    pub(super) keeps_patches: bool,
}

impl Renewal<'_> {
    /// With `folds`, it starts from their base commit. Without, from the oldest one that is kept.
    pub(super) fn run(mut self, folds: Option<(&Region, &FoldedRanges)>) -> Result<()> {
        let (engine, monitor, effort) = (self.context.engine.clone(), self.monitor, self.effort);
        let live = engine.current.committed();
        let mending = Mending::of(&live.head)?;
        self.effort.only_shrinks =
            effort.only_shrinks && mending.blocks() == 0 && !has_unwanted_dense_records(&live.head);
        // Nodes that were sound when they were first read may have rotted since.
        let head = mending.apply(&live.head.read_by(live.head.reader.afresh())?)?;
        let shelf = if mending.blocks() > 0 {
            Shelf::new(&head, live.shelf.pool())
        } else {
            live.shelf.clone()
        };
        let now = View::over(head, &shelf);
        let start = match folds {
            Some((base, _)) => mixed(
                base,
                &Region { reader: now.head.reader.clone(), catalog: base.catalog.clone(), ..*base },
            ),
            None => mixed(&oldest_kept(&now)?.head, &now.head),
        };
        drop(live);

        let (next, draft) =
            engine.home.begin_next(Some(start.reader.identity().database), monitor.threads())?;
        let is_single = engine.home.folder().is_none();
        monitor.with_packer(effort, is_single, |packer| {
            let chunks = start.catalog.layers.iter().map(|layer| layer.chunks);
            let chunk_len = start.carried() / chunks.fold(1, u64::saturating_add);
            // Writers that wait go on bit by bit, rather than after the whole file.
            let advance = &|chunks: u64| {
                if is_single && chunks > 0 {
                    engine.schedule.got_on(chunks.saturating_mul(chunk_len));
                }
                (packer.advance)(chunks)
            };
            let packer = Packer { advance, ..packer };
            let copied_layers =
                start.catalog.layers.iter().map(|layer| (layer.id, layer.clone())).collect();
            let first_kept = start.catalog.commit;
            let mut successor = Successor {
                draft,
                packer,
                monitor,
                copied_layers,
                kept: BTreeMap::new(),
                first_kept,
                keeps_patches: self.keeps_patches,
            };
            let mut ancestry = Ancestry::of(&start)?;
            if is_single {
                pack_layers(&mut successor, &start)?;
                // What comes meanwhile may replace what is packed, so it must count as appended. That
                // takes a catalog, which compacting a world at rest can do without.
                let is_at_rest = engine.current.head().commit.end == start.commit.end;
                if !(is_at_rest && (effort.thorough || effort.only_shrinks)) {
                    successor.keep(&start)?;
                }
            } else {
                let (start, folded) = (View::over(start, &shelf), folds.map(|folds| folds.1));
                self.start_head(&mut successor, &start, folded, &mut ancestry)?;
            }
            // Catching up must be quicker than the writer, and ends under its lock.
            successor.keeps_patches = true;
            let mended = || {
                Ok::<_, crate::Error>(View::over(mending.apply(&engine.current.head())?, &shelf))
            };
            for _ in 0..CATCH_UP_ROUNDS {
                let now = mended()?;
                successor.catch_up(&now)?;
                successor.draft.sync_so_far()?;
                if engine.current.head().commit.end - now.head.commit.end <= LAST_STRETCH {
                    break;
                }
            }
            monitor.advance(0)?;
            self.hand_over(next, successor, ancestry, mended)
        })?;
        self.context.count_healed(mending.blocks());
        Ok(())
    }

    /// Writes the next head's first commit.
    fn start_head(
        &mut self,
        next: &mut Successor<'_>,
        start: &Arc<View>,
        folded: Option<&FoldedRanges>,
        ancestry: &mut Ancestry,
    ) -> Result<()> {
        let mut notes = self.context.sweeper.notes(&start.shelf)?;
        let is_upgrade = start.head.version() == Version::One;
        if is_upgrade {
            let (heads, regions) =
                crate::engine::folder::sweep::adopt(self.context.folder(), &start.head)?;
            ancestry.adopt(heads);
            notes.retired = regions;
        }
        start.shelf.write(&mut next.draft, notes, &ShelfChange::default())?;
        for layer in start.head.catalog.layers.iter().filter(|layer| layer.id != LayerId::KEPT) {
            let folded =
                folded.and_then(|folded| folded.get(&layer.id)).map_or(&[][..], Vec::as_slice);
            carry_layer(next, start, layer, folded)?;
        }
        let has_history =
            is_upgrade && upgrade::archive_old_checkpoints(&mut next.draft, start, self.monitor)?;
        let at = next.keep(&start.head)?;
        if has_history {
            next.draft.history().base = Some(crate::engine::format::annex::KeptCommit {
                number: start.commit_number(),
                at,
            });
        }
        Ok(())
    }

    /// Takes the last commits, and makes the next file the database.
    fn hand_over(
        &mut self,
        file: NextFile,
        mut next: Successor<'_>,
        ancestry: Ancestry,
        mended: impl Fn() -> Result<Arc<View>>,
    ) -> Result<()> {
        let engine = self.context.engine.clone();
        let mut guard = Handover::begin(&engine)?;
        guard.writer().check()?;
        let last = mended()?;
        next.packer.advance = &|_| Ok(());
        next.catch_up(&last)?;
        ancestry.pass_on(&last.head, &mut next.draft)?;
        let (slot, _) = next.draft.complete()?;
        if self.effort.only_shrinks && slot.commit.end > last.head.commit.end {
            return Ok(());
        }
        self.context.sweeper.hold_pin(self.context.folder())?;
        let writable = match engine.home.publish(file) {
            Ok(writable) => writable,
            Err(failure) if failure.is_in_doubt => {
                return guard.writer().stop_unless(Err(failure.error));
            }
            Err(failure) => return Err(failure.error),
        };
        let writer = Writer::new(engine.home.storage(), writable.opened, engine.options.threads)
            .reserving_at_most(engine.options.seal_after);
        let old_writer = std::mem::replace(guard.writer(), writer);
        let old = guard.publish().committed();
        let (new, old_file) = (engine.current.committed(), old.head.reader.id());
        self.context.sweeper.head_replaced(old_file, writable.pin, &self.context.on_release());
        self.context.tally = Tally::default();
        let prepared = guard.draft().map(drop);
        // The old writer has much memory to free, which no commit should wait for.
        drop((guard, old_writer));

        engine.counters.rewrites.fetch_add(1, Relaxed);
        self.context.follow_with_cache(&old, &new, |file| file == old_file);
        prepared
    }
}

/// Whether a layer that is no longer dense has such records. Undoing that is meant to take room.
fn has_unwanted_dense_records(head: &Arc<Region>) -> bool {
    let layers = head.catalog.user_layers().iter().filter(|layer| !layer.spec.dense);
    layers.flat_map(|layer| items(head, layer.id).flatten()).any(|item| {
        let header = head.reader.unchecked_header(item.chunk.stored.record.offset);
        header.is_ok_and(|header| codec::is_dense(header.encoding))
    })
}

/// The oldest commit that the next head needs, of those that can be read.
fn oldest_kept(now: &Arc<View>) -> Result<Arc<View>> {
    let history = &now.head.catalog.history;
    let mut kept: Vec<_> = history.base.into_iter().chain(history.next_base).collect();
    for found in now.kept_commits(history.base.map_or(0, |base| base.number)) {
        kept.extend(unless_damaged(found)?);
    }
    kept.sort_by_key(|kept| kept.number);
    let readable = kept.into_iter().find_map(|kept| unless_damaged(now.kept(kept)).transpose());
    readable.unwrap_or_else(|| Ok(now.clone()))
}

/// Copies the entries that no sealed region has taken over.
fn carry_layer(
    next: &mut Successor<'_>,
    start: &View,
    layer: &LayerState,
    folded: &[KeyRange],
) -> Result<()> {
    let regions_in =
        |range: &KeyRange| unless_damaged(start.shelf.list(layer.id, &Span::Range(range.clone())));
    let mut masks: Vec<Mask> = Vec::new();
    for mask in &layer.masks {
        let is_folded = |range: &KeyRange| folded.iter().any(|folded| folded.covers(range));
        let is_spent =
            !layer.masks.iter().any(|other| other.is_damage && other.range.overlaps(&mask.range))
                && regions_in(&mask.range)?
                    .is_some_and(|regions| regions.iter().all(|sealed| is_folded(&sealed.range)));
        masks.extend((!is_spent).then(|| mask.clone()));
    }
    let is_unsealed = regions_in(&KeyRange::all())?.is_some_and(|regions| regions.is_empty());
    let is_wanted = |key: &Key, is_chunk: bool| {
        let may_be_sealed = || !matches!(start.shelf.find(layer.id, key), Ok(None));
        masks.iter().any(|mask| mask.range.contains(key))
            || !range::any_contains(folded, key) && (is_chunk || may_be_sealed())
    };
    next.draft.declare(&layer.spec);
    let state = next.draft.layer(layer.id)?;
    (state.masks, state.puts) = (masks.clone(), layer.puts);
    let is_small = || {
        start
            .head
            .entries(layer.id, Span::All)
            .flatten()
            .flat_map(|entry| entry.1)
            .map(|chunk| chunk.record_len())
            .sum::<u64>()
            < LEAST_FILE_LEN
    };
    if next.packer.effort.thorough && is_unsealed && masks.is_empty() && is_small() {
        // It has no file of its own to be compacted in.
        return pack_layer(next, &start.head, layer, &Recipe::default());
    }
    if layer.spec.dense {
        let encoder = Recipe::default().encoder(&layer.spec, Effort::STEADY);
        next.draft.set_codec(layer.id, encoder)?;
    }
    next.copy_layer(&start.head, layer, is_wanted, layer.spec.dense)?;
    if layer.spec.dense {
        next.draft.reset_codec()?;
    }
    if layer.id.is_internal() && is_unsealed && next.draft.is_empty(layer.id) {
        next.draft.drop_layer(layer.id);
    }
    Ok(())
}

fn items(
    old: &Arc<Region>,
    layer: LayerId,
) -> impl Iterator<Item = Result<Item, crate::engine::region::cursor::Gap>> {
    let item = |(key, chunk): (Key, Option<_>)| Some(Item { key, chunk: chunk?, older: None });
    old.entries(layer, Span::All).filter_map(move |step| step.map(item).transpose())
}

fn pack_layer(
    next: &mut Successor<'_>,
    old: &Arc<Region>,
    layer: &LayerState,
    recipe: &Recipe,
) -> Result<()> {
    let mut gaps = Vec::new();
    let readable =
        items(old, layer.id).filter_map(|item| item.map_err(|gap| gaps.push(gap)).ok().map(Ok));
    next.packer.pack(&mut next.draft, (&layer.spec, recipe), readable, u64::MAX)?;
    next.mask(old, layer, gaps)
}

/// All of a single file.
fn pack_layers(next: &mut Successor<'_>, old: &Arc<Region>) -> Result<()> {
    let chunks = old.catalog.layers.iter().map(|layer| layer.chunks);
    next.monitor.progress.start(chunks.fold(0, u64::saturating_add));
    let first =
        old.catalog.first.map(|first| unless_damaged(old.earlier(first))).transpose()?.flatten();
    for layer in &old.catalog.layers {
        next.draft.declare(&layer.spec);
        let state = next.draft.layer(layer.id)?;
        (state.masks, state.puts) = (layer.masks.clone(), layer.puts);
        let packed_before =
            first.as_ref().unwrap_or(old).catalog.layer(layer.id).map_or(0, |layer| layer.chunks);
        let recipe = recipe_for(next.packer, old, layer, packed_before)?;
        pack_layer(next, old, layer, &recipe)?;
    }
    Ok(())
}

fn recipe_for(
    packer: Packer<'_>,
    old: &Arc<Region>,
    layer: &LayerState,
    packed_before: u64,
) -> Result<Recipe> {
    // Without its dictionary no record can be read, and the file is all that is left.
    let kept = match Recipe::keeping(old, &layer.spec) {
        Err(error) if error.is_damage() && layer.spec.is_cache() => None,
        kept => Some(kept?),
    };
    match kept.filter(|_| !packer.effort.thorough && layer.chunks / 4 < packed_before) {
        Some(kept) => Ok(kept),
        // Copying will report any gap.
        None => packer.train(&layer.spec, 1, || items(old, layer.id).flatten().map(Ok)),
    }
}
