//! Terrain as columns of solid, water and air: what the built-in rule reads.

use std::ops::Range;

use super::source::BoxError;

/// A world that can say what stands in each cell. A [`StepRule`](super::StepRule) bakes it.
pub trait Terrain {
    /// The column at a cell. It is also asked about the ring of cells around what is baked; an
    /// empty column there keeps steps from leaving the map.
    fn column(&self, x: i32, y: i32) -> Result<Column, BoxError>;

    /// The voxel world that it reads, whose edits a cache then follows. Whatever wraps a
    /// [`VoxelTerrain`](super::VoxelTerrain) gives that.
    #[cfg(feature = "voxel")]
    fn voxels(&self) -> Option<&super::VoxelTerrain<'_>> {
        None
    }
}

impl<T: Terrain + ?Sized> Terrain for &T {
    fn column(&self, x: i32, y: i32) -> Result<Column, BoxError> {
        (**self).column(x, y)
    }

    #[cfg(feature = "voxel")]
    fn voxels(&self) -> Option<&super::VoxelTerrain<'_>> {
        (**self).voxels()
    }
}

/// What fills a unit of height.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Matter {
    /// Can be passed through.
    Air,
    /// Can be stood on, and blocks the way.
    Solid,
    /// Can be swum on, and waded through where it is shallow.
    Water,
    /// Blocks the way, and cannot be stood on: a tree, a fence.
    Obstacle,
}

/// What stands in one cell, from height −128 to 127. All else is air, as is the default.
///
/// Ground that fills `..5` is stood on at height 5.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Column {
    pub(super) blocked: Heights,
    pub(super) solid: Heights,
    pub(super) water: Heights,
}

impl Column {
    /// This column with `heights` filled with `matter`, in place of what was there. Heights
    /// outside `-128..128` are ignored.
    #[must_use]
    pub fn with(mut self, heights: Range<i32>, matter: Matter) -> Self {
        let span = Heights::span(heights);
        self.blocked.assign(span, matches!(matter, Matter::Solid | Matter::Obstacle));
        self.solid.assign(span, matter == Matter::Solid);
        self.water.assign(span, matter == Matter::Water);
        self
    }
}

/// A set of heights: those below 0, and those from 0 up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Heights([u128; 2]);

impl Heights {
    fn span(heights: Range<i32>) -> Self {
        let from = |height: i32| u128::MAX.checked_shl(height.max(0) as u32).unwrap_or(0);
        let half = |shift| {
            from(heights.start.saturating_add(shift)) & !from(heights.end.saturating_add(shift))
        };
        Self([half(128), half(0)])
    }

    fn assign(&mut self, span: Self, member: bool) {
        for (half, span) in self.0.iter_mut().zip(span.0) {
            *half = if member { *half | span } else { *half & !span };
        }
    }

    pub fn any_in(self, heights: Range<i32>) -> bool {
        let span = Self::span(heights);
        self.0[0] & span.0[0] | self.0[1] & span.0[1] != 0
    }

    /// The heights just above each run of members, lowest first.
    pub fn tops(self) -> impl Iterator<Item = i32> {
        let [low, high] = self.0;
        let mut tops = [low << 1 & !low, (high << 1 | low >> 127) & !high];
        std::iter::from_fn(move || {
            let half = tops.iter().position(|&half| half != 0)?;
            let bit = tops[half].trailing_zeros() as i32;
            tops[half] &= tops[half] - 1;
            Some(bit + 128 * half as i32 - 128)
        })
    }
}
