//! The built-in generator. Any change to what it makes needs a new version.

use super::noise::{Noise, ONE, lerp, mul, ramp};
use super::{Block, Generator, Terrain};

// Heights as shares of the world's.
const WATER_LINE: i64 = ONE * 20 / 100;
const LOWLAND: i64 = ONE * 30 / 100;
const RIVER_BED: i64 = ONE * 10 / 100;
const TREE_LINE: i64 = ONE * 62 / 100;
const SNOW_LINE: i64 = ONE * 72 / 100;

/// Rolling hills, mountain ridges and winding valleys, in proportion to the world's height.
///
/// The palette's second block covers the ground and its third lies beneath, bare on high slopes.
/// If the palette has blocks named `water`, `sand` or `snow`, they make lakes and rivers, their
/// shores, and the peaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hills;

impl Generator for Hills {
    fn name(&self) -> &str {
        "regionstore.hills"
    }

    fn version(&self) -> u32 {
        1
    }

    fn column(&self, terrain: &Terrain, x: i64, z: i64, column: &mut [Block]) {
        let Some(highest) = column.len().checked_sub(1) else { return };
        let blocks = |share: i64| mul(share, column.len() as i64).clamp(0, highest as i64) as usize;
        let scale = column.len().ilog2().clamp(4, 8) + 1;
        let (elevation, roughness) = elevation(Noise::new(terrain.seed()), x, z, scale);
        let (top, water_line) = (blocks(elevation), blocks(WATER_LINE));

        let (palette, extras) = (terrain.palette(), terrain.extras);
        let cover = match elevation + roughness / 4 {
            _ if top <= water_line => extras.sand.unwrap_or(palette.surface()),
            SNOW_LINE.. => extras.snow.unwrap_or(palette.surface()),
            TREE_LINE.. if extras.snow.is_some() => palette.under(),
            _ => palette.surface(),
        };
        column[..top].fill(palette.under());
        column[top] = cover;
        if let Some(water) = extras.water
            && top < water_line
        {
            column[top + 1..=water_line].fill(water);
        }
    }
}

/// The ground's height as a share of the world's, and a fine noise to fray the snow line with.
fn elevation(noise: Noise, x: i64, z: i64, scale: u32) -> (i64, i64) {
    // Bending the coordinates makes ridges and valleys wind.
    let bend = |branch| mul(noise.branch(branch).at(x, z, scale), 1 << (scale - 1));
    let (bent_x, bent_z) = (x.wrapping_add(bend(0)), z.wrapping_add(bend(1)));

    let land = noise.branch(2).octaves(x, z, scale + 3, 2);
    let hills = noise.branch(3).octaves(x, z, scale, 3);
    let roughness = noise.branch(4).at(x, z, scale - 3);
    let crest = (ONE - 2 * noise.branch(5).octaves(bent_x, bent_z, scale + 1, 2).abs()).max(0);
    let mountains = mul(mul(crest, crest) + roughness / 6, ramp(land, 0, ONE * 2 / 5));
    let ground = LOWLAND + land / 5 + hills / 4 + mountains * 9 / 20;

    let from_river = noise.branch(6).at(bent_x, bent_z, scale + 3).abs();
    (lerp(ground.min(RIVER_BED), ground, ramp(from_river, 0, ONE / 12)), roughness)
}
