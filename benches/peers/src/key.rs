//! The peers' key: a position's Morton code, so that neighbours lie together.

use regionstore::Position;

/// A key holds coordinates from `-REACH` to just below `REACH`.
pub const REACH: i32 = 1 << 20;

#[inline]
pub fn key(position: Position) -> u64 {
    let [x, y, z] = position.map(|coordinate| spread((coordinate + REACH) as u64));
    x | y << 1 | z << 2
}

/// Puts two zeros before each of the low 21 bits.
#[inline]
fn spread(mut bits: u64) -> u64 {
    bits = (bits | bits << 32) & 0x001F_0000_0000_FFFF;
    bits = (bits | bits << 16) & 0x001F_0000_FF00_00FF;
    bits = (bits | bits << 8) & 0x100F_00F0_0F00_F00F;
    bits = (bits | bits << 4) & 0x10C3_0C30_C30C_30C3;
    (bits | bits << 2) & 0x1249_2492_4924_9249
}

#[test]
fn every_bit_of_a_coordinate_has_its_own_place() {
    for bit in 0..21 {
        let (low, set) = (-REACH, (1 << bit) - REACH);
        assert_eq!(key([set, low, low]), 1 << (3 * bit));
        assert_eq!(key([low, set, set]), 6 << (3 * bit));
    }
}
