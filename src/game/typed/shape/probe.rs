//! Asks a type what one of its parts is.
//!
//! A probe is a deserializer that leads the type's `Deserialize` down one path, notes what that asks
//! for at the end, and fails. No value is ever finished, so a type that checks its input, or
//! contains itself, is no obstacle.

use std::any::type_name;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::de::value::{Error, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Error as _, Visitor};

use super::sample::Sample;

pub(super) type Name = &'static str;
pub(super) type Names = &'static [Name];

/// serde has no longer tuple, so anything longer is an array.
const MAX_TUPLE_LEN: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Scalar(Name),
    Option,
    List,
    Map,
    Array(usize),
    Tuple(usize),
    Struct(Names),
    Enum(Names),
}

impl Kind {
    pub(super) fn parts(self) -> usize {
        match self {
            Self::Scalar(_) => 0,
            Self::Option | Self::List | Self::Array(_) => 1,
            Self::Map => 2,
            Self::Tuple(len) => len,
            Self::Struct(names) | Self::Enum(names) => names.len(),
        }
    }

    pub(super) fn names(self) -> Names {
        if let Self::Struct(names) | Self::Enum(names) = self { names } else { &[] }
    }
}

/// What a type has asked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Seen {
    pub(super) kind: Kind,
    /// Tells one type from another, within this process. A variant is no type.
    pub(super) visitor: Option<Name>,
}

/// From a type to one of its parts.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Name(Name),
    Place(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    path: &'a [Step],
    seen: &'a Cell<Option<Seen>>,
}

impl<'a> Probe<'a> {
    /// What a `T` has at the end of `path`; `None` if it does not let the probe get there.
    pub(super) fn run<T: DeserializeOwned>(path: &[Step]) -> Option<Seen> {
        let seen = Cell::new(None);
        // A type may panic at input that its own `Serialize` would never make.
        drop(catch_unwind(AssertUnwindSafe(|| {
            T::deserialize(Probe { path, seen: &seen }).is_ok()
        })));
        seen.get()
    }

    /// Notes `seen` if the path ends here. Otherwise gives the way on.
    fn pass(self, seen: Seen) -> Result<Way<'a>, Error> {
        let Some((&step, path)) = self.path.split_first() else {
            self.seen.set(self.seen.get().or(Some(seen)));
            return Err(stop());
        };
        Ok(Way { step, probe: Self { path, ..self } })
    }

    fn pass_type<V>(self, kind: Kind) -> Result<Way<'a>, Error> {
        self.pass(Seen { kind, visitor: Some(type_name::<V>()) })
    }

    fn end<T>(self, name: Name) -> Result<T, Error> {
        self.pass(Seen { kind: Kind::Scalar(name), visitor: None }).and(Err(stop()))
    }
}

fn stop() -> Error {
    Error::custom("only the type's shape was asked for")
}

macro_rules! scalars {
    ($($method:ident = $name:literal),*) => {
        $(fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
            self.end($name)
        })*
    };
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    scalars!(
        deserialize_i8 = "i8",
        deserialize_i16 = "i16",
        deserialize_i32 = "i32",
        deserialize_i64 = "i64",
        deserialize_i128 = "i128",
        deserialize_u8 = "u8",
        deserialize_u16 = "u16",
        deserialize_u32 = "u32",
        deserialize_u64 = "u64",
        deserialize_u128 = "u128",
        deserialize_f32 = "f32",
        deserialize_f64 = "f64",
        deserialize_bool = "bool",
        deserialize_char = "char",
        deserialize_str = "text",
        deserialize_string = "text",
        deserialize_unit = "unit",
        deserialize_any = "any",
        deserialize_identifier = "any"
    );

    /// What a type answers to the name of a field that it does not go by.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(stop())
    }

    /// In postcard, bytes are a list of `u8`.
    fn deserialize_bytes<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.pass_type::<V>(Kind::List)?.probe.end("u8")
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self.pass_type::<V>(Kind::Option)?.probe)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: Name, _: V) -> Result<V::Value, Error> {
        self.end("unit")
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: Name,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self.pass_type::<V>(Kind::List)?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        let kind = if len > MAX_TUPLE_LEN { Kind::Array(len) } else { Kind::Tuple(len) };
        visitor.visit_seq(self.pass_type::<V>(kind)?)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: Name,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_seq(self.pass_type::<V>(Kind::Tuple(len))?)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(self.pass_type::<V>(Kind::Map)?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: Name,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.pass_type::<V>(Kind::Struct(fields))?.into_fields(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: Name,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self.pass_type::<V>(Kind::Enum(variants))?)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.end("unit")
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self.pass(Seen { kind: Kind::Tuple(len), visitor: None })?)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Error> {
        self.pass(Seen { kind: Kind::Struct(fields), visitor: None })?.into_fields(visitor)
    }
}

/// The next step, and the probe that goes on from there.
struct Way<'a> {
    step: Step,
    probe: Probe<'a>,
}

impl Way<'_> {
    fn into_fields<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.step {
            Step::Name(_) => visitor.visit_map(self),
            Step::Place(_) => visitor.visit_seq(self),
        }
    }

    /// Gives `seed` the probe if its place has come, and until then a made-up value.
    fn next<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        match self.step {
            Step::Place(before @ 1..) => {
                self.step = Step::Place(before - 1);
                seed.deserialize(Sample::default())
            }
            // Even a type that makes do without this part must not go on asking.
            _ => seed.deserialize(self.probe).and(Err(stop())),
        }
    }
}

impl<'de> de::SeqAccess<'de> for Way<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.next(seed).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Way<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        key: K,
    ) -> Result<Option<K::Value>, Error> {
        match self.step {
            Step::Name(name) => key.deserialize(StrDeserializer::new(name)).map(Some),
            Step::Place(_) => self.next(key).map(Some),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, value: V) -> Result<V::Value, Error> {
        self.next(value)
    }

    /// Reaches a map's value without making up a key.
    fn next_entry_seed<K: DeserializeSeed<'de>, V: DeserializeSeed<'de>>(
        &mut self,
        key: K,
        value: V,
    ) -> Result<Option<(K::Value, V::Value)>, Error> {
        match self.step {
            Step::Place(0) => key.deserialize(self.probe).and(Err(stop())),
            _ => value.deserialize(self.probe).and(Err(stop())),
        }
    }
}

impl<'de, 'a> de::EnumAccess<'de> for Way<'a> {
    type Error = Error;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Probe<'a>), Error> {
        let variant = match self.step {
            Step::Name(name) => seed.deserialize(StrDeserializer::new(name)),
            Step::Place(index) => seed.deserialize(de::value::U32Deserializer::new(index as u32)),
        };
        Ok((variant?, self.probe))
    }
}
