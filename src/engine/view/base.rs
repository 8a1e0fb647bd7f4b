//! The last place to look: the base that an overlay lies over.
//!
//! A key belongs to the overlay if that has a chunk or a mark under it, and otherwise to the base.
//! Layers are matched by name. Marks whose own layer has been dropped hide all of the base's.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::diff::{self, Comparison, Source};
use super::join::{Joined, Seen, join, overlay};
use super::touched::Touched;
use super::walk::Walk;
use super::{Found, View};
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::overlay::{BaseId, Digest, Mark};
use crate::engine::format::span::Span;
use crate::engine::region::Region;
use crate::engine::region::cursor::Step;

/// Past this many keys that may differ, comparing everything takes less memory.
const MAX_SUSPECTS: usize = 1 << 20;

pub(crate) struct Base {
    pub(crate) view: Arc<View>,
    /// The overlay's layers, as of when `shown` was made.
    ours: Vec<Arc<LayerSpec>>,
    /// In order, those that show a layer of the base, each with that layer.
    shown: Vec<(LayerId, LayerId)>,
    /// At a checkpoint: empty layers that stand for those which the base has gained since.
    pub(super) gained: Vec<Arc<LayerSpec>>,
    /// Only for the commits of one opening.
    pub(crate) touched: Option<Arc<Touched>>,
}

/// What an overlay has under a key. At least one of the two is there.
pub(crate) struct Own {
    pub(crate) chunk: Option<Found>,
    pub(crate) mark: Option<Found>,
}

impl Own {
    /// A chunk without a mark has replaced nothing.
    pub(crate) fn read_mark(&self, layer: LayerId) -> Result<Mark> {
        let Some(mark) = &self.mark else { return Ok(Mark::of(Digest::Absent)) };
        let bytes = unless_damaged(mark.hit().read(layer.marks()))?;
        Ok(bytes.map_or(Mark::of(Digest::Unknown), |bytes| Mark::parse(&bytes)))
    }
}

/// Of an overlay's `layers`, the marks that hide a whole layer of the base.
pub(crate) fn hiding(layers: &[Arc<LayerSpec>]) -> impl Iterator<Item = &Arc<LayerSpec>> {
    let is_gone = |id: LayerId| layers.binary_search_by_key(&id, |spec| spec.id).is_err();
    layers.iter().filter(move |spec| spec.id.marks_of().is_some_and(is_gone))
}

/// The layers of `base` that an overlay with these `layers` has neither got nor dropped.
pub(crate) fn lacking(layers: &[Arc<LayerSpec>], base: &View) -> Vec<Arc<LayerSpec>> {
    let known = layers.iter().filter(|spec| spec.is_grid()).chain(hiding(layers));
    let known: BTreeSet<&str> = known.map(|spec| &*spec.name).collect();
    base.layers()
        .into_iter()
        .filter(|spec| spec.is_grid() && !known.contains(&*spec.name))
        .collect()
}

impl Base {
    pub(crate) fn new(
        view: Arc<View>,
        ours: Vec<Arc<LayerSpec>>,
        touched: Option<Arc<Touched>>,
    ) -> Arc<Self> {
        Self::with_gained(view, ours, Vec::new(), touched)
    }

    fn with_gained(
        view: Arc<View>,
        mut ours: Vec<Arc<LayerSpec>>,
        gained: Vec<Arc<LayerSpec>>,
        touched: Option<Arc<Touched>>,
    ) -> Arc<Self> {
        ours.extend_from_slice(&gained);
        ours.sort_by_key(|spec| spec.id);
        let theirs = view.layers();
        let hidden: BTreeSet<&str> = hiding(&ours).map(|spec| &*spec.name).collect();
        let shown = ours.iter().filter(|own| own.is_grid() && !hidden.contains(&*own.name));
        let shown = shown.filter_map(|own| {
            let is_match = |other: &&Arc<LayerSpec>| {
                other.is_grid() && other.name == own.name && other.fingerprint == own.fingerprint
            };
            Some((own.id, theirs.iter().find(is_match)?.id))
        });
        let shown = [(LayerId::VALUES, LayerId::VALUES)].into_iter().chain(shown).collect();
        Arc::new(Self { view, ours, shown, gained, touched })
    }

    /// That of a later commit, which is this one if it has the same layers.
    pub(crate) fn following(self: &Arc<Self>, view: &View) -> Arc<Self> {
        let layers = view.head.catalog.user_layers().iter().map(|layer| &layer.spec);
        if layers.eq(&self.ours) {
            return self.clone();
        }
        Self::new(self.view.clone(), view.layers(), self.touched.clone())
    }

    /// The base's layer that shows through the overlay's `layer`.
    #[inline(always)]
    pub(crate) fn under(&self, layer: LayerId) -> Option<LayerId> {
        // Few layers is the rule, and then a scan beats a search.
        if self.shown.len() <= 8 {
            return self.shown.iter().find(|pair| pair.0 == layer).map(|pair| pair.1);
        }
        Some(self.shown[self.shown.binary_search_by_key(&layer, |pair| pair.0).ok()?].1)
    }

    /// What it has under a key of the overlay's `layer`.
    pub(crate) fn digest(&self, layer: LayerId, key: &Key) -> Result<Digest> {
        self.view.digest(self.under(layer), key)
    }

    /// The settings of the layer that shows through the overlay's `layer`.
    pub(crate) fn spec_under(&self, layer: LayerId) -> Option<Arc<LayerSpec>> {
        let id = self.under(layer)?;
        let stored = self.view.layers().into_iter().find(|spec| spec.id == id);
        Some(stored.unwrap_or_else(|| LayerSpec::unnamed(id)))
    }
}

impl View {
    /// What an overlay over this view records of it.
    pub(crate) fn id(&self) -> BaseId {
        let database = self.head.reader.identity().database;
        BaseId { database, commit: self.commit_number(), time: self.time() }
    }

    /// Its own name as a map, or else its base's.
    pub(crate) fn map_name(&self) -> Option<&str> {
        self.head.catalog.map.name.as_deref().or_else(|| self.base.as_ref()?.view.map_name())
    }

    /// What it has under `key`. `None` is a layer that it lacks.
    pub(crate) fn digest(&self, layer: Option<LayerId>, key: &Key) -> Result<Digest> {
        let read = layer.map_or(Ok(None), |layer| self.read(layer, key));
        Ok(unless_damaged(read)?.map_or(Digest::Unknown, |chunk| {
            Digest::of(chunk.as_ref().map(|chunk| (&**chunk, chunk.stamp)))
        }))
    }

    /// The digest that stands for whatever it has under any key.
    pub(crate) fn as_it_stands(&self) -> Digest {
        match (self.remote.as_ref().map(|remote| remote.standing()), self.id()) {
            (Some(standing), _) => Digest::AsOf(standing.bucket, standing.number),
            (None, id) => Digest::AsOf(id.database.0 ^ id.time, id.commit),
        }
    }

    /// Whether it no longer has what a mark says was `replaced`. In doubt, it has changed.
    pub(crate) fn has_changed_since(
        &self,
        mut replaced: Digest,
        layer: Option<&LayerSpec>,
        key: &Key,
    ) -> Result<bool> {
        if replaced == self.as_it_stands() {
            return Ok(false);
        }
        if let (Digest::AsOf(bucket, number), Some(remote), Some(layer)) =
            (replaced, &self.remote, layer)
            && bucket == remote.standing().bucket
        {
            let Some(digest) = remote.as_it_was(number, layer, key)? else { return Ok(false) };
            replaced = digest;
        }
        Ok(matches!(replaced, Digest::Unknown | Digest::AsOf(..))
            || self.digest(layer.map(|layer| layer.id), key)? != replaced)
    }

    /// What the overlay has under `key`, as committed.
    pub(crate) fn own(&self, layer: LayerId, key: &Key) -> Result<Option<Own>> {
        let find = |layer| self.locate_own(None, layer, key, |hit| Ok(hit.keep(layer)));
        let (chunk, mark) = (find(layer)?, find(layer.marks())?);
        Ok((chunk.is_some() || mark.is_some()).then_some(Own { chunk, mark }))
    }

    /// The commit without its base and the waiting batches, which is all that its files hold.
    pub(crate) fn alone(self: Arc<Self>) -> Arc<Self> {
        if self.base.is_none() && self.waiting.is_empty() {
            return self;
        }
        Arc::new(Self { base: None, waiting: Vec::new(), ..Self::clone(&self) })
    }

    /// What the overlay stores itself, or has waiting.
    pub(crate) fn without_base(&self) -> Arc<Self> {
        Arc::new(Self { base: None, ..self.clone() })
    }

    /// This commit, which may be any of the overlay's, over `base`.
    pub(crate) fn over_base(self: Arc<Self>, base: Option<&Arc<View>>) -> Arc<Self> {
        let Some(base) = base else { return self };
        let ours = self.layers();
        // From the top, since the files may have later layers under the ids that come next.
        let unused =
            (self.head.catalog.last_layer..LayerId::LAST_MADE.0).rev().map(|id| LayerId(id + 1));
        let gained = lacking(&ours, base).into_iter().zip(unused);
        let gained = gained
            .map(|(spec, id)| Arc::new(LayerSpec { id, ..LayerSpec::clone(&spec) }))
            .collect();
        let base = Some(Base::with_gained(base.clone(), ours, gained, None));
        Arc::new(Self { base, ..Self::clone(&self) })
    }

    /// Moves on to a commit that another process has made, whose keys no filter has been told.
    pub(crate) fn jump_to(&mut self, head: Arc<Region>) {
        self.head = head;
        let base = self.base.take();
        self.base =
            base.map(|base| Base::new(base.view.clone(), self.layers(), Some(Arc::default())));
    }

    #[inline(always)]
    pub(crate) fn beneath(&self, layer: LayerId) -> Option<(&Base, LayerId)> {
        let base = self.base.as_deref()?;
        Some((base, base.under(layer)?))
    }

    /// The view that `key` belongs to, and its id for the layer. Without `may_wait`, it is `None`
    /// if finding out would open a file.
    #[inline(always)]
    pub(super) fn owner(
        &self,
        layer: LayerId,
        key: &Key,
        may_wait: bool,
    ) -> Result<Option<(&Self, LayerId)>> {
        let (mut view, mut layer) = (self, layer);
        while let Some((base, theirs)) = view.beneath(layer) {
            let rules_out =
                |touched: &Arc<Touched>| touched.rules_out(view.head.catalog.commit, layer, key);
            if !base.touched.as_ref().is_some_and(rules_out) {
                match view.has_changed(base, layer, key, may_wait)? {
                    None => return Ok(None),
                    Some(true) => break,
                    Some(false) => {}
                }
            }
            (view, layer) = (&base.view, theirs);
        }
        Ok(Some((view, layer)))
    }

    #[inline(never)]
    fn has_changed(
        &self,
        base: &Base,
        layer: LayerId,
        key: &Key,
        may_wait: bool,
    ) -> Result<Option<bool>> {
        if let Some(touched) = base.touched.as_ref().filter(|_| may_wait) {
            touched.fill_on(self);
        }
        for layer in [layer, layer.marks()] {
            let instead = (!may_wait).then_some(None);
            if let Some(found) = self.locate_own(instead, layer, key, |_| Ok(Some(true)))? {
                return Ok(found);
            }
        }
        Ok(Some(false))
    }

    /// The keys that belong to the overlay, as committed.
    pub(crate) fn changes(
        &self,
        layer: LayerId,
        span: &Span,
    ) -> impl Iterator<Item = Step<Own>> + Send + use<> {
        let [chunks, marks] = [layer, layer.marks()].map(|layer| self.own_walk(layer, span));
        join(chunks, marks).filter_map(|joined| match joined {
            Joined::Gap(_, gap) => Some(Err(gap)),
            Joined::Key(_, Seen::Unknown(_), _) => None,
            Joined::Key(key, chunk, mark) => {
                let [chunk, mark] = [chunk, mark].map(|seen| seen.known().unwrap_or(None));
                Some(Ok((key, Own { chunk, mark })))
            }
        })
    }

    /// The commit's chunks over the base's.
    pub(super) fn walk_over_base(&self, layer: LayerId, span: &Span) -> Walk<Found> {
        let Some((base, theirs)) = self.beneath(layer) else { return self.own_walk(layer, span) };
        let own = self.changes(layer, span).map(|step| step.map(|(key, own)| (key, own.chunk)));
        Box::new(overlay(own, base.view.walk(theirs, span)))
    }

    /// What the base adds to the count of the commit's own chunks.
    pub(super) fn count_in_base(&self, layer: LayerId) -> Result<u64> {
        let Some((base, theirs)) = self.beneath(layer) else { return Ok(0) };
        let mut count = base.view.count(theirs)?;
        for step in self.changes(layer, &Span::All) {
            let hidden = base.view.locate(theirs, &step?.0, |_| Ok(()))?;
            count = count.saturating_sub(hidden.is_some().into());
        }
        Ok(count)
    }
}

/// The keys under which two sides can differ, of which one at least has a base. `None` if there are
/// too many, or a part of an index is unreadable.
pub(super) fn suspects(
    mut sides: [Source; 2],
    span: &Span,
    comparison: Comparison,
) -> Option<BTreeSet<Key>> {
    let mut keys = BTreeSet::new();
    loop {
        let bases = sides.each_ref().map(|side| {
            let (base, layer) = side.view.beneath(side.layer)?;
            Some(Source { view: base.view.clone(), layer })
        });
        let is_last = bases.iter().all(Option::is_none);
        // Overlays are compared with each other or with nothing, and at last what is under both.
        for marks in [false, true].into_iter().filter(|&marks| !(marks && is_last)) {
            let alone = [0, 1].map(|index| {
                let Source { view, layer } = sides[index].clone();
                let layer = if marks { layer.marks() } else { layer };
                (is_last || bases[index].is_some()).then(|| Source { view: view.alone(), layer })
            });
            for difference in diff::differences(alone, span.clone(), comparison) {
                match difference {
                    Joined::Key(key, ..) if keys.len() < MAX_SUSPECTS => keys.insert(key),
                    _ => return None,
                };
            }
        }
        if is_last {
            return Some(keys);
        }
        for (side, base) in sides.iter_mut().zip(bases) {
            *side = base.unwrap_or_else(|| side.clone());
        }
    }
}
