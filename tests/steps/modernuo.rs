//! What a ModernUO server does around its cache: the fingerprint, and the rule for diagonals.

use std::fs;
use std::process::Command;

use regionstore::interop::swb::{self, Header, Writer};
use regionstore::steps::{Direction, Mover, Steps};
use xxhash_rust::xxh3::xxh3_64_with_seed;

fn fingerprint(tiles: Option<&str>, map: &str) -> u64 {
    let hash = |bytes: &[u8]| xxh3_64_with_seed(bytes, 9_609_125_370_673_258_709);
    let parts = [tiles.map_or(0, |tiles| hash(tiles.as_bytes())), hash(map.as_bytes())];
    hash(&parts.map(u64::to_le_bytes).concat())
}

#[test]
fn the_fingerprint_covers_the_tiles_and_the_maps_files_that_are_there() {
    let folder = tempfile::tempdir().unwrap();
    swb::server_fingerprint(&folder, 1).unwrap_err();
    let long = "statics".repeat(99_999);
    for (name, content, expected) in [
        ("map1.mul", "map", fingerprint(None, "map")),
        ("map0.mul", "another", fingerprint(None, "map")),
        ("statics1.mul", &long, fingerprint(None, &format!("map{long}"))),
        ("STAIDX1.MUL", "index", fingerprint(None, &format!("mapindex{long}"))),
        ("TileData.mul", "tiles", fingerprint(Some("tiles"), &format!("mapindex{long}"))),
        ("map1LegacyMUL.uop", "uop", fingerprint(Some("tiles"), &format!("uopindex{long}"))),
    ] {
        fs::write(folder.path().join(name), content).unwrap();
        assert_eq!(swb::server_fingerprint(&folder, 1).unwrap(), expected, "{name}");
    }
}

#[test]
fn the_command_tells_whether_a_file_is_stale() {
    let folder = tempfile::tempdir().unwrap();
    let header = Header::new(2, fingerprint(None, "map"));
    Writer::create(folder.path().join("2.swb"), header).unwrap().finish().unwrap();
    for (map, status) in [("map", 0), ("patched map", 3)] {
        fs::write(folder.path().join("map2.mul"), map).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_regionstore"));
        let output = command.current_dir(&folder).args(["check-swb", "2.swb", "."]).output();
        assert_eq!(output.unwrap().status.code(), Some(status));
    }
}

#[test]
fn a_diagonal_needs_both_sides_for_a_player_and_one_for_a_creature() {
    for (walk, wet) in (0..=255u8).flat_map(|walk| [0, 0x41, 0xAA, 0xFF].map(|wet| (walk, wet))) {
        let mut steps = Steps::NONE;
        for (bit, way) in Direction::ALL.into_iter().enumerate() {
            steps = if walk >> bit & 1 == 1 { steps.with_walk(way, 1) } else { steps };
            steps = if wet >> bit & 1 == 1 { steps.with_swim(way, 2) } else { steps };
        }
        for (mover, sides) in [(Mover::PLAYER, 2), (Mover::CREATURE, 1)] {
            for (walks, swims) in [(true, false), (false, true), (true, true)] {
                let on_foot = |bit: usize| walks && walk >> (bit % 8) & 1 == 1;
                let open = |bit: usize| on_foot(bit) || swims && wet >> (bit % 8) & 1 == 1;
                for (bit, way) in Direction::ALL.into_iter().enumerate() {
                    let beside = u8::from(open(bit + 1)) + u8::from(open(bit + 7));
                    let allowed = open(bit) && (!way.is_diagonal() || beside >= sides);
                    let expected = allowed.then_some(if on_foot(bit) { 1 } else { 2 });
                    assert_eq!(mover.walks(walks).swims(swims).step(&steps, way), expected);
                }
            }
        }
    }
}
