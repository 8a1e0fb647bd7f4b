//! Gathers a number for each column of a layer, at a scale that fits any extent, and paints it.

use super::colours::{DAMAGED, EMPTY, Palette, Rgb, veiled};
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
    /// Whether the lowest z is at the bottom.
    pub is_flipped: bool,
    pub backdrop: Option<Backdrop>,
}

/// Land under the cells, in rows of growing z, at no more than a pixel a block.
#[derive(Clone)]
pub(super) struct Backdrop {
    pub width: usize,
    pub pixels: Vec<Rgb>,
}

/// Chunks along x and z.
fn extent(bounds: Bounds) -> [u64; 2] {
    [0, 2].map(|axis| u64::from(bounds.max()[axis].abs_diff(bounds.min()[axis])) + 1)
}

impl Canvas {
    pub fn new(bounds: Bounds, max_side: u32) -> Self {
        let longest = extent(bounds).into_iter().fold(0, u64::max);
        let step = longest.div_ceil(max_side.into());
        let cells = longest.div_ceil(step) as u32;
        Self::scaled(bounds, step, (COMFORTABLE_SIDE.min(max_side) / cells).clamp(1, MAX_ZOOM))
    }

    fn scaled(bounds: Bounds, step: u64, zoom: u32) -> Self {
        let [columns, rows] = extent(bounds).map(|chunks| chunks.div_ceil(step) as usize);
        let cells = vec![Cell::Empty; columns * rows];
        Self { bounds, step, zoom, columns, cells, is_flipped: false, backdrop: None }
    }

    /// At a pixel a block if that fits, and else at a power of two of that, as tiles are.
    #[cfg(feature = "land")]
    pub fn for_land(bounds: Bounds, options: &super::MapOptions, is_flipped: bool) -> Self {
        const BLOCK_ZOOM: u64 = 16;
        let longest = extent(bounds).into_iter().fold(0, u64::max);
        let step = longest.div_ceil(options.canvas_side().into()).next_power_of_two();
        let most = options.within_frame(options.max_side.unwrap_or(super::MAX_LAND_SIDE));
        let wanted = (u64::from(COMFORTABLE_SIDE) / longest).clamp(BLOCK_ZOOM, 8 * BLOCK_ZOOM);
        let zoom = if step > 1 { 1 } else { wanted.min(u64::from(most) / longest) };
        Self { is_flipped, ..Self::scaled(bounds, step, 1 << zoom.ilog2()) }
    }

    /// The level of the tiles that make its backdrop, and that one's width and height.
    #[cfg(feature = "land")]
    pub fn land_scale(&self) -> (u8, [usize; 2]) {
        let zoom = self.zoom.min(16);
        let level = (16 * self.step / u64::from(zoom)).ilog2() as u8;
        (level, self.size().map(|pixels| (pixels / self.zoom * zoom) as usize))
    }

    /// Width and height in pixels.
    pub fn size(&self) -> [u32; 2] {
        [self.columns, self.cells.len() / self.columns].map(|cells| cells as u32 * self.zoom)
    }

    pub fn chunks_per_pixel(&self) -> f64 {
        self.step as f64 / f64::from(self.zoom)
    }

    /// The pixel at which a chunk starts that lies `chunks` from the lowest along `axis`.
    pub fn pixel(&self, axis: usize, chunks: u64) -> u32 {
        let pixel = (chunks / self.step) as u32 * self.zoom;
        if axis == 2 && self.is_flipped { self.size()[1] - 1 - pixel } else { pixel }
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

    /// Rows of RGB pixels, from the top down.
    pub fn rows(&self, palette: Palette) -> impl Iterator<Item = Vec<u8>> {
        let height = self.size()[1] as usize;
        let from_the_top =
            (0..height).map(move |y| if self.is_flipped { height - 1 - y } else { y });
        from_the_top.map(move |y| self.row(y, palette).into_flattened())
    }

    fn row(&self, y: usize, palette: Palette) -> Vec<Rgb> {
        let zoom = self.zoom as usize;
        let cells = &self.cells[y / zoom * self.columns..][..self.columns];
        let mut row = vec![EMPTY; self.columns * zoom];
        if let Some(Backdrop { width, pixels }) = &self.backdrop {
            let times = row.len() / width;
            let land = &pixels[y / times * width..][..*width];
            row.chunks_mut(times).zip(land).for_each(|(pixels, &colour)| pixels.fill(colour));
        }
        let is_edge = |at: usize| at.is_multiple_of(zoom) || (at + 1).is_multiple_of(zoom);
        for (pixels, cell) in row.chunks_mut(zoom).zip(cells) {
            match *cell {
                Cell::Empty => {}
                Cell::Damaged => pixels.fill(DAMAGED),
                Cell::Value(value) if self.backdrop.is_none() => pixels.fill(palette.colour(value)),
                Cell::Value(difference) => {
                    for (x, pixel) in pixels.iter_mut().enumerate() {
                        *pixel = veiled(*pixel, difference, is_edge(x) || is_edge(y));
                    }
                }
            }
        }
        row
    }
}
