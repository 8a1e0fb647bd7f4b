#![allow(dead_code, reason = "the types are only looked at")]

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::num::NonZeroU8;
use std::time::Duration;

use serde::Deserialize;

use super::*;

/// The shape of the first of some types.
macro_rules! shape {
    ($root:ty $(; $($item:item)*)?) => {{
        $($(#[derive(Deserialize)] $item)*)?
        Shape::of::<$root>()
    }};
}

fn id(shape: &Shape) -> SchemaId {
    SchemaId { version: 1, shape: shape.hash, variants: shape.variants.clone().into() }
}

/// Refuses every value that can be made up.
#[derive(Deserialize, PartialEq, Eq, Hash)]
#[serde(try_from = "String")]
struct Mail(String);

impl TryFrom<String> for Mail {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.contains('@').then_some(Self(text)).ok_or("no address")
    }
}

#[test]
fn every_change_that_postcard_would_misread_gives_another_shape() {
    let shapes = [
        shape!(P; struct P { gold: u32, health: u32 }),
        shape!(P; struct P { health: u32, gold: u32 }),
        shape!(P; struct P { gold: i32, health: u32 }),
        shape!(P; struct P { gold: u32, health: u32, #[serde(default)] mana: u32 }),
        shape!(E; enum E { Air, Stone }),
        shape!(E; enum E { Stone, Air }),
        shape!(E; enum E { Air, Sand, Stone }),
        shape!(E; enum E { A { x: u8 }, B { x: u8 } }),
        shape!(E; enum E { A { x: u8 }, B { x: i8 } }),
        shape!(E; enum E { A(u8, u16), B(u8, u16) }),
        shape!(E; enum E { A(u8, u16), B(u16, u8) }),
        // One generic type, used in two ways.
        shape!((G<u8>, G<u16>); struct G<T> { it: T }),
        shape!((G<u8>, G<i16>); struct G<T> { it: T }),
        // Behind types that check their input.
        shape!(P; struct P { mail: Mail, at: At } struct At { x: u8, y: u8 }),
        shape!(P; struct P { mail: Mail, at: At } struct At { y: u8, x: u8 }),
        shape!(HashMap<Mail, At>; struct At { x: u8, y: u8 }),
        shape!(HashMap<Mail, At>; struct At { y: u8, x: u8 }),
        shape!((NonZeroU8, Duration, At); struct At { x: u8, y: u8 }),
        shape!((NonZeroU8, Duration, At); struct At { y: u8, x: u8 }),
        // Types that contain themselves, from their first variant on.
        shape!(L; enum L { More(Box<L>), End { x: u8, y: u8 } }),
        shape!(L; enum L { More(Box<L>), End { y: u8, x: u8 } }),
        shape!(T; struct T { up: Option<Box<U>> } struct U { next: Vec<T> }),
        shape!(T; struct T { up: Option<Box<U>> } struct U { next: Vec<U> }),
        shape!(N; struct N(Vec<N>);),
        shape!([[[u8; 32]; 32]; 32]),
        shape!([[[u8; 31]; 32]; 32]),
    ];
    for (one, reader) in shapes.iter().enumerate() {
        for (other, stored) in shapes.iter().enumerate() {
            assert_eq!(reader.reads(&id(stored)), one == other, "{one} reads {other}");
        }
    }
}

#[test]
fn what_makes_no_difference_in_postcard_makes_none_to_the_shape() {
    let before = shape!(Player;
        struct Player { name: String, bag: Vec<Item>, at: [i32; 3], seen: HashMap<u8, u8> }
        struct Item { id: u16 }
    );
    let after = shape!(Hero;
        struct Hero {
            #[serde(rename = "name")] title: Box<str>,
            bag: VecDeque<Box<Thing>>,
            #[serde(skip)] cached: u64,
            at: Place,
            seen: BTreeMap<u8, u8>,
        }
        struct Thing { id: Id }
        struct Id(u16);
        struct Place(i32, i32, i32);
    );
    assert_eq!(before.hash, after.hash);
}

#[test]
fn enums_may_gain_last_variants() {
    let first = shape!(P; struct P { a: A, b: B, c: A } enum A { X, Y(B) } enum B { X });
    let one_grown = shape!(P;
        struct P { a: A, b: B, c: A } enum A { X, Y(B), Z(C, Box<P>) } enum B { X } enum C { X, Y }
    );
    let both_grown = shape!(P;
        struct P { a: A, b: B, c: A } enum A { X, Y(B), Z(C, Box<P>) } enum B { X, Y(C) }
        enum C { X, Y }
    );
    assert!(one_grown.reads(&id(&first)));
    assert!(both_grown.reads(&id(&first)) && both_grown.reads(&id(&one_grown)));
    assert!(!first.reads(&id(&one_grown)));
    assert!(one_grown.reads(&SchemaId { variants: [].into(), ..id(&first) }));
}

#[test]
fn the_hash_is_what_earlier_releases_stored() {
    let shape = shape!(P;
        struct P { a: (u8, Option<String>), b: HashMap<i64, Vec<E>>, c: [f32; 20], d: Mail }
        enum E { Unit, One(bool), Two(char, ()), Named { inner: Box<P> } }
    );
    assert_eq!((shape.hash, &*shape.variants), (16_161_543, &[4][..]));
}
