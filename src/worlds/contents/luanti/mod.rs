//! The parts of a Luanti block, in the formats 22 (of 2012) to 29.

pub(crate) mod attached;
mod cursor;
mod items;
pub(super) mod splice;

use std::borrow::Cow;

pub(crate) use self::attached::Attached;
use self::cursor::Cursor;
use super::{CELLS, MAX_BLOCK_LEN, Result, StoredBlock, Unreadable, cell_at, place_of};

const OLDEST_VERSION: u8 = 22;
pub(crate) const FIRST_WITH_LIGHT_FLAGS: u8 = 27;
/// It has no zlib streams, and its names come first.
pub(crate) const NEWEST_VERSION: u8 = 29;
const NOT_GENERATED: u8 = 0x08;
/// Of node metadata, once inflated.
const MAX_METADATA_LEN: usize = 16 << 20;

pub(crate) struct MapBlock<'a> {
    pub version: u8,
    pub flags: u8,
    /// The game's time when it was saved.
    pub timestamp: u32,
    pub nodes: Nodes<'a>,
    pub attached: Attached<'a>,
}

impl<'a> MapBlock<'a> {
    pub fn read(payload: &'a [u8]) -> Result<Self> {
        let mut input = Cursor(payload);
        let (version, flags) = (input.u8()?, input.u8()?);
        if !(OLDEST_VERSION..=NEWEST_VERSION).contains(&version) {
            return Err(Unreadable("its format is not one of Luanti's 22 to 29"));
        } else if version >= FIRST_WITH_LIGHT_FLAGS {
            input.u16()?;
        }
        let time_and_names = |input: &mut Cursor<'a>| Ok((input.u32()?, names(input)?));
        let leading =
            (version == NEWEST_VERSION).then(|| time_and_names(&mut input)).transpose()?;
        let len = match (input.u8()?, input.u8()?) {
            (id_width @ (1 | 2), 2) => (usize::from(id_width) + 2) * CELLS,
            _ => return Err(Unreadable("its nodes have an unknown width")),
        };
        let (bytes, metadata): (Cow<[u8]>, Cow<[u8]>) = match leading {
            Some(_) => (input.take(len)?.into(), input.span(attached::skip_metadata)?.into()),
            None => (input.inflate(len)?.into(), input.inflate(MAX_METADATA_LEN)?.into()),
        };
        if bytes.len() != len {
            return Err(Unreadable("it has too few nodes"));
        }
        // 23 has an unused byte here, and 24 its timers.
        if matches!(version, 23 | 24) && input.u8()? != 0 && version == 24 {
            timers(&mut input)?;
        }
        let objects = input.span(|input| attached::objects(input).map(drop))?;
        let (timestamp, names) = leading.map_or_else(|| time_and_names(&mut input), Ok)?;
        let timers = match version >= 25 {
            true => input.u8().and_then(|_| timers(&mut input))?,
            false => &[],
        };
        let attached = Attached { version, metadata, objects, timers };
        Ok(Self { version, flags, timestamp, nodes: Nodes { names, bytes }, attached })
    }

    pub fn is_generated(&self) -> bool {
        self.flags & NOT_GENERATED == 0
    }
}

fn names<'a>(input: &mut Cursor<'a>) -> Result<Vec<(u16, &'a [u8])>> {
    input.u8()?;
    let entry = |input: &mut Cursor<'a>| match (input.u16()?, input.short_string()?) {
        (_, name) if name.len() > MAX_BLOCK_LEN => Err(Unreadable("a node's name is too long")),
        entry => Ok(entry),
    };
    (0..input.u16()?).map(|_| entry(input)).collect()
}

fn timers<'a>(input: &mut Cursor<'a>) -> Result<&'a [attached::Timer]> {
    let count = usize::from(input.u16()?);
    Ok(input.take(count * size_of::<attached::Timer>())?.as_chunks().0)
}

/// Luanti counts x, then y, then z. This turns its index into a cell, and a cell into its index.
pub(crate) fn swap_order(index: usize) -> usize {
    let [x, y, z] = place_of(index);
    cell_at([x, z, y])
}

/// The ids of all nodes, then their light, then their `param2`, and the names of the ids.
pub(crate) struct Nodes<'a> {
    names: Vec<(u16, &'a [u8])>,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Nodes<'a> {
    fn ids(&self) -> &[u8] {
        &self.bytes[..self.bytes.len() - 2 * CELLS]
    }

    fn params2(&self) -> &[u8] {
        &self.bytes[self.bytes.len() - CELLS..]
    }

    /// Before format 24 an id had a byte, and the high ones borrowed half of `param2`.
    fn borrows_param2(&self, index: usize) -> bool {
        self.ids().len() == CELLS && self.bytes[index] >= 0x80
    }

    #[inline]
    pub fn id(&self, cell: usize) -> u16 {
        let (index, ids) = (swap_order(cell), self.ids());
        if ids.len() > CELLS {
            u16::from_be_bytes([ids[2 * index], ids[2 * index + 1]])
        } else if self.borrows_param2(index) {
            u16::from(ids[index]) << 4 | u16::from(self.params2()[index] >> 4)
        } else {
            ids[index].into()
        }
    }

    pub fn light(&self, cell: usize) -> u8 {
        self.bytes[self.ids().len() + swap_order(cell)]
    }

    #[inline]
    pub fn param2(&self, cell: usize) -> u8 {
        let index = swap_order(cell);
        self.params2()[index] & if self.borrows_param2(index) { 0x0F } else { 0xFF }
    }

    /// The names, and for each id the place of its own. That of an id without one is out of range.
    pub(super) fn palette(&self) -> (Vec<StoredBlock<'a>>, Vec<u16>) {
        let highest = self.names.iter().map(|(id, _)| usize::from(*id)).max();
        let mut by_id = vec![u16::MAX; highest.map_or(0, |highest| highest + 1)];
        for (index, (id, _)) in self.names.iter().enumerate() {
            by_id[usize::from(*id)] = index as u16;
        }
        let named =
            |&(_, name): &(u16, &'a [u8])| StoredBlock::named(String::from_utf8_lossy(name));
        (self.names.iter().map(named).collect(), by_id)
    }
}

impl PartialEq for Nodes<'_> {
    /// Light does not count.
    fn eq(&self, other: &Self) -> bool {
        self.ids() == other.ids() && self.params2() == other.params2() && self.names == other.names
    }
}

impl Eq for Nodes<'_> {}
