//! Reads Luanti's numbers, strings and zlib streams off the front of a slice.

use std::io::Read;

use flate2::bufread::ZlibDecoder;

use crate::worlds::contents::{Result, Unreadable};

const ENDS_EARLY: Unreadable = Unreadable("it ends early");

pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or(ENDS_EARLY)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.first_chunk().copied().ok_or(ENDS_EARLY)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    pub fn short_string(&mut self) -> Result<&'a [u8]> {
        self.u16().and_then(|len| self.take(len.into()))
    }

    pub fn long_string(&mut self) -> Result<&'a [u8]> {
        self.u32().and_then(|len| self.take(len as usize))
    }

    /// Without its end.
    pub fn line(&mut self) -> Result<&'a [u8]> {
        let len = self.0.iter().position(|&byte| byte == b'\n').ok_or(ENDS_EARLY)?;
        Ok(self.take(len + 1)?.trim_ascii_end())
    }

    /// The bytes that `read` passes over.
    pub fn span(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<&'a [u8]> {
        let start = self.0;
        read(self)?;
        Ok(&start[..start.len() - self.0.len()])
    }

    /// Only inflating a stream shows where it ends.
    pub fn inflate(&mut self, max_len: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match ZlibDecoder::new(&mut self.0).take(max_len as u64 + 1).read_to_end(&mut bytes) {
            Ok(len) if len <= max_len => Ok(bytes),
            Ok(_) => Err(Unreadable("one of its zlib streams is too long")),
            Err(_) => Err(Unreadable("one of its zlib streams is broken")),
        }
    }
}
