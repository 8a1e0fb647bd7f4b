//! What single calls cost, on the generated world: `cargo bench --all-features --bench calls`.

mod support;

use std::hint::black_box;

use criterion::Criterion;
use regionstore::{Bounds, Database, LayerOptions, Position, Result};
use support::generated;

fn fill(db: &Database) -> Result<()> {
    let (terrain, raw) =
        (db.layer("terrain")?, db.layer_with("raw", LayerOptions::new().compressed(false))?);
    let (mut tx, mut small) = (db.write()?, [0; 256]);
    for (index, position) in generated::positions().enumerate() {
        support::fill(&mut small, index as u64);
        tx.put(&terrain, position, generated::chunk(position))?;
        tx.put(&raw, position, small)?;
    }
    tx.commit()?;
    db.seal()
}

fn measure(criterion: &mut Criterion, form: &str, db: &Database) -> Result<()> {
    fill(db)?;
    let (terrain, raw) = (db.layer("terrain")?, db.layer("raw")?);
    let mut positions: Vec<Position> = generated::positions().collect();
    fastrand::Rng::with_seed(1).shuffle(&mut positions);
    let mut cycle = positions.iter().copied().cycle();
    let mut next = move || cycle.next().unwrap_or_default();
    let mut buffer = Vec::new();

    let mut group = criterion.benchmark_group(form);
    group.bench_function("open_first", |bench| {
        bench.iter_with_large_drop(|| {
            Database::open_read_only(db.path())
                .and_then(|db| Ok((db.layer("terrain")?.get([0; 3])?, db)))
        })
    });
    group.bench_function("contains", |bench| bench.iter(|| terrain.contains(next())));
    let pinned = db.snapshot().layer("terrain")?;
    group.bench_function("contains_in_snapshot", |bench| bench.iter(|| pinned.contains(next())));
    group.bench_function("raw_get", |bench| bench.iter(|| raw.get(next())));
    group.bench_function("uncached_read_into", |bench| {
        bench.iter(|| terrain.read_into(next(), &mut buffer))
    });
    terrain.preload(Bounds::ALL)?;
    group.bench_function("cached_get", |bench| bench.iter(|| terrain.get(next())));
    group.bench_function("iterate_box_of_1000", |bench| {
        bench.iter(|| terrain.iter_box(Bounds::around([0; 3], 5)).count())
    });
    let (mut chunk, mut seed) = ([0; 1024], 0);
    group.bench_function("commit_one", |bench| {
        bench.iter(|| {
            seed += 1;
            support::fill(&mut chunk, seed);
            let mut tx = db.write()?;
            tx.put(&terrain, next(), black_box(chunk))?;
            tx.commit()
        })
    });
    group.finish();
    Ok(())
}

fn main() {
    let criterion = &mut Criterion::default().configure_from_args();
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (form, db) in [
        ("file", Database::open_file(folder.path().join("file"))),
        ("folder", Database::open(folder.path().join("folder"))),
    ] {
        db.and_then(|db| measure(criterion, form, &db)).expect("the benchmark runs");
    }
    criterion.final_summary();
}
