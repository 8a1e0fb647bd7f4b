//! Writes NBT from values that were read or made. What is not replaced keeps its bytes.

use super::{BYTE, BYTE_ARRAY, COMPOUND, Compound, END, LIST, LONG_ARRAY, STRING, Value};

/// A value that owns its bytes.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Encoded {
    tag: u8,
    bytes: Vec<u8>,
}

impl Encoded {
    pub fn byte(number: i8) -> Self {
        Self { tag: BYTE, bytes: number.to_be_bytes().into() }
    }

    /// For the program's own words, which are short.
    pub fn string(text: &'static str) -> Self {
        Self { tag: STRING, bytes: [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat() }
    }

    pub fn bytes(bytes: &[u8]) -> Self {
        Self { tag: BYTE_ARRAY, bytes: [&(bytes.len() as u32).to_be_bytes(), bytes].concat() }
    }

    pub fn longs(longs: &[u64]) -> Self {
        let mut bytes = Vec::from((longs.len() as u32).to_be_bytes());
        bytes.extend(longs.iter().flat_map(|long| long.to_be_bytes()));
        Self { tag: LONG_ARRAY, bytes }
    }

    /// Elements of several types are each wrapped in a compound, as the game does it.
    pub fn list<'a>(elements: impl IntoIterator<Item = Value<'a>>) -> Self {
        let elements = Vec::from_iter(elements);
        let first = elements.first().map_or(END, |first| first.tag);
        let tag = if elements.iter().all(|it| it.tag == first) { first } else { COMPOUND };
        let mut bytes = vec![tag];
        bytes.extend((elements.len() as u32).to_be_bytes());
        for element in elements {
            match element.tag == tag {
                true => bytes.extend(element.bytes),
                false => bytes.extend(Self::compound([(&b""[..], element)]).bytes),
            }
        }
        Self { tag: LIST, bytes }
    }

    pub fn compound<'a>(fields: impl IntoIterator<Item = (&'a [u8], Value<'a>)>) -> Self {
        let mut bytes = Vec::new();
        for (name, value) in fields {
            bytes.push(value.tag);
            bytes.extend((name.len() as u16).to_be_bytes());
            bytes.extend(name);
            bytes.extend(value.bytes);
        }
        bytes.push(END);
        Self { tag: COMPOUND, bytes }
    }

    pub fn value(&self) -> Value<'_> {
        Value { tag: self.tag, bytes: &self.bytes }
    }

    /// As all of a chunk or of a file.
    pub fn into_root(self) -> Vec<u8> {
        [&[self.tag, 0, 0], &self.bytes[..]].concat()
    }
}

impl Compound<'_> {
    /// A copy in which each of these fields is replaced, added or, with `None`, removed.
    pub fn with(self, changes: &[(&str, Option<Value>)]) -> Encoded {
        let mut fields: Vec<(&[u8], Value)> = self.collect();
        for &(name, value) in changes {
            let place = fields.iter().position(|field| field.0 == name.as_bytes());
            fields.retain(|field| field.0 != name.as_bytes());
            if let Some(value) = value {
                fields.insert(place.unwrap_or(fields.len()), (name.as_bytes(), value));
            }
        }
        Encoded::compound(fields)
    }
}
