//! Finds paths over and under a bridge: with no cache, with a cold one, and with a baked one.
//!
//!     cargo run --release --all-features --example pathfind
//!
//! It prints the times of the three starts, and draws the paths to `target/pathfind.png`.

mod picture;
mod valley;

use std::path::Path;
use std::time::Instant;

use pathfinding::prelude::astar;
use regionstore::Database;
use regionstore::steps::{
    Area, Direction, Mover, StepCache, StepRule, StepSource, Steps, VoxelTerrain,
};
use regionstore::voxel::World;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
/// A cell's x and y, and a height in it.
type Place = [i32; 3];

const PICTURE: &str = "target/pathfind.png";

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let save = folder.path().join("world");
    valley::build_bridge(&Database::open(&save)?)?;

    println!("start       three searches   chunks baked   hits   misses");
    let probed = search_after_start("no cache", &save, false)?;
    let cold = search_after_start("cold", &save, true)?;
    bake(&save)?;
    let warm = search_after_start("warm", &save, true)?;
    assert!(probed == cold && probed == warm, "the cache changed a path");

    for ((name, ..), path) in valley::trips().iter().zip(&warm) {
        println!("{name}: {} steps", path.len() - 1);
    }
    picture::draw(&valley::open(&Database::open(&save)?)?, &warm, Path::new(PICTURE))?;
    println!("drew {PICTURE}");
    Ok(())
}

fn open_cache(db: &Database, world: &World) -> Result<StepCache> {
    let fingerprint = StepRule::new().fingerprint(VoxelTerrain::new(world).fingerprint());
    Ok(StepCache::open(db, "steps", valley::MAP, fingerprint)?)
}

fn bake(save: &Path) -> Result<()> {
    let db = Database::open(save)?;
    let world = valley::open(&db)?;
    let (source, start) = (StepRule::new().over(VoxelTerrain::new(&world)), Instant::now());
    let baked = open_cache(&db, &world)?.bake(Area::ALL, &source)?;
    println!("(baked the other {baked} chunks in {:.1?})", start.elapsed());
    Ok(())
}

/// Opens the save as a restarted game would, and finds every trip's path.
fn search_after_start(name: &str, save: &Path, cached: bool) -> Result<Vec<Vec<Place>>> {
    let db = Database::open(save)?;
    let world = valley::open(&db)?;
    let source = StepRule::new().over(VoxelTerrain::new(&world));

    let start = Instant::now();
    let mut cache = open_cache(&db, &world)?;
    let mut steps_from = |[x, y, height]: Place| {
        if cached && let Some(steps) = cache.query_or_bake(x, y, height, &source)?.steps() {
            return Ok(steps);
        }
        // The slow path, which also takes every query that falls through.
        Ok(source.cell(x, y)?.query(height).steps().unwrap_or(Steps::NONE))
    };
    let paths =
        valley::trips().map(|(_, mover, from, to)| search(mover, from, to, &mut steps_from));

    let (time, stats) = (start.elapsed(), cache.stats());
    println!("{name:<10}{time:>16.1?}{:>15}{:>7}{:>9}", stats.baked, stats.hits, stats.misses);
    paths.into_iter().collect()
}

fn search(
    mover: Mover,
    from: Place,
    to: Place,
    mut steps_from: impl FnMut(Place) -> Result<Steps>,
) -> Result<Vec<Place>> {
    let mut failure = None;
    let successors = |&[x, y, height]: &Place| {
        let steps =
            steps_from([x, y, height]).map_err(|error| failure = Some(error)).unwrap_or_default();
        Direction::ALL.into_iter().filter_map(move |way| {
            // The masks of an imported `.swb` allow diagonals that cut corners; the mover does not.
            let height = mover.step(&steps, way)?;
            let next = [x + way.offset()[0], y + way.offset()[1], height.into()];
            valley::MAP
                .contains(next[0], next[1])
                .then_some((next, if way.is_diagonal() { 14 } else { 10 }))
        })
    };
    let estimate = |&[x, y, _]: &Place| {
        let (across, along) = (x.abs_diff(to[0]), y.abs_diff(to[1]));
        10 * across.max(along) + 4 * across.min(along)
    };
    let found = astar(&from, successors, estimate, |&place| place == to);
    failure.map_or_else(|| Ok(found.ok_or("there is no path")?.0), Err)
}
