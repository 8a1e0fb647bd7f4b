//! The catalog: a commit's layers and their index roots.

use std::sync::Arc;

use super::annex::History;
use super::layer::{LayerSpec, LayerState};
use super::map::{self, MapIdentity};
use super::node::NodeRef;
use super::overlay::{self, BaseLink};
use super::record::{CommitRef, RecordRef};
use super::wire::{self, Fields};
use super::{FileId, Flaw, LayerId, Unreadable, Version};
use crate::limits::MAX_LAYERS;

/// What a feature asks of a release that does not know it. Any other value shuts that one out.
const OPTIONAL: u8 = 0;
const NEEDED_TO_READ: u8 = 1;
const NEEDED_TO_WRITE: u8 = 2;
const MAX_FORMAT_1_CHECKPOINTS: usize = 256;

/// A checkpoint of format 1: a commit of some head, kept under a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct OldCheckpoint {
    pub(crate) name: String,
    pub(crate) time: u64,
    pub(crate) head: FileId,
    pub(crate) commit: CommitRef,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Catalog {
    /// Counts the database's commits, across heads and compactions.
    pub(crate) commit: u64,
    pub(crate) time: u64,
    /// The highest layer id given so far.
    pub(crate) last_layer: u32,
    /// The file's first commit, unless this is it.
    pub(crate) first: Option<CommitRef>,
    /// Puts and removals since then that may free far more than they append.
    pub(crate) changes: u64,
    /// In order of id. A head's internal layers are stored in its annex.
    pub(crate) layers: Vec<LayerState>,
    pub(crate) old_checkpoints: Vec<OldCheckpoint>,
    pub(crate) ledger: Option<RecordRef>,
    pub(crate) lineage: Option<RecordRef>,
    pub(crate) annex: Option<RecordRef>,
    /// The rest of the annex.
    pub(crate) history: History,
    /// Set in an overlay.
    pub(crate) base: Option<BaseLink>,
    pub(crate) map: MapIdentity,
    /// A later release's feature that readers may ignore, but not writers.
    pub(crate) needed_to_write: Option<String>,
}

impl Catalog {
    #[inline]
    pub(crate) fn layer(&self, id: LayerId) -> Option<&LayerState> {
        // Few layers is the rule, and then a scan beats a search.
        if self.layers.len() <= 8 {
            return self.layers.iter().find(|layer| layer.id == id);
        }
        self.layers.get(self.layers.binary_search_by_key(&id, |layer| layer.id).ok()?)
    }

    /// The root of a layer's index, if this file has any entry for it.
    #[inline]
    pub(crate) fn root(&self, id: LayerId) -> Option<NodeRef> {
        self.layer(id)?.root
    }

    pub(crate) fn layer_mut(&mut self, id: LayerId) -> Option<&mut LayerState> {
        let index = self.layers.binary_search_by_key(&id, |layer| layer.id).ok()?;
        self.layers.get_mut(index)
    }

    /// The user's layers and values.
    pub(crate) fn user_layers(&self) -> &[LayerState] {
        &self.layers[..self.layers.partition_point(|layer| !layer.id.is_internal())]
    }

    pub(crate) fn user_specs(&self) -> Vec<Arc<LayerSpec>> {
        self.user_layers().iter().map(|layer| layer.spec.clone()).collect()
    }

    pub(crate) fn internal_layers(&self) -> &[LayerState] {
        &self.layers[self.user_layers().len()..]
    }

    /// The user's layers that have positions.
    pub(crate) fn grids(&self) -> impl Iterator<Item = &LayerState> {
        self.layers.iter().filter(|layer| layer.spec.is_grid())
    }

    pub(crate) fn layer_named(&self, name: &str) -> Option<&LayerState> {
        self.grids().find(|layer| layer.spec.name == name)
    }

    /// Adds the layer, or gives the one with its id these settings. It keeps its schemas.
    pub(crate) fn declare(&mut self, spec: &Arc<LayerSpec>) {
        if !spec.id.is_internal() {
            self.last_layer = self.last_layer.max(spec.id.marks_of().unwrap_or(spec.id).0);
        }
        match self.layers.binary_search_by_key(&spec.id, |layer| layer.id) {
            Ok(index) if self.layers[index].spec == *spec => {}
            Ok(index) => {
                let own = &mut self.layers[index].spec;
                let schemas = own.with_schemas(&spec.schemas).schemas.clone();
                *own = Arc::new(LayerSpec { schemas, ..LayerSpec::clone(spec) });
            }
            Err(index) => self.layers.insert(index, LayerState::empty(spec.clone())),
        }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(48 + 48 * self.layers.len());
        let base = self.base.map(|link| (overlay::FEATURE, NEEDED_TO_READ, link.encode()));
        let map = (self.map != MapIdentity::default())
            .then(|| (map::FEATURE, NEEDED_TO_WRITE, self.map.encode()));
        let features: Vec<_> = base.into_iter().chain(map).collect();
        wire::put_list(&mut out, features, |out, (name, need, data)| {
            wire::put_bytes(out, name.as_bytes());
            out.push(need);
            wire::put_bytes(out, &data);
        });
        for number in [self.commit, self.time, self.last_layer.into(), self.changes] {
            wire::put_varint(&mut out, number);
        }
        CommitRef::encode_if(self.first, &mut out);
        let layers = if self.annex.is_some() { self.user_layers() } else { &self.layers };
        wire::put_list(&mut out, layers, |out, layer| layer.encode(out));
        debug_assert!(self.old_checkpoints.is_empty(), "an upgrade has turned them into history");
        for at in [self.ledger, self.lineage, self.annex] {
            RecordRef::encode_if(at, &mut out);
        }
        out
    }

    /// The annex is yet to be [added](Self::add_annex).
    pub(crate) fn parse(bytes: &[u8], version: Version) -> Result<Self, Unreadable> {
        let mut fields = Fields(bytes);
        let (mut needed_to_write, mut base, mut map) = (None, None, MapIdentity::default());
        for _ in 0..fields.at_most(bytes.len())? {
            let (name, [need], data) = (fields.name()?, fields.array()?, fields.bytes()?);
            match need {
                _ if name == overlay::FEATURE && version != Version::One => {
                    base = Some(BaseLink::parse(data)?);
                }
                _ if name == map::FEATURE => map = MapIdentity::parse(data)?,
                OPTIONAL => {}
                NEEDED_TO_WRITE => needed_to_write = Some(name.into()),
                _ => return Err(Unreadable::NeedsFeature(name.into())),
            }
        }
        let mut catalog = Self {
            needed_to_write,
            base,
            map,
            commit: fields.count()?,
            time: fields.varint()?,
            last_layer: fields.u32()?,
            changes: fields.count()?,
            first: CommitRef::parse_if(&mut fields)?,
            ..Self::default()
        };
        // An overlay has marks for its layers, and for those of the base that it has dropped.
        for _ in 0..fields.at_most((MAX_LAYERS + 1) * if base.is_some() { 3 } else { 1 })? {
            catalog.push_layer(LayerState::parse(&mut fields, version)?)?;
        }
        if version == Version::One {
            for _ in 0..fields.at_most(MAX_FORMAT_1_CHECKPOINTS)? {
                catalog.old_checkpoints.push(parse_checkpoint(&mut fields)?);
            }
        } else {
            for at in [&mut catalog.ledger, &mut catalog.lineage, &mut catalog.annex] {
                *at = RecordRef::parse_if(&mut fields)?;
            }
        }
        Ok(catalog)
    }

    fn push_layer(&mut self, layer: LayerState) -> Result<(), Flaw> {
        let id = layer.id.marks_of().unwrap_or(layer.id);
        let was_given = id.is_internal() || id.0 <= self.last_layer && layer.id <= LayerId::LAST;
        if !was_given || self.layers.last().is_some_and(|last| last.id >= layer.id) {
            return Err(Flaw("the catalog's layers are out of order"));
        }
        self.layers.push(layer);
        Ok(())
    }

    pub(crate) fn encode_annex(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.history.encode(&mut out);
        wire::put_list(&mut out, self.internal_layers(), |out, layer| layer.encode(out));
        wire::put_varint(&mut out, self.history.repaired_at);
        out
    }

    /// Takes in the annex. If that is unreadable, only history is lost, and is marked so.
    pub(crate) fn add_annex(&mut self, bytes: Option<&[u8]>) {
        let parse = |bytes: &[u8]| -> Result<(History, Vec<LayerState>), Unreadable> {
            let mut fields = Fields(bytes);
            let history = History::parse(&mut fields)?;
            let layers = fields.list(|fields| LayerState::parse(fields, Version::CURRENT))?;
            // Format 2 ends here.
            let repaired_at = if fields.0.is_empty() { 0 } else { fields.count()? };
            Ok((History { repaired_at, ..history }, layers))
        };
        let is_sound = |(_, layers): &(History, Vec<LayerState>)| {
            layers.iter().all(|layer| layer.id.is_internal())
                && layers.is_sorted_by(|a, b| a.id < b.id)
        };
        let annex = bytes.and_then(|bytes| parse(bytes).ok()).filter(is_sound);
        let (history, layers) = annex.unwrap_or_else(|| (History::lost(), Vec::new()));
        self.layers.retain(|layer| !layer.id.is_internal());
        self.layers.extend(layers);
        self.history = history;
    }
}

fn parse_checkpoint(fields: &mut Fields<'_>) -> Result<OldCheckpoint, Flaw> {
    Ok(OldCheckpoint {
        name: fields.name()?.into(),
        time: fields.varint()?,
        head: FileId(fields.varint()?),
        commit: CommitRef::parse_if(fields)?.ok_or(Flaw("a checkpoint has no commit"))?,
    })
}
