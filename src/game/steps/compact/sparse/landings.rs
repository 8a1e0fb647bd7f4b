//! One gait's landing heights, as one prediction for the whole chunk and the exceptions.

use std::array;

use super::list::Corrections;
use crate::steps::area::CELLS;
use crate::steps::chunk::Plane;
use crate::steps::compact::bits::{BitReader, BitWriter};
use crate::steps::compact::ground::{Ground, Site};
use crate::steps::compact::pattern::{
    AROUND, CONSTANT, OWN, add, first_of, lanes, nonzero_bytes, splat, subtract,
};
use crate::steps::malformed::Malformed;

#[derive(Default)]
pub(super) struct Landings {
    prediction: Prediction,
    /// A bit for each cell that has an exception.
    odd_cells: [u64; CELLS / 64],
    /// For each of those, a byte to add in each direction.
    errors: Vec<u64>,
}

/// All ones in the part of a site that counts, or else a height in every byte.
#[derive(Clone, Copy, Default)]
struct Prediction {
    around: u64,
    own: u64,
    constant: u64,
}

impl Prediction {
    fn new(way: u32, constant: u8) -> Self {
        let part = |of: u32| if way == of { u64::MAX } else { 0 };
        Self { around: part(AROUND), own: part(OWN), constant: splat(constant) & part(CONSTANT) }
    }

    #[inline(always)]
    fn at(self, site: Site, mask: u8) -> u64 {
        (site.around & self.around | splat(site.own) & self.own | self.constant) & lanes(mask)
    }
}

impl Landings {
    pub fn write(planes: &[Plane; 8], masks: &Plane, ground: &Ground, bits: &mut BitWriter) {
        let heights: [u64; CELLS] =
            array::from_fn(|index| u64::from_le_bytes(array::from_fn(|way| planes[way][index])));
        let sites: [Site; CELLS] = array::from_fn(|index| ground.site(index as u8));
        let first = masks.iter().position(|&mask| mask != 0).unwrap_or(0);
        let constant = first_of(heights[first], masks[first]);
        let errors = |way| {
            let (prediction, heights, sites) = (Prediction::new(way, constant), &heights, &sites);
            (0..CELLS).map(move |it| subtract(heights[it], prediction.at(sites[it], masks[it])))
        };
        let misses = |way| errors(way).map(nonzero_bytes).sum::<u64>();
        let (mut way, mut fewest) = (AROUND, misses(AROUND));
        for other in [OWN, CONSTANT] {
            if fewest > 0
                && let misses = misses(other)
                && misses < fewest
            {
                (way, fewest) = (other, misses);
            }
        }
        bits.write(way, 2);
        if way == CONSTANT {
            bits.byte(constant);
        }
        let odd = errors(way).take(if fewest == 0 { 0 } else { CELLS });
        let errors: Vec<_> = odd.map(u64::to_le_bytes).collect();
        Corrections::of(errors.as_flattened()).write(bits);
    }

    pub fn read(bits: &mut BitReader) -> Result<Self, Malformed> {
        let prediction = match bits.read(2) {
            CONSTANT => Prediction::new(CONSTANT, bits.byte()),
            way @ (AROUND | OWN) => Prediction::new(way, 0),
            _ => return Err(Malformed::Invalid("prediction")),
        };
        let (mut odd_cells, mut errors, mut count) = ([0; CELLS / 64], [0; CELLS], 0);
        Corrections::read(bits, 8 * CELLS, |place, error| {
            let (word, bit) = (&mut odd_cells[place / 8 / 64], 1 << (place / 8 % 64));
            count += usize::from(*word & bit == 0);
            *word |= bit;
            errors[count - 1] |= u64::from(error) << (place % 8 * 8);
        })?;
        Ok(Self { prediction, odd_cells, errors: errors[..count].into() })
    }

    #[inline(always)]
    pub fn at(&self, index: u8, site: Site, mask: u8) -> [u8; 8] {
        let predicted = self.prediction.at(site, mask);
        let (word, bit) = (usize::from(index / 64), 1 << (index % 64));
        if self.odd_cells[word] & bit == 0 {
            return predicted.to_le_bytes();
        }
        let before = self.odd_cells[..word].iter().map(|word| word.count_ones()).sum::<u32>()
            + (self.odd_cells[word] & (bit - 1)).count_ones();
        add(predicted, self.errors[before as usize]).to_le_bytes()
    }

    pub fn heap_bytes(&self) -> usize {
        self.errors.capacity() * size_of::<u64>()
    }
}
