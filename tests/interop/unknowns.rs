//! What a checkpoint excluded, could not read or has lost is never taken for something that did not
//! exist: no rollback and no export removes live data on its account.

use regionstore::{CheckpointKind, Database, NewCheckpoint};

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

/// Goes back to the checkpoint `then` by a rollback and by an export, each from a world that
/// `prepare` has made, and has `check` look at the result and at what was said of it.
fn go_back(status: i32, prepare: impl Fn() -> Shell, check: impl Fn(&Shell, &str)) {
    for line in ["rollback db world --area -999,0:999,0 --yes", "export db world --force"] {
        let shell = prepare();
        let (_, errors) = shell.ends(status, &format!("{line} --checkpoint then --server-stopped"));
        check(&shell, &errors);
    }
}

/// The x of the chunks in a folder that say `word`.
fn saying(shell: &Shell, folder: &str, word: &str) -> Vec<i32> {
    let mut chunks = read_all(shell.path("world").join(folder)).0;
    chunks.retain(|_, payload| payload.windows(word.len()).any(|it| it == word.as_bytes()));
    chunks.into_keys().map(|[x, _, _]| x).collect()
}

fn name_it_and_grief(shell: Shell) -> Shell {
    shell.ok("checkpoint make db then");
    save_dimension(&shell.path("world"), -2..2, "crater");
    shell
}

#[test]
fn excluded_entities_stay_whether_or_not_they_are_still_excluded() {
    for (excluded, craters) in [("entities", &[-2, -1, 0, 1][..]), ("entities/r.0.0.mca", &[0, 1])]
    {
        for is_lifted in [false, true] {
            let prepare = || {
                let shell = minecraft_world();
                shell.ok(&format!("snapshot world db --exclude {excluded}"));
                let shell = name_it_and_grief(shell);
                if is_lifted {
                    shell.ends(0, &format!("snapshot world db --include {excluded}"));
                }
                shell
            };
            go_back(0, prepare, |shell, _| {
                assert_eq!(saying(shell, "region", "house").len(), 4);
                assert_eq!(saying(shell, "entities", "crater"), craters);
            });
        }
    }
}

#[test]
fn entities_that_did_not_exist_then_do_go() {
    let prepare = || {
        let shell = minecraft_world();
        shell.delete("world/entities");
        shell.snapshot();
        name_it_and_grief(shell)
    };
    go_back(0, prepare, |shell, _| assert!(!shell.path("world/entities/r.0.0.mca").exists()));
}

#[cfg(unix)]
#[test]
fn a_folder_that_could_not_be_read_stays() {
    let prepare = || {
        let shell = minecraft_world();
        shell.delete("world/entities");
        std::os::unix::fs::symlink("unmounted", shell.path("world/entities")).unwrap();
        shell.ends(4, "snapshot world db");
        std::fs::remove_file(shell.path("world/entities")).unwrap();
        name_it_and_grief(shell)
    };
    go_back(0, prepare, |shell, errors| {
        assert!(errors.contains("left as it is"), "{errors}");
        assert_eq!(saying(shell, "entities", "crater").len(), 4);
    });
}

#[test]
fn a_chunk_that_could_not_be_read_stays_among_those_that_go_back() {
    let prepare = || {
        let shell = minecraft_world();
        let chunks = [(0, 2, encode(2, &terrain([0, 0], "house"))), (1, 2, b"broken".into())];
        write(shell.path("world/region/r.0.0.mca"), anvil_of(&chunks));
        shell.ends(4, "snapshot world db");
        name_it_and_grief(shell)
    };
    go_back(0, prepare, |shell, errors| {
        assert!(errors.contains("(1, 0, 0) is left as it is"), "{errors}");
        assert_eq!(saying(shell, "region", "crater"), [1]);
        assert_eq!(saying(shell, "region", "house"), [-2, -1, 0]);
    });
}

/// Leaves the only snapshot without a chunk and without a mark of it, as a repair by 0.2 did.
fn lose(shell: &Shell, layer: &str, position: [i32; 3]) {
    let name = shell.snapshot();
    let db = Database::open(shell.path("db")).unwrap();
    let (layer, mut tx) = (db.layer(layer).unwrap(), db.write().unwrap());
    tx.remove(&layer, position).unwrap();
    tx.commit().unwrap();
    db.drop_checkpoints([&name]).unwrap();
    db.checkpoint(NewCheckpoint { name, kind: CheckpointKind::Automatic }).unwrap();
    db.close().unwrap();
}

#[test]
fn a_chunk_that_the_database_has_lost_stays() {
    let prepare = || {
        let shell = minecraft_world();
        lose(&shell, "region", [1, 0, 0]);
        name_it_and_grief(shell)
    };
    go_back(0, prepare, |shell, _| assert_eq!(saying(shell, "region", "crater"), [1]));
}

#[test]
fn a_block_that_the_database_has_lost_stays() {
    let prepare = || {
        let (shell, map) = luanti_world();
        lose(&shell, "map", [1, 0, 0]);
        shell.ok("checkpoint make db then");
        [0, 1].into_iter().for_each(|x| save_block(&map, [x, 0, 0], &block(2)));
        shell
    };
    go_back(0, prepare, |shell, _| {
        let blocks = read_all(shell.path("world")).0;
        assert!(blocks[&[0, 0, 0]] == block(1) && blocks[&[1, 0, 0]] == block(2));
    });
}

#[test]
fn a_chunk_that_was_pruned_is_not_taken_for_a_lost_one() {
    let prepare = || {
        let shell = minecraft_world();
        shell.snapshot();
        shell.ok("prune db --dimension overworld --box 1,0:1,0 --yes");
        name_it_and_grief(shell)
    };
    go_back(0, prepare, |shell, _| assert_eq!(read_clean(shell.path("world/region")).len(), 3));
}

#[test]
fn damage_in_the_database_costs_no_live_chunk_or_file_and_does_not_stop_the_rest() {
    let shell = minecraft_world();
    let (chunk, file) = (nbt(1, 40_000), noise(2, 40_000));
    save_regions(
        &shell.path("world/region"),
        [([0, 0], terrain([0, 0], "house")), ([1, 0], chunk.clone())],
    );
    write(shell.path("world/playerdata/ada.dat"), &file);
    shell.snapshot();
    let shell = name_it_and_grief(shell);
    write(shell.path("world/playerdata/ada.dat"), "later");
    // Too much for parity to heal.
    for at in (100..39_000).step_by(2000) {
        [&chunk, &file].into_iter().for_each(|payload| shell.damage("db", &payload[at..]));
    }
    // What a repair cannot save stays marked as damage.
    shell.ends(4, "repair db repaired");
    for db in ["db", "repaired"] {
        save_dimension(&shell.path("world"), -2..2, "crater");
        let listed =
            shell.json(4, &format!("rollback {db} world --area 0,0:99,0 --checkpoint then"));
        assert!(listed["count"] == 5 && listed["left"] == 1, "{listed}");
        let errors = shell.ends(4, &format!("export {db} world --force --checkpoint then")).1;
        assert!(
            errors.contains("(1, 0, 0) cannot be put back")
                && errors.contains("ada.dat: it cannot")
        );
        assert_eq!(saying(&shell, "region", "crater"), [1]);
        assert_eq!(std::fs::read(shell.path("world/playerdata/ada.dat")).unwrap(), b"later");
    }
}

#[test]
fn a_journal_goes_or_stays_with_its_database() {
    let shell = minecraft_world();
    write(shell.path("world/stored.db"), "then");
    shell.ends(0, "snapshot world db --exclude left.db --exclude stored.db-wal");
    for name in ["left.db", "left.db-wal", "stored.db-wal"] {
        write(shell.path("world").join(name), "later");
    }
    shell.ends(0, "export db world --force");
    assert!(
        shell.path("world/left.db-wal").exists() && !shell.path("world/stored.db-wal").exists()
    );
}

#[test]
fn one_excluded_region_is_named_by_a_rollback_and_outlasts_an_export_of_chunks() {
    let shell = minecraft_world();
    shell.ends(0, "snapshot world db --exclude region/r.0.0.mca");
    let before = contents(&shell.path("world"));
    let errors = shell.ends(0, "rollback db world --at now --area -20,0:20,0").1;
    assert!(errors.contains("what is excluded"), "{errors}");
    shell.ends(0, "export db world --format anvil --force");
    assert_eq!(contents(&shell.path("world")), before);
}
