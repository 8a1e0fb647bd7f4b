//! Blocks as Luanti sends and takes them, and as a layer has them.

use std::{fmt, io};

use zstd::bulk::Compressor;

use crate::interop::luanti::block;

/// The server unpacks a block at once, so this only spares the connection most of its bytes.
const QUICK_LEVEL: i32 = -7;

/// What a layer has for the data of a block.
///
/// # Errors
/// If the data is empty, or its compression is broken.
pub fn unpack(data: &[u8]) -> io::Result<Vec<u8>> {
    block::unpack(data.into()).map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))
}

/// Makes a block's data from what a layer has.
pub struct Packer(Compressor<'static>);

impl Packer {
    /// With `is_kept`, as small as Luanti's own, for whoever stores the data as it comes.
    ///
    /// # Errors
    /// If there is no memory.
    pub fn new(is_kept: bool) -> io::Result<Self> {
        Compressor::new(if is_kept { 0 } else { QUICK_LEVEL }).map(Self)
    }

    /// The reverse of [`unpack`].
    ///
    /// # Errors
    /// If `payload` is empty, which Luanti would take for no block.
    pub fn pack(&mut self, payload: &[u8]) -> io::Result<Vec<u8>> {
        if payload.is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it is empty"));
        }
        block::pack(payload, &mut self.0)
    }
}

impl fmt::Debug for Packer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Packer")
    }
}
