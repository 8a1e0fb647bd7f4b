//! The ground, as corrections to whichever prediction suits it.

use super::list::Corrections;
use crate::steps::compact::bits::{BitReader, BitWriter};
use crate::steps::compact::ground::{AREA, Ground, WIDTH};
use crate::steps::malformed::Malformed;

const FROM_NORTH: u32 = 0;
const FROM_WEST: u32 = 1;
/// North plus west, less north-west: exact on a plane, and along straight edges.
const FROM_BOTH: u32 = 2;

pub(super) fn write(ground: &Ground, bits: &mut BitWriter) {
    let heights = ground.heights();
    let corrections = |way| {
        let mut errors = [0; AREA];
        predict_each(way, &mut heights.clone(), |place, predicted| {
            errors[place] = heights[place].wrapping_sub(predicted);
            heights[place]
        });
        (way, Corrections::of(&errors))
    };
    let [first, others @ ..] = [FROM_NORTH, FROM_WEST, FROM_BOTH].map(corrections);
    let shorter = |a, b| std::cmp::min_by_key(a, b, |(_, it): &(_, Corrections)| it.bit_len());
    let (way, corrections) = others.into_iter().fold(first, shorter);
    bits.byte(heights[0]);
    bits.write(way, 2);
    corrections.write(bits);
}

pub(super) fn read(ground: &mut Ground, bits: &mut BitReader) -> Result<(), Malformed> {
    let (heights, mut errors) = (ground.heights_mut(), [0; AREA]);
    heights[0] = bits.byte();
    let way = bits.read(2);
    if way > FROM_BOTH {
        return Err(Malformed::Invalid("prediction"));
    }
    Corrections::read(bits, AREA, |place, error| errors[place] = error)?;
    predict_each(way, heights, |place, predicted| predicted.wrapping_add(errors[place]));
    Ok(())
}

/// Sets every height but the first to what `settle` makes of its place and its prediction.
#[inline(always)]
fn predict_each(way: u32, heights: &mut [u8; AREA], mut settle: impl FnMut(usize, u8) -> u8) {
    for x in 1..WIDTH {
        heights[x] = settle(x, heights[x - 1]);
    }
    let [uses_north, uses_west] =
        [FROM_WEST, FROM_NORTH].map(|other| if way == other { 0 } else { 0xFF });
    for start in (WIDTH..AREA).step_by(WIDTH) {
        let mut west = settle(start, heights[start - WIDTH]);
        heights[start] = west;
        for place in start + 1..start + WIDTH {
            let corner = heights[place - WIDTH - 1] & uses_west;
            let from_north = heights[place - WIDTH].wrapping_sub(corner) & uses_north;
            west = settle(place, from_north.wrapping_add(west & uses_west));
            heights[place] = west;
        }
    }
}
