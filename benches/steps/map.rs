//! A generated map with about the mix of ModernUO's largest: open sea and level plains, hills
//! and woods, shelves along the coast, and houses.

use regionstore::steps::{Area, BoxError, Column, Matter, StepRule, StepSource, Terrain};

pub const CHUNKS: [i32; 2] = [448, 256];
pub const AREA: Area = Area::new([0, 0], [CHUNKS[0] * 16 - 1, CHUNKS[1] * 16 - 1]);
const SEA_LEVEL: i32 = -5;

pub fn source() -> impl StepSource + Sync {
    StepRule::new().step_height(2).max_drop(2).headroom(8).wading_depth(14).over(Continents)
}

struct Continents;

impl Terrain for Continents {
    fn column(&self, x: i32, y: i32) -> Result<Column, BoxError> {
        let land = noise(1, x, y, 9) + noise(2, x, y, 7) * 0.3 + noise(3, x, y, 4) * 0.03 - 0.765;
        let ground = |height| Column::default().with(-128..height, Matter::Solid);
        if land < 0.0 {
            let bed = if land < -0.029 { -40 } else { -17 + (noise(4, x, y, 3) * 6.0) as i32 };
            return Ok(ground(bed).with(bed..SEA_LEVEL, Matter::Water));
        }

        let relief = ((noise(5, x, y, 8) - 0.27) * 5.0).min(land * 25.0).clamp(0.0, 1.0);
        let hills = noise(6, x, y, 5) * 13.0 + noise(7, x, y, 3) * 2.0;
        let height = (relief * hills) as i32;
        let column = ground(height);

        let (lot_x, lot_y) = (x >> 4, y >> 4);
        if land > 0.05 && hash(8, lot_x, lot_y) < 0.075 {
            let (width, depth) = (
                6 + (hash(9, lot_x, lot_y) * 7.0) as i32,
                6 + (hash(10, lot_x, lot_y) * 7.0) as i32,
            );
            let (x, y) = ((x & 15) - 2, (y & 15) - 2);
            if (0..width).contains(&x) && (0..depth).contains(&y) {
                let is_wall =
                    (x == 0 || y == 0 || x == width - 1 || y == depth - 1) && (x, y) != (3, 0);
                let house = column.with(38..40, Matter::Solid).with(58..60, Matter::Solid);
                return Ok(if is_wall { column.with(height..60, Matter::Obstacle) } else { house });
            }
        }
        let is_tree = hash(11, x, y) < relief * (noise(12, x, y, 6) - 0.35) * 0.08;
        Ok(if is_tree { column.with(height..height + 20, Matter::Obstacle) } else { column })
    }
}

/// From 0 to 1.
pub fn hash(seed: u64, x: i32, y: i32) -> f32 {
    let mixed = ((x as u32 as u64) << 32 | y as u32 as u64)
        .wrapping_add(seed << 24)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 40) as f32 / (1 << 24) as f32
}

/// From 0 to 1, smooth over `1 << scale` cells.
pub fn noise(seed: u64, x: i32, y: i32, scale: u32) -> f32 {
    let weight = |c: i32| {
        let t = (c & ((1 << scale) - 1)) as f32 / (1 << scale) as f32;
        t * t * (3.0 - 2.0 * t)
    };
    let mix = |a: f32, b: f32, t: f32| a + (b - a) * t;
    let row = |dy| {
        mix(
            hash(seed, x >> scale, (y >> scale) + dy),
            hash(seed, (x >> scale) + 1, (y >> scale) + dy),
            weight(x),
        )
    };
    mix(row(0), row(1), weight(y))
}
