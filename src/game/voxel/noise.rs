//! Gradient noise in integers alone, so that it is the same on every platform and as fine a
//! trillion blocks out as at the origin. Stored worlds depend on every bit of it.

/// Fixed-point 1.
pub(super) const ONE: i64 = 1 << BITS;
const BITS: u32 = 16;

/// Sixteen directions of length 256, none along an axis, where the lattice would show.
#[rustfmt::skip]
const GRADIENTS: [[i64; 2]; 16] = [
    [251, 50], [213, 142], [142, 213], [50, 251],
    [-50, 251], [-142, 213], [-213, 142], [-251, 50],
    [-251, -50], [-213, -142], [-142, -213], [-50, -251],
    [50, -251], [142, -213], [213, -142], [251, -50],
];

pub(super) fn mul(a: i64, b: i64) -> i64 {
    (a * b) >> BITS
}

pub(super) fn lerp(from: i64, to: i64, share: i64) -> i64 {
    from + mul(to - from, share)
}

/// Rises smoothly from 0 at `low` to [`ONE`] at `high`.
pub(super) fn ramp(value: i64, low: i64, high: i64) -> i64 {
    ease(((value - low) * ONE / (high - low)).clamp(0, ONE))
}

fn ease(t: i64) -> i64 {
    mul(mul(t, t), 3 * ONE - 2 * t)
}

fn scramble(bits: u64) -> u64 {
    let bits = (bits ^ (bits >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    (bits ^ (bits >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// One endless field of smooth values, within about ±0.7 of [`ONE`].
#[derive(Clone, Copy)]
pub(super) struct Noise(u64);

impl Noise {
    pub fn new(seed: u64) -> Self {
        Self(scramble(seed))
    }

    /// Another field, unrelated to this one and to those of other `branch`es.
    pub fn branch(self, branch: u64) -> Self {
        Self(scramble(self.0 ^ (branch + 1)))
    }

    /// The value at a block, on a lattice of `1 << scale` blocks. `scale` is at most 16.
    pub fn at(self, x: i64, z: i64, scale: u32) -> i64 {
        // Each field has a lattice of its own, or all would be zero at the same points.
        let x = x.wrapping_add((self.0 >> 48) as i64);
        let z = z.wrapping_add((self.0 >> 32 & 0xffff) as i64);
        let [within_x, within_z] = [x, z].map(|c| (c & ((1 << scale) - 1)) << (BITS - scale));
        let corner = |dx: i64, dz: i64| {
            let cell_x = ((x >> scale).wrapping_add(dx) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let cell_z = ((z >> scale).wrapping_add(dz) as u64).wrapping_mul(0xc2b2_ae3d_27d4_eb4f);
            let hash = scramble(self.0.wrapping_add(cell_x).wrapping_add(cell_z));
            let [along_x, along_z] = GRADIENTS[(hash >> 60) as usize];
            (along_x * (within_x - dx * ONE) + along_z * (within_z - dz * ONE)) >> 8
        };
        let row = |dz| lerp(corner(0, dz), corner(1, dz), ease(within_x));
        lerp(row(0), row(1), ease(within_z))
    }

    /// The sum of `count` fields, each half as wide and half as strong as the last.
    pub fn octaves(self, x: i64, z: i64, scale: u32, count: u32) -> i64 {
        (0..count).map(|octave| self.branch(octave.into()).at(x, z, scale - octave) >> octave).sum()
    }
}
