//! One run of sealing, as a row of steps.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::context::{RunMonitor, UpkeepContext};
use super::fold::{Fold, Folded, Ids};
use super::handover::Handover;
use super::look::Tally;
use super::plan::{self, Scope};
use super::renew::{self, FoldedRanges, Renewal};
use super::survey::Survey;
use super::{archive, thin, trim};
use crate::engine::codec::training::Effort;
use crate::engine::error::{Error, Result, unless_damaged};
use crate::engine::folder::shelf::ShelfChange;
use crate::engine::format::LayerId;
use crate::engine::format::header::HEADER_LEN;
use crate::engine::format::layer::LayerState;
use crate::engine::format::ledger::Sealed;
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;
use crate::engine::region::Region;
use crate::engine::region::heal::Mending;
use crate::engine::region::pack::Packer;
use crate::engine::view::View;

/// From this length on, a file's own cost is under a hundredth of it.
const FEW_CHUNKS_LEN: u64 = 2 << 20;

/// What a run is to do.
#[derive(Clone)]
pub(in crate::engine::database) struct RunOptions {
    pub(super) scope: Scope,
    /// Layers whose scope is [`Scope::Changed`] in any case.
    pub(super) changed_layers: BTreeSet<LayerId>,
    pub(super) effort: Effort,
    /// In its place where a file of their own may cost a few chunks more than it saves.
    pub(super) first_file_effort: Option<Effort>,
    /// For what stays in the head, and for all of a single file.
    pub(super) head_effort: Effort,
    /// Without it, a head is renewed only if that frees much, and a single file never.
    pub(super) renews: bool,
    /// Whether the patches that stay in the head stay patches.
    pub(super) keeps_patches: bool,
}

impl RunOptions {
    pub(in crate::engine::database) fn new(scope: Scope) -> Self {
        Self {
            scope,
            changed_layers: BTreeSet::new(),
            effort: Effort::STEADY,
            first_file_effort: None,
            head_effort: Effort::STEADY,
            renews: true,
            keeps_patches: false,
        }
    }
}

/// The step that a run takes next, with all that the steps before have left for it.
enum Stage {
    Check,
    RenewFirst(Reason),
    Archive(Head),
    Plan(Base),
    Fold(Box<Folding>),
    RenewSingle,
}

/// Why a run starts with a new head.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    Damage,
    /// Its readers keep what earlier runs have replaced, which ended without a new head.
    Readers,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Head {
    AsFound,
    /// Another renewal would heal nothing more.
    Renewed,
}

/// The commit that a run seals.
struct Base {
    commit: Arc<Region>,
    /// What was appended before it, and after trimming had looked at the caches.
    untrimmed: u64,
}

struct Folding {
    base: Base,
    /// The next is the last.
    jobs: Vec<Fold>,
    ids: Option<Ids>,
    folded: FoldedRanges,
    /// About what the next head would start with.
    unfolded_len: u64,
    /// A job that found no room. Others may make some, so it does not end the run.
    no_room: Option<Error>,
}

pub(super) struct Run {
    order: RunOptions,
    stage: Stage,
}

/// What a step has come to, unless that is an error.
pub(super) enum Outcome {
    Next(Run),
    Done,
    /// The head has more than the disk has room to copy. Trying again soon would only fill it.
    TooLarge(Error),
}

impl Run {
    pub(super) fn new(order: RunOptions) -> Self {
        Self { order, stage: Stage::Check }
    }

    pub(super) fn step(self, context: &mut UpkeepContext, monitor: &RunMonitor) -> Result<Outcome> {
        let mut step = Step { order: self.order, context, monitor };
        let stage = match self.stage {
            Stage::Check => match step.check()? {
                Some(stage) => stage,
                None => return Ok(Outcome::Done),
            },
            Stage::RenewFirst(reason) => match step.renewal(Effort::STEADY).run(None) {
                Err(error) if error.is_disk_full() && reason == Reason::Readers => {
                    Stage::Archive(Head::AsFound)
                }
                renewed => renewed.map(|()| Stage::Archive(Head::Renewed))?,
            },
            Stage::Archive(head) => match step.archive(head) {
                Err(error) if error.is_damage() && head == Head::AsFound => {
                    Stage::RenewFirst(Reason::Damage)
                }
                base => Stage::Plan(base?),
            },
            Stage::Plan(base) => Stage::Fold(step.plan(base)?),
            Stage::Fold(mut folding) => match folding.jobs.pop() {
                Some(job) => match step.fold(&mut folding, job) {
                    Ok(()) => Stage::Fold(folding),
                    Err(error) => {
                        folding.end_series(step.context, false);
                        return Err(error);
                    }
                },
                None => return step.end(*folding),
            },
            Stage::RenewSingle => {
                return match step.renewal(step.order.head_effort).run(None) {
                    Err(error) if error.is_disk_full() => Ok(Outcome::TooLarge(error)),
                    renewed => renewed.map(|()| Outcome::Done),
                };
            }
        };
        Ok(Outcome::Next(Self { order: step.order, stage }))
    }

    /// For a run that is given up between two steps.
    pub(super) fn abandon(self, context: &mut UpkeepContext) {
        if let Stage::Fold(folding) = self.stage {
            folding.end_series(context, true);
        }
    }
}

impl Folding {
    fn end_series(&self, context: &mut UpkeepContext, is_tidy: bool) {
        self.ids.iter().for_each(|ids| context.sweeper.end_series(ids.series, is_tidy));
    }
}

struct Step<'a> {
    order: RunOptions,
    context: &'a mut UpkeepContext,
    monitor: &'a RunMonitor,
}

impl Step<'_> {
    fn renewal(&mut self, effort: Effort) -> Renewal<'_> {
        let keeps_patches = self.order.keeps_patches;
        Renewal { context: self.context, monitor: self.monitor, effort, keeps_patches }
    }

    fn check(&mut self) -> Result<Option<Stage>> {
        let engine = self.context.engine.clone();
        self.monitor.advance(0)?;
        Handover::begin(&engine)?.draft()?;
        self.context.measure_room();
        if engine.home.folder().is_none() {
            trim::trim_caches(&engine, self.monitor)?;
            self.context.tally.note_trimmed(&engine.current.head());
            return Ok(self.order.renews.then_some(Stage::RenewSingle));
        }
        Ok(Some(if Mending::of(&engine.current.head())?.blocks() > 0 {
            Stage::RenewFirst(Reason::Damage)
        } else if self.context.is_much_held()? {
            Stage::RenewFirst(Reason::Readers)
        } else {
            Stage::Archive(Head::AsFound)
        }))
    }

    fn archive(&mut self, head: Head) -> Result<Base> {
        let (engine, monitor) = (self.context.engine.clone(), self.monitor);
        let trimmed_at = engine.current.head().commit.end;
        self.order.changed_layers.extend(trim::trim_caches(&engine, monitor)?);
        let base = engine.current.committed();
        let untrimmed = base.head.commit.end - trimmed_at;
        archive::archive(&engine, &base, monitor)?;
        let base = Arc::clone(&{ base }.head);
        match thin::thin(self.context, monitor) {
            Err(error) if error.is_damage() && head == Head::Renewed => monitor.note(error),
            thinned => thinned?,
        }
        // Nodes that were sound when they were first read may have rotted since.
        let now = engine.current.head();
        Ok(Base { commit: renew::mixed(&base, &*now.read_by(now.reader.afresh())?), untrimmed })
    }

    /// The base commit over the regions as they are now.
    fn view(&self, base: &Base) -> Arc<View> {
        View::over(base.commit.clone(), &self.context.engine.current.committed().shelf)
    }

    fn survey(&self, view: &View, layer: &LayerState) -> Result<Survey> {
        let (stuck, go_on) = (stuck(self.context, view, layer)?, || self.monitor.advance(0));
        Survey::of(view, layer, stuck, self.context.region_len(), &go_on)
    }

    fn plan(&mut self, base: Base) -> Result<Box<Folding>> {
        let (view, region_len) = (self.view(&base), self.context.region_len());
        let (catalog, sizes) = (&base.commit.catalog, view.shelf.sizes()?);
        let world_len =
            sizes.values().map(|it| it.len).fold(base.commit.commit.end, u64::saturating_add);
        let mut allowance = plan::allowance(world_len);
        let (mut jobs, mut due, mut unfolded_len) = (Vec::new(), Vec::new(), 0u64);
        for layer in catalog.layers.iter().filter(|layer| layer.id != LayerId::KEPT) {
            let survey = self.survey(&view, layer)?;
            let is_changed = self.order.changed_layers.contains(&layer.id);
            let scope = if is_changed { Scope::Changed } else { self.order.scope };
            unfolded_len += survey.stretches.iter().map(|stretch| stretch.added).sum::<u64>();
            let planned = plan::jobs(&survey.stretches, scope, region_len, &mut allowance);
            let folds = planned.into_iter().map(|job| Fold::of(layer, &survey.places, job));
            if scope == Scope::Changed || self.order.renews {
                jobs.extend(folds)
            } else {
                due.extend(folds)
            }
        }
        let folded: u64 = jobs.iter().chain(&due).map(|job| job.total.added).sum();
        // What leaves the head has to outweigh all that is only copied, from regions too.
        let copied: u64 = due.iter().map(|job| job.total.copied_for_changes()).sum();
        let renews = self.renewal_pays(unfolded_len.saturating_sub(folded) + copied / 2);
        jobs.extend(plan::worth_doing_now(due, |job| job.total, renews));
        // Those that free the most go first, to make room for the others.
        jobs.sort_by_key(|job| Reverse(job.total.freed.saturating_sub(job.total.added)));
        jobs.reverse();
        self.monitor.progress.start(jobs.iter().map(Fold::work).fold(0, u64::saturating_add));

        let is_dropped = |layer: LayerId| {
            catalog.layer(layer).is_none() && !(layer.is_internal() && catalog.history.is_lost)
        };
        let mut removed = Vec::new();
        for &layer in sizes.keys().filter(|&&layer| is_dropped(layer)) {
            removed.extend(view.shelf.list(layer, &Span::All)?);
        }
        drop(view);
        self.unlist(removed)?;
        let folded = FoldedRanges::new();
        Ok(Box::new(Folding { base, jobs, ids: None, folded, unfolded_len, no_room: None }))
    }

    fn unlist(&mut self, removed: Vec<Sealed>) -> Result<()> {
        if removed.is_empty() {
            return Ok(());
        }
        self.context.restock(ShelfChange { removed, added: Vec::new() }, Vec::new(), |_| Ok(()))
    }

    fn fold(&mut self, folding: &mut Folding, job: Fold) -> Result<()> {
        if self.would_crowd_out_next_head(folding, &job)? {
            folding.jobs.clear();
            return Ok(());
        }
        let ids = match &mut folding.ids {
            Some(ids) => ids,
            none => none.insert(Ids::new(self.context.begin_series()?)),
        };
        match self.write(&folding.base, &job, ids) {
            Ok(folded) if self.effort(&job).only_shrinks && folded.outgrows(job.total) => {}
            Ok(folded) => {
                self.context.count_healed(folded.healed_blocks);
                self.context.restock(folded.change, folded.files, |_| Ok(()))?;
                folding.unfolded_len = folding.unfolded_len.saturating_sub(job.total.added);
                folding.folded.entry(job.spec.id).or_default().push(job.range);
            }
            // One damaged region must not keep all others from being sealed.
            Err(error) if error.is_damage() => {
                let folder = self.context.folder().clone();
                let is_named = |sealed: &&Sealed| error.path() == Some(&folder.sealed_path(sealed));
                self.context
                    .unreadable
                    .extend(job.sources.iter().filter(is_named).map(|it| it.file));
                self.monitor.note(error);
            }
            Err(error) if error.is_disk_full() => folding.no_room = Some(error),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn effort(&self, job: &Fold) -> Effort {
        let is_few = job.sources.is_empty() && job.total.added < FEW_CHUNKS_LEN;
        self.order.first_file_effort.filter(|_| is_few).unwrap_or(self.order.effort)
    }

    /// What readers keep is freed only by a new head, so the room for that must stay.
    fn would_crowd_out_next_head(&mut self, folding: &Folding, job: &Fold) -> Result<bool> {
        let head = self.context.engine.current.head();
        let needed = (job.total.sealed.saturating_add(folding.unfolded_len))
            .saturating_add(head.commit.end - folding.base.commit.commit.end);
        let free = head.reader.file().and_then(|file| file.free_room());
        // With some to spare, since these lengths leave out parity and most of the index.
        let is_tight = free.is_some_and(|free| free - free / 4 < needed);
        Ok(is_tight && !folding.folded.is_empty() && self.context.held_len()? > 0)
    }

    fn write(&self, base: &Base, job: &Fold, ids: &mut Ids) -> Result<Folded> {
        let schedule = &self.context.engine.schedule;
        let len = job.total.sealed.saturating_add(job.total.added);
        let (chunk_len, credited) = (len / job.work().max(1), AtomicU64::new(0));
        let folded = self.monitor.with_packer(self.effort(job), true, |packer| {
            // Writers that wait go on bit by bit, rather than after the whole job.
            let advance = &|chunks: u64| {
                let bytes = chunks.saturating_mul(chunk_len);
                credited.fetch_add(bytes, Relaxed);
                schedule.got_on(bytes);
                (packer.advance)(chunks)
            };
            job.write(
                &self.view(base),
                Packer { advance, ..packer },
                self.context.region_len(),
                ids,
            )
        })?;
        schedule.got_on(len.saturating_sub(credited.into_inner()));
        Ok(folded)
    }

    fn end(&mut self, mut folding: Folding) -> Result<Outcome> {
        folding.end_series(self.context, true);
        let ended = self.renew(&mut folding).and(folding.no_room.map_or(Ok(()), Err));
        let head = self.context.engine.current.head().reader.id();
        match ended {
            Err(error) if error.is_disk_full() && head == folding.base.commit.reader.id() => {
                // Without room to note it, nothing can be given back.
                let given_back = self.give_back(&folding.base).unwrap_or(0);
                // With a lesser scope the next head has to carry more, and the next run may do.
                if given_back == 0 || self.order.scope == Scope::Due {
                    return Err(error);
                }
                let needed = given_back.saturating_add(folding.unfolded_len).div_ceil(1_000_000);
                let action =
                    format!("seal its last commits without about {needed} MB of free room");
                let full = io::ErrorKind::StorageFull.into();
                Ok(Outcome::TooLarge(Error::io(self.context.engine.home.path(), &action, full)))
            }
            ended => ended.map(|()| Outcome::Done),
        }
    }

    /// For a next head that would start with `carried` bytes.
    fn renewal_pays(&self, carried: u64) -> bool {
        let appended = self.context.engine.current.head().commit.end - HEADER_LEN;
        self.order.renews || carried <= appended / 2
    }

    fn renew(&mut self, folding: &mut Folding) -> Result<()> {
        let Base { commit, untrimmed } = &folding.base;
        if !self.renewal_pays(folding.unfolded_len) && !self.context.is_much_held()? {
            self.context.tally = Tally::after(Some(commit.clone()), *untrimmed);
            return Ok(());
        }
        folding.folded.values_mut().for_each(|ranges| ranges.sort());
        self.renewal(self.order.head_effort).run(Some((commit, &folding.folded)))?;
        self.context.tally = Tally::after(None, *untrimmed);
        Ok(())
    }

    /// For a head that has to stay: a region whose every chunk the head has too only takes the room
    /// that commits need. Gives the length of those that it has taken off the list.
    fn give_back(&mut self, base: &Base) -> Result<u64> {
        let (view, mut hidden) = (self.view(base), Vec::new());
        for layer in base.commit.catalog.user_layers() {
            let Survey { places, stretches } = self.survey(&view, layer)?;
            let free = places.iter().zip(stretches).filter(|(_, stretch)| !stretch.is_stuck);
            hidden.extend(free.filter_map(|(place, _)| place.hidden_region().cloned()));
        }
        drop(view);
        let len = hidden.iter().map(|sealed| sealed.len).fold(0, u64::saturating_add);
        self.unlist(hidden).map(|()| len)
    }
}

/// The runs of a layer's keys that are to be left as they are.
fn stuck(context: &UpkeepContext, view: &View, layer: &LayerState) -> Result<Vec<KeyRange>> {
    let claimed = context.claimed.iter().filter(|claim| claim.0 == layer.id);
    let mut stuck: Vec<_> = claimed.map(|claim| claim.1.clone()).collect();
    if !context.unreadable.is_empty() {
        let regions = unless_damaged(view.shelf.list(layer.id, &Span::All))?.into_iter().flatten();
        let is_cleared =
            |range: &KeyRange| layer.masks.iter().any(|mask| mask.range.overlaps(range));
        let unreadable = regions.filter(|sealed| context.unreadable.contains(&sealed.file));
        stuck.extend(unreadable.map(|sealed| sealed.range).filter(|range| !is_cleared(range)));
    }
    Ok(stuck)
}
