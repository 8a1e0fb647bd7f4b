//! A world in S3, with 30 ms added to every request:
//! `.ci/buckets cargo bench --all-features --bench bucket [-- million | view [MINECRAFT_WORLD] |
//! race | encrypted]`.

#[path = "bucket/encrypted.rs"]
mod encrypted;
#[path = "bucket/proxy.rs"]
mod proxy;
mod support;

use std::path::Path;
use std::process::Command;

use futures_util::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use proxy::{Proxy, Traffic};
use regionstore::{Bucket, BucketOptions, Database, Position};
use support::world::{Result, World};
use support::{fill, nth_position, side_for};

const DELAY_MS: u64 = 30;
const CHUNKS: u64 = 1_000_000;
const CHUNK_LEN: usize = 512;
const KEYS: [(&str, &str); 2] = [("access_key_id", "dummy"), ("secret_access_key", "dummy-secret")];

fn options(port: u16, name: &str) -> BucketOptions {
    let options = BucketOptions::new(&format!("s3://worlds/{name}"))
        .setting("endpoint", &format!("http://127.0.0.1:{port}"));
    let options = KEYS.iter().fold(options, |all, (name, value)| all.setting(name, value));
    options.disk_cache_bytes(0)
}

/// One that has nothing cached.
fn bucket(port: u16, name: &str) -> Result<Bucket> {
    Ok(Bucket::new(options(port, name))?)
}

fn main() -> Result<()> {
    let arguments = support::arguments();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    if let ["publisher", port, area] = arguments[..] {
        return publisher(port.parse()?, area.parse()?);
    }
    let port = std::env::var("REGIONSTORE_S3_PORT").map_err(|_| "run it through .ci/buckets")?;
    let (proxy, folder) = (Proxy::to(port.parse()?)?, tempfile::tempdir()?);
    let is_wanted = |part| arguments.first().is_none_or(|first| *first == part);
    if is_wanted("million") {
        million(&proxy, folder.path())?;
    }
    if is_wanted("view") {
        view(&proxy, arguments.get(1).map(Path::new))?;
    }
    if is_wanted("race") {
        race(&proxy)?;
    }
    if is_wanted("encrypted") {
        encrypted::compare(&proxy)?;
    }
    Ok(())
}

fn show(what: &str, Traffic { requests, in_a_row, received, seconds, .. }: Traffic) {
    let (kib, ms) = (received / 1024, seconds * 1e3);
    println!("{what}: {requests} requests, {in_a_row} in a row, {kib} KiB, {ms:.0} ms");
}

fn million(proxy: &Proxy, folder: &Path) -> Result<()> {
    let world = Database::open(folder.join("world"))?;
    support::load(&world, CHUNKS, CHUNK_LEN)?;
    proxy.delay(0);
    world.seal().and_then(|()| world.backup_to_bucket(&bucket(proxy.port, "million").unwrap()))?;
    first_reads(proxy, "as backed up")?;

    proxy.delay(0);
    let db = Database::open_over_bucket(folder.join("server"), &bucket(proxy.port, "million")?)?;
    let (terrain, mut rng, mut compressed) = (db.layer("terrain")?, fastrand::Rng::with_seed(1), 0);
    let traffic = proxy.watch(|| -> Result<()> {
        for _ in 0..1000 {
            let positions = [(); 64].map(|()| nth_position(rng.u64(..CHUNKS), side_for(CHUNKS)));
            let (mut tx, mut chunk) = (db.write()?, [0; CHUNK_LEN]);
            for position in positions {
                fill(&mut chunk, rng.u64(CHUNKS..));
                tx.put(&terrain, position, chunk)?;
            }
            tx.commit()?;
            for position in positions {
                compressed += terrain.meta(position)?.map_or(0, |meta| meta.stored_size());
            }
            db.publish()?;
        }
        Ok(())
    })?;
    let (sent, times) = (traffic.sent / 1000, traffic.sent as f64 / compressed as f64);
    let (each, requests) = (compressed / 1000, traffic.requests as f64 / 1e3);
    println!(
        "a publish of 64 scattered chunks, {each} B: {sent} B sent, {times:.1}×, {requests:.1} requests"
    );
    first_reads(proxy, "after 1,000 publishes")
}

/// The worst of 20 places.
fn first_reads(proxy: &Proxy, when: &str) -> Result<()> {
    proxy.delay(DELAY_MS);
    let mut worst = [Traffic::default(); 3];
    for index in (0..CHUNKS).step_by(CHUNKS as usize / 20) {
        let (bucket, mut opened) = (bucket(proxy.port, "million")?, None);
        let [x, y, z] = nth_position(index + 5, side_for(CHUNKS));
        // The far corner of its cube of 4³ positions, twice.
        let nearby = [x ^ 3, y ^ 3, z ^ 3];
        for (worst, position) in worst.iter_mut().zip([[x, y, z], nearby, nearby]) {
            let traffic = proxy.watch(|| -> Result<()> {
                let db = opened.take().map_or_else(|| Database::open_read_only(&bucket), Ok)?;
                opened.insert(db).layer("terrain")?.get(position)?;
                Ok(())
            })?;
            *worst = Traffic {
                requests: worst.requests.max(traffic.requests),
                in_a_row: worst.in_a_row.max(traffic.in_a_row),
                received: worst.received.max(traffic.received),
                seconds: worst.seconds.max(traffic.seconds),
                sent: 0,
            };
        }
    }
    let names = ["opening and a first chunk", "another nearby", "that again"];
    names.into_iter().zip(worst).for_each(|(name, worst)| show(&format!("{name}, {when}"), worst));
    Ok(())
}

/// The world's chunks are laid side by side, since real ones have holes.
fn view(proxy: &Proxy, source: Option<&Path>) -> Result<()> {
    let mut chunks = Vec::new();
    World::open(source)?.for_each(|_, _, _, bytes| {
        chunks.push(bytes.to_vec());
        Ok(())
    })?;
    let (world, side) = (Database::in_memory()?, chunks.len().isqrt() as i32);
    let (terrain, mut tx) = (world.layer("terrain")?, world.write()?);
    for (index, chunk) in (0..).zip(&chunks) {
        tx.put(&terrain, [index % side, 0, index / side], chunk)?;
    }
    tx.commit().and_then(|()| world.seal())?;
    proxy.delay(0);
    world.backup_to_bucket(&bucket(proxy.port, "view")?)?;
    let corner = ((side - 25) / 2) | 1;
    let positions: Vec<Position> =
        (0..625).map(|n| [corner + n % 25, 0, corner + n / 25]).collect();
    let stored = positions.iter().map(|&at| terrain.meta(at).unwrap().unwrap().stored_size());
    println!("a view of 625 chunks, stored in {} KiB", stored.sum::<usize>() / 1024);

    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let builder =
        object_store::aws::AmazonS3Builder::new().with_bucket_name("worlds").with_allow_http(true);
    let builder = KEYS
        .iter()
        .fold(builder, |all, (name, value)| all.with_config(name.parse().unwrap(), *value));
    let store = &builder.with_endpoint(format!("http://127.0.0.1:{}", proxy.port)).build()?;
    let name = |[x, _, z]: Position| object_store::path::Path::from(format!("each/{x}.{z}"));
    for &at in &positions {
        let frame = zstd::bulk::compress(&terrain.get(at)?.unwrap(), 6)?;
        runtime.block_on(store.put(&name(at), frame.into()))?;
    }

    proxy.delay(DELAY_MS);
    let mut rounds = [Vec::new(), Vec::new()];
    for _ in 0..7 {
        let layer = Database::open_read_only(&bucket(proxy.port, "view")?)?.layer("terrain")?;
        rounds[0].push(proxy.watch(|| layer.get_many(&positions).map(drop))?);
        let each = futures_util::stream::iter(&positions).map(|&at| async move {
            let frame = store.get(&name(at)).await?.bytes().await?;
            Result::Ok(zstd::decode_all(&frame[..])?)
        });
        rounds[1].push(proxy.watch(|| {
            runtime.block_on(each.buffer_unordered(16).try_collect::<Vec<_>>()).map(drop)
        })?);
    }
    let [ours, each] = rounds.map(|mut rounds| {
        rounds.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        rounds[rounds.len() / 2]
    });
    show("  after opening", ours);
    show("  from an object for each, 16 at a time", each);
    println!(
        "  {:.1}× faster, 1/{} of the requests",
        each.seconds / ours.seconds,
        each.requests / ours.requests
    );
    Ok(())
}

fn race(proxy: &Proxy) -> Result<()> {
    let (bucket, world) = (bucket(proxy.port, "race")?, Database::in_memory()?);
    support::load(&world, 10_000, CHUNK_LEN)?;
    proxy.delay(DELAY_MS);
    let first = world.backup_to_bucket(&bucket)?.commit_number;
    let traffic = proxy.watch(|| -> Result<()> {
        let start = |area: u8| {
            let arguments = ["--bench", "publisher", &proxy.port.to_string(), &area.to_string()];
            Command::new(std::env::current_exe()?).args(arguments).spawn()
        };
        for publisher in (1..=8).map(start).collect::<Vec<_>>() {
            assert!(publisher?.wait()?.success());
        }
        Ok(())
    })?;
    let db = Database::open_read_only(&bucket)?;
    let landed = db.snapshot().commit_number() - first;
    assert_eq!(db.layer("terrain")?.count()?, 10_000 + 800 * 64);
    let (rate, requests) =
        (landed as f64 / traffic.seconds, traffic.requests as f64 / landed as f64);
    println!(
        "8 processes: {landed} publishes have landed, {rate:.1} a second, {requests:.1} requests each"
    );
    Ok(())
}

fn publisher(port: u16, area: i32) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let db = Database::open_over_bucket(folder.path(), &bucket(port, "race")?)?;
    let (terrain, mut chunk) = (db.layer("terrain")?, [0; CHUNK_LEN]);
    for round in 0..100 {
        let mut tx = db.write()?;
        for index in 0..64 {
            fill(&mut chunk, fastrand::u64(..));
            tx.put(&terrain, [area * 1000 + index, 0, round], chunk)?;
        }
        tx.commit().and_then(|()| db.publish())?;
    }
    Ok(())
}
