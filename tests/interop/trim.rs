//! `trim` and `prune` by the time that players have spent in a chunk.

use crate::fixtures::*;
use crate::overwrite::run_printed;
use crate::shell::Shell;
use crate::worlds::*;

fn save_inhabited(dimension: &std::path::Path, row: std::ops::Range<i32>, ticks: fn(i32) -> i64) {
    let chunk = |x| ([x, 0], compound("", &terrain_fields([x, 0], "a", ticks(x))));
    save_regions(&dimension.join("region"), row.map(chunk));
}

/// Players live in chunk 0, of a row from -40 to 39.
fn world_with_a_base() -> Shell {
    let shell = minecraft_world();
    save_dimension(&shell.path("world"), -40..40, "a");
    save_inhabited(&shell.path("world"), -40..40, |x| if x == 0 { 99_999 } else { 0 });
    shell
}

fn row_in(shell: &Shell, folder: &str) -> Vec<i32> {
    read_all(shell.path(folder)).0.into_keys().map(|[x, _, _]| x).collect()
}

#[test]
fn chunks_that_nobody_stayed_in_go_with_their_entities_but_for_a_margin() {
    let shell = Shell::new();
    save_dimension(&shell.path("world"), -6..6, "a");
    save_dimension(&shell.path("world/DIM-1"), -6..6, "a");
    save_inhabited(&shell.path("world/DIM-1"), -6..6, |x| (x + 6).into());
    let chunk = |x| match x {
        -1 => compound("", &[compound("Level", &terrain_fields([x, 0], "old", 1200))]),
        5 => nbt(1, 9),
        _ => compound("", &terrain_fields([x, 0], "a", 1199)),
    };
    save_regions(&shell.path("world/region"), (-6..6).map(|x| ([x, 0], chunk(x))));
    shell.snapshot();

    assert_eq!(shell.json(0, "prune db --inhabited-under 1m")["count"], 30);
    assert_eq!(shell.json(0, "prune db --inhabited-under 1m --dimension nether")["count"], 36);
    let errors = shell.ends(0, "prune db --inhabited-under 1m --margin 2 --yes").1;
    assert!(errors.contains("kept 1 chunk without an InhabitedTime"), "{errors}");
    shell.ok("export db out");
    for folder in ["out/region", "out/entities", "out/poi"] {
        let kept = read_all(shell.path(folder)).0.into_keys().map(|[x, _, _]| x);
        assert_eq!(Vec::from_iter(kept), [-3, -2, -1, 0, 1, 3, 4, 5], "{folder}");
    }
    assert_eq!(read_clean(shell.path("out/DIM-1/entities")).len(), 12);
}

#[test]
fn a_trim_changes_the_games_folder_as_it_is_now_and_can_be_undone() {
    let shell = world_with_a_base();
    write(shell.path("world/logs/a.log"), "excluded");
    shell.ok("snapshot world db --exclude logs");
    save_inhabited(&shell.path("world"), -40..40, |x| if x == 0 || x == 9 { 99_999 } else { 0 });
    let (before, line) =
        (contents(&shell.path("world")), "trim db world --inhabited-under 1m --margin 1");
    assert_eq!(shell.json(0, line)["count"], 3 * 74);
    assert!(contents(&shell.path("world")) == before);

    let printed = shell.ok(&format!("{line} --yes"));
    for folder in ["world/region", "world/entities", "world/poi"] {
        assert_eq!(row_in(&shell, folder), [-1, 0, 1, 8, 9, 10]);
    }
    assert_eq!(shell.path("world/region/r.0.0.mca").metadata().unwrap().len(), (2 + 5) * 4096);
    // The nightly job goes on, though most of the world is gone.
    shell.snapshot();
    run_printed(&shell, &printed, "To undo it");
    assert!(contents(&shell.path("world")) == before);
}

#[cfg(unix)]
#[test]
fn a_trim_is_refused_beside_a_server_and_in_another_world() {
    let shell = world_with_a_base();
    shell.snapshot();
    let (server, line) =
        (start_minecraft_server(&shell.path("world")), "trim db world --box 1,0:9,0 --yes");
    assert!(shell.ends(1, line).1.contains("running server"));
    drop(server);
    write(shell.path("world/level.dat"), level_dat(8));
    assert!(shell.ends(1, line).1.contains("seed"));
    assert_eq!(row_in(&shell, "world/region").len(), 80);
}

#[test]
fn force_loaded_chunks_are_spared_in_every_version_of_their_list() {
    let list = |name, entry: &[Vec<u8>]| {
        field(9, name, &[&[10, 0, 0, 0, 1][..], &entry.concat(), &[0]].concat())
    };
    let packed = i64::from(-33i32 as u32).to_be_bytes();
    let forced = field(12, "Forced", &[&[0, 0, 0, 1][..], &packed].concat());
    let ticket =
        list("tickets", &[field(11, "chunk_pos", &[2, -33, 0].map(i32::to_be_bytes).concat())]);
    let of_a_mod = list("ForgeForced", &[list("ModForced", &[field(4, "Chunk", &packed)])]);
    for (file, data) in
        [("chunks", forced), ("minecraft/chunk_tickets", ticket), ("chunks", of_a_mod)]
    {
        let shell = world_with_a_base();
        let file = shell.path(&format!("world/data/{file}.dat"));
        write(&file, encode(1, &compound("", &[compound("data", &[data])])));
        shell.snapshot();
        for command in ["prune db", "trim db world"] {
            let (listed, errors) =
                shell.ends(0, &format!("{command} --inhabited-under 1m --margin 1"));
            assert!(errors.contains("1 chunk that the game keeps force-loaded"), "{errors}");
            assert!(listed.contains("remove 222 ") && !listed.contains("\t-34\t"), "{listed}");
        }
        write(file, "broken");
        assert!(shell.ends(1, "trim db world --outside 0,0:0,0 --yes").1.contains("force-loaded"));
    }
}

#[test]
fn a_fixed_inhabited_time_is_refused_by_the_setting_or_by_the_chunks() {
    let shell = world_with_a_base();
    let refused = |why: &str| {
        shell.snapshot();
        for command in ["prune db", "trim db world"] {
            assert!(
                shell.ends(1, &format!("{command} --inhabited-under 1m --yes")).1.contains(why)
            );
        }
    };
    let setting = |ticks| format!("chunks:\n  fixed-chunk-inhabited-time: {ticks} # a note\n");
    write(shell.path("world/config/paper-world-defaults.yml"), setting(0));
    refused("paper-world-defaults.yml");
    write(shell.path("world/paper-world.yml"), setting(-1));
    shell.ok("trim db world --inhabited-under 1m");
    save_inhabited(&shell.path("world"), -40..40, |x| if x < 30 { 600 } else { 0 });
    refused("0 or 30 s");
    assert_eq!((shell.count("region"), row_in(&shell, "world/region").len()), (80, 80));
}

#[test]
fn luantis_blocks_only_go_with_all_that_generating_them_would_touch() {
    let (shell, map) = luanti_world();
    [2, 20, 22].into_iter().for_each(|x| save_block(&map, [x, 0, 0], &block(2)));
    drop(map);
    shell.snapshot();
    let errors = shell.ends(0, "trim db world --outside -2,0:1,0 --server-stopped --yes").1;
    assert!(errors.contains("(2, 0, 0) is left"), "{errors}");
    assert_eq!(row_in(&shell, "world").last(), Some(&2));
}

#[test]
fn a_dimension_that_was_trimmed_to_nothing_comes_back_after_later_snapshots() {
    let shell = minecraft_world();
    let before = contents(&shell.path("world"));
    shell.snapshot();
    let printed = shell.ok("trim db world --dimension nether --box -9,-9:9,9 --yes");
    shell.snapshot();
    run_printed(&shell, &printed, "To undo it");
    assert_eq!(contents(&shell.path("world")), before);
}

#[test]
fn a_chunk_that_cannot_be_read_keeps_its_bytes_through_a_trim() {
    let shell = minecraft_world();
    shell.snapshot();
    let chunks = [(0, 2, encode(2, &terrain([0, 0], "house"))), (1, 53, b"a mod's".into())];
    let region = write(shell.path("world/region/r.0.0.mca"), anvil_of(&chunks));
    shell.ends(0, "trim db world --box 0,0:0,0 --yes");
    assert_eq!(row_in(&shell, "world/region"), [-2, -1]);
    assert!(std::fs::read(region).unwrap().windows(7).any(|bytes| bytes == b"a mod's"));
}

#[test]
fn pruning_a_luanti_mirror_leaves_what_would_be_generated_through_a_build() {
    let (shell, map) = luanti_world();
    write(shell.path("world/map_meta.txt"), "seed = 7\nchunksize = 3\n");
    for x in [100, 101, 104] {
        save_block(&map, [x, 0, 0], &block(1));
    }
    shell.snapshot();
    let (listed, errors) = shell.ends(0, "prune db --box 101,0:104,0 --yes");
    assert!(errors.contains("chunk (101, 0, 0) is left as it is"), "{errors}");
    assert_eq!(listed, "removed\tmap\t104\t0\t0\nRemoved 1 chunk\n");
}
