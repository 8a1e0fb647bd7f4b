//! A layer's settings, and where one file has its index.

use std::sync::Arc;

use zerocopy::IntoBytes;

use super::key::Key;
use super::node::NodeRef;
use super::range::KeyRange;
use super::record::RecordRef;
use super::schemas::Schemas;
use super::wire::{self, Fields};
use super::{Flaw, LayerId, Unreadable, Version};

const UNCOMPRESSED: u64 = 1;
const FINGERPRINT: u64 = 2;
const DISK_CAP: u64 = 4;
const ROOT: u64 = 8;
const AREAS: u64 = 16;
const DICTIONARY: u64 = 32;
const MASKS: u64 = 64;
const PUTS: u64 = 128;
const SCHEMAS: u64 = 256;
const DENSE: u64 = 512;
const ARRAY: u64 = 1024;

/// Where the cells are in a layer's chunks, as its game has declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Array {
    pub(crate) dimensions: [u32; 3],
    pub(crate) cell_len: u32,
    pub(crate) header_len: u32,
}

/// What a layer is, apart from what it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LayerSpec {
    pub(crate) id: LayerId,
    pub(crate) name: String,
    pub(crate) compressed: bool,
    /// Set for a cache layer.
    pub(crate) fingerprint: Option<u64>,
    pub(crate) disk_cap: Option<u64>,
    /// Whether sealing gives its chunks the dense form.
    pub(crate) dense: bool,
    pub(crate) array: Option<Array>,
    /// It only grows: [declaring](super::catalog::Catalog::declare) a layer again adds to it.
    pub(crate) schemas: Schemas,
}

impl LayerSpec {
    pub(crate) fn plain(id: LayerId, name: &str) -> Self {
        let (name, schemas) = (name.into(), Schemas::default());
        let (fingerprint, disk_cap, array) = (None, None, None);
        Self { id, name, compressed: true, fingerprint, disk_cap, dense: false, array, schemas }
    }

    /// For the values and the internal layers.
    pub(crate) fn unnamed(id: LayerId) -> Arc<Self> {
        Arc::new(Self::plain(id, ""))
    }

    /// That of an overlay's marks for this layer.
    pub(crate) fn marks(&self) -> Arc<Self> {
        Arc::new(Self::plain(self.id.marks(), &self.name))
    }

    /// The same, with `schemas` among its own.
    pub(crate) fn with_schemas(self: &Arc<Self>, schemas: &Schemas) -> Arc<Self> {
        let mut spec = self.clone();
        if !self.schemas.has_all(schemas) {
            Arc::make_mut(&mut spec).schemas.add_all(schemas);
        }
        spec
    }

    pub(crate) fn is_cache(&self) -> bool {
        self.fingerprint.is_some()
    }

    /// Whether it is a user's layer of positions.
    pub(crate) fn is_grid(&self) -> bool {
        self.id != LayerId::VALUES && !self.id.is_internal() && self.id.marks_of().is_none()
    }
}

/// Hides all that is sealed in a run of keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mask {
    pub(crate) range: KeyRange,
    /// The index was lost here, so a key that it lacks is damage. Otherwise that key is absent.
    pub(crate) is_damage: bool,
}

/// A layer as one file has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LayerState {
    /// The spec's id, kept beside the root that every read goes on to.
    pub(crate) id: LayerId,
    pub(crate) spec: Arc<LayerSpec>,
    pub(crate) root: Option<NodeRef>,
    /// Chunks under `root`, tombstones not counted.
    pub(crate) chunks: u64,
    /// In a head of format 1, the index of the layer's sealed regions.
    pub(crate) areas: Option<NodeRef>,
    pub(crate) dictionary: Option<RecordRef>,
    /// Of two that overlap, the later one counts.
    pub(crate) masks: Vec<Mask>,
    /// In a cache layer, the order of the last chunk put.
    pub(crate) puts: u64,
}

impl LayerState {
    pub(crate) fn empty(spec: Arc<LayerSpec>) -> Self {
        Self {
            id: spec.id,
            spec,
            root: None,
            chunks: 0,
            areas: None,
            dictionary: None,
            masks: Vec::new(),
            puts: 0,
        }
    }

    #[inline]
    pub(crate) fn mask_at(&self, key: &Key) -> Option<&Mask> {
        self.masks.iter().rev().find(|mask| mask.range.contains(key))
    }

    /// Adds a mask, in place of those that it covers.
    pub(crate) fn add_mask(&mut self, mask: Mask) {
        self.masks.retain(|earlier| !mask.range.covers(&earlier.range));
        self.masks.push(mask);
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        debug_assert!(self.areas.is_none(), "an upgrade has put its regions into the ledger");
        let spec = &self.spec;
        let puts = Some(self.puts).filter(|&puts| puts > 0);
        let flags = [
            (UNCOMPRESSED, !spec.compressed),
            (FINGERPRINT, spec.fingerprint.is_some()),
            (DISK_CAP, spec.disk_cap.is_some()),
            (ROOT, self.root.is_some()),
            (DICTIONARY, self.dictionary.is_some()),
            (MASKS, !self.masks.is_empty()),
            (PUTS, puts.is_some()),
            (SCHEMAS, !spec.schemas.is_empty()),
            (DENSE, spec.dense),
            (ARRAY, spec.array.is_some()),
        ];
        wire::put_varint(out, spec.id.0.into());
        wire::put_bytes(out, spec.name.as_bytes());
        wire::put_varint(out, self.chunks);
        wire::put_varint(out, flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum());
        for number in [spec.fingerprint, spec.disk_cap].into_iter().flatten() {
            wire::put_varint(out, number);
        }
        if let Some(root) = self.root {
            out.extend_from_slice(root.as_bytes());
        }
        if let Some(dictionary) = self.dictionary {
            dictionary.encode(out);
        }
        if !self.masks.is_empty() {
            wire::put_list(out, &self.masks, |out, mask| {
                mask.range.encode(out);
                out.push(mask.is_damage.into());
            });
        }
        puts.into_iter().for_each(|puts| wire::put_varint(out, puts));
        if !spec.schemas.is_empty() {
            spec.schemas.encode(out);
        }
        if let Some(Array { dimensions: [x, y, z], cell_len, header_len }) = spec.array {
            [x, y, z, cell_len, header_len].iter().for_each(|&it| wire::put_varint(out, it.into()));
        }
    }

    pub(crate) fn parse(fields: &mut Fields<'_>, version: Version) -> Result<Self, Unreadable> {
        let (id, name, chunks) = (LayerId(fields.u32()?), fields.name()?, fields.count()?);
        let flags = fields.varint()?;
        let known = if version == Version::One { MASKS - 1 } else { (ARRAY << 1) - 1 };
        if flags > known {
            return Err(Unreadable::NeedsFeature(format!("layer flags {flags:#04x}")));
        }
        let has = |flag: u64| flags & flag != 0;
        let mut number = |flag: u64| has(flag).then(|| fields.varint()).transpose();
        let (fingerprint, disk_cap) = (number(FINGERPRINT)?, number(DISK_CAP)?);
        let to_ref = |bytes: [u8; 12]| -> NodeRef { zerocopy::transmute!(bytes) };
        let mut node = |flag: u64| has(flag).then(|| fields.array().map(to_ref)).transpose();
        let (root, areas) = (node(ROOT)?, node(AREAS)?);
        let dictionary = has(DICTIONARY).then(|| RecordRef::parse(fields)).transpose()?;
        let mask = |fields: &mut Fields<'_>| -> Result<Mask, Flaw> {
            Ok(Mask { range: KeyRange::parse(fields)?, is_damage: fields.array()? != [0] })
        };
        let masks = if has(MASKS) { fields.list(mask)? } else { Vec::new() };
        let puts = if has(PUTS) { fields.count()? } else { 0 };
        let schemas = if has(SCHEMAS) { Schemas::parse(fields)? } else { Schemas::default() };
        let array = |fields: &mut Fields<'_>| -> Result<Array, Flaw> {
            let dimensions = [fields.u32()?, fields.u32()?, fields.u32()?];
            Ok(Array { dimensions, cell_len: fields.u32()?, header_len: fields.u32()? })
        };
        let array = has(ARRAY).then(|| array(fields)).transpose()?;
        let compressed = !has(UNCOMPRESSED);
        let spec = Arc::new(LayerSpec {
            id,
            name: name.into(),
            compressed,
            fingerprint,
            disk_cap,
            dense: compressed && has(DENSE),
            array,
            schemas,
        });
        Ok(Self { id, spec, root, chunks, areas, dictionary, masks, puts })
    }
}
