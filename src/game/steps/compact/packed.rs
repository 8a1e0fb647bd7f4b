//! A packed chunk in memory: the ground, a palette of shapes, and each cell's shape.
//!
//! A query is answered from this form; nothing is expanded.

use super::bits::{BitReader, set_bits, width_of};
use super::ground::{Ground, Site};
use super::pattern::Pattern;
use crate::steps::answer::{Answer, Tally};
use crate::steps::area::{CELLS, SIDE};
use crate::steps::cell::Level;
use crate::steps::chunk::{StepChunk, Strata, SwimPlanes};
use crate::steps::malformed::Malformed;

pub(in crate::game::steps) struct Packed {
    ground: Ground,
    /// Each is less than `shapes.len()`.
    shape_of: [u8; CELLS],
    shapes: Vec<Shape>,
    /// The shapes' swim layers and strata.
    extras: Vec<Pattern>,
    has_swim_layer: bool,
    has_strata: bool,
}

/// A cell with the ground taken out of it.
pub(super) struct Shape {
    pub main: Pattern,
    /// Where its swim layer, and after that its strata, lie among the extras.
    pub first_extra: u32,
    pub swims: bool,
    pub strata: Option<u8>,
}

impl Shape {
    pub fn extras<'a>(&self, all: &'a [Pattern]) -> &'a [Pattern] {
        &all[self.first_extra as usize..]
            [..usize::from(self.swims) + usize::from(self.strata.unwrap_or(0))]
    }
}

impl Packed {
    pub(super) const EMPTY: Self = Self {
        ground: Ground::ZERO,
        shape_of: [0; CELLS],
        shapes: Vec::new(),
        extras: Vec::new(),
        has_swim_layer: false,
        has_strata: false,
    };

    pub(super) fn read(bytes: &[u8]) -> Result<Box<Self>, Malformed> {
        let (mut packed, mut bits) = (Box::new(Self::EMPTY), BitReader::new(bytes));
        let filled = packed.fill(&mut bits, |ground, bits| {
            ground.read(bits);
            Ok(())
        });
        bits.finish().and(filled).map(|()| packed)
    }

    /// Reads into one that is [empty](Self::EMPTY).
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        bits: &mut BitReader,
        read_ground: impl FnOnce(&mut Ground, &mut BitReader) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        (self.has_swim_layer, self.has_strata) = (bits.flag(), bits.flag());
        let count = usize::from(bits.byte()) + 1;
        self.shapes = Vec::with_capacity(count);
        read_ground(&mut self.ground, bits)?;
        for _ in 0..count {
            self.read_shape(bits)?;
        }
        self.extras.shrink_to_fit();
        let uses_all = self.read_cells(bits) == Some(count);
        if uses_all { Ok(()) } else { Err(Malformed::Invalid("shape number")) }
    }

    pub(super) fn ground(&self) -> &Ground {
        &self.ground
    }

    #[inline(always)]
    fn read_shape(&mut self, bits: &mut BitReader) -> Result<(), Malformed> {
        let swims = self.has_swim_layer && bits.flag();
        let strata = (self.has_strata && bits.flag()).then(|| bits.byte());
        self.shapes.push(Shape {
            main: Pattern::read(bits)?,
            first_extra: self.extras.len() as u32,
            swims,
            strata,
        });
        for extra in 0..usize::from(swims) + usize::from(strata.unwrap_or(0)) {
            let pattern = Pattern::read(bits)?;
            if swims && extra == 0 && pattern.has_walk() {
                return Err(Malformed::Invalid("swim layer"));
            }
            self.extras.push(pattern);
        }
        Ok(())
    }

    /// Returns how many shapes the cells use, or `None` if they skip one.
    #[inline(always)]
    fn read_cells(&mut self, bits: &mut BitReader) -> Option<usize> {
        let (mut row, mut seen, mut skipped) = ([0; SIDE], 1, false);
        for stored in self.shape_of.as_chunks_mut().0 {
            if bits.flag() {
                for x in set_bits(bits.read(SIDE as u32)) {
                    let shape = bits.read(width_of(seen));
                    skipped |= shape > seen;
                    seen += u32::from(shape == seen);
                    row[x] = shape as u8;
                }
            }
            *stored = row;
        }
        (!skipped).then_some(seen as usize)
    }

    #[inline(always)]
    pub fn answer(&self, index: u8, height: i32, tally: &mut Tally) -> Answer {
        self.answer_with(index, height, tally, |shape, site| shape.main.at(site))
    }

    /// `main` gives the cell's main level.
    #[inline(always)]
    pub(super) fn answer_with(
        &self,
        index: u8,
        height: i32,
        tally: &mut Tally,
        main: impl FnOnce(&Shape, Site) -> Level,
    ) -> Answer {
        let shape = self.shape(index);
        if shape.strata.is_some() {
            return self.answer_from_strata(index, height, tally);
        }
        let site = self.ground.site(index);
        tally.ask_main(main(shape, site), || self.swim(shape, site), height)
    }

    #[inline(never)]
    fn answer_from_strata(&self, index: u8, height: i32, tally: &mut Tally) -> Answer {
        tally.ask_strata(self.strata(self.shape(index), self.ground.site(index)), height)
    }

    pub(super) fn expand(&self) -> StepChunk {
        self.expand_with(|_, shape, site| shape.main.at(site))
    }

    pub(super) fn expand_with(&self, main: impl Fn(u8, &Shape, Site) -> Level) -> StepChunk {
        let mut chunk = StepChunk::filled(Level::default());
        chunk.swim = self.has_swim_layer.then(SwimPlanes::empty);
        chunk.strata = self.has_strata.then(Strata::empty);
        for index in 0..CELLS {
            let (shape, site) = (self.shape(index as u8), self.ground.site(index as u8));
            chunk.main.set(index, main(index as u8, shape, site));
            if let Some(swim) = &mut chunk.swim {
                swim.set(index, self.swim(shape, site));
            }
            if let (Some(strata), Some(_)) = (&mut chunk.strata, shape.strata) {
                strata.push(index, self.strata(shape, site));
            }
        }
        chunk
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.shapes.capacity() * size_of::<Shape>() + self.extras.capacity() * size_of::<Pattern>()
    }

    #[inline(always)]
    fn shape(&self, index: u8) -> &Shape {
        &self.shapes[usize::from(self.shape_of[usize::from(index)])]
    }

    #[inline]
    fn swim(&self, shape: &Shape, site: Site) -> Level {
        if shape.swims { self.extras[shape.first_extra as usize].at(site) } else { Level::NO_SWIM }
    }

    fn strata(&self, shape: &Shape, site: Site) -> impl Iterator<Item = Level> {
        shape.extras(&self.extras)[shape.swims.into()..].iter().map(move |pattern| pattern.at(site))
    }
}
