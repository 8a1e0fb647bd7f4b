//! Checkpoints: what they cost, and what can be asked of them. The model test reads them back.

use std::time::Duration;

use regionstore::{Address, CheckpointKind, Database, ErrorKind, Options, Selection, Stamp};

use crate::kit;

/// Bytes that do not compress, and of which each `edit` changes a few.
fn edited(x: i32, edit: u64) -> Vec<u8> {
    [kit::noise(x as u64, 2000), kit::noise(edit, 8)].concat()
}

fn save(db: &Database, xs: std::ops::Range<i32>, edit: u64) {
    kit::put_all(db, &db.layer("terrain").unwrap(), xs.map(|x| ([x, 0, 0], edited(x, edit))));
}

#[test]
fn history_takes_what_changed_and_dropping_gives_it_back() {
    let folder = tempfile::tempdir().unwrap();
    let db = kit::short_regions().open(folder.path()).unwrap();
    save(&db, 0..500, 0);
    db.seal().unwrap();
    let alone = kit::disk_bytes(folder.path());
    for hour in 1..=100 {
        save(&db, 0..20, hour);
        db.checkpoint(hour.to_string()).unwrap();
    }
    db.seal().unwrap();
    // 4 MB were replaced.
    let history = kit::disk_bytes(folder.path()) - alone;
    assert!(history < 350_000, "{history}");
    let reported = db.disk_usage().unwrap().history();
    assert!((history / 3..history * 5 / 4).contains(&reported), "{reported} for {history}");

    db.drop_checkpoints((1..100).filter(|hour| hour % 33 != 1).map(|hour| hour.to_string()))
        .unwrap();
    db.seal().unwrap();
    assert!(kit::disk_bytes(folder.path()) - alone < history / 2);
    for hour in [1, 34, 67, 100] {
        let layer = db.open_checkpoint(&hour.to_string()).unwrap().layer("terrain").unwrap();
        assert!(*layer.get([7, 0, 0]).unwrap().unwrap() == edited(7, hour));
    }
}

#[test]
fn a_commit_and_a_repeated_backup_write_no_more_for_many_checkpoints() {
    let [few, many] = [1, 600].map(|checkpoints| {
        let folder = tempfile::tempdir().unwrap();
        let db = kit::short_regions().open(folder.path().join("world")).unwrap();
        for hour in 0..checkpoints {
            save(&db, 0..1, hour);
            db.checkpoint(hour.to_string()).unwrap();
        }
        db.seal().and_then(|()| db.backup(folder.path().join("backup"))).unwrap();
        let before = db.stats().bytes_written;
        save(&db, 0..1, 9999);
        let written = db.stats().bytes_written - before;
        [written, db.backup(folder.path().join("backup")).unwrap().bytes_copied]
    });
    assert!(many[0] <= few[0] + 16 && many[1] <= few[1] + 16, "{few:?}, {many:?}");
}

#[test]
fn putting_the_same_bytes_keeps_the_new_stamp_and_no_second_record() {
    let folder = tempfile::tempdir().unwrap();
    let db = kit::short_regions().open(folder.path()).unwrap();
    let layer = db.layer("terrain").unwrap();
    let save_at = |time: u64| {
        let (mut tx, stamp) = (db.write().unwrap(), Stamp::new().with_time(time));
        (0..400).for_each(|x| tx.put_stamped(&layer, [x, 0, 0], edited(x, 0), stamp).unwrap());
        tx.commit().and_then(|()| db.seal()).unwrap();
        kit::disk_bytes(folder.path())
    };
    let first = save_at(1);
    db.checkpoint("first").unwrap();
    assert!(save_at(2) < first + first / 10);

    let (then, now, all) =
        (db.open_checkpoint("first").unwrap(), db.snapshot(), Selection::everything());
    let time = |layer: regionstore::Layer| layer.meta([3, 0, 0]).unwrap().unwrap().stamp().time();
    assert_eq!([&then, &now].map(|at| time(at.layer("terrain").unwrap())), [1, 2]);
    assert_eq!(then.diff(&now, &all).unwrap().count(), 400);
    assert_eq!(then.diff_ignoring_time(&now, &all).unwrap().count(), 0);
}

#[test]
fn the_story_of_a_chunk_is_the_same_before_and_after_sealing() {
    let db = Options::new().auto_seal(false).open(regionstore::Place::Memory).unwrap();
    let layer = db.layer("terrain").unwrap();
    for day in 0..80u64 {
        let mut tx = db.write().unwrap();
        match day % 4 {
            0 | 1 => tx.put(&layer, [1, 0, 0], edited(1, day)),
            2 => tx.put(&layer, [2, 0, 0], b"a neighbour"),
            _ => tx.remove(&layer, [1, 0, 0]),
        }
        .unwrap();
        tx.commit().and_then(|()| db.checkpoint(day.to_string())).unwrap();
    }
    let expected = (0..80u64).rev().filter(|day| day % 4 != 1).map(|day| match day % 4 {
        3 => ((day < 79).then(|| day.to_string()), None),
        0 => (Some(day.to_string()), Some(edited(1, day))),
        _ => (Some(day.to_string()), Some(edited(1, day - 1))),
    });
    for _ in 0..2 {
        let versions = db.versions(&kit::chunk_at("terrain", [1, 0, 0])).unwrap();
        let told = versions.iter().map(|version| {
            let name = version.checkpoint().map(|checkpoint| checkpoint.name().to_owned());
            (name, version.read().unwrap().map(|chunk| chunk.to_vec()))
        });
        assert!(told.eq(expected.clone()), "{versions:?}");
        db.seal().unwrap();
    }
    assert!(db.versions(&Address::Value("nobody".into())).unwrap()[0].stamp().is_none());
}

#[test]
fn automatic_checkpoints_come_with_commits_and_no_sooner_than_asked() {
    let folder = tempfile::tempdir().unwrap();
    for (interval, expected) in [(3600, 1), (3600, 1), (0, 4)] {
        let options = Options::new().checkpoint_every(Duration::from_secs(interval));
        let db = options.open(folder.path()).unwrap();
        (0..3).for_each(|edit| save(&db, 0..1, edit));
        let kinds: Vec<_> = db.list_checkpoints().map(|listed| listed.unwrap().kind()).collect();
        assert_eq!(kinds, vec![CheckpointKind::Automatic; expected]);
    }
}

#[test]
fn a_time_picks_the_last_checkpoint_not_after_it_and_never_one_for_undoing() {
    let db = Database::in_memory().unwrap();
    for (name, kind) in [
        ("a", CheckpointKind::Named),
        ("b", CheckpointKind::Automatic),
        ("c", CheckpointKind::Undo),
    ] {
        db.checkpoint(regionstore::NewCheckpoint { name: name.to_owned(), kind }).unwrap();
        std::thread::sleep(Duration::from_millis(3));
    }
    let times: Vec<u64> =
        crate::kit::checkpoints(&db).iter().map(|checkpoint| checkpoint.time()).collect();
    let at = |time| db.checkpoint_at(time).unwrap().map(|found| found.name().to_owned());
    let picked = [times[0] - 1, times[0], times[1] - 1, u64::MAX].map(at);
    assert_eq!(picked.each_ref().map(Option::as_deref), [None, Some("a"), Some("a"), Some("b")]);
}

#[test]
fn an_unreadable_list_is_not_an_empty_one() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    save(&db, 0..1, 0);
    db.checkpoint("Qz8#kW").and_then(|_| db.close()).unwrap();
    kit::ruin(folder.path(), b"Qz8#kW");

    let db = Database::open(folder.path()).unwrap();
    assert_eq!(db.list_checkpoints().next().unwrap().unwrap_err().kind(), ErrorKind::Damaged);
    assert_eq!(db.checkpoint_at(u64::MAX).unwrap_err().kind(), ErrorKind::Damaged);
    assert!(*db.layer("terrain").unwrap().get([0; 3]).unwrap().unwrap() == edited(0, 0));
}
