//! What cache entries are known by.

use std::hash::{BuildHasherDefault, Hash, Hasher};

use crate::engine::format::record::RecordRef;
use crate::engine::format::{FileId, checksum};

/// Only published records get one, and their offsets are never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RecordId {
    file: FileId,
    tagged_offset: u64,
}

impl RecordId {
    #[inline]
    pub(crate) fn new(file: FileId, record: RecordRef) -> Self {
        Self { file, tagged_offset: record.offset ^ u64::from(record.tag) << 48 }
    }

    pub(crate) fn file(self) -> FileId {
        self.file
    }
}

#[derive(Clone, Copy, Debug, Eq)]
pub(crate) struct CacheKey {
    pub(crate) record: RecordId,
    /// What the record was decoded into; zeros for plain bytes.
    pub(crate) form: [u64; 2],
}

impl CacheKey {
    #[inline]
    pub(crate) fn bytes(record: RecordId) -> Self {
        Self { record, form: [0; 2] }
    }

    #[inline]
    pub(super) fn mixed(&self) -> u64 {
        let word = self.record.tagged_offset
            ^ self.record.file.0
            ^ self.form[0].rotate_left(20)
            ^ self.form[1];
        let product = u128::from(word) * 0x9E37_79B9_7F4A_7C15;
        product as u64 ^ (product >> 64) as u64
    }
}

// Word by word: a key has just been written that way, and a vector load of it would stall.
impl PartialEq for CacheKey {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.record == other.record
            && self.form[0] == other.form[0]
            && self.form[1] == other.form[1]
    }
}

impl Hash for CacheKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.mixed());
    }
}

pub(crate) type KeyHasher = BuildHasherDefault<AlreadyMixed>;

#[derive(Default)]
pub(crate) struct AlreadyMixed(u64);

impl Hasher for AlreadyMixed {
    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 ^= checksum::hash(bytes);
    }

    #[inline]
    fn write_u64(&mut self, mixed: u64) {
        self.0 = mixed;
    }
}
