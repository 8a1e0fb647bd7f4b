//! A failed step, or a full disk, at every step of a workload.

use fastrand::Rng;

use super::kit;
use super::workload::{self, WORLD, Workload};
use crate::ErrorKind;
use crate::engine::storage::simulated::{Fault, Simulated};

/// Says whether the fault came about before the workload ended.
fn survives(seed: u64, nth: usize, fault: Fault) -> bool {
    let label = format!("seed {seed}, {fault:?} at {nth}");
    let mut run = Workload::of_seed(seed);
    run.disk.fail(nth, fault);
    let error = (0..10).find_map(|_| run.step().err());
    let (has_failed, sync_has_failed) = run.disk.heal();
    if let Some(error) = &error {
        assert!(matches!(error.kind(), ErrorKind::Io | ErrorKind::Closed), "{label}: {error}");
    }
    if fault == Fault::DiskFull {
        let is_leftover = |path: &&std::path::PathBuf| path.to_string_lossy().ends_with("tmp");
        assert_eq!(run.disk.files().keys().find(is_leftover), None, "{label}");
    }
    if let Some(db) = run.db.clone() {
        assert_eq!(kit::content(&db.snapshot()).unwrap(), run.model, "{label}");
        match run.commit(true) {
            Ok(()) => {}
            Err(error) => {
                assert!(
                    fault == Fault::Once && error.kind() == ErrorKind::Closed,
                    "{label}: {error}"
                );
                assert!(sync_has_failed || error.cause().contains("sync"), "{label}: {error}");
            }
        }
    }
    drop(run.close());
    let mut rng = Rng::with_seed(seed ^ nth as u64);
    run.check(&run.disk.after_power_cut(run.disk.steps(), &mut rng), run.disk.steps(), &label);

    // Opened again, it takes commits, and those hold.
    run.commit(true).unwrap_or_else(|error| panic!("{label}: {error}"));
    for _ in 0..3 {
        let after = workload::read(&run.disk.after_power_cut(run.disk.steps(), &mut rng), WORLD);
        assert!(
            after.unwrap_or_else(|error| panic!("{label}: {error}")).as_ref() == Some(&run.model),
            "{label}"
        );
    }
    has_failed
}

fn at_every_step(fault: Fault) {
    for seed in 0..kit::rounds("REGIONSTORE_FAULT_RUNS", 6) {
        let steps = (0..).take_while(|&nth| survives(seed, nth, fault)).count();
        assert!(steps > 20);
    }
}

#[test]
fn a_failed_step_is_an_error_and_loses_nothing() {
    at_every_step(Fault::Once);
}

#[test]
fn writing_resumes_after_a_full_disk() {
    at_every_step(Fault::DiskFull);
}

#[test]
fn after_a_failed_sync_writes_are_refused_until_reopening() {
    let mut run = Workload::new(Simulated::new(1), true, 1);
    run.commit(false).unwrap();
    run.disk.fail(0, Fault::Once);
    let db = run.db.clone().unwrap();
    assert_eq!(db.flush().unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(run.disk.heal(), (true, true));
    for refused in
        [db.flush(), db.write().map(drop), db.seal(), crate::Saver::new(&db).flush(), run.close()]
    {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Closed);
    }
    run.commit(true).unwrap();
}

#[test]
fn a_built_chunk_that_was_not_stored_is_reported() {
    let mut run = Workload::new(Simulated::new(1), true, 1);
    let db = run.open().unwrap();
    let light = db.layer("light").unwrap();
    run.disk.fail(0, Fault::DiskFull);
    light.get_or_build([0; 3], || Ok::<_, crate::Error>(b"noon")).unwrap();
    assert_eq!(db.flush().unwrap_err().kind(), ErrorKind::Io);
    assert!(!light.contains([0; 3]).unwrap());
}

#[test]
fn flushing_covers_what_a_killed_writer_left_buffered() {
    let mut killed = Workload::new(Simulated::new(1), true, 1);
    killed.commit(false).unwrap();
    let mut run = Workload::new(killed.disk.after_kill(killed.disk.steps()), true, 1);
    run.open().unwrap().flush().unwrap();
    for seed in 0..20 {
        let disk = run.disk.after_power_cut(run.disk.steps(), &mut Rng::with_seed(seed));
        assert!(workload::read(&disk, WORLD).unwrap().as_ref() == Some(&killed.model));
    }
}

#[test]
fn a_rename_that_happens_but_reports_an_error_loses_nothing() {
    for (is_folder, then_offline) in [(true, true), (true, false), (false, true), (false, false)] {
        for nth in 0.. {
            let mut run = Workload::new(Simulated::new(1), is_folder, 1);
            (0..3).for_each(|_| run.commit(true).unwrap());
            run.disk.fail(nth, Fault::LostReply { then_offline });
            let sealed = run.db.clone().unwrap().seal();
            if !run.disk.heal().0 {
                assert!(nth > 0);
                break;
            }
            assert_eq!(sealed.is_err(), then_offline);
            let committed = run.commit(true);
            assert!(then_offline || committed.is_ok());
            drop(run.close());
            assert!(workload::read(&run.disk, WORLD).unwrap().as_ref() == Some(&run.model));
        }
    }
}

#[test]
fn a_commit_that_the_system_drops_after_opening_is_not_built_upon() {
    let mut run = Workload::new(Simulated::new(1), false, 1);
    run.commit(true).unwrap();
    let (durable, len) = (run.model.clone(), run.disk.files()[std::path::Path::new(WORLD)]);
    run.commit(false).unwrap();
    run.disk.fail(0, Fault::Once);
    assert!(run.open().unwrap().flush().is_err() && run.close().is_err());
    assert_eq!(run.disk.heal(), (true, true));

    // After a failed sync the unwritten bytes show only for as long as they stay cached.
    run.open().unwrap();
    run.disk.edit(WORLD.as_ref(), |bytes| bytes[len] ^= 1);
    assert_eq!(run.commit(true).unwrap_err().kind(), ErrorKind::Closed);
    drop(run.close());
    assert!(workload::read(&run.disk, WORLD).unwrap() == Some(durable));
}
