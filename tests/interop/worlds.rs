//! Small worlds as the games keep them, and ways to play in them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regionstore::Position;
use regionstore::interop::Source;
use rusqlite::Connection;

use crate::fixtures::*;
use crate::shell::Shell;

pub fn field(tag: u8, name: &str, value: &[u8]) -> Vec<u8> {
    [&[tag][..], &(name.len() as u16).to_be_bytes(), name.as_bytes(), value].concat()
}

pub fn compound(name: &str, fields: &[Vec<u8>]) -> Vec<u8> {
    field(10, name, &[fields.concat(), vec![0]].concat())
}

pub fn byte_array(name: &str, bytes: &[u8]) -> Vec<u8> {
    field(7, name, &[&(bytes.len() as u32).to_be_bytes(), bytes].concat())
}

/// The fields of a chunk of terrain in which players have spent `ticks`.
pub fn terrain_fields([x, z]: [i32; 2], blocks: &str, ticks: i64) -> Vec<Vec<u8>> {
    vec![
        byte_array("sections", blocks.as_bytes()),
        field(3, "xPos", &x.to_be_bytes()),
        field(3, "zPos", &z.to_be_bytes()),
        field(4, "InhabitedTime", &ticks.to_be_bytes()),
        field(4, "LastUpdate", &ticks.to_be_bytes()),
    ]
}

pub fn terrain(at: [i32; 2], blocks: &str) -> Vec<u8> {
    compound("", &terrain_fields(at, blocks, 0))
}

pub fn entities([x, z]: [i32; 2], what: &str) -> Vec<u8> {
    let position = field(11, "Position", &[2, x, z].map(i32::to_be_bytes).concat());
    compound("", &[byte_array("Entities", what.as_bytes()), position])
}

pub fn level_dat(seed: i64) -> Vec<u8> {
    let settings = compound("WorldGenSettings", &[field(4, "seed", &seed.to_be_bytes())]);
    encode(1, &compound("", &[compound("Data", &[settings])]))
}

/// Writes the Anvil regions that these chunks need.
pub fn save_regions(folder: &Path, chunks: impl IntoIterator<Item = ([i32; 2], Vec<u8>)>) {
    let mut regions = BTreeMap::<_, Vec<_>>::new();
    for ([x, z], payload) in chunks {
        let slot = ((x & 31) + 32 * (z & 31)) as usize;
        regions.entry((x >> 5, z >> 5)).or_default().push((slot, 2, encode(2, &payload)));
    }
    for ((x, z), chunks) in regions {
        write(folder.join(format!("r.{x}.{z}.mca")), anvil_of(&chunks));
    }
}

/// Writes terrain, entities and points of interest that all say `what`, for a row of chunks.
pub fn save_dimension(folder: &Path, row: impl Iterator<Item = i32> + Clone, what: &str) {
    let places = row.map(|x| [x, 0]);
    save_regions(&folder.join("region"), places.clone().map(|at| (at, terrain(at, what))));
    save_regions(&folder.join("entities"), places.clone().map(|at| (at, entities(at, what))));
    let poi = compound("", &[byte_array("Sections", what.as_bytes())]);
    save_regions(&folder.join("poi"), places.map(|at| (at, poi.clone())));
}

/// `world` has four chunks in two regions, and the Nether has two chunks.
pub fn minecraft_world() -> Shell {
    let shell = Shell::new();
    write(shell.path("world/level.dat"), level_dat(7));
    write(shell.path("world/playerdata/ada.dat"), "3 apples");
    save_dimension(&shell.path("world"), -2..2, "house");
    save_dimension(&shell.path("world/DIM-1"), 0..2, "lava");
    shell
}

/// `world` has a column of four blocks at each x from -2 to 1. Gives the map, still open.
pub fn luanti_world() -> (Shell, Connection) {
    let shell = Shell::new();
    write(shell.path("world/world.mt"), "gameid = mine\nbackend = sqlite3\n");
    write(shell.path("world/map_meta.txt"), "seed = 7\n[end_of_params]\n");
    let map = luanti_map(&shell.path("world/map.sqlite"));
    for (x, y) in (-2..2).flat_map(|x| (-2..2).map(move |y| (x, y))) {
        save_block(&map, [x, y, 0], &block(1));
    }
    (shell, map)
}

#[derive(Debug, PartialEq)]
pub enum Content {
    Bytes(Vec<u8>),
    Chunks(BTreeMap<Position, Vec<u8>>),
}

/// Every file of a world as the game sees it, however its chunks are laid out in it.
pub fn contents(world: &Path) -> BTreeMap<PathBuf, Content> {
    let content = |(name, bytes): (PathBuf, Vec<u8>)| {
        let path = world.join(&name);
        match Source::open(&path).is_ok().then(|| read_all(&path)) {
            Some((chunks, errors)) if errors.is_empty() => (name, Content::Chunks(chunks)),
            _ => (name, Content::Bytes(bytes)),
        }
    };
    files_in(world).into_iter().map(content).collect()
}

pub fn copy_folder(from: &Path, to: &Path) {
    files_in(from).iter().for_each(|(name, bytes)| drop(write(to.join(name), bytes)));
}

/// Holds `session.lock` as Java does, against other processes.
#[cfg(unix)]
pub fn start_minecraft_server(world: &Path) -> fs::File {
    let lock = fs::File::create(world.join("session.lock")).unwrap();
    rustix::fs::fcntl_lock(&lock, rustix::fs::FlockOperation::NonBlockingLockExclusive).unwrap();
    lock
}

impl Shell {
    /// Takes a snapshot of `world` into `db`, and gives the name of its checkpoint.
    #[track_caller]
    pub fn snapshot(&self) -> String {
        self.json(0, "snapshot world db")["checkpoint"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn count(&self, layer: &str) -> usize {
        self.ok(&format!("ls db --layer {layer}")).lines().count()
    }

    pub fn delete(&self, name: &str) {
        let path = self.path(name);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }
}
