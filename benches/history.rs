//! What history costs, as ratios within one run:
//! `cargo bench --all-features --bench history [-- MAP SAVES]`. With a Luanti map and a file of its
//! saves it measures their size, and else the cost of many checkpoints in a generated world.

mod support;

use std::path::Path;

use fastrand::Rng;
use regionstore::{Database, Options, Position, Selection};
use support::world::{Result, World};
use support::{medians, nth_position, seconds, side_for};

const CHUNKS: u64 = 100_000;
const CHUNK_LEN: usize = 2000;
/// Play keeps to this many chunks, so that each has many versions.
const HOT_CHUNKS: u64 = 2000;
const CHECKPOINTS: u64 = 10_000;
const CHANGES: usize = 8;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    match &support::arguments()[..] {
        [] => many_checkpoints(folder.path()),
        [map, saves] => real_play(folder.path(), Path::new(map), Path::new(saves)),
        _ => Err("give a Luanti map and its saves, or nothing".into()),
    }
}

fn megabytes(folder: &Path) -> f64 {
    support::disk_bytes(folder) as f64 / 1e6
}

fn real_play(folder: &Path, map: &Path, saves: &Path) -> Result<()> {
    let (world, saves) = (World::open(Some(map))?, support::play::saves(saves)?);
    let play = |keeps: bool| -> Result<[f64; 2]> {
        let path = folder.join(keeps.to_string());
        let db = Database::open(&path)?;
        let (layer, mut tx) = (db.layer("terrain")?, db.write()?);
        world.for_each(|_, position, _, bytes| Ok(tx.put(&layer, position, bytes)?))?;
        tx.commit()?;
        for (number, save) in saves.iter().enumerate() {
            let mut tx = db.write()?;
            save.iter().try_for_each(|(position, block)| tx.put(&layer, *position, block))?;
            tx.commit()?;
            if keeps {
                db.checkpoint(number.to_string())?;
            }
        }
        let sealed = db.seal().map(|()| megabytes(&path))?;
        let compacted = db.compact().map(|()| megabytes(&path))?;
        for (number, save) in saves.iter().enumerate().filter(|_| keeps) {
            let then = db.open_checkpoint(&number.to_string())?.layer("terrain")?;
            let (position, block) = save.last().ok_or("a save is empty")?;
            assert_eq!(then.get(*position)?.as_deref(), Some(&block[..]));
        }
        Ok([sealed, compacted])
    };
    let (without, with) = (play(false)?, play(true)?);
    for (index, what) in ["sealed", "compacted"].into_iter().enumerate() {
        let (without, more) = (without[index], with[index] - without[index]);
        println!("{what}: {without:.2} MB, and {more:.2} more with {} checkpoints", saves.len());
    }
    Ok(())
}

fn hot(index: u64) -> Position {
    nth_position(index, side_for(CHUNKS))
}

/// Changes a few bytes in each of `count` chunks.
fn edit(db: &Database, count: usize, rng: &mut Rng) -> Result<()> {
    let (layer, mut tx) = (db.layer("terrain")?, db.write()?);
    for _ in 0..count {
        let position = hot(rng.u64(..HOT_CHUNKS));
        let mut chunk = tx.get(&layer, position)?.ok_or("a chunk is missing")?.to_vec();
        let start = rng.usize(..CHUNK_LEN - 16);
        rng.fill(&mut chunk[start..start + 16]);
        tx.put(&layer, position, chunk)?;
    }
    Ok(tx.commit()?)
}

fn many_checkpoints(folder: &Path) -> Result<()> {
    let paths = ["none", "many"].map(|name| folder.join(name));
    for (path, keeps) in paths.iter().zip([false, true]) {
        let (db, mut rng) = (Database::open(path)?, Rng::with_seed(1));
        support::load(&db, CHUNKS, CHUNK_LEN)?;
        for number in 0..CHECKPOINTS {
            edit(&db, CHANGES, &mut rng)?;
            if keeps {
                db.checkpoint(number.to_string())?;
            }
        }
        db.seal()?;
    }
    let [none, many] = paths.each_ref().map(|path| megabytes(path));
    println!("size: {none:.1} MB, and {:.1} more with {CHECKPOINTS} checkpoints", many - none);
    let [none, many] = medians(301, |side| {
        let mut opened = None;
        seconds(|| opened = Some(Database::open(&paths[side]).expect("opening")))
    });
    println!("opening: {:.0} µs, {:.2}x with them", none * 1e6, many / none);

    let options = Options::new().auto_seal(false);
    let dbs = [options.open(&paths[0])?, options.open(&paths[1])?];
    reads(&dbs)?;
    diffs(&dbs[1])?;
    backups(&dbs[1], &folder.join("backup"))?;
    dbs[1].seal()?;
    writes(&dbs);
    Ok(())
}

fn writes(dbs: &[Database; 2]) {
    const ROUNDS: usize = 101;
    let mut rngs = [2, 2].map(Rng::with_seed);
    let compare = |what: &str, work: &mut dyn FnMut(usize, bool)| {
        let mut bytes = [Vec::new(), Vec::new()];
        let [none, many] = medians(ROUNDS, |side| {
            work(side, false);
            let before = dbs[side].stats().bytes_written;
            let time = seconds(|| work(side, true));
            bytes[side].push((dbs[side].stats().bytes_written - before) as f64);
            time
        });
        let [few_bytes, many_bytes] = bytes.map(|bytes| support::percentile(bytes, 0.5));
        println!(
            "{what}: {:.0} µs and {few_bytes} bytes, {:.2}x and {:.2}x with them",
            none * 1e6,
            many / none,
            many_bytes / few_bytes
        );
    };
    compare("committing a chunk", &mut |side, _| {
        edit(&dbs[side], 1, &mut rngs[side]).expect("a commit");
    });
    let mut made = 0;
    compare("making a checkpoint", &mut |side, is_timed| {
        made += 1;
        match is_timed {
            true => drop(dbs[side].checkpoint(format!("new-{made}")).expect("a checkpoint")),
            false => edit(&dbs[side], 1, &mut rngs[side]).expect("a commit"),
        }
    });
}

fn reads(dbs: &[Database; 2]) -> Result<()> {
    let oldest = dbs[1].open_checkpoint("0")?.layer("terrain")?;
    let (layers, mut buffer) =
        ([dbs[0].layer("terrain")?, dbs[1].layer("terrain")?, oldest], vec![]);
    let [none, many, oldest] = medians(21, |side| {
        let mut read =
            |index: u64| layers[side].read_into(hot(index), &mut buffer).expect("a read");
        seconds(|| assert!((0..HOT_CHUNKS).all(|index| read(index).is_some()))) / HOT_CHUNKS as f64
    });
    println!(
        "an uncached read: {:.2} µs, {:.2}x with them, {:.1}x at the oldest",
        none * 1e6,
        many / none,
        oldest / none
    );
    Ok(())
}

fn diffs(db: &Database) -> Result<()> {
    for (first, apart) in [(0, 1), (CHECKPOINTS / 2, 1), (CHECKPOINTS / 2, 10), (0, 100)] {
        let [old, new] = [first, first + apart].map(|at| db.open_checkpoint(&at.to_string()));
        let (old, new, mut changes) = (old?, new?, 0);
        let [time] = medians(21, |_| {
            seconds(|| {
                changes = old
                    .diff(&new, &Selection::everything())
                    .expect("a diff")
                    .map(|change| change.expect("a change"))
                    .fold(0, |count, _| count + 1)
            })
        });
        let (last, each) = (first + apart, time * 1e6 / changes as f64);
        println!("diff of {first} and {last}: {changes} changes, {each:.0} µs each");
    }
    Ok(())
}

fn backups(db: &Database, to: &Path) -> Result<()> {
    let mut rng = Rng::with_seed(3);
    let backup = |what: &str| {
        let mut copied = 0;
        let time = seconds(|| copied = db.backup(to).expect("a backup").bytes_copied);
        println!("backup, {what}: {copied} bytes in {:.1} ms", time * 1e3);
    };
    backup("the first");
    backup("with no change");
    edit(db, CHANGES, &mut rng)?;
    db.checkpoint("before the backup")?;
    backup("after one more checkpoint");
    Ok(())
}
