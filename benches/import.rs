//! Import on two threads, against decompressing the source and compressing it at level 3 on one.
//!
//! `cargo bench --all-features --bench import -- [WORLD]...`; without a world it generates a
//! Minecraft one.

use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use regionstore::interop::{ExportOptions, Format, ImportOptions, Source, export, import};
use regionstore::{Database, Options};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 7;

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let mut worlds: Vec<PathBuf> = arguments.map(PathBuf::from).collect();
    if worlds.is_empty() {
        worlds.push(generate(&scratch.path().join("generated"))?);
    }
    println!("world\tchunks\trecompress ms\timport ms\tratio\tratio's range");
    for world in worlds {
        let (mut rounds, mut chunks) = (Vec::new(), 0);
        for _ in 0..ROUNDS {
            let start = Instant::now();
            chunks = recompress(&world)?;
            let floor = start.elapsed().as_secs_f64() * 1e3;

            let folder = tempfile::tempdir_in(scratch.path())?;
            let start = Instant::now();
            let db = Options::new().threads(2).open(folder.path().join("db"))?;
            let imported = import(&db, &Source::open(&world)?, ImportOptions::new())?.chunks;
            db.close()?;
            let ours = start.elapsed().as_secs_f64() * 1e3;
            assert_eq!(imported, chunks);
            rounds.push((ours / floor, floor, ours));
        }
        rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ((ratio, floor, ours), low, high) =
            (rounds[ROUNDS / 2], rounds[0].0, rounds[ROUNDS - 1].0);
        let name = world.file_name().unwrap_or_default().display();
        println!("{name}\t{chunks}\t{floor:.0}\t{ours:.0}\t{ratio:.2}\t{low:.2}-{high:.2}");
    }
    Ok(())
}

/// Writes nothing, and reuses its context and its buffer.
fn recompress(world: &Path) -> Result<u64> {
    let (mut compressor, mut frame, mut chunks) = (zstd::bulk::Compressor::new(3)?, Vec::new(), 0);
    for chunk in Source::open(world)?.chunks() {
        let payload = chunk?.payload;
        frame.clear();
        frame.reserve(zstd::zstd_safe::compress_bound(payload.len()));
        black_box(compressor.compress_to_buffer(&payload, &mut frame)?);
        chunks += 1;
    }
    Ok(chunks)
}

/// Four regions of distinct chunks, each of runs of a few kinds of block.
fn generate(world: &Path) -> Result<PathBuf> {
    let (db, mut rng) = (Database::in_memory()?, fastrand::Rng::with_seed(1));
    let (layer, mut tx) = (db.layer("region")?, db.write()?);
    for i in 0..64 * 64 {
        let runs = (0..1000).flat_map(|_| std::iter::repeat_n(rng.u8(..12), rng.usize(1..32)));
        tx.put(&layer, [i % 64, 0, i / 64], runs.collect::<Vec<u8>>())?;
    }
    tx.commit()?;
    export(&db, world, Format::Anvil, ExportOptions::new())?;
    Ok(world.into())
}
