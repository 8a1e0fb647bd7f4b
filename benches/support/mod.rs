//! What the database's benchmarks share.

// Each benchmark uses its own part of this.
#![allow(dead_code)]

pub mod frames;
#[path = "../../examples/warm_start/generated.rs"]
pub mod generated;
pub mod play;
#[path = "../../examples/warm_start/world.rs"]
pub mod world;

use std::path::Path;
use std::time::Instant;

use regionstore::{Database, Position};

/// The arguments that are not cargo's. Under `cargo test --all-features --all-targets` it ends the
/// process.
pub fn arguments() -> Vec<String> {
    if !std::env::args().any(|argument| argument == "--bench") {
        std::process::exit(0);
    }
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The value that `share` of the samples do not exceed.
pub fn percentile(mut samples: Vec<f64>, share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share) as usize]
}

/// The median of what each of `N` contestants returns. They take turns, so noise hits all alike.
pub fn medians<const N: usize>(rounds: usize, mut run: impl FnMut(usize) -> f64) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..rounds {
        for contestant in (0..N).map(|turn| (round + turn) % N) {
            samples[contestant].push(run(contestant));
        }
    }
    samples.map(|samples| percentile(samples, 0.5))
}

/// The `index`th position of a world that is `side` chunks wide and 16 tall, around the origin.
pub fn nth_position(index: u64, side: u64) -> Position {
    let half = side as i32 / 2;
    [(index / 16 / side) as i32 - half, (index % 16) as i32 - 8, (index / 16 % side) as i32 - half]
}

/// The side of such a world with at least `chunks` chunks.
pub fn side_for(chunks: u64) -> u64 {
    (chunks / 16).isqrt() + 1
}

/// Fills `chunk` with bytes that no other seed gives, and that compress to about half.
pub fn fill(chunk: &mut [u8], seed: u64) {
    let (random, plain) = chunk.split_at_mut(chunk.len() * 2 / 5);
    fastrand::Rng::with_seed(seed).fill(random);
    plain.iter_mut().zip(b"stone dirt air ".iter().cycle()).for_each(|(byte, word)| *byte = *word);
}

/// Puts a world of small chunks into the layer `terrain`, in commits of 50,000.
pub fn load(db: &Database, chunks: u64, chunk_len: usize) -> regionstore::Result<()> {
    let (layer, side, mut chunk) = (db.layer("terrain")?, side_for(chunks), vec![0; chunk_len]);
    for start in (0..chunks).step_by(50_000) {
        let mut tx = db.write()?;
        for index in start..chunks.min(start + 50_000) {
            fill(&mut chunk, index);
            tx.put(&layer, nth_position(index, side), &chunk)?;
        }
        tx.commit()?;
    }
    Ok(())
}

/// The length of a database folder's files. One that is deleted meanwhile is left out.
pub fn disk_bytes(folder: &Path) -> u64 {
    let entries = [folder.into(), folder.join("regions")].into_iter().flat_map(std::fs::read_dir);
    let files = entries.flatten().flatten().flat_map(|entry| entry.metadata());
    files.filter(|file| file.is_file()).map(|file| file.len()).sum()
}
