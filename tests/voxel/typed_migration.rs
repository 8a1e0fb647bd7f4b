//! Old chunks on load, and the bulk upgrade.

use std::sync::atomic::{AtomicBool, Ordering};

use regionstore::typed::{Cbor, Postcard, Schema, TypedError, TypedLayer, TypedValues};
use regionstore::{Address, Database, ErrorKind, Layer, Progress, Stamp};

type Named = (i32, String);

fn x_of(address: &Address) -> i32 {
    address.position().map_or(-1, |[x, ..]| x)
}

/// Version 1 is a block id, version 2 its name in an old registry, and version 3 adds its x.
fn schema() -> Schema<Named> {
    let registry = ["air", "stone"];
    Schema::<u8>::postcard(1)
        .then(Postcard, move |_, id| {
            Ok(registry.get(usize::from(id)).ok_or("no such block")?.to_string())
        })
        .then(Postcard, |address, name| Ok((x_of(address), name)))
}

fn put(db: &Database, xs: impl IntoIterator<Item = i32>, bytes: &[u8], version: u16) -> Layer {
    let (layer, mut tx) = (db.layer("land").unwrap(), db.write().unwrap());
    let stamp = Stamp::new().with_version(version).with_flags(4).with_time(99);
    xs.into_iter().for_each(|x| tx.put_stamped(&layer, [x, 0, 0], bytes, stamp).unwrap());
    tx.commit().unwrap();
    layer
}

fn with_version(layer: &Layer, version: u16) -> u64 {
    layer.iter().filter(|entry| entry.as_ref().unwrap().stamp().version() == version).count() as u64
}

fn named(land: &TypedLayer<Named>, x: i32) -> Option<Named> {
    land.get([x, 0, 0]).unwrap().as_deref().cloned()
}

#[test]
fn identical_old_chunks_migrate_each_with_its_own_position() {
    let db = Database::in_memory().unwrap();
    put(&db, [9], b"\x04sand", 2);
    let land = TypedLayer::new(&put(&db, 0..3, &[1], 1), schema());
    for x in [0, 1, 2, 1, 0] {
        assert_eq!(named(&land, x), Some((x, "stone".into())));
    }
    assert_eq!(named(&land, 9), Some((9, "sand".into())));
    assert_eq!(with_version(land.layer(), 3), 0, "a load writes nothing");
}

#[test]
fn upgrading_an_overlay_rewrites_only_its_own() {
    let (folder, map) = (tempfile::tempdir().unwrap(), Database::in_memory().unwrap());
    let put_value = |db: &Database, name| {
        let mut tx = db.write().unwrap();
        tx.put_value_stamped(name, [0], Stamp::new().with_version(1)).unwrap();
        tx.commit().unwrap();
    };
    put(&map, 0..5, &[1], 1);
    put_value(&map, "shipped");
    let db = Database::open_over(folder.path(), &map.snapshot()).unwrap();
    let land = TypedLayer::new(&put(&db, [4, 5], &[0], 1), schema());
    put_value(&db, "mine");

    assert_eq!(land.upgrade(&db).unwrap(), 2);
    assert_eq!(TypedValues::new(&db.values(), schema()).upgrade(&db, "").unwrap(), 1);
    assert_eq!([0, 4].map(|x| named(&land, x).unwrap().1), ["stone", "air"]);
    assert_eq!(db.revert(&regionstore::Selection::everything()).unwrap(), 3);
}

#[test]
fn what_cannot_be_migrated_is_an_error_that_changes_nothing() {
    type Case = (&'static [u8], u16, fn(&TypedError) -> bool);
    let cases: [Case; 4] = [
        (&[1], 4, |error| matches!(error, TypedError::Newer { found: 4, known: 3, .. })),
        (&[1], 0, |error| matches!(error, TypedError::NoMigration { from: 0, .. })),
        (&[7], 1, |error| error.to_string().ends_with("version 1: no such block")),
        (&[9], 2, |error| matches!(error, TypedError::Migration { from: 2, .. })),
    ];
    for (bytes, version, is_expected) in cases {
        let db = Database::in_memory().unwrap();
        put(&db, 0..5, &[1], 1);
        let land = TypedLayer::new(&put(&db, [5], bytes, version), schema());
        let before = db.snapshot().commit_number();
        for error in [land.get([5, 0, 0]).unwrap_err(), land.upgrade(&db).unwrap_err()] {
            assert!(is_expected(&error) && error.to_string().contains("5,0,0"), "{error}");
        }
        assert_eq!(db.snapshot().commit_number(), before);
    }
}

#[test]
fn newer_chunk_stops_a_long_upgrade_before_its_first_commit() {
    let db = Database::in_memory().unwrap();
    put(&db, 0..3000, &[1], 1);
    let land = TypedLayer::new(&put(&db, [3000], &[1], 4), schema());
    assert!(land.upgrade(&db).is_err());
    assert_eq!(with_version(land.layer(), 3), 0);
}

#[test]
fn step_that_makes_the_wrong_type_is_never_stored() {
    let db = Database::in_memory().unwrap();
    let wrong = Schema::<[u8; 4]>::pod(2).migrate_bytes(1, |_, old| Ok(old.repeat(3)));
    let land = TypedLayer::new(&put(&db, [0], &[1], 1), wrong);
    assert!(matches!(land.upgrade(&db), Err(TypedError::Migration { from: 1, .. })));
    assert_eq!(with_version(land.layer(), 1), 1);
}

#[test]
fn interrupted_upgrade_resumes_after_a_restart_and_keeps_flags_and_time() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Database::open(folder.path().join("world")).unwrap();
    let db = open();
    let (land, progress) =
        (TypedLayer::new(&put(&db, 0..3000, &[1], 1), schema()), Progress::new());
    let canceller = progress.clone();
    let progress = progress.on_update(move |done, _| {
        if done == 1500 {
            canceller.cancel()
        }
    });
    let Err(TypedError::Database(error)) = land.upgrade(&db.with_progress(&progress)) else {
        panic!()
    };
    assert_eq!((error.kind(), progress.total()), (ErrorKind::Cancelled, 3000));
    db.close().unwrap();

    let db = open();
    let layer = db.layer("land").unwrap();
    let left = with_version(&layer, 1);
    assert!((1500..3000).contains(&left));
    let land = TypedLayer::new(&layer, schema());
    assert_eq!([(); 2].map(|()| land.upgrade(&db).unwrap()), [left, 0]);

    let without_steps = TypedLayer::new(&layer, Schema::postcard(3));
    assert!((0..3000).all(|x| named(&without_steps, x) == Some((x, "stone".into()))));
    let stamp = Stamp::new().with_version(3).with_flags(4).with_time(99);
    assert!(layer.iter().all(|entry| entry.unwrap().stamp() == stamp));
}

#[test]
fn upgrade_keeps_what_others_write_meanwhile() {
    let db = Database::in_memory().unwrap();
    let land = TypedLayer::new(&put(&db, 0..4, &[1], 1), schema());
    let (other, written) = (db.clone(), AtomicBool::new(false));
    // This runs after the last chunk has been migrated, and before any is stored.
    let progress = Progress::new().on_update(move |done, total| {
        if done == total && !written.swap(true, Ordering::Relaxed) {
            put(&other, [0], b"\x00\x03new", 3);
            let layer = put(&other, [1], &[0], 1);
            let mut tx = other.write().unwrap();
            tx.remove(&layer, [2, 0, 0]).unwrap();
            tx.commit().unwrap();
        }
    });
    assert_eq!(land.upgrade(&db.with_progress(&progress)).unwrap(), 2);
    let names = [0, 1, 2, 3].map(|x| named(&land, x).map(|(_, name)| name));
    assert_eq!(names, [Some("new".into()), Some("air".into()), None, Some("stone".into())]);
    assert_eq!(with_version(land.layer(), 3), 3);
}

#[test]
fn values_migrate_and_upgrade_under_their_prefix() {
    let db = Database::in_memory().unwrap();
    let mut tx = db.write().unwrap();
    for name in ["block/a", "block/b", "other"] {
        tx.put_value_stamped(name, [1], Stamp::new().with_version(1)).unwrap();
    }
    tx.commit().unwrap();
    let blocks = TypedValues::new(&db.values(), schema());
    assert_eq!(blocks.get("block/a").unwrap().unwrap().1, "stone");
    assert_eq!(blocks.upgrade(&db, "block/").unwrap(), 2);
    let version = |name| db.values().meta(name).unwrap().unwrap().stamp().version();
    assert_eq!(["block/a", "block/b", "other"].map(version), [3, 3, 1]);
}

#[test]
fn steps_of_all_kinds_mix_and_may_change_the_encoding() {
    let db = Database::in_memory().unwrap();
    put(&db, [0], b"7", 0);
    put(&db, [1], &[7], 1);
    put(&db, [2], b"\x017", 2);
    let layer = put(&db, [3], b"\x82\x03\x617", 3);
    let schema = Schema::<String>::postcard(2)
        .migrate_bytes(1, |_, id| Ok(vec![1, b'0' + id[0]]))
        .then(Cbor, |address, name| Ok((x_of(address), name)))
        .migrate_bytes(0, |_, digit| Ok(vec![digit[0] - b'0']));
    let land = TypedLayer::new(&layer, schema);
    assert!((0..4).all(|x| named(&land, x) == Some((x, "7".into()))));
    assert_eq!(land.upgrade(&db).unwrap(), 3);
    assert_eq!(*layer.get([1, 0, 0]).unwrap().unwrap(), *b"\x82\x01\x617");
}
