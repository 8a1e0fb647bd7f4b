//! The dense codec by itself, with no zstd in the way.

use crate::engine::codec::dense::{self, ArrayShape, Shape};
use crate::engine::format::Flaw;

/// The chunk, unless the payload is malformed. A frame stands for its own bytes.
pub fn decode_dense(method: u8, payload: &[u8], raw_len: usize) -> Option<Vec<u8>> {
    let mut raw = Vec::new();
    let copy = |frame: &[u8], remainder: &mut Vec<u8>| {
        remainder.extend_from_slice(frame);
        Ok::<_, Flaw>(())
    };
    dense::decode(method, payload, raw_len, &mut raw, copy).ok().map(|()| raw)
}

/// The method and payload of `raw`, unless it is refused. What is not recognised is taken for an
/// array whose shape follows from its first bytes.
pub fn encode_dense(raw: &[u8]) -> Option<(u8, Vec<u8>)> {
    let array = || {
        let [x, z, y, cell_len, offset] = raw.first_chunk()?.map(u32::from);
        ArrayShape::new([x, z, y], cell_len, offset).map(Shape::Array)
    };
    let shape = Shape::recognise(raw).or_else(array)?;
    Some((shape.method(), dense::split(shape, raw)?.payload(None, false)))
}
