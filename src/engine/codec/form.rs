//! Which chunks of a layer get the dense form, and what zstd is left with.

use super::Encoder;
use super::dense::{self, ArrayShape, Shape};
use crate::engine::format::layer::{Array, LayerSpec};
use crate::engine::format::record::Encoding;

/// The methods of the dense form.
const METHODS: std::ops::RangeInclusive<u8> = 2..=4;

#[inline]
pub(crate) fn is_dense(encoding: Encoding) -> bool {
    matches!(encoding, Encoding::ByMethod(method) if METHODS.contains(&method))
}

/// `None` unless the dense form can code such an array.
pub(crate) fn array_shape(array: Array) -> Option<ArrayShape> {
    ArrayShape::new(array.dimensions, array.cell_len, array.header_len)
}

/// How a layer's chunks are packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Form {
    #[default]
    Zstd,
    /// Those that are recognised are dense.
    Recognised,
    Array(ArrayShape),
}

impl Form {
    pub(crate) fn of(spec: &LayerSpec) -> Self {
        match spec.dense {
            true => spec.array.and_then(array_shape).map_or(Self::Recognised, Self::Array),
            false => Self::Zstd,
        }
    }

    fn shape_of(self, raw: &[u8]) -> Option<Shape> {
        match self {
            Self::Zstd => None,
            Self::Recognised => Shape::recognise(raw),
            Self::Array(array) => Some(Shape::Array(array)),
        }
    }

    /// What zstd will get of `raw`, if that is to be dense. `plain` has no dictionary.
    pub(crate) fn remainder(self, raw: &[u8], plain: &Encoder) -> Option<Vec<u8>> {
        let shape = self.shape_of(raw)?;
        let Shape::Array(_) = shape else { return dense::remainder(shape, raw) };
        let split = dense::split(shape, raw)?;
        let is_beaten = plain.compress(raw).is_some_and(|frame| frame.len() <= split.grids_len());
        (!is_beaten).then(|| split.remainder().to_vec())
    }

    /// The payload of a record, or `None` if the bytes are best stored as they are.
    pub(super) fn encode(self, raw: &[u8], zstd: &Encoder) -> Option<(Encoding, Vec<u8>)> {
        let whole = || zstd.compress(raw).map(|frame| (zstd.encoding(), frame));
        let split = |shape| Some((shape, dense::split(shape, raw)?));
        let Some((shape, split)) = self.shape_of(raw).and_then(split) else { return whole() };
        let frame = zstd.compress(split.remainder());
        let payload = split.payload(frame.as_deref(), zstd.dictionary().is_some());
        // Noise and patterns that repeat are zstd's, and so is what turned out to have no grid.
        let may_lose = matches!(shape, Shape::Array(_)) || split.remainder().len() == raw.len();
        match may_lose.then(whole).flatten() {
            Some(whole) if whole.1.len() <= payload.len() + 1 => Some(whole),
            _ if payload.len() + 3 >= raw.len() => None,
            _ => Some((Encoding::ByMethod(shape.method()), payload)),
        }
    }
}
