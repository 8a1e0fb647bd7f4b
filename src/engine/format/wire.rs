//! Variable-length fields.

use super::Flaw;
use super::key::{Key, MAX_DIGITS};
use super::range::BEYOND;

const CUT_SHORT: Flaw = Flaw("a field is cut short");

pub(crate) fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub(crate) fn put_signed(out: &mut Vec<u8>, value: i32) {
    put_varint(out, u64::from(((value << 1) ^ (value >> 31)) as u32));
}

pub(crate) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// How many `items` there are, then each.
pub(crate) fn put_list<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut put: impl FnMut(&mut Vec<u8>, T),
) {
    let items = items.into_iter();
    put_varint(out, items.len() as u64);
    items.for_each(|item| put(out, item));
}

pub(crate) fn put_u64(out: &mut Vec<u8>, value: u64) {
    out.extend_from_slice(&value.to_le_bytes());
}

/// The bytes not yet read.
pub(crate) struct Fields<'a>(pub(crate) &'a [u8]);

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(crate) fn take(&mut self, len: usize) -> Result<&'a [u8], Flaw> {
        let (taken, rest) = self.0.split_at_checked(len).ok_or(CUT_SHORT)?;
        self.0 = rest;
        Ok(taken)
    }

    #[inline(always)]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], Flaw> {
        let (taken, rest) = self.0.split_first_chunk().ok_or(CUT_SHORT)?;
        self.0 = rest;
        Ok(*taken)
    }

    #[inline(always)]
    pub(crate) fn varint(&mut self) -> Result<u64, Flaw> {
        // Nearly all have one or two bytes.
        match *self.0 {
            [low @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                Ok(low.into())
            }
            [low, high @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                Ok(u64::from(low & 0x7F) | u64::from(high) << 7)
            }
            _ => self.long_varint(),
        }
    }

    #[inline(always)]
    fn long_varint(&mut self) -> Result<u64, Flaw> {
        let mut value = 0;
        for group in 0..10 {
            let [byte] = self.array()?;
            value |= u64::from(byte & 0x7F) << (7 * group);
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Flaw("a number is too long"))
    }

    #[inline(always)]
    pub(crate) fn at_most(&mut self, limit: usize) -> Result<usize, Flaw> {
        let value = self.varint()?;
        if value > limit as u64 {
            Err(Flaw("a count is over its limit"))
        } else {
            Ok(value as usize)
        }
    }

    pub(crate) fn u32(&mut self) -> Result<u32, Flaw> {
        Ok(self.at_most(u32::MAX as usize)? as u32)
    }

    pub(crate) fn u64(&mut self) -> Result<u64, Flaw> {
        self.array().map(u64::from_le_bytes)
    }

    /// A varint that is low enough for sums of it not to overflow.
    pub(crate) fn count(&mut self) -> Result<u64, Flaw> {
        Some(self.varint()?)
            .filter(|&count| count < 1 << 62)
            .ok_or(Flaw("a count is over its limit"))
    }

    /// The counterpart of [`put_list`]. Every item takes a byte, which bounds their number.
    pub(crate) fn list<T, E: From<Flaw>>(
        &mut self,
        mut parse: impl FnMut(&mut Self) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        (0..self.at_most(self.0.len())?).map(|_| parse(self)).collect()
    }

    /// A key or an end of a run of keys, a digit a byte.
    pub(crate) fn key(&mut self) -> Result<Key, Flaw> {
        let len = self.at_most(MAX_DIGITS + 1)?;
        let digits =
            Some(self.take(len)?).filter(|digits| digits.iter().all(|&digit| digit <= BEYOND));
        digits.map(Key::of_digits).ok_or(Flaw("a key is malformed"))
    }

    pub(crate) fn signed(&mut self) -> Result<i32, Flaw> {
        let zigzag = self.u32()?;
        Ok((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32))
    }

    pub(crate) fn bytes(&mut self) -> Result<&'a [u8], Flaw> {
        let len = self.at_most(self.0.len())?;
        self.take(len)
    }

    pub(crate) fn name(&mut self) -> Result<&'a str, Flaw> {
        let len = self.at_most(crate::limits::MAX_NAME_LEN)?;
        let name = std::str::from_utf8(self.take(len)?).ok().filter(|name| !name.contains('\0'));
        name.ok_or(Flaw("a name is not text"))
    }
}
