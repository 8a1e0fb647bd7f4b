//! A single file on a disk that cannot rename one file over another, as FAT on Windows.

use std::path::Path;

use super::kit;
use super::workload::{self, WORLD, Workload};
use crate::engine::storage::simulated::{Fault, Simulated};

fn world_on_such_a_disk() -> Workload {
    let mut run = Workload::new(Simulated::new(1), false, 1);
    run.commit(true).unwrap();
    run.disk.refuse_replacing();
    run
}

#[test]
fn a_compaction_that_is_cut_at_any_step_keeps_the_world_for_readers_and_writers() {
    let mut run = world_on_such_a_disk();
    let (db, start) = (run.open().unwrap(), run.disk.steps());
    db.compact().and_then(|()| db.compact()).unwrap();
    assert_eq!(run.disk.files().len(), 2, "the file and its lock");

    let (mut rng, mut without_a_name) = (fastrand::Rng::with_seed(1), 0);
    for step in start..=run.disk.steps() {
        let cuts = (0..4).map(|_| run.disk.after_power_cut(step, &mut rng));
        for disk in cuts.chain([run.disk.after_kill(step)]) {
            without_a_name += u32::from(!disk.files().contains_key(Path::new(WORLD)));
            assert!(workload::read(&disk, WORLD).unwrap().as_ref() == Some(&run.model), "{step}");
            // These options would make a folder if they found nothing.
            let db = workload::options(true).open_on(disk.storage(), WORLD.as_ref()).unwrap();
            assert!(kit::content(&db.snapshot()).unwrap() == run.model, "{step}");
            assert!(disk.files().contains_key(Path::new(WORLD)), "{step}");
        }
    }
    assert!(without_a_name > 0);
}

#[test]
fn no_commit_is_lost_after_a_step_of_the_replacement_has_failed() {
    for nth in 0.. {
        let mut run = world_on_such_a_disk();
        let db = run.open().unwrap();
        run.disk.fail(nth, Fault::Once);
        let compacted = db.compact();
        if !run.disk.heal().0 {
            assert!(compacted.is_ok() && nth > 5);
            break;
        }
        let acknowledged = run.model.clone();
        let expected = if run.commit(true).is_ok() { &run.model } else { &acknowledged };
        let disk = run.disk.after_power_cut(run.disk.steps(), &mut fastrand::Rng::with_seed(1));
        assert!(workload::read(&disk, WORLD).unwrap().as_ref() == Some(expected), "{nth}");
    }
}
