//! NBT, Minecraft's encoding, read in place: a field is found without decoding the rest.
//!
//! Nesting is bounded and nothing is built, so no input can exhaust memory or the stack.

#![cfg_attr(not(feature = "land"), allow(dead_code))]

#[cfg(feature = "mirror")]
mod write;

#[cfg(feature = "mirror")]
pub(crate) use write::Encoded;

/// The game's own limit on nesting.
const MAX_DEPTH: usize = 512;
pub(super) const END: u8 = 0;
const BYTE: u8 = 1;
const SHORT: u8 = 2;
pub(super) const INT: u8 = 3;
const LONG: u8 = 4;
const FLOAT: u8 = 5;
const DOUBLE: u8 = 6;
pub(super) const BYTE_ARRAY: u8 = 7;
const STRING: u8 = 8;
const LIST: u8 = 9;
pub(super) const COMPOUND: u8 = 10;
const INT_ARRAY: u8 = 11;
const LONG_ARRAY: u8 = 12;

/// Whether `bytes` is one named compound and nothing more.
pub(crate) fn is_whole(bytes: &[u8]) -> bool {
    Compound::root(bytes).is_some_and(|root| root.is_whole())
}

/// The fields of a compound, each with its name. They end early where the input is broken.
#[derive(Clone)]
pub(crate) struct Compound<'a>(&'a [u8]);

impl<'a> Compound<'a> {
    pub fn root(bytes: &'a [u8]) -> Option<Self> {
        skip(STRING, bytes.strip_prefix(&[COMPOUND])?, 0).map(Self)
    }

    /// A root without a name, if it is all of `bytes` and is not broken anywhere.
    pub fn whole_unnamed_root(bytes: &'a [u8]) -> Option<Self> {
        bytes.strip_prefix(&[COMPOUND]).map(Self).filter(Self::is_whole)
    }

    pub fn get(mut self, name: &str) -> Option<Value<'a>> {
        self.find(|field| field.0 == name.as_bytes()).map(|field| field.1)
    }

    /// Several fields in one pass.
    pub fn pick<const N: usize>(mut self, names: [&str; N]) -> [Option<Value<'a>>; N] {
        self.pick_to_end(names)
    }

    /// The same, unless the input is broken. Only a root can be.
    pub fn pick_if_whole<const N: usize>(
        mut self,
        names: [&str; N],
    ) -> Option<[Option<Value<'a>>; N]> {
        let found = self.pick_to_end(names);
        (self.0.first() == Some(&END)).then_some(found)
    }

    fn pick_to_end<const N: usize>(&mut self, names: [&str; N]) -> [Option<Value<'a>>; N] {
        let mut found = [None; N];
        for (name, value) in self {
            if let Some(index) = names.iter().position(|wanted| wanted.as_bytes() == name) {
                found[index] = Some(value);
            }
        }
        found
    }

    fn is_whole(&self) -> bool {
        skip(COMPOUND, self.0, 0).is_some_and(<[u8]>::is_empty)
    }
}

impl<'a> Iterator for Compound<'a> {
    type Item = (&'a [u8], Value<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let (&tag, named) = self.0.split_first().filter(|(tag, _)| **tag != END)?;
        let body = skip(STRING, named, 0)?;
        self.0 = skip(tag, body, 1)?;
        let name = &named[2..named.len() - body.len()];
        Some((name, Value { tag, bytes: &body[..body.len() - self.0.len()] }))
    }
}

/// One whole value, still encoded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Value<'a> {
    tag: u8,
    bytes: &'a [u8],
}

impl<'a> Value<'a> {
    pub fn integer(self) -> Option<i64> {
        match self.tag {
            BYTE => Some(i8::from_be_bytes(*self.bytes.first_chunk()?).into()),
            SHORT => Some(i16::from_be_bytes(*self.bytes.first_chunk()?).into()),
            INT => Some(i32::from_be_bytes(*self.bytes.first_chunk()?).into()),
            LONG => Some(i64::from_be_bytes(*self.bytes.first_chunk()?)),
            _ => None,
        }
    }

    /// One number of an array of ints.
    pub fn int_at(self, index: usize) -> Option<i32> {
        let ints = self.bytes.get(4..).filter(|_| self.tag == INT_ARRAY)?.as_chunks().0;
        ints.get(index).copied().map(i32::from_be_bytes)
    }

    pub fn float(self) -> Option<f64> {
        match self.tag {
            FLOAT => Some(f32::from_be_bytes(*self.bytes.first_chunk()?).into()),
            DOUBLE => Some(f64::from_be_bytes(*self.bytes.first_chunk()?)),
            _ => None,
        }
    }

    /// Java writes characters beyond 16 bits, such as emoji, in a way of its own.
    #[cfg(feature = "mirror")]
    pub fn string(self) -> Option<std::borrow::Cow<'a, str>> {
        let bytes = self.bytes.get(2..).filter(|_| self.tag == STRING)?;
        Some(cesu8::from_java_cesu8(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes)))
    }

    /// The numbers of an array of ints; none for any other value.
    pub fn ints(self) -> impl ExactSizeIterator<Item = i32> {
        let bytes = self.bytes.get(4..).filter(|_| self.tag == INT_ARRAY).unwrap_or_default();
        bytes.as_chunks().0.iter().map(|int| i32::from_be_bytes(*int))
    }

    pub fn int_pair(self) -> Option<[i32; 2]> {
        match (self.tag, self.bytes.as_chunks().0) {
            (INT_ARRAY, &[_count, first, second]) => Some([first, second].map(i32::from_be_bytes)),
            _ => None,
        }
    }

    /// The numbers of an array of longs; none for any other value.
    pub fn longs(self) -> impl Iterator<Item = i64> {
        self.encoded_longs().iter().map(|long| i64::from_be_bytes(*long))
    }

    /// The same, for reading them in any order.
    pub fn encoded_longs(self) -> &'a [[u8; 8]] {
        self.bytes.get(4..).filter(|_| self.tag == LONG_ARRAY).unwrap_or_default().as_chunks().0
    }

    pub fn is_list(self) -> bool {
        self.tag == LIST
    }

    /// The elements of a list; none for any other value.
    pub fn elements(self) -> impl Iterator<Item = Value<'a>> {
        let list = self.bytes.split_first_chunk::<5>().filter(|_| self.tag == LIST);
        let (tag, mut rest) = list.map_or((END, &[][..]), |(header, rest)| (header[0], rest));
        std::iter::from_fn(move || {
            let (bytes, after) = rest.split_at(rest.len() - skip(tag, rest, 1)?.len());
            rest = after;
            Some(Value { tag, bytes })
        })
    }

    pub fn bytes(self) -> Option<&'a [u8]> {
        self.bytes.get(4..).filter(|_| self.tag == BYTE_ARRAY)
    }

    pub fn compound(self) -> Option<Compound<'a>> {
        (self.tag == COMPOUND).then_some(Compound(self.bytes))
    }

    /// A field of a compound.
    pub fn get(self, name: &str) -> Option<Value<'a>> {
        self.compound()?.get(name)
    }

    /// Without its tag and name.
    pub fn encoded(self) -> &'a [u8] {
        self.bytes
    }
}

/// What follows the value of type `tag` that `bytes` starts with.
fn skip(tag: u8, bytes: &[u8], depth: usize) -> Option<&[u8]> {
    let array = |width: usize| {
        let (count, rest) = bytes.split_first_chunk()?;
        rest.get((u32::from_be_bytes(*count) as usize).checked_mul(width)?..)
    };
    match tag {
        _ if depth > MAX_DEPTH => None,
        BYTE => bytes.get(1..),
        SHORT => bytes.get(2..),
        INT | FLOAT => bytes.get(4..),
        LONG | DOUBLE => bytes.get(8..),
        BYTE_ARRAY => array(1),
        INT_ARRAY => array(4),
        LONG_ARRAY => array(8),
        STRING => {
            let (len, rest) = bytes.split_first_chunk()?;
            rest.get(usize::from(u16::from_be_bytes(*len))..)
        }
        LIST => {
            let (&[element, count @ ..], rest) = bytes.split_first_chunk::<5>()?;
            (0..i32::from_be_bytes(count)).try_fold(rest, |rest, _| skip(element, rest, depth + 1))
        }
        COMPOUND => {
            let mut rest = bytes;
            loop {
                match rest.split_first()? {
                    (&END, after) => return Some(after),
                    (&tag, named) => rest = skip(tag, skip(STRING, named, depth)?, depth + 1)?,
                }
            }
        }
        _ => None,
    }
}
