use std::fs;

use super::roll_back;
use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

/// Gives the checkpoint from before an update of the mods.
fn updated_mods() -> (Shell, String) {
    let shell = minecraft_world();
    let put = |name: &str, bytes: Vec<u8>| drop(write(shell.path("world/mods").join(name), bytes));
    put("same.jar", noise(1, 5000));
    put("changed.jar", noise(2, 200_000));
    put("gone/deep/a", noise(3, 10));
    put("was-file", noise(4, 10));
    put("was-folder/a", noise(5, 10));
    let before = shell.snapshot();
    ["gone", "was-file", "was-folder"]
        .iter()
        .for_each(|it| shell.delete(&format!("world/mods/{it}")));
    put("changed.jar", noise(6, 200_000));
    put("new/b", noise(7, 10));
    put("was-file/c", noise(8, 10));
    put("was-folder", noise(9, 10));
    (shell, before)
}

#[test]
fn a_folder_becomes_what_it_was_and_that_can_be_undone() {
    let (shell, before) = updated_mods();
    write(shell.path("world/playerdata/ada.dat"), "4 apples");
    let updated = files_in(&shell.path("world"));
    let (listed, undo) = roll_back(&shell, &before, "--file world/mods/");
    assert!(
        listed.contains(&"modified\tmods/changed.jar".into()) && !listed.concat().contains("same")
    );
    shell.ok(&format!("export db then --checkpoint {before}"));
    assert!(files_in(&shell.path("world/mods")) == files_in(&shell.path("then/mods")));
    assert!(!shell.path("world/mods/new").exists());
    assert_eq!(fs::read(shell.path("world/playerdata/ada.dat")).unwrap(), b"4 apples");
    shell.ok(&undo);
    assert!(files_in(&shell.path("world")) == updated && !shell.path("world/mods/gone").exists());
}

#[test]
fn an_emptied_or_deleted_level_dat_comes_back() {
    let (shell, before) = updated_mods();
    write(shell.path("world/level.dat"), "");
    for _ in 0..2 {
        shell.ends(0, &format!("rollback db world --checkpoint {before} --file level.dat --yes"));
        assert_eq!(fs::read(shell.path("world/level.dat")).unwrap(), level_dat(7));
        shell.delete("world/level.dat");
    }
}

#[test]
fn chunks_other_worlds_and_unknown_paths_are_refused() {
    let (shell, before) = updated_mods();
    let ends = |status, rest| {
        shell.ends(status, &format!("rollback db world --checkpoint {before} --yes {rest}")).1
    };
    let world = files_in(&shell.path("world"));
    assert!(ends(1, "--file region").contains("--area"));
    assert!(ends(1, "--file region/r.0.0.mca").contains("--area"));
    assert!(ends(0, "--file DIM-1").contains("holds chunks"));
    assert!(ends(3, "--file mods --file changed.jar").contains("did you mean mods/changed.jar"));
    assert!(ends(1, "--file ../db").contains("not inside"));
    ends(2, "--file mods --area 0,0:1,1");
    ends(2, "--file mods --inventory");
    assert!(files_in(&shell.path("world")) == world);
    write(shell.path("world/level.dat"), level_dat(8));
    assert!(ends(1, "--file mods").contains("not the world of that checkpoint"));
}

#[test]
fn what_is_excluded_then_or_now_or_damaged_stays() {
    let shell = minecraft_world();
    let names = ["then", "now", "damaged", "plain"];
    let put = |seed| {
        (0..4).for_each(|at| {
            drop(write(shell.path("world/a").join(names[at]), noise(seed + at as u64, 3000)))
        })
    };
    put(10);
    let before = shell.json(0, "snapshot world db --exclude a/then")["checkpoint"].clone();
    put(20);
    shell.ok("snapshot world db --include a/then --exclude a/now");
    shell.damage("db", &noise(12, 3000));
    let line =
        format!("rollback db world --checkpoint {} --file a --yes", before.as_str().unwrap());
    let output = shell.feed(&format!("{line} --json"), b"");
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        output.status.code() == Some(4) && report["left"] == 3 && report["count"] == 1,
        "{report}"
    );
    for (name, seed) in names.into_iter().zip([20, 21, 22, 13]) {
        assert!(fs::read(shell.path("world/a").join(name)).unwrap() == noise(seed, 3000), "{name}");
    }
}

#[test]
fn a_later_journal_is_not_played_into_a_database_that_has_gone_back() {
    let shell = minecraft_world();
    let open = |name: &str| rusqlite::Connection::open(shell.path(name)).unwrap();
    let schema = "PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)";
    open("world/a.db").execute_batch(schema).unwrap();
    let before = shell.snapshot();
    fs::copy(shell.path("world/a.db"), shell.path("a.db")).unwrap();
    let killed = open("a.db");
    killed.execute_batch("UPDATE t SET x = 2").unwrap();
    fs::copy(shell.path("a.db-wal"), shell.path("world/a.db-wal")).unwrap();
    let value = || open("world/a.db").query_row("SELECT x FROM t", [], |row| row.get(0));
    let undo = roll_back(&shell, &before, "--file a.db").1;
    assert_eq!(value(), Ok(1));
    shell.ok(&undo);
    assert_eq!(value(), Ok(2));
}

#[cfg(unix)]
#[test]
fn nothing_changes_beside_a_server_or_through_a_new_link() {
    let (shell, before) = updated_mods();
    let line = format!("rollback db world --checkpoint {before} --file mods/changed.jar");
    let server = start_minecraft_server(&shell.path("world"));
    assert!(shell.ok(&line).contains("Would roll"));
    assert!(shell.ends(1, &format!("{line} --yes")).1.contains("running server"));
    drop(server);
    fs::rename(shell.path("world/mods"), shell.path("elsewhere")).unwrap();
    std::os::unix::fs::symlink(shell.path("elsewhere"), shell.path("world/mods")).unwrap();
    assert!(shell.ends(0, &format!("{line} --yes")).1.contains("link"));
    assert!(fs::read(shell.path("elsewhere/changed.jar")).unwrap() == noise(6, 200_000));
}

#[test]
fn one_that_is_killed_half_way_is_reported_and_then_finished_first() {
    let shell = minecraft_world();
    let put =
        |text| (0..150).for_each(|at| drop(write(shell.path(&format!("world/a/{at}/file")), text)));
    put("old");
    let before = shell.snapshot();
    let (old, note) = (files_in(&shell.path("world")), shell.path("world/.regionstore-put-back"));
    let is_cut_short = |_| {
        put("new");
        let line = format!("rollback db world --checkpoint {before} --file a --yes");
        let mut child = shell.command(&line).spawn().unwrap();
        while !note.exists() && child.try_wait().unwrap().is_none() {}
        child.kill().and_then(|()| child.wait()).unwrap();
        note.exists()
    };
    assert!((0..20).any(is_cut_short));
    assert!(shell.ends(4, "snapshot world db").1.contains("cut short"));
    let other = format!("rollback db world --checkpoint {before} --file level.dat --yes");
    assert!(shell.ends(0, &other).1.contains("finished a rollback"));
    let mut now = files_in(&shell.path("world"));
    now.retain(|path, _| !path.ends_with("session.lock"));
    assert!(now == old);
}
