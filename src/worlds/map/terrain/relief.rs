//! Lights land from the top left, so that slopes, trees and roofs stand out.

use super::sample::{Kind, Sample};
use crate::worlds::map::colours::{DAMAGED, mix};

/// How much brighter or darker the steepest slope is than level ground.
const ON_LAND: f32 = 0.42;
const UNDER_WATER: f32 = 0.10;
const STRIPE_PIXELS: usize = 4;

/// RGBA pixels for a square of samples, but for its first `margin` rows and columns, which are
/// there only as neighbours. A sample is 2 to the power of `level` blocks wide.
pub(super) fn shade(samples: &[Sample], margin: usize, level: u8) -> Vec<[u8; 4]> {
    let width = samples.len().isqrt();
    // The rise that gets half of the effect. Far slopes are gentler, so they are exaggerated.
    let half_way = 2.6 * 1.45_f32.powi(level.into());
    let pixel = |column: usize, row: usize| {
        let at = row * width + column;
        let sample = samples[at];
        let strength = match sample.kind {
            Kind::Void => return [0; 4],
            Kind::Unreadable => {
                let is_dark = (column + row - 2 * margin) / STRIPE_PIXELS % 2 == 1;
                let [red, green, blue] = mix(DAMAGED, [0; 3], if is_dark { 0.45 } else { 0.0 });
                return [red, green, blue, u8::MAX];
            }
            Kind::Rough => 0.0,
            Kind::Water => UNDER_WATER,
            Kind::Land => ON_LAND,
        };
        let neighbours = [samples[at - 1], samples[at - width]];
        let rises = neighbours.iter().filter(|it| it.has_height());
        let rise: f32 = rises.map(|it| sample.height - it.height).sum();
        let light = 1.0 + strength * rise / (rise.abs() + half_way);
        let [red, green, blue] = sample.colour.map(|channel| (f32::from(channel) * light) as u8);
        [red, green, blue, u8::MAX]
    };
    let mut pixels = Vec::with_capacity((width - margin).pow(2));
    for row in margin..width {
        pixels.extend((margin..width).map(|column| pixel(column, row)));
    }
    pixels
}
