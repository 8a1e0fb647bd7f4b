//! One job: writes a run of keys as new sealed regions, from the old ones and the head's entries.

use std::sync::Arc;

use super::plan::{self, Job, Stretch};
use super::survey::Place;
use crate::engine::error::Result;
use crate::engine::folder::Pool;
use crate::engine::folder::shelf::ShelfChange;
use crate::engine::format::header::{Identity, Role};
use crate::engine::format::layer::{LayerSpec, LayerState};
use crate::engine::format::ledger::{Sealed, Series};
use crate::engine::format::overlay::BaseLink;
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;
use crate::engine::format::{FileId, Version};
use crate::engine::region::draft::Draft;
use crate::engine::region::pack::{Item, Packer};
use crate::engine::region::recipe::Recipe;
use crate::engine::storage::Provisional;
use crate::engine::view::View;
use crate::engine::view::join::{Joined, Seen, join};
use crate::{Error, ErrorKind};

/// A dictionary is chosen again once its region has grown this many times.
const RETRAIN_GROWTH: u64 = 4;

pub(super) struct Fold {
    pub(super) spec: Arc<LayerSpec>,
    pub(super) range: KeyRange,
    /// All regions in `range`.
    pub(super) sources: Vec<Sealed>,
    pub(super) total: Stretch,
}

/// New regions that are durable, and that no head lists yet.
pub(super) struct Folded {
    pub(super) change: ShelfChange,
    pub(super) files: Vec<Provisional>,
    pub(super) healed_blocks: u64,
    /// Whether it undoes the dense form, as its layer's settings ask.
    is_meant_to_grow: bool,
}

impl Folded {
    /// Whether the new regions only take more room than what they would replace, and heal nothing.
    pub(super) fn outgrows(&self, replaced: Stretch) -> bool {
        let len: u64 = self.change.added.iter().map(|sealed| sealed.len).sum();
        // Records have parity in the head too.
        let in_head = replaced.added.saturating_add(replaced.added / 64);
        self.healed_blocks == 0
            && !self.is_meant_to_grow
            && len > replaced.sealed.saturating_add(in_head)
    }
}

/// The ids of a series, handed out one by one.
pub(super) struct Ids {
    pub(super) series: Series,
    used: u64,
}

impl Ids {
    pub(super) fn new(series: Series) -> Self {
        Self { series, used: 0 }
    }

    fn next(&mut self) -> Result<FileId> {
        self.used += 1;
        let too_many = || {
            Error::new(
                ErrorKind::OverLimit,
                "one run has made all the regions that it may; run it again",
            )
        };
        self.series.nth(self.used).ok_or_else(too_many)
    }
}

impl Fold {
    /// `places` are those of all stretches that `job` was planned from.
    pub(super) fn of(layer: &LayerState, places: &[Place], job: Job) -> Self {
        let places = &places[job.stretches];
        let range = places[0].range.joined(&places[places.len() - 1].range);
        let sources = places.iter().filter_map(|place| place.sealed.clone()).collect();
        Self { spec: layer.spec.clone(), range, sources, total: job.total }
    }

    /// Chunks to go through.
    pub(super) fn work(&self) -> u64 {
        self.sources
            .iter()
            .map(|sealed| sealed.chunks)
            .fold(self.total.changes, u64::saturating_add)
    }

    /// Fails with damage if a region, or a part of its index, is unreadable even with its parity.
    pub(super) fn write(
        &self,
        base: &View,
        packer: Packer<'_>,
        region_len: u64,
        ids: &mut Ids,
    ) -> Result<Folded> {
        let folder = base.shelf.pool().folder();
        let pool = Pool::mending(folder);
        let view = View::over(base.head.clone(), &base.shelf.in_pool(&pool));
        let (files, limit) = plan::cuts(self.total, region_len);
        let kept = self.recipe_to_keep(&view, packer)?;
        let (recipe, trained_on) = match kept {
            Some((recipe, trained_on)) => (recipe, Some(trained_on)),
            None => (packer.train(&self.spec, files, || self.items(&view))?, None),
        };

        let change = ShelfChange { removed: self.sources.clone(), added: Vec::new() };
        let is_meant_to_grow = !self.spec.dense && self.sources.iter().any(|it| it.is_dense);
        let mut folded = Folded { change, files: Vec::new(), healed_blocks: 0, is_meant_to_grow };
        let mut items = self.items(&view).peekable();
        while items.peek().is_some() {
            let role = Role::Sealed { layer: self.spec.id, area: [0; 3] };
            let identity = Identity {
                version: Version::CURRENT,
                role,
                file: ids.next()?,
                ..base.head.reader.identity()
            };
            let (provisional, file) = folder.create_sealed(self.spec.id, identity.file)?;
            let mut draft = Draft::create(file, identity, packer.threads);
            (draft.catalog.commit, draft.catalog.time) =
                (base.head.catalog.commit, base.head.catalog.time);
            // Should the head be lost, repair can still tell an overlay from a whole database.
            draft.catalog.base = base.head.catalog.base.map(BaseLink::settled);
            draft.catalog.map = base.head.catalog.map.clone();
            draft.declare(&self.spec);
            let packed = packer.pack(&mut draft, (&self.spec, &recipe), &mut items, limit)?;
            let (slot, catalog) = draft.complete()?;
            let chunks = catalog.layer(self.spec.id).map_or(0, |layer| layer.chunks);
            let Some(range) = packed.range.filter(|_| chunks > 0) else { continue };
            debug_assert!(self.range.covers(&range));
            folded.files.push(provisional);
            folded.change.added.push(Sealed {
                file: identity.file,
                len: slot.commit.end,
                chunks,
                trained_on: trained_on.unwrap_or(if packer.only_moves() { 0 } else { chunks }),
                longest: packed.longest,
                is_compacted: packer.effort.thorough,
                is_dense: match packer.only_moves() {
                    true => self.sources.iter().any(|sealed| sealed.is_dense),
                    false => self.spec.dense,
                },
                ..Sealed::unknown(self.spec.id, range)
            });
        }
        if !folded.files.is_empty() {
            folder.sync_regions()?;
        }
        folded.healed_blocks = pool.mended_blocks();
        Ok(folded)
    }

    /// That of the largest region, while it still fits: its records then need no compressing.
    fn recipe_to_keep(&self, view: &View, packer: Packer<'_>) -> Result<Option<(Recipe, u64)>> {
        let chunks = self.work() - self.total.changes / 2;
        let state = view.head.catalog.layer(self.spec.id);
        let shows = |sealed: &&Sealed| {
            !state.is_some_and(|state| crate::engine::view::walk::is_masked(state, &sealed.range))
        };
        let fits = |largest: &&Sealed| {
            let has_grown = chunks >= largest.trained_on.saturating_mul(RETRAIN_GROWTH);
            packer.only_moves() || !has_grown && largest.is_dense == self.spec.dense
        };
        let largest = self.sources.iter().filter(shows).max_by_key(|sealed| sealed.chunks);
        let Some(largest) = largest.filter(|_| !packer.effort.thorough).filter(fits) else {
            return Ok(None);
        };
        match view.shelf.open(largest).and_then(|region| Recipe::keeping(&region, &self.spec)) {
            Err(error) if error.is_damage() && self.spec.is_cache() => Ok(None),
            recipe => Ok(Some((recipe?, largest.trained_on))),
        }
    }

    fn items(&self, view: &View) -> impl Iterator<Item = Result<Item>> + use<> {
        let (span, is_cache) = (Span::Range(self.range.clone()), self.spec.is_cache());
        let joined =
            join(view.head.entries(self.spec.id, span.clone()), view.sealed(self.spec.id, &span));
        joined.filter_map(move |joined| match joined {
            Joined::Key(key, Seen::Here(Some(chunk)), older) => {
                Some(Ok(Item { key, chunk, older: older.known().unwrap_or(None) }))
            }
            Joined::Key(key, Seen::Absent, Seen::Here(chunk)) => {
                // Without its dictionary no record can be read, and the file is all that is left.
                let dictionary = chunk.region.dictionary(chunk.layer).map(drop);
                Some(
                    dictionary
                        .or_else(|error| if is_cache { Ok(()) } else { Err(error) })
                        .map(|()| Item { key, chunk, older: None }),
                )
            }
            Joined::Key(..) => None,
            Joined::Gap(_, gap) if gap.error.is_damage() && is_cache => None,
            Joined::Gap(_, gap) => Some(Err(gap.error)),
        })
    }
}
