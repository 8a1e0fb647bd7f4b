//! A type that has changed under its version, and a program that is older than its data.

use std::path::Path;

use regionstore::stream::{StreamOptions, Streamer};
use regionstore::typed::{
    CastSlice, Postcard, Schema, TypedError, TypedLayer, TypedSource, TypedValues,
};
use regionstore::{Bounds, Bucket, Database, Layer, Saver, Selection, Values, repair};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const AT: [i32; 3] = [3, 0, -7];
const ELSEWHERE: [i32; 3] = [900, 0, 900];
const ADA: &str = "players/ada";

macro_rules! types {
    ($($item:item)*) => { $(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)] $item)* };
}

types! {
    struct Player { gold: u32, health: u32, class: Class, pet: Pet }
    struct Swapped { health: u32, gold: u32, class: Class, pet: Pet }
    enum Class { Miner }
    enum Pet { Cat }

    // Other names, and two enums that have grown, which takes the stored counts to recognise.
    struct Hero { gold: u32, health: u32, class: Trade, pet: Animal }
    enum Trade { Miner, Smith }
    enum Animal { Cat, Dog }
}

const PLAYER: Player = Player { gold: 7, health: 100, class: Class::Miner, pet: Pet::Cat };
const SWAPPED: Swapped = Swapped { health: 1, gold: 2, class: Class::Miner, pet: Pet::Cat };
const HERO: Hero = Hero { gold: 7, health: 100, class: Trade::Miner, pet: Animal::Cat };

trait Stored: Serialize + DeserializeOwned + Send + Sync + 'static {}
impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Stored for T {}

fn layer<T: Stored>(db: &Database, version: u16) -> TypedLayer<T> {
    TypedLayer::new(&db.layer("players").unwrap(), Schema::postcard(version))
}

fn values<T: Stored>(db: &Database, version: u16) -> TypedValues<T> {
    TypedValues::new(&db.values(), Schema::postcard(version))
}

fn store<T: Stored>(db: &Database, version: u16, value: &T) {
    let mut tx = db.write().unwrap();
    layer(db, version).put(&mut tx, AT, value).unwrap();
    values(db, version).put(&mut tx, ADA, value).unwrap();
    tx.commit().unwrap();
}

/// A world whose player lies in sealed regions, and that has been opened afresh.
fn sealed(path: &Path, version: u16) -> Database {
    let db = Database::open(path).unwrap();
    store(&db, version, &PLAYER);
    db.seal().and_then(|()| db.close()).unwrap();
    Database::open(path).unwrap()
}

/// What each way of replacing the player comes to. None is saved.
fn puts<T: Stored + Clone>(db: &Database, version: u16, new: &T) -> [Result<(), TypedError>; 6] {
    let (layer, values) = (layer::<T>(db, version), values::<T>(db, version));
    let (mut saver, mut tx) = (Saver::new(db), db.write().unwrap());
    let outcomes = [
        layer.put(&mut tx, AT, new),
        values.put(&mut tx, ADA, new),
        layer.put(saver.batch(), AT, new),
        values.put(saver.batch(), ADA, new),
        layer.put_deferred(saver.batch(), AT, new.clone()),
        values.put_deferred(saver.batch(), ADA, new.clone()),
    ];
    saver.batch().clear();
    outcomes
}

#[track_caller]
fn assert_other_shape<T>(outcome: Result<T, TypedError>) {
    let error = outcome.err().expect("it is refused");
    assert!(matches!(error, TypedError::Decode { .. }), "{error}");
    assert!(error.to_string().contains("fields or variants"), "{error}");
}

#[track_caller]
fn assert_reads_guarded(layer: &Layer, values: &Values) {
    assert_other_shape(TypedLayer::new(layer, Schema::<Swapped>::postcard(1)).get(AT));
    assert_other_shape(TypedValues::new(values, Schema::<Swapped>::postcard(1)).get(ADA));
    let chunk = TypedLayer::new(layer, Schema::<Hero>::postcard(1)).get(AT).unwrap();
    let value = TypedValues::new(values, Schema::<Hero>::postcard(1)).get(ADA).unwrap();
    assert_eq!([chunk.as_deref(), value.as_deref()], [Some(&HERO); 2]);
}

#[track_caller]
fn assert_guarded(db: &Database) {
    assert_reads_guarded(&db.layer("players").unwrap(), &db.values());
    if !db.is_read_only() {
        puts(db, 1, &SWAPPED).into_iter().for_each(assert_other_shape);
        assert!(
            puts(db, 0, &PLAYER).iter().all(|put| matches!(put, Err(TypedError::Newer { .. })))
        );
        assert!(puts(db, 1, &HERO).iter().all(Result::is_ok));
    }
}

#[test]
fn reordered_fields_are_neither_read_nor_written() {
    let folder = tempfile::tempdir().unwrap();
    let db = sealed(folder.path(), 1);
    assert_guarded(&db);

    let swapped = layer::<Swapped>(&db, 1);
    assert_other_shape(swapped.get_in(&mut db.write().unwrap(), AT));
    assert_other_shape(swapped.decode(AT, &swapped.layer().get(AT).unwrap().unwrap()));
    assert_other_shape(swapped.put(&mut db.write().unwrap(), ELSEWHERE, &SWAPPED));
    assert_other_shape(swapped.get_or_build(ELSEWHERE, || Ok(SWAPPED)));
    let source = TypedSource::new(&db, &swapped, |_| SWAPPED);
    let (mut streamer, mut saver) =
        (Streamer::batched(source, StreamOptions::new(0)), Saver::new(&db));
    streamer.fill(&[ELSEWHERE]);
    streamer.get_mut(ELSEWHERE).unwrap().gold += 1;
    assert_other_shape(streamer.save_into(&mut saver));
    assert_eq!(swapped.layer().count().unwrap(), 1);
}

#[test]
fn every_way_to_put_stores_the_shape() {
    let db = Database::in_memory().unwrap();
    let (players, mut saver) = (layer::<Player>(&db, 1), Saver::new(&db));
    let source = TypedSource::new(&db, &players, |_| PLAYER);
    let mut streamer = Streamer::batched(source, StreamOptions::new(0));
    streamer.fill(&[[0; 3]]);
    streamer.get_mut([0; 3]).unwrap();
    streamer.save_into(&mut saver).unwrap();
    players.put(saver.batch(), [1; 3], &PLAYER).unwrap();
    players.put_deferred(saver.batch(), [2; 3], PLAYER).unwrap();
    players.get_or_build([3; 3], || Ok::<_, TypedError>(PLAYER)).unwrap();
    values(&db, 1).put_deferred(saver.batch(), ADA, PLAYER).unwrap();
    // They are guarded while they wait too.
    let tx = db.write().unwrap();
    saver.submit().unwrap();
    let check = || {
        for at in (0..4).map(|c| [c; 3]) {
            assert_other_shape(layer::<Swapped>(&db, 1).get(at));
            assert_eq!(*layer::<Hero>(&db, 1).get(at).unwrap().unwrap(), HERO);
        }
        assert_other_shape(values::<Swapped>(&db, 1).get(ADA));
    };
    check();
    drop(tx);
    saver.flush().unwrap();
    check();
}

#[test]
fn an_older_schema_replaces_nothing_newer_unless_that_is_removed_first() {
    let folder = tempfile::tempdir().unwrap();
    let db = sealed(folder.path(), 2);
    for put in puts(&db, 1, &5u8) {
        assert!(matches!(put, Err(TypedError::Newer { found: 2, known: 1, .. })), "{put:?}");
    }
    let (old, mut saver) = (layer::<u8>(&db, 1), Saver::new(&db));
    old.put(saver.batch(), ELSEWHERE, &5).unwrap();
    saver.batch().remove(old.layer(), AT).unwrap();
    old.put(saver.batch(), AT, &5).unwrap();
    saver.flush().unwrap();
    let mut tx = db.write().unwrap();
    tx.remove_value(ADA).unwrap();
    values::<u8>(&db, 1).put(&mut tx, ADA, &5).unwrap();
    tx.commit().unwrap();
    assert!(puts(&db, 1, &6u8).iter().all(Result::is_ok));
}

#[test]
fn a_version_that_came_with_plain_bytes_counts_too() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let mut tx = db.write().unwrap();
    let stamp = tx.stamp().with_version(2);
    tx.put_stamped(&db.layer("players").unwrap(), AT, [7, 100, 0, 0], stamp).unwrap();
    tx.put_value_stamped(ADA, [7, 100, 0, 0], stamp).unwrap();
    tx.commit().and_then(|()| db.seal()).unwrap();
    assert!(puts(&db, 1, &5u8).iter().all(|put| matches!(put, Err(TypedError::Newer { .. }))));
    // Such bytes have no shape, like all that earlier releases stored.
    assert_eq!(*layer::<Player>(&db, 2).get(AT).unwrap().unwrap(), PLAYER);
    assert!(puts(&db, 2, &PLAYER).iter().all(Result::is_ok));
}

#[test]
fn what_an_earlier_release_stored_is_read_and_is_not_replaced_by_an_older_schema() {
    type Plot = (u16, String);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("features.rgn");
    std::fs::copy(crate::kit::frozen(2).join("features.rgn"), &path).unwrap();
    let db = Database::open_file(path).unwrap();
    let plots = |db: &Database, version| {
        TypedLayer::new(&db.layer("plots").unwrap(), Schema::<Plot>::postcard(version))
    };
    let is_refused = |db: &Database| {
        let put = plots(db, 1).put(&mut db.write().unwrap(), [1, 2, 3], &Plot::default());
        matches!(put, Err(TypedError::Newer { .. }))
    };
    assert!(is_refused(&db));
    assert_eq!(plots(&db, 2).get([1, 2, 3]).unwrap().unwrap().1, "orchard");

    // Outside the head, only a read can have seen it.
    let save = Database::open_over(folder.path().join("save"), &db.snapshot()).unwrap();
    assert!(plots(&save, 1).get([1, 2, 3]).is_err() && is_refused(&save));
}

#[test]
fn a_put_that_nothing_stands_against_opens_no_sealed_region() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::open(folder.path()).unwrap();
    let mut tx = db.write().unwrap();
    for player in 0..20 {
        values(&db, 9).put(&mut tx, &format!("players/{player}/bag"), &vec![1u8]).unwrap();
        values(&db, 1).put(&mut tx, &format!("players/{player}/name"), &'a').unwrap();
    }
    tx.commit().unwrap();
    drop(db);
    let db = sealed(folder.path(), 1);
    // A folder in a file's place is an error that no put would pass over.
    for region in std::fs::read_dir(folder.path().join("regions")).unwrap() {
        let region = region.unwrap().path();
        std::fs::remove_file(&region).and_then(|()| std::fs::create_dir(&region)).unwrap();
    }
    assert!(puts(&db, 1, &HERO).iter().chain(&puts(&db, 2, &SWAPPED)).all(Result::is_ok));
    values(&db, 1).put(&mut db.write().unwrap(), "players/7/name", &'b').unwrap();
    assert!(puts(&db, 0, &PLAYER).iter().all(|put| matches!(put, Err(TypedError::Database(_)))));
}

#[test]
fn another_encoding_or_other_plain_data_is_another_shape() {
    fn reads<A: Stored, B: Stored>(value: A, stored: Schema<A>, reader: Schema<B>) -> bool {
        let db = Database::in_memory().unwrap();
        let mut tx = db.write().unwrap();
        TypedValues::new(&db.values(), stored).put(&mut tx, ADA, &value).unwrap();
        TypedValues::new(&db.values(), reader).get_in(&mut tx, ADA).is_ok()
    }
    fn slice<T: bytemuck::Pod>() -> Schema<Vec<T>> {
        Schema::new(1, CastSlice)
    }
    assert!(!reads(10, Schema::<i32>::postcard(1), Schema::<i32>::cbor(1)));
    assert!(!reads(10, Schema::<i32>::cbor(1), Schema::<i32>::postcard(1)));
    assert!(!reads([1; 2], Schema::<[u32; 2]>::pod(1), Schema::<[f32; 2]>::pod(1)));
    assert!(!reads(vec![1; 4], slice::<u8>(), slice::<u16>()));
    assert!(reads(10, Schema::<u8>::cbor(1), Schema::<u64>::cbor(1)));
    assert!(reads(vec![1; 4], slice::<u16>(), slice::<std::num::Wrapping<u16>>()));
}

#[test]
fn each_value_has_its_own_type() {
    let db = Database::in_memory().unwrap();
    let mut tx = db.write().unwrap();
    for number in 0..20 {
        values(&db, 1).put(&mut tx, &format!("{}", 3 * number), &PLAYER).unwrap();
        values(&db, 1).put(&mut tx, &format!("{}", 3 * number + 1), &SWAPPED).unwrap();
        values(&db, 7).put(&mut tx, &format!("{}", 3 * number + 2), &number).unwrap();
    }
    values(&db, 1).put(&mut tx, "30", &PLAYER).unwrap();
    assert_other_shape(values(&db, 1).put(&mut tx, "31", &PLAYER));
    tx.commit().unwrap();
    assert_eq!(*values::<Swapped>(&db, 1).get("31").unwrap().unwrap(), SWAPPED);
    assert_eq!((db.values().count().unwrap(), db.layers().len()), (60, 0));
}

#[test]
fn the_old_types_of_a_migration_are_held_to_their_shapes() {
    let db = Database::in_memory().unwrap();
    store(&db, 1, &PLAYER);
    let players = db.layer("players").unwrap();
    let wrong = Schema::<Swapped>::postcard(1).then(Postcard, |_, old| Ok(old.gold));
    let wrong = TypedLayer::new(&players, wrong);
    assert!(matches!(wrong.get(AT), Err(TypedError::Migration { from: 1, .. })));
    assert!(matches!(wrong.upgrade(&db), Err(TypedError::Migration { from: 1, .. })));

    let right = Schema::<Hero>::postcard(1).then(Postcard, |_, _| Ok(PLAYER));
    assert_eq!(TypedLayer::new(&players, right).upgrade(&db).unwrap(), 1);
    assert_other_shape(layer::<Swapped>(&db, 2).get(AT));
    assert_eq!(*layer::<Hero>(&db, 2).get(AT).unwrap().unwrap(), HERO);
}

#[test]
fn a_shape_that_no_chunk_has_any_more_is_in_nobodys_way() {
    let folder = tempfile::tempdir().unwrap();
    let db = sealed(folder.path(), 1);
    let before = db.checkpoint("before the update").unwrap();
    store(&db, 1, &Hero { class: Trade::Smith, ..HERO });
    puts(&db, 1, &PLAYER).into_iter().for_each(assert_other_shape);
    db.restore(&before, &Selection::everything()).unwrap();
    assert!(puts(&db, 1, &PLAYER).iter().all(Result::is_ok));
}

#[test]
fn shapes_show_in_no_stamp_and_no_diff() {
    let db = Database::in_memory().unwrap();
    store(&db, 1, &PLAYER);
    let (shaped, players) = (db.snapshot(), db.layer("players").unwrap());
    let (chunk, mut tx) = (players.get(AT).unwrap().unwrap(), db.write().unwrap());
    let stamp = tx.stamp().with_version(1).with_time(chunk.stamp().time());
    let entry = players.iter().next().unwrap().unwrap();
    let into = players.read_into(AT, &mut Vec::new()).unwrap().unwrap();
    assert_eq!([chunk.stamp(), entry.stamp(), entry.meta().unwrap().stamp(), into], [stamp; 4]);
    tx.put_stamped(&players, AT, &chunk, stamp).and_then(|()| tx.commit()).unwrap();
    assert_eq!(shaped.diff(&db.snapshot(), &Selection::everything()).unwrap().count(), 0);
}

#[test]
fn shapes_go_wherever_the_chunks_go() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let db = sealed(&path("world"), 1);
    let part = Selection::area(Bounds::around(AT, 1)).with_value(ADA);

    let overlay = Database::open_over(path("save"), &db.snapshot()).unwrap();
    assert_guarded(&overlay);
    overlay.snapshot().save_as(path("slot"), &part).unwrap();
    let slot = Database::open_file(path("slot")).unwrap();
    assert_guarded(&slot);
    slot.compact().unwrap();
    assert_guarded(&slot);

    let other = Database::open(path("other")).unwrap();
    other.restore(&overlay.snapshot(), &part).and_then(|_| other.close()).unwrap();
    assert_guarded(&Database::open(path("other")).unwrap());

    db.backup(path("backup")).unwrap();
    assert_guarded(&Database::open(path("backup")).unwrap());

    assert!(repair(path("backup"), path("repaired")).unwrap().is_complete());
    assert_guarded(&Database::open(path("repaired")).unwrap());

    // Twice, since the newest old version and the others are stored in different ways.
    for (name, version) in [("first", 2), ("second", 3)] {
        db.checkpoint(name).unwrap();
        store(&db, version, &version);
    }
    db.checkpoint("third").and_then(|_| db.compact()).unwrap();
    let first = db.open_checkpoint("first").unwrap();
    assert_reads_guarded(&first.layer("players").unwrap(), &first.values());
    let second = db.open_checkpoint("second").unwrap().values();
    assert_other_shape(TypedValues::new(&second, Schema::<u8>::postcard(2)).get(ADA));
}

#[test]
fn a_copy_of_what_still_waits_has_its_shapes() {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::in_memory().unwrap();
    let (mut saver, _blocker) = (Saver::new(&db), db.write().unwrap());
    layer(&db, 1).put_deferred(saver.batch(), AT, PLAYER).unwrap();
    values(&db, 1).put_deferred(saver.batch(), ADA, PLAYER).unwrap();
    saver.submit().unwrap();
    db.snapshot().save_as(folder.path().join("slot"), &Selection::everything()).unwrap();
    assert_guarded(&Database::open_file(folder.path().join("slot")).unwrap());
}

#[test]
fn shapes_go_through_a_bucket_by_backup_and_by_publishing() {
    for is_published in [false, true] {
        let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::in_memory());
        let path = |name: &str| folder.path().join(name);
        let db = Database::open(path("world")).unwrap();
        if is_published {
            store(&db, 0, &0u8)
        } else {
            store(&db, 1, &PLAYER)
        }
        db.backup_to_bucket(&bucket).unwrap();
        if is_published {
            let server = Database::open_over_bucket(path("server"), &bucket).unwrap();
            store(&server, 1, &PLAYER);
            server.publish().unwrap();
            assert_guarded(&server);
        }
        assert_guarded(&Database::open_read_only(&bucket).unwrap());
        assert_guarded(&Database::open_over_bucket(path("another"), &bucket).unwrap());
        bucket.restore(path("copy")).unwrap();
        assert_guarded(&Database::open(path("copy")).unwrap());
    }
}
