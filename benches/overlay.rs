//! What a save over a base costs, against the base alone:
//! `cargo bench --all-features --bench overlay`.

mod support;

use std::hint::black_box;
use std::path::Path;

use regionstore::{Database, Layer, Position, Result};
use support::{medians, nth_position, seconds, side_for};

const CHUNKS: u64 = 100_000;
const CHUNK_LEN: usize = 512;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    support::arguments();
    let folder = tempfile::tempdir()?;
    let [world, save, plain] = ["world", "save", "plain"].map(|name| folder.path().join(name));
    let db = Database::open(&world)?;
    support::load(&db, CHUNKS, CHUNK_LEN)?;
    db.seal()?;
    db.close()?;
    let open_save = || Database::open_over(&save, &Database::open_read_only(&world)?.snapshot());
    open_save()?.close()?;
    println!("an untouched save: {} bytes", open_save()?.disk_usage()?.bytes);

    // One chunk in twenty is changed, scattered, and half of the changes are sealed.
    let position = |index| nth_position(index, side_for(CHUNKS));
    for db in [open_save()?, Database::open(&plain)?] {
        let (terrain, mut chunk) = (db.layer("terrain")?, [0; CHUNK_LEN]);
        for first in [0, 20] {
            db.seal()?;
            let mut tx = db.write()?;
            for index in (first..CHUNKS).step_by(40) {
                support::fill(&mut chunk, !index);
                tx.put(&terrain, position(index), chunk)?;
            }
            tx.commit()?;
        }
        db.close()?;
    }

    let [both, over] = medians(301, |contestant| opening(&world, [&plain, &save], contestant));
    row("opening, against opening both", "µs", both * 1e6, over * 1e6);

    let mut rng = fastrand::Rng::with_seed(1);
    let mut sample = |is_changed: bool| {
        let indexes = (0..CHUNKS).filter(|index| index.is_multiple_of(20) == is_changed);
        let mut positions: Vec<Position> = indexes.map(position).collect();
        rng.shuffle(&mut positions);
        positions.truncate(20_000);
        positions
    };
    let (unchanged, changed) = (sample(false), sample(true));
    let layers = |direct: &Path| -> Result<[Layer; 2]> {
        Ok([Database::open_read_only(direct)?.layer("terrain")?, open_save()?.layer("terrain")?])
    };
    let mut buffer = Vec::new();
    let mut decode = |layer: &Layer, at| layer.read_into(at, &mut buffer).unwrap().is_some();
    let get = |layer: &Layer, at| black_box(layer.get(at).unwrap()).is_some();
    reads("a chunk of the base, decoded", &layers(&world)?, &unchanged, &mut decode);
    reads("a chunk of the base, cached", &layers(&world)?, &unchanged, get);
    reads("a chunk of the save, cached", &layers(&plain)?, &changed, get);
    Ok(())
}

/// Opens the base, and over it or beside it a database for writing.
fn opening(world: &Path, saves: [&Path; 2], contestant: usize) -> f64 {
    let mut opened = None;
    seconds(|| {
        let base = Database::open_read_only(world).unwrap();
        let save = match contestant {
            0 => Database::open(saves[0]),
            _ => Database::open_over(saves[1], &base.snapshot()),
        };
        opened = Some((base, save.unwrap()));
    })
}

fn reads(
    name: &str,
    layers: &[Layer; 2],
    positions: &[Position],
    mut read: impl FnMut(&Layer, Position) -> bool,
) {
    let [direct, over] = medians(101, |contestant| {
        let mut all = || positions.iter().for_each(|&at| assert!(read(&layers[contestant], at)));
        seconds(&mut all) * 1e9 / positions.len() as f64
    });
    row(name, "ns", direct, over);
}

fn row(name: &str, unit: &str, direct: f64, over: f64) {
    println!("{name}: {over:.0} {unit} against {direct:.0}, {:.2}×", over / direct);
}
