//! Upkeep with little room, and with nothing to do.

mod failures;
mod loads;
mod readers;

use std::path::Path;

use super::kit;
use super::workload::WORLD;
use crate::engine::storage::simulated::Simulated;
use crate::{Database, Layer, Options, Prune, Result, Stamp};

const REGION_LEN: usize = 256 << 10;

/// With a fixed time, since the index is wider where times differ more, as on a slower machine.
fn put(db: &Database, layer: &Layer, chunks: impl IntoIterator<Item = (i32, u64)>) -> Result<()> {
    let (mut tx, stamp) = (db.write()?, Stamp::new().with_time(1));
    for (x, seed) in chunks {
        tx.put_stamped(layer, [x, 0, 0], kit::noise(seed, 2000), stamp)?;
    }
    tx.commit()
}

fn open(disk: &Simulated) -> Database {
    let options = Options::new().stepped().threads(1).seal_after(REGION_LEN as u64).in_miniature();
    options.open_on(disk.storage(), Path::new(WORLD)).unwrap()
}

fn world(disk: &Simulated, chunks: i32) -> (Database, Layer) {
    let db = open(disk);
    let layer = db.layer("terrain").unwrap();
    put(&db, &layer, (0..chunks).zip(0..)).unwrap();
    db.seal().unwrap();
    (db, layer)
}

fn used(disk: &Simulated) -> usize {
    disk.files().values().sum()
}

fn save(db: &Database, layer: &Layer, x: i32, seed: u64) -> Result<()> {
    while db.is_far_behind() && db.step_background().is_ok() {}
    put(db, layer, [(x, seed)])
}

#[test]
fn a_world_far_larger_than_the_free_room_is_pruned_and_played_on() {
    let disk = Simulated::new(1);
    let (db, layer) = world(&disk, 3000);
    let before = used(&disk);
    disk.set_capacity(Some(before + 2 * REGION_LEN));
    db.prune(&layer, &Prune::new().matching(|entry| entry.position()[0] % 2 == 0)).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..1500 {
        save(&db, &layer, rng.i32(0..1500) * 2 + 1, rng.u64(..)).unwrap();
        // With so little room the head cannot carry its share, which sealing learns by trying.
        assert!(db.step_background().err().is_none_or(|error| error.is_disk_full()));
    }
    db.seal().unwrap();
    assert!(used(&disk) < before * 7 / 10, "{} of {before}", used(&disk));
}

#[test]
fn a_disk_that_the_head_has_filled_is_got_out_of_with_room_for_one_region() {
    let disk = Simulated::new(1);
    let (db, layer) = world(&disk, 1200);
    let mut rng = fastrand::Rng::with_seed(1);
    (0..60).for_each(|_| save(&db, &layer, rng.i32(0..1200), rng.u64(..)).unwrap());
    disk.set_capacity(Some(used(&disk)));
    while save(&db, &layer, 0, rng.u64(..)).is_ok() {}
    disk.set_capacity(Some(used(&disk) + 2 * REGION_LEN));
    let mut failed = 0;
    for _ in 0..400 {
        failed += u32::from(save(&db, &layer, rng.i32(0..1200), rng.u64(..)).is_err());
        drop(db.step_background());
    }
    println!("{failed} of 400 saves failed");
    assert!(failed < 20, "{failed}");
}

#[test]
fn a_first_load_fits_on_a_disk_with_room_for_one_and_a_half_of_it() {
    const CHUNKS: i32 = 8000;
    let result = CHUNKS as usize * 2050;
    for stride in [1, 2477] {
        let disk = Simulated::new(1);
        disk.set_capacity(Some(result * 3 / 2));
        let options = Options::new().stepped().threads(1);
        let db = options.open_on(disk.storage(), Path::new(WORLD)).unwrap();
        let layer = db.layer("terrain").unwrap();
        for first in (0..CHUNKS).step_by(100) {
            // The writer is as far ahead of sealing as it is allowed to be.
            while db.is_far_behind() && db.step_background().unwrap() {}
            let chunks = (first..first + 100).map(|nth| (nth * stride % CHUNKS, nth as u64));
            put(&db, &layer, chunks).unwrap();
        }
        db.seal().unwrap();
        assert_eq!(layer.count().unwrap(), CHUNKS as u64);
        assert!(used(&disk) < result * 11 / 10, "{}", used(&disk));
    }
}

#[test]
fn sealing_gives_back_the_room_that_it_took_for_a_commit_too_large_to_copy() {
    let disk = Simulated::new(1);
    let db = open(&disk);
    let layer = db.layer("terrain").unwrap();
    put(&db, &layer, (0..1500).zip(0..)).unwrap();
    let loaded = used(&disk);
    disk.set_capacity(Some(loaded * 3 / 2));
    let settle = || assert!((0..200).any(|_| matches!(db.step_background(), Ok(false))));
    settle();
    assert!(db.take_background_error().unwrap().is_disk_full());
    assert!(used(&disk) < loaded * 11 / 10, "{} after {loaded}", used(&disk));

    // Saves go on, and do not each start another attempt.
    for x in 0..20 {
        save(&db, &layer, x, x as u64).unwrap();
        settle();
    }
    assert!(db.take_background_error().is_none());
    assert!(db.seal().unwrap_err().is_disk_full());

    db.prune(&layer, &Prune::new().matching(|entry| entry.position()[0] >= 500)).unwrap();
    settle();
    assert!(used(&disk) < loaded / 2, "{} after {loaded}", used(&disk));
    for x in 0..500 {
        assert!(*layer.get([x, 0, 0]).unwrap().unwrap() == kit::noise(x as u64, 2000));
    }
}

#[test]
fn a_held_snapshot_makes_no_work_until_it_is_let_go() {
    let disk = Simulated::new(1);
    let (db, layer) = world(&disk, 500);
    let snapshot = db.snapshot();
    put(&db, &layer, (0..500).zip(500..)).unwrap();
    assert!((0..100).any(|_| !db.step_background().unwrap()), "the work comes to an end");
    let (held, listings) = (used(&disk), disk.listings());
    for x in 0..5 {
        save(&db, &layer, x, 1).unwrap();
        while db.step_background().unwrap() {}
    }
    assert_eq!(disk.listings(), listings);
    drop(snapshot);
    while db.step_background().unwrap() {}
    assert!(used(&disk) < held * 6 / 10);
}

#[test]
fn opening_and_the_first_commit_list_no_regions() {
    let disk = Simulated::new(1);
    world(&disk, 500).0.close().unwrap();
    let listings = disk.listings();
    let db = Options::new().stepped().open_on(disk.storage(), Path::new(WORLD)).unwrap();
    save(&db, &db.layer("terrain").unwrap(), 0, 1).unwrap();
    assert_eq!(disk.listings(), listings + 1, "only the folder of heads");
}
