//! What a reader beside the writer keeps on the disk, and what is kept for it.

use std::path::{Path, PathBuf};

use super::kit;
use super::{REGION_LEN, WORLD, open, put, used, world};
use crate::engine::storage::simulated::Simulated;
use crate::{Database, Options, Prune};

const CHUNKS: i32 = 600;
const LIVE: usize = CHUNKS as usize * 2050;
/// That of a folder while it is sealed, and once more the world for the state that the reader shows.
const BOUND: usize = 4 * LIVE + 5 * REGION_LEN;

fn reader(disk: &Simulated) -> Database {
    Options::new().read_only(true).open_on(disk.storage(), Path::new(WORLD)).unwrap()
}

/// Takes up to `steps` steps of upkeep, with `reader` following.
fn step(disk: &Simulated, db: &Database, reader: &Database, steps: usize) {
    for _ in (0..steps).take_while(|_| db.step_background().unwrap()) {
        assert!(used(disk) <= BOUND, "{:?}", disk.files());
        reader.layer("terrain").unwrap().iter().for_each(|entry| drop(entry.unwrap()));
        reader.refresh().unwrap();
    }
}

#[test]
fn a_reader_that_follows_keeps_no_more_than_the_state_that_it_shows() {
    let disk = Simulated::new(1);
    let ((db, layer), reader) = (world(&disk, CHUNKS), reader(&disk));
    for round in 1..12 {
        put(&db, &layer, (0..CHUNKS).zip(round * 1000..)).unwrap();
        step(&disk, &db, &reader, 100);
    }
}

#[test]
fn nor_more_when_the_writer_is_killed_in_every_run_of_sealing() {
    let mut disk = Simulated::new(1);
    let (db, layer) = world(&disk, CHUNKS);
    put(&db, &layer, (0..CHUNKS).zip(1000..)).unwrap();
    disk = disk.copy();
    for round in 0..16 {
        let (reader, db) = (reader(&disk), open(&disk));
        put(&db, &db.layer("terrain").unwrap(), [(0, round)]).unwrap();
        step(&disk, &db, &reader, 8);
        // What closing does is left on the old disk.
        disk = disk.copy();
    }
}

#[test]
fn nor_more_when_sealing_leaves_the_head_in_place() {
    let disk = Simulated::new(1);
    let ((db, layer), reader) = (world(&disk, CHUNKS), reader(&disk));
    // Too small for a file, it is most of the head, which then does not pay to copy.
    put(&db, &db.layer("signs").unwrap(), (0..60).zip(0..)).unwrap();
    for x in 0..12 {
        db.prune(&layer, &Prune::new().matching(|entry| entry.position()[0] % 100 == x)).unwrap();
        step(&disk, &db, &reader, 100);
    }
}

#[test]
fn a_snapshot_keeps_its_files_after_the_writer_has_failed_to_lock_its_pin() {
    for nth in 0..10 {
        let disk = Simulated::new(1);
        let (db, layer) = world(&disk, 300);
        put(&db, &layer, (0..300).zip(1000..)).unwrap();
        (0..nth).for_each(|_| _ = db.step_background().unwrap());
        disk.fail_shared_locks(true);
        drop(db.step_background());
        disk.fail_shared_locks(false);

        let (snapshot, heads_before) = (db.snapshot(), heads(&disk));
        while db.step_background().unwrap_or(false) {}
        // After a failure in the handover itself writes are refused, and nothing is deleted.
        drop(db.seal());
        assert!(heads(&disk).contains(heads_before.last().unwrap()), "step {nth}");
        let layer = snapshot.layer("terrain").unwrap();
        assert!(*layer.get([0; 3]).unwrap().unwrap() == kit::noise(1000, 2000));
    }
}

fn heads(disk: &Simulated) -> Vec<PathBuf> {
    let is_head = |path: &PathBuf| {
        path.parent() == Some(Path::new(WORLD)) && path.extension().is_some_and(|end| end == "rgn")
    };
    disk.files().into_keys().filter(is_head).collect()
}
