//! Gathers a number for each column of a layer, at a scale that fits any extent, and paints it.

use super::colours::{DAMAGED, EMPTY, Palette};
use crate::{Bounds, Position};

/// A small world is magnified until its longer side is near this.
const COMFORTABLE_SIDE: u32 = 768;
/// A chunk is drawn no larger than this.
const MAX_ZOOM: u32 = 32;
/// The share of cells beyond each end of the colour scale, so that outliers do not flatten it.
const OUTLIER_SHARE: usize = 100;

#[derive(Clone, Copy, Default)]
enum Cell {
    #[default]
    Empty,
    Value(u64),
    Damaged,
}

#[derive(Clone)]
pub(super) struct Canvas {
    pub bounds: Bounds,
    /// Chunks along the side of one cell.
    step: u64,
    /// Pixels along the side of one cell.
    zoom: u32,
    columns: usize,
    cells: Vec<Cell>,
}

impl Canvas {
    pub fn new(bounds: Bounds, max_side: u32) -> Self {
        let extent =
            [0, 2].map(|axis| u64::from(bounds.max()[axis].abs_diff(bounds.min()[axis])) + 1);
        let step = extent[0].max(extent[1]).div_ceil(max_side.into());
        let [columns, rows] = extent.map(|chunks| chunks.div_ceil(step) as usize);
        let zoom = (COMFORTABLE_SIDE.min(max_side) / columns.max(rows) as u32).clamp(1, MAX_ZOOM);
        Self { bounds, step, zoom, columns, cells: vec![Cell::Empty; columns * rows] }
    }

    /// Width and height in pixels.
    pub fn size(&self) -> [u32; 2] {
        [self.columns, self.cells.len() / self.columns].map(|cells| cells as u32 * self.zoom)
    }

    pub fn chunks_per_pixel(&self) -> f64 {
        self.step as f64 / f64::from(self.zoom)
    }

    /// The pixel at which a chunk starts that lies `chunks` from the map's edge.
    pub fn pixel(&self, chunks: u64) -> u32 {
        (chunks / self.step) as u32 * self.zoom
    }

    /// Folds `value` into the cell above `position`.
    pub fn add(&mut self, position: Position, value: u64, fold: fn(u64, u64) -> u64) {
        if let Some(cell) = self.cell(position) {
            *cell = match *cell {
                Cell::Empty => Cell::Value(value),
                Cell::Value(so_far) => Cell::Value(fold(so_far, value)),
                Cell::Damaged => Cell::Damaged,
            };
        }
    }

    pub fn mark_damaged(&mut self, position: Position) {
        if let Some(cell) = self.cell(position) {
            *cell = Cell::Damaged;
        }
    }

    fn cell(&mut self, position: Position) -> Option<&mut Cell> {
        let along = |axis: usize| u64::from(position[axis].abs_diff(self.bounds.min()[axis]));
        let [column, row] = [0, 2].map(|axis| (along(axis) / self.step) as usize);
        self.bounds.contains(position).then(|| &mut self.cells[row * self.columns + column])
    }

    /// The values at the two ends of the colour scale.
    pub fn range(&self) -> Option<[u64; 2]> {
        let value = |cell: &Cell| if let Cell::Value(value) = cell { Some(*value) } else { None };
        let mut values: Vec<u64> = self.cells.iter().filter_map(value).collect();
        values.sort_unstable();
        let (last, outliers) = (values.len().checked_sub(1)?, values.len() / OUTLIER_SHARE);
        let trimmed = [values[outliers], values[last - outliers]];
        // Where nearly all are alike, the outliers are what there is to see.
        Some(if trimmed[0] < trimmed[1] { trimmed } else { [values[0], values[last]] })
    }

    /// Rows of RGB pixels, from the lowest z down.
    pub fn rows(&self, palette: Palette) -> impl Iterator<Item = Vec<u8>> {
        let zoom = self.zoom as usize;
        let colour = move |cell| match cell {
            Cell::Empty => EMPTY,
            Cell::Damaged => DAMAGED,
            Cell::Value(value) => palette.colour(value),
        };
        self.cells.chunks(self.columns).flat_map(move |cells| {
            let pixels = cells.iter().flat_map(|&cell| std::iter::repeat_n(colour(cell), zoom));
            std::iter::repeat_n(pixels.flatten().collect(), zoom)
        })
    }
}
