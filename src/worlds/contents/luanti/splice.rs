//! Splices a Luanti block. Nodes go by name, so the two versions may be of different formats.

use std::collections::HashMap;
use std::io::Read;

use flate2::Compression;
use flate2::bufread::ZlibEncoder;

use super::attached::{Metadata, Object, Timer};
use super::{FIRST_WITH_LIGHT_FLAGS, MapBlock, NEWEST_VERSION, swap_order};
use crate::Position;
use crate::worlds::contents::splice::{Cut, NOW, Outcome, Spliced, THEN, splice_lists};
use crate::worlds::contents::{CELLS, Result, Unreadable};

/// Any server since 2012 reads it.
const OLDEST_WRITTEN: u8 = 25;
const FIRST_WITH_PRIVACY: u8 = 28;
const DAY_AND_NIGHT_DIFFER: u8 = 0x02;
/// Has the server work out the light at all six faces again, as it loads the block.
const LIGHT_IS_INCOMPLETE: u16 = 0xF000;

pub(in crate::worlds::contents) fn block(
    cut: &mut Cut,
    origin: Position,
    payloads: [&[u8]; 2],
) -> Outcome {
    let sides = [MapBlock::read(payloads[THEN])?, MapBlock::read(payloads[NOW])?];
    let ([then, now], mask) = (sides.each_ref().map(|side| &side.attached), cut.mask(origin));
    let (nodes, blocks) = nodes(&sides, &mask)?;
    let metadata = splice_lists([then.metadata()?, now.metadata()?], |_, node| mask[node.cell]);
    let objects = splice_lists([then.objects()?, now.objects()?], |side, object| {
        cut.takes(side, object.entity().as_slice())
    });
    if blocks == 0 && metadata.is_none() && objects.is_none() {
        return Ok(None);
    }
    let timers = splice_lists([then.timers.to_vec(), now.timers.to_vec()], |_, timer| {
        mask[swap_order(usize::from(u16::from_be_bytes([timer[0], timer[1]])) % CELLS)]
    });
    let version = sides[NOW].version.max(OLDEST_WRITTEN);
    let metadata = write_metadata(&metadata.map_or_else(|| now.metadata(), Ok)?, version)?;
    let objects = write_objects(&objects.map_or_else(|| now.objects(), Ok)?)?;
    let timers = write_timers(timers.as_deref().unwrap_or(now.timers))?;

    let time_and_names = [&sides[NOW].timestamp.to_be_bytes()[..], &nodes.names].concat();
    let mut payload = vec![version, sides[NOW].flags | DAY_AND_NIGHT_DIFFER];
    if version >= FIRST_WITH_LIGHT_FLAGS {
        payload.extend(LIGHT_IS_INCOMPLETE.to_be_bytes());
    }
    let widths = vec![2, 2];
    let parts = match version {
        NEWEST_VERSION => [time_and_names, widths, nodes.bytes, metadata, objects, timers],
        _ => [widths, deflate(&nodes.bytes)?, deflate(&metadata)?, objects, time_and_names, timers],
    };
    payload.extend(parts.concat());
    Ok(Some(Spliced { payload, blocks }))
}

struct WrittenNodes {
    names: Vec<u8>,
    bytes: Vec<u8>,
}

/// With how many of them differ from the present ones. A node brings its light with it.
fn nodes(sides: &[MapBlock; 2], mask: &[bool]) -> Result<(WrittenNodes, u64)> {
    let names =
        sides.each_ref().map(|side| HashMap::<_, _>::from_iter(side.nodes.names.iter().copied()));
    let node = |side: usize, cell| {
        let nodes = &sides[side].nodes;
        let name = names[side].get(&nodes.id(cell)).ok_or(Unreadable("a node has no name"))?;
        Ok((*name, nodes.param2(cell)))
    };
    let (mut ids, mut list, mut differing) = (HashMap::new(), Vec::new(), 0);
    let mut bytes = vec![0; 4 * CELLS];
    for index in 0..CELLS {
        let cell = swap_order(index);
        let side = if mask[cell] { THEN } else { NOW };
        let (name, param2) = node(side, cell)?;
        differing += u64::from((name, param2) != node(NOW, cell)?);
        let next = ids.len() as u16;
        let id = *ids.entry(name).or_insert_with(|| {
            list.extend([&next.to_be_bytes(), &(name.len() as u16).to_be_bytes(), name].concat());
            next
        });
        bytes[2 * index..][..2].copy_from_slice(&id.to_be_bytes());
        bytes[2 * CELLS + index] = sides[side].nodes.light(cell);
        bytes[3 * CELLS + index] = param2;
    }
    Ok((WrittenNodes { names: [header(0, ids.len())?, list].concat(), bytes }, differing))
}

/// What a list starts with.
fn header(first_byte: u8, len: usize) -> Result<Vec<u8>> {
    let len = u16::try_from(len).map_err(|_| Unreadable("it would hold more than a block can"))?;
    Ok([&[first_byte][..], &len.to_be_bytes()].concat())
}

fn write_metadata(nodes: &[Metadata], version: u8) -> Result<Vec<u8>> {
    if nodes.is_empty() {
        return Ok(vec![0]);
    }
    let has_privacy = version >= FIRST_WITH_PRIVACY;
    let mut bytes = header(1 + u8::from(has_privacy), nodes.len())?;
    for node in nodes {
        bytes.extend((swap_order(node.cell) as u16).to_be_bytes());
        bytes.extend((node.fields.len() as u32).to_be_bytes());
        for field in &node.fields {
            bytes.extend((field.name.len() as u16).to_be_bytes());
            bytes.extend(field.name);
            bytes.extend((field.value.len() as u32).to_be_bytes());
            bytes.extend(field.value);
            bytes.extend(has_privacy.then_some(u8::from(field.is_private)));
        }
        bytes.extend(node.inventory);
    }
    Ok(bytes)
}

fn write_objects(objects: &[Object]) -> Result<Vec<u8>> {
    let mut bytes = header(0, objects.len())?;
    objects.iter().for_each(|object| bytes.extend(object.encoded));
    Ok(bytes)
}

fn write_timers(timers: &[Timer]) -> Result<Vec<u8>> {
    Ok([&header(size_of::<Timer>() as u8, timers.len())?, timers.as_flattened()].concat())
}

fn deflate(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut stream = Vec::new();
    let done = ZlibEncoder::new(bytes, Compression::default()).read_to_end(&mut stream);
    done.map(|_| stream).map_err(|_| Unreadable("it cannot be compressed"))
}
