//! Flies over an endless voxel world, digs and builds, quits, starts again and finds its work.
//!
//!     cargo run --release --features voxel,map --example fly [-- SETTINGS.json]
//!
//! It prints frame times for both runs, and draws the second to `target/fly.png`.

mod canvas;
mod picture;

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use regionstore::stream::Event;
use regionstore::voxel::{Block, BlockPosition, Hills, Settings, World};
use regionstore::{Database, Saver};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Work = HashMap<BlockPosition, Block>;

const SETTINGS: &str = r#"{
    "seed": 2,
    "chunk_blocks": [16, 64, 16],
    "view_radius": 6,
    "impostor_radius": 64,
    "load_budget": 256,
    "palette": ["air", "grass", "stone", "water", "sand", "snow", "brick"]
}"#;
const FRAME: Duration = Duration::from_micros(16_667);
const FRAMES: i64 = 180;
const BLOCKS_A_FRAME: i64 = 3;
const FRAMES_BETWEEN_SITES: i64 = 35;
const PICTURE: &str = "target/fly.png";

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("fly: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<()> {
    let settings = match std::env::args_os().nth(1) {
        Some(path) => Settings::from_json_file(path)?,
        None => Settings::from_json(SETTINGS)?,
    };
    let folder = tempfile::tempdir()?;
    let save = folder.path().join("world");
    println!("run   first view   frame: median      99%    worst");

    let mut work = Work::new();
    let db = Database::open(&save)?;
    let (mut world, mut saver) = (World::start(&db, &settings, Hills)?, Saver::new(&db));
    fly("cold", &mut world, |world, x| {
        dig_and_build(world, x, &mut work)?;
        world.save_into(&mut saver)?;
        Ok(saver.submit()?)
    })?;
    drop(world);
    db.close()?;

    let mut world = World::start(&Database::open(&save)?, &settings, Hills)?;
    fly("warm", &mut world, |_, _| Ok(()))?;
    for (&at, &block) in &work {
        if world.block(at)? != block {
            return Err(format!("the block at {at:?} was lost").into());
        }
    }
    println!("found all {} blocks that were dug or built", work.len());

    let start = camera(&world, 0);
    check(world.fill(&[start]))?;
    picture::draw(&world, start).save(Path::new(PICTURE))?;
    println!("drew {PICTURE}");
    Ok(())
}

/// Flies along x at 60 frames a second, with a call to `visit` now and then.
fn fly(
    name: &str,
    world: &mut World,
    mut visit: impl FnMut(&mut World, i64) -> Result<()>,
) -> Result<()> {
    let started = Instant::now();
    check(world.fill(&[camera(world, 0)]))?;
    let first_view = started.elapsed();

    let mut times = Vec::new();
    for frame in 0..FRAMES {
        let (started, x) = (Instant::now(), frame * BLOCKS_A_FRAME);
        let events = world.update(&[camera(world, x)]);
        times.push(started.elapsed());
        check(events)?; // A game would also mesh what was loaded, and free what was unloaded.
        if frame % FRAMES_BETWEEN_SITES == 0 {
            visit(world, x)?;
        }
        std::thread::sleep(FRAME.saturating_sub(started.elapsed()));
    }
    times.sort();
    let [median, high, worst] = [50, 99, 100].map(|share| times[(times.len() - 1) * share / 100]);
    println!("{name} {first_view:>12.1?} {median:>15.1?} {high:>8.1?} {worst:>8.1?}");
    Ok(())
}

/// A point in world units at the top of the world, above block `x`, 0.
fn camera(world: &World, x: i64) -> [f64; 3] {
    let settings = world.settings();
    [x as f64, settings.chunk_blocks[1].into(), 0.0].map(|at| at * f64::from(settings.block_size))
}

fn check(events: Vec<Event<regionstore::voxel::VoxelError>>) -> Result<()> {
    for event in events {
        if let Event::LoadFailed(_, error) | Event::SaveFailed(error) = event {
            return Err(error.into());
        }
    }
    Ok(())
}

/// Builds a tower to one side of the flight, and digs a stepped quarry to the other.
fn dig_and_build(world: &mut World, x: i64, work: &mut Work) -> Result<()> {
    let brick = world.palette().block("brick").unwrap_or(world.palette().under());
    let height = i64::from(world.settings().chunk_blocks[1]);
    let mut set = |world: &mut World, at: BlockPosition, block| {
        work.insert(at, block);
        world.set_block(at, block)
    };
    for (dx, dz) in (-10i64..=10).flat_map(|dx| (-10i64..=10).map(move |dz| (dx, dz))) {
        let ring = dx.abs().max(dz.abs());
        let ground = ground(world, x + dx, dz - 30)?;
        for y in (ground - (12 - ring) / 2).max(0)..ground {
            set(world, [x + dx, y, dz - 30], Block::AIR)?;
        }
        if ring <= 3 {
            let battlement = i64::from(ring == 3 && (dx + dz) % 2 == 0);
            for y in 0..(height * 3 / 4 + 2 * battlement).min(height) {
                set(world, [x + dx, y, dz + 30], brick)?;
            }
        }
    }
    Ok(())
}

/// The height of the first free block of a column.
fn ground(world: &World, x: i64, z: i64) -> Result<i64> {
    let mut y = 0;
    while !world.block([x, y, z])?.is_air() {
        y += 1;
    }
    Ok(y)
}
