//! The index of a bucket. Its pages are long, so that few requests lead to a chunk, and say how
//! long each record is, so that one request fetches it.

use super::{MALFORMED, MAX_OBJECT_LEN, Object, Piece};
use crate::engine::format::key::Key;
use crate::engine::format::range::KeyRange;
use crate::engine::format::record::RecordRef;
use crate::engine::format::wire::{self, Fields};
use crate::engine::format::{FileId, Flaw, LayerId};
use crate::engine::stamp::Stamp;

pub(crate) const LEAF_ENTRIES: usize = 1024;
pub(crate) const BRANCH_PAGES: usize = 4096;
/// Branches on top of each other.
const MAX_HEIGHT: usize = 8;

/// A key of a layer. A run is sorted by these.
pub(crate) type Place = (LayerId, Key);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PageRef {
    pub(crate) first: Place,
    pub(crate) last: Place,
    /// 0 for a leaf.
    pub(crate) height: u8,
    pub(crate) object: Object,
    pub(crate) offset: u64,
    pub(crate) len: u64,
}

impl PageRef {
    pub(crate) fn has(&self, layer: LayerId, key: &Key) -> bool {
        (self.first.0, &self.first.1) <= (layer, key) && (layer, key) <= (self.last.0, &self.last.1)
    }

    /// The keys of `layer` that it may have.
    pub(crate) fn keys_of(&self, layer: LayerId) -> Option<KeyRange> {
        let end = |place: &Place, open: Key| if place.0 == layer { place.1.clone() } else { open };
        (self.first.0..=self.last.0).contains(&layer).then(|| {
            let KeyRange { first, last } = KeyRange::all();
            KeyRange { first: end(&self.first, first), last: end(&self.last, last) }
        })
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        for (layer, key) in [&self.first, &self.last] {
            wire::put_varint(out, layer.0.into());
            wire::put_bytes(out, key);
        }
        out.push(self.height);
        self.object.encode(out);
        [self.offset, self.len].into_iter().for_each(|number| wire::put_varint(out, number));
    }

    pub(super) fn parse(fields: &mut Fields<'_>, same: Option<Object>) -> Result<Self, Flaw> {
        let page = Self {
            first: (LayerId(fields.u32()?), fields.key()?),
            last: (LayerId(fields.u32()?), fields.key()?),
            height: fields.at_most(MAX_HEIGHT)? as u8,
            object: Object::parse(fields, same)?,
            offset: fields.count()?,
            len: fields.count()?,
        };
        let is_sound = page.first <= page.last
            && [&page.first, &page.last].iter().all(|(layer, key)| key.is_of(*layer))
            && page.offset + page.len <= page.object.len;
        if is_sound { Ok(page) } else { Err(MALFORMED) }
    }
}

/// Where a record lies in its region file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    pub(crate) record: RecordRef,
    pub(crate) len: u64,
}

impl Extent {
    pub(crate) const LOST: Self = Self { record: RecordRef::NOWHERE, len: 0 };

    pub(crate) fn bytes(&self) -> std::ops::Range<u64> {
        self.record.offset..self.record.offset + self.len
    }

    /// Most records start where the one `before` ends.
    fn encode(extent: Option<Self>, before: u64, out: &mut Vec<u8>) {
        wire::put_varint(out, extent.map_or(0, |extent| extent.len + 1));
        if let Some(Self { record, .. }) = extent {
            put_step(out, before, record.offset);
            out.extend_from_slice(&record.tag.to_le_bytes());
        }
    }

    fn parse(fields: &mut Fields<'_>, before: u64) -> Result<Option<Self>, Flaw> {
        let Some(len) = (fields.at_most(MAX_OBJECT_LEN as usize)? as u64).checked_sub(1) else {
            return Ok(None);
        };
        let offset = Some(step(fields, before)?).filter(|&at| at < 1 << 62).ok_or(MALFORMED)?;
        let record = RecordRef { offset, tag: u16::from_le_bytes(fields.array()?) };
        Ok(Some(Self { record, len }))
    }
}

fn put_step(out: &mut Vec<u8>, from: u64, to: u64) {
    let step = to.wrapping_sub(from) as i64;
    wire::put_varint(out, ((step << 1) ^ (step >> 63)) as u64);
}

fn step(fields: &mut Fields<'_>, from: u64) -> Result<u64, Flaw> {
    let zigzag = fields.varint()?;
    Ok(from.wrapping_add((zigzag >> 1) ^ (zigzag & 1).wrapping_neg()))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) key: Key,
    /// That of the publish which made it; 0 stands for its run's.
    pub(crate) number: u64,
    /// `None` is a tombstone.
    pub(crate) chunk: Option<(Extent, Stamp)>,
    /// What its record builds on, if that is a patch.
    pub(crate) base: Option<Extent>,
}

impl Entry {
    /// The records that reading its chunk takes, but for a dictionary.
    pub(crate) fn extents(&self) -> impl Iterator<Item = Extent> + use<> {
        self.chunk.map(|chunk| chunk.0).into_iter().chain(self.base)
    }
}

/// Entries of one layer whose records lie in one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Leaf {
    pub(crate) file: FileId,
    /// At least those that its records and its dictionary lie in.
    pub(crate) pieces: Vec<Piece>,
    pub(crate) dictionary: Option<Extent>,
    pub(crate) entries: Vec<Entry>,
}

impl Leaf {
    pub(crate) fn extents(&self) -> impl Iterator<Item = Extent> {
        self.entries.iter().flat_map(Entry::extents).chain(self.dictionary)
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = self.file.0.to_le_bytes().to_vec();
        Piece::encode_all(&self.pieces, &mut out);
        Extent::encode(self.dictionary, 0, &mut out);
        let (mut before, mut end, mut time) = (&[][..], 0, 0);
        wire::put_list(&mut out, &self.entries, |out, entry| {
            let shared = before.iter().zip(entry.key.iter()).take_while(|(a, b)| a == b).count();
            wire::put_varint(out, shared as u64);
            wire::put_bytes(out, &entry.key[shared..]);
            wire::put_varint(out, entry.number);
            Extent::encode(entry.chunk.map(|chunk| chunk.0), end, out);
            if let Some((extent, stamp)) = entry.chunk {
                put_step(out, time, stamp.time());
                wire::put_varint(out, stamp.schema());
                (end, time) = (extent.bytes().end, stamp.time());
            }
            before = &entry.key;
        });
        if self.entries.iter().any(|entry| entry.base.is_some()) {
            let mut end = 0;
            for entry in &self.entries {
                Extent::encode(entry.base, end, &mut out);
                end = entry.base.map_or(end, |base| base.bytes().end);
            }
        }
        out
    }

    fn parse(at: &PageRef, fields: &mut Fields<'_>) -> Result<Self, Flaw> {
        let (file, pieces) = (FileId(fields.u64()?), Piece::parse_all(fields, Some(at.object))?);
        let (dictionary, layer) = (Extent::parse(fields, 0)?, at.first.0);
        let (mut entries, mut end, mut time) = (Vec::<Entry>::new(), 0, 0);
        for _ in 0..fields.at_most(LEAF_ENTRIES)? {
            let before = entries.last().map_or(&[][..], |entry| &entry.key);
            let shared = &before[..fields.at_most(before.len())?];
            let key = Key::of_digits(&[shared, &fields.key()?].concat());
            if before >= &key[..] || !key.is_of(layer) || !at.has(layer, &key) {
                return Err(MALFORMED);
            }
            let (number, mut chunk) = (fields.count()?, None);
            if let Some(extent) = Extent::parse(fields, end)? {
                (end, time) = (extent.bytes().end, step(fields, time)?);
                chunk = Some((extent, Stamp::from_parts(fields.varint()?, time)));
            }
            entries.push(Entry { key, number, chunk, base: None });
        }
        if !fields.0.is_empty() {
            let mut end = 0;
            for entry in &mut entries {
                entry.base = Extent::parse(fields, end)?;
                end = entry.base.map_or(end, |base| base.bytes().end);
            }
        }
        Ok(Self { file, pieces, dictionary, entries })
    }
}

pub(crate) fn encode_branch(children: &[PageRef]) -> Vec<u8> {
    let mut out = Vec::new();
    wire::put_list(&mut out, children, |out, child| child.encode(out));
    out
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Page {
    Branch(Vec<PageRef>),
    Leaf(Leaf),
}

impl Page {
    /// Children are lower than their parent and share none of its keys with each other, so no walk
    /// meets a page twice.
    pub(crate) fn parse(at: &PageRef, bytes: &[u8]) -> Result<Self, Flaw> {
        let fields = &mut Fields(bytes);
        if at.height == 0 {
            let leaf = (at.first.0 == at.last.0).then(|| Leaf::parse(at, fields));
            return leaf.ok_or(MALFORMED)?.map(Self::Leaf);
        }
        let children = (0..fields.at_most(BRANCH_PAGES)?)
            .map(|_| PageRef::parse(fields, Some(at.object)))
            .collect::<Result<Vec<_>, _>>()?;
        let is_inside = |child: &PageRef| {
            child.height < at.height && at.first <= child.first && child.last <= at.last
        };
        let is_sound =
            children.iter().all(is_inside) && children.is_sorted_by(|a, b| a.last < b.first);
        if is_sound { Ok(Self::Branch(children)) } else { Err(MALFORMED) }
    }
}
