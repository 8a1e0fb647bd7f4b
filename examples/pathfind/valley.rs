//! The scene: a river between wooded hills, with one bridge.

use regionstore::Database;
use regionstore::steps::{Area, Mover};
use regionstore::voxel::{Block, Generator, Settings, Terrain, World};

use crate::{Place, Result};

pub const MAP: Area = Area::new([0, 0], [255, 159]);
const PALETTE: [&str; 6] = ["air", "grass", "sand", "water", "tree", "plank"];
const RIVER_LEVEL: i32 = 8;
/// Leaves two blocks of headroom under the planks.
pub const DECK: i32 = RIVER_LEVEL + 3;

pub fn open(db: &Database) -> Result<World> {
    Ok(World::start(
        db,
        &Settings { palette: PALETTE.map(String::from).into(), ..Settings::default() },
        Valley,
    )?)
}

pub fn build_bridge(db: &Database) -> Result<()> {
    let (mut world, mut saver) = (open(db)?, regionstore::Saver::new(db));
    let plank = world.palette().block("plank").ok_or("no planks")?;
    for (x, y) in (0..256).flat_map(|x| (60..65).map(move |y| (x, y))) {
        if from_river(x, y) < 20.0 && ground(x, y) < DECK {
            world.set_block([x, DECK - 1, y].map(i64::from), plank)?;
        }
    }
    world.save_into(&mut saver)?;
    Ok(saver.flush()?)
}

/// Each trip's name, mover, start and goal.
pub fn trips() -> [(&'static str, Mover, Place, Place); 3] {
    let swimmer = Mover::CREATURE.walks(false).swims(true);
    let on_land = |x, y| [x, y, ground(x, y)];
    let by_river = |offset: i32, y| [river(y) as i32 + offset, y, RIVER_LEVEL];
    [
        ("walking over the bridge", Mover::PLAYER, on_land(12, 140), on_land(240, 120)),
        ("walking under it", Mover::PLAYER, by_river(11, 30), by_river(11, 100)),
        ("swimming under it", swimmer, by_river(0, 4), by_river(0, 155)),
    ]
}

/// The x of the river's middle.
fn river(y: i32) -> f64 {
    128.0 + 22.0 * (f64::from(y - 62) / 24.0).cos()
}

fn from_river(x: i32, y: i32) -> f64 {
    (f64::from(x) - river(y)).abs()
}

fn ground(x: i32, y: i32) -> i32 {
    let (distance, x, y) = (from_river(x, y), f64::from(x), f64::from(y));
    let hills = 3.0 + 3.0 * (x / 13.0 + (y / 17.0).sin()).sin() * (y / 11.0).cos();
    let (bed, bank) = ((distance - 9.0).clamp(-5.0, 0.0), (distance - 14.0).clamp(0.0, 3.0));
    RIVER_LEVEL + (bed + bank + hills * ((distance - 20.0) / 20.0).clamp(0.0, 1.0)).floor() as i32
}

fn has_tree(x: i32, y: i32) -> bool {
    let woods = (f64::from(x) / 19.0).sin() * (f64::from(y) / 14.0 + 1.0).sin();
    let roll = fastrand::Rng::with_seed((x as u64) << 32 ^ y as u64).f64();
    from_river(x, y) > 22.0 && roll < woods * 0.4
}

struct Valley;

impl Generator for Valley {
    fn name(&self) -> &str {
        "valley"
    }

    fn version(&self) -> u32 {
        1
    }

    fn column(&self, _: &Terrain, x: i64, z: i64, column: &mut [Block]) {
        let [grass, sand, water, tree] = [1, 2, 3, 4].map(Block::new);
        let top = ground(x as i32, z as i32) as usize;
        column[..RIVER_LEVEL as usize].fill(water);
        column[..top].fill(if top > RIVER_LEVEL as usize { grass } else { sand });
        if has_tree(x as i32, z as i32) {
            column[top..top + 5].fill(tree);
        }
    }
}
