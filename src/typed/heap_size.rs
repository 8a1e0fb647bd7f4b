//! Estimates the memory that a serde value owns. Its encoded length will not do, since postcard
//! spends one byte on a small `u64` or an empty list.
//!
//! It adds up numbers at their full width, and the headers and contents of strings and
//! collections. It cannot see padding, spare capacity, or the room that a `None` leaves unused.

use serde::ser::{self, Serialize, Serializer};

const COLLECTION: usize = size_of::<Vec<u8>>();
const TAG: usize = 1;

pub(super) fn heap_size<T: Serialize>(value: &T) -> usize {
    let mut total = Total(0);
    // A value that refuses to serialize counts as far as it got.
    let _ = value.serialize(&mut total);
    total.0.saturating_sub(size_of::<T>())
}

struct Total(usize);

type Outcome<T = ()> = Result<T, std::fmt::Error>;
type Name = &'static str;

impl Total {
    fn add(&mut self, bytes: usize) -> &mut Self {
        self.0 = self.0.wrapping_add(bytes);
        self
    }
}

/// Serializer methods that each add a fixed number of bytes.
macro_rules! fixed {
    (leaves: $($method:ident($($argument:ty),*) = $bytes:expr),*) => {
        $(fn $method(self, $(_: $argument),*) -> Outcome {
            self.add($bytes);
            Ok(())
        })*
    };
    (wrappers: $($method:ident($($argument:ty),*) = $bytes:expr),*) => {
        $(fn $method<T: Serialize + ?Sized>(self, $(_: $argument,)* value: &T) -> Outcome {
            value.serialize(self.add($bytes))
        })*
    };
    (compounds: $($method:ident($($argument:ty),*) = $bytes:expr),*) => {
        $(fn $method(self, $(_: $argument),*) -> Outcome<Self> {
            Ok(self.add($bytes))
        })*
    };
}

impl Serializer for &mut Total {
    type Ok = ();
    type Error = std::fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fixed!(leaves:
        serialize_i8(i8) = 1, serialize_i16(i16) = 2, serialize_i32(i32) = 4,
        serialize_u8(u8) = 1, serialize_u16(u16) = 2, serialize_u32(u32) = 4,
        serialize_i64(i64) = 8, serialize_i128(i128) = 16,
        serialize_u64(u64) = 8, serialize_u128(u128) = 16,
        serialize_f32(f32) = 4, serialize_f64(f64) = 8,
        serialize_bool(bool) = 1, serialize_char(char) = 4,
        serialize_unit() = 0, serialize_unit_struct(Name) = 0,
        serialize_none() = size_of::<usize>(), serialize_unit_variant(Name, u32, Name) = TAG
    );
    fixed!(wrappers:
        serialize_some() = TAG, serialize_newtype_struct(Name) = 0,
        serialize_newtype_variant(Name, u32, Name) = TAG
    );
    fixed!(compounds:
        serialize_seq(Option<usize>) = COLLECTION, serialize_map(Option<usize>) = COLLECTION,
        serialize_tuple(usize) = 0, serialize_tuple_struct(Name, usize) = 0,
        serialize_struct(Name, usize) = 0,
        serialize_tuple_variant(Name, u32, Name, usize) = TAG,
        serialize_struct_variant(Name, u32, Name, usize) = TAG
    );

    fn serialize_str(self, text: &str) -> Outcome {
        self.serialize_bytes(text.as_bytes())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Outcome {
        self.add(COLLECTION + bytes.len());
        Ok(())
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// Implements one of serde's compound traits as the sum of its parts.
macro_rules! compound {
    ($name:ident: $($method:ident($($argument:ty)?)),*) => {
        impl ser::$name for &mut Total {
            type Ok = ();
            type Error = std::fmt::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $argument,)? part: &T) -> Outcome {
                part.serialize(&mut **self)
            })*

            fn end(self) -> Outcome {
                Ok(())
            }
        }
    };
}

compound!(SerializeSeq: serialize_element());
compound!(SerializeMap: serialize_key(), serialize_value());
compound!(SerializeTuple: serialize_element());
compound!(SerializeTupleStruct: serialize_field());
compound!(SerializeTupleVariant: serialize_field());
compound!(SerializeStruct: serialize_field(Name));
compound!(SerializeStructVariant: serialize_field(Name));
