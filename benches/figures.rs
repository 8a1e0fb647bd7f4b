//! A single file's figures, as ratios within one run:
//! `cargo bench --all-features --bench figures [-- PATH...]`.

mod support;

use std::alloc::System;
use std::hint::black_box;
use std::path::Path;

use regionstore::{Database, Options};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use support::frames::Frames;
use support::world::{Result, World};
use support::{medians, seconds};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn main() -> Result<()> {
    let paths = support::arguments();
    if paths.is_empty() {
        world("generated", &World::Generated)?;
        return growth();
    }
    paths.iter().try_for_each(|path| world(path, &World::open(Some(Path::new(path)))?))
}

/// A folder, as it is loaded and after either compaction, and reading all of it past the cache.
fn compaction(name: &str, world: &World, folder: &Path) -> Result<()> {
    let mut chunks = Vec::new();
    world.for_each(|_, position, stamp, bytes| {
        chunks.push((position, stamp, bytes.to_vec()));
        Ok(())
    })?;
    let (mut layers, mut times) = (Vec::new(), Vec::new());
    for call in ["compact", "compact_dense"] {
        let path = folder.join(call);
        let db = Options::new().auto_seal(false).cache_bytes(0).open(&path)?;
        let (layer, mut tx) = (db.layer("terrain")?, db.write()?);
        chunks
            .iter()
            .try_for_each(|(at, stamp, bytes)| tx.put_stamped(&layer, *at, bytes, *stamp))?;
        tx.commit()?;
        let fresh = support::disk_bytes(&path);
        let compact = || if call == "compact" { db.compact() } else { db.compact_dense() };
        let time = seconds(|| compact().expect("compaction"));
        let (size, payloads) = (support::disk_bytes(&path), layer.usage()?.stored_size);
        println!(
            "{name}: {call} makes {size} bytes of {fresh} in {time:.2} s; {payloads} are payloads"
        );
        layers.push(layer);
        times.push(time);
    }
    // Each distinct chunk once, as a cache would have it.
    let mut seen = std::collections::HashSet::new();
    let mut positions: Vec<_> =
        chunks.iter().filter(|(.., bytes)| seen.insert(bytes)).map(|chunk| chunk.0).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut positions);
    positions.truncate(4000);
    let mut buffer = Vec::new();
    let [zstd, dense] = medians(5, |form| {
        let read = |&at| assert!(layers[form].read_into(at, &mut buffer).is_ok());
        seconds(|| positions.iter().for_each(read)) / positions.len() as f64
    });
    println!(
        "  dense against zstd: {:.2}x the time to compact, and {:.1}x the {:.1} µs to read",
        times[1] / times[0],
        dense / zstd,
        zstd * 1e6
    );
    Ok(())
}

fn world(name: &str, world: &World) -> Result<()> {
    let folder = tempfile::tempdir()?;
    compaction(name, world, folder.path())?;
    let path = folder.path().join("world.rgn");
    let db = Database::open_file(&path)?;
    let (layer, mut tx) = (db.layer("terrain")?, db.write()?);
    world.for_each(|_, position, stamp, bytes| {
        Ok(tx.put_stamped(&layer, position, bytes, stamp)?)
    })?;
    tx.commit()?;
    db.compact()?;
    db.close()?;
    let file = std::fs::read(&path)?;
    let mut frames = Frames::of_file(&file);
    println!("{name}: {} chunks in {} compressed records", layer.count()?, frames.frames.len());
    println!("  a compacted single file: {} bytes", file.len());
    println!("  dictionary: {} bytes", frames.dictionary.as_ref().map_or(0, Vec::len));
    let framing = file.len() - frames.frames.iter().map(|frame| frame.bytes.len()).sum::<usize>();
    println!("  all but frames: {framing} bytes");

    fastrand::Rng::with_seed(1).shuffle(&mut frames.frames);
    frames.frames.truncate(4000);
    let (mut decode, mut buffer) = (frames.decoder(), Vec::new());
    // Too small a cache for any chunk to be there when it is next read.
    let db = Options::new().cache_bytes(256 << 10).open(&path)?;
    let layer = db.layer("terrain")?;
    let mut kept =
        std::collections::VecDeque::from(vec![Vec::new(); (256 << 10) / frames.frames[0].raw_len]);
    let times: [f64; 4] = medians(21, |contestant| {
        seconds(|| {
            for frame in &frames.frames {
                match contestant {
                    0 => decode(frame, &mut buffer),
                    1 => assert!(
                        layer
                            .read_into(frame.position, &mut buffer)
                            .is_ok_and(|stamp| stamp.is_some())
                    ),
                    2 => {
                        kept.push_back(Vec::new());
                        kept.back_mut().into_iter().for_each(|new| decode(frame, new));
                        kept.pop_front();
                    }
                    _ => assert!(layer.get(frame.position).is_ok_and(|chunk| chunk.is_some())),
                }
            }
        }) / frames.frames.len() as f64
    });
    let [zstd, read_into, zstd_kept, get] = times.map(|time| time * 1e6);
    println!(
        "  uncached, into one buffer: zstd alone {zstd:.2} µs, read_into {:.3}x",
        read_into / zstd
    );
    println!(
        "  uncached, into new buffers that are kept a while: zstd alone {zstd_kept:.2} µs, get {:.3}x",
        get / zstd_kept
    );

    drop(db);
    let layer = Database::open(&path)?.layer("terrain")?;
    let positions = || frames.frames.iter().take(1000).map(|frame| frame.position);
    positions().try_for_each(|position| layer.get(position).map(drop))?;
    let allocations = Region::new(ALLOCATOR);
    positions().cycle().take(10_000).for_each(|position| drop(black_box(layer.get(position))));
    let allocations = allocations.change().allocations;
    println!("  allocations in 10,000 cached reads: {allocations}");
    Ok(())
}

/// Opening and a one-chunk commit, in a small file and a large one.
fn growth() -> Result<()> {
    const SIZES: [u64; 2] = [10_000, 1_000_000];
    let folder = tempfile::tempdir()?;
    let paths = SIZES.map(|chunks| folder.path().join(format!("{chunks}.rgn")));
    for (path, chunks) in paths.iter().zip(SIZES) {
        support::load(&Database::open_file(path)?, chunks, 200)?;
    }
    let [small, large] = medians(301, |size| {
        let mut opened = None;
        seconds(|| opened = Some(Database::open(&paths[size]).expect("opening")))
    });
    println!(
        "open: {:.1} µs with 10,000 chunks, {:.2}x with a million",
        small * 1e6,
        large / small
    );

    let dbs = [Database::open(&paths[0])?, Database::open(&paths[1])?];
    let (mut rng, mut chunk) = (fastrand::Rng::with_seed(2), [0; 200]);
    let [small, large] = medians(1001, |size| {
        let (db, position) = (
            &dbs[size],
            support::nth_position(rng.u64(..SIZES[size]), support::side_for(SIZES[size])),
        );
        support::fill(&mut chunk, rng.u64(..));
        seconds(|| {
            let mut tx = db.write().expect("a transaction");
            db.layer("terrain")
                .and_then(|layer| tx.put(&layer, position, chunk))
                .and_then(|()| tx.commit())
                .expect("a commit");
        })
    });
    println!(
        "one-chunk commit: {:.1} µs with 10,000 chunks, {:.2}x with a million",
        small * 1e6,
        large / small
    );
    println!("syncs in 1,001 durable commits: {}", dbs[1].stats().syncs);
    Ok(())
}
