//! The stored form of one chunk's edits: a mark of its shape, then pairs of varints, a gap and a
//! block id, by rising index.

use super::VoxelError;
use super::shape::Shape;
use crate::{Chunk, Layer, Position, Stamp, Transaction};

/// The schema version of an edits chunk.
const VERSION: u16 = 1;

/// An index means another place in any other shape, and a restore can bring edits back without
/// their manifest.
fn mark(shape: Shape) -> [u8; 2] {
    let [x, y, z] = shape.0.map(u64::from);
    ((x + 41 * y + 1681 * z) as u16).to_le_bytes()
}

/// Encodes `(index, block id)` pairs, whose indices must rise.
fn encode(edits: impl IntoIterator<Item = (u32, u16)>) -> Vec<u8> {
    let mut next = 0;
    edits.into_iter().fold(Vec::new(), |bytes, (index, id)| {
        let gap = index - std::mem::replace(&mut next, index + 1);
        postcard::to_extend(&(gap, id), bytes).expect("numbers always encode")
    })
}

/// The `(index, block id)` pairs, each index inside a chunk of this shape.
pub(super) fn decode(
    position: Position,
    chunk: &Chunk,
    shape: Shape,
) -> Result<Vec<(u32, u16)>, VoxelError> {
    let edits = match chunk.stamp().version() {
        VERSION => parse(chunk, shape),
        0 => Err("they have no schema version".to_owned()),
        newer => return Err(VoxelError::newer(&format!("the edited chunk {position:?}"), newer)),
    };
    edits.map_err(|cause| VoxelError::BadEdits { position, cause })
}

fn parse(bytes: &[u8], shape: Shape) -> Result<Vec<(u32, u16)>, String> {
    let other_shape = || format!("they were not made for chunks of {:?}", shape.0);
    let mut bytes = bytes.strip_prefix(&mark(shape)).ok_or_else(other_shape)?;
    let (mut edits, mut next) = (Vec::new(), 0u32);
    while !bytes.is_empty() {
        let (gap, id);
        ((gap, id), bytes) = postcard::take_from_bytes::<(u32, u16)>(bytes)
            .map_err(|error| format!("edit {} is malformed: {error}", edits.len()))?;
        let index = next.saturating_add(gap);
        if index as usize >= shape.volume() {
            return Err(format!("edit {} lies outside the chunk", edits.len()));
        }
        edits.push((index, id));
        next = index + 1;
    }
    Ok(edits)
}

/// Puts the edits, or removes the chunk if it has none.
pub(super) fn store(
    tx: &mut Transaction,
    layer: &Layer,
    position: Position,
    shape: Shape,
    edits: impl IntoIterator<Item = (u32, u16)>,
) -> crate::Result<()> {
    match stored_form(shape, edits) {
        Some((bytes, stamp)) => tx.put_stamped(layer, position, bytes, stamp),
        None => tx.remove(layer, position),
    }
}

/// A chunk without edits has none.
pub(super) fn stored_form(
    shape: Shape,
    edits: impl IntoIterator<Item = (u32, u16)>,
) -> Option<(Vec<u8>, Stamp)> {
    let bytes = Some(encode(edits)).filter(|bytes| !bytes.is_empty())?;
    Some(([&mark(shape), &bytes[..]].concat(), Stamp::new().with_version(VERSION)))
}
