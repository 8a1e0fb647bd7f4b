//! One commit that is most of the disk.

use std::collections::BTreeMap;
use std::path::Path;

use fastrand::Rng;

use super::{WORLD, kit, used};
use crate::engine::storage::simulated::{Fault, Simulated};
use crate::{Database, Options, Result};

const CHUNK_LEN: usize = 2000;

fn open(disk: &Simulated) -> Database {
    let options = Options::new().stepped().threads(1).seal_after(256 << 10).in_miniature();
    options.open_on(disk.storage(), Path::new(WORLD)).unwrap()
}

fn disk_for(chunks: i32) -> (Simulated, usize) {
    let (disk, result) = (Simulated::new(1), chunks as usize * 2150);
    disk.set_capacity(Some(result * 3 / 2));
    (disk, result)
}

/// In no order, with a value and a small layer beside it.
fn load(db: &Database, chunks: i32) -> Result<()> {
    let (terrain, signs, mut tx) = (db.layer("terrain")?, db.layer("signs")?, db.write()?);
    tx.put_value("seed", b"7")?;
    for x in (0..chunks).map(|nth| nth * 2477 % chunks) {
        tx.put(&terrain, [x, 0, 0], kit::noise(x as u64, CHUNK_LEN))?;
        tx.put(&signs, [x % 50, 0, 0], (x % 50).to_string())?;
    }
    tx.commit()
}

/// Fails unless the load is whole or absent.
fn is_loaded(db: &Database, chunks: i32) -> bool {
    let count = |name| db.find_layer(name).map_or(0, |layer| layer.count().unwrap());
    let counts = [count("terrain"), count("signs"), db.values().count().unwrap()];
    assert!(counts == [0; 3] || counts == [chunks as u64, 50, 1], "{counts:?}");
    for x in (0..counts[0] as i32).step_by(7) {
        let chunk = db.layer("terrain").unwrap().get([x, 0, 0]).unwrap().unwrap();
        assert!(*chunk == kit::noise(x as u64, CHUNK_LEN));
    }
    counts[0] > 0
}

#[test]
fn a_first_load_in_one_commit_fits_in_one_and_a_half_of_its_result() {
    let (disk, result) = disk_for(3000);
    let db = open(&disk);
    load(&db, 3000).unwrap();
    db.seal().unwrap();
    assert!(is_loaded(&db, 3000) && db.verify().unwrap().is_sound());
    assert!(used(&disk) < result * 11 / 10, "{} for {result}", used(&disk));
    db.close().unwrap();
}

#[test]
fn a_load_reads_and_changes_what_it_has_sealed_and_no_checkpoint_or_snapshot_sees_it() {
    let (disk, _) = disk_for(2000);
    let (db, mut rng, mut model) = (open(&disk), Rng::with_seed(1), BTreeMap::new());
    let (old, mut tx) = (db.layer("old").unwrap(), db.write().unwrap());
    (0..3).for_each(|x| tx.put(&old, [x, 0, 0], b"before").unwrap());
    tx.commit().unwrap();
    let before = db.checkpoint("before").unwrap();

    let (layer, mut tx) = (db.layer("terrain").unwrap(), db.write().unwrap());
    tx.put(&old, [0, 0, 0], b"after").and_then(|()| tx.remove(&old, [1, 0, 0])).unwrap();
    for seed in 0..4000 {
        let (x, chunk) = (rng.i32(0..2000), kit::noise(seed, CHUNK_LEN));
        let found = tx.get(&layer, [x, 0, 0]).unwrap().map(|chunk| chunk.to_vec());
        if rng.u8(..8) == 0 {
            tx.remove(&layer, [x, 0, 0]).unwrap();
            assert!(found == model.remove(&x));
        } else {
            tx.put(&layer, [x, 0, 0], &chunk).unwrap();
            assert!(found == model.insert(x, chunk));
        }
    }
    assert_eq!(layer.count().unwrap(), 0);
    tx.commit().unwrap();
    for _ in 0..2 {
        let found = (0..2000).filter_map(|x| Some((x, layer.get([x, 0, 0]).unwrap()?.to_vec())));
        assert!(found.eq(model.clone()));
        let olds = [0, 1, 2].map(|x| old.get([x, 0, 0]).unwrap().map(|chunk| chunk.to_vec()));
        assert_eq!(olds, [Some(b"after".to_vec()), None, Some(b"before".to_vec())]);
        for past in [before.clone(), db.open_checkpoint("before").unwrap()] {
            assert_eq!((past.layers().len(), past.layer("old").unwrap().count().unwrap()), (1, 3));
        }
        db.seal().unwrap();
    }
    assert!(db.verify().unwrap().is_sound());
}

#[test]
fn a_load_that_is_cut_off_is_whole_or_absent_and_leaves_its_room_to_the_next_try() {
    let (disk, result) = disk_for(1200);
    load(&open(&disk), 1200).unwrap();
    let (mut rng, mut outcomes) = (Rng::with_seed(1), [0; 2]);
    // Every step around the commit, and a share of the others.
    for steps in (0..=disk.steps()).filter(|steps| steps % 7 == 0 || steps + 16 > disk.steps()) {
        let disk = disk.after_power_cut(steps, &mut rng);
        disk.set_capacity(Some(result * 3 / 2));
        let db = open(&disk);
        let is_whole = is_loaded(&db, 1200);
        outcomes[usize::from(is_whole)] += 1;
        db.write().unwrap().put_value("next", b"try").unwrap();
        let bound = if is_whole { result * 11 / 10 } else { 64 << 10 };
        assert!(used(&disk) < bound, "step {steps}: {:?}", disk.files());
    }
    assert!(outcomes[0] > 10 && outcomes[1] > 0, "{outcomes:?}");
}

#[test]
fn a_load_that_fails_at_any_step_leaves_nothing_behind() {
    for nth in (0..).step_by(17) {
        let (disk, result) = disk_for(1200);
        let db = open(&disk);
        disk.fail(nth, Fault::Once);
        let loaded = load(&db, 1200);
        if !disk.heal().0 {
            assert!(loaded.is_ok() && nth > 50);
            break;
        }
        drop(db);
        let db = open(&disk);
        drop(db.write().unwrap());
        let bound = if is_loaded(&db, 1200) { result * 3 / 2 } else { 64 << 10 };
        assert!(used(&disk) < bound, "step {nth}: {:?}", disk.files());
    }
}

#[test]
fn a_commit_that_could_never_be_sealed_is_refused_and_one_that_only_replaces_is_not() {
    let disk = Simulated::new(1);
    let (db, layer) = super::world(&disk, 1000);
    let before = used(&disk);
    disk.set_capacity(Some(before * 5 / 2));
    let refused = super::put(&db, &layer, (1000..2000).zip(1000..)).unwrap_err();
    assert!(refused.is_disk_full() && refused.to_string().contains("more room to seal"));
    assert_eq!((used(&disk), layer.count().unwrap()), (before, 1000));

    super::put(&db, &layer, (0..1000).zip(1000..)).and_then(|()| db.seal()).unwrap();
    assert!(used(&disk) < before * 11 / 10);
}
