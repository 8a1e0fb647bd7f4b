//! What postcard cannot read back is refused at `put`, and CBOR takes it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::marker::PhantomData;

use regionstore::Database;
use regionstore::typed::{Cbor, Encoding, Schema, TypedError, TypedValues};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::mutate::mutations;

trait Value: Serialize + DeserializeOwned + Debug + PartialEq + Send + Sync + 'static {}
impl<T: Serialize + DeserializeOwned + Debug + PartialEq + Send + Sync + 'static> Value for T {}

/// What a put and a get make of `value`. After a refusal nothing may be stored.
fn round_trip<T: Value>(schema: Schema<T>, value: &T) -> Result<T, String> {
    let db = Database::in_memory().unwrap();
    let (values, mut tx) = (TypedValues::new(&db.values(), schema), db.write().unwrap());
    let put = values.put(&mut tx, "it", value);
    let stored = values.get_in(&mut tx, "it").unwrap();
    match put {
        Ok(()) => Ok(stored.unwrap()),
        Err(error) => {
            assert!(matches!(error, TypedError::Encode { .. }) && stored.is_none());
            Err(error.to_string())
        }
    }
}

#[track_caller]
fn needs_cbor<T: Value>(value: T, cause: &str) {
    let refusal = round_trip(Schema::postcard(1), &value).unwrap_err();
    assert!(refusal.contains(cause) && refusal.contains("Schema::cbor"), "{refusal}");
    assert_eq!(round_trip(Schema::cbor(1), &value), Ok(value));
}

#[track_caller]
fn is_taken<T: Value>(value: T) {
    assert_eq!(round_trip(Schema::postcard(1), &value), Ok(value));
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Sword { damage: u8 },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Sparse {
    #[serde(default, skip_serializing_if = "is_zero")]
    wear: u8,
    slots: Vec<u8>,
}

fn is_zero(number: &u8) -> bool {
    *number == 0
}

#[test]
fn attributes_that_need_names_are_refused_by_postcard_and_work_in_cbor() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind", content = "data")]
    enum Adjacent {
        Coins(u32),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Count(u32),
        Name(String),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Flat {
        id: u8,
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }
    needs_cbor(vec![Tagged::Sword { damage: 3 }], "serde(tag)");
    needs_cbor(Adjacent::Coins(9), "serde(tag)");
    needs_cbor([Untagged::Count(1), Untagged::Name("x".into())], "serde(untagged)");
    needs_cbor(Flat { id: 1, rest: [("x".into(), 2)].into() }, "serde(flatten)");
    needs_cbor(Sparse { wear: 0, slots: vec![] }, "`wear`");
}

#[test]
fn a_value_whose_bytes_decode_as_another_is_refused() {
    // These bytes decode as a wear of 2 and one slot.
    needs_cbor(Sparse { wear: 0, slots: vec![1, 5] }, "`wear`");

    // Serde counts a skipped variant when it writes, and not when it reads.
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Mood {
        #[serde(skip)]
        _Unsaved,
        Calm,
        Angry,
    }
    needs_cbor(Mood::Calm, "serde(skip)");
}

#[test]
fn a_value_that_reads_back_is_taken_whatever_its_type_could_do() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Marked {
        #[serde(skip_serializing_if = "always")]
        marker: PhantomData<u8>,
        id: u8,
    }
    fn always<T>(_: &T) -> bool {
        true
    }
    is_taken(Vec::<Tagged>::new());
    is_taken(None::<Tagged>);
    is_taken(Sparse { wear: 1, slots: vec![1, 5] });
    is_taken(Marked { marker: PhantomData, id: 4 });
    is_taken((0..100).map(|key| (key, key.to_string())).collect::<HashMap<u8, _>>());
    is_taken((0..100).map(Some).chain([None]).collect::<HashSet<Option<u8>>>());
}

#[test]
fn a_type_may_tidy_itself_on_loading_but_not_reject_what_was_put() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(try_from = "Vec<u8>")]
    struct Stacks(Vec<u8>);

    impl TryFrom<Vec<u8>> for Stacks {
        type Error = &'static str;

        fn try_from(mut stacks: Vec<u8>) -> Result<Self, Self::Error> {
            stacks.retain(|&count| count > 0);
            if stacks.len() > 2 { Err("too many stacks") } else { Ok(Self(stacks)) }
        }
    }
    for schema in [Schema::postcard(1), Schema::cbor(1)] {
        assert_eq!(round_trip(schema.clone(), &Stacks(vec![0, 3])), Ok(Stacks(vec![3])));
        assert!(round_trip(schema, &Stacks(vec![1; 3])).unwrap_err().contains("not read back"));
    }
}

#[test]
fn in_cbor_a_new_field_needs_no_migration() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Later {
        slots: Vec<u8>,
        owner: Option<String>,
        #[serde(default)]
        level: u8,
    }
    let db = Database::in_memory().unwrap();
    let (earlier, mut tx) = (TypedValues::new(&db.values(), Schema::cbor(1)), db.write().unwrap());
    earlier.put(&mut tx, "it", &Sparse { wear: 1, slots: vec![4] }).unwrap();
    let later = TypedValues::new(&db.values(), Schema::cbor(1)).get_in(&mut tx, "it").unwrap();
    assert_eq!(later, Some(Later { slots: vec![4], owner: None, level: 0 }));
}

#[test]
fn cbor_refuses_a_some_that_would_read_back_as_none() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Wrapped(Option<u8>);
    fn is_kept<T: Value>(value: T) -> bool {
        round_trip(Schema::cbor(1), &value).map(|read| assert_eq!(read, value)).is_ok()
    }
    assert!(
        !is_kept(vec![Some(None::<u8>)]) && !is_kept(Some(())) && !is_kept(Some(Wrapped(None)))
    );
    assert!(is_kept(Some(Some(1))) && is_kept(Some((None::<u8>, ()))) && is_kept((Some(1), ())));
    assert!(is_kept((Some([0u8; 0]), None::<u8>)));
}

#[test]
fn bad_cbor_is_an_error() {
    type Things = (Vec<Tagged>, HashMap<String, Sparse>);
    let decode = |bytes: &[u8]| Encoding::<Things>::decode(&Cbor, bytes).map_err(|e| e.to_string());
    let sparse = Sparse { wear: 1, slots: vec![4] };
    let things: Things = (vec![Tagged::Sword { damage: 3 }], [("a".into(), sparse)].into());
    let good = Cbor.encode(&things).unwrap();
    assert!((0..good.len()).all(|len| decode(&good[..len]).is_err()));
    assert!(decode(&[&good[..], &[0]].concat()).unwrap_err().contains("left over"));
    // A list that claims 2^63 items, and lists within lists without end.
    assert!(decode(b"\x82\x9b\x7f\xff\xff\xff\xff\xff\xff\xff").is_err());
    let nested = [&b"\x82\x81\xa1\x61x"[..], &[0x81; 100_000]].concat();
    assert!(decode(&nested).unwrap_err().contains("nested"));

    assert!(mutations(&good, 2000).filter(|bytes| decode(bytes).is_err()).count() > 1000);
}
