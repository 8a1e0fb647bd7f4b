//! `snapshot` makes the database what the world is.

mod dense;
mod exclusions;
mod forget;
mod odd_parts;
mod pieces;
mod put_back;
mod sqlite;
mod stored_files;

use std::fs;

use regionstore::interop::mirror::{self, UpdateOptions};
use regionstore::{Database, Options, Progress};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

fn numbers(report: &Value, names: &str) -> Value {
    names.split(' ').map(|name| report[name].clone()).collect()
}

#[test]
fn only_files_that_have_changed_are_read_unless_all_are_asked_for() {
    let shell = minecraft_world();
    let before = files_in(&shell.path("world"));
    let counts = |line| numbers(&shell.json(0, line), "files_read chunks_written files_written");
    assert_eq!(counts("snapshot world db"), json!([11, 18, 2]));
    assert_eq!(counts("snapshot world db"), json!([0, 0, 0]));
    assert_eq!(counts("snapshot world db --read-all"), json!([11, 0, 0]));
    assert!(files_in(&shell.path("world")) == before);

    let chunks = [([0, 0], terrain([0, 0], "house")), ([1, 0], terrain([1, 0], "tower"))];
    save_regions(&shell.path("world/region"), chunks);
    assert_eq!(counts("snapshot world db"), json!([1, 1, 0]));
    assert_eq!(shell.json(0, "checkpoint list db").as_array().unwrap().len(), 4);
}

#[cfg(unix)]
#[test]
fn a_change_that_keeps_the_size_and_the_time_of_modification_is_seen() {
    let shell = minecraft_world();
    shell.snapshot();
    let path = shell.path("world/playerdata/ada.dat");
    let modified = path.metadata().unwrap().modified().unwrap();
    write(&path, "4 apples");
    fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    shell.snapshot();
    assert_eq!(shell.ok("value get db mirror/files/playerdata/ada.dat"), "4 apples");
}

#[test]
fn what_the_world_has_lost_goes_and_what_others_stored_stays() {
    let shell = minecraft_world();
    shell.put("put db 5 0 5 --layer notes", b"mine");
    shell.put("value put db motd", b"hello");
    let first = shell.snapshot();
    shell.delete("world/region/r.-1.0.mca");
    shell.delete("world/playerdata");
    save_regions(&shell.path("world/region"), [([0, 0], terrain([0, 0], "house"))]);

    let report = shell.json(0, "snapshot world db");
    assert_eq!(numbers(&report, "chunks_removed files_removed chunks"), json!([3, 1, 15]));
    assert_eq!([shell.count("region"), shell.count("notes")], [1, 1]);
    assert_eq!(shell.ok("value get db motd"), "hello");
    let changes = shell.ok(&format!("diff db {first}"));
    assert!(changes.lines().count() == 4 && changes.contains("ada.dat"), "{changes}");
}

#[test]
fn what_was_changed_in_the_database_is_put_right_though_the_files_are_unchanged() {
    let shell = minecraft_world();
    shell.snapshot();
    let listed = shell.ok("ls db --layer region");
    shell.ok("rm db 0 0 0 --layer region");
    shell.put("put db 1 0 0 --layer region", b"other");
    shell.put("put db 900 0 0 --layer region", b"other");
    shell.snapshot();
    assert_eq!(shell.ok("ls db --layer region"), listed);
}

#[test]
fn a_region_that_changes_while_it_is_read_is_read_again() {
    let shell = Shell::new();
    let folder = shell.path("world/region");
    save_regions(&folder, (0..3).map(|x| ([x, 0], terrain([x, 0], "old"))));
    let server = std::sync::Once::new();
    let progress = Progress::new().on_update(move |done, _| {
        let save = || save_regions(&folder, (0..2).map(|x| ([x, 0], terrain([x, 0], "new"))));
        if done == 1 {
            server.call_once(save);
        }
    });
    let db = Options::new().threads(1).open(regionstore::Place::Memory).unwrap();
    let report =
        mirror::update(&db.with_progress(&progress), shell.path("world"), UpdateOptions::new());
    assert!(report.unwrap().problems.is_empty());
    let stored = |x| db.layer("region").unwrap().get([x, 0, 0]).unwrap().map(|it| it.to_vec());
    let new = |x| Some(terrain([x, 0], "new"));
    assert_eq!([0, 1, 2].map(stored), [new(0), new(1), None]);
}

#[test]
fn a_cancelled_update_changes_nothing() {
    let (shell, db) = (minecraft_world(), Database::in_memory().unwrap());
    mirror::update(&db, shell.path("world"), UpdateOptions::new()).unwrap();
    let before = crate::kit::listing(&db.snapshot());
    save_dimension(&shell.path("world"), -2..2, "crater");
    let progress = Progress::new();
    let cancel = progress.clone();
    let progress = progress.on_update(move |done, _| {
        if done > 6 {
            cancel.cancel()
        }
    });
    mirror::update(&db.with_progress(&progress), shell.path("world"), UpdateOptions::new())
        .unwrap_err();
    assert_eq!(
        (crate::kit::listing(&db.snapshot()), crate::kit::checkpoints(&db).len()),
        (before, 1)
    );
}

#[test]
fn a_servers_folder_is_one_source_without_its_database_and_what_is_excluded() {
    let (shell, _) = luanti_world();
    copy_folder(&shell.path("world"), &shell.path("server/worlds/luanti"));
    copy_folder(&minecraft_world().path("world"), &shell.path("server/survival"));
    write(shell.path("server/server.properties"), "motd=hello");
    let expected = contents(&shell.path("server"));
    write(shell.path("server/logs/latest.log"), "noise");
    for exclude in ["logs", "server/logs/"] {
        shell.ok(&format!("snapshot server server/db --exclude {exclude}"));
    }
    shell.ok("export server/db out");
    assert_eq!(contents(&shell.path("out")), expected);
}

#[test]
fn luanti_blocks_are_added_changed_and_removed() {
    let (shell, map) = luanti_world();
    shell.snapshot();
    save_block(&map, [0, 0, 0], &block(2));
    save_block(&map, [1, 1, 0], &block(1));
    save_block(&map, [900, 0, 0], &block(3));
    map.execute_batch("DELETE FROM blocks WHERE pos IN (-1, -2)").unwrap();
    let report = shell.json(0, "snapshot world db");
    assert_eq!(numbers(&report, "chunks_written chunks_removed chunks"), json!([2, 2, 15]));
    shell.ok("export db out");
    assert_eq!(contents(&shell.path("out")), contents(&shell.path("world")));
}

#[test]
fn other_sqlite_files_are_copied_as_of_their_last_commit() {
    for journal in ["WAL", "DELETE"] {
        let (shell, _) = luanti_world();
        let players = Connection::open(shell.path("players.sqlite")).unwrap();
        players.pragma_update(None, "journal_mode", journal).unwrap();
        players
            .execute_batch(
                "PRAGMA cache_size = 1; CREATE TABLE items (n, padding); \
                 WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 200) \
                 INSERT INTO items SELECT 1, zeroblob(2000) FROM c; \
                 BEGIN; UPDATE items SET n = 100",
            )
            .unwrap();
        // As a kill in mid-save leaves them.
        for name in ["", "-wal", "-journal"].map(|end| format!("players.sqlite{end}")) {
            if let Ok(bytes) = fs::read(shell.path(&name)) {
                write(shell.path("world").join(name), bytes);
            }
        }
        shell.snapshot();
        shell.ok("export db out");
        assert_eq!(files_in(&shell.path("out")).len(), 4);
        let copy = Connection::open(shell.path("out/players.sqlite")).unwrap();
        assert_eq!(copy.query_row("SELECT sum(n) FROM items", [], |row| row.get(0)), Ok(200));
    }
}
