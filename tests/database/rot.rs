//! Life goes on around damage: sealing, compacting, backing up, restoring and repairing.

use std::path::{Path, PathBuf};

use regionstore::{Database, ErrorKind, Options, Selection, repair};
use tempfile::TempDir;

use crate::kit;

const SEAL_AFTER: u64 = 256 << 10;
const ROTTEN: [i32; 3] = [-1, 0, 0];

fn open(path: &Path) -> Database {
    Options::new().seal_after(SEAL_AFTER).open(path).unwrap()
}

fn version(number: u64) -> Vec<u8> {
    kit::noise(!number, 3000)
}

fn put_version(db: &Database, number: u64) {
    kit::put_all(db, &db.layer("terrain").unwrap(), [(ROTTEN, version(number))]);
}

/// Saves all of a world of 200 KB.
fn save(db: &Database, round: u64) {
    let chunks = (0..100).map(|x| ([x, 0, 0], kit::noise(round << 32 | x as u64, 2000)));
    kit::put_all(db, &db.layer("terrain").unwrap(), chunks);
}

fn world(fill: impl FnOnce(&Database)) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world");
    let db = kit::short_regions().open(&path).unwrap();
    save(&db, 0);
    fill(&db);
    db.close().map(|()| (folder, path)).unwrap()
}

/// Gives whether damage was reported meanwhile.
fn play_on_within_the_bound(path: &Path) -> bool {
    let db = open(path);
    (1..40).for_each(|round| save(&db, round));
    let closed = db.close();
    assert!(kit::disk_bytes(path) < 2_000_000, "{}", kit::disk_bytes(path));
    closed.map_err(|error| assert_eq!(error.kind(), ErrorKind::Damaged, "{error}")).is_err()
}

#[test]
fn sealing_heals_a_record_from_parity() {
    let (_folder, path) = world(|db| put_version(db, 1));
    kit::spoil(&kit::file_with(&path, &version(1)), &version(1));
    assert!(!play_on_within_the_bound(&path));
    let db = open(&path);
    assert!(*db.layer("terrain").unwrap().get(ROTTEN).unwrap().unwrap() == version(1));
    assert!(db.verify().unwrap().is_sound());
}

#[test]
fn a_record_past_healing_stays_an_error_while_all_else_is_sealed_until_a_put_heals_it() {
    let (_folder, path) = world(|db| put_version(db, 1));
    kit::ruin(&path, &version(1));
    assert!(play_on_within_the_bound(&path));

    let db = open(&path);
    assert_eq!(db.compact().unwrap_err().kind(), ErrorKind::Damaged);
    assert!(kit::disk_bytes(&path) < 300_000);
    let layer = db.layer("terrain").unwrap();
    assert_eq!(layer.get(ROTTEN).unwrap_err().kind(), ErrorKind::Damaged);
    let report = db.verify().unwrap();
    let named: Vec<_> = report.damage.iter().map(|damage| damage.address.as_ref()).collect();
    assert_eq!(named, [Some(&kit::chunk_at("terrain", ROTTEN))]);

    put_version(&db, 1);
    db.compact().unwrap();
    assert!(*layer.get(ROTTEN).unwrap().unwrap() == version(1) && db.verify().unwrap().is_sound());
}

#[test]
fn so_does_one_that_only_a_checkpoint_holds() {
    let (_folder, path) = world(|db| {
        put_version(db, 1);
        db.checkpoint("then").unwrap();
        put_version(db, 2);
    });
    kit::ruin(&path, &version(1));
    assert!(play_on_within_the_bound(&path));

    let db = open(&path);
    let then = db.open_checkpoint("then").unwrap().layer("terrain").unwrap();
    assert_eq!(then.get(ROTTEN).unwrap_err().kind(), ErrorKind::Damaged);
    assert!(*then.get([5, 0, 0]).unwrap().unwrap() == kit::noise(5, 2000));
    assert!(*db.layer("terrain").unwrap().get(ROTTEN).unwrap().unwrap() == version(2));
    let report = db.verify().unwrap();
    assert!(!report.is_sound() && report.damage.iter().all(|damage| damage.is_in_history));
    assert_eq!(db.backup(path.with_extension("backup")).unwrap_err().kind(), ErrorKind::Damaged);

    db.drop_checkpoints(["then"]).and_then(|_| db.compact()).unwrap();
    assert!(db.verify().unwrap().is_sound());
}

#[test]
fn a_backup_past_damage_keeps_the_last_good_version() {
    let (_folder, path) = world(|db| {
        put_version(db, 1);
        db.backup(db.path().with_extension("backup")).unwrap();
        put_version(db, 2);
        save(db, 1);
    });
    kit::ruin(&path, &version(2));
    let (db, to) = (open(&path), path.with_extension("backup"));
    let read = || kit::content(&Database::open_read_only(&to).unwrap().snapshot()).unwrap();
    let earlier = read();
    assert_eq!(db.backup(&to).unwrap_err().kind(), ErrorKind::Damaged);
    assert!(read() == earlier);

    for _ in 0..2 {
        let report = db.backup(regionstore::Backup::from(&to).past_damage(true)).unwrap();
        assert_eq!((report.kept_versions, report.damage.len()), (1, 1));
        assert!(read()[&kit::chunk_at("terrain", ROTTEN)].0 == version(1));
        assert!(read()[&kit::chunk_at("terrain", [0; 3])].0 == kit::noise(1 << 32, 2000));
        assert_eq!(db.seal().unwrap_err().kind(), ErrorKind::Damaged);
        save(&db, 1);
    }
}

#[test]
fn restoring_brings_back_what_a_lost_file_held() {
    let (_folder, path) = world(|db| {
        let chunks = (100..1000).map(|x| ([x, 0, 0], kit::noise(x as u64, 3000)));
        kit::put_all(db, &db.layer("terrain").unwrap(), chunks);
        db.seal().and_then(|()| db.backup(db.path().with_extension("backup"))).unwrap();
    });
    std::fs::remove_file(&kit::region_files(&path, "sealed")[1]).unwrap();
    let (db, backup) = (open(&path), Database::open(path.with_extension("backup")).unwrap());
    assert!(db.restore(&backup.snapshot(), &Selection::everything()).unwrap() > 100);
    for _ in 0..2 {
        assert!(kit::content(&db.snapshot()).unwrap() == kit::content(&backup.snapshot()).unwrap());
        db.seal().unwrap();
    }
    assert!(db.verify().unwrap().is_sound());
}

/// Three checkpoints of a chunk, of which the oldest two are archived.
fn world_with_history() -> (TempDir, PathBuf) {
    world(|db| {
        for day in 1..4 {
            put_version(db, day);
            db.checkpoint(day.to_string()).unwrap();
            if day == 2 {
                put_version(db, 9);
                db.compact().unwrap();
            }
        }
        put_version(db, 4);
    })
}

fn version_on(db: &Database, day: u64) -> regionstore::Result<Option<Vec<u8>>> {
    let chunk = db.open_checkpoint(&day.to_string())?.layer("terrain")?.get(ROTTEN)?;
    Ok(chunk.map(|chunk| chunk.to_vec()))
}

#[test]
fn a_ruined_block_of_history_is_healed_by_compaction_and_by_repair() {
    let (_folder, path) = world_with_history();
    kit::spoil(&kit::file_with(&path, &version(1)), &version(1));
    let to = path.with_extension("repaired");
    let report = repair(&path, &to).unwrap();
    assert!(report.is_complete() && report.history_losses.is_empty());
    assert!(report.rebuilt_blocks > 0 && report.checkpoints_left_behind.is_empty());

    let (db, repaired) = (open(&path), open(&to));
    assert_eq!(version_on(&db, 1).unwrap_err().kind(), ErrorKind::Damaged);
    assert!(kit::content(&db.snapshot()).unwrap() == kit::content(&repaired.snapshot()).unwrap());
    db.compact().unwrap();
    assert!(
        db.stats().healed_blocks > 0
            && crate::kit::checkpoints(&db) == crate::kit::checkpoints(&repaired)
    );
    for (db, day) in [&db, &repaired].into_iter().flat_map(|db| (1..4).map(move |day| (db, day))) {
        assert!(version_on(db, day).unwrap() == Some(version(day)));
    }
}

#[test]
fn history_past_healing_is_named_and_never_reads_as_another_version() {
    let (_folder, path) = world_with_history();
    kit::ruin(&path, &version(1));
    let db = open(&path);
    for round in 0..2 {
        assert_eq!(version_on(&db, 1).unwrap_err().kind(), ErrorKind::Damaged);
        assert!(version_on(&db, 3).unwrap() == Some(version(3)));
        assert_eq!(kit::content(&db.snapshot()).unwrap().len(), 101);
        assert!(db.verify().unwrap().damage.iter().any(|damage| damage.is_in_history));
        put_version(&db, 10 + round);
        assert!(db.compact().err().is_none_or(|error| error.kind() == ErrorKind::Damaged));
    }
    drop(db);
    let report = repair(&path, path.with_extension("repaired")).unwrap();
    assert!(report.is_complete() && !report.history_losses.is_empty());
    assert_eq!(crate::kit::checkpoints(&open(&path.with_extension("repaired"))).len(), 3);
}
