//! Writes the packed form of a chunk, which `packed` reads.

use super::bits::{BitWriter, set_bits, width_of};
use super::ground::Ground;
use super::packed::Shape;
use super::pattern::Pattern;
use crate::steps::area::{CELLS, SIDE};
use crate::steps::cell::{Level, Steps};
use crate::steps::chunk::StepChunk;

/// Whether the shapes hold the steps of the main level.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MainSteps {
    Included,
    LeftOut,
}

/// Appends to `bytes`. Equal chunks give equal bytes, so that they share a record.
pub(super) fn pack(chunk: &StepChunk, ground: &Ground, bytes: Vec<u8>) -> Vec<u8> {
    let mut bits = BitWriter::after(bytes);
    write(chunk, ground, MainSteps::Included, Ground::write, &mut bits);
    bits.finish()
}

pub(super) fn write(
    chunk: &StepChunk,
    ground: &Ground,
    main: MainSteps,
    write_ground: impl FnOnce(&Ground, &mut BitWriter),
    bits: &mut BitWriter,
) {
    let mut palette =
        Palette { shapes: Vec::with_capacity(64), extras: Vec::new(), table: [None; TABLE_LEN] };
    let mut shape_of = [0; CELLS];
    let may_differ = main == MainSteps::Included || chunk.has_swim_layer() || chunk.has_strata();
    for (index, shape) in shape_of.iter_mut().enumerate().take(if may_differ { CELLS } else { 1 }) {
        *shape = palette.number_of(chunk, ground, main, index);
    }

    bits.flag(chunk.has_swim_layer());
    bits.flag(chunk.has_strata());
    bits.byte((palette.shapes.len() - 1) as u8);
    write_ground(ground, bits);
    for shape in &palette.shapes {
        if chunk.has_swim_layer() {
            bits.flag(shape.swims);
        }
        if chunk.has_strata() && bits.flag(shape.strata.is_some()) {
            bits.byte(shape.strata.unwrap_or(0));
        }
        shape.main.write(bits);
        shape.extras(&palette.extras).iter().for_each(|pattern| pattern.write(bits));
    }
    write_cells(&shape_of, bits);
}

fn write_cells(shape_of: &[u8; CELLS], bits: &mut BitWriter) {
    let (mut above, mut seen) = (&[0; SIDE], 1);
    for row in shape_of.as_chunks().0 {
        if bits.flag(row != above) {
            let changed =
                (0..SIDE).fold(0, |changed, x| changed | u32::from(row[x] != above[x]) << x);
            bits.write(changed, SIDE as u32);
            for x in set_bits(changed) {
                bits.write(row[x].into(), width_of(seen));
                seen += u32::from(u32::from(row[x]) == seen);
            }
        }
        above = row;
    }
}

/// Twice the most shapes there can be, so that probing is short and always ends.
const TABLE_LEN: usize = 2 * CELLS;

/// The distinct shapes of a chunk, in order of first use.
struct Palette {
    shapes: Vec<Shape>,
    extras: Vec<Pattern>,
    table: [Option<u8>; TABLE_LEN],
}

impl Palette {
    #[inline]
    fn number_of(
        &mut self,
        chunk: &StepChunk,
        ground: &Ground,
        main: MainSteps,
        index: usize,
    ) -> u8 {
        let site = ground.site(index as u8);
        let (swim, strata) = (chunk.swim_at(index), chunk.strata_at(index));
        let main = match main {
            MainSteps::Included => chunk.main.get(index),
            MainSteps::LeftOut => Level { height: site.own as i8, steps: Steps::NONE },
        };
        let shape = Shape {
            main: Pattern::of(main, site, true),
            first_extra: self.extras.len() as u32,
            swims: swim != Level::NO_SWIM,
            strata: strata.map(|levels| levels.len() as u8),
        };
        if shape.swims {
            self.extras.push(Pattern::of(swim, site, false));
        }
        if let Some(levels) = strata {
            self.extras.extend(levels.iter().map(|&level| Pattern::of(level, site, true)));
        }

        let extras = shape.extras(&self.extras);
        let digest = extras
            .iter()
            .fold(shape.main.digest(), |digest, extra| digest.rotate_left(13) ^ extra.digest());
        let mut place =
            (digest.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - TABLE_LEN.ilog2())) as usize;
        while let Some(number) = self.table[place] {
            let known = &self.shapes[usize::from(number)];
            if (known.main, known.swims, known.strata) == (shape.main, shape.swims, shape.strata)
                && known.extras(&self.extras) == extras
            {
                self.extras.truncate(shape.first_extra as usize);
                return number;
            }
            place = (place + 1) % TABLE_LEN;
        }
        let number = self.shapes.len() as u8;
        self.table[place] = Some(number);
        self.shapes.push(shape);
        number
    }
}
