//! Moves stored edits to chunks of another shape. Each keeps its place in the world.

use std::collections::BTreeMap;

use super::shape::Shape;
use super::{VoxelError, edits};
use crate::{Layer, Position, Transaction};

/// Holds one old chunk's edits in memory at a time. Fails if an edit has no place in the new shape.
pub(super) fn reshape(
    tx: &mut Transaction,
    layer: &Layer,
    from: Shape,
    to: Shape,
) -> Result<(), VoxelError> {
    // The layer goes on showing the old chunks, while the transaction sees its own writes.
    for entry in layer.iter() {
        tx.remove(layer, entry?.position())?;
    }
    for entry in layer.iter() {
        let entry = entry?;
        let origin = from.origin(entry.position());
        let mut moved = BTreeMap::<Position, BTreeMap<u32, u16>>::new();
        for (index, id) in edits::decode(entry.position(), &entry.read()?, from)? {
            let local = from.local(index);
            let at = [0, 1, 2].map(|axis| origin[axis] + i64::from(local[axis]));
            let (position, local) =
                to.locate(at).ok_or(VoxelError::OutsideWorld { at, chunk_blocks: to.0 })?;
            moved.entry(position).or_default().insert(to.index(local), id);
        }
        for (position, mut merged) in moved {
            if let Some(earlier) = tx.get(layer, position)? {
                merged.extend(edits::decode(position, &earlier, to)?);
            }
            edits::store(tx, layer, position, to, merged)?;
        }
    }
    Ok(())
}
