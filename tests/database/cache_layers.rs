//! Layers of what can be built again.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use regionstore::{
    Database, Error, ErrorKind, Layer, LayerOptions, Options, Stamp, fingerprint_files,
};

use crate::kit;

fn cache(fingerprint: u64) -> LayerOptions {
    LayerOptions::new().cache(fingerprint)
}

#[test]
fn another_fingerprint_empties_the_cache_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let (terrain, old) = (db.layer("terrain").unwrap(), db.layer_with("meshes", cache(1)).unwrap());
    [&terrain, &old].into_iter().for_each(|layer| kit::put_all(&db, layer, [([0; 3], b"x")]));
    db.seal().unwrap();
    let reader = Database::open_read_only(folder.path()).unwrap();
    assert_eq!(reader.layer("meshes").unwrap().fingerprint(), Some(1));
    assert_eq!(
        [1, 2].map(|fingerprint| reader
            .layer_with("meshes", cache(fingerprint))
            .unwrap()
            .count()
            .unwrap()),
        [1, 0]
    );

    let new = db.layer_with("meshes", cache(2)).unwrap();
    assert_eq!(
        [&terrain, &old, &new].map(|layer| layer.contains([0; 3]).unwrap()),
        [true, false, false]
    );
    assert_eq!(
        db.write().unwrap().put(&old, [0; 3], b"stale").unwrap_err().kind(),
        ErrorKind::NotFound
    );
    assert_eq!(db.layer_with("terrain", cache(2)).unwrap_err().kind(), ErrorKind::InvalidUse);
    drop(db);
    assert_eq!(
        Database::open(folder.path())
            .unwrap()
            .layer_with("meshes", cache(1))
            .unwrap()
            .count()
            .unwrap(),
        0
    );
}

#[test]
fn a_fingerprint_follows_content_and_not_names() {
    let folder = tempfile::tempdir().unwrap();
    let of = |contents: &[&str]| {
        let files = contents.iter().map(|content| {
            let file = tempfile::NamedTempFile::new_in(&folder).unwrap();
            std::fs::write(&file, content).map(|()| file).unwrap()
        });
        fingerprint_files(files).unwrap()
    };
    assert_eq!(of(&["ab", "c"]), of(&["ab", "c"]));
    assert!(
        [of(&["a", "bc"]), of(&["ab", "d"]), of(&["ab", "c", ""])]
            .iter()
            .all(|&other| other != of(&["ab", "c"]))
    );
    assert_eq!(
        fingerprint_files([folder.path().join("missing")]).unwrap_err().kind(),
        ErrorKind::Io
    );
}

#[test]
fn a_missing_chunk_is_built_once_however_many_ask() {
    let db = Database::in_memory().unwrap();
    let (layer, builds) = (db.layer_with("meshes", cache(1)).unwrap(), AtomicU32::new(0));
    assert!(
        layer
            .get_or_build([0; 3], || Err::<Vec<u8>, Box<dyn std::error::Error>>("no luck".into()))
            .is_err()
    );
    let ask_for_all = || {
        for x in 0..200 {
            let build = || {
                builds.fetch_add(1, Relaxed);
                std::thread::yield_now();
                Ok::<_, Error>(kit::terrain(x as u64, 300))
            };
            assert_eq!(*layer.get_or_build([x, 0, 0], build).unwrap(), kit::terrain(x as u64, 300));
        }
    };
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(ask_for_all))));
    db.flush().unwrap();
    assert_eq!(
        (builds.into_inner(), db.snapshot().layer("meshes").unwrap().count().unwrap()),
        (200, 200)
    );
}

#[test]
fn a_built_chunk_does_not_replace_one_put_meanwhile() {
    let db = Database::in_memory().unwrap();
    let (layer, mut tx) = (db.layer("terrain").unwrap(), db.write().unwrap());
    tx.put(&layer, [0; 3], b"a house").unwrap();
    layer.get_or_build([0; 3], || Ok::<_, Error>(b"fresh terrain")).unwrap();
    tx.commit().unwrap();
    for _ in 0..2 {
        assert_eq!(*layer.get([0; 3]).unwrap().unwrap(), *b"a house");
        db.flush().unwrap();
    }

    // Nor does it hide an earlier batch while both wait.
    let (_blocking, mut batch) = (db.write().unwrap(), regionstore::Batch::new());
    batch.put(&layer, [1; 3], b"a tower").unwrap();
    layer
        .get_or_build([1; 3], || crate::kit::submit(&db, batch).map(|_| b"fresh terrain"))
        .unwrap();
    assert_eq!(
        (&*layer.get([1; 3]).unwrap().unwrap(), layer.count().unwrap()),
        (&b"a tower"[..], 2)
    );
}

#[test]
fn damage_anywhere_in_a_cache_is_a_counted_miss_and_never_a_stale_chunk() {
    let folder = tempfile::tempdir().unwrap();
    let open = |path: &std::path::Path| {
        let db = Options::new().auto_seal(false).open(path)?;
        db.layer_with("meshes", cache(1)).map(|layer| (db, layer))
    };
    let (db, layer) = open(&folder.path().join("original")).unwrap();
    kit::put_all(&db, &layer, [([0; 3], kit::noise(0, 30)), ([9; 3], kit::noise(9, 30))]);
    db.seal().unwrap();
    kit::put_all(&db, &layer, [([0; 3], kit::noise(1, 30))]);
    drop(db);
    let (files, mut misses) = (kit::files(&folder.path().join("original")), 0);
    for (damaged, at) in files
        .keys()
        .filter(|name| name.ends_with(".rgn"))
        .flat_map(|name| (0..40).map(move |step| (name, step)))
    {
        let copy = tempfile::tempdir_in(&folder).unwrap();
        kit::write_files(copy.path(), &files);
        kit::edit(&copy.path().join(damaged), |bytes| {
            let start = if damaged.starts_with("head") {
                bytes.windows(30).position(|bytes| bytes == kit::noise(1, 30)).unwrap()
            } else {
                8192
            };
            bytes[start + at * 7] ^= 4;
        });
        // The catalog is not the cache's alone.
        let Ok((db, layer)) = open(copy.path()) else { continue };
        for _ in 0..2 {
            for (position, seed) in [([0; 3], 1), ([9; 3], 9)] {
                assert_eq!(
                    *layer.get_or_build(position, || Ok::<_, Error>(kit::noise(seed, 30))).unwrap(),
                    kit::noise(seed, 30)
                );
            }
            db.seal().unwrap();
        }
        misses += db.stats().damage_misses();
    }
    assert!(misses > 20);
}

#[test]
fn a_cap_on_disk_use_drops_the_oldest() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let layer = db.layer_with("meshes", cache(1).disk_cap(400_000)).unwrap();
    for x in 0..400 {
        let mut tx = db.write().unwrap();
        tx.put_stamped(
            &layer,
            [x % 20, 0, x / 20],
            kit::noise(x as u64, 5000),
            Stamp::new().with_time(x as u64),
        )
        .unwrap();
        tx.commit_buffered().unwrap();
    }
    kit::eventually("trimming by itself", || !layer.contains([0; 3]).unwrap());
    db.seal().and_then(|()| db.close()).unwrap();
    let times: Vec<_> = layer.iter().map(|entry| entry.unwrap().stamp().time()).collect();
    assert!(
        times.len() >= 55 && times.iter().all(|&time| time >= 400 - times.len() as u64),
        "{times:?}"
    );
    assert!(kit::disk_bytes(folder.path()) < 450_000);
}

#[test]
fn opening_a_layer_while_its_fingerprint_changes_makes_no_second_one() {
    let db = Database::in_memory().unwrap();
    for round in 0..200 {
        // Not stored yet, so only the list of new layers knows the name.
        db.layer_with("meshes", cache(1)).unwrap();
        let changed = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let opener = scope.spawn(|| {
                while !changed.load(Relaxed) {
                    db.layer("meshes").unwrap();
                }
            });
            let layer = db.layer_with("meshes", cache(2));
            changed.store(true, Relaxed);
            opener.join().unwrap();
            kit::put_all(&db, &layer.unwrap(), [([0; 3], b"x")]);
        });
        let stored: Vec<_> = db.snapshot().layers().iter().map(Layer::fingerprint).collect();
        assert_eq!(stored, [Some(2)], "round {round}");
        db.drop_layer("meshes").unwrap();
    }
}

#[test]
fn changed_settings_count_before_any_commit_has_stored_them() {
    let db = Database::in_memory().unwrap();
    let meshes = db.layer_with("meshes", cache(1)).unwrap();
    kit::put_all(&db, &meshes, (0..100).map(|x| ([x, 0, 0], kit::noise(x as u64, 1000))));
    db.layer_with("meshes", cache(1).disk_cap(30_000)).unwrap();
    db.seal().unwrap();
    assert!((1..30).contains(&meshes.count().unwrap()));

    for (byte, compressed) in [(1, false), (2, true)] {
        let meshes = db.layer_with("meshes", cache(1).compressed(compressed)).unwrap();
        kit::put_all(&db, &meshes, [([0; 3], [byte; 5000])]);
        assert_eq!(meshes.meta([0; 3]).unwrap().unwrap().stored_size() < 5000, compressed);
    }
}
