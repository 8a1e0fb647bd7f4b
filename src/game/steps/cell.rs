//! What is baked for one cell: the steps out of it, at each height where one can be in it.

/// Where a step goes. North is −y and east is +x; the discriminant is the bit in a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Direction {
    North,
    NorthEast,
    East,
    SouthEast,
    South,
    SouthWest,
    West,
    NorthWest,
}

impl Direction {
    /// All eight, clockwise from north.
    pub const ALL: [Self; 8] = [
        Self::North,
        Self::NorthEast,
        Self::East,
        Self::SouthEast,
        Self::South,
        Self::SouthWest,
        Self::West,
        Self::NorthWest,
    ];

    /// What a step adds to x and y.
    #[inline]
    pub const fn offset(self) -> [i32; 2] {
        [[0, -1], [1, -1], [1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1]][self as usize]
    }

    /// Whether a step changes both x and y.
    #[inline]
    pub const fn is_diagonal(self) -> bool {
        self as u8 & 1 == 1
    }
}

/// The steps out of one place, for a walker and for a swimmer, and the height where each lands.
///
/// ```
/// use regionstore::steps::{Direction, Steps};
///
/// let steps = Steps::NONE.with_walk(Direction::East, 5);
/// assert_eq!(steps.walk(Direction::East), Some(5));
/// assert_eq!(steps.swim(Direction::East), None);
/// assert_eq!(steps.walk_mask(), 0b100);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Steps {
    /// Walking, then swimming, as in `heights`.
    pub(super) masks: [u8; 2],
    pub(super) heights: [[u8; 8]; 2],
}

pub(super) const WALK: usize = 0;
pub(super) const SWIM: usize = 1;

impl Steps {
    /// No way out.
    pub const NONE: Self = Self { masks: [0; 2], heights: [[0; 8]; 2] };

    /// Steps from masks and heights in the order of [`Direction::ALL`]. A height is kept even
    /// where its bit is clear, but 0 there takes the least room.
    pub fn new(walk_mask: u8, wet_mask: u8, walk_heights: [i8; 8], swim_heights: [i8; 8]) -> Self {
        Self { masks: [walk_mask, wet_mask], heights: bytemuck::cast([walk_heights, swim_heights]) }
    }

    /// These steps, and a walker's step that lands at `height`.
    #[must_use]
    pub fn with_walk(self, direction: Direction, height: i8) -> Self {
        self.with(WALK, direction, height)
    }

    /// These steps, and a swimmer's step that lands at `height`.
    #[must_use]
    pub fn with_swim(self, direction: Direction, height: i8) -> Self {
        self.with(SWIM, direction, height)
    }

    /// The height where a walker lands, if the step is possible.
    #[inline]
    pub fn walk(&self, direction: Direction) -> Option<i8> {
        self.landing(WALK, direction)
    }

    /// The height where a swimmer lands, if the step is possible.
    #[inline]
    pub fn swim(&self, direction: Direction) -> Option<i8> {
        self.landing(SWIM, direction)
    }

    /// A bit for each direction in which a walker can step.
    #[inline]
    pub fn walk_mask(&self) -> u8 {
        self.masks[WALK]
    }

    /// A bit for each direction in which a swimmer can step.
    #[inline]
    pub fn wet_mask(&self) -> u8 {
        self.masks[SWIM]
    }

    /// A walker's landing heights, meaningful where [`walk_mask`](Self::walk_mask) has the bit.
    #[inline]
    pub fn walk_heights(&self) -> [i8; 8] {
        bytemuck::cast(self.heights[WALK])
    }

    /// A swimmer's landing heights, meaningful where [`wet_mask`](Self::wet_mask) has the bit.
    #[inline]
    pub fn swim_heights(&self) -> [i8; 8] {
        bytemuck::cast(self.heights[SWIM])
    }

    pub(super) fn with(mut self, gait: usize, direction: Direction, height: i8) -> Self {
        self.masks[gait] |= 1 << direction as u8;
        self.heights[gait][direction as usize] = height as u8;
        self
    }

    pub(super) fn swimming_only(self) -> Self {
        Self { masks: [0, self.masks[SWIM]], heights: [[0; 8], self.heights[SWIM]] }
    }

    #[inline]
    fn landing(&self, gait: usize, direction: Direction) -> Option<i8> {
        let possible = self.masks[gait] >> direction as u8 & 1 == 1;
        possible.then_some(self.heights[gait][direction as usize] as i8)
    }
}

/// A height in a cell, and the steps from there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Level {
    pub height: i8,
    pub steps: Steps,
}

impl Level {
    /// What the swim layer holds for a cell that is not in it.
    pub const NO_SWIM: Self = Self { height: i8::MIN, steps: Steps::NONE };
}

/// Strata in one cell: their count is stored in a byte.
const MAX_STRATA: usize = 255;

/// All that is baked for one cell. The default has no way out.
///
/// Most cells have one source height. A swim layer adds the surface of water that lies well
/// above or below it. Strata are for several floors, and when a cell has them they alone answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    pub(super) main: Level,
    pub(super) swim: Level,
    pub(super) strata: Option<Vec<Level>>,
}

impl Default for Cell {
    fn default() -> Self {
        Self::new(0, Steps::NONE)
    }
}

impl Cell {
    /// A cell whose `steps` start from `height`.
    pub fn new(height: i8, steps: Steps) -> Self {
        Self { main: Level { height, steps }, swim: Level::NO_SWIM, strata: None }
    }

    /// Adds a swim layer, which keeps only the swimmer's steps. A `height` of −128 means none.
    #[must_use]
    pub fn with_swim_layer(mut self, height: i8, steps: Steps) -> Self {
        self.swim = Level { height, steps: steps.swimming_only() };
        self
    }

    /// Sets the strata, each a centre height and its steps, in the order that a query tries them.
    /// The first 255 are kept. With an empty list, every query of the cell falls through.
    #[must_use]
    pub fn with_strata(mut self, strata: impl IntoIterator<Item = (i8, Steps)>) -> Self {
        let levels = strata.into_iter().map(|(height, steps)| Level { height, steps });
        self.strata = Some(levels.take(MAX_STRATA).collect());
        self
    }

    /// The source height, and the steps from it.
    pub fn main(&self) -> (i8, Steps) {
        (self.main.height, self.main.steps)
    }

    /// The swim layer's height and steps, if this cell is in it.
    pub fn swim_layer(&self) -> Option<(i8, Steps)> {
        (self.swim.height != i8::MIN).then_some((self.swim.height, self.swim.steps))
    }

    /// Each stratum's centre height and steps, if this cell has strata.
    pub fn strata(&self) -> Option<impl Iterator<Item = (i8, Steps)>> {
        Some(self.strata.as_ref()?.iter().map(|level| (level.height, level.steps)))
    }
}
