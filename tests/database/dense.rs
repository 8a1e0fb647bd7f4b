//! The dense form, wherever chunks go.

use std::ops::Range;
use std::path::Path;

use regionstore::{Bucket, Database, ErrorKind, Layer, LayerOptions, Options, Selection};

use crate::kit::{self, content};

/// With a tail that only a dictionary makes small.
fn chunk(seed: u64) -> Vec<u8> {
    [kit::hills(seed), kit::noise(seed % 3, 600)].concat()
}

fn put(db: &Database, layer: &Layer, xs: Range<i32>, seed: u64) {
    kit::put_all(db, layer, xs.map(|x| ([x, 0, 0], chunk(seed + x as u64))));
}

fn world(path: &Path, single_file: bool) -> (Database, Layer) {
    let db = Options::new().auto_seal(false).single_file(single_file).open(path).unwrap();
    let layer = db.layer_with("terrain", kit::hilly()).unwrap();
    put(&db, &layer, 0..100, 0);
    (db, layer)
}

fn dense(db: &Database) -> u64 {
    db.layer("terrain").unwrap().usage().unwrap().dense
}

#[test]
fn a_layer_stays_dense_through_sealing_and_compaction_until_that_is_turned_off() {
    for single_file in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("w");
        let (db, layer) = world(&path, single_file);
        let odd = [Vec::new(), kit::noise(1, 5000), kit::terrain(1, 900), b"abc".repeat(2000)];
        kit::put_all(&db, &layer, (0..).map(|x| [x, 1, 0]).zip(odd));
        let before = content(&db.snapshot()).unwrap();
        let size = || layer.usage().unwrap().stored_size;
        db.compact().unwrap();
        let with_zstd = size();
        assert_eq!(dense(&db), 0);
        db.compact_dense().unwrap();
        assert!(dense(&db) == 100 && size() < with_zstd, "{} of {with_zstd}", size());
        assert!(content(&db.snapshot()).unwrap() == before);
        db.close().unwrap();

        let db = Database::open(&path).unwrap();
        let layer = db.layer_with("terrain", LayerOptions::new()).unwrap();
        put(&db, &layer, 90..110, 7);
        let later = content(&db.snapshot()).unwrap();
        assert_eq!(dense(&db), 90, "a commit is as quick as ever");
        for rewrite in [Database::seal, Database::compact] {
            rewrite(&db).unwrap();
            assert!(dense(&db) == 110 && content(&db.snapshot()).unwrap() == later);
        }
        assert!(db.verify().unwrap().is_sound());
        db.layer_with("terrain", LayerOptions::new().dense(false)).unwrap();
        db.compact().unwrap();
        assert!(dense(&db) == 0 && content(&db.snapshot()).unwrap() == later);
    }
}

#[test]
fn dense_chunks_serve_history_copies_overlays_buckets_and_repair() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let (db, layer) = world(&path("w"), false);
    let first = content(&db.checkpoint("first").unwrap()).unwrap();
    db.seal().and_then(|()| db.compact_dense()).unwrap();
    put(&db, &layer, 0..20, 9);
    db.seal().unwrap();
    let now = content(&db.snapshot()).unwrap();

    let bucket = Bucket::new(&crate::bucket::file_url(&path("bucket"))).unwrap();
    db.backup(&bucket).and_then(|_| db.backup(path("backup"))).unwrap();
    db.snapshot().save_as(path("level.rgn"), &Selection::everything()).unwrap();
    db.close().unwrap();
    let region = kit::region_files(&path("w"), "sealed-1-").remove(0);
    kit::edit(&region, |bytes| bytes[2 << 12..3 << 12].fill(0));
    assert!(regionstore::repair(path("w"), path("repaired")).unwrap().is_complete());

    let open = |name| Database::open(path(name)).unwrap();
    let repaired = open("repaired");
    repaired.seal().unwrap();
    for copy in [open("backup"), Options::new().open(&bucket).unwrap(), repaired] {
        assert!(dense(&copy) == 100 && content(&copy.snapshot()).unwrap() == now);
        assert!(content(&copy.open_checkpoint("first").unwrap()).unwrap() == first);
        assert!(copy.verify().unwrap().is_sound());
    }
    let base = Database::open_read_only(path("level.rgn")).unwrap();
    let save = Options::new().open_over(path("save"), &base.snapshot()).unwrap();
    assert!(dense(&base) == 100 && content(&save.snapshot()).unwrap() == now);
}

#[test]
fn an_array_or_a_form_that_cannot_be_had_is_refused() {
    let db = Database::in_memory().unwrap();
    let (new, plain) = (LayerOptions::new, LayerOptions::new().compressed(false));
    for options in [new().array([2, 16, 16], 1, 0), new().array([16; 3], 0, 0), plain.dense(true)] {
        assert_eq!(db.layer_with("terrain", options).unwrap_err().kind(), ErrorKind::InvalidUse);
    }
}
