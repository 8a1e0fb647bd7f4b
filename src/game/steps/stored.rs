//! How step chunks lie in a database.

use super::compact::{self, Compact};
use super::malformed::Malformed;
use crate::{Chunk, Database, Layer, LayerOptions, Stamp};

/// The layer does not compress: the compact encoding leaves little to gain, and a miss then
/// reads straight from the mapping.
pub(crate) fn open_layer(db: &Database, name: &str, fingerprint: u64) -> crate::Result<Layer> {
    db.layer_with(name, LayerOptions::new().compressed(false).cache(fingerprint))
}

pub(crate) fn stamp() -> Stamp {
    Stamp::new().with_version(compact::VERSION)
}

/// The chunk's bytes, if they are in this version of the encoding.
pub(crate) fn bytes(chunk: &Chunk) -> Result<&[u8], Malformed> {
    if chunk.stamp().version() == compact::VERSION {
        Ok(chunk)
    } else {
        Err(Malformed::Version(chunk.stamp().version()))
    }
}

pub(super) fn read(chunk: &Chunk) -> Result<Compact, Malformed> {
    Compact::read(bytes(chunk)?)
}
