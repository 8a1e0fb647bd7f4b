//! `regionstore changes` over one night of a large Minecraft world, against reading both versions of
//! the chunks that differ and nothing more.
//!
//! `cargo bench --all-features --bench changes -- WORLD [CHUNKS [FOLDER]]` tiles the finished chunks
//! of `WORLD`, which must be of 1.18 or later, to 200,000. In the night a tenth of them are saved
//! again, and a hundredth get other blocks. `FOLDER` keeps the database, and is used again if it has
//! one. `REGIONSTORE` names another build of the command.

mod support;

use std::path::Path;
use std::process::Command;

use regionstore::interop::Source;
use regionstore::{Options, Selection};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 5;
const SECTOR: usize = 4096;
const EVENING: u32 = 1_760_000_000;

fn main() -> Result {
    let (arguments, scratch) = (support::arguments(), tempfile::tempdir()?);
    let Some(world) = arguments.first() else {
        eprintln!("skipped: give a Minecraft world whose chunks it can tile");
        return Ok(());
    };
    let chunks: u32 = arguments.get(1).map_or(Ok(200_000), |chunks| chunks.parse())?;
    let folder = arguments.get(2).map_or(scratch.path(), Path::new);
    if !folder.join("large.db").exists() {
        let (tiles, side) = (finished_chunks(Path::new(world))?, chunks.isqrt() as i32 + 1);
        for (name, is_morning) in [("evening", false), ("morning", true)] {
            save_world(&folder.join("large/region"), &tiles, side, is_morning)?;
            run(folder, "snapshot large large.db")?;
            run(folder, &format!("checkpoint make large.db {name}"))?;
        }
        std::fs::remove_dir_all(folder.join("large"))?;
    }
    let (mut differing, mut places) = (0, 0);
    let [reading, listing] = support::medians(ROUNDS, |contestant| {
        support::seconds(|| match contestant {
            0 => differing = read_differing(&folder.join("large.db")).unwrap(),
            _ => {
                places = run(folder, "changes large.db --checkpoint evening")
                    .unwrap()
                    .matches("--exact")
                    .count()
            }
        })
    });
    println!("chunks that differ\tplaces\treading on one thread, s\tchanges, s\tratio");
    println!("{differing}\t{places}\t{reading:.2}\t{listing:.2}\t{:.2}", listing / reading);
    Ok(())
}

fn run(folder: &Path, line: &str) -> Result<String> {
    let command =
        std::env::var_os("REGIONSTORE").unwrap_or(env!("CARGO_BIN_EXE_regionstore").into());
    let output = Command::new(command).args(line.split(' ')).current_dir(folder).output()?;
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout)?),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

fn read_differing(path: &Path) -> Result<u64> {
    let db = Options::new().read_only(true).open(path)?;
    let sides = [db.open_checkpoint("evening")?, db.snapshot()];
    let (layers, mut buffer, mut count) =
        ([sides[0].layer("region")?, sides[1].layer("region")?], Vec::new(), 0);
    for change in sides[0].diff(&sides[1], &Selection::all_layers())? {
        let position = change?.address().position().ok_or("not a chunk")?;
        layers.iter().try_for_each(|layer| layer.read_into(position, &mut buffer).map(drop))?;
        count += 1;
    }
    Ok(count)
}

/// Where the values of the fields that start with `header` begin.
fn values_after(payload: &[u8], header: &[u8]) -> Vec<usize> {
    let found = payload.windows(header.len()).enumerate().filter(|(_, bytes)| *bytes == header);
    found.map(|(at, _)| at + header.len()).collect()
}

/// A chunk, and where the fields lie that a copy of it needs changed.
struct Tile {
    payload: Vec<u8>,
    position: [usize; 2],
    times: [usize; 2],
    /// The longs of the highest section that has 4 bits a block.
    blocks: usize,
}

fn finished_chunks(world: &Path) -> Result<Vec<Tile>> {
    let mut tiles = Vec::new();
    for chunk in Source::open(world)?.chunks() {
        let payload = chunk?.payload;
        let last = |header: &[u8]| values_after(&payload, header).pop();
        let tile = || {
            last(b"\0\x0eminecraft:full").or(last(b"Status\0\x04full"))?;
            Some(Tile {
                position: [last(b"\x03\0\x04xPos")?, last(b"\x03\0\x04zPos")?],
                times: [last(b"\x04\0\x0aLastUpdate")?, last(b"\x04\0\x0dInhabitedTime")?],
                blocks: last(b"\x0c\0\x04data\0\0\x01\0")?,
                payload: payload.clone(),
            })
        };
        tiles.extend(tile());
    }
    if tiles.is_empty() {
        Err("the world has no finished chunks of 1.18 or later".into())
    } else {
        Ok(tiles)
    }
}

/// Players keep to patches of 16 by 16 chunks. In the morning only the regions with one are written.
fn save_world(folder: &Path, tiles: &[Tile], side: i32, is_morning: bool) -> Result {
    std::fs::create_dir_all(folder)?;
    let mut deflater =
        libdeflater::Compressor::new(libdeflater::CompressionLvl::new(1).unwrap_or_default());
    let (span, mut packed) = (-side / 2..side - side / 2, vec![0; 255 * SECTOR]);
    let chance =
        |[x, z]: [i32; 2]| fastrand::Rng::with_seed((i64::from(x) << 32 ^ i64::from(z)) as u64);
    let is_visited =
        |[x, z]: [i32; 2]| is_morning && ((x >> 4) * 3 + (z >> 4) * 7).rem_euclid(10) == 0;
    let regions = span.start >> 5..=(span.end - 1) >> 5;
    for (region_x, region_z) in regions.clone().flat_map(|x| regions.clone().map(move |z| (x, z))) {
        let slots = (0..1024)
            .map(|slot| (slot as usize, [region_x * 32 + slot % 32, region_z * 32 + slot / 32]));
        if is_morning && !slots.clone().any(|(_, at)| is_visited(at)) {
            continue;
        }
        let mut file = vec![0; 2 * SECTOR];
        for (slot, at) in slots.filter(|(_, at)| at.iter().all(|axis| span.contains(axis))) {
            let tile =
                &tiles[(at[0] - span.start + (at[1] - span.start) * side) as usize % tiles.len()];
            let (mut payload, mut rng) = (tile.payload.clone(), chance(at));
            for axis in 0..2 {
                payload[tile.position[axis]..][..4].copy_from_slice(&at[axis].to_be_bytes());
            }
            if is_visited(at) {
                tile.times.iter().for_each(|&time| rng.fill(&mut payload[time + 5..time + 8]));
                // Rows of blocks change places, so that all stay within the palette.
                for _ in 0..if rng.u8(..10) == 0 { 8 } else { 0 } {
                    let [from, to] = [(); 2].map(|()| tile.blocks + 8 * rng.usize(..256));
                    payload.copy_within(from..from + 8, to);
                }
            }
            let len = deflater.zlib_compress(&payload, &mut packed)?;
            let location = (file.len() / SECTOR) << 8 | (len + 5).div_ceil(SECTOR);
            let time = EVENING + 40_000 * u32::from(is_visited(at));
            file[4 * slot..][..4].copy_from_slice(&(location as u32).to_be_bytes());
            file[SECTOR + 4 * slot..][..4].copy_from_slice(&time.to_be_bytes());
            file.extend([&(len as u32 + 1).to_be_bytes()[..], &[2], &packed[..len]].concat());
            file.resize(file.len().next_multiple_of(SECTOR), 0);
        }
        std::fs::write(folder.join(format!("r.{region_x}.{region_z}.mca")), file)?;
    }
    Ok(())
}
