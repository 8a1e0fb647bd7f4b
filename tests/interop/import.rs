//! Importing through the library.

use regionstore::interop::{ImportOptions, InteropError, Source, import};
use regionstore::sync_record::SyncRecord;
use regionstore::{Database, ErrorKind, Options, Progress, Stamp};
use tempfile::tempdir;

use crate::fixtures::*;

#[test]
fn damage_fails_an_import_whole_unless_it_is_to_be_skipped() {
    let dir = tempdir().unwrap();
    let region = anvil_of(&[(0, 3, b"a".into()), (1, 2, b"no zlib".into()), (2, 3, b"c".into())]);
    let source = Source::open(write(dir.path().join("r.0.0.mca"), region)).unwrap();
    for threads in [1, 2] {
        let db = Options::new().threads(threads).open(regionstore::Place::Memory).unwrap();
        assert!(matches!(
            import(&db, &source, ImportOptions::new()),
            Err(InteropError::Damaged { .. })
        ));
        assert_eq!(db.layer("region").unwrap().count().unwrap(), 0);

        let mut skipped = Vec::new();
        let options = ImportOptions::new().skip_unreadable(|error| skipped.push(error));
        let report = import(&db, &source, options).unwrap();
        assert_eq!((report.chunks, report.skipped), (2, 1));
        assert_eq!(damaged_positions(&skipped), [Some([1, 0, 0])]);
        assert_eq!(*db.layer("region").unwrap().get([2, 0, 0]).unwrap().unwrap(), *b"c");
    }
}

#[test]
fn a_cancelled_import_changes_nothing() {
    let dir = tempdir().unwrap();
    for x in 0..5 {
        write(dir.path().join(format!("r.{x}.0.linear")), linear(&[&b"new"[..]; 1024]));
    }
    let (db, progress) = (Database::in_memory().unwrap(), Progress::new());
    let cancel = progress.clone();
    let progress = progress.on_update(move |done, _| {
        if done == 500 {
            cancel.cancel()
        }
    });
    let outcome = import(
        &db.with_progress(&progress),
        &Source::open(dir.path()).unwrap(),
        ImportOptions::new(),
    );
    assert!(matches!(outcome, Err(InteropError::Database(e)) if e.kind() == ErrorKind::Cancelled));
    assert_eq!((progress.done(), progress.total()), (500, 5 * 1024));
    assert_eq!(db.layer("region").unwrap().count().unwrap(), 0);
}

#[test]
fn a_layer_option_renames_a_lone_layer_and_picks_among_several() {
    let dir = tempdir().unwrap();
    write(dir.path().join("region/r.0.0.mca"), anvil(&[b"a"]));
    write(dir.path().join("poi/r.0.0.mca"), anvil(&[b"b", b"c"]));
    let db = Database::in_memory().unwrap();
    let run = |path: &str, layer: &str| {
        import(
            &db,
            &Source::open(dir.path().join(path)).unwrap(),
            ImportOptions::new().layer(layer),
        )
    };
    assert_eq!(run("", "poi").unwrap().layers, [("poi".into(), 2)]);
    assert_eq!(run("region", "spawn").unwrap().layers, [("spawn".into(), 1)]);
    assert!(matches!(run("", "spawn"), Err(InteropError::WhichLayer { .. })));
    assert_eq!(db.layers().len(), 2);
}

#[test]
fn sync_records_keep_their_stamps_and_strays_are_left_alone() {
    let dir = tempdir().unwrap();
    let stamp = Stamp::new().with_version(7).with_flags(2).with_time(1234);
    let record = SyncRecord::new(*b"edits").with_stamp(stamp);
    let bytes = record.encode().unwrap();
    write(dir.path().join("-1.2.-3.SYNC"), &bytes);
    write(dir.path().join("5.5.5.sync"), &bytes[..30]);
    write(dir.path().join("spawn.mca"), "stray");
    let misnamed = write(dir.path().join("spawn.sync"), &bytes);
    assert!(matches!(Source::open(misnamed), Err(InteropError::NoCoordinates { .. })));

    let (db, source) = (Database::in_memory().unwrap(), Source::open(dir.path()).unwrap());
    assert_eq!(source.left_alone().len(), 2);
    assert_eq!(source.get("sync", [-1, 2, -3]).unwrap().unwrap().payload, b"edits");
    let report = import(&db, &source, ImportOptions::new().skip_unreadable(drop)).unwrap();
    assert_eq!((report.chunks, report.skipped), (1, 1));
    assert_eq!(db.layer("sync").unwrap().get([-1, 2, -3]).unwrap().unwrap().stamp(), stamp);
}

#[test]
fn a_world_is_not_imported_into_a_cache_layer() {
    let dir = tempdir().unwrap();
    let source = Source::open(write(dir.path().join("r.0.0.mca"), anvil(&[b"a"]))).unwrap();
    let db = Database::in_memory().unwrap();
    let cache = db.layer_with("region", regionstore::LayerOptions::new().cache(1)).unwrap();
    let outcome = import(&db, &source, ImportOptions::new());
    assert!(matches!(outcome, Err(InteropError::Database(e)) if e.kind() == ErrorKind::InvalidUse));
    assert_eq!(cache.count().unwrap(), 0);
}

#[test]
fn asking_a_world_for_a_layer_that_it_lacks_does_not_rename_its_only_one() {
    let dir = tempdir().unwrap();
    write(dir.path().join("region/r.0.0.mca"), anvil(&[b"terrain"]));
    let db = Database::in_memory().unwrap();
    let run = |path: &str, layer: &str| {
        let source = Source::open(dir.path().join(path)).unwrap();
        import(&db, &source, ImportOptions::new().layer(layer))
    };
    for lacking in ["entities", "DIM-1/region"] {
        assert!(matches!(run("", lacking), Err(InteropError::WhichLayer { .. })));
    }
    assert!(db.layers().is_empty());
    for (path, layer) in
        [("", "region"), ("", "spawn"), ("region", "poi"), ("region/r.0.0.mca", "DIM1/region")]
    {
        assert_eq!(run(path, layer).unwrap().layers, [(layer.into(), 1)]);
    }
}

#[test]
fn a_map_that_cannot_be_read_to_its_end_is_not_imported_in_part() {
    let dir = tempdir().unwrap();
    let map = luanti_map(&dir.path().join("map.sqlite"));
    (0..1100).for_each(|x| save_block(&map, [x, 0, 0], &block(1)));
    let source = Source::open(dir.path()).unwrap();
    let map = std::sync::Mutex::new(map);
    let progress = Progress::new().on_update(move |done, _| {
        if done == 500 {
            map.lock().unwrap().execute_batch("DROP TABLE blocks").unwrap();
        }
    });
    let db = Options::new().threads(1).open(regionstore::Place::Memory).unwrap();
    let options = ImportOptions::new().skip_unreadable(drop);
    assert!(matches!(
        import(&db.with_progress(&progress), &source, options),
        Err(InteropError::Io { .. })
    ));
    assert_eq!(db.layer("map").unwrap().count().unwrap(), 0);
}
