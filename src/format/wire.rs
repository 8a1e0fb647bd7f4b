//! Variable-length fields.

use super::Flaw;

const CUT_SHORT: Flaw = Flaw("a field is cut short");

pub(super) fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub(super) fn put_signed(out: &mut Vec<u8>, value: i32) {
    put_varint(out, u64::from(((value << 1) ^ (value >> 31)) as u32));
}

pub(super) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// The bytes not yet read.
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(super) fn take(&mut self, len: usize) -> Result<&'a [u8], Flaw> {
        let (taken, rest) = self.0.split_at_checked(len).ok_or(CUT_SHORT)?;
        self.0 = rest;
        Ok(taken)
    }

    #[inline(always)]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N], Flaw> {
        let (taken, rest) = self.0.split_first_chunk().ok_or(CUT_SHORT)?;
        self.0 = rest;
        Ok(*taken)
    }

    #[inline(always)]
    pub(super) fn varint(&mut self) -> Result<u64, Flaw> {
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
    pub(super) fn at_most(&mut self, limit: usize) -> Result<usize, Flaw> {
        let value = self.varint()?;
        if value > limit as u64 {
            Err(Flaw("a count is over its limit"))
        } else {
            Ok(value as usize)
        }
    }

    pub(super) fn u32(&mut self) -> Result<u32, Flaw> {
        Ok(self.at_most(u32::MAX as usize)? as u32)
    }

    pub(super) fn signed(&mut self) -> Result<i32, Flaw> {
        let zigzag = self.u32()?;
        Ok((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32))
    }

    pub(super) fn bytes(&mut self) -> Result<&'a [u8], Flaw> {
        let len = self.at_most(self.0.len())?;
        self.take(len)
    }

    pub(super) fn name(&mut self) -> Result<&'a str, Flaw> {
        let len = self.at_most(crate::limits::MAX_NAME_LEN)?;
        let name = std::str::from_utf8(self.take(len)?).ok().filter(|name| !name.contains('\0'));
        name.ok_or(Flaw("a name is not text"))
    }
}
