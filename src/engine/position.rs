//! Grid positions and boxes of them.

/// A chunk's place in a layer: x, y, z. A flat world leaves y at 0.
pub type Position = [i32; 3];

/// A box of positions. Both corners are inside it, so it is never empty.
///
/// ```
/// use regionstore::Bounds;
///
/// assert_eq!(Bounds::around([0, 0, 0], 8), Bounds::new([8, 8, 8], [-8, -8, -8]));
/// let columns = Bounds::new([-8, i32::MIN, -8], [8, i32::MAX, 8]);
/// assert!(columns.contains([8, 300, 0]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bounds {
    min: Position,
    max: Position,
}

impl Bounds {
    /// Every position.
    pub const ALL: Self = Self { min: [i32::MIN; 3], max: [i32::MAX; 3] };

    /// The box between two opposite corners, given in any order.
    pub fn new(a: Position, b: Position) -> Self {
        Self {
            min: [0, 1, 2].map(|axis| a[axis].min(b[axis])),
            max: [0, 1, 2].map(|axis| a[axis].max(b[axis])),
        }
    }

    /// All within `radius` of `centre` on every axis, cut off where the grid ends.
    pub fn around(centre: Position, radius: u32) -> Self {
        Self {
            min: centre.map(|c| c.saturating_sub_unsigned(radius)),
            max: centre.map(|c| c.saturating_add_unsigned(radius)),
        }
    }

    /// The lowest corner.
    pub fn min(&self) -> Position {
        self.min
    }

    /// The highest corner.
    pub fn max(&self) -> Position {
        self.max
    }

    /// Whether `position` is inside.
    pub fn contains(&self, position: Position) -> bool {
        (0..3).all(|axis| (self.min[axis]..=self.max[axis]).contains(&position[axis]))
    }

    /// The smallest box that holds this one and `position`.
    #[must_use]
    pub fn including(&self, position: Position) -> Self {
        Self {
            min: [0, 1, 2].map(|axis| self.min[axis].min(position[axis])),
            max: [0, 1, 2].map(|axis| self.max[axis].max(position[axis])),
        }
    }
}
