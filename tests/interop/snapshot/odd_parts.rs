//! One odd part of a server's folder never stops the rest from being backed up.

use std::fs;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

fn save_world(shell: &Shell, name: &str, seed: i64, chunks: i32, what: &str) {
    write(shell.path(name).join("level.dat"), level_dat(seed));
    save_dimension(&shell.path(name), 0..chunks, what);
}

#[track_caller]
fn assert_is_mirrored(shell: &Shell, folder: &str) {
    shell.ends(0, "export db out");
    let [exported, live] = ["out", "server"].map(|root| contents(&shell.path(root).join(folder)));
    assert!(exported == live, "{:?}\n{:?}", exported.keys(), live.keys());
    shell.delete("out");
}

#[test]
fn a_side_world_with_a_new_seed_is_taken_as_it_is_and_the_old_one_stays_in_history() {
    let shell = Shell::new();
    save_world(&shell, "server/world", 1, 2, "house");
    save_world(&shell, "server/mining", 2, 70, "holes");
    save_dimension(&shell.path("server/mining/DIM-1"), 0..2, "lava");
    let old = contents(&shell.path("server"));
    shell.ok("snapshot server db");
    shell.ok("checkpoint make db old");
    shell.delete("server/mining");
    save_world(&shell, "server/mining", 3, 1, "ore");
    save_world(&shell, "server/world", 1, 2, "tower");

    assert!(shell.ends(0, "snapshot server db").1.contains("mining: its seed is now 3"));
    assert_is_mirrored(&shell, "");
    shell.ok("snapshot server db");
    shell.ok("export db old --checkpoint old");
    assert!(contents(&shell.path("old")) == old);
}

#[test]
fn a_nearly_empty_world_is_kept_while_the_others_go_on() {
    for (main, side) in [(2, 70), (200, 70)] {
        let shell = Shell::new();
        save_world(&shell, "server/world", 1, main, "house");
        save_world(&shell, "server/side", 2, side, "town");
        shell.ok("snapshot server db");
        shell.delete("server/side");
        save_world(&shell, "server/side", 2, 1, "grass");
        save_world(&shell, "server/world", 1, main, "tower");

        assert!(shell.ends(4, "snapshot server db").1.contains("side: it is nearly empty"));
        assert_is_mirrored(&shell, "world");
        assert_eq!(shell.count("side/region"), 70);
        shell.ok("snapshot server db --yes");
        assert_is_mirrored(&shell, "");
    }
}

#[test]
fn worlds_that_paper_has_moved_are_followed_and_keep_their_own_seeds() {
    let shell = Shell::new();
    save_world(&shell, "server/world", 1, 2, "house");
    save_world(&shell, "server/Mining", 2, 40, "holes");
    shell.ok("snapshot server db");
    let save_moved = |name: &str, seed: i64, chunks: i32| {
        let folder = shell.path("server/world/dimensions/minecraft").join(name);
        let settings = compound("", &[compound("data", &[field(4, "seed", &seed.to_be_bytes())])]);
        write(folder.join("data/minecraft/world_gen_settings.dat"), encode(1, &settings));
        save_dimension(&folder, 0..chunks, name);
    };
    ["Mining", "world/region", "world/entities", "world/poi"]
        .iter()
        .for_each(|name| shell.delete(&format!("server/{name}")));
    save_moved("overworld", 1, 2);
    save_moved("mining", 2, 40);
    shell.ok("snapshot server db");
    assert_is_mirrored(&shell, "");

    shell.delete("server/world/dimensions/minecraft/mining");
    save_moved("mining", 3, 1);
    assert!(shell.ends(0, "snapshot server db").1.contains("mining: its seed is now 3"));
    assert_is_mirrored(&shell, "");
}

#[test]
fn dimensions_and_worlds_that_come_and_go_need_no_confirming() {
    let shell = Shell::new();
    save_world(&shell, "server/world", 1, 1, "house");
    for night in 0..3 {
        for name in ["world/dimensions/mod/vault", "world/DIM2", "game_"] {
            for number in 0..4 {
                save_dimension(&shell.path(&format!("server/{name}{night}{number}")), 0..9, name);
                if night > 0 {
                    shell.delete(&format!("server/{name}{}{number}", night - 1));
                }
            }
        }
        let said = shell.ok("snapshot server db");
        assert_eq!(said.contains("game_"), night > 0, "{said}");
        assert_is_mirrored(&shell, "");
    }
    // Nothing has taken its place.
    shell.delete("server/world/dimensions/mod/vault20");
    assert!(shell.ends(4, "snapshot server db").1.contains("vanished"));
}

#[test]
fn a_region_that_was_cleared_in_place_takes_one_confirmation() {
    for cleared in [4096, 8192] {
        let shell = minecraft_world();
        shell.snapshot();
        let path = shell.path("world/region/r.0.0.mca");
        let mut bytes = fs::read(&path).unwrap();
        bytes[..cleared].fill(0);
        write(&path, bytes);
        assert!(shell.ends(4, "snapshot world db").1.contains("--yes"));
        assert_eq!(shell.count("region"), 4);
        shell.ok("snapshot world db --yes");
        shell.ok("snapshot world db --read-all");
        shell.ok("export db out");
        assert_eq!(read_clean(shell.path("out/region")).len(), 2);
    }
}

#[test]
fn a_log_that_grows_is_stored_as_far_as_it_went() {
    let (shell, is_done) = (minecraft_world(), AtomicBool::new(false));
    let path = write(shell.path("world/latest.log"), "line\n".repeat(1_000_000));
    let output = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut log = fs::File::options().append(true).open(&path).unwrap();
            while !is_done.load(Ordering::Relaxed) {
                log.write_all(b"more\n").unwrap();
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
        });
        let output = shell.feed("snapshot world db", b"");
        is_done.store(true, Ordering::Relaxed);
        output
    });
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    shell.ok("export db out");
    let stored = fs::read(shell.path("out/latest.log")).unwrap();
    assert!(stored.len() >= 5_000_000 && fs::read(&path).unwrap().starts_with(&stored));
}

#[test]
fn sockets_and_the_files_of_mods_raise_no_complaint() {
    let (shell, _) = luanti_world();
    write(shell.path("world/worldmods/tests/fixture/world.mt"), "backend = dummy");
    write(shell.path("world/worldmods/tests/other/world.mt"), "backend = sqlite3");
    write(shell.path("world/worldmods/tests/other/map.sqlite"), "");
    let places = rusqlite::Connection::open(write(shell.path("world/webmap/map.sqlite"), ""));
    places.unwrap().execute_batch("CREATE TABLE markers (x, z)").unwrap();
    let expected = contents(&shell.path("world"));
    write(shell.path("world/old/.regionstore-set-aside"), "");
    #[cfg(unix)]
    let _socket = std::os::unix::net::UnixListener::bind(shell.path("world/socket")).unwrap();
    shell.ok("snapshot world db");
    shell.ok("export db out");
    assert_eq!(contents(&shell.path("out")), expected);
}

#[test]
fn an_emptied_level_or_player_is_named_and_its_last_version_kept() {
    for (name, emptied) in [("level.dat", vec![]), ("playerdata/ada.dat", vec![0; 900])] {
        let shell = minecraft_world();
        let before = contents(&shell.path("world"));
        shell.snapshot();
        write(shell.path("world").join(name), &emptied);
        let file_name = name.rsplit('/').next().unwrap();
        assert!(shell.ends(4, "snapshot world db").1.contains(file_name));
        shell.ends(0, "export db out");
        assert_eq!(contents(&shell.path("out")), before);

        shell.ends(0, "snapshot world db --yes");
        shell.ok("snapshot world db --read-all");
        assert_eq!(shell.feed(&format!("value get db mirror/files/{name}"), b"").stdout, emptied);
        assert!(shell.ends(0, "snapshot world first").1.contains(file_name));
    }
}

#[test]
fn an_alpha_world_is_stored_as_files_and_import_says_what_it_is() {
    let shell = Shell::new();
    write(shell.path("server/level.dat"), level_dat(1));
    for night in ["grass", "house"] {
        write(shell.path("server/0/1r/c.0.-1.dat"), encode(1, night.as_bytes()));
        shell.ok("snapshot server db");
        assert_is_mirrored(&shell, "");
    }
    assert!(shell.ends(1, "import server other").1.contains("Alpha"));
    fs::create_dir(shell.path("unmounted")).unwrap();
    shell.ends(1, "snapshot unmounted db");
}

#[test]
fn a_folder_of_regions_may_have_capitals() {
    let shell = Shell::new();
    save_regions(&shell.path("server/Region"), [([0, 0], terrain([0, 0], "house"))]);
    shell.ok("snapshot server db");
    assert_eq!(shell.count("region"), 1);
    assert_is_mirrored(&shell, "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_world_whose_name_is_not_utf8_is_stored_as_files() {
    use std::os::unix::ffi::OsStrExt;
    let shell = Shell::new();
    let world = shell.path("server").join(std::ffi::OsStr::from_bytes(b"caf\xE9"));
    save_dimension(&world, 0..2, "house");
    assert!(shell.ends(0, "snapshot server db").1.contains("UTF-8"));
    shell.ok("snapshot server db");
    shell.ok("export db out");
    assert!(files_in(&shell.path("out")) == files_in(&shell.path("server")));
}

#[test]
fn hundreds_of_dimensions_fit_and_their_list_does_not_swell_the_database() {
    let shell = Shell::new();
    save_world(&shell, "server", 1, 1, "house");
    for number in 0..345 {
        save_dimension(&shell.path(&format!("server/dimensions/mod/d{number}")), 0..1, "home");
    }
    // A smaller world would be left as it is, if compacting enlarged it.
    write(shell.path("server/large"), noise(1, 1_200_000));
    shell.ok("snapshot server db");
    shell.ok("compact db");
    assert_eq!(shell.count("dimensions/mod/d344/poi"), 1);
    let len: usize = files_in(&shell.path("db")).values().map(Vec::len).sum();
    assert!(len < 4_000_000, "{len}");
}
