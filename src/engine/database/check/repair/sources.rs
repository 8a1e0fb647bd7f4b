//! Decides which files of a damaged database hold its newest data, and in what order to take them.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::RepairReport;
use super::losses::Hole;
use super::wreck::{GoOn, Wreck};
use crate::engine::database::check::damage::Damage;
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::folder::shelf::Shelf;
use crate::engine::folder::wreckage::{Remains, Wreckage};
use crate::engine::folder::{Folder, Pool};
use crate::engine::format::catalog::Catalog;
use crate::engine::format::header::Role;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::map::MapIdentity;
use crate::engine::format::overlay::BaseLink;
use crate::engine::format::range::{self, KeyRange};
use crate::engine::format::span::Span;
use crate::engine::format::{FileId, LayerId};
use crate::engine::region::Region;
use crate::engine::storage::Storage;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Head,
    /// A sealed region that the head vouches for.
    Listed,
    /// An older head, or a region that the head does not list.
    StandIn,
}

/// A file to take some of one layer's keys from.
pub(super) struct Source {
    pub(super) remains: Remains,
    pub(super) ranges: Vec<KeyRange>,
    pub(super) standing: Standing,
}

pub(super) struct Sources {
    pub(super) storage: Storage,
    pub(super) head: Option<Wreck>,
    /// The newest head that has a catalog.
    pub(super) with_checkpoints: Option<Arc<Region>>,
    /// The layers to make, each with what lies under the head, oldest first.
    pub(super) layers: BTreeMap<LayerId, (LayerSpec, Vec<Source>)>,
    /// An overlay's link, from the newest file that has one.
    pub(super) base: Option<BaseLink>,
    pub(super) map: MapIdentity,
    /// The keys of sealed regions that the head lists, and that are gone.
    pub(super) gone: Vec<Hole>,
    pub(super) chunks: u64,
    pub(super) report: RepairReport,
}

/// A file that may stand in, by what it says of itself.
struct Candidate {
    remains: Remains,
    catalog: Catalog,
    is_head: bool,
}

/// For each layer, the runs of keys whose sealed regions are unknown or gone.
type Missing = BTreeMap<LayerId, Vec<KeyRange>>;

impl Sources {
    fn new(storage: &Storage, head: Option<Wreck>) -> Self {
        let layers = head.iter().flat_map(|head| head.region.catalog.user_layers());
        Self {
            storage: storage.clone(),
            with_checkpoints: head
                .as_ref()
                .filter(|head| head.has_catalog())
                .map(|head| head.region.clone()),
            layers: layers
                .clone()
                .map(|layer| (layer.id, (LayerSpec::clone(&layer.spec), Vec::new())))
                .collect(),
            chunks: layers.map(|layer| layer.chunks).fold(0, u64::saturating_add),
            base: head.as_ref().and_then(|head| head.region.catalog.base),
            map: head.as_ref().map(|head| head.region.catalog.map.clone()).unwrap_or_default(),
            head,
            gone: Vec::new(),
            report: RepairReport::new(),
        }
    }

    pub(super) fn of_file(storage: &Storage, path: &Path, go_on: GoOn<'_>) -> Result<Self> {
        let not_ours = || Error::at(ErrorKind::NotOurs, path, "nothing here looks like a database");
        let wreck = Wreck::open(storage, path, None, go_on)?.ok_or_else(not_ours)?;
        if wreck.region.reader.identity().role == Role::Head {
            return Err(Error::at(
                ErrorKind::InvalidUse,
                path,
                "this is a folder's head; repair the folder",
            ));
        }
        Ok(Self::new(storage, Some(wreck)))
    }

    pub(super) fn of_folder(
        folder: &Folder,
        chosen: Option<&Path>,
        go_on: GoOn<'_>,
    ) -> Result<Self> {
        let Wreckage { head, older_heads, mut regions, rivals } = Wreckage::of(folder, chosen)?;
        let database = regions.values().find_map(|region| Some(region.identity?.database));
        let open = |remains: &Remains| -> Result<Option<Wreck>> {
            let wreck = Wreck::open(&folder.storage, &remains.path, remains.file, go_on)?;
            Ok(wreck.map(|wreck| database.into_iter().fold(wreck, Wreck::of_database)))
        };
        let mut sources =
            Self::new(&folder.storage, head.as_ref().map(open).transpose()?.flatten());
        sources.report.other_lines = rivals;
        if sources.head.is_none() {
            let cause =
                "the newest head is missing, and with it the changes since the last sealing";
            sources.report.add_gap(Damage::of_file(&Error::at(
                ErrorKind::Damaged,
                &folder.path,
                cause,
            )));
        }
        let listing = sources.with_checkpoints.clone();
        let missing = listing
            .as_ref()
            .map(|head| sources.take_listed(folder, head, &mut regions))
            .transpose()?;
        let is_in_doubt = sources.head.as_ref().is_some_and(|head| head.doubt.is_some());
        if missing.as_ref().is_some_and(|missing| missing.values().all(Vec::is_empty))
            && !is_in_doubt
        {
            return Ok(sources);
        }
        let mut candidates = Vec::new();
        for (remains, is_head) in older_heads
            .into_iter()
            .map(|head| (head, true))
            .chain(regions.into_values().map(|region| (region, false)))
        {
            let Some(wreck) = open(&remains)? else { continue };
            if is_head && wreck.has_catalog() {
                sources.with_checkpoints.get_or_insert_with(|| wreck.region.clone());
            }
            candidates.push(Candidate { remains, catalog: wreck.region.catalog.clone(), is_head });
        }
        // A region has all that a head had at its commit, and that head may have gone on.
        candidates.sort_by_key(|candidate| (candidate.catalog.commit, candidate.is_head));
        let is_later = |catalog: &&Catalog| {
            listing.as_ref().is_none_or(|head| catalog.commit > head.catalog.commit)
        };
        let later = candidates.iter().map(|candidate| &candidate.catalog).filter(is_later);
        if let Some(newest) = later.clone().rfind(|it| it.map != MapIdentity::default()) {
            sources.map = newest.map.clone();
        }
        sources.base = later.rev().find_map(|catalog| catalog.base).or(sources.base);
        let later_than =
            listing.filter(|_| is_in_doubt).map_or(u64::MAX, |head| head.catalog.commit);
        sources.take_stand_ins(&candidates, missing.as_ref(), later_than);
        sources.add_layers_of_marks(&candidates);
        Ok(sources)
    }

    /// Takes the regions that `head` lists out of `regions`.
    fn take_listed(
        &mut self,
        folder: &Folder,
        head: &Arc<Region>,
        regions: &mut BTreeMap<FileId, Remains>,
    ) -> Result<Missing> {
        let (shelf, mut missing) = (Shelf::new(head, &Pool::new(folder, None)), Missing::new());
        for layer in head.catalog.user_layers() {
            let (lost, mut sources) = (missing.entry(layer.id).or_default(), Vec::new());
            let mut lose = |error: &Error, range: KeyRange| {
                if !crate::engine::view::walk::is_masked(layer, &range) {
                    self.report.add_gap(Damage::of_range(error, &layer.spec, &range));
                    lost.push(range);
                }
            };
            let listed = shelf.list(layer.id, &Span::All).unwrap_or_else(|error| {
                lose(&error, KeyRange::all());
                Vec::new()
            });
            for sealed in listed {
                self.chunks = self.chunks.saturating_add(sealed.chunks);
                let (path, cause) = match regions.remove(&sealed.file) {
                    _ if sealed.is_unknown() => (
                        head.reader.path().into(),
                        "a part of the list of sealed regions is unreadable",
                    ),
                    None => {
                        if !crate::engine::view::walk::is_masked(layer, &sealed.range) {
                            self.gone.push(Hole { layer: layer.id, range: sealed.range.clone() });
                        }
                        (folder.sealed_path(&sealed), "this sealed region is missing")
                    }
                    Some(remains) => {
                        sources.push(Source {
                            remains,
                            ranges: vec![sealed.range],
                            standing: Standing::Listed,
                        });
                        continue;
                    }
                };
                lose(&Error::at(ErrorKind::Damaged, &path, cause), sealed.range);
            }
            self.layers.entry(layer.id).and_modify(|entry| entry.1 = sources);
        }
        Ok(missing)
    }

    /// A layer that has only removals leaves no region but that of its marks. Without the layer,
    /// those would hide all of the base's, which takes a head's word.
    fn add_layers_of_marks(&mut self, candidates: &[Candidate]) {
        let heads = candidates.iter().filter(|it| it.is_head).map(|it| &it.catalog);
        let heads: Vec<_> =
            heads.chain(self.with_checkpoints.iter().map(|it| &it.catalog)).collect();
        let was_dropped = |id: &LayerId| {
            heads.iter().any(|head| id.0 <= head.last_layer && head.layer(*id).is_none())
        };
        let layers = self.layers.values().filter_map(|(marks, _)| {
            let id = marks.id.marks_of().filter(|id| !was_dropped(id))?;
            Some(LayerSpec::plain(id, &marks.name))
        });
        for spec in layers.collect::<Vec<_>>() {
            self.layers.entry(spec.id).or_insert((spec, Vec::new()));
        }
    }

    /// Without `missing`, nothing says what there was, and all candidates count.
    fn take_stand_ins(
        &mut self,
        candidates: &[Candidate],
        missing: Option<&Missing>,
        later_than: u64,
    ) {
        let newest_head =
            candidates.iter().rfind(|candidate| candidate.is_head).map(|head| &head.catalog);
        let mut named = HashSet::new();
        for Candidate { remains, catalog, .. } in candidates {
            for layer in catalog.user_layers() {
                let was_dropped = newest_head.is_some_and(|head| {
                    layer.id.marks_of().unwrap_or(layer.id).0 <= head.last_layer
                        && head.layer(layer.id).is_none()
                        && catalog.commit <= head.commit
                });
                let ranges = match missing.map(|missing| missing.get(&layer.id)) {
                    _ if catalog.commit > later_than => vec![KeyRange::all()],
                    Some(lost) => range::disjoint(lost.cloned().unwrap_or_default()),
                    None if was_dropped => Vec::new(),
                    None => vec![KeyRange::all()],
                };
                if ranges.is_empty() {
                    continue;
                }
                let (spec, sources) = self
                    .layers
                    .entry(layer.id)
                    .or_insert_with(|| (LayerSpec::plain(layer.id, ""), Vec::new()));
                if !layer.spec.name.is_empty()
                    && (spec.name.is_empty() || named.contains(&layer.id))
                {
                    *spec = LayerSpec::clone(&layer.spec);
                    named.insert(layer.id);
                }
                sources.push(Source {
                    remains: remains.clone(),
                    ranges,
                    standing: Standing::StandIn,
                });
            }
        }
    }
}
