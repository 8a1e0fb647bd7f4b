//! Goes through a serde value part by part, without encoding it.

use serde::ser::{self, Serialize, Serializer};

type Name = &'static str;

/// What a value is made of, as serde shows it.
#[derive(Clone, Copy)]
pub(super) enum Part {
    /// A number, `bool` or `char` of this many bytes in memory.
    Scalar(usize),
    /// A string or byte string of this length.
    Text(usize),
    None,
    Some,
    /// `()`, or a struct without fields.
    Unit,
    /// The start of a struct or a tuple.
    Fields,
    /// The start of a list or a map.
    Collection,
    /// The start of an enum's variant, with its index.
    Variant(u32),
    /// A field that `skip_serializing_if` has left out.
    Skipped(Name),
}

/// Shows `visit` each part of `value`. A value that refuses to serialize is shown as far as it got.
pub(super) fn for_each_part<T: Serialize>(value: &T, visit: impl FnMut(Part)) {
    let _ = value.serialize(&mut Walk(visit));
}

struct Walk<F>(F);

type Outcome<T = ()> = Result<T, std::fmt::Error>;

impl<F: FnMut(Part)> Walk<F> {
    fn see(&mut self, part: impl Into<Option<Part>>) -> &mut Self {
        if let Some(part) = part.into() {
            self.0(part);
        }
        self
    }
}

/// Serializer methods that each show at most one part.
macro_rules! methods {
    (scalars: $($method:ident($scalar:ty)),*) => {
        methods!(leaves: $($method(_: $scalar) = Part::Scalar(size_of::<$scalar>())),*);
    };
    (leaves: $($method:ident($($name:tt: $kind:ty),*) = $part:expr),*) => {
        $(fn $method(self, $($name: $kind),*) -> Outcome {
            self.see($part);
            Ok(())
        })*
    };
    (wrappers: $($method:ident($($name:tt: $kind:ty),*) = $part:expr),*) => {
        $(fn $method<T: Serialize + ?Sized>(self, $($name: $kind,)* value: &T) -> Outcome {
            value.serialize(self.see($part))
        })*
    };
    (compounds: $($method:ident($($name:tt: $kind:ty),*) = $part:expr),*) => {
        $(fn $method(self, $($name: $kind),*) -> Outcome<Self> {
            Ok(self.see($part))
        })*
    };
}

impl<F: FnMut(Part)> Serializer for &mut Walk<F> {
    type Ok = ();
    type Error = std::fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    methods!(scalars:
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64),
        serialize_i128(i128), serialize_u128(u128), serialize_f32(f32), serialize_f64(f64),
        serialize_bool(bool), serialize_char(char)
    );
    methods!(leaves:
        serialize_str(text: &str) = Part::Text(text.len()),
        serialize_bytes(bytes: &[u8]) = Part::Text(bytes.len()),
        serialize_unit() = Part::Unit,
        serialize_unit_struct(_: Name) = Part::Unit,
        serialize_none() = Part::None,
        serialize_unit_variant(_: Name, index: u32, _: Name) = Part::Variant(index)
    );
    methods!(wrappers:
        serialize_some() = Part::Some,
        serialize_newtype_struct(_: Name) = None,
        serialize_newtype_variant(_: Name, index: u32, _: Name) = Part::Variant(index)
    );
    methods!(compounds:
        serialize_seq(_: Option<usize>) = Part::Collection,
        serialize_map(_: Option<usize>) = Part::Collection,
        serialize_tuple(_: usize) = Part::Fields,
        serialize_tuple_struct(_: Name, _: usize) = Part::Fields,
        serialize_struct(_: Name, _: usize) = Part::Fields,
        serialize_tuple_variant(_: Name, index: u32, _: Name, _: usize) = Part::Variant(index),
        serialize_struct_variant(_: Name, index: u32, _: Name, _: usize) = Part::Variant(index)
    );

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// Implements one of serde's compound traits by walking each of its members.
macro_rules! compound {
    ($name:ident: $($method:ident($($argument:ty)?)),* $(; $skip:ident)?) => {
        impl<F: FnMut(Part)> ser::$name for &mut Walk<F> {
            type Ok = ();
            type Error = std::fmt::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $argument,)? part: &T) -> Outcome {
                part.serialize(&mut **self)
            })*

            $(fn $skip(&mut self, field: Name) -> Outcome {
                self.see(Part::Skipped(field));
                Ok(())
            })?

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
compound!(SerializeStruct: serialize_field(Name); skip_field);
compound!(SerializeStructVariant: serialize_field(Name); skip_field);
