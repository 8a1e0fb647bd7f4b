//! Putting and getting one's own types, and what the cache makes of them.

use std::borrow::Cow;
use std::sync::Arc;

use regionstore::typed::{
    BoxError, CastSlice, Encoding, Schema, TypedError, TypedLayer, TypedValues,
};
use regionstore::{Batch, Database, Options, Stamp};
use serde::{Deserialize, Serialize};

const AT: [i32; 3] = [3, 0, -7];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Player {
    name: String,
    items: Vec<u32>,
}

fn player() -> Player {
    Player { name: "one".into(), items: vec![1, 70_000] }
}

fn typed<T: Send + Sync + 'static>(db: &Database, schema: Schema<T>) -> TypedLayer<T> {
    TypedLayer::new(&db.layer("things").unwrap(), schema)
}

fn store<T: Send + Sync + 'static>(db: &Database, schema: Schema<T>, value: &T) -> TypedLayer<T> {
    let (layer, mut tx) = (typed(db, schema), db.write().unwrap());
    layer.put(&mut tx, AT, value).unwrap();
    tx.commit().unwrap();
    layer
}

struct Digits;

impl Encoding<u32> for Digits {
    fn encode<'a>(&self, value: &'a u32) -> Result<Cow<'a, [u8]>, BoxError> {
        if *value == 0 { Err("zero".into()) } else { Ok(value.to_string().into_bytes().into()) }
    }

    fn decode(&self, bytes: &[u8]) -> Result<u32, BoxError> {
        Ok(str::from_utf8(bytes)?.parse()?)
    }
}

#[test]
fn each_encoding_stores_its_bytes_and_reads_them_back() {
    fn check<T: PartialEq + Send + Sync + 'static>(schema: Schema<T>, value: T, bytes: &[u8]) {
        let layer = store(&Database::in_memory().unwrap(), schema, &value);
        let chunk = layer.layer().get(AT).unwrap().unwrap();
        assert_eq!((&chunk[..], chunk.stamp().version()), (bytes, 3));
        assert!(*layer.get(AT).unwrap().unwrap() == value);
        assert!(layer.get([0; 3]).unwrap().is_none());
    }
    check(Schema::postcard(3), player(), b"\x03one\x02\x01\xf0\xa2\x04");
    check(Schema::pod(3), [0x0101u16, 0x0202], &[1, 1, 2, 2]);
    check(Schema::new(3, CastSlice), vec![0x0303u16; 3], &[3; 6]);
    check(Schema::new(3, CastSlice), Vec::<u64>::new(), &[]);
    check(Schema::new(3, Digits), 451, b"451");
}

#[test]
fn bytes_of_another_type_are_an_error_that_names_the_chunk() {
    let db = Database::in_memory().unwrap();
    store(&db, Schema::pod(1), &[1u8, 2, 3]);
    let errors = [
        typed(&db, Schema::<u8>::postcard(1)).get(AT).unwrap_err(),
        typed(&db, Schema::<Player>::postcard(1)).get(AT).unwrap_err(),
        typed(&db, Schema::<u32>::pod(1)).get(AT).unwrap_err(),
        typed(&db, Schema::<Vec<u16>>::new(1, CastSlice)).get(AT).unwrap_err(),
    ];
    for error in errors {
        assert!(
            matches!(error, TypedError::Decode { .. }) && error.to_string().contains("3,0,-7"),
            "{error}"
        );
    }
}

#[test]
fn refused_encoding_leaves_the_transaction_usable() {
    let db = Database::in_memory().unwrap();
    let (layer, mut tx) = (typed(&db, Schema::new(1, Digits)), db.write().unwrap());
    layer.put(&mut tx, AT, &5).unwrap();
    assert!(matches!(layer.put(&mut tx, AT, &0), Err(TypedError::Encode { .. })));
    assert_eq!((layer.get_in(&mut tx, AT).unwrap(), layer.get(AT).unwrap()), (Some(5), None));
    tx.commit().unwrap();
    assert_eq!(layer.get(AT).unwrap().as_deref(), Some(&5));
}

#[test]
fn values_and_batches_are_typed_too() {
    let db = Database::in_memory().unwrap();
    let players = TypedValues::new(&db.values(), Schema::postcard(2));
    let (layer, mut batch) = (typed(&db, Schema::postcard(2)), Batch::new());
    players.put(&mut batch, "player/one", &player()).unwrap();
    layer.put(&mut batch, AT, &player()).unwrap();
    crate::kit::submit(&db, batch).unwrap();
    assert_eq!(players.get("player/one").unwrap(), layer.get(AT).unwrap());

    let mut tx = db.write().unwrap();
    let mut one = players.get_in(&mut tx, "player/one").unwrap().unwrap();
    one.items.clear();
    players.put(&mut tx, "player/one", &one).unwrap();
    tx.commit().unwrap();
    assert_eq!(*players.get("player/one").unwrap().unwrap(), one);
}

#[test]
fn decoded_chunks_are_cached_and_follow_commits() {
    let db = Database::in_memory().unwrap();
    let layer = store(&db, Schema::postcard(1), &player());
    assert!(Arc::ptr_eq(
        &layer.get(AT).unwrap().unwrap(),
        &layer.clone().get(AT).unwrap().unwrap()
    ));
    store(&db, Schema::postcard(1), &Player { items: vec![], ..player() });
    assert_eq!(layer.get(AT).unwrap().unwrap().items, [0; 0]);
}

#[test]
fn cache_budget_counts_values_at_their_size_in_memory() {
    let folder = tempfile::tempdir().unwrap();
    let db = Options::new().cache_bytes(1 << 20).open(folder.path().join("world")).unwrap();
    let (layer, mut tx) = (typed(&db, Schema::<Vec<u64>>::postcard(1)), db.write().unwrap());
    // Each is 8 KiB in postcard and 64 KiB in memory.
    (0..100).for_each(|x| layer.put(&mut tx, [x, 0, 0], &vec![x as u64; 8192]).unwrap());
    tx.commit().unwrap();
    let handles: Vec<_> =
        (0..100).map(|x| Arc::downgrade(&layer.get([x, 0, 0]).unwrap().unwrap())).collect();
    let held = handles.iter().filter(|handle| handle.strong_count() > 0).count();
    assert!((8..=16).contains(&held), "{held} values are held");
}

#[test]
fn puts_take_the_transactions_time_or_the_callers_stamp_and_always_the_schemas_version() {
    let db = Database::in_memory().unwrap();
    let (layer, values) =
        (typed(&db, Schema::postcard(2)), TypedValues::new(&db.values(), Schema::postcard(2)));
    let mut tx = db.write().unwrap();
    let begun = tx.stamp();
    while Stamp::new().time() == begun.time() {
        std::thread::yield_now();
    }
    layer.put(&mut tx, AT, &1u8).unwrap();
    tx.commit().unwrap();
    assert_eq!(layer.layer().get(AT).unwrap().unwrap().stamp(), begun.with_version(2));

    let (mut batch, own) = (Batch::new(), Stamp::new().with_version(9).with_flags(5).with_time(7));
    values.put_stamped(&mut batch, "score", &3u8, own).unwrap();
    crate::kit::submit(&db, batch).unwrap();
    let chunk = values.values().get("score").unwrap().unwrap();
    assert_eq!((values.decode("score", &chunk).unwrap(), chunk.stamp()), (3, own.with_version(2)));
}

#[test]
fn a_built_chunk_has_the_schemas_version_and_a_failed_build_stores_nothing() {
    let db = Database::in_memory().unwrap();
    let layer = typed(&db, Schema::new(4, Digits));
    assert!(matches!(layer.get_or_build(AT, || Ok(0)), Err(TypedError::Encode { .. })));
    let failed = layer.get_or_build(AT, || Err(BoxError::from("no luck")));
    assert_eq!(failed.unwrap_err().to_string(), "no luck");

    let built = [7, 8].map(|value| *layer.get_or_build(AT, || Ok::<_, TypedError>(value)).unwrap());
    assert_eq!(built, [7, 7]);
    db.flush().unwrap();
    let stored = db.snapshot().layer("things").unwrap().get(AT).unwrap().unwrap();
    assert_eq!((&stored[..], stored.stamp().version()), (&b"7"[..], 4));
}
