//! `export` without a format gives back the folder that `snapshot` took.

use std::fs;

use rusqlite::Connection;

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

#[test]
fn every_checkpoint_comes_back_as_the_world_was() {
    let shell = minecraft_world();
    write(shell.path("world/datapacks/мой пак/pack.mcmeta"), "{}");
    write(shell.path("world").join(["long name"; 40].join("/")), "deep");
    write(shell.path("world/region/r.9.9.mca"), "");
    write(shell.path("world/region/old/r.0.0.mca"), anvil(&[b"a copy"]));
    write(shell.path("world/DIM1/region/r.0.0.linear"), linear(&[b"end"]));
    fs::create_dir(shell.path("world/stats")).unwrap();
    let mut nights = Vec::new();
    // A large file is stored in pieces of 4 MiB.
    for (night, len) in [9 << 20, 4 << 20, 0, 8 << 20].into_iter().enumerate() {
        write(
            shell.path("world/data/large.bin"),
            (0..len).map(|i| (i >> 16) as u8).collect::<Vec<_>>(),
        );
        save_dimension(&shell.path("world"), -2..1 + night as i32 % 2, &format!("night {night}"));
        nights.push((shell.snapshot(), contents(&shell.path("world"))));
    }
    for (night, (checkpoint, expected)) in nights.iter().enumerate() {
        shell.ok(&format!("export db {night} --checkpoint {checkpoint}"));
        assert!(contents(&shell.path(&night.to_string())) == *expected, "night {night}");
    }
    assert!(shell.path("0/stats").is_dir());
    shell.ok("export db chunks --format anvil");
    assert!(!shell.path("chunks/level.dat").exists());
}

#[test]
fn a_world_that_the_game_has_upgraded_comes_out_in_one_layout() {
    let shell = minecraft_world();
    let (old, old_contents) = (shell.snapshot(), contents(&shell.path("world")));
    fs::create_dir_all(shell.path("world/dimensions/minecraft/overworld")).unwrap();
    let moves = ["region", "entities", "poi"].map(|kind| (kind, format!("overworld/{kind}")));
    for (from, to) in moves.into_iter().chain([("DIM-1", "the_nether".into())]) {
        let to = shell.path("world/dimensions/minecraft").join(to);
        fs::rename(shell.path("world").join(from), to).unwrap();
    }
    shell.snapshot();
    shell.ok("export db new");
    shell.ok(&format!("export db old --checkpoint {old}"));
    assert_eq!(contents(&shell.path("new")), contents(&shell.path("world")));
    assert_eq!(contents(&shell.path("old")), old_contents);
    shell.ends(0, "export db old --force");
    assert_eq!(contents(&shell.path("old")), contents(&shell.path("world")));

    let overworld = shell.path("world/dimensions/minecraft/overworld");
    save_dimension(&overworld, -2..2, "crater");
    shell.ok(&format!("rollback db world --checkpoint {old} --area -99,0:99,0 --yes"));
    assert_eq!(contents(&shell.path("world")), contents(&shell.path("new")));
}

#[test]
fn a_luanti_map_keeps_its_schema() {
    let shell = Shell::new();
    write(shell.path("world/world.mt"), "gameid = mine\nplayer_backend = sqlite3\n");
    let map = Connection::open(shell.path("world/map.sqlite")).unwrap();
    map.execute_batch("CREATE TABLE blocks (x, y, z, data, PRIMARY KEY (x, z, y))").unwrap();
    map.execute("INSERT INTO blocks VALUES (1, -2, 3, ?1)", [stored_block(&block(1))]).unwrap();
    shell.snapshot();
    shell.ok("export db out");
    assert_eq!(contents(&shell.path("out")), contents(&shell.path("world")));
    let exported = Connection::open(shell.path("out/map.sqlite")).unwrap();
    assert_eq!(exported.query_row("SELECT y FROM blocks", [], |row| row.get(0)), Ok(-2));
}

#[test]
fn no_stored_name_leads_outside_the_destination() {
    let shell = minecraft_world();
    write(shell.path("world/zz/escape"), "x");
    shell.snapshot();
    let manifest = shell.feed("value get db mirror/records/manifest", b"").stdout;
    let at = manifest.windows(9).position(|name| name == b"zz/escape").unwrap();
    for name in ["../escape", "/z/escape", "z/../../e", "zz//scape"] {
        let forged = [&manifest[..at], name.as_bytes(), &manifest[at + 9..]].concat();
        shell.put("value put db mirror/records/manifest", &forged);
        assert!(shell.ends(1, "export db a/out").1.contains("stored name"), "{name}");
        assert!(!shell.path("a").exists());
    }
}

#[cfg(unix)]
#[test]
fn links_come_out_as_what_they_led_to_or_stay_inside_and_modes_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let shell = minecraft_world();
    fs::rename(shell.path("world/DIM-1"), shell.path("other disk")).unwrap();
    symlink(shell.path("other disk"), shell.path("world/DIM-1")).unwrap();
    symlink(shell.path("world/poi"), shell.path("world/playerdata/poi")).unwrap();
    let script = write(shell.path("world/start.sh"), "java");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
    shell.snapshot();
    shell.ok("export db out");

    assert_eq!(contents(&shell.path("out")), contents(&shell.path("world")));
    assert!(!shell.path("out/DIM-1").is_symlink());
    let real = |name| shell.path(name).canonicalize().unwrap();
    assert_eq!(real("out/playerdata/poi"), real("out/poi"));
    assert_eq!(real("out/start.sh").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[cfg(unix)]
#[test]
fn folders_and_regions_keep_their_permissions_and_root_gives_them_their_owner() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let shell = minecraft_world();
    let modes = [("", 0o750), ("playerdata", 0o700), ("poi", 0o2775), ("region/r.0.0.mca", 0o660)];
    for (name, mode) in modes {
        fs::set_permissions(shell.path("world").join(name), fs::Permissions::from_mode(mode))
            .unwrap();
    }
    let is_root = chown(shell.path("world"), Some(1234), Some(1234)).is_ok();
    shell.snapshot();
    shell.ok("export db out");
    for (name, mode) in modes {
        let exported = shell.path("out").join(name).metadata().unwrap();
        assert_eq!(exported.mode() & 0o7777, mode, "{name}");
        assert!(!is_root || exported.uid() == 1234, "{name}");
    }
    write(shell.path("open/notes.txt"), "");
    shell.ok("export db open");
    assert_eq!(shell.path("open/level.dat").metadata().unwrap().mode() & 0o007, 0);
}
