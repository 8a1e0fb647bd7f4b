//! Folds one layer of a head into sealed regions, and carries the rest into the next head.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::shared::Shared;
use super::{names, pool, walk};
use crate::error::{Error, Result};
use crate::format::FileId;
use crate::format::catalog::{LayerSpec, SealedRef};
use crate::format::header::{Identity, Role};
use crate::format::key::Area;
use crate::format::span::Span;
use crate::region::Region;
use crate::region::draft::Draft;
use crate::region::pack::{self, Packer};
use crate::storage::Provisional;

/// A region is rewritten once its changes are a third of it. That bounds what sealing writes for
/// each byte committed, and what the head has to carry.
const CHANGED_SHARE: u64 = 3;
/// An area with less than this stays in the head rather than get a file of its own.
const LEAST_REGION_LEN: u64 = 256 << 10;
/// A dictionary is chosen again once its region has grown this many times.
const RETRAIN_GROWTH: u64 = 4;

/// Which regions are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    /// Those of which enough has changed.
    Due,
    /// All with any change.
    Changed,
    /// All, as small as they get.
    Everything,
}

/// An area, as the old head has it.
#[derive(Default)]
pub(super) struct AreaPlan {
    sealed: Option<SealedRef>,
    entries: u64,
    /// Bytes that the entries add or free, whichever is more.
    weight: u64,
    rewrite: bool,
}

impl AreaPlan {
    /// Chunks to go through.
    pub(super) fn work(&self) -> u64 {
        self.entries + self.sealed.filter(|_| self.rewrite).map_or(0, |sealed| sealed.chunks())
    }
}

pub(super) type LayerPlan = BTreeMap<Area, AreaPlan>;

pub(super) fn plan(head: &Arc<Region>, spec: &LayerSpec, scope: Scope) -> Result<LayerPlan> {
    let mut plan = LayerPlan::new();
    for listed in pool::listing(head, spec.id, &Span::All) {
        let (area, sealed) = listed?;
        plan.entry(area).or_default().sealed = Some(sealed);
    }
    for found in walk::entries(head, spec.id, Span::All) {
        let (key, located) = found?;
        let area = plan.entry(Area::of(spec.id, &key)).or_default();
        let header = located
            .and_then(|located| head.reader.unchecked_header(located.stored.record.offset).ok());
        let freed = area.sealed.map_or(0, |sealed| sealed.len() / sealed.chunks().max(1));
        area.entries += 1;
        area.weight =
            area.weight.saturating_add(freed.max(header.map_or(0, |header| header.len as u64)));
    }
    for area in plan.values_mut() {
        area.rewrite = match scope {
            Scope::Due => {
                area.weight
                    >= area.sealed.map_or(LEAST_REGION_LEN, |sealed| sealed.len() / CHANGED_SHARE)
            }
            Scope::Changed => area.entries > 0,
            Scope::Everything => true,
        };
    }
    Ok(plan)
}

/// One run of sealing.
pub(super) struct Sealing<'a> {
    pub(super) shared: &'a Arc<Shared>,
    pub(super) head: &'a Arc<Region>,
    pub(super) packer: Packer<'a>,
    /// Deleted again unless the next head is published.
    pub(super) written: Vec<Provisional>,
    /// The first damage that made an area stay as it was.
    pub(super) damage: Option<Error>,
}

impl Sealing<'_> {
    pub(super) fn layer(
        &mut self,
        next: &mut Draft,
        spec: &Arc<LayerSpec>,
        plan: &LayerPlan,
    ) -> Result<()> {
        let mut regions = BTreeMap::new();
        for (&area, plan) in plan {
            let sealed = match plan
                .rewrite
                .then(|| self.rewrite(spec, area, plan.sealed, plan.entries))
            {
                Some(Ok(sealed)) => sealed,
                Some(Err(error)) if !error.is_damage() => return Err(error),
                Some(Err(_)) if spec.is_cache() => self.rewrite(spec, area, None, plan.entries)?,
                // One damaged region must not keep all others from being sealed.
                kept => {
                    self.damage = self.damage.take().or(kept.and_then(Result::err));
                    self.carry(next, spec, area, plan)?;
                    plan.sealed
                }
            };
            regions.extend(sealed.map(|sealed| (area, sealed)));
        }
        next.set_regions(spec.id, &regions)
    }

    fn carry(&self, next: &mut Draft, spec: &LayerSpec, area: Area, plan: &AreaPlan) -> Result<()> {
        if plan.entries == 0 {
            return Ok(());
        }
        for found in walk::entries(self.head, spec.id, Span::of_area(spec.id, area)) {
            match found? {
                (key, Some(located)) => pack::carry(next, spec, key, &located)?,
                (key, None) if plan.sealed.is_some() => next.remove(spec.id, key)?,
                (_, None) => {}
            }
            (self.packer.advance)(0)?;
        }
        (self.packer.advance)(plan.entries)
    }

    /// Writes the head's entries over `old` as a new region; `None` if nothing is left.
    fn rewrite(
        &mut self,
        spec: &Arc<LayerSpec>,
        area: Area,
        old: Option<SealedRef>,
        entries: u64,
    ) -> Result<Option<SealedRef>> {
        let (shared, head, span) = (self.shared, self.head, Span::of_area(spec.id, area));
        let region = old.map(|old| shared.sealed(head, spec.id, area, old)).transpose()?;
        let chunks = || {
            let sealed =
                region.iter().flat_map(|region| walk::chunks(region, spec.id, span.clone()));
            walk::overlay(walk::entries(head, spec.id, span.clone()), sealed)
        };
        if chunks().next().is_none() {
            return Ok(None);
        }
        let still_fits =
            |old: &SealedRef| old.chunks() + entries / 2 < old.trained_on() * RETRAIN_GROWTH;
        let kept = old.filter(|old| !self.packer.effort.thorough && still_fits(old));

        shared.storage.create_folders(&names::regions(&shared.path))?;
        let role = Role::Sealed { layer: spec.id, area: area.corner() };
        let identity =
            Identity { role, file: FileId(shared.storage.random()), ..head.reader.identity() };
        let (provisional, file) = Provisional::create(
            &shared.storage,
            &names::sealed(&shared.path, spec.id, area, identity.file),
        )?;
        let mut draft = Draft::create(file, identity, self.packer.threads);
        (draft.catalog.commit, draft.catalog.time) = (head.catalog.commit, head.catalog.time);
        draft.declare(spec);
        self.packer.pack(&mut draft, spec, kept.and(region.as_deref()), chunks)?;
        let (slot, catalog) = draft.complete()?;
        self.written.push(provisional);
        let count = catalog.layer(spec.id).map_or(0, |layer| layer.chunks);
        Ok(Some(SealedRef::new(
            identity.file,
            slot.commit.end,
            count,
            kept.map_or(count, |old| old.trained_on()),
        )))
    }
}
