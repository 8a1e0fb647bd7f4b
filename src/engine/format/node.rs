//! Index nodes: a bitmap of the digits that follow the node's prefix, then one packed item for
//! each, found by popcount. Keys without neighbours share a *list*: a leaf whose digits only number
//! its entries, and which has the rest of each key.

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::Flaw;
use super::key::Key;
use super::record::RecordRef;
use crate::engine::stamp::Stamp;

/// No node is shorter, so no two start within the same run of this many bytes.
pub(crate) const MIN_NODE_LEN: usize = 32;
const MAX_DEPTH: usize = super::key::MAX_DIGITS - 1;
const BRANCH: u8 = 0xB1;
const LEAF: u8 = 0x1E;
/// A leaf whose entries are followed by their order of writing: a base, a width, and each.
const ORDERED_LEAF: u8 = 0x2E;
/// Added to the kind of a leaf that is a list. Its keys' ends and their width precede its prefix.
const LISTED: u8 = 0x40;
/// Added to the kind of a leaf whose entries and orders are followed by their shapes, in that way.
const SHAPED: u8 = 0x80;
/// The most digits that a list has for a key.
pub(crate) const MAX_END_LEN: usize = 32;
const COLUMN_HEADER_LEN: usize = 9;
const MALFORMED: Flaw = Flaw("an index node is malformed");
pub(crate) const MISPLACED: Flaw = Flaw("an index node is out of place");

/// Where a node is, and what it must hash to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(crate) struct NodeRef {
    /// The offset in the low 48 bits, the length above.
    place: U64,
    checksum: U32,
}

impl NodeRef {
    pub(crate) fn new(offset: u64, len: usize, checksum: u32) -> Self {
        Self { place: (offset | (len as u64) << 48).into(), checksum: checksum.into() }
    }

    #[inline]
    pub(crate) fn offset(self) -> u64 {
        self.place.get() & ((1 << 48) - 1)
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        (self.place.get() >> 48) as usize
    }

    pub(crate) fn checksum(self) -> u32 {
        self.checksum.get()
    }
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct NodeHeader {
    bitmap: U64,
    depth: U16,
    kind: u8,
}

/// Neighbours mostly lie together and share a stamp, so entries store only how they differ.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct LeafHeader {
    removed: U64,
    base_offset: U64,
    base_time: U64,
    base_schema: U32,
    offset_width: u8,
    time_width: u8,
    schema_width: u8,
}

const _: () = assert!(size_of::<NodeRef>() == 12);
const _: () = assert!(size_of::<NodeHeader>() == 11 && size_of::<LeafHeader>() == 31);

/// What the index holds for a chunk that is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stored {
    pub(crate) record: RecordRef,
    pub(crate) stamp: Stamp,
    /// In a cache layer, higher for what was written later, whatever the clock said. Else 0.
    pub(crate) order: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IndexEntry {
    Stored(Stored),
    /// Hides what a sealed region has under the key.
    Tombstone,
}

impl IndexEntry {
    #[inline]
    pub(crate) fn stored(self) -> Option<Stored> {
        match self {
            Self::Stored(stored) => Some(stored),
            Self::Tombstone => None,
        }
    }
}

/// A node read in place. Its bytes end with its prefix.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    header: &'a NodeHeader,
    body: &'a [u8],
}

impl<'a> Node<'a> {
    #[inline(always)]
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, Flaw> {
        let (header, body) = NodeHeader::ref_from_prefix(bytes).map_err(|_| MALFORMED)?;
        if usize::from(header.depth.get()) > body.len() {
            return Err(MALFORMED);
        }
        Ok(Self { header, body })
    }

    /// What a look-up takes on trust once the node has been checked.
    pub(crate) fn validate(self) -> Result<(), Flaw> {
        let count = self.bitmap().count_ones() as usize;
        let items_len = match self.header.kind & !LISTED {
            BRANCH if count >= 2 && !self.is_list() => count * size_of::<NodeRef>(),
            kind if matches!(kind & !SHAPED, LEAF | ORDERED_LEAF) && count >= 1 => {
                let (leaf, _) = LeafHeader::ref_from_prefix(self.body).map_err(|_| MALFORMED)?;
                if leaf.offset_width > 6 || leaf.time_width > 8 || leaf.schema_width > 4 {
                    return Err(MALFORMED);
                }
                let stored = (self.bitmap() & !leaf.removed.get()).count_ones() as usize;
                let mut end = size_of::<LeafHeader>() + stored * leaf.stride();
                for _ in 0..u8::from(kind & !SHAPED == ORDERED_LEAF) + u8::from(kind & SHAPED != 0)
                {
                    let width = self.body.get(end + COLUMN_HEADER_LEN - 1).filter(|&&it| it <= 8);
                    end += COLUMN_HEADER_LEN + stored * usize::from(*width.ok_or(MALFORMED)?);
                }
                end
            }
            _ => return Err(MALFORMED),
        };
        let ends_len = if self.is_list() { self.validate_ends()? } else { 0 };
        let sound = self.depth() <= MAX_DEPTH
            && items_len + ends_len + self.depth() == self.body.len()
            && self.prefix().iter().all(|&digit| digit < 64);
        if sound { Ok(()) } else { Err(MALFORMED) }
    }

    /// Gives the length that they take.
    fn validate_ends(self) -> Result<usize, Flaw> {
        let (ends, width) = self.ends().ok_or(MALFORMED)?;
        let is_sound = self.bitmap() & self.bitmap().wrapping_add(1) == 0
            && width <= MAX_END_LEN
            && self.depth() + width <= super::key::MAX_DIGITS
            && ends.iter().all(|&digit| digit < 64)
            && ends.chunks(width).is_sorted_by(|a, b| a < b);
        if is_sound { Ok(ends.len() + 1) } else { Err(MALFORMED) }
    }

    /// The ends of a list's keys, one after another, and the length of each.
    fn ends(self) -> Option<(&'a [u8], usize)> {
        let (&width, before) = self.body[..self.body.len() - self.depth()].split_last()?;
        let len = self.bitmap().count_ones() as usize * usize::from(width);
        Some((before.get(before.len().checked_sub(len)?..)?, width.into())).filter(|_| width > 0)
    }

    #[inline(always)]
    pub(crate) fn is_list(self) -> bool {
        self.header.kind & LISTED != 0
    }

    /// The number of `key`'s entry in a list, which serves as its digit.
    #[inline(never)]
    pub(crate) fn place_in_list(self, key: &[u8]) -> Option<u8> {
        let (ends, width) = self.ends()?;
        let wanted = key.strip_prefix(self.prefix()).filter(|end| end.len() == width)?;
        let (mut low, mut high) = (0, ends.len() / width);
        while low < high {
            let middle = (low + high) / 2;
            match ends[middle * width..][..width].iter().cmp(wanted) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Some(middle as u8),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        None
    }

    /// A list's keys and entries, in order.
    pub(crate) fn listed(self) -> Result<Vec<(Key, IndexEntry)>, Flaw> {
        let (ends, width) = self.ends().ok_or(MALFORMED)?;
        let mut listed = Vec::with_capacity(ends.len() / width);
        for (end, place) in ends.chunks(width).zip(0..) {
            listed.push((Key::joined(self.prefix(), end), self.entry(place)?));
        }
        Ok(listed)
    }

    #[inline(always)]
    pub(crate) fn is_leaf(self) -> bool {
        self.header.kind != BRANCH
    }

    #[inline(always)]
    pub(crate) fn bitmap(self) -> u64 {
        self.header.bitmap.get()
    }

    #[inline(always)]
    pub(crate) fn depth(self) -> usize {
        self.header.depth.get().into()
    }

    #[inline(always)]
    pub(crate) fn prefix(self) -> &'a [u8] {
        &self.body[self.body.len() - self.depth()..]
    }

    /// Whether `key` is the prefix and one digit more.
    #[inline(always)]
    pub(crate) fn is_last_before(self, key: &[u8]) -> bool {
        match (key.try_into(), self.body.last_chunk()) {
            // A position, compared as one number.
            (Ok(key), Some(&end)) => {
                self.depth() == 15
                    && u128::from_be_bytes(end) << 8 == u128::from_be_bytes(key) & !0xFF
            }
            _ => key.split_last().is_some_and(|(_, prefix)| prefix == self.prefix()),
        }
    }

    #[inline(always)]
    pub(crate) fn has(self, digit: u8) -> bool {
        self.bitmap() >> (digit & 63) & 1 != 0
    }

    /// A branch's child under a digit that it has. By value it would lie unaligned in the result,
    /// and loading it from there would stall every step of a look-up.
    #[inline(always)]
    pub(crate) fn child(self, digit: u8) -> Result<&'a NodeRef, Flaw> {
        let start = rank(self.bitmap(), digit) * size_of::<NodeRef>();
        let bytes = self.body.get(start..start + size_of::<NodeRef>()).ok_or(MALFORMED)?;
        NodeRef::ref_from_bytes(bytes).map_err(|_| MALFORMED)
    }

    /// A leaf's entry under a digit that it has.
    #[inline(always)]
    pub(crate) fn entry(self, digit: u8) -> Result<IndexEntry, Flaw> {
        let (leaf, entries) = LeafHeader::ref_from_prefix(self.body).map_err(|_| MALFORMED)?;
        if leaf.removed.get() >> (digit & 63) & 1 != 0 {
            return Ok(IndexEntry::Tombstone);
        }
        let chunks = self.bitmap() & !leaf.removed.get();
        let index = rank(chunks, digit);
        let start = index * leaf.stride();
        let time_start = start + 2 + usize::from(leaf.offset_width);
        let tagged = field(entries, start, leaf.offset_width.wrapping_add(2));
        let record = RecordRef {
            tag: tagged as u16,
            offset: leaf.base_offset.get().wrapping_add(tagged >> 16),
        };
        let time = leaf.base_time.get().wrapping_add(field(entries, time_start, leaf.time_width));
        let schema = field(entries, time_start + usize::from(leaf.time_width), leaf.schema_width);
        let schema = leaf.base_schema.get().wrapping_add(schema as u32);
        let [order, shape] = match self.header.kind & !LISTED {
            LEAF => [0; 2],
            kind => {
                let stored = chunks.count_ones() as usize;
                order_and_shape(kind, entries.get(stored * leaf.stride()..), stored, index)
            }
        };
        let stamp = Stamp::from_parts(u64::from(schema) | shape << 32, time);
        Ok(IndexEntry::Stored(Stored { record, stamp, order }))
    }
}

/// From the columns that follow a leaf's `stored` entries.
#[inline(never)]
fn order_and_shape(kind: u8, columns: Option<&[u8]>, stored: usize, index: usize) -> [u64; 2] {
    let (columns, mut start) = (columns.unwrap_or_default(), 0);
    [kind & !SHAPED == ORDERED_LEAF, kind & SHAPED != 0].map(|is_there| {
        if !is_there {
            return 0;
        }
        let (base, width) = (field(columns, start, 8), field(columns, start + 8, 1) as u8);
        let own = field(columns, start + COLUMN_HEADER_LEN + index * usize::from(width), width);
        start += COLUMN_HEADER_LEN + stored * usize::from(width);
        base.wrapping_add(own)
    })
}

/// The prefix follows the entries, so a whole word can nearly always be loaded.
#[inline(always)]
fn field(entries: &[u8], start: usize, width: u8) -> u64 {
    let word = match entries.get(start..start + 8).and_then(<[u8]>::first_chunk) {
        Some(word) => u64::from_le_bytes(*word),
        None => short_word(entries.get(start..).unwrap_or_default()),
    };
    word & LOW_BYTES[usize::from(width & 15)]
}

const LOW_BYTES: [u64; 16] = {
    let mut masks = [u64::MAX; 16];
    let mut width = 0;
    while width < 8 {
        masks[width] = (1 << (8 * width)) - 1;
        width += 1;
    }
    masks
};

#[cold]
fn short_word(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl LeafHeader {
    #[inline(always)]
    fn stride(&self) -> usize {
        2 + usize::from(self.offset_width)
            + usize::from(self.time_width)
            + usize::from(self.schema_width)
    }
}

#[inline(always)]
fn rank(bitmap: u64, digit: u8) -> usize {
    (bitmap & ((1 << (digit & 63)) - 1)).count_ones() as usize
}

/// The digits whose bits are set, highest first.
pub(crate) fn digits_descending(mut bitmap: u64) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let digit = bitmap.checked_ilog2()?;
        bitmap ^= 1 << digit;
        Some(digit as u8)
    })
}

fn bitmap_of<T>(items: &[Option<T>; 64], wanted: impl Fn(&T) -> bool) -> u64 {
    items
        .iter()
        .rev()
        .fold(0, |bitmap, item| bitmap << 1 | u64::from(item.as_ref().is_some_and(&wanted)))
}

fn put_header(out: &mut Vec<u8>, bitmap: u64, prefix: &[u8], kind: u8) {
    let header = NodeHeader { bitmap: bitmap.into(), depth: (prefix.len() as u16).into(), kind };
    out.extend_from_slice(header.as_bytes());
}

pub(crate) fn encode_branch(out: &mut Vec<u8>, prefix: &[u8], children: &[Option<NodeRef>; 64]) {
    put_header(out, bitmap_of(children, |_| true), prefix, BRANCH);
    for child in children.iter().flatten() {
        out.extend_from_slice(child.as_bytes());
    }
    out.extend_from_slice(prefix);
}

pub(crate) fn encode_leaf(out: &mut Vec<u8>, prefix: &[u8], entries: &[Option<IndexEntry>; 64]) {
    put_entries(out, prefix, entries, 0);
    out.extend_from_slice(prefix);
}

/// For up to 64 keys of one length, in order, that share their first `depth` digits.
pub(crate) fn encode_list(out: &mut Vec<u8>, depth: usize, listed: &[(&Key, IndexEntry)]) {
    let (prefix, end) = listed[0].0.split_at(depth);
    put_entries(out, prefix, &std::array::from_fn(|place| Some(listed.get(place)?.1)), LISTED);
    listed.iter().for_each(|(key, _)| out.extend_from_slice(&key[depth..]));
    out.push(end.len() as u8);
    out.extend_from_slice(prefix);
}

fn put_entries(out: &mut Vec<u8>, prefix: &[u8], entries: &[Option<IndexEntry>; 64], flag: u8) {
    let stored = || entries.iter().flatten().filter_map(|entry| entry.stored());
    let fields = |stored: Stored| {
        let Stored { record, stamp, order } = stored;
        [record.offset, stamp.time(), stamp.version_and_flags().into(), order, stamp.shape().into()]
    };
    let (mut base, mut highest) = ([u64::MAX; 5], [0; 5]);
    for values in stored().map(fields) {
        base = std::array::from_fn(|field| base[field].min(values[field]));
        highest = std::array::from_fn(|field| highest[field].max(values[field]));
    }
    let width =
        |field: usize| 8 - (highest[field].saturating_sub(base[field]).leading_zeros() / 8) as u8;
    let widths = [0, 1, 2, 3, 4].map(width);
    let (is_ordered, is_shaped) = (highest[3] > 0, highest[4] > 0);
    let flag = flag | if is_shaped { SHAPED } else { 0 };

    put_header(
        out,
        bitmap_of(entries, |_| true),
        prefix,
        flag | if is_ordered { ORDERED_LEAF } else { LEAF },
    );
    let leaf = LeafHeader {
        removed: bitmap_of(entries, |entry| *entry == IndexEntry::Tombstone).into(),
        base_offset: base[0].into(),
        base_time: base[1].into(),
        base_schema: (base[2] as u32).into(),
        offset_width: widths[0],
        time_width: widths[1],
        schema_width: widths[2],
    };
    out.extend_from_slice(leaf.as_bytes());
    let put = |out: &mut Vec<u8>, entry: Stored, field: usize| {
        let end = out.len() + usize::from(widths[field]);
        out.extend_from_slice(&(fields(entry)[field] - base[field]).to_le_bytes());
        out.truncate(end);
    };
    for entry in stored() {
        out.extend_from_slice(&entry.record.tag.to_le_bytes());
        (0..3).for_each(|field| put(out, entry, field));
    }
    for column in [3, 4].into_iter().filter(|&column| highest[column] > 0) {
        out.extend_from_slice(&base[column].to_le_bytes());
        out.push(widths[column]);
        stored().for_each(|entry| put(out, entry, column));
    }
}
