//! The sparse form, for chunks whose cells differ in too many ways to share a few shapes.
//!
//! The main level is predicted for the whole chunk at once, and what that gets wrong is listed.
//! Swim layers and strata stay in shapes, as in the packed form.

mod landings;
mod list;
mod masks;
mod relief;

use self::landings::Landings;
use super::bits::{BitReader, BitWriter};
use super::ground::{Ground, Site};
use super::pack::{self, MainSteps};
use super::packed::Packed;
use crate::steps::answer::{Answer, Tally};
use crate::steps::area::CELLS;
use crate::steps::cell::{Level, Steps};
use crate::steps::chunk::{Plane, StepChunk};
use crate::steps::malformed::Malformed;

pub(in crate::game::steps) struct Sparse {
    /// All but the main level's steps.
    rest: Packed,
    masks: [Plane; 2],
    landings: [Landings; 2],
}

impl Sparse {
    /// Appends to `bytes`.
    pub(super) fn write(chunk: &StepChunk, ground: &Ground, bytes: Vec<u8>) -> Vec<u8> {
        let mut bits = BitWriter::after(bytes);
        pack::write(chunk, ground, MainSteps::LeftOut, relief::write, &mut bits);
        for (masks, heights) in chunk.main.masks.iter().zip(&chunk.main.heights) {
            if bits.flag(heights.iter().chain([masks]).any(|plane| *plane != [0; CELLS])) {
                masks::write(masks, ground, &mut bits);
                Landings::write(heights, masks, ground, &mut bits);
            }
        }
        bits.finish()
    }

    pub(super) fn read(bytes: &[u8]) -> Result<Box<Self>, Malformed> {
        let mut bits = BitReader::new(bytes);
        let mut sparse = Box::new(Self {
            rest: Packed::EMPTY,
            masks: [[0; CELLS]; 2],
            landings: Default::default(),
        });
        sparse.rest.fill(&mut bits, relief::read)?;
        for gait in 0..2 {
            if bits.flag() {
                sparse.masks[gait] = masks::read(sparse.rest.ground(), &mut bits)?;
                sparse.landings[gait] = Landings::read(&mut bits)?;
            }
        }
        bits.finish().map(|()| sparse)
    }

    #[inline(always)]
    pub fn answer(&self, index: u8, height: i32, tally: &mut Tally) -> Answer {
        self.rest.answer_with(index, height, tally, |_, site| self.main(index, site))
    }

    pub(super) fn expand(&self) -> StepChunk {
        self.rest.expand_with(|index, _, site| self.main(index, site))
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.rest.heap_bytes() + self.landings.iter().map(Landings::heap_bytes).sum::<usize>()
    }

    #[inline(always)]
    fn main(&self, index: u8, site: Site) -> Level {
        let masks = [self.masks[0][usize::from(index)], self.masks[1][usize::from(index)]];
        let heights = [
            self.landings[0].at(index, site, masks[0]),
            self.landings[1].at(index, site, masks[1]),
        ];
        Level { height: site.own as i8, steps: Steps { masks, heights } }
    }
}
