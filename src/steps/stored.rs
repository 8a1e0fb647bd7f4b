//! How step chunks lie in a database.

use super::compact::{self, Compact};
use super::malformed::Malformed;
use crate::{Chunk, Database, Layer, LayerOptions, Stamp};

/// The layer does not compress: the compact encoding leaves little to gain, and a miss then
/// reads straight from the mapping.
pub(super) fn open_layer(db: &Database, name: &str, fingerprint: u64) -> crate::Result<Layer> {
    db.layer_with(name, LayerOptions::new().uncompressed().cache(fingerprint))
}

pub(super) fn stamp() -> Stamp {
    Stamp::new().with_version(compact::VERSION)
}

/// The chunk's bytes, if they are in this version of the encoding.
pub(super) fn bytes(chunk: &Chunk) -> Result<&[u8], Malformed> {
    if chunk.stamp().version() == compact::VERSION {
        Ok(chunk)
    } else {
        Err(Malformed::Invalid("schema version"))
    }
}

pub(super) fn read(chunk: &Chunk) -> Result<Compact, Malformed> {
    Compact::read(bytes(chunk)?)
}

/// Tells whether a read has met damage, which a cache layer shows as nothing but absence. The
/// count is the whole database's, so another layer's damage can set it off too.
pub(super) struct DamageWatch<'a> {
    db: &'a Database,
    before: u64,
}

impl<'a> DamageWatch<'a> {
    pub fn new(db: &'a Database) -> Self {
        Self { db, before: db.stats().damage_misses() }
    }

    pub fn was_met(&self) -> bool {
        self.db.stats().damage_misses() != self.before
    }
}
