//! The names in a bucket's folder of objects.

use super::{BLOCK_LEN, CHECKSUM_LEN, OBJECTS, encrypted};

/// The last part of the name under which an unfinished upload keeps its new key.
const KEY: &str = "key";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Clear,
    Encrypted,
    UnfinishedKey,
}

/// Something of ours that a listing has found.
#[derive(Clone, Debug)]
pub(crate) struct Listed {
    pub(crate) name: String,
    pub(crate) epoch: u64,
    pub(crate) kind: Kind,
    /// That of its content.
    pub(crate) len: u64,
}

pub(crate) fn clear(epoch: u64, id: u64) -> String {
    format!("{OBJECTS}/{epoch}/{id:016x}")
}

pub(crate) fn encrypted(epoch: u64, disguise: u128) -> String {
    format!("{OBJECTS}/{epoch}/{disguise:032x}")
}

pub(crate) fn unfinished_key(epoch: u64) -> String {
    format!("{OBJECTS}/{epoch}/{KEY}")
}

impl Listed {
    /// `None` for a name that is not ours.
    pub(crate) fn parse(name: &str, stored_len: u64) -> Option<Self> {
        let (epoch, last) = name.strip_prefix(OBJECTS)?.strip_prefix('/')?.split_once('/')?;
        let (epoch, number) = (epoch.parse().ok()?, u128::from_str_radix(last, 16).ok());
        let (kind, own_name, trailer_len) = match last.len() {
            16 => (Kind::Clear, clear(epoch, number? as u64), CHECKSUM_LEN),
            32 => (Kind::Encrypted, encrypted(epoch, number?), encrypted::TRAILER_LEN),
            _ => (Kind::UnfinishedKey, unfinished_key(epoch), 0),
        };
        let len =
            stored_len.saturating_sub(stored_len.div_ceil(BLOCK_LEN + trailer_len) * trailer_len);
        (own_name == name).then_some(Self { name: own_name, epoch, kind, len })
    }
}
