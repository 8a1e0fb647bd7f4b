//! The colours of a map, and what each stands for.

pub(super) type Rgb = [u8; 3];

pub(super) const EMPTY: Rgb = [16, 16, 20];
pub(super) const DAMAGED: Rgb = [255, 32, 32];
/// From dark blue to yellow; it keeps its order in grey and for colour-blind eyes.
const SCALE: [Rgb; 4] = [[58, 62, 140], [36, 134, 150], [92, 196, 104], [250, 230, 60]];

/// How a chunk differs from its earlier self. Of several under one pixel, the last listed shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Difference {
    Same,
    Slight,
    Added,
    Removed,
    Changed,
}

/// The name and the colour of each [`Difference`], in its order.
pub(super) const DIFFERENCES: [(&str, Rgb); 5] = [
    ("same", [70, 72, 80]),
    ("visited", [58, 92, 170]),
    ("new", [60, 170, 130]),
    ("gone", [220, 110, 220]),
    ("changed", SCALE[3]),
];

/// The name and the colour of each length of a stay, and the milliseconds at which each next starts.
pub(super) const STAYS: [(&str, Rgb); 5] = [
    ("under 10s", DIFFERENCES[0].1),
    ("1m", SCALE[0]),
    ("10m", SCALE[1]),
    ("1h", SCALE[2]),
    ("longer", SCALE[3]),
];
const STAY_LIMITS: [u64; 4] = [10_000, 60_000, 600_000, 3_600_000];
/// How much of the land each [`Difference`] covers.
const VEILS: [f64; 5] = [0.45, 0.45, 0.45, 0.8, 0.6];

/// How the number in a cell becomes a colour.
#[derive(Clone, Copy)]
pub(super) enum Palette {
    /// From blue at the first number to yellow at the second.
    Scale([u64; 2]),
    /// The number is a [`Difference`].
    Differences,
    /// The number is the milliseconds that players have stayed.
    #[cfg_attr(not(feature = "land"), allow(dead_code))]
    Stays,
    /// There are no numbers, only the land.
    #[cfg_attr(not(feature = "land"), allow(dead_code))]
    Land,
}

impl Palette {
    pub fn colour(self, value: u64) -> Rgb {
        match self {
            Self::Differences => DIFFERENCES[value as usize].1,
            Self::Stays => STAYS[STAY_LIMITS.partition_point(|limit| *limit <= value)].1,
            Self::Land => EMPTY,
            Self::Scale([low, high]) if low == high => along_scale(1.0 / 3.0),
            Self::Scale([low, high]) => {
                along_scale((value.clamp(low, high) - low) as f64 / (high - low) as f64)
            }
        }
    }
}

/// Land as it shows under a [`Difference`]. A change has a rim, so that it shows on sand too.
pub(super) fn veiled(land: Rgb, difference: u64, is_rim: bool) -> Rgb {
    let is_solid = is_rim && difference == Difference::Changed as u64;
    let index = difference as usize;
    mix(land, DIFFERENCES[index].1, if is_solid { 1.0 } else { VEILS[index] })
}

/// The colour at `share` of the way from blue to yellow.
pub(super) fn along_scale(share: f64) -> Rgb {
    let along = share * (SCALE.len() - 1) as f64;
    let stop = (along as usize).min(SCALE.len() - 2);
    mix(SCALE[stop], SCALE[stop + 1], along - stop as f64)
}

pub(super) fn mix(from: Rgb, to: Rgb, share: f64) -> Rgb {
    let [from, to] = [from, to].map(|colour| colour.map(f64::from));
    [0, 1, 2].map(|channel| (from[channel] + share * (to[channel] - from[channel]) + 0.5) as u8)
}
