//! A chunk of 16×16 cells, expanded: one plane of 256 bytes for each value of a cell.

use std::convert::Infallible;
use std::{array, fmt};

use super::answer::{Answer, Tally};
use super::area::{CELLS, SIDE, index_of};
use super::cell::{Cell, Level, SWIM, Steps};

pub(super) type Plane = [u8; CELLS];

/// The baked steps of 16×16 cells, expanded to 5 KiB or more. It does not know its position.
///
/// Methods take a cell's coordinates on the map or in the chunk: only the low four bits count.
///
/// ```
/// use regionstore::steps::{Answer, Cell, Direction, StepChunk, Steps};
///
/// let east = |x| Steps::NONE.with_walk(Direction::East, x as i8 + 1);
/// let ramp = StepChunk::from_fn(|x, _| Cell::new(x as i8, east(x)));
/// assert_eq!(ramp.query(7, 0, 8), Answer::Main(east(7)));
///
/// let bytes = ramp.encode();
/// assert!(bytes.len() < 40);
/// assert_eq!(StepChunk::decode(&bytes)?, ramp);
/// # Ok::<(), regionstore::steps::DecodeError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct StepChunk {
    pub(super) main: Box<MainPlanes>,
    pub(super) swim: Option<Box<SwimPlanes>>,
    pub(super) strata: Option<Box<Strata>>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct MainPlanes {
    pub masks: [Plane; 2],
    pub source: Plane,
    pub heights: [[Plane; 8]; 2],
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct SwimPlanes {
    pub source: Plane,
    pub mask: Plane,
    pub heights: [Plane; 8],
}

/// Every cell's strata, in the order of the cells.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Strata {
    /// The first level and the count.
    cells: [Option<(u16, u8)>; CELLS],
    levels: Vec<Level>,
}

impl StepChunk {
    /// Calls `cell` for each x and y in `0..16`.
    pub fn from_fn(mut cell: impl FnMut(i32, i32) -> Cell) -> Self {
        let Ok(chunk) = Self::try_from_fn(|x, y| Ok::<_, Infallible>(cell(x, y)));
        chunk
    }

    /// Calls `cell` for each x and y in `0..16`, and stops at its first error.
    pub(super) fn try_from_fn<E>(
        mut cell: impl FnMut(i32, i32) -> Result<Cell, E>,
    ) -> Result<Self, E> {
        let mut chunk = Self::filled(Level::default());
        for index in 0..CELLS {
            let cell = cell((index % SIDE) as i32, (index / SIDE) as i32)?;
            chunk.main.set(index, cell.main);
            if cell.swim != Level::NO_SWIM {
                chunk.swim.get_or_insert_with(SwimPlanes::empty).set(index, cell.swim);
            }
            if let Some(strata) = cell.strata {
                chunk.strata.get_or_insert_with(Strata::empty).push(index, strata);
            }
        }
        Ok(chunk)
    }

    /// A copy of one cell.
    pub fn cell(&self, x: i32, y: i32) -> Cell {
        let index = usize::from(index_of(x, y));
        let strata = self.strata_at(index).map(<[Level]>::to_vec);
        Cell { main: self.main.get(index), swim: self.swim_at(index), strata }
    }

    /// What [`Cell::query`] gives for one cell, without copying it.
    pub fn query(&self, x: i32, y: i32, height: i32) -> Answer {
        self.answer(index_of(x, y), height, &mut Tally::default())
    }

    /// Whether all cells are the same, with no swim layer and no strata.
    pub fn is_uniform(&self) -> bool {
        let main = &self.main;
        let mut planes = main.masks.iter().chain([&main.source]).chain(main.heights.as_flattened());
        self.swim.is_none()
            && self.strata.is_none()
            && planes.all(|plane| plane[1..] == plane[..CELLS - 1])
    }

    pub(super) fn has_swim_layer(&self) -> bool {
        self.swim.is_some()
    }

    pub(super) fn has_strata(&self) -> bool {
        self.strata.is_some()
    }

    pub(super) fn filled(Level { height, steps }: Level) -> Self {
        let mut main = Box::new(MainPlanes {
            masks: [[0; CELLS]; 2],
            source: [0; CELLS],
            heights: [[[0; CELLS]; 8]; 2],
        });
        main.source.fill(height as u8);
        let planes = main.masks.iter_mut().chain(main.heights.as_flattened_mut());
        for (plane, &value) in planes.zip(steps.masks.iter().chain(steps.heights.as_flattened())) {
            plane.fill(value);
        }
        Self { main, swim: None, strata: None }
    }

    pub(super) fn answer(&self, index: u8, height: i32, tally: &mut Tally) -> Answer {
        let index = usize::from(index);
        match self.strata_at(index) {
            Some(strata) => tally.ask_strata(strata.iter().copied(), height),
            None => tally.ask_main(self.main.get(index), || self.swim_at(index), height),
        }
    }

    #[inline]
    pub(super) fn swim_at(&self, index: usize) -> Level {
        self.swim.as_ref().map_or(Level::NO_SWIM, |swim| swim.get(index))
    }

    #[inline]
    pub(super) fn strata_at(&self, index: usize) -> Option<&[Level]> {
        let strata = self.strata.as_ref()?;
        let (first, count) = strata.cells[index]?;
        Some(&strata.levels[first.into()..][..count.into()])
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let strata =
            |strata: &Strata| size_of::<Strata>() + strata.levels.capacity() * size_of::<Level>();
        size_of::<MainPlanes>()
            + self.swim.as_deref().map_or(0, size_of_val)
            + self.strata.as_deref().map_or(0, strata)
    }
}

impl fmt::Debug for StepChunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StepChunk")
            .field("uniform", &self.is_uniform())
            .field("swim_layer", &self.has_swim_layer())
            .field("strata", &self.has_strata())
            .finish_non_exhaustive()
    }
}

impl MainPlanes {
    #[inline]
    pub fn get(&self, index: usize) -> Level {
        let masks = [self.masks[0][index], self.masks[1][index]];
        let heights = [gather(&self.heights[0], index), gather(&self.heights[1], index)];
        Level { height: self.source[index] as i8, steps: Steps { masks, heights } }
    }

    pub fn set(&mut self, index: usize, level: Level) {
        self.source[index] = level.height as u8;
        for gait in 0..2 {
            self.masks[gait][index] = level.steps.masks[gait];
            scatter(&mut self.heights[gait], index, level.steps.heights[gait]);
        }
    }
}

impl SwimPlanes {
    pub fn empty() -> Box<Self> {
        Box::new(Self {
            source: [Level::NO_SWIM.height as u8; CELLS],
            mask: [0; CELLS],
            heights: [[0; CELLS]; 8],
        })
    }

    #[inline]
    fn get(&self, index: usize) -> Level {
        let steps =
            Steps { masks: [0, self.mask[index]], heights: [[0; 8], gather(&self.heights, index)] };
        Level { height: self.source[index] as i8, steps }
    }

    pub fn set(&mut self, index: usize, level: Level) {
        self.source[index] = level.height as u8;
        self.mask[index] = level.steps.masks[SWIM];
        scatter(&mut self.heights, index, level.steps.heights[SWIM]);
    }
}

impl Strata {
    pub fn empty() -> Box<Self> {
        Box::new(Self { cells: [None; CELLS], levels: Vec::new() })
    }

    /// Cells come in order, with at most 255 levels each, so the numbers fit.
    pub fn push(&mut self, index: usize, levels: impl IntoIterator<Item = Level>) {
        let first = self.levels.len();
        self.levels.extend(levels);
        self.cells[index] = Some((first as u16, (self.levels.len() - first) as u8));
    }
}

#[inline]
fn gather(planes: &[Plane; 8], index: usize) -> [u8; 8] {
    array::from_fn(|direction| planes[direction][index])
}

fn scatter(planes: &mut [Plane; 8], index: usize, heights: [u8; 8]) {
    for (plane, height) in planes.iter_mut().zip(heights) {
        plane[index] = height;
    }
}
