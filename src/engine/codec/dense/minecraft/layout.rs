//! Where a chunk's grids are, and what they hold.

use super::packing::Packing;
use crate::engine::codec::dense::chunk::Span;
use crate::engine::codec::dense::model::series::Kind;

#[derive(Clone)]
pub(super) struct Array {
    pub(super) span: Span,
    pub(super) packing: Packing,
}

#[derive(Default)]
pub(super) struct Section {
    /// Its part of [`Layout::entries`].
    pub(super) palette: Span,
    /// Packed states, or before 1.13 `Blocks`.
    pub(super) blocks: Option<Array>,
    /// `Data` and `Add`.
    pub(super) nibbles: [Option<Span>; 2],
    /// From the sky and from blocks.
    pub(super) light: [Option<Span>; 2],
}

#[derive(Clone, Copy)]
pub(super) enum Content {
    Cells,
    Mask,
    Heights,
    Positions,
}

/// Spans are in the whole chunk.
#[derive(Default)]
pub(super) struct Layout {
    /// All that is cut out, in order.
    pub(super) holes: Vec<Span>,
    pub(super) sections: Vec<Section>,
    pub(super) entries: Vec<Span>,
    pub(super) others: Vec<(Content, Array)>,
    pub(super) numbers: Vec<(Kind, Span)>,
}
