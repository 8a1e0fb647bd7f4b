//! One run of sealing, as a row of steps.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::context::{RunMonitor, UpkeepContext};
use super::fold::{Fold, Ids};
use super::plan::{self, Scope};
use super::renew::{self, FoldedRanges, Renewal};
use super::survey::Survey;
use super::{archive, thin, trim};
use crate::engine::codec::training::Effort;
use crate::engine::database::state::Wanted;
use crate::engine::error::{Error, Result, unless_damaged};
use crate::engine::folder::shelf::ShelfChange;
use crate::engine::format::LayerId;
use crate::engine::format::header::HEADER_LEN;
use crate::engine::format::layer::LayerState;
use crate::engine::format::span::Span;
use crate::engine::region::Region;
use crate::engine::region::heal::Mending;
use crate::engine::region::pack::Packer;
use crate::engine::view::View;

/// What a run is to do.
#[derive(Clone)]
pub(in crate::engine::database) struct RunOptions {
    pub(super) scope: Scope,
    /// Layers whose scope is [`Scope::Changed`] in any case.
    pub(super) changed_layers: BTreeSet<LayerId>,
    pub(super) effort: Effort,
    /// For what stays in the head, and for all of a single file.
    pub(super) head_effort: Effort,
    /// Without it, the head is renewed only if half of it would go.
    pub(super) renews: bool,
}

impl RunOptions {
    pub(in crate::engine::database) fn new(scope: Scope) -> Self {
        Self {
            scope,
            changed_layers: BTreeSet::new(),
            effort: Effort::STEADY,
            head_effort: Effort::STEADY,
            renews: true,
        }
    }
}

enum Next {
    Check,
    /// The head cannot be worked in as it is: it is damaged.
    RenewFirst,
    Archive,
    Plan(Arc<Region>),
    Fold(Box<Folding>),
    RenewSingle,
}

struct Folding {
    base: Arc<Region>,
    /// The next is the last.
    jobs: Vec<Fold>,
    ids: Option<Ids>,
    folded: FoldedRanges,
    /// About what the next head would start with.
    unfolded_len: u64,
}

pub(super) struct Run {
    order: RunOptions,
    next: Option<Next>,
    has_begun: bool,
    /// The requests that it answers. They stand again if it does not come to its end.
    taken_on: Wanted,
    has_renewed_first: bool,
    /// A job that found no room. Others may make some, so it does not end the run.
    no_room: Option<Error>,
    /// Set at the end if the head was left in place: the commit up to which it is sealed.
    pub(super) kept_head_at: Option<Arc<Region>>,
    /// What was appended after trimming had looked at the caches, and before the base commit.
    pub(super) untrimmed: u64,
}

impl Run {
    pub(super) fn new(order: RunOptions) -> Self {
        Self {
            order,
            next: Some(Next::Check),
            has_begun: false,
            taken_on: Wanted::default(),
            has_renewed_first: false,
            no_room: None,
            kept_head_at: None,
            untrimmed: 0,
        }
    }

    pub(super) fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub(super) fn takes_on(&mut self, wanted: Wanted) {
        debug_assert!(!self.has_begun);
        self.order.changed_layers.extend(&wanted.layers);
        self.taken_on = wanted;
    }

    pub(super) fn taken_on(&self) -> Wanted {
        self.taken_on.clone()
    }

    /// Says whether there is another step. After an error there is none.
    pub(super) fn step(
        &mut self,
        context: &mut UpkeepContext,
        monitor: &RunMonitor,
    ) -> Result<bool> {
        let Some(next) = self.next.take() else { return Ok(false) };
        self.has_begun = true;
        self.next = match next {
            Next::Fold(folding) => self.fold(context, monitor, folding)?,
            Next::Check => {
                monitor.advance(0).and_then(|()| self.check(context, monitor)).map(Some)?
            }
            Next::RenewFirst => {
                Renewal { context, monitor, effort: Effort::STEADY }.run(None)?;
                self.has_renewed_first = true;
                Some(Next::Archive)
            }
            Next::Archive => match self.archive(context, monitor) {
                Err(error) if error.is_damage() && !self.has_renewed_first => {
                    Some(Next::RenewFirst)
                }
                base => Some(Next::Plan(base?)),
            },
            Next::Plan(base) => Some(Next::Fold(self.plan(context, monitor, base)?)),
            Next::RenewSingle => Renewal { context, monitor, effort: self.order.head_effort }
                .run(None)
                .map(|()| None)?,
        };
        match self.no_room.take_if(|_| self.next.is_none()) {
            Some(error) => Err(error),
            None => Ok(self.next.is_some()),
        }
    }

    /// For a run that is given up between two steps.
    pub(super) fn abandon(self, context: &mut UpkeepContext) -> Wanted {
        if let Some(Next::Fold(folding)) = self.next {
            folding.ids.into_iter().for_each(|ids| context.sweeper.end_series(ids.series, true));
        }
        self.taken_on
    }

    fn check(&mut self, context: &mut UpkeepContext, monitor: &RunMonitor) -> Result<Next> {
        let engine = &context.engine;
        engine.lock_writer()?.draft()?;
        if engine.home.folder().is_none() {
            return trim::trim_caches(engine, monitor).map(|_| Next::RenewSingle);
        }
        let head = engine.current.head();
        let is_fit = Mending::of(&head)?.blocks() == 0;
        Ok(if is_fit { Next::Archive } else { Next::RenewFirst })
    }

    /// Gives the run's base commit.
    fn archive(
        &mut self,
        context: &mut UpkeepContext,
        monitor: &RunMonitor,
    ) -> Result<Arc<Region>> {
        let engine = context.engine.clone();
        let trimmed_at = engine.current.head().commit.end;
        self.order.changed_layers.extend(trim::trim_caches(&engine, monitor)?);
        let base = engine.current.committed();
        self.untrimmed = base.head.commit.end - trimmed_at;
        archive::archive(&engine, &base, monitor)?;
        let base = Arc::clone(&{ base }.head);
        match thin::thin(context, monitor) {
            Err(error) if error.is_damage() && self.has_renewed_first => monitor.note(error),
            thinned => thinned?,
        }
        // Nodes that were sound when they were first read may have rotted since.
        let now = engine.current.head();
        Ok(renew::mixed(&base, &*now.read_by(now.reader.afresh())?))
    }

    fn plan(
        &mut self,
        context: &mut UpkeepContext,
        monitor: &RunMonitor,
        base: Arc<Region>,
    ) -> Result<Box<Folding>> {
        let engine = context.engine.clone();
        let view = View::over(base.clone(), &engine.current.committed().shelf);
        let sealed_len =
            view.shelf.sizes()?.values().map(|sizes| sizes.len).fold(0, u64::saturating_add);
        let mut allowance = plan::allowance(sealed_len.saturating_add(base.commit.end));
        let (mut jobs, mut unfolded_len) = (Vec::new(), 0u64);
        for layer in base.catalog.layers.iter().filter(|layer| layer.id != LayerId::KEPT) {
            let survey = Survey::of(
                &view,
                layer,
                stuck(context, &view, layer)?,
                engine.options.region_len(),
                &|| monitor.advance(0),
            )?;
            let scope = if self.order.changed_layers.contains(&layer.id) {
                Scope::Changed
            } else {
                self.order.scope
            };
            unfolded_len += survey.stretches.iter().map(|stretch| stretch.added).sum::<u64>();
            for job in
                plan::jobs(&survey.stretches, scope, engine.options.region_len(), &mut allowance)
            {
                let places = &survey.places[job.stretches];
                let range = places[0].range.joined(&places[places.len() - 1].range);
                let sources = places.iter().filter_map(|place| place.sealed.clone()).collect();
                jobs.push(Fold { spec: layer.spec.clone(), range, sources, total: job.total });
            }
        }
        // Those that free the most go first, to make room for the others.
        jobs.sort_by_key(|job| Reverse(job.total.freed.saturating_sub(job.total.added)));
        jobs.reverse();
        monitor.progress.start(jobs.iter().map(Fold::work).fold(0, u64::saturating_add));

        let is_dropped = |layer: LayerId| {
            base.catalog.layer(layer).is_none()
                && !(layer.is_internal() && base.catalog.history.is_lost)
        };
        let mut removed = Vec::new();
        for &layer in view.shelf.sizes()?.keys().filter(|&&layer| is_dropped(layer)) {
            removed.extend(view.shelf.list(layer, &Span::All)?);
        }
        drop(view);
        if !removed.is_empty() {
            context.restock(ShelfChange { removed, added: Vec::new() }, Vec::new(), |_| Ok(()))?;
        }
        Ok(Box::new(Folding { base, jobs, ids: None, folded: FoldedRanges::new(), unfolded_len }))
    }

    fn fold(
        &mut self,
        context: &mut UpkeepContext,
        monitor: &RunMonitor,
        mut folding: Box<Folding>,
    ) -> Result<Option<Next>> {
        let Some(job) = folding.jobs.pop() else {
            return self.renew(context, monitor, *folding).map(|()| None);
        };
        let ids = match &mut folding.ids {
            Some(ids) => ids,
            none => none.insert(Ids::new(context.begin_series()?)),
        };
        let (series, engine) = (ids.series, context.engine.clone());
        let len = job.total.sealed.saturating_add(job.total.added);
        let (chunk_len, credited) = (len / job.work().max(1), AtomicU64::new(0));
        let written = monitor.with_packer(self.order.effort, true, |packer| {
            let view = View::over(folding.base.clone(), &engine.current.committed().shelf);
            // Writers that wait go on bit by bit, rather than after the whole job.
            let advance = &|chunks: u64| {
                let bytes = chunks.saturating_mul(chunk_len);
                credited.fetch_add(bytes, Relaxed);
                engine.schedule.got_on(bytes);
                (packer.advance)(chunks)
            };
            job.write(&view, Packer { advance, ..packer }, engine.options.region_len(), ids)
        });
        if written.is_ok() {
            engine.schedule.got_on(len.saturating_sub(credited.into_inner()));
        }
        match written {
            Ok(folded) if self.order.effort.only_shrinks && folded.outgrows(job.total) => {}
            Ok(folded) => {
                context.count_healed(folded.healed_blocks);
                let restocked = context.restock(folded.change, folded.files, |_| Ok(()));
                restocked.inspect_err(|_| context.sweeper.end_series(series, false))?;
                folding.unfolded_len = folding.unfolded_len.saturating_sub(job.total.added);
                folding.folded.entry(job.spec.id).or_default().push(job.range);
            }
            // One damaged region must not keep all others from being sealed.
            Err(error) if error.is_damage() => {
                let is_named = |sealed: &&crate::engine::format::ledger::Sealed| {
                    error.path() == Some(&context.folder().sealed_path(sealed))
                };
                let unreadable: Vec<_> =
                    job.sources.iter().filter(is_named).map(|sealed| sealed.file).collect();
                context.unreadable.extend(unreadable);
                monitor.note(error);
            }
            Err(error) if error.is_disk_full() => self.no_room = Some(error),
            Err(error) => {
                context.sweeper.end_series(series, false);
                return Err(error);
            }
        }
        Ok(Some(Next::Fold(folding)))
    }

    fn renew(
        &mut self,
        context: &mut UpkeepContext,
        monitor: &RunMonitor,
        mut folding: Folding,
    ) -> Result<()> {
        folding.ids.into_iter().for_each(|ids| context.sweeper.end_series(ids.series, true));
        let appended = context.engine.current.head().commit.end - HEADER_LEN;
        if !self.order.renews && folding.unfolded_len > appended / 2 {
            self.kept_head_at = Some(folding.base);
            return Ok(());
        }
        folding.folded.values_mut().for_each(|ranges| ranges.sort());
        Renewal { context, monitor, effort: self.order.head_effort }
            .run(Some((&folding.base, &folding.folded)))
    }
}

/// The runs of a layer's keys that are to be left as they are.
fn stuck(
    context: &UpkeepContext,
    view: &View,
    layer: &LayerState,
) -> Result<Vec<crate::engine::format::range::KeyRange>> {
    let mut stuck: Vec<_> = context
        .claimed
        .iter()
        .filter(|claim| claim.0 == layer.id)
        .map(|claim| claim.1.clone())
        .collect();
    if !context.unreadable.is_empty() {
        let regions = unless_damaged(view.shelf.list(layer.id, &Span::All))?.into_iter().flatten();
        let is_cleared = |range| layer.masks.iter().any(|mask| mask.range.overlaps(range));
        let unreadable: Vec<_> =
            regions.filter(|sealed| context.unreadable.contains(&sealed.file)).collect();
        stuck.extend(
            unreadable
                .iter()
                .filter(|sealed| !is_cleared(&sealed.range))
                .map(|sealed| sealed.range.clone()),
        );
    }
    Ok(stuck)
}
