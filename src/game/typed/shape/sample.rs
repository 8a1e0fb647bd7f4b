//! Makes up a value of any type, to get past it to the next one in a tuple.

use serde::de::value::{Error, MapDeserializer, U32Deserializer};
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, Visitor};

use super::probe::{Name, Names};

/// An enum's first variant may contain that enum.
const MAX_DEPTH: u32 = 32;

/// Numbers are 1, which `NonZero` takes, and bytes are 16, as in a UUID. All else is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    depth: u32,
}

impl Sample {
    fn deeper(self) -> Result<Self, Error> {
        match self.depth {
            MAX_DEPTH => Err(Error::custom("the type contains itself")),
            depth => Ok(Self { depth: depth + 1 }),
        }
    }

    fn elements<'de, V: Visitor<'de>>(self, left: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Elements { sample: self.deeper()?, left })
    }
}

macro_rules! scalars {
    ($($method:ident = $visit:ident($($value:expr)?)),*) => {
        $(fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit($($value)?)
        })*
    };
}

impl<'de> Deserializer<'de> for Sample {
    type Error = Error;

    scalars!(
        deserialize_i8 = visit_i8(1),
        deserialize_i16 = visit_i16(1),
        deserialize_i32 = visit_i32(1),
        deserialize_i64 = visit_i64(1),
        deserialize_u8 = visit_u8(1),
        deserialize_u16 = visit_u16(1),
        deserialize_u32 = visit_u32(1),
        deserialize_u64 = visit_u64(1),
        deserialize_i128 = visit_i128(1),
        deserialize_u128 = visit_u128(1),
        deserialize_f32 = visit_f32(1.0),
        deserialize_f64 = visit_f64(1.0),
        deserialize_bool = visit_bool(false),
        deserialize_char = visit_char('a'),
        deserialize_str = visit_borrowed_str(""),
        deserialize_string = visit_borrowed_str(""),
        deserialize_bytes = visit_borrowed_bytes(&[1; 16]),
        deserialize_byte_buf = visit_borrowed_bytes(&[1; 16]),
        deserialize_option = visit_none(),
        deserialize_unit = visit_unit(),
        deserialize_any = visit_unit(),
        deserialize_ignored_any = visit_unit(),
        deserialize_identifier = visit_u64(0),
        deserialize_map = visit_map(MapDeserializer::new(std::iter::empty::<((), ())>()))
    );

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: Name,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: Name,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self.deeper()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.elements(0, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.elements(len, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: Name,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.elements(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: Name,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.elements(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: Name,
        _: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self.deeper()?)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

impl<'de> de::EnumAccess<'de> for Sample {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(U32Deserializer::new(0))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Sample {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.elements(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Error> {
        self.elements(fields.len(), visitor)
    }
}

struct Elements {
    sample: Sample,
    left: usize,
}

impl<'de> de::SeqAccess<'de> for Elements {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(self.sample).map(Some)
    }
}
