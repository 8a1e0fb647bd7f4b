//! Luanti's blocks of format 29.
//!
//! The remainder has the block's header, its names and what follows its nodes. The names are
//! sorted, so that blocks with the same kinds of node have the same remainder.

use super::coder::Coder;
use super::model::blocks::{Blocks, Style};
use super::model::tables::{LIGHT, NAME_ID};
use super::model::{Cube, light};

const VERSION: u8 = 29;
/// The version, flags, lighting, time, and the version of the list of names.
const HEADER_LEN: usize = 9;
/// Bytes in a node's id, and in its parameters.
const WIDTHS: [u8; 2] = [2, 2];
const NODES_LEN: usize = 4 * 4096;

#[derive(Clone, Copy, Default)]
struct Name<'a> {
    id: u8,
    text: &'a [u8],
}

struct Block<'a> {
    header: &'a [u8],
    names: Vec<Name<'a>>,
    sorted: Vec<&'a [u8]>,
    nodes: &'a [u8],
    tail: &'a [u8],
}

/// With y as the slowest axis, as the models have it.
#[derive(Default)]
struct Nodes {
    /// The id + 256 × `param2`.
    kinds: Cube,
    /// The halves of `param1`.
    day: Cube<u8>,
    night: Cube<u8>,
}

pub(super) fn resembles(raw: &[u8]) -> bool {
    raw.len() > NODES_LEN && raw[0] == VERSION && raw[HEADER_LEN - 1] == 0
}

pub(super) fn remainder(raw: &[u8]) -> Option<Vec<u8>> {
    Some(Block::parse(raw)?.remainder())
}

pub(super) fn split(coder: &mut impl Coder, raw: &[u8]) -> Option<Vec<u8>> {
    let block = Block::parse(raw)?;
    let remainder = block.remainder();
    code_names(coder, block.sorted, &block.names);
    let mut nodes = Nodes::default();
    nodes.unpack(block.nodes);
    nodes.code(coder, block.names.len());
    Some(remainder)
}

pub(super) fn join(coder: &mut impl Coder, remainder: &[u8], mut raw: &mut [u8]) -> Option<()> {
    let mut rest = remainder;
    let mut put =
        |bytes: &[u8]| raw.split_off_mut(..bytes.len()).map(|to| to.copy_from_slice(bytes));
    put(rest.split_off(..HEADER_LEN)?)?;
    let mut sorted = Vec::with_capacity(16);
    while let len @ 1.. = *rest.split_off_first()? {
        (sorted.len() < 255).then_some(())?;
        sorted.push(rest.split_off(..len.into())?);
    }
    let names = code_names(coder, sorted, &[]);
    put(&[0, names.len() as u8])?;
    for name in &names {
        put(&[0, name.id, 0, name.text.len() as u8])?;
        put(name.text)?;
    }
    put(&WIDTHS)?;
    (raw.len() == NODES_LEN + rest.len()).then_some(())?;
    let mut nodes = Nodes::default();
    nodes.code(coder, names.len());
    nodes.pack(&mut raw[..NODES_LEN]);
    raw[NODES_LEN..].copy_from_slice(rest);
    Some(())
}

impl<'a> Block<'a> {
    /// `None` also if a name's id or length is over 255.
    fn parse(mut rest: &'a [u8]) -> Option<Self> {
        let header = rest.split_off(..HEADER_LEN)?;
        let &[0, count] = rest.split_off(..2)? else { return None };
        let names = (0..count).map(|_| {
            let &[0, id, 0, len @ 1..=255] = rest.split_off(..4)? else { return None };
            Some(Name { id, text: rest.split_off(..len.into())? })
        });
        let names: Vec<Name> = names.collect::<Option<_>>()?;
        let mut sorted: Vec<&[u8]> = names.iter().map(|name| name.text).collect();
        sorted.sort_unstable();
        let (nodes, tail) = rest.strip_prefix(&WIDTHS)?.split_at_checked(NODES_LEN)?;
        Some(Self { header, names, sorted, nodes, tail })
    }

    fn remainder(&self) -> Vec<u8> {
        let mut remainder = Vec::with_capacity(256);
        remainder.extend_from_slice(self.header);
        for text in &self.sorted {
            remainder.push(text.len() as u8);
            remainder.extend_from_slice(text);
        }
        remainder.push(0);
        remainder.extend_from_slice(self.tail);
        remainder
    }
}

/// Codes the order of the names and their ids, which mostly count down to 0.
fn code_names<'a>(
    coder: &mut impl Coder,
    mut sorted: Vec<&'a [u8]>,
    given: &[Name],
) -> Vec<Name<'a>> {
    let count = sorted.len();
    let (mut id, mut fell) = (count as u8, true);
    let code = |index: usize| {
        let given = given.get(index).copied().unwrap_or_default();
        let rank =
            if coder.knows() { sorted.partition_point(|&text| text < given.text) } else { 0 };
        let text = sorted.remove(coder.pick(sorted.len(), rank));
        let table = NAME_ID + 2 * usize::from(fell);
        fell = coder.ask([table], given.id == id.wrapping_sub(1));
        id = if fell {
            id.wrapping_sub(1)
        } else if coder.ask([table + 1], given.id == id.wrapping_add(1)) {
            id.wrapping_add(1)
        } else {
            coder.pick(256, given.id.into()) as u8
        };
        Name { id, text }
    };
    (0..count).map(code).collect()
}

impl Nodes {
    fn code(&mut self, coder: &mut impl Coder, names: usize) {
        Blocks::new(Style::Nodes, names).code(coder, None, &mut self.kinds);
        light::code(coder, &self.kinds, None, &mut self.night);
        if coder.ask([LIGHT + 3], coder.knows() && self.day == self.night) {
            self.day = self.night;
        } else {
            light::code(coder, &self.kinds, None, &mut self.day);
        }
    }

    #[inline(never)]
    fn unpack(&mut self, bytes: &[u8]) {
        let (ids, params) = bytes.split_at(8192);
        let (ids, params) = (ids.as_chunks::<32>().0, params.as_chunks::<16>().0);
        for row in 0..256 {
            let (y, z, light, param2) = (row % 16, row / 16, params[row], params[256 + row]);
            let ids: [u16; 16] = bytemuck::cast(ids[row]);
            self.kinds[y][z] =
                std::array::from_fn(|x| u16::from_le(ids[x]) >> 8 | u16::from(param2[x]) << 8);
            self.day[y][z] = light.map(|light| light & 15);
            self.night[y][z] = light.map(|light| light >> 4);
        }
    }

    #[inline(never)]
    fn pack(&self, bytes: &mut [u8]) {
        let (ids, params) = bytes.split_at_mut(8192);
        let (ids, params) = (ids.as_chunks_mut::<32>().0, params.as_chunks_mut::<16>().0);
        for row in 0..256 {
            let (y, z) = (row % 16, row / 16);
            let (kinds, day, night) = (self.kinds[y][z], self.day[y][z], self.night[y][z]);
            ids[row].copy_from_slice(kinds.map(|kind| (kind << 8).to_le_bytes()).as_flattened());
            params[row] = std::array::from_fn(|x| day[x] | night[x] << 4);
            params[256 + row] = kinds.map(|kind| (kind >> 8) as u8);
        }
    }
}
