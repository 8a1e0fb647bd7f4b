//! Which of a cell's steps one mover may take. The masks of a `.swb` hold no rule for corners, so
//! the pathfinder applies it.

use super::cell::{Direction, Steps};

/// Who takes a step, under ModernUO's rule for diagonals.
///
/// ```
/// use regionstore::steps::{Direction, Mover, Steps};
///
/// // There is a wall to the east.
/// let steps = Steps::NONE.with_walk(Direction::North, 0).with_walk(Direction::NorthEast, 0);
/// assert_eq!(Mover::CREATURE.step(&steps, Direction::NorthEast), Some(0));
/// assert_eq!(Mover::PLAYER.step(&steps, Direction::NorthEast), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Mover {
    walks: bool,
    swims: bool,
    needs_both_sides: bool,
}

impl Mover {
    /// A walker whose diagonal step needs both of the straight steps beside it.
    pub const PLAYER: Self = Self { walks: true, swims: false, needs_both_sides: true };
    /// A walker whose diagonal step needs one of the two.
    pub const CREATURE: Self = Self { needs_both_sides: false, ..Self::PLAYER };

    /// Whether it can walk.
    pub const fn walks(self, walks: bool) -> Self {
        Self { walks, ..self }
    }

    /// Whether it can swim. For one that does both, a step of either kind opens a corner.
    pub const fn swims(self, swims: bool) -> Self {
        Self { swims, ..self }
    }

    /// A bit for each direction in which it can step.
    #[inline]
    pub fn mask(self, steps: &Steps) -> u8 {
        const STRAIGHT: u8 = 0b0101_0101;
        let walking = if self.walks { steps.walk_mask() } else { 0 };
        let open = walking | if self.swims { steps.wet_mask() } else { 0 };
        let (before, after) = (open.rotate_left(1), open.rotate_right(1));
        open & (STRAIGHT | if self.needs_both_sides { before & after } else { before | after })
    }

    /// The height where it lands, if it can take the step. It walks where it could also swim.
    #[inline]
    pub fn step(self, steps: &Steps, direction: Direction) -> Option<i8> {
        let walked = steps.walk(direction).filter(|_| self.walks);
        walked.or(steps.swim(direction)).filter(|_| self.mask(steps) >> direction as u8 & 1 == 1)
    }
}
