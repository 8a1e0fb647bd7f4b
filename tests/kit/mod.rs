//! What all tests share.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regionstore::{Address, Database, Layer, Position, Snapshot, Stamp};

/// The folder of real worlds. Tests that need it are ignored, and `.ci/run` runs them.
pub fn corpus() -> PathBuf {
    std::env::var_os("REGIONSTORE_CORPUS").expect("REGIONSTORE_CORPUS names the corpus").into()
}

/// The databases that releases of a format have written.
pub fn frozen(format: u8) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/frozen/format-{format}"))
}

/// The shortest that regions are cut.
pub const REGION_LEN: usize = 1 << 20;

/// For a world of several regions that is still small, and is sealed only on request.
pub fn short_regions() -> regionstore::Options {
    let len = REGION_LEN as u64;
    regionstore::Options::new().seal_after(len).region_bytes(len).auto_seal(false)
}

/// How many rounds a seeded test makes: `quick`, unless the variable asks for a long run.
pub fn rounds(variable: &str, quick: u64) -> u64 {
    std::env::var(variable).map_or(quick, |rounds| rounds.parse().unwrap())
}

/// Bytes that compress to about a third, and differ from seed to seed.
pub fn terrain(seed: u64, len: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut bytes = seed.to_le_bytes().to_vec();
    while bytes.len() < len {
        let word = [&b"stone"[..], b"dirt", b"air air air", b"water", b"granite", b"oak_leaves"]
            [rng.usize(..6)];
        bytes.extend_from_slice(word);
        bytes.push(rng.u8(..16));
    }
    bytes.truncate(len);
    bytes
}

/// 16³ cells of one byte, with x first and the height last, after a header of 8 bytes: stone with
/// some ore, under soil and air.
pub fn hills(seed: u64) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let [a, b] = [(); 2].map(|()| rng.f32() * 9.0);
    let height = |x: f32, z: f32| 8.0 + 3.0 * (a + x / 4.0 + z / 9.0).sin() * (b + z / 3.0).cos();
    let cell = |index: u16| match height((index % 16).into(), (index / 16 % 16).into()) {
        top if f32::from(index / 256) > top => 0,
        top if f32::from(index / 256) > top - 2.0 => 1,
        _ => 2 + u8::from(rng.u8(..) == 0),
    };
    seed.to_le_bytes().into_iter().chain((0..4096).map(cell)).collect()
}

/// A Luanti block of [`hills`].
pub fn hilly_block(seed: u64) -> Vec<u8> {
    let mut block = vec![29, 0, 255, 255, 0, 0, 0, seed as u8, 0, 0, 4];
    for (id, name) in (0..).zip(["air", "default:dirt", "default:stone", "default:stone_with_coal"])
    {
        block.extend([0, id, 0, name.len() as u8].into_iter().chain(name.bytes()));
    }
    let (cells, at) =
        (hills(seed), |node: usize| node % 16 + node / 256 * 16 + node / 16 % 16 * 256);
    block.extend([2, 2].into_iter().chain((0..4096).flat_map(|node| [0, cells[8 + at(node)]])));
    block.extend([0; 8192].into_iter().chain([0, 0, 0, 0, 10, 0, 0]));
    block
}

/// For a layer of [`hills`].
pub fn hilly() -> regionstore::LayerOptions {
    regionstore::LayerOptions::new().array([16; 3], 1, 8)
}

/// Bytes that do not compress.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Commits `chunks` to `layer`.
pub fn put_all<B: AsRef<[u8]>>(
    db: &Database,
    layer: &Layer,
    chunks: impl IntoIterator<Item = (Position, B)>,
) {
    let mut tx = db.write().unwrap();
    for (position, bytes) in chunks {
        tx.put(layer, position, bytes).unwrap();
    }
    tx.commit().unwrap();
}

/// The positions of a flat square, `side` chunks from the origin on.
pub fn square(side: i32) -> impl Iterator<Item = Position> {
    (0..side).flat_map(move |x| (0..side).map(move |z| [x, 0, z]))
}

pub type Content = BTreeMap<Address, (Vec<u8>, Stamp)>;

pub fn chunk_at(layer: &str, position: Position) -> Address {
    Address::Chunk { layer: layer.into(), position }
}

/// All that a snapshot holds.
pub fn content(snapshot: &Snapshot) -> regionstore::Result<Content> {
    let mut content = Content::new();
    for layer in snapshot.layers() {
        for entry in layer.iter() {
            let entry = entry?;
            content.insert(
                chunk_at(layer.name(), entry.position()),
                (entry.read()?.to_vec(), entry.stamp()),
            );
        }
    }
    for entry in snapshot.values().list("") {
        let entry = entry?;
        content.insert(Address::Value(entry.name()), (entry.read()?.to_vec(), entry.stamp()));
    }
    Ok(content)
}

/// A sorted line for each chunk and value: layer, place, version, flags, time, length and hash.
pub fn listing(snapshot: &Snapshot) -> String {
    let line = |(address, (bytes, stamp)): (Address, (Vec<u8>, Stamp))| {
        let place = match (&address, address.position()) {
            (Address::Chunk { layer, .. }, Some([x, y, z])) => format!("{layer}\t{x},{y},{z}"),
            (Address::Value(name), _) => format!("\t{name}"),
            _ => unreachable!(),
        };
        let (version, flags, time) = (stamp.version(), stamp.flags(), stamp.time());
        let hash = xxhash_rust::xxh3::xxh3_64(&bytes);
        format!("{place}\t{version}\t{flags}\t{time}\t{}\t{hash:016x}\n", bytes.len())
    };
    let mut lines: Vec<_> = content(snapshot).unwrap().into_iter().map(line).collect();
    lines.sort();
    lines.concat()
}

/// The files in a folder and below it, in order.
fn paths(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut found: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { paths(&path) } else { vec![path] }).collect();
    found.sort();
    found
}

/// The bytes of each file, by its path in the folder.
pub fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
    paths(folder).iter().map(|path| (name(path), std::fs::read(path).unwrap())).collect()
}

/// Writes what [`files`] gave into another folder.
pub fn write_files(folder: &Path, files: &BTreeMap<String, Vec<u8>>) {
    for (name, bytes) in files {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), bytes).unwrap();
    }
}

/// The paths of a database's region files whose names start with `prefix`.
pub fn region_files(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let is_wanted = |name: &str| name.starts_with(prefix) && name.ends_with(".rgn");
    paths(folder)
        .into_iter()
        .filter(|path| is_wanted(&path.file_name().unwrap().to_string_lossy()))
        .collect()
}

/// The total length of a folder's files.
pub fn disk_bytes(folder: &Path) -> u64 {
    paths(folder).iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum()
}

/// The blocks of 4 KiB that a folder's files take, in bytes.
pub fn disk_blocks(folder: &Path) -> u64 {
    paths(folder)
        .iter()
        .filter_map(|path| path.metadata().ok())
        .map(|file| file.len().next_multiple_of(4096))
        .sum()
}

/// The region file of a database that has these bytes.
pub fn file_with(folder: &Path, needle: &[u8]) -> PathBuf {
    let has_it = |path: &PathBuf| {
        std::fs::read(path).unwrap().windows(needle.len()).any(|window| window == needle)
    };
    region_files(folder, "").into_iter().find(has_it).expect("a file has the bytes")
}

/// Spoils these bytes and all parity in their file, so that nothing can bring them back.
pub fn ruin(folder: &Path, needle: &[u8]) -> PathBuf {
    let path = file_with(folder, needle);
    spoil(&path, needle);
    edit(&path, |bytes| {
        bytes
            .chunks_mut(4096)
            .filter(|block| block.starts_with(b"\x89PARITY"))
            .for_each(|frame| frame[0] = 0);
    });
    path
}

/// Changes a file's bytes in place, as rot would.
pub fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = std::fs::read(path).unwrap();
    change(&mut bytes);
    let mut file = std::fs::OpenOptions::new().write(true).open(path).unwrap();
    std::io::Write::write_all(&mut file, &bytes).unwrap();
    file.set_len(bytes.len() as u64).unwrap();
}

/// Flips a bit in the first place where `needle` lies in the file.
pub fn spoil(path: &Path, needle: &[u8]) {
    edit(path, |bytes| {
        let at = bytes
            .windows(needle.len())
            .position(|window| window == needle)
            .expect("the bytes are in the file");
        bytes[at] ^= 1;
    });
}

/// Waits for something that a background thread brings about. The deadline only ends a hang.
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(60);
    while !is_so() {
        assert!(std::time::Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}

pub fn checkpoints(db: &Database) -> Vec<regionstore::Checkpoint> {
    db.list_checkpoints().map(Result::unwrap).collect()
}

/// Hands the batch over as one tick.
pub fn submit(
    db: &Database,
    batch: regionstore::Batch,
) -> regionstore::Result<regionstore::Receipt> {
    let mut saver = regionstore::Saver::new(db);
    *saver.batch() = batch;
    let receipt = saver.receipt();
    saver.submit().map(|()| receipt)
}
