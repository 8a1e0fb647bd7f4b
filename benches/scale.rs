//! A folder's figures under growth and endless rewriting, as ratios within one run:
//! `cargo bench --all-features --bench scale [-- growth | values | rewriting | sealing]`.

mod support;

use std::alloc::System;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use regionstore::{Database, Options, Position, Result};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use support::{disk_bytes, medians, nth_position, percentile, seconds, side_for};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const MIB: f64 = (1 << 20) as f64;

type Part = fn(&Path) -> Result<()>;

fn main() -> Result<()> {
    let wanted = support::arguments();
    let parts: [(&str, Part); 4] =
        [("growth", growth), ("values", values), ("rewriting", rewriting), ("sealing", sealing)];
    for (_, part) in parts
        .into_iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        part(tempfile::tempdir().expect("a temporary folder").path())?;
    }
    Ok(())
}

/// The highest that `gauge` reads while `work` runs.
fn peak_of<T>(gauge: impl Fn() -> u64 + Sync, work: impl FnOnce() -> T) -> (u64, T) {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let pause = |_: &u64| std::thread::sleep(Duration::from_millis(5));
            std::iter::repeat_with(&gauge).inspect(pause).take_while(|_| !done.load(Relaxed)).max()
        });
        let result = work();
        done.store(true, Relaxed);
        (watcher.join().expect("the watcher").unwrap_or(0), result)
    })
}

/// Bytes that malloc has handed out, zstd's included, where the system says; else Rust's alone.
fn heap() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let anonymous = status.lines().find_map(|line| {
        line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok()
    });
    let stats = ALLOCATOR.stats();
    anonymous.map_or(stats.bytes_allocated.saturating_sub(stats.bytes_deallocated) as u64, |kib| {
        kib << 10
    })
}

fn commit(
    db: &Database,
    positions: impl Iterator<Item = Position>,
    chunk_len: usize,
    rng: &mut Rng,
) -> Result<()> {
    let (layer, mut tx, mut chunk) = (db.layer("terrain")?, db.write()?, vec![0; chunk_len]);
    for position in positions {
        support::fill(&mut chunk, rng.u64(..));
        tx.put(&layer, position, &chunk)?;
    }
    tx.commit()
}

fn growth(folder: &Path) -> Result<()> {
    const SIZES: [u64; 2] = [100_000, 10_000_000];
    let paths = SIZES.map(|chunks| folder.join(chunks.to_string()));
    let mut per_chunk = [0.0; 2];
    for (size, chunks) in SIZES.into_iter().enumerate() {
        let db = Database::open(&paths[size])?;
        let (peak, time) = peak_of(heap, || {
            seconds(|| support::load(&db, chunks, 200).and_then(|()| db.seal()).expect("loading"))
        });
        per_chunk[size] = time / chunks as f64;
        println!(
            "{chunks} chunks loaded and sealed: {:.2} µs each, heap at most {:.0} MiB",
            per_chunk[size] * 1e6,
            peak as f64 / MIB
        );
    }
    println!("loading, per chunk: {:.2}x", per_chunk[1] / per_chunk[0]);
    let [small, large] = medians(301, |size| {
        let mut opened = None;
        seconds(|| opened = Some(Database::open(&paths[size]).expect("opening")))
    });
    println!("open: {:.1} µs, {:.2}x", small * 1e6, large / small);

    let (dbs, mut rng) =
        ([Database::open(&paths[0])?, Database::open(&paths[1])?], Rng::with_seed(1));
    for (what, scattered) in [("neighbouring", false), ("scattered", true)] {
        let [small, large] = medians(101, |size| {
            let first = rng.u64(..SIZES[size] - 64);
            let indexes =
                (0..64).map(|step| if scattered { rng.u64(..SIZES[size]) } else { first + step });
            let positions: Vec<_> =
                indexes.map(|index| nth_position(index, side_for(SIZES[size]))).collect();
            seconds(|| commit(&dbs[size], positions.into_iter(), 200, &mut rng).expect("a commit"))
        });
        println!("commit of 64 {what} chunks: {:.0} µs, {:.2}x", small * 1e6, large / small);
    }
    let before = dbs[1].stats().syncs;
    commit(
        &dbs[1],
        (0..64).map(|region| [region % 8 * 128 - 400, 0, region / 8 * 128 - 400]),
        200,
        &mut rng,
    )?;
    println!("syncs for 64 chunks in 64 regions: {}", dbs[1].stats().syncs - before);
    Ok(())
}

fn values(folder: &Path) -> Result<()> {
    const COUNTS: [u64; 2] = [1000, 1_000_000];
    let name = |index: u64| format!("players/{:016x}", Rng::with_seed(index).u64(..));
    let (paths, mut value) = (COUNTS.map(|count| folder.join(count.to_string())), [0; 200]);
    for (path, count) in paths.iter().zip(COUNTS) {
        let db = Database::open(path)?;
        support::load(&db, 1000, 200)?;
        let mut tx = db.write()?;
        for index in 0..count {
            support::fill(&mut value, index);
            tx.put_value(&name(index), value)?;
        }
        tx.commit().and_then(|()| db.seal())?;
    }
    let [few, many] = medians(301, |size| {
        let mut opened = None;
        seconds(|| opened = Some(Database::open(&paths[size]).expect("opening")))
    });
    println!("open: {:.1} µs with 1,000 values, {:.2}x with a million", few * 1e6, many / few);
    let (dbs, mut rng) =
        ([Database::open(&paths[0])?, Database::open(&paths[1])?], Rng::with_seed(1));
    let [few, many] = medians(301, |size| {
        let name = name(rng.u64(..COUNTS[size]));
        seconds(|| {
            let mut tx = dbs[size].write().expect("a transaction");
            let old = tx.get_value(&name).expect("a read").expect("the value");
            tx.put_value(&name, &old[1..]).and_then(|()| tx.commit()).expect("a commit");
        })
    });
    println!(
        "reading and committing a value: {:.1} µs with 1,000 values, {:.2}x with a million",
        few * 1e6,
        many / few
    );
    Ok(())
}

fn rewriting(folder: &Path) -> Result<()> {
    const CHUNKS: u64 = 100_000;
    const CHUNK_LEN: usize = 3000;

    let position = |index: u64| {
        [(index / 10_000 * 32 + index % 32) as i32 - 160, 0, (index % 10_000 / 32) as i32 - 156]
    };
    for (what, hot_spots) in [("evenly", None), ("in hot spots", Some([3, 31, 32, 60, 99]))] {
        let path = folder.join(what);
        let (db, mut rng) = (Database::open(&path)?, Rng::with_seed(2));
        let mut thousand = |group: u64| {
            commit(&db, (group * 1000..group * 1000 + 1000).map(position), CHUNK_LEN, &mut rng)
        };
        (0..CHUNKS / 1000).try_for_each(&mut thousand)?;
        db.seal()?;
        let (live, written, mut pick) =
            (disk_bytes(&path) as f64, db.stats().bytes_written, Rng::with_seed(3));
        let mut group =
            || hot_spots.map_or(pick.u64(..CHUNKS / 1000), |spots| spots[pick.usize(..5)]);
        let rewrite = || (0..20 * CHUNKS / 1000).try_for_each(|_| thousand(group()));
        let (peak, done) = peak_of(|| disk_bytes(&path), rewrite);
        done?;
        let usage = db.layer("terrain")?.usage()?;
        let amplification =
            (db.stats().bytes_written - written) as f64 / (20 * usage.stored_size) as f64;
        println!(
            "rewriting {:.0} MiB twenty times {what}: disk at most {:.2}x; {amplification:.1} bytes written for each compressed byte",
            live / MIB,
            peak as f64 / live,
        );
    }
    Ok(())
}

fn sealing(folder: &Path) -> Result<()> {
    const CHUNKS: u64 = 1_000_000;
    let db = Options::new().auto_seal(false).threads(1).cache_bytes(16 << 20).open(folder)?;
    support::load(&db, CHUNKS, 600).and_then(|()| db.seal())?;
    let (layer, mut rng) = (db.layer("terrain")?, Rng::with_seed(4));
    let anywhere = |rng: &mut Rng| nth_position(rng.u64(..CHUNKS), side_for(CHUNKS));
    let positions: Vec<_> = (0..CHUNKS / 3).map(|_| anywhere(&mut rng)).collect();
    commit(&db, positions.into_iter(), 600, &mut rng)?;

    // A game's frames: many reads, then a small save.
    let mut frames = |go_on: &dyn Fn(usize) -> bool| {
        let (mut reads, mut commits) = (Vec::new(), Vec::new());
        while go_on(commits.len()) {
            for _ in 0..2000 {
                let position = anywhere(&mut rng);
                reads.push(seconds(|| {
                    assert!(layer.get(position).is_ok_and(|chunk| chunk.is_some()))
                }));
            }
            let positions: Vec<_> = (0..16).map(|_| anywhere(&mut rng)).collect();
            commits.push(seconds(|| {
                commit(&db, positions.into_iter(), 600, &mut rng).expect("a commit")
            }));
        }
        (percentile(reads, 0.99), percentile(commits, 1.0))
    };
    frames(&|frame| frame < 200);
    let idle = frames(&|frame| frame < 400);
    let (busy, sealing) = std::thread::scope(|scope| {
        let sealing = scope.spawn(|| seconds(|| db.seal().expect("sealing")));
        (frames(&|_| !sealing.is_finished()), sealing.join().expect("the sealing thread"))
    });
    println!(
        "99th percentile of reads: {:.2} µs idle, {:.2}x while sealing",
        idle.0 * 1e6,
        busy.0 / idle.0
    );
    println!(
        "slowest commit: {:.1} ms idle, {:.1} ms during {:.0} ms of sealing",
        idle.1 * 1e3,
        busy.1 * 1e3,
        sealing * 1e3
    );
    Ok(())
}
