//! Upkeep that panics, or that cannot delete.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::kit;
use super::{open, put, used, world};
use crate::ErrorKind;
use crate::engine::storage::simulated::{Fault, Simulated};

#[test]
fn after_a_panic_at_any_step_sealing_stops_and_no_commit_is_lost() {
    for nth in 0.. {
        let disk = Simulated::new(1);
        let (db, layer) = world(&disk, 10);
        put(&db, &layer, (0..140).zip(1000..)).unwrap();
        disk.fail(nth, Fault::Panic);
        let sealed = catch_unwind(AssertUnwindSafe(|| match nth % 2 {
            0 => db.seal().unwrap(),
            _ => while db.step_background().unwrap() {},
        }));
        if !disk.heal().0 {
            assert!(sealed.is_ok() && nth > 20);
            break;
        }
        let steps = disk.steps();
        for refused in [db.seal(), db.seal_due(), db.compact(), db.compact_dense()] {
            assert_eq!(refused.unwrap_err().kind(), ErrorKind::Closed, "step {nth}");
        }
        (0..5).for_each(|_| drop(db.step_background()));
        assert_eq!(disk.steps(), steps, "step {nth}");

        let seed = put(&db, &layer, [(0, 7)]).map_or(1000, |()| 7);
        assert_eq!(db.close().unwrap_err().kind(), ErrorKind::Closed, "step {nth}");
        let db = open(&disk);
        db.seal().unwrap();
        let chunk = db.layer("terrain").unwrap().get([0; 3]).unwrap().unwrap();
        assert!(*chunk == kit::noise(seed, 2000), "step {nth}");
    }
}

#[test]
fn a_failure_to_delete_is_reported_unless_the_file_is_only_in_use() {
    for (error, is_reported) in
        [(io::ErrorKind::PermissionDenied, true), (io::ErrorKind::ResourceBusy, false)]
    {
        let disk = Simulated::new(1);
        let (db, layer) = world(&disk, 200);
        let before = used(&disk);
        disk.fail_removals(Some(error));
        put(&db, &layer, (0..200).zip(1000..)).and_then(|()| db.seal()).unwrap();
        assert_eq!(db.take_background_error().is_some(), is_reported);

        disk.fail_removals(None);
        put(&db, &layer, [(0, 0)]).unwrap();
        while db.step_background().unwrap() {}
        assert!(used(&disk) < before * 12 / 10);
    }
}
