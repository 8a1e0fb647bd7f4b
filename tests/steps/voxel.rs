//! Baking the voxel world.

use std::collections::HashSet;

use regionstore::Database;
use regionstore::steps::{
    Answer, Area, Direction, Matter, StepCache, StepRule, StepSource, VoxelTerrain,
};
use regionstore::voxel::{Block, Hills, Settings, World};

use crate::rule::ByBlocks;
use crate::support::{NO_CHUNK, copy_of};

const STONE: Block = Block::new(2);
const WATER: Block = Block::new(3);

fn open(db: &Database, chunk_blocks: [u32; 3]) -> (World, StepCache) {
    let settings = Settings {
        palette: ["air", "grass", "stone", "water"].map(String::from).into(),
        chunk_blocks,
        ..Settings::default()
    };
    let world = World::start(db, &settings, Hills).unwrap();
    let fingerprint = StepRule::new().fingerprint(VoxelTerrain::new(&world).fingerprint());
    (world, StepCache::open(db, "steps", Area::ALL, fingerprint).unwrap())
}

#[test]
fn cached_answers_equal_a_probe_of_the_blocks_for_every_cell() {
    let db = Database::in_memory().unwrap();
    let (mut world, cache) = open(&db, [10, 24, 7]);
    let mut fill =
        |[west, east]: [i64; 2], [north, south]: [i64; 2], heights: std::ops::Range<i64>, block| {
            for (x, z) in (west..=east).flat_map(|x| (north..=south).map(move |z| (x, z))) {
                heights.clone().for_each(|y| _ = world.set_block([x, y, z], block).unwrap());
            }
        };
    // A canal with a shallow edge, under a bridge that goes on as a floor above the land.
    fill([-4, 4], [-10, 10], 0..24, Block::AIR);
    fill([-4, 4], [-10, 10], 0..5, WATER);
    fill([-4, -4], [-10, 10], 0..4, STONE);
    fill([-12, 12], [-1, 1], 22..23, STONE);
    save(&db, &mut world);
    let area = Area::new([-16, -16], [15, 15]);
    cache.bake(area, &StepRule::new().over(VoxelTerrain::new(&world))).unwrap();
    drop((world, cache));

    let (world, mut cache) = open(&db, [10, 24, 7]);
    let matter = |x: i32, z: i32, y: i32| match world.block([x, y, z].map(i64::from)).unwrap() {
        Block::AIR => Matter::Air,
        WATER => Matter::Water,
        _ => Matter::Solid,
    };
    let reference = ByBlocks { world: matter, up: 1, down: 1, headroom: 2, wading: 1, cut: false };
    let mut kinds = HashSet::new();
    for (x, y) in (-16..16).flat_map(|x| (-16..16).map(move |y| (x, y))) {
        kinds.extend(
            reference
                .check(x, y, 0..24, |z| cache.query(x, y, z))
                .iter()
                .map(std::mem::discriminant),
        );
    }
    assert_eq!(kinds.len(), 3, "main, swim layer and strata all occur");
}

#[test]
fn unsaved_edit_shows_in_the_neighbouring_chunk_and_is_not_stored() {
    let db = Database::in_memory().unwrap();
    let (mut world, mut cache) = open(&db, [16, 24, 16]);
    let east = |world: &World, cache: &mut StepCache| {
        let answer =
            cache.query_or_bake(15, 3, 24, &StepRule::new().over(VoxelTerrain::new(world)));
        answer.unwrap().steps().unwrap().walk(Direction::East)
    };
    world.set_block([15, 23, 3], STONE).unwrap();
    save(&db, &mut world);
    assert_eq!(east(&world, &mut cache), None);

    world.set_block([16, 23, 3], STONE).unwrap();
    cache.invalidate(Area::cell(16, 3)).unwrap();
    assert_eq!(east(&world, &mut cache), Some(24));
    assert_eq!(open(&copy_of(&db), [16, 24, 16]).1.query(15, 3, 24), NO_CHUNK);
    save(&db, &mut world);
    cache.flush().unwrap();
    let (_world, mut cache) = open(&copy_of(&db), [16, 24, 16]);
    assert!(matches!(cache.query(15, 3, 24), Answer::Stratum(_)));
}

#[test]
fn answers_follow_edits_undos_and_crashes_that_nobody_has_announced() {
    let (area, rule) = (Area::new([10, -3], [20, 3]), StepRule::new());
    let mut rng = fastrand::Rng::with_seed(5);
    let mut db = Database::in_memory().unwrap();
    let (mut world, mut cache) = open(&db, [10, 24, 7]);
    let (mut earlier, mut known) = (db.snapshot(), 0);
    let everywhere = regionstore::Bounds::around([0; 3], 4);
    for step in 0..150 {
        match rng.u32(..12) {
            0 => save(&db, &mut world),
            1 => world.discard(everywhere).unwrap(),
            2 => _ = world.restore(&earlier, everywhere).unwrap(),
            3 => {
                save(&db, &mut world);
                let edits = regionstore::Selection::area(everywhere).in_layers(["voxel/edits"]);
                db.restore(&earlier, &edits).unwrap();
                world.fill(&[[0.0; 3]; 0]);
            }
            4 => {
                db = copy_of(&db);
                (world, cache) = open(&db, [10, 24, 7]);
                earlier = db.snapshot();
            }
            5 => _ = cache.bake(area, &rule.over(VoxelTerrain::new(&world))).unwrap(),
            6 => world = open(&db, [10, 24, 7]).0,
            _ => {
                let at = [rng.i64(14..18), 23, rng.i64(-2..2)];
                world.set_block(at, [STONE, Block::AIR][rng.usize(..2)]).unwrap();
            }
        }
        let source = rule.over(VoxelTerrain::new(&world));
        for (x, y) in (14..18).flat_map(|x| (-2..2).map(move |y| (x, y))) {
            let right = source.cell(x, y).unwrap().query(24);
            let answer = cache.query(x, y, 24);
            assert!(answer == right || answer == NO_CHUNK, "step {step}, cell {x} {y}");
            known += u32::from(answer == right);
            if step % 2 == 0 {
                assert_eq!(cache.query_or_bake(x, y, 24, &source).unwrap(), right, "step {step}");
            }
        }
    }
    assert!(known > 1000, "only {known} answers came from the cache");
}

#[test]
fn edit_costs_only_the_bakes_that_it_reaches_and_they_outlive_a_restart() {
    let db = Database::in_memory().unwrap();
    let (mut world, cache) = open(&db, [32, 24, 32]);
    let area = Area::new([0, 0], [31, 31]);
    let bake = |world: &World, cache: &StepCache| {
        cache.bake(area, &StepRule::new().over(VoxelTerrain::new(world))).unwrap()
    };
    assert_eq!(bake(&world, &cache), 4);
    world.set_block([15, 23, 3], STONE).unwrap();
    assert_eq!(bake(&world, &cache), 2);
    save(&db, &mut world);
    let (world, mut cache) = open(&copy_of(&db), [32, 24, 32]);
    assert!(cache.query(15, 3, 24).steps().is_some());
    assert_eq!(bake(&world, &cache), 0);
}

#[test]
fn tall_world_is_shifted_and_a_taller_one_is_refused() {
    let (mut world, _) = open(&Database::in_memory().unwrap(), [4, 255, 4]);
    (0..2).for_each(|x| _ = world.set_block([x, 254, 0], STONE).unwrap());
    let terrain = VoxelTerrain::new(&world);
    assert_eq!(terrain.height_of(255), 127);
    let steps = StepRule::new().over(&terrain).cell(0, 0).unwrap().query(127).steps().unwrap();
    assert_eq!(steps.walk(Direction::East), Some(127));

    let (world, _) = open(&Database::in_memory().unwrap(), [4, 256, 4]);
    let error = StepRule::new().over(VoxelTerrain::new(&world)).cell(0, 0).unwrap_err();
    assert!(error.to_string().contains("256 blocks tall"));
}

#[test]
fn matter_of_a_block_changes_the_steps_and_the_fingerprint() {
    let (mut world, _) = open(&Database::in_memory().unwrap(), [16, 24, 16]);
    world.set_block([0, 23, 0], STONE).unwrap();
    let (solid, fence) =
        (VoxelTerrain::new(&world), VoxelTerrain::new(&world).with_matter(STONE, Matter::Obstacle));
    assert_ne!(solid.fingerprint(), fence.fingerprint());
    let stands =
        |terrain| StepRule::new().over(terrain).cell(0, 0).unwrap().query(24).steps().is_some();
    assert_eq!([stands(solid), stands(fence)], [true, false]);
}

fn save(db: &Database, world: &mut World) {
    let mut saver = regionstore::Saver::new(db);
    world.save_into(&mut saver).unwrap();
    saver.flush().unwrap();
}
