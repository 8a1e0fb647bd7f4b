//! A chunk's bytes, as a shape's code sees them in either direction.

use std::ops::Range;

pub(super) type Span = Range<usize>;

pub(super) enum Chunk<'a> {
    /// It is being written to a stream.
    Given(&'a [u8]),
    /// It is being read from one: the remainder is in its place, and the rest is zeros.
    Wanted(&'a mut [u8]),
}

impl Chunk<'_> {
    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Given(bytes) => bytes,
            Self::Wanted(bytes) => bytes,
        }
    }

    /// Before cells are coded: lets a writer unpack them.
    #[inline(always)]
    pub(super) fn load(&self, span: &Span, unpack: impl FnOnce(&[u8])) {
        if let Self::Given(bytes) = self {
            unpack(&bytes[span.clone()]);
        }
    }

    /// After cells are coded: lets a reader pack them.
    #[inline(always)]
    pub(super) fn store(&mut self, span: &Span, pack: impl FnOnce(&mut [u8])) {
        if let Self::Wanted(bytes) = self {
            pack(&mut bytes[span.clone()]);
        }
    }
}
