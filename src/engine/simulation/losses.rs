//! Single mishaps that could cost data without anyone being told.

use std::path::Path;

use super::kit;
use super::workload::{self, BACKUP, WORLD, Workload};
use crate::engine::storage::simulated::{Fault, Simulated};
use crate::{Error, ErrorKind, LayerOptions, Options, Recovery};

#[test]
fn a_torn_slot_does_not_outlive_the_bytes_that_it_points_to() {
    let mut run = Workload::new(Simulated::new(1), false, 1);
    run.commit(true).unwrap();
    let durable = run.model.clone();
    run.commit_long(false).and_then(|()| run.commit(false)).unwrap();
    let copy = run.disk.copy();
    copy.edit(WORLD.as_ref(), |bytes| *bytes.last_mut().unwrap() ^= 1);

    let db = workload::options(false).open_on(copy.storage(), WORLD.as_ref()).unwrap();
    assert_eq!(db.recovery(), Some(Recovery::TornCommit));
    let mut tx = db.write().unwrap();
    tx.put_value("never", b"committed").unwrap();
    assert!(workload::read(&copy.copy(), WORLD).unwrap() == Some(durable));
}

#[test]
fn a_read_error_does_not_let_a_built_chunk_replace_a_saved_one() {
    for options in [LayerOptions::new(), LayerOptions::new().cache(1)] {
        let mut reported = 0;
        for failing in 1..4 {
            let disk = Simulated::new(1);
            let db = Options::new().stepped().open_on(disk.storage(), Path::new(WORLD)).unwrap();
            let (layer, mut tx) =
                (db.layer_with("terrain", options.clone()).unwrap(), db.write().unwrap());
            tx.put(&layer, [0; 3], b"a house").unwrap();
            layer.get_or_build([0; 3], || Ok::<_, Error>(b"fresh terrain")).unwrap();
            tx.commit().unwrap();
            disk.fail_reads(failing);
            db.step_background().unwrap();
            disk.fail_reads(0);
            reported += u32::from(db.flush().is_err());
            assert_eq!(*layer.get([0; 3]).unwrap().unwrap(), *b"a house");
        }
        assert_eq!(reported, 0, "what can be built again is no loss");
    }
}

#[test]
fn every_failed_step_of_a_backup_is_reported() {
    for nth in 0.. {
        let mut run = Workload::new(Simulated::new(1), true, 1);
        run.commit(true).unwrap();
        let db = run.open().unwrap();
        db.seal().and_then(|()| db.backup(BACKUP)).unwrap();
        run.commit(true).and_then(|()| db.seal()).unwrap();
        run.disk.fail(nth, Fault::Once);
        let backed_up = db.backup(BACKUP);
        if !run.disk.heal().0 {
            assert!(backed_up.is_ok() && nth > 20);
            break;
        }
        // The one byte that marks a pin is only there to notice a head that someone deletes.
        let is_unmarked = |(path, len): (std::path::PathBuf, usize)| {
            path.starts_with(BACKUP) && path.extension().is_some_and(|end| end == "pin") && len == 0
        };
        match backed_up {
            Err(error) => assert_eq!(error.kind(), ErrorKind::Io, "step {nth}"),
            Ok(_) => assert!(run.disk.files().into_iter().any(is_unmarked), "step {nth}"),
        }
    }
}

#[test]
fn a_pin_that_cannot_be_taken_is_an_error() {
    let mut run = Workload::new(Simulated::new(1), true, 1);
    run.commit(true).and_then(|()| run.close()).unwrap();
    run.disk.fail_shared_locks(true);
    assert_eq!(workload::read(&run.disk, WORLD).unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(run.open().unwrap_err().kind(), ErrorKind::Io);
    run.disk.fail_shared_locks(false);
    assert_eq!(kit::content(&run.open().unwrap().snapshot()).unwrap(), run.model);
}

#[test]
fn the_checkpoint_past_the_limit_is_refused_with_the_number() {
    let db = crate::Database::in_memory().unwrap();
    db.pretend_checkpoints(crate::limits::MAX_CHECKPOINTS as u64 - 1).unwrap();
    db.checkpoint("the last").unwrap();
    let error = db.checkpoint("one more").unwrap_err();
    assert!(
        error.kind() == ErrorKind::OverLimit && error.to_string().contains("1000000"),
        "{error}"
    );
}
