//! `snapshot` never takes a mistake or an accident for what the owner wants.

use crate::fixtures::*;
use crate::worlds::*;

#[test]
fn what_cannot_be_read_is_kept_and_named_every_night_even_if_confirmed() {
    let shell = minecraft_world();
    shell.snapshot();
    let listed = shell.ok("ls db --layer region");
    write(shell.path("world/region/r.-1.0.mca"), "cut short");
    let chunks = [(0, 2, b"no zlib".into()), (1, 2, encode(2, &terrain([1, 0], "house")))];
    write(shell.path("world/region/r.0.0.mca"), anvil_of(&chunks));
    for line in ["snapshot world db", "snapshot world db", "snapshot world db --yes"] {
        let errors = shell.ends(4, line).1;
        assert!(errors.contains("r.-1.0.mca") && errors.contains("(0, 0, 0)"), "{errors}");
        assert_eq!(shell.ok("ls db --layer region"), listed);
    }
    shell.ok("export db out");
    assert_eq!(read_clean(shell.path("out/region")).len(), 4);
}

#[test]
fn an_emptied_region_is_kept_until_that_is_confirmed() {
    for (layer, len) in [("region", 0), ("region", 8192), ("entities", 0)] {
        let shell = minecraft_world();
        shell.snapshot();
        write(shell.path(&format!("world/{layer}/r.0.0.mca")), vec![0; len]);
        for _night in 0..2 {
            assert!(
                shell.ends(4, "snapshot world db").1.contains("r.0.0.mca: it has been emptied")
            );
            assert_eq!(shell.count(layer), 4);
        }
        shell.ok("snapshot world db --yes");
        assert_eq!(shell.count(layer), 2);
        shell.snapshot();
    }
}

#[test]
fn a_vanished_dimension_is_kept_with_its_files_until_that_is_confirmed() {
    let shell = minecraft_world();
    write(shell.path("world/DIM-1/data/raids.dat"), "none");
    let whole = contents(&shell.path("world"));
    shell.snapshot();
    shell.delete("world/DIM-1");
    for _night in 0..2 {
        assert!(shell.ends(4, "snapshot world db").1.contains("vanished"));
    }
    shell.ok("export db kept");
    assert_eq!(contents(&shell.path("kept")), whole);

    shell.ok("snapshot world db --yes");
    shell.ok("export db out");
    assert_eq!(contents(&shell.path("out")), contents(&shell.path("world")));
}

#[cfg(unix)]
#[test]
fn a_dimension_behind_a_dangling_link_is_kept_even_if_confirmed() {
    let shell = minecraft_world();
    shell.snapshot();
    shell.delete("world/DIM-1");
    std::os::unix::fs::symlink("../unmounted", shell.path("world/DIM-1")).unwrap();
    shell.ends(4, "snapshot world db --yes");
    assert_eq!(shell.count("DIM-1/region"), 2);
}

#[test]
fn a_luanti_map_that_is_emptied_or_ruined_is_kept() {
    let (shell, map) = luanti_world();
    shell.snapshot();
    map.execute_batch("DELETE FROM blocks").unwrap();
    assert!(shell.ends(4, "snapshot world db").1.contains("emptied"));
    write(shell.path("world/map.sqlite"), "ruined");
    shell.ends(4, "snapshot world db --yes");
    assert_eq!(shell.count("map"), 16);
}

#[test]
fn another_world_or_a_nearly_empty_one_needs_confirming() {
    let shell = minecraft_world();
    shell.snapshot();
    let before = shell.ok("ls db --layer region");
    copy_folder(&shell.path("world"), &shell.path("seed"));
    write(shell.path("seed/level.dat"), level_dat(8));
    save_dimension(&shell.path("no-seed"), -2..2, "desert");
    save_dimension(&shell.path("no-seed/DIM-1"), 0..2, "soul sand");
    copy_folder(&luanti_world().0.path("world"), &shell.path("luanti"));
    write(shell.path("empty/level.dat"), level_dat(7));
    copy_folder(&shell.path("empty"), &shell.path("small"));
    save_dimension(&shell.path("small"), 0..1, "house");
    for folder in ["region", "entities", "poi"] {
        std::fs::create_dir_all(shell.path("small/DIM-1").join(folder)).unwrap();
    }
    for (source, doubt) in [
        ("seed", "its seed is 8"),
        ("no-seed", "another world"),
        ("luanti", "another world"),
        ("empty", "no chunks"),
        ("small", "nearly empty"),
    ] {
        let errors = shell.ends(1, &format!("snapshot {source} db")).1;
        assert!(errors.contains(doubt) && errors.contains("--yes"), "{source}: {errors}");
        assert_eq!(shell.ok("ls db --layer region"), before);
    }
    assert_eq!(shell.ok("checkpoint list db").lines().count(), 1);
    shell.ok("snapshot luanti db --yes");
    shell.ok("export db out");
    assert_eq!(contents(&shell.path("out")), contents(&shell.path("luanti")));
}

#[test]
fn imported_chunks_are_replaced_only_if_confirmed_and_kept_in_a_checkpoint() {
    let shell = minecraft_world();
    shell.put("put db 70 0 0 --layer region", b"imported");
    assert!(shell.ends(1, "snapshot world db").1.contains("came in another way"));
    shell.ok("snapshot world db --yes");
    shell.ends(3, "get db 70 0 0 --layer region");
    let first = shell.json(0, "checkpoint list db")[0]["name"].as_str().unwrap().to_owned();
    assert_eq!(shell.ok(&format!("get db 70 0 0 --layer region --checkpoint {first}")), "imported");
}

#[test]
fn a_world_that_has_moved_to_another_back_end_is_refused_by_that_name() {
    let (shell, _map) = luanti_world();
    shell.snapshot();
    let before = shell.ok("ls db");
    write(shell.path("world/world.mt"), "backend = leveldb\r\n");
    let errors = shell.ends(1, "snapshot world db").1;
    assert!(errors.contains("leveldb") && errors.contains("--migrate"), "{errors}");
    assert_eq!(shell.ok("ls db"), before);
}

#[test]
fn a_world_that_has_lost_its_level_dat_is_named_once() {
    let shell = minecraft_world();
    shell.snapshot();
    shell.delete("world/level.dat");
    assert!(shell.ends(0, "snapshot world db").1.contains("level.dat: it is gone"));
    shell.ok("snapshot world db");
}

#[test]
fn a_copy_of_the_database_in_the_source_is_left_out_and_another_database_is_not() {
    let shell = minecraft_world();
    shell.put("put world/of-a-mod 0 0 0", b"chunk");
    shell.snapshot();
    shell.ok("backup db world/copy");
    assert!(shell.ends(0, "snapshot world db").1.contains("copy: left out"));
    shell.ok("snapshot world db");
    shell.ok("export db out");
    assert!(shell.path("out/of-a-mod").exists() && !shell.path("out/copy").exists());
    shell.ok("export db world --force");
    shell.ok("verify world/copy");
}
