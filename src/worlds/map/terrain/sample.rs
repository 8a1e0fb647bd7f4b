//! A pixel of land before it is shaded.

use crate::worlds::map::colours::Rgb;

/// Of several kinds under one pixel, the last listed shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    #[default]
    Void,
    /// A chunk that has not been read yet, in the colour of one near it.
    Rough,
    Water,
    Land,
    Unreadable,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sample {
    pub colour: Rgb,
    pub kind: Kind,
    /// That of the ground, also under water.
    pub height: f32,
}

impl Sample {
    pub const UNREADABLE: Self = Self { colour: [0; 3], kind: Kind::Unreadable, height: 0.0 };

    pub fn has_height(self) -> bool {
        matches!(self.kind, Kind::Water | Kind::Land)
    }
}

/// The mean of the square of `side` samples at `[column, row]` of such squares, in a square `grid`.
pub(super) fn mean(grid: &[Sample], side: usize, [column, row]: [usize; 2]) -> Sample {
    let width = grid.len().isqrt();
    if side == 1 {
        return grid[row * width + column];
    }
    let rows = grid.chunks(width).skip(row * side).take(side);
    let square = rows.flat_map(|samples| &samples[column * side..][..side]);
    let (mut sums, mut height, mut count, mut kind) = ([0_u32; 3], 0.0, 0, Kind::Void);
    for sample in square.filter(|sample| sample.kind != Kind::Void) {
        sums = [0, 1, 2].map(|channel| sums[channel] + u32::from(sample.colour[channel]));
        (height, count, kind) = (height + sample.height, count + 1, kind.max(sample.kind));
    }
    let count = count.max(1);
    Sample { colour: sums.map(|sum| (sum / count) as u8), kind, height: height / count as f32 }
}
