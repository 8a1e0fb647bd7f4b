//! The step cache against the same map as a `.swb`, read the original's way.
//!
//! `cargo bench --all-features --bench steps` takes about a minute. Times are medians of rounds in
//! which the two take turns, with the files in the page cache.
//! `cargo bench --all-features --bench steps sizes` compares the sizes and misses of other maps
//! instead.

#[path = "steps/baseline.rs"]
mod baseline;
#[path = "steps/map.rs"]
mod map;
#[path = "steps/opening.rs"]
mod opening;
#[path = "steps/sizes.rs"]
mod sizes;

use std::alloc::System;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use baseline::Baseline;
use fastrand::Rng;
use regionstore::Database;
use regionstore::interop::{ExportOptions, Format, ImportOptions, Source, export, import, swb};
use regionstore::steps::{Answer, Area, Direction, StepCache};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const FINGERPRINT: u64 = 9;
/// As many chunks as the original keeps.
const RESIDENT: usize = 8192;

/// x, y and height.
type Query = [i32; 3];

struct Files {
    swb: PathBuf,
    db: PathBuf,
}

impl Files {
    fn within(folder: &Path) -> Self {
        Self { swb: folder.join("map.swb"), db: folder.join("imported.db") }
    }

    fn baseline(&self) -> Baseline {
        Baseline::open(&self.swb, FINGERPRINT, RESIDENT)
    }

    fn cache(&self) -> StepCache {
        open(Database::open_read_only(&self.db))
    }
}

fn open(db: regionstore::Result<Database>) -> StepCache {
    StepCache::open(&db.unwrap(), "steps", map::AREA, FINGERPRINT).unwrap()
}

fn main() {
    opening::serve_if_child();
    // `cargo test --all-features --all-targets` runs this too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    if std::env::args().any(|argument| argument == "sizes") {
        return sizes::compare(folder.path());
    }
    let files = build(folder.path());
    let (queries, rugged) = survey(&files.swb);

    println!("\n{:<52}{:>12}{:>12}{:>8}", "", ".swb", "step cache", "ratio");
    let [theirs, ours] = [&files.swb, &files.db].map(|path| megabytes(path));
    row("size (MB)", theirs, ours, ours / theirs);
    let memory = residency(&files, &queries);
    opening::compare(&files, &rugged);

    let (mut baseline, mut cache) = (files.baseline(), files.cache().with_cache_bytes(memory));
    race("miss (ns)", &mut baseline, &mut cache, &queries);
    assert_eq!((baseline.hits, cache.stats().hits), (0, 0));
    let mut small = files.cache().with_cache_bytes(memory / 8);
    race("miss, no uniform chunks (ns)", &mut baseline, &mut small, &rugged);
    assert_eq!(small.stats().hits, 0);

    let mut rng = Rng::with_seed(2);
    let scattered: Vec<_> = (0..1 << 20).map(|_| queries[rng.usize(..RESIDENT)]).collect();
    let searches = [&queries, &rugged].map(|starts| searches(&mut cache, starts));
    for (name, queries) in [
        ("hit, scattered over 8,192 chunks (ns)", &scattered),
        ("hit, in searches (ns)", &searches[0]),
        ("hit, in searches, no uniform start (ns)", &searches[1]),
    ] {
        let (mut baseline, mut cache) = (files.baseline(), files.cache().with_cache_bytes(memory));
        race(name, &mut baseline, &mut cache, queries);
        assert!(baseline.misses <= RESIDENT as u64 && cache.stats().misses == baseline.misses);
    }
}

/// Bakes the map, exports it, and imports that into the file that is measured.
fn build(folder: &Path) -> Files {
    let files = Files::within(folder);
    let baked = Database::open_file(folder.join("baked.db")).unwrap();
    let (chunks, time) = timed(|| open(Ok(baked.clone())).bake(Area::ALL, &map::source()).unwrap());
    println!(
        "baked {chunks} chunks on {} threads in {time:.1} s: {:.1} MB",
        baked.threads(),
        megabytes(baked.path())
    );
    let time = timed(|| export(&baked, &files.swb, Format::Swb, ExportOptions::new()).unwrap()).1;
    println!("exported in {time:.2} s");

    let db = Database::open_file(&files.db).unwrap();
    let time =
        timed(|| import(&db, &Source::open(&files.swb).unwrap(), ImportOptions::new()).unwrap()).1;
    let (mut file, mut zstd) =
        (swb::Reader::open(&files.swb).unwrap(), zstd::bulk::Compressor::new(3).unwrap());
    let positions: Vec<_> = file.positions().collect();
    let recompress =
        |&[x, y]: &[i32; 2]| drop(zstd.compress(&file.body(x, y).unwrap().unwrap()).unwrap());
    let floor = timed(|| positions.iter().for_each(recompress)).1;
    println!(
        "imported in {time:.2} s: {:.1} MB (inflating and zstd 3 on one thread take {floor:.2} s)",
        megabytes(&files.db)
    );
    db.compact().unwrap();
    files
}

/// Prints the mix. Gives a query of each chunk, and of each that is not uniform, in random order.
fn survey(path: &Path) -> (Vec<Query>, Vec<Query>) {
    let (mut file, mut rng) = (swb::Reader::open(path).unwrap(), Rng::with_seed(1));
    let (mut all, mut rugged, mut mix) = (Vec::new(), Vec::new(), [0; 3]);
    for [x, y] in file.positions().collect::<Vec<_>>() {
        let chunk = file.chunk(x, y).unwrap().unwrap();
        let (x, y) = (x * 16 + rng.i32(0..16), y * 16 + rng.i32(0..16));
        let query = [x, y, chunk.cell(x, y).main().0.into()];
        all.push(query);
        rugged.extend((!chunk.is_uniform()).then_some(query));
        let cells = || (0..256).map(|index| chunk.cell(index % 16, index / 16));
        let swims = cells().any(|cell| cell.swim_layer().is_some());
        let has_strata = cells().any(|cell| cell.strata().is_some());
        for (count, has) in mix.iter_mut().zip([chunk.is_uniform(), swims, has_strata]) {
            *count += u32::from(has);
        }
    }
    let [uniform, swim, strata] = mix.map(|count| 100.0 * f64::from(count) / all.len() as f64);
    println!("{uniform:.1}% uniform, {swim:.1}% with a swim layer, {strata:.1}% with strata");
    rng.shuffle(&mut all);
    rng.shuffle(&mut rugged);
    (all, rugged)
}

/// Gives the cache as many bytes as the baseline's resident chunks take, without its index.
fn residency(files: &Files, queries: &[Query]) -> usize {
    let live = || ALLOCATOR.stats().bytes_allocated - ALLOCATOR.stats().bytes_deallocated;
    let (mut baseline, before) = (files.baseline(), live());
    ask(queries, |[x, y, z]| baseline.query(x, y, z));
    let memory = live() - before;

    let (mut cache, before) = (files.cache().with_cache_bytes(memory), live());
    (0..3).for_each(|_| _ = ask(queries, |[x, y, z]| cache.query(x, y, z)));
    let (used, chunks) = (live() - before, cache.stats().resident_chunks as f64);
    assert!(used <= memory, "{used} bytes of {memory}");
    row("chunks resident", RESIDENT as f64, chunks, chunks / RESIDENT as f64);
    row(
        "  in this much heap (MB)",
        memory as f64 / 1e6,
        used as f64 / 1e6,
        used as f64 / memory as f64,
    );
    memory
}

/// The queries of breadth-first searches of up to 2,000 cells, from the first 200 starts.
fn searches(cache: &mut StepCache, starts: &[Query]) -> Vec<Query> {
    let mut queries = Vec::new();
    for &start in &starts[..200] {
        let next = |&[x, y, z]: &Query| {
            let steps = cache.query(x, y, z).steps().unwrap_or_default();
            Direction::ALL.into_iter().filter_map(move |way| {
                Some([
                    x + way.offset()[0],
                    y + way.offset()[1],
                    steps.walk(way).or(steps.swim(way))?.into(),
                ])
            })
        };
        let on_map = |&[x, y, _]: &Query| map::AREA.contains(x, y);
        queries.extend(pathfinding::prelude::bfs_reach(start, next).take(2000).filter(on_map));
    }
    queries
}

fn race(name: &str, baseline: &mut Baseline, cache: &mut StepCache, queries: &[Query]) {
    queries.iter().for_each(|&[x, y, z]| assert_eq!(cache.query(x, y, z), baseline.query(x, y, z)));
    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..9 {
        theirs.push(ask(queries, |[x, y, z]| baseline.query(x, y, z)));
        ours.push(ask(queries, |[x, y, z]| cache.query(x, y, z)));
    }
    let [theirs, ours] = [theirs, ours].map(|times| median(times) * 1e9 / queries.len() as f64);
    row(name, theirs, ours, theirs / ours);
}

#[inline(never)]
fn ask(queries: &[Query], mut query: impl FnMut(Query) -> Answer) -> f64 {
    timed(|| queries.iter().for_each(|&at| _ = black_box(&query(at)))).1
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (black_box(work()), start.elapsed().as_secs_f64())
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn megabytes(path: &Path) -> f64 {
    path.metadata().unwrap().len() as f64 / 1e6
}

fn row(name: &str, theirs: f64, ours: f64, ratio: f64) {
    println!("{name:<52}{theirs:>12.1}{ours:>12.1}{ratio:>8.2}");
}
