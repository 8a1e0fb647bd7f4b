//! What is likely in a grid: each model turns cells into questions for a coder.
//!
//! Work on a whole row is written as loops of loads, masks and stores, which the compiler turns into
//! vector instructions. It does so reliably only in a function that is not inlined.

pub(super) mod blocks;
pub(super) mod heights;
pub(super) mod light;
pub(super) mod positions;
mod recent;
pub(super) mod series;
pub(super) mod tables;
mod window;

/// 16 cells along x.
pub(super) type Row<T = u16> = [T; 16];
/// 16 rows along z.
pub(super) type Plane<T = u16> = [Row<T>; 16];
/// 16 planes, from the lowest up.
pub(super) type Cube<T = u16> = [Plane<T>; 16];

pub(super) fn cells<T>(planes: &[Plane<T>]) -> &[T] {
    planes.as_flattened().as_flattened()
}

pub(super) fn cells_mut<T>(planes: &mut [Plane<T>]) -> &mut [T] {
    planes.as_flattened_mut().as_flattened_mut()
}

/// A count of wrong guesses, as 0 to 3.
#[inline(always)]
fn grade(misses: usize) -> u8 {
    u8::from(misses > 0) + u8::from(misses > 1) + u8::from(misses > 3)
}
