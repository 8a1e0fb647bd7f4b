//! A level with the ground taken out of it, so that many cells can share it.

use super::bits::{BitReader, BitWriter};
use super::ground::Site;
use crate::steps::cell::{Level, Steps};
use crate::steps::malformed::Malformed;

/// Gives a level for any site. Arrays of two are for walking, then swimming.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Pattern {
    /// A byte for each direction, added to what the site gives.
    offsets: [u64; 2],
    masks: [u8; 2],
    /// The directions that start from the neighbour's ground.
    from_around: [u8; 2],
    /// The directions that start from the cell's own ground.
    from_own: [u8; 2],
    /// 0xFF if the level lies on the ground, else 0.
    on_ground: u8,
    /// Its height if it does not, else 0.
    height: u8,
}

const _: () = assert!(size_of::<Pattern>() == 24);

/// What a landing height is predicted from.
pub(super) const AROUND: u32 = 0;
pub(super) const OWN: u32 = 1;
pub(super) const CONSTANT: u32 = 2;

impl Pattern {
    /// The pattern that gives `level` at `site` with the fewest residuals.
    #[inline]
    pub fn of(Level { height, steps }: Level, site: Site, may_follow_ground: bool) -> Self {
        let mut pattern = Self { masks: steps.masks, ..Self::default() };
        if may_follow_ground && height as u8 == site.own {
            pattern.on_ground = 0xFF;
        } else {
            pattern.height = height as u8;
        }
        for gait in 0..2 {
            let (mask, heights) = (steps.masks[gait], u64::from_le_bytes(steps.heights[gait]));
            let lanes = lanes(mask);
            let misses = |prediction: u64| nonzero_bytes(heights ^ prediction & lanes);
            pattern.offsets[gait] = heights;
            if pattern.on_ground != 0 && heights == site.around & lanes {
                (pattern.from_around[gait], pattern.offsets[gait]) = (mask, 0);
                continue;
            }
            let constant = misses(splat(first_of(heights, mask)));
            let (around, own) = (misses(site.around), misses(splat(site.own)));
            if around < constant && around <= own {
                (pattern.from_around[gait], pattern.offsets[gait]) =
                    (mask, subtract(heights, site.around & lanes));
            } else if pattern.on_ground != 0 && constant != 0 && own <= constant + 1 {
                (pattern.from_own[gait], pattern.offsets[gait]) =
                    (mask, subtract(heights, splat(site.own) & lanes));
            }
        }
        pattern
    }

    #[inline(always)]
    pub fn at(&self, site: Site) -> Level {
        let heights = |gait: usize| {
            let base = site.around & lanes(self.from_around[gait])
                | splat(site.own) & lanes(self.from_own[gait]);
            add(base, self.offsets[gait]).to_le_bytes()
        };
        let steps = Steps { masks: self.masks, heights: [heights(0), heights(1)] };
        Level { height: (site.own & self.on_ground | self.height) as i8, steps }
    }

    #[inline]
    pub fn digest(&self) -> u64 {
        let [a, b] = self.masks;
        let ([c, d], [e, f]) = (self.from_around, self.from_own);
        let small = u64::from_le_bytes([a, b, c, d, e, f, self.on_ground, self.height]);
        small
            ^ self.offsets[0].wrapping_mul(0x2545_F491_4F6C_DD1D)
            ^ self.offsets[1].wrapping_mul(0xD6E8_FEB8_6659_FD93)
    }

    pub fn write(&self, bits: &mut BitWriter) {
        if bits.flag(self.on_ground == 0) {
            bits.byte(self.height);
        }
        for gait in 0..2 {
            let (mask, mut residuals) = (self.masks[gait], self.offsets[gait]);
            if !bits.flag(mask != 0 || residuals != 0) {
                continue;
            }
            bits.byte(mask);
            if self.from_around[gait] == mask {
                bits.write(AROUND, 2);
            } else if self.from_own[gait] == mask {
                bits.write(OWN, 2);
            } else {
                let constant = first_of(residuals, mask);
                bits.write(CONSTANT, 2);
                bits.byte(constant);
                residuals = subtract(residuals, splat(constant) & lanes(mask));
            }
            bits.residuals(residuals.to_le_bytes());
        }
    }

    #[inline(always)]
    pub fn read(bits: &mut BitReader) -> Result<Self, Malformed> {
        let mut pattern = Self::default();
        if bits.flag() {
            pattern.height = bits.byte();
        } else {
            pattern.on_ground = 0xFF;
        }
        for gait in 0..2 {
            if !bits.flag() {
                continue;
            }
            let head = bits.read(10);
            let (mask, mut offsets) = (head as u8, [0; 8]);
            match head >> 8 {
                AROUND => pattern.from_around[gait] = mask,
                OWN => pattern.from_own[gait] = mask,
                CONSTANT => offsets = (splat(bits.byte()) & lanes(mask)).to_le_bytes(),
                _ => return Err(Malformed::Invalid("prediction")),
            }
            bits.add_residuals(&mut offsets);
            (pattern.masks[gait], pattern.offsets[gait]) = (mask, u64::from_le_bytes(offsets));
        }
        Ok(pattern)
    }

    pub fn has_walk(&self) -> bool {
        self.masks[0] != 0 || self.offsets[0] != 0
    }
}

// Eight heights are worked on at once, as the bytes of a word.

const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

/// 0xFF in each byte whose bit is set in `mask`.
#[inline(always)]
pub(super) fn lanes(mask: u8) -> u64 {
    static LANES: [u64; 256] = {
        let mut table = [0; 256];
        let mut mask = 1;
        while mask < 256 {
            table[mask] = table[mask >> 1] << 8 | ((mask as u64 & 1) * 0xFF);
            mask += 1;
        }
        table
    };
    LANES[usize::from(mask)]
}

#[inline(always)]
pub(super) fn splat(byte: u8) -> u64 {
    u64::from(byte) * 0x0101_0101_0101_0101
}

#[inline(always)]
pub(super) fn add(a: u64, b: u64) -> u64 {
    ((a & !HIGH_BITS) + (b & !HIGH_BITS)) ^ (a ^ b) & HIGH_BITS
}

#[inline]
pub(super) fn subtract(a: u64, b: u64) -> u64 {
    ((a | HIGH_BITS) - (b & !HIGH_BITS)) ^ (a ^ !b) & HIGH_BITS
}

/// 1 in each byte that is not 0.
#[inline]
pub(super) fn nonzero_flags(word: u64) -> u64 {
    ((((word & !HIGH_BITS) + !HIGH_BITS) | word) & HIGH_BITS) >> 7
}

#[inline]
pub(super) fn nonzero_bytes(word: u64) -> u64 {
    nonzero_flags(word).wrapping_mul(splat(1)) >> 56
}

/// The height in the first direction that `mask` has.
#[inline]
pub(super) fn first_of(heights: u64, mask: u8) -> u8 {
    (heights >> (mask.trailing_zeros() % 8 * 8)) as u8
}
