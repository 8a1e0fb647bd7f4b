//! A chunk that is saved again is stored as a patch, and nothing but the room shows it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use regionstore::{Bucket, Database, ErrorKind, Fate, Options, Position, Selection, repair};
use tempfile::TempDir;

use crate::kit;

const LEN: usize = 4000;
const HERE: Position = [0; 3];

fn place() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world");
    (folder, path)
}

fn open(path: &Path) -> Database {
    Options::new().auto_seal(false).open(path).unwrap()
}

fn put(db: &Database, position: Position, bytes: &[u8]) {
    kit::put_all(db, &db.layer("terrain").unwrap(), [(position, bytes)]);
}

fn get(db: &Database, position: Position) -> regionstore::Result<Vec<u8>> {
    Ok(db.layer("terrain")?.get(position)?.unwrap().to_vec())
}

/// Noise, so that tests can find it in a file, with a word that tells its versions apart.
fn version(seed: u64, number: u64) -> Vec<u8> {
    let mut bytes = kit::noise(seed, LEN);
    bytes[1000..1016].copy_from_slice(&word(number));
    bytes
}

fn word(number: u64) -> Vec<u8> {
    kit::noise(!number, 16)
}

/// How often the start of a chunk's noise lies in the database's files.
fn whole_copies(path: &Path, seed: u64) -> usize {
    let start = kit::noise(seed, 64);
    let files = if path.is_file() { vec![path.into()] } else { kit::region_files(path, "") };
    let count = |file| std::fs::read(file).unwrap().windows(64).filter(|it| **it == start).count();
    files.iter().map(count).sum()
}

/// Overwrites, inserts, removes or moves a few bytes, or does nothing.
pub fn edit(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..=bytes.len());
    let (some, new) = (at..bytes.len().min(at + rng.usize(..40)), kit::noise(rng.u64(..), 20));
    match rng.u8(..5) {
        0 => bytes[some].fill(rng.u8(..)),
        1 => drop(bytes.splice(at..at, new)),
        2 => drop(bytes.drain(some)),
        3 => bytes.rotate_left(at),
        _ => {}
    }
}

#[test]
fn a_writer_that_never_reads_stores_each_chunk_and_value_whole_once() {
    for single_file in [false, true] {
        let (_folder, path) = place();
        let options = Options::new().single_file(single_file);
        for numbers in [0..20, 20..40] {
            let db = options.open(&path).unwrap();
            for number in numbers {
                let mut tx = db.write().unwrap();
                tx.put(&db.layer("terrain").unwrap(), HERE, version(1, number)).unwrap();
                tx.put_value("player", version(2, number)).unwrap();
                assert_eq!(*tx.get_value("player").unwrap().unwrap(), version(2, number));
                tx.commit_buffered().unwrap();
            }
            db.close().unwrap();
        }
        // Parity repeats a block that is alone in its group.
        assert!([1, 2].iter().all(|&seed| whole_copies(&path, seed) <= 2));
        let db = options.open(&path).unwrap();
        assert_eq!(get(&db, HERE).unwrap(), version(1, 39));
        let meta = db.values().meta("player").unwrap().unwrap();
        assert!(meta.size() == LEN && (LEN..LEN + 100).contains(&meta.stored_size()));
    }
}

#[test]
fn every_copy_and_checkpoint_has_what_was_saved_while_sealing_goes_on() {
    let ((folder, path), mut rng) = (place(), Rng::with_seed(1));
    let db = Options::new().seal_after(64 << 10).open(&path).unwrap();
    let layer = db.layer("terrain").unwrap();
    let mut world: BTreeMap<_, _> =
        kit::square(5).zip(0..).map(|(at, seed)| (at, kit::terrain(seed % 20, LEN))).collect();
    let mut kept = Vec::new();
    for round in 0..120 {
        world.values_mut().for_each(|bytes| edit(bytes, &mut rng));
        let mut tx = db.write().unwrap();
        world.iter().for_each(|(&at, bytes)| tx.put(&layer, at, bytes).unwrap());
        tx.commit_buffered().unwrap();
        assert!(world.iter().all(|(&at, bytes)| get(&db, at).unwrap() == *bytes));
        if round % 25 == 3 {
            db.checkpoint(round.to_string()).unwrap();
            db.backup(folder.path().join("backup")).unwrap();
            kept.push((round.to_string(), kit::listing(&db.snapshot())));
        }
    }
    let [backup, bucket, saved, repaired] =
        ["backup", "bucket", "saved.rgn", "repaired"].map(|name| folder.path().join(name));
    let (bucket, now) = (Bucket::new(&crate::bucket::file_url(&bucket)).unwrap(), db.snapshot());
    db.backup(&backup).and_then(|_| db.backup(&bucket)).unwrap();
    now.save_as(&saved, &Selection::everything()).unwrap();
    let listing = kit::listing(&{ now });
    assert!(db.stats().rewrites > 0);
    db.close().unwrap();
    assert!(repair(&path, &repaired).unwrap().is_complete());

    let copies = [&path, &backup, &repaired].map(|path| Database::open_read_only(path).unwrap());
    for copy in copies.into_iter().chain([Database::open_read_only(&bucket).unwrap()]) {
        assert!(kit::listing(&copy.snapshot()) == listing && copy.verify().unwrap().is_sound());
        for (name, listing) in &kept {
            assert!(kit::listing(&copy.open_checkpoint(name).unwrap()) == *listing, "{name}");
        }
    }
    assert!(kit::listing(&Database::open_read_only(&saved).unwrap().snapshot()) == listing);
}

#[test]
fn a_bucket_serves_a_patched_backup_and_takes_an_overlays_patches() {
    let (folder, path) = place();
    let (db, sent) = (open(&path), folder.path().join("bucket"));
    (0..3).for_each(|number| put(&db, HERE, &version(1, number)));
    let bucket = || Bucket::new(&crate::bucket::file_url(&sent)).unwrap();
    db.backup(&bucket()).unwrap();

    let save = Database::open_over(folder.path().join("save"), &bucket()).unwrap();
    assert_eq!(get(&save, HERE).unwrap(), version(1, 2));
    (3..9).for_each(|number| put(&save, HERE, &version(1, number)));
    assert!(whole_copies(save.path(), 1) <= 2);
    save.publish().unwrap();
    assert_eq!(get(&Database::open_read_only(&bucket()).unwrap(), HERE).unwrap(), version(1, 8));
}

#[test]
fn sealing_leaves_nothing_of_the_base() {
    let (_folder, path) = place();
    let db = open(&path);
    // So many small layers that some stay in the head.
    for name in ["terrain", "a", "b", "c", "d", "e"] {
        let layer = db.layer(name).unwrap();
        (0..2).for_each(|number| kit::put_all(&db, &layer, [(HERE, version(1, number))]));
    }
    db.seal().and_then(|()| db.close()).unwrap();
    assert!(kit::files(&path).values().all(|file| file.windows(16).all(|it| *it != word(0))));
    assert_eq!(get(&open(&path), HERE).unwrap(), version(1, 1));
}

#[test]
fn a_ruined_patch_costs_no_later_save() {
    let (_folder, path) = place();
    let db = open(&path);
    (0..3).for_each(|number| put(&db, HERE, &version(1, number)));
    db.close().unwrap();
    kit::ruin(&path, &word(1));
    assert_eq!(get(&open(&path), HERE).unwrap(), version(1, 2));
}

#[test]
fn a_ruined_base_is_noticed_and_repair_finds_the_version_before_it() {
    let (folder, path) = place();
    let db = open(&path);
    put(&db, HERE, &version(2, 0));
    (1..40).for_each(|number| put(&db, HERE, &version(1, number)));
    db.close().unwrap();
    kit::ruin(&path, &kit::noise(1, 64));

    let db = open(&path);
    assert_eq!(get(&db, HERE).unwrap_err().kind(), ErrorKind::Damaged);
    let (report, address) = (db.verify().unwrap(), kit::chunk_at("terrain", HERE));
    assert!(report.damage.iter().any(|damage| damage.address.as_ref() == Some(&address)));
    assert_eq!(db.backup(folder.path().join("backup")).unwrap_err().kind(), ErrorKind::Damaged);
    drop(db);
    let repaired = folder.path().join("repaired");
    assert!(repair(&path, &repaired).unwrap().chunks().eq([(&address, Fate::Older)]));
    assert_eq!(get(&open(&repaired), HERE).unwrap(), version(2, 0));
}

#[test]
fn no_save_builds_on_a_base_that_has_rotted_since_the_last() {
    let (_folder, path) = place();
    let db = open(&path);
    (0..2).for_each(|number| put(&db, HERE, &version(1, number)));
    kit::ruin(&path, &kit::noise(1, 64));
    put(&db, HERE, &version(1, 2));
    assert_eq!(get(&db, HERE).unwrap(), version(1, 2));
}

#[test]
fn a_base_is_shared_neither_before_it_is_one_nor_after() {
    for is_shared_first in [true, false] {
        let (_folder, path) = place();
        let (db, mut saves) = (open(&path), [(HERE, 0), (HERE, 1), ([1, 0, 0], 0)]);
        if is_shared_first {
            saves.swap(1, 2);
        }
        saves.into_iter().for_each(|(at, number)| put(&db, at, &version(1, number)));
        db.close().unwrap();
        kit::ruin(&path, &kit::noise(1, 64));
        let db = open(&path);
        assert_eq!([HERE, [1, 0, 0]].iter().filter(|&&at| get(&db, at).is_err()).count(), 1);
    }
}

#[test]
fn patches_come_back_after_chunks_that_did_not_patch() {
    let (_folder, path) = place();
    let db = open(&path);
    (100..130).for_each(|seed| put(&db, HERE, &kit::noise(seed, LEN)));
    (0..100).for_each(|number| put(&db, HERE, &version(1, number)));
    assert!(whole_copies(&path, 1) < 40);
}
