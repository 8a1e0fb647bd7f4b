//! A saver on a disk that fails.

use std::path::Path;

use crate::engine::storage::simulated::{Fault, Simulated};
use crate::{Bucket, Database, ErrorKind, Options, SaveState, Saver};

fn open(disk: &Simulated) -> Database {
    Options::new().auto_seal(false).open_on(disk.storage(), Path::new("/world")).unwrap()
}

fn committed(db: &Database) -> Vec<String> {
    db.last_commit().values().list("").map(|entry| entry.unwrap().name()).collect()
}

/// A saver whose batch with the value `first` has failed on a disk that is still full.
fn stalled() -> (Simulated, Database, Saver) {
    let disk = Simulated::new(1);
    let db = open(&disk);
    let mut saver = Saver::new(&db);
    disk.fail(0, Fault::DiskFull);
    saver.batch().put_value("first", b"1").unwrap();
    assert_eq!(saver.flush().unwrap_err().kind(), ErrorKind::Io);
    (disk, db, saver)
}

#[test]
fn a_failed_batch_stays_visible_and_nothing_lands_without_it() {
    let (disk, db, mut saver) = stalled();
    saver.batch().put_value("second", b"2").unwrap();
    let receipt = saver.receipt();
    assert_eq!(saver.submit().unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(db.write().unwrap_err().kind(), ErrorKind::Io);
    assert_eq!((db.values().count().unwrap(), saver.unsaved()), (2, 2));
    assert_eq!((committed(&db).len(), receipt.state()), (0, SaveState::Waiting));

    disk.heal();
    let mut other = Saver::new(&db);
    other.batch().put_value("third", b"3").and_then(|()| other.flush()).unwrap();
    assert_eq!(committed(&db), ["first", "second", "third"]);
    assert_eq!((saver.unsaved(), receipt.state()), (0, SaveState::Saved));
    saver.submit().and(db.close()).unwrap();
}

#[test]
fn a_failed_batch_is_tried_again_without_being_asked() {
    let (disk, db, saver) = stalled();
    disk.heal();
    while saver.unsaved() > 0 {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert_eq!(committed(&db), ["first"]);
}

#[test]
fn ticks_that_wait_take_no_more_room_than_what_they_change() {
    let (disk, db, mut saver) = stalled();
    for tick in 0..5000u32 {
        saver.batch().put_value(&format!("player {}", tick % 50), tick.to_le_bytes()).unwrap();
        saver.submit().unwrap_err();
        assert!(saver.unsaved() <= 4 * 51);
    }
    disk.heal();
    saver.flush().unwrap();
    let saved = db.snapshot().values().get("player 49").unwrap().unwrap();
    assert_eq!((committed(&db).len(), &saved[..]), (51, &4999u32.to_le_bytes()[..]));
}

#[test]
fn closing_reports_what_never_landed() {
    let (_disk, db, mut saver) = stalled();
    let receipt = saver.receipt();
    saver.submit().unwrap_err();
    let error = db.close().unwrap_err();
    assert!(error.is_disk_full() && error.cause().starts_with("1 submitted changes are lost"));
    assert_eq!(receipt.state(), SaveState::Dropped);
}

#[test]
fn closing_tries_once_more() {
    let (disk, db, _saver) = stalled();
    assert_eq!(db.values().get("first").unwrap().as_deref(), Some(&b"1"[..]));
    disk.heal();
    db.close().unwrap();
    assert_eq!(committed(&open(&disk)), ["first"]);
}

#[test]
fn after_any_failed_step_the_batch_can_be_taken_to_a_new_opening() {
    let mut needed_reopening = false;
    for nth in 0.. {
        let disk = Simulated::new(1);
        let db = open(&disk);
        let mut saver = Saver::new(&db);
        saver.batch().put(&db.layer("chests").unwrap(), [1, 2, 3], b"sword").unwrap();
        saver.batch().put_value("player", b"old").unwrap();
        let receipt = saver.receipt();
        disk.fail(nth, Fault::Once);
        if saver.flush().or_else(|_| saver.flush()).is_ok() {
            if disk.heal().0 {
                continue;
            }
            break;
        }
        needed_reopening = true;
        let batch = saver.take_back().unwrap();
        assert_eq!((db.values().count().unwrap(), receipt.state()), (0, SaveState::Unsubmitted));
        assert_eq!(db.close().unwrap_err().kind(), ErrorKind::Closed);

        // The layer has another id now, unless the commit had got through.
        let db = open(&disk);
        let (other, chests) = (db.layer("other").unwrap(), db.layer("chests").unwrap());
        let mut saver = Saver::new(&db);
        saver.batch().put_value("player", b"new").unwrap();
        saver.put_back(&batch).and_then(|()| saver.flush()).unwrap();
        assert_eq!(*chests.get([1, 2, 3]).unwrap().unwrap(), *b"sword");
        assert_eq!(*db.values().get("player").unwrap().unwrap(), *b"new");
        assert_eq!((other.count().unwrap(), receipt.state()), (0, SaveState::Saved));
    }
    assert!(needed_reopening);
}

#[test]
fn a_checkpoint_can_be_dropped_ahead_of_a_batch_that_does_not_fit() {
    let disk = Simulated::new(1);
    let db = open(&disk);
    let mut saver = Saver::new(&db);
    db.checkpoint("noon").unwrap();
    disk.set_capacity(Some(disk.files().values().sum::<usize>() + (100 << 10)));
    saver.batch().put_value("large", super::kit::terrain(1, 4 << 20)).unwrap();
    assert!(saver.flush().unwrap_err().is_disk_full());

    // Each of these would fit, and would be a state that the game never had.
    assert!(db.write().unwrap_err().is_disk_full());
    assert!(db.checkpoint("night").unwrap_err().is_disk_full());

    assert_eq!(db.drop_checkpoints(["noon"]).unwrap(), 1);
    disk.set_capacity(None);
    saver.flush().unwrap();
    assert_eq!(committed(&db), ["large"]);
}

#[test]
fn a_backup_counts_the_changes_that_it_lacks() {
    let (disk, bucket) = (Simulated::new(1), Bucket::in_memory());
    let db = open(&disk);
    let unsaved = || {
        [db.backup("/backup"), db.backup(&bucket)].map(|result| {
            let Err(error) = result else { return 0 };
            assert_eq!(error.kind(), crate::ErrorKind::Unsaved);
            error.cause().split("without ").nth(1).unwrap()[..2].trim().parse().unwrap()
        })
    };
    let mut saver = Saver::new(&db);
    disk.set_capacity(Some(disk.files().values().sum::<usize>() + (200 << 10)));
    saver.batch().put_value("large", super::kit::noise(1, 1 << 20)).unwrap();
    assert!(saver.flush().unwrap_err().is_disk_full());
    assert_eq!(unsaved(), [1, 1]);

    disk.set_capacity(None);
    assert_eq!(unsaved(), [0, 0]);
    assert_eq!(committed(&Database::open_read_only(&bucket).unwrap()), ["large"]);

    let _open = db.write().unwrap();
    saver.batch().put_value("behind a transaction", b"1").unwrap();
    saver.submit().unwrap();
    assert_eq!(unsaved(), [1, 1]);
}
