//! The rows around the one that is being coded, with stand-ins for those outside the grid.

use super::{Plane, Row};

/// A row from index 1 on, between copies of its ends, so that neighbours to the left and right are
/// plain loads.
#[derive(Clone, Copy, Default)]
pub(super) struct Padded<T>(pub(super) [T; 18]);

impl<T: Copy> Padded<T> {
    #[inline(always)]
    fn set(&mut self, row: &Row<T>) {
        self.0[1..17].copy_from_slice(row);
        (self.0[0], self.0[17]) = (row[0], row[15]);
    }

    #[inline(always)]
    pub(super) fn row(&self) -> &Row<T> {
        let [_, row @ .., _] = &self.0;
        row
    }
}

/// Rows that were coded before the one at z.
#[derive(Clone, Copy)]
pub(super) struct Around<'a, T> {
    /// At z - 1 and z - 2 in its plane.
    pub(super) behind: &'a Padded<T>,
    pub(super) far_behind: &'a Padded<T>,
    /// At z - 1, z and z + 1 in the plane before.
    pub(super) corner: &'a Padded<T>,
    pub(super) prior: &'a Padded<T>,
    pub(super) ahead: &'a Padded<T>,
    /// 1 in the first row, + 2 if there is no plane before.
    pub(super) edge: usize,
    /// The grades of `behind`, `prior` and `ahead`, in two bits each.
    pub(super) grades: usize,
}

/// Row z is at index z + 1 of each array.
#[derive(Default)]
pub(super) struct Window<T> {
    before: [Padded<T>; 18],
    current: [Padded<T>; 18],
    has_before: bool,
    /// Of this plane's rows so far, and then of those of the plane before.
    grades: [u8; 18],
}

impl<T: Copy + Default> Window<T> {
    #[inline(always)]
    pub(super) fn after(plane: Option<&Plane<T>>) -> Self {
        let mut window = Self::default();
        if let Some(plane) = plane {
            plane.iter().enumerate().for_each(|(z, row)| window.put(z, row, 0));
            window.next_plane();
        }
        window
    }

    #[inline(always)]
    pub(super) fn around(&mut self, z: usize) -> Around<'_, T> {
        if !self.has_before {
            self.before[z..z + 3].fill(self.current[z]);
        }
        Around {
            behind: &self.current[z],
            far_behind: &self.current[z.saturating_sub(1)],
            corner: &self.before[z],
            prior: &self.before[z + 1],
            ahead: &self.before[z + 2],
            edge: usize::from(z == 0) + 2 * usize::from(!self.has_before),
            grades: (self.grades[z] + 4 * self.grades[z + 1] + 16 * self.grades[z + 2]).into(),
        }
    }

    #[inline(always)]
    pub(super) fn put(&mut self, z: usize, row: &Row<T>, grade: u8) {
        self.current[z + 1].set(row);
        self.grades[z + 1] = grade;
    }

    #[inline(always)]
    pub(super) fn next_plane(&mut self) {
        (self.current[0], self.current[17]) = (self.current[1], self.current[16]);
        (self.before, self.has_before) = (self.current, true);
    }

    /// After a plane that is the same as the one before.
    #[inline(always)]
    pub(super) fn repeat_plane(&mut self) {
        self.grades = [0; 18];
    }
}
