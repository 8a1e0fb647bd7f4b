//! `rollback` puts one area back in the game's own folder.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use regionstore::interop::mirror::{self, RollbackOptions};
use regionstore::{Bounds, Database, Progress};

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

/// A world of which there is a snapshot, and in which every chunk has been changed since.
fn griefed_world() -> (Shell, String) {
    let shell = minecraft_world();
    let checkpoint = shell.snapshot();
    save_dimension(&shell.path("world"), -2..4, "crater");
    save_dimension(&shell.path("world/DIM-1"), 0..2, "crater");
    write(shell.path("world/playerdata/ada.dat"), "no apples");
    (shell, checkpoint)
}

/// The x of each chunk that is still griefed, which terrain, entities and points agree on.
fn craters(dimension: &Path) -> Vec<i32> {
    let [terrain, entities, points] = ["region", "entities", "poi"].map(|kind| {
        let (mut chunks, errors) = read_all(dimension.join(kind));
        assert!(errors.is_empty(), "{errors:?}");
        chunks.retain(|_, payload| payload.windows(6).any(|word| word == b"crater"));
        Vec::from_iter(chunks.into_keys().map(|[x, _, _]| x))
    });
    assert!(terrain == entities && terrain == points, "{terrain:?} {entities:?} {points:?}");
    terrain
}

/// Rolls back the whole overworld through the library, with `watch` called at every step.
fn roll_back_watching(shell: &Shell, checkpoint: &str, watch: impl Fn() + Send + Sync + 'static) {
    let db = Database::open(shell.path("db")).unwrap();
    let progress = Progress::new().on_update(move |_, _| watch());
    let options = RollbackOptions::new(checkpoint, Bounds::ALL);
    mirror::roll_back(&db.with_progress(&progress), shell.path("world"), options).unwrap();
}

#[test]
fn it_lists_first_and_then_changes_the_area_alone() {
    let (shell, _) = griefed_world();
    let (before, line) =
        (files_in(&shell.path("world")), "rollback db world --at 0s --area 32,5:-0.3,9.75");
    let listed = shell.ok(line);
    assert!(listed.starts_with("modified\tregion\t-1\t0\t0\n"), "{listed}");
    assert!(
        listed.contains("removed\tpoi\t2\t0\t0\n") && listed.contains("-16,0:47,15"),
        "{listed}"
    );
    assert!(files_in(&shell.path("world")) == before);

    assert_eq!(shell.json(0, &format!("{line} --yes"))["count"], 12);
    assert_eq!(craters(&shell.path("world")), [-2, 3]);
    assert_eq!(read_all(shell.path("world/region")).0[&[0, 0, 0]], terrain([0, 0], "house"));
    assert!(!read_all(shell.path("world/region")).0.contains_key(&[2, 0, 0]));
    let after = files_in(&shell.path("world"));
    assert!(after.keys().eq(before.keys()));
    let is_outside =
        |name: &&PathBuf| name.starts_with("DIM-1") || name.extension().unwrap() == "dat";
    assert!(before.keys().filter(is_outside).all(|name| after[name] == before[name]));
}

#[test]
fn it_can_be_undone_from_a_checkpoint_that_no_time_picks() {
    let (shell, checkpoint) = griefed_world();
    let griefed = contents(&shell.path("world"));
    let line = "rollback db world --area -99,-99:99,99 --yes";
    let report = shell.json(0, &format!("{line} --at 0s"));
    let again = shell.json(0, &format!("{line} --at 0s"));
    assert!(again["checkpoint"] == checkpoint && again["count"] == 0, "{again}");
    shell.ok(&format!("{line} --checkpoint {}", report["undo_checkpoint"].as_str().unwrap()));
    assert_eq!(contents(&shell.path("world")), griefed);
}

#[test]
fn a_dimension_is_found_by_its_name_or_its_folder() {
    for name in ["nether", "minecraft:the_nether", "DIM-1"] {
        let (shell, _) = griefed_world();
        shell.ok(&format!("rollback db world --at 0s --area 0,0:0,0 --dimension {name} --yes"));
        assert_eq!(craters(&shell.path("world/DIM-1")), [1]);
        assert_eq!(craters(&shell.path("world")).len(), 6);
    }
    let errors =
        griefed_world().0.ends(2, "rollback db world --at 0s --area 0,0:0,0 --dimension end").1;
    assert!(errors.contains("DIM-1"), "{errors}");
}

#[test]
fn deleted_and_ruined_regions_come_back_and_unreadable_neighbours_keep_their_bytes() {
    let shell = minecraft_world();
    shell.snapshot();
    shell.delete("world/entities");
    let ruined = write(shell.path("world/region/r.-1.0.mca"), "cut short");
    let chunks = [(0, 2, encode(2, &terrain([0, 0], "crater"))), (1, 53, b"a mod's".into())];
    let partly = write(shell.path("world/region/r.0.0.mca"), anvil_of(&chunks));

    let errors = shell.ends(4, "rollback db world --at 0s --area -1,0:0,0 --yes").1;
    assert!(errors.contains("whole: -512,0:-1,511"), "{errors}");
    shell.ends(0, "rollback db world --at 0s --area -512,0:0,511 --yes");
    assert_eq!(read_clean(ruined), [-2, -1].map(|x| terrain([x, 0], "house")));
    assert_eq!(read_all(&partly).0[&[0, 0, 0]], terrain([0, 0], "house"));
    assert_eq!(&std::fs::read(&partly).unwrap()[3 * 4096 + 5..][..7], b"a mod's");
    assert_eq!(read_clean(shell.path("world/entities")).len(), 3);
}

#[test]
fn a_chunk_that_the_checkpoint_could_not_read_is_not_taken_for_a_new_one() {
    let shell = minecraft_world();
    write(shell.path("world/region/r.0.0.mca"), "cut short");
    shell.ends(4, "snapshot world db");
    save_dimension(&shell.path("world"), -2..2, "house");
    let errors = shell.ends(0, "rollback db world --at 0s --area -99,0:99,0 --yes").1;
    assert!(errors.contains("(0, 0, 0) is left as it is"), "{errors}");
    assert_eq!(read_clean(shell.path("world/region")).len(), 4);
}

#[test]
fn another_world_is_refused() {
    let (shell, _) = griefed_world();
    write(shell.path("world/level.dat"), level_dat(8));
    assert!(shell.ends(1, "rollback db world --at 0s --area 0,0:9,9 --yes").1.contains("seed"));
    assert_eq!(craters(&shell.path("world")).len(), 6);

    // Without a seed, the chunks have to tell.
    save_dimension(&shell.path("other"), -2..2, "crater");
    let line = "rollback db other --at 0s --area 0,0:9,9 --yes";
    assert!(shell.ends(1, line).1.contains("not the world"));
    save_dimension(&shell.path("other"), -2..0, "house");
    shell.ends(0, line);
}

#[cfg(unix)]
#[test]
fn it_only_lists_beside_a_running_server() {
    let (shell, _) = griefed_world();
    let _server = start_minecraft_server(&shell.path("world"));
    let line = "rollback db world --at 0s --area 0,0:9,9 --dimension nether";
    shell.ok(line);
    assert!(shell.ends(1, &format!("{line} --yes")).1.contains("running server"));
    assert_eq!(craters(&shell.path("world/DIM-1")), [0, 1]);
}

#[cfg(unix)]
#[test]
fn no_server_can_start_at_any_step() {
    let (shell, checkpoint) = griefed_world();
    shell.ok("backup db copy");
    // An export takes the lock as a server would, and from another process.
    let rival = Mutex::new(shell.command("export copy world --force --dry-run"));
    let refusals = Arc::new(Mutex::new(Vec::new()));
    let seen = refusals.clone();
    roll_back_watching(&shell, &checkpoint, move || {
        let errors = String::from_utf8(rival.lock().unwrap().output().unwrap().stderr).unwrap();
        seen.lock().unwrap().push(errors.contains("running server"));
    });
    let refusals = refusals.lock().unwrap();
    assert!(refusals.len() > 6 && !refusals.contains(&false), "{refusals:?}");
    assert!(!shell.path("world/session.lock").exists());
}

#[test]
fn after_a_kill_at_any_step_the_next_run_finishes_or_undoes_every_file() {
    let (shell, checkpoint) = griefed_world();
    let (world, states) = (shell.path("world"), Arc::new(Mutex::new(Vec::new())));
    let seen = states.clone();
    roll_back_watching(&shell, &checkpoint, move || seen.lock().unwrap().push(files_in(&world)));
    let mut states = states.lock().unwrap();
    states.retain(|files| files.contains_key(Path::new(".regionstore-rollback")));
    assert!(states.len() >= 6);

    let recover = |step: usize, name: &str| {
        states[step]
            .iter()
            .for_each(|(file, bytes)| drop(write(shell.path(name).join(file), bytes)));
        assert!(shell.ends(4, &format!("snapshot {name} db")).1.contains("cut short"));
        // What this run itself asks for changes nothing.
        let errors =
            shell.ends(0, &format!("rollback db {name} --at 0s --area 9999,0:9999,0 --yes")).1;
        let left = files_in(&shell.path(name));
        assert!(left.keys().all(|file| !file.to_string_lossy().contains(".regionstore")));
        (errors, craters(&shell.path(name)).len())
    };
    for step in 0..states.len() {
        let (errors, craters) = recover(step, &step.to_string());
        assert!(errors.contains("finished") && craters == 0, "step {step}: {errors}");
    }
    shell.ok(&format!("checkpoint drop db {checkpoint}"));
    let (errors, craters) = recover(3, "dropped");
    assert!(errors.contains("undid") && craters == 6, "{errors}");

    // Another state takes the name, as a snapshot does that comes within the same second.
    shell.feed(&format!("checkpoint drop db {checkpoint}"), b"");
    shell.ok(&format!("checkpoint make db {checkpoint}"));
    let (errors, craters) = recover(3, "name-taken");
    assert!(errors.contains("undid") && craters == 6, "{errors}");
}

#[test]
fn in_luanti_the_owner_confirms_that_the_server_is_stopped() {
    let (shell, map) = luanti_world();
    shell.snapshot();
    let mut expected = read_all(shell.path("world")).0;
    for position in [[-1, 1, 0], [0, 0, 0], [0, 90, 0], [0, -1, 0], [1, 0, 0]] {
        save_block(&map, position, &block(2));
    }
    expected.extend([[0, -1, 0], [1, 0, 0]].map(|outside| (outside, block(2))));
    let line = "rollback db world --at 0s --area -1,0,0:15,9999,15 --yes";
    if cfg!(target_os = "linux") {
        assert!(shell.ends(1, &format!("{line} --server-stopped")).1.contains("running server"));
    }
    drop(map);
    assert!(shell.ends(1, line).1.contains("--server-stopped"));
    assert_eq!(shell.json(0, &format!("{line} --server-stopped"))["count"], 3);
    assert!(read_all(shell.path("world")).0 == expected);
}

/// A block that the server has generated, or has only begun to.
fn land(seed: u64, is_generated: bool) -> Vec<u8> {
    let mut block = block(seed);
    block[1] = if is_generated { 0 } else { 8 };
    block
}

#[test]
fn luanti_is_not_made_to_generate_land_again_outside_the_area() {
    let (shell, map) = luanti_world();
    save_block(&map, [19, 0, 0], &land(1, false));
    shell.snapshot();
    // One cube from x = 18 to 22, and one from 28 to 32 with a neighbour at 33.
    [19, 20, 22, 30, 33].into_iter().for_each(|x| save_block(&map, [x, 0, 0], &land(2, true)));
    drop(map);
    let before = read_all(shell.path("world")).0;
    let line = |area| format!("rollback db world --at 0s --area {area} --server-stopped --yes");
    for area in ["304,0:335,15", "448,0:527,15"] {
        let (said, errors) = shell.ends(0, &line(area));
        assert!(errors.contains("would generate") && said.contains("Nothing in"), "{errors}");
        assert!(read_all(shell.path("world")).0 == before);
    }
    assert_eq!(shell.json(0, &line("304,0:367,15"))["count"], 3);
}

#[test]
fn each_world_of_a_server_is_judged_by_its_own_seed() {
    let shell = Shell::new();
    for (world, seed) in [("world/main", 1), ("world/mining", 2)] {
        write(shell.path(world).join("level.dat"), level_dat(seed));
        save_dimension(&shell.path(world), 0..2, "house");
    }
    shell.snapshot();
    write(shell.path("world/mining/level.dat"), level_dat(3));
    ["world/main", "world/mining"]
        .into_iter()
        .for_each(|world| save_dimension(&shell.path(world), 0..2, "crater"));
    let line = "rollback db world --at 0s --area 0,0:99,0 --yes --dimension";
    assert!(shell.ends(1, &format!("{line} mining")).1.contains("seed"));
    shell.ends(0, &format!("{line} main"));
    assert_eq!(craters(&shell.path("world/main")), [0; 0]);
    assert_eq!(craters(&shell.path("world/mining")), [0, 1]);
}

#[test]
fn a_world_that_paper_has_moved_into_the_main_one_is_rolled_back_there() {
    let shell = Shell::new();
    for (world, seed) in [("world/main", 1), ("world/mining", 2)] {
        write(shell.path(world).join("level.dat"), level_dat(seed));
        save_dimension(&shell.path(world), 0..2, "house");
    }
    shell.snapshot();
    shell.delete("world/mining");
    let moved = shell.path("world/main/dimensions/minecraft/mining");
    save_dimension(&moved, 0..2, "crater");
    let line = "rollback db world --at 0s --area 0,0:0,0 --yes --dimension mining";
    for (seed, status) in [(3i64, 1), (2, 0)] {
        let settings = compound("", &[compound("data", &[field(4, "seed", &seed.to_be_bytes())])]);
        write(moved.join("data/minecraft/world_gen_settings.dat"), encode(1, &settings));
        shell.ends(status, line);
    }
    assert_eq!(craters(&moved), [1]);
}

#[test]
fn minecraft_without_a_lock_is_seen_by_its_open_files_or_said_to_be_stopped() {
    let (shell, _) = griefed_world();
    write(shell.path("world/session.lock"), 1_500_000_000_000u64.to_be_bytes());
    let lines = ["rollback db world --at 0s --area 0,0:9,9 --yes", "export db world --force"];
    if cfg!(any(target_os = "linux", windows)) {
        let _server = std::fs::File::open(shell.path("world/DIM-1/region/r.0.0.mca")).unwrap();
        for line in lines {
            assert!(
                shell.ends(1, &format!("{line} --server-stopped")).1.contains("running server")
            );
        }
    }
    // An idle server has closed its regions, but not its log.
    let _server = std::fs::File::open(write(shell.path("logs/latest.log"), "Done")).unwrap();
    for line in lines {
        assert!(shell.ends(1, line).1.contains("--server-stopped"));
    }
    assert_eq!(craters(&shell.path("world")).len(), 6);
    lines.into_iter().for_each(|line| drop(shell.ends(0, &format!("{line} --server-stopped"))));
}

#[test]
fn a_part_of_a_region_that_was_cleared_in_place_comes_back() {
    let shell = minecraft_world();
    let line = format!("rollback db world --checkpoint {} --area 0,0:0,0 --yes", shell.snapshot());
    let mut bytes = std::fs::read(shell.path("world/region/r.0.0.mca")).unwrap();
    bytes[..4096].fill(0);
    let region = write(shell.path("world/region/r.0.0.mca"), bytes);
    shell.ends(0, "snapshot world db --yes");
    shell.ends(0, &line);
    assert_eq!(read_clean(region), [terrain([0, 0], "house")]);
}
