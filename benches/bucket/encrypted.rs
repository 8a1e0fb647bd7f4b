//! The same work on a clear bucket and an encrypted one, in turns.

use regionstore::{Bucket, Database, Position};

use crate::proxy::{Proxy, Traffic};
use crate::support::world::Result;
use crate::support::{self, fill, nth_position, side_for};
use crate::{CHUNK_LEN, DELAY_MS, options};

const CHUNKS: u64 = 50_000;
const ROUNDS: usize = 5;
const PARTS: [&str; 6] = [
    "a first backup, with deriving the key",
    "opening, with deriving the key",
    "a view of 625 chunks",
    "a backup after 5,000 changes",
    "10 publishes of 64 chunks",
    "a restore",
];

pub fn compare(proxy: &Proxy) -> Result<()> {
    proxy.delay(DELAY_MS);
    let mut runs = [Vec::new(), Vec::new()];
    for round in 0..2 * ROUNDS {
        let options = options(proxy.port, &format!("encrypted-{round}"));
        let options = if round % 2 == 1 { options.password("dummy") } else { options };
        runs[round % 2].push(run(proxy, || Bucket::new(options.clone()))?);
    }
    for (index, part) in PARTS.into_iter().enumerate() {
        let [clear, encrypted] = runs.each_mut().map(|runs| {
            runs.sort_by(|a, b| a[index].seconds.total_cmp(&b[index].seconds));
            runs[ROUNDS / 2][index]
        });
        let [before, after] = [clear, encrypted].map(|it| it.seconds * 1e3);
        println!(
            "{part}: {} requests and {before:.0} ms, encrypted {} and {after:.0} ms, {:.2}×",
            clear.requests,
            encrypted.requests,
            after / before
        );
    }
    Ok(())
}

fn run(proxy: &Proxy, connect: impl Fn() -> regionstore::Result<Bucket>) -> Result<[Traffic; 6]> {
    let (folder, world) = (tempfile::tempdir()?, Database::in_memory()?);
    support::load(&world, CHUNKS, CHUNK_LEN).and_then(|()| world.seal())?;
    let (writer, reader, mut rng) = (connect()?, connect()?, fastrand::Rng::with_seed(1));
    let mut change = |db: &Database, count: usize| -> regionstore::Result<()> {
        let (terrain, mut tx, mut chunk) = (db.layer("terrain")?, db.write()?, [0; CHUNK_LEN]);
        for _ in 0..count {
            fill(&mut chunk, rng.u64(CHUNKS..));
            tx.put(&terrain, nth_position(rng.u64(..CHUNKS), side_for(CHUNKS)), chunk)?;
        }
        tx.commit()
    };
    let first = proxy.watch(|| world.backup(&writer).map(drop))?;
    let opening = proxy.watch(|| Database::open_read_only(&reader).map(drop))?;
    let terrain = Database::open_read_only(&reader)?.layer("terrain")?;
    let positions: Vec<Position> = (0..625).map(|n| nth_position(n, 25)).collect();
    let view = proxy.watch(|| terrain.get_many(&positions).map(drop))?;
    change(&world, 5000)?;
    let later = proxy.watch(|| world.backup(&writer).map(drop))?;
    let save = Database::open_over_bucket(folder.path().join("save"), &writer)?;
    let publishes = proxy.watch(|| {
        (0..10).try_for_each(|_| change(&save, 64).and_then(|()| save.publish()).map(drop))
    })?;
    let restore = proxy.watch(|| reader.restore(folder.path().join("copy")).map(drop))?;
    Ok([first, opening, view, later, publishes, restore])
}
