//! A world that looks like terrain: hills, lakes, caves and ore, in chunks of 16³ two-byte blocks.
//! As in real worlds, chunks of sky or plain rock repeat and those at the surface do not.

use regionstore::Position;

const SIDE: i32 = 16;
const SEA_LEVEL: i32 = -2;
const AIR: u16 = 0;
const STONE: u16 = 1;
const DIRT: u16 = 2;
const GRASS: u16 = 3;
const SAND: u16 = 4;
const WATER: u16 = 5;
const ORE: u16 = 6;
const FLOWER: u16 = 9;

/// Every position of the world.
pub fn positions() -> impl Iterator<Item = Position> + Clone {
    (-20..20).flat_map(|x| (-20..20).flat_map(move |z| (-4..4).map(move |y| [x, y, z])))
}

/// The chunk at `position`.
pub fn chunk([chunk_x, chunk_y, chunk_z]: Position) -> Vec<u8> {
    let mut blocks = vec![AIR; (SIDE * SIDE * SIDE) as usize];
    for column in 0..SIDE * SIDE {
        let (x, z) = (chunk_x * SIDE + column % SIDE, chunk_z * SIDE + column / SIDE);
        let height = (noise(x, z, 96, 1) * 44.0
            + noise(x, z, 24, 2) * 12.0
            + noise(x, z, 6, 3) * 2.0) as i32
            - 26;
        let cave_floor = (noise(x, z, 40, 4) * 24.0) as i32 - 44;
        let cave_height = (noise(x, z, 14, 5) * 24.0) as i32 - 16;
        for level in 0..SIDE {
            let y = chunk_y * SIDE + level;
            blocks[(level * SIDE * SIDE + column) as usize] = match height - y {
                ..0 if y <= SEA_LEVEL => WATER,
                -1 if hash([x, y, z], 6).is_multiple_of(24) => FLOWER,
                ..0 => AIR,
                0..3 if height <= SEA_LEVEL + 1 => SAND,
                0 => GRASS,
                1..4 => DIRT,
                _ if (cave_floor..cave_floor + cave_height).contains(&y) => AIR,
                _ if y > -48 && hash([x >> 1, y >> 1, z >> 1], 7).is_multiple_of(60) => {
                    ORE + (y.unsigned_abs() / 16) as u16 % 3
                }
                _ => STONE,
            };
        }
    }
    blocks.into_iter().flat_map(u16::to_le_bytes).collect()
}

fn hash(point: [i32; 3], salt: u64) -> u64 {
    point.into_iter().fold(salt, |state, coordinate| {
        let mixed = (state ^ coordinate as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        mixed ^ (mixed >> 29)
    })
}

/// Smooth values from 0 to 1 that change over about `scale` blocks.
fn noise(x: i32, z: i32, scale: i32, salt: u64) -> f32 {
    let corner = |dx: i32, dz: i32| {
        (hash([x.div_euclid(scale) + dx, 0, z.div_euclid(scale) + dz], salt) % 1024) as f32 / 1024.0
    };
    let blend = |a: f32, b: f32, along: i32| {
        let t = along.rem_euclid(scale) as f32 / scale as f32;
        a + (b - a) * t * t * (3.0 - 2.0 * t)
    };
    blend(blend(corner(0, 0), corner(1, 0), x), blend(corner(0, 1), corner(1, 1), x), z)
}
