//! The ledger: which sealed regions make up the world, and which files are ours to delete.
//!
//! The regions are listed in pages, so that a read or a change touches one page, however many
//! regions there are.

use zerocopy::FromBytes;
use zerocopy::little_endian::U64;

use super::key::{Key, POSITION_DIGITS};
use super::range::KeyRange;
use super::record::RecordRef;
use super::wire::{self, Fields};
use super::{FileId, Flaw, LayerId, Version};
use crate::limits::MAX_FILE_LEN;

const MALFORMED: Flaw = Flaw("the list of sealed regions is malformed");
const FORMAT_1: u8 = 1;
const COMPACTED: u8 = 2;
const FORMAT_3: u8 = 4;
const DENSE: u8 = 8;

/// What a head records of a sealed region.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Sealed {
    pub(crate) layer: LayerId,
    pub(crate) range: KeyRange,
    pub(crate) file: FileId,
    pub(crate) version: Version,
    pub(crate) len: u64,
    pub(crate) chunks: u64,
    /// Chunks that its dictionary was chosen for.
    pub(crate) trained_on: u64,
    /// The length of its longest record, which bounds what one change can free.
    pub(crate) longest: u64,
    /// Whether compaction wrote it.
    pub(crate) is_compacted: bool,
    /// Whether it was packed for a dense layer, so that its dictionary is for remainders.
    pub(crate) is_dense: bool,
}

impl Sealed {
    /// Stands for regions whose part of the list is lost. No file has this id.
    pub(crate) fn unknown(layer: LayerId, range: KeyRange) -> Self {
        Self {
            layer,
            range,
            file: FileId(0),
            version: Version::CURRENT,
            len: 0,
            chunks: 0,
            trained_on: 0,
            longest: 0,
            is_compacted: false,
            is_dense: false,
        }
    }

    pub(crate) fn is_unknown(&self) -> bool {
        self.len == 0
    }

    /// A region of format 1, which covers the cube of 128³ positions at `corner`, or all values.
    pub(crate) fn of_area(layer: LayerId, corner: &Key, listing: &[u8]) -> Result<Self, Flaw> {
        let numbers = <[U64; 4]>::read_from_bytes(listing).map_err(|_| MALFORMED)?;
        let [file, len, chunks, trained_on] = numbers.map(U64::get);
        if len.max(chunks).max(trained_on) > MAX_FILE_LEN {
            return Err(MALFORMED);
        }
        Ok(Self {
            file: FileId(file),
            version: Version::One,
            len,
            chunks,
            trained_on,
            // Format 1 did not note it.
            longest: len.min(len / chunks.max(1) * 64),
            ..Self::unknown(layer, area(layer, corner))
        })
    }

    /// What the file's name and header give as its place.
    pub(crate) fn area_corner(&self) -> [i32; 3] {
        match self.version {
            Version::One if self.layer == LayerId::VALUES => [-64; 3],
            Version::One => self.range.first.position(),
            _ => [0; 3],
        }
    }
}

/// The keys of the cube of format 1 that has `key`. They share twelve digits and a half.
pub(crate) fn area(layer: LayerId, key: &Key) -> KeyRange {
    if layer == LayerId::VALUES || key.len() != POSITION_DIGITS {
        return KeyRange::all();
    }
    let end = |rest: u8| [&key[..12], &[key[12] & 0o70 | rest & 7], &[rest; 3]].concat();
    KeyRange { first: Key::of_digits(&end(0)), last: Key::of_digits(&end(63)) }
}

pub(crate) fn encode_page(regions: &[Sealed]) -> Vec<u8> {
    let mut out = Vec::new();
    wire::put_list(&mut out, regions, |out, sealed| {
        sealed.range.encode(out);
        wire::put_u64(out, sealed.file.0);
        for number in [sealed.len, sealed.chunks, sealed.trained_on, sealed.longest] {
            wire::put_varint(out, number);
        }
        let format = match sealed.version {
            Version::One => FORMAT_1,
            Version::Two => 0,
            Version::Three => FORMAT_3,
        };
        let flag = |flag: u8, is_set: bool| if is_set { flag } else { 0 };
        out.push(format | flag(COMPACTED, sealed.is_compacted) | flag(DENSE, sealed.is_dense));
    });
    out
}

pub(crate) fn parse_page(page: &PageRef, bytes: &[u8]) -> Result<Vec<Sealed>, Flaw> {
    let regions = Fields(bytes).list(|fields| {
        let (range, file) = (KeyRange::parse(fields)?, FileId(fields.u64()?));
        let mut size = || Some(fields.varint()?).filter(|&n| n <= MAX_FILE_LEN).ok_or(MALFORMED);
        let (len, chunks, trained_on, longest) = (size()?, size()?, size()?, size()?);
        let [flags] = fields.array()?;
        Ok(Sealed {
            layer: page.layer,
            range,
            file,
            version: match flags & (FORMAT_1 | FORMAT_3) {
                0 => Version::Two,
                FORMAT_1 => Version::One,
                _ => Version::Three,
            },
            len,
            chunks,
            trained_on,
            longest,
            is_compacted: flags & COMPACTED != 0,
            is_dense: flags & DENSE != 0,
        })
    })?;
    let is_sound = regions.is_sorted_by(|a, b| a.range.last < b.range.first)
        && regions.iter().all(|sealed| page.range.covers(&sealed.range));
    if is_sound { Ok(regions) } else { Err(MALFORMED) }
}

/// A page of one layer's regions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PageRef {
    pub(crate) layer: LayerId,
    pub(crate) range: KeyRange,
    pub(crate) record: RecordRef,
    /// The total length of its regions, and their longest record.
    pub(crate) len: u64,
    pub(crate) longest: u64,
}

/// The ids of the regions that one run of sealing may create: all that share its high bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Series(u64);

impl Series {
    pub(crate) const LEN: u64 = 1 << 20;

    pub(crate) fn of(file: FileId) -> Self {
        Self(file.0 & !(Self::LEN - 1))
    }

    pub(crate) fn nth(self, index: u64) -> Option<FileId> {
        (index < Self::LEN).then_some(FileId(self.0 | index))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ledger {
    /// In order of layer and key.
    pub(crate) pages: Vec<PageRef>,
    /// Regions that this line of the world has replaced, and that may still lie in the folder.
    pub(crate) retired: Vec<FileId>,
    /// Noted before the first file of each is made, so that what a crash leaves is known as ours.
    pub(crate) series: Vec<Series>,
    /// An earlier ledger was unreadable, so any key that the head lacks may have been sealed.
    pub(crate) is_lost: bool,
}

impl Ledger {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = vec![self.is_lost.into()];
        wire::put_list(&mut out, &self.pages, |out, page| {
            wire::put_varint(out, page.layer.0.into());
            page.range.encode(out);
            page.record.encode(out);
            [page.len, page.longest].into_iter().for_each(|number| wire::put_varint(out, number));
        });
        wire::put_list(&mut out, &self.retired, |out, file| wire::put_u64(out, file.0));
        wire::put_list(&mut out, &self.series, |out, series| wire::put_u64(out, series.0));
        out
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Flaw> {
        let mut fields = Fields(bytes);
        let ledger = Self {
            is_lost: fields.array()? != [0],
            pages: fields.list(|fields| {
                Ok(PageRef {
                    layer: LayerId(fields.u32()?),
                    range: KeyRange::parse(fields)?,
                    record: RecordRef::parse(fields)?,
                    len: fields.count()?,
                    longest: fields.count()?,
                })
            })?,
            retired: fields.list(|fields| fields.u64().map(FileId))?,
            series: fields.list(|fields| fields.u64().map(|id| Series::of(FileId(id))))?,
        };
        let in_order =
            |a: &PageRef, b: &PageRef| (a.layer, &a.range.last) < (b.layer, &b.range.first);
        if ledger.pages.is_sorted_by(in_order) { Ok(ledger) } else { Err(MALFORMED) }
    }
}
