//! `export --force` makes a folder an earlier state, can be undone, and keeps away from a running
//! server and from the wrong folder.

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

#[test]
fn newer_and_unreadable_regions_are_named_and_a_dry_run_leaves_them() {
    for format in ["", " --format anvil"] {
        let shell = minecraft_world();
        shell.snapshot();
        let then = contents(&shell.path("world"));
        save_regions(
            &shell.path("world/region"),
            [0, 64].map(|x| ([x, 0], terrain([x, 0], "new"))),
        );
        write(shell.path("world/poi/r.5.5.mca"), "cut short");
        let before = files_in(&shell.path("world"));

        let line = format!("export db world --force{format}");
        let foreseen = shell.json(0, &format!("{line} --dry-run"));
        assert!(files_in(&shell.path("world")) == before);
        assert_eq!(foreseen["losses"].as_array().unwrap().len(), 3, "{foreseen}");
        let errors = shell.ends(0, &line).1;
        for said in [
            "r.0.0.mca: of its chunks, 1 newer",
            "r.2.0.mca: of its chunks, 1 not in the database",
            "r.5.5.mca: it cannot be read",
        ] {
            assert!(errors.contains(said), "{errors}");
        }
        assert_eq!(contents(&shell.path("world")), then);
    }
}

#[cfg(unix)]
#[test]
fn a_world_is_not_replaced_under_a_running_minecraft_server() {
    let shell = minecraft_world();
    shell.snapshot();
    save_dimension(&shell.path("world"), -2..2, "newer");
    let newer = contents(&shell.path("world/region"));
    let server = start_minecraft_server(&shell.path("world"));
    for rest in ["world", "world --format anvil", "world/DIM-1 --format anvil --layer region"] {
        let errors = shell.ends(1, &format!("export db {rest} --force")).1;
        assert!(errors.contains("running server"), "{errors}");
    }
    assert_eq!(contents(&shell.path("world/region")), newer);
    shell.snapshot();
    drop(server);
    shell.ends(0, "export db world --force");
}

#[test]
fn a_luanti_maps_newer_blocks_are_named_and_an_open_map_is_refused() {
    let (shell, map) = luanti_world();
    shell.snapshot();
    save_block(&map, [0, 0, 0], &block(2));
    if cfg!(target_os = "linux") {
        assert!(shell.ends(1, "export db world --force").1.contains("running server"));
    }
    drop(map);
    assert!(shell.ends(0, "export db world --force --server-stopped").1.contains("1 new or other"));
    assert_eq!(read_all(shell.path("world")).0[&[0, 0, 0]], block(1));
}

/// Runs the command that another one has printed after `caption`.
pub fn run_printed(shell: &Shell, printed: &str, caption: &str) -> String {
    let line = printed.lines().find_map(|line| line.strip_prefix(caption)).unwrap();
    shell.ends(0, line.strip_prefix(": regionstore ").unwrap().replace('"', "").as_str()).0
}

fn play_on(shell: &Shell) {
    save_dimension(&shell.path("world"), -2..40, "crater");
    save_dimension(&shell.path("world/DIM1"), 0..2, "a later dimension");
    write(shell.path("world/playerdata/bob.dat"), "came later");
    write(shell.path("world/datapacks/later/pack.mcmeta"), "{}");
}

#[test]
fn the_folder_becomes_the_checkpoint_but_for_what_was_excluded_and_the_way_back_is_printed() {
    let shell = minecraft_world();
    write(shell.path("world/logs/old.log"), "excluded");
    let checkpoint = shell.json(0, "snapshot world world/db --exclude logs")["checkpoint"].clone();
    let world = || {
        let mut files = contents(&shell.path("world"));
        files.retain(|name, _| !name.starts_with("db"));
        files
    };
    let mut then = world();
    play_on(&shell);
    write(shell.path("world/logs/new.log"), "too");
    then.insert("logs/new.log".into(), Content::Bytes(b"too".into()));
    let played = world();

    // The database inside the folder stays, also when its copy is exported.
    shell.ok("backup world/db copy");
    let printed = shell.ends(0, "export copy world --force").0;
    assert!(printed.contains(checkpoint.as_str().unwrap()), "{printed}");
    assert_eq!(world(), then);
    assert!(!shell.path("world/DIM1").exists());
    assert!(shell.path("world.before-export-1/playerdata/bob.dat").exists());
    shell.ok("verify world/db");

    write(shell.path("world/playerdata/cy.dat"), "came after the export");
    let exported = world();
    let printed = run_printed(&shell, &printed, "To go back");
    assert_eq!(world(), played);
    assert!(!shell.path("world.before-export-1").exists());
    run_printed(&shell, &printed, "To go back");
    assert_eq!(world(), exported);
}

#[test]
fn an_export_that_was_killed_while_it_moved_files_out_is_undone() {
    let shell = minecraft_world();
    shell.snapshot();
    play_on(&shell);
    let played = contents(&shell.path("world"));
    shell.ends(0, "export db world --force");
    shell.delete("world");
    shell.delete("world.before-export-1/.regionstore-whole");
    std::fs::create_dir(shell.path("world")).unwrap();
    std::fs::rename(shell.path("world.before-export-1/region"), shell.path("world/region"))
        .unwrap();
    shell.ok("undo-export world.before-export-1");
    assert_eq!(contents(&shell.path("world")), played);
    shell.ends(1, "undo-export world");
}

#[test]
fn another_world_and_a_folder_too_high_or_too_low_are_refused() {
    let shell = Shell::new();
    for (world, seed) in [("server/world", 1), ("other", 2)] {
        write(shell.path(world).join("level.dat"), level_dat(seed));
        save_dimension(&shell.path(world), 0..2, world);
    }
    write(shell.path("server/world_nether/level.dat"), level_dat(1));
    save_dimension(&shell.path("server/world_nether/DIM-1"), 0..2, "lava");
    save_dimension(&shell.path("server/world/DIM1"), 0..2, "void");
    write(shell.path("letters/dear.txt"), "no world at all");
    shell.ok("snapshot server server.db");
    shell.ok("snapshot server/world world.db");
    let before = files_in(&shell.path(""));
    for rest in [
        "world.db other --force",
        "world.db server --force",
        "world.db server/world/region --force",
        "world.db server/world/DIM1 --force",
        "world.db server/world_nether --force",
        "world.db letters --force",
        "server.db server/world --force",
        "server.db server/world",
    ] {
        assert!(
            shell.ends(1, &format!("export {rest}")).1.contains("Nothing was changed"),
            "{rest}"
        );
    }
    assert!(files_in(&shell.path("")) == before);
}

#[test]
fn a_side_worlds_new_seed_and_a_lost_level_file_do_not_stop_it() {
    let shell = Shell::new();
    for (world, seed) in [("world/main", 1), ("world/mining", 2)] {
        write(shell.path(world).join("level.dat"), level_dat(seed));
        save_dimension(&shell.path(world), 0..2, "house");
    }
    shell.snapshot();
    let then = contents(&shell.path("world"));
    write(shell.path("world/mining/level.dat"), level_dat(3));
    shell.ends(0, "export db world --force");
    ["world/main/level.dat", "world/mining"].into_iter().for_each(|name| shell.delete(name));
    shell.ends(0, "export db world --force");
    assert_eq!(contents(&shell.path("world")), then);
}

#[cfg(unix)]
#[test]
fn after_an_export_by_root_the_folder_is_still_its_owners() {
    use std::os::unix::fs::{MetadataExt, chown};
    let shell = minecraft_world();
    shell.snapshot();
    shell.delete("world/DIM-1");
    let paths = |folder: &str| {
        let files = files_in(&shell.path(folder)).into_keys();
        let paths = files
            .flat_map(|it| Vec::from_iter(it.ancestors().map(|it| shell.path(folder).join(it))));
        Vec::from_iter(paths)
    };
    if paths("world").iter().any(|path| chown(path, Some(1234), Some(4321)).is_err()) {
        return;
    }
    for format in ["", " --format anvil"] {
        shell.ends(0, &format!("export db world --force{format}"));
        for path in paths("world").iter().chain([&shell.path("world.before-export-1/region")]) {
            let file = path.metadata().unwrap();
            assert_eq!((file.uid(), file.gid()), (1234, 4321), "{}", path.display());
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn luanti_is_seen_whatever_path_it_has_opened_and_also_while_it_idles() {
    let (shell, map) = luanti_world();
    drop(map);
    shell.snapshot();
    write(shell.path("world/mod_storage.sqlite"), "");
    std::fs::create_dir(shell.path("container")).unwrap();
    for name in ["map.sqlite", "mod_storage.sqlite"] {
        let theirs = shell.path("container").join(name);
        std::fs::hard_link(shell.path("world").join(name), &theirs).unwrap();
        let _server = std::fs::File::open(theirs).unwrap();
        assert!(shell.ends(1, "export db world --force").1.contains("running server"), "{name}");
    }
}

#[test]
fn the_database_is_no_destination() {
    let shell = minecraft_world();
    shell.snapshot();
    for rest in ["db --force", "./db/", "db --format anvil"] {
        assert!(shell.ends(1, &format!("export db {rest}")).1.contains("the database"), "{rest}");
    }
    shell.ok("verify db");
}

#[test]
fn chunks_alone_do_not_go_to_the_wrong_world_or_folder() {
    let shell = minecraft_world();
    shell.snapshot();
    copy_folder(&shell.path("world"), &shell.path("other"));
    write(shell.path("other/level.dat"), level_dat(8));
    for rest in ["other", "other --layer region", "world/region", "."] {
        let errors = shell.ends(1, &format!("export db {rest} --format anvil --force")).1;
        assert!(errors.contains("Nothing was changed"), "{rest}: {errors}");
    }
    write(shell.path("plain/notes.txt"), "");
    for _ in 0..2 {
        shell.ok("export db plain --format anvil --force");
    }

    let (shell, map) = luanti_world();
    drop(map);
    shell.snapshot();
    let line = "export db world --format luanti --force --server-stopped";
    shell.ok(line);
    write(shell.path("world/map_meta.txt"), "seed = 8\n");
    assert!(shell.ends(1, line).1.contains("another world"));
}

#[cfg(unix)]
#[test]
fn chunks_alone_are_as_private_as_their_world() {
    use std::os::unix::fs::PermissionsExt;
    let shell = minecraft_world();
    std::fs::set_permissions(shell.path("world"), PermissionsExt::from_mode(0o750)).unwrap();
    shell.snapshot();
    shell.ok("export db out --format anvil");
    assert_eq!(shell.path("out").metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn an_emptied_file_gives_way_to_its_last_version() {
    let shell = minecraft_world();
    shell.snapshot();
    let then = contents(&shell.path("world"));
    write(shell.path("world/level.dat"), "");
    write(shell.path("world/playerdata/ada.dat"), [0; 40]);
    write(shell.path("world/region/r.0.0.mca"), "");
    shell.ends(4, "snapshot world db");
    shell.ends(0, "export db world --force");
    assert_eq!(contents(&shell.path("world")), then);
}

#[cfg(unix)]
#[test]
fn folders_on_other_disks_go_back_where_they_lie() {
    use std::os::unix::fs::symlink;
    let shell = minecraft_world();
    let world = shell.path("world");
    for (link, target) in [("world/DIM-1", "disk"), ("world/DIM-1/region", "another")] {
        std::fs::rename(shell.path(link), shell.path(target)).unwrap();
        symlink(shell.path(target), shell.path(link)).unwrap();
    }
    symlink(shell.path("world/playerdata"), shell.path("disk/players")).unwrap();
    shell.ends(0, "snapshot world db --exclude *.log");
    write(shell.path("disk/latest.log"), "kept");
    let then = contents(&world);
    save_dimension(&world.join("DIM-1"), 0..70, "later");
    write(world.join("playerdata/bob.dat"), "later");
    let later = contents(&world);

    let server = start_minecraft_server(&world);
    assert!(shell.ends(1, "export db world --force").1.contains("running server"));
    drop(server);
    shell.delete("world/session.lock");
    // The links are the source's own. Through a copy of them, its world must not change.
    std::fs::create_dir(shell.path("copy")).unwrap();
    write(shell.path("copy/level.dat"), level_dat(7));
    symlink(shell.path("disk"), shell.path("copy/DIM-1")).unwrap();
    assert!(shell.ends(1, "export db copy --force").1.contains("it is a link"));
    assert_eq!(contents(&world), later);

    let (mut printed, errors) = shell.ends(0, "export db world --force");
    assert!(errors.contains("another.before-export-1"), "{errors}");
    for state in [&then, &later, &then] {
        assert_eq!(&contents(&world), state);
        assert!(world.join("DIM-1").is_symlink() && world.join("DIM-1/region").is_symlink());
        let line = printed.lines().find_map(|it| it.strip_prefix("To go back: regionstore "));
        printed = shell.ends(0, line.unwrap()).0;
    }
}
