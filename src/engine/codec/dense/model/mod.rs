//! What is likely in a grid: each model turns cells into questions for a coder.
//!
//! Work on a whole row is written as plain loops over 16 lanes, which the compiler turns into vector
//! instructions.

pub(super) mod blocks;
pub(super) mod heights;
pub(super) mod light;
pub(super) mod positions;
pub(super) mod tables;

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

#[inline(always)]
fn lanes<T: Copy + Default>(lane: impl Fn(usize) -> T) -> Row<T> {
    let mut row = [T::default(); 16];
    for (x, cell) in row.iter_mut().enumerate() {
        *cell = lane(x);
    }
    row
}

/// Each cell's neighbour on the left; the first has itself.
#[inline(always)]
fn lefts<T: Copy>(row: &Row<T>) -> Row<T> {
    let mut shifted = *row;
    shifted[1..].copy_from_slice(&row[..15]);
    shifted
}

/// Each cell's neighbour on the right; the last has itself.
#[inline(always)]
fn rights<T: Copy>(row: &Row<T>) -> Row<T> {
    let mut shifted = *row;
    shifted[..15].copy_from_slice(&row[1..]);
    shifted
}

/// How many cells of a row were guessed wrong, as 0 to 3.
#[inline(always)]
fn grade(misses: usize) -> u8 {
    [0, 1, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3][misses]
}
