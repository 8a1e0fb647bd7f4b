//! Copies what the wrecks still hold into the new database, older layers of data first, so that
//! the newest version found of each chunk is the one that stays.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::losses::{self, Hole, Losses};
use super::sources::{Source, Sources, Standing};
use super::wreck::Wreck;
use super::{Fate, RepairReport, unless_newer};
use crate::engine::database::check::damage::Damage;
use crate::engine::database::{Database, Transaction};
use crate::engine::error::{Error, Result};
use crate::engine::format::LayerId;
use crate::engine::format::header::Role;
use crate::engine::format::key::Key;
use crate::engine::format::layer::{LayerSpec, LayerState};
use crate::engine::format::map::MapIdentity;
use crate::engine::format::node::{IndexEntry, Stored};
use crate::engine::format::overlay::BaseLink;
use crate::engine::format::range::KeyRange;
use crate::engine::format::record::{Owner, RecordRef};
use crate::engine::format::span::Span;
use crate::engine::progress::Progress;
use crate::engine::region::{Located, Region, scan};
use crate::engine::stamp::Stamp;
use crate::engine::view;

/// Earlier commits that are tried for one chunk or subtree.
const MAX_STEPS_BACK: usize = 16;

/// A count of commits past this is not believed.
pub(super) const LAST_NUMBER: u64 = 1 << 44;

/// A layer, and the keys of it that are wanted from a file.
struct Target<'a> {
    spec: &'a LayerSpec,
    range: &'a KeyRange,
    /// For a file that lies under the head: the layer as the head has it.
    over: Option<&'a LayerState>,
}

/// Subtrees of a layer that are lost, by their digits. Each has the offset up to which an earlier
/// commit has stood in for it; only later records can be newer.
type Gaps = BTreeMap<Key, u64>;

pub(super) struct Rescue<'a> {
    tx: Transaction<'a>,
    report: RepairReport,
    progress: &'a Progress,
    /// Cache layers that are not known to be whole, and so start empty.
    spoiled: HashSet<LayerId>,
    /// Index entries that may still be read from earlier commits.
    budget: u64,
    losses: Losses,
    holes: Vec<Hole>,
}

impl<'a> Rescue<'a> {
    pub(super) fn run(
        db: &'a Database,
        sources: Sources,
        losses: Losses,
        progress: &'a Progress,
    ) -> Result<(RepairReport, Vec<Hole>)> {
        let Sources { storage, head, layers, base, map, chunks, report, gone: holes, .. } = sources;
        progress.start(chunks);
        let head_is_sure =
            report.gaps.is_empty() && head.as_ref().is_some_and(|head| head.doubt.is_none());
        let mut rescue = Self {
            tx: db.write_in_head()?,
            report,
            progress,
            spoiled: HashSet::new(),
            budget: 0,
            losses,
            holes,
        };
        let old = head.as_ref().map(|head| head.region.clone());
        let (mut specs, mut names) = (Vec::new(), HashSet::new());
        rescue.start_afresh(&layers.keys().copied().collect(), old.as_deref(), base, map)?;
        // Of two layers with one name, the older was dropped.
        for (id, (mut spec, sources)) in layers.into_iter().rev() {
            if spec.is_grid() && (spec.name.is_empty() || !names.insert(spec.name.clone())) {
                spec.name = format!("recovered-{}", id.0);
            }
            let spec = Arc::new(spec);
            rescue.tx.draft(|draft| {
                draft.declare(&spec);
                Ok(())
            })?;
            rescue.spoiled.extend((spec.is_cache() && !head_is_sure).then_some(id));
            for Source { remains, ranges, standing } in sources {
                let Some(wreck) =
                    Wreck::open(&storage, &remains.path, remains.file, &|| progress.advance(0))?
                else {
                    continue;
                };
                let over = old.as_ref().and_then(|head| head.catalog.layer(id));
                let targets: Vec<_> =
                    ranges.iter().map(|range| Target { spec: &spec, range, over }).collect();
                rescue.file(wreck, &targets, standing)?;
            }
            specs.push(spec);
        }
        if let Some(head) = head {
            let all = KeyRange::all();
            let targets: Vec<_> =
                specs.iter().map(|spec| Target { spec, range: &all, over: None }).collect();
            rescue.file(head, &targets, Standing::Head)?;
        }
        let Self { mut tx, report, spoiled, holes, .. } = rescue;
        spoiled.into_iter().try_for_each(|layer| tx.draft(|draft| draft.clear_layer(layer)))?;
        tx.commit().map(|()| (report, holes))
    }

    /// Takes away what the last checkpoint has left, and goes on counting where the old head was.
    fn start_afresh(
        &mut self,
        layers: &HashSet<LayerId>,
        old: Option<&Region>,
        base: Option<BaseLink>,
        map: MapIdentity,
    ) -> Result<()> {
        self.tx.draft(|draft| {
            for layer in
                draft.catalog.user_layers().iter().map(|layer| layer.id).collect::<Vec<_>>()
            {
                if layers.contains(&layer) {
                    draft.clear_layer(layer)?
                } else {
                    draft.drop_layer(layer)
                }
            }
            if draft.catalog.history.checkpoints > 0 {
                draft.history().repaired_at = draft.catalog.commit + 1;
            }
            let has_marks = layers.iter().any(|layer| layer.marks_of().is_some());
            draft.catalog.base =
                base.or(draft.catalog.base).or(has_marks.then_some(BaseLink::LOST));
            if map != MapIdentity::default() {
                draft.catalog.map = map;
            }
            if let Some(old) = old {
                draft.catalog.commit =
                    draft.catalog.commit.max(old.catalog.commit.min(LAST_NUMBER).saturating_sub(1));
            }
            Ok(())
        })
    }

    fn file(&mut self, mut wreck: Wreck, targets: &[Target<'_>], standing: Standing) -> Result<()> {
        let region = wreck.region.clone();
        self.report.rebuilt_blocks += wreck.rebuilt_blocks;
        self.budget = region.reader.end();
        let mut gaps: BTreeMap<LayerId, Gaps> = BTreeMap::new();
        for target in targets {
            if let Some(doubt) = wreck.doubt.as_ref().filter(|_| standing == Standing::Listed) {
                self.gap(doubt, target, target.range);
            }
            // With its index found, a region has lost no more than its header.
            if standing == Standing::Listed
                && region.catalog.root(target.spec.id).is_none()
                && wreck.doubt.is_some()
            {
                self.hole(target, target.range);
            }
            let masks =
                region.catalog.layer(target.spec.id).into_iter().flat_map(|layer| &layer.masks);
            for mask in masks.filter(|mask| mask.is_damage && standing == Standing::Head) {
                let lost = Error::at(
                    crate::ErrorKind::Damaged,
                    region.reader.path(),
                    "this part of the index was found ruined",
                );
                self.gap(&lost, target, &mask.range);
                self.hole(target, &mask.range);
            }
            let mut cursor = region.cursor(target.spec.id, Span::Range(target.range.clone()));
            while let Some(step) = cursor.next() {
                match step {
                    Ok((key, entry)) => {
                        self.entry(
                            &mut wreck,
                            target,
                            key,
                            entry,
                            (standing == Standing::StandIn).then_some(Fate::Unconfirmed),
                        )?;
                    }
                    Err(gap) => {
                        let range = match gap.range.overlaps(target.range) {
                            true => gap.range.within(target.range),
                            false => target.range.clone(),
                        };
                        self.gap(&gap.error, target, &range);
                        // Under a head, a stand-in may lack what it likes.
                        if standing != Standing::StandIn || target.over.is_none() {
                            self.hole(target, &range);
                        }
                        let stood_in = self.stand_in(
                            &mut wreck,
                            target,
                            &gap.range.first,
                            cursor.last_node(),
                            MAX_STEPS_BACK,
                        )?;
                        gaps.entry(target.spec.id).or_default().insert(gap.range.first, stood_in);
                    }
                }
                self.progress.advance(1)?;
            }
        }
        if let Some(doubt) = wreck.doubt.as_ref().filter(|_| standing == Standing::Head) {
            self.report.add_gap(Damage::of_file(doubt));
        }
        if wreck.has_later_records || !gaps.is_empty() {
            self.loose_records(&mut wreck, targets, &gaps)
        } else {
            Ok(())
        }
    }

    fn gap(&mut self, error: &Error, target: &Target<'_>, range: &KeyRange) {
        self.report.add_gap(Damage::of_range(error, target.spec, range));
        self.spoiled.extend(target.spec.is_cache().then_some(target.spec.id));
    }

    fn hole(&mut self, target: &Target<'_>, range: &KeyRange) {
        let mut masks = target.over.into_iter().flat_map(|layer| &layer.masks);
        if !masks.any(|mask| !mask.is_damage && mask.range.covers(range)) {
            self.holes.push(Hole { layer: target.spec.id, range: range.clone() });
        }
    }

    /// Copies a lost subtree from the commit before the one that wrote the node at `offset`, and
    /// says up to which offset that is complete.
    fn stand_in(
        &mut self,
        wreck: &mut Wreck,
        target: &Target<'_>,
        digits: &Key,
        offset: u64,
        steps_left: usize,
    ) -> Result<u64> {
        // A file's first commit has no earlier ones, only notes of its layers.
        let has_history = wreck.region.catalog.first.is_some()
            && !matches!(wreck.region.reader.identity().role, Role::Sealed { .. });
        if steps_left == 0 || !has_history || self.budget == 0 {
            return Ok(0);
        }
        let Some(earlier) = wreck.commit_before(offset, &|| self.progress.advance(0))? else {
            return Ok(0);
        };
        let mut complete_to = earlier.commit.catalog.offset;
        let mut cursor =
            earlier.cursor(target.spec.id, Span::of_subtree(digits.clone()).within(target.range));
        while let Some(step) = cursor.next() {
            if self.budget == 0 {
                return Ok(0);
            }
            self.budget -= 1;
            match step {
                Ok((key, entry)) => {
                    self.entry(wreck, target, key, entry, Some(Fate::Unconfirmed))?
                }
                Err(gap) => {
                    let key = gap.range.first;
                    let narrower = if key.len() > digits.len() { &key } else { digits };
                    complete_to = complete_to.min(self.stand_in(
                        wreck,
                        target,
                        narrower,
                        cursor.last_node().min(offset - 1),
                        steps_left - 1,
                    )?);
                }
            }
        }
        Ok(complete_to)
    }

    fn entry(
        &mut self,
        wreck: &mut Wreck,
        target: &Target<'_>,
        key: Key,
        entry: IndexEntry,
        fate: Option<Fate>,
    ) -> Result<()> {
        let mask = target.over.and_then(|layer| layer.mask_at(&key));
        // Only a key that a caller could have given may go into a new index.
        if !key.is_of(target.spec.id) || mask.is_some_and(|mask| !mask.is_damage) {
            return Ok(());
        }
        let fate = fate.or(mask.map(|_| Fate::Unconfirmed));
        let IndexEntry::Stored(mut stored) = entry else { return self.remove(target, key, None) };
        if self.copy(&wreck.region, target, &key, stored, fate)? {
            return Ok(());
        }
        if target.spec.is_cache() {
            return self.remove(target, key, Some(Fate::Lost));
        }
        let stamp = stored.stamp;
        let lost = Located { region: wreck.region.clone(), layer: target.spec.id, stored };
        if let Some(older) = lost.version_before_loss()
            && self.copy(&wreck.region, target, &key, older.stored, Some(Fate::Older))?
        {
            return Ok(());
        }
        for _ in 0..MAX_STEPS_BACK {
            let ruined = ruined_record(&wreck.region, stored.record);
            let Some(earlier) = wreck.commit_before(ruined, &|| self.progress.advance(0))? else {
                break;
            };
            let root = earlier.catalog.root(target.spec.id);
            match root.and_then(|root| earlier.reader.find(root, &key).ok()?) {
                Some(IndexEntry::Stored(older))
                    if self.copy(&wreck.region, target, &key, older, Some(Fate::Older))? =>
                {
                    return Ok(());
                }
                Some(IndexEntry::Stored(older)) => stored = older,
                Some(IndexEntry::Tombstone) => return self.lose(target, key, stamp),
                None => break,
            }
        }
        self.note_unreadable(target, key, stamp)
    }

    /// For a version that cannot be read: whatever was copied before it is what stays.
    fn note_unreadable(&mut self, target: &Target<'_>, key: Key, stamp: Stamp) -> Result<()> {
        let earlier = self.tx.find(target.spec.id, &key)?;
        if earlier.is_none_or(|found| found.located().is_some_and(Located::is_marked_lost)) {
            return self.lose(target, key, stamp);
        }
        self.report.set_fate(|| view::address(target.spec, &key), Some(Fate::Older));
        Ok(())
    }

    fn lose(&mut self, target: &Target<'_>, key: Key, stamp: Stamp) -> Result<()> {
        if self.losses == Losses::Forgotten || target.spec.is_cache() {
            return self.remove(target, key, Some(Fate::Lost));
        }
        self.report.set_fate(|| view::address(target.spec, &key), Some(Fate::Lost));
        losses::mark(&mut self.tx, target.spec.id, key, stamp)
    }

    fn remove(&mut self, target: &Target<'_>, key: Key, fate: Option<Fate>) -> Result<()> {
        self.report.set_fate(|| view::address(target.spec, &key), fate);
        self.tx.set(target.spec.id, key, None)
    }

    /// Says whether the record was whole.
    fn copy(
        &mut self,
        region: &Arc<Region>,
        target: &Target<'_>,
        key: &Key,
        stored: Stored,
        fate: Option<Fate>,
    ) -> Result<bool> {
        let chunk = Located { region: region.clone(), layer: target.spec.id, stored };
        let Ok(raw) = unless_newer(chunk.read())? else { return Ok(false) };
        self.report.set_fate(|| view::address(target.spec, key), fate);
        self.tx.set(target.spec.id, key.clone(), Some((&raw, stored.stamp))).map(|()| true)
    }

    /// Takes records by their own keys, where no index speaks for those.
    fn loose_records(
        &mut self,
        wreck: &mut Wreck,
        targets: &[Target<'_>],
        gaps: &BTreeMap<LayerId, Gaps>,
    ) -> Result<()> {
        let (region, progress) = (wreck.region.clone(), self.progress);
        scan::records(&region.reader, &|| progress.advance(0), |record, owner| {
            let Owner::Chunk { layer, key, schema } = owner else { return Ok(()) };
            let is_for = |target: &&Target<'_>| {
                target.spec.id == layer && target.range.contains(&key) && key.is_of(layer)
            };
            let is_cleared = |target: &&Target<'_>| {
                target
                    .over
                    .and_then(|layer| layer.mask_at(&key))
                    .is_some_and(|mask| !mask.is_damage)
            };
            let Some(target) = targets.iter().find(is_for).filter(|target| !is_cleared(target))
            else {
                return Ok(());
            };
            let wanted = if record.offset > region.commit.catalog.offset {
                wreck.has_later_records
            } else {
                let gap = gaps.get(&layer).and_then(|gaps| gaps.range(..=key.clone()).next_back());
                gap.is_some_and(|(digits, &stood_in)| {
                    key.starts_with(digits) && record.offset > stood_in
                })
            };
            let stored =
                Stored { record, stamp: Stamp::from_parts(schema, region.catalog.time), order: 0 };
            if wanted && !self.copy(&region, target, &key, stored, Some(Fate::Unconfirmed))? {
                self.note_unreadable(target, key, stored.stamp)?;
            }
            Ok(())
        })
    }
}

/// Where the damage is in a version that cannot be read. If it is a sound patch, its base is
/// ruined, and with that all versions in between.
fn ruined_record(region: &Region, at: RecordRef) -> u64 {
    let base = region.reader.record(at).and_then(|_| region.reader.unchecked_base(at));
    base.ok().flatten().map_or(at.offset, |base| base.offset.min(at.offset))
}
