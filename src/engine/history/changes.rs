//! Pages of the keys that changed after a commit: those whose chains have a version that lasted
//! until then. They let a diff, and the dropping of a checkpoint, cost only what changed.

use std::ops::Range;

use crate::engine::format::key::Key;
use crate::engine::format::range::KeyRange;
use crate::engine::format::wire::{self, Fields};
use crate::engine::format::{Flaw, LayerId};

use super::checkpoint::LAST_COMMIT;

pub(crate) const PAGE_KEYS: usize = 4096;

pub(crate) fn page_key(until: u64, serial: u64) -> Key {
    Key::of_numbers(until, serial)
}

/// The keys of the pages whose `until` is in `commits`, unless that is empty.
pub(crate) fn pages_of(commits: Range<u64>) -> Option<KeyRange> {
    let last = commits.end.checked_sub(1).filter(|&last| last >= commits.start)?;
    Some(KeyRange {
        first: page_key(commits.start, 0),
        last: page_key(last.min(LAST_COMMIT), LAST_COMMIT),
    })
}

/// Each key as the number of digits that it shares with the one before, and the rest.
pub(crate) fn encode(layer: LayerId, keys: &[Key]) -> Vec<u8> {
    let (mut out, mut previous) = (Vec::new(), &[][..]);
    wire::put_varint(&mut out, layer.0.into());
    wire::put_list(&mut out, keys, |out, key| {
        let shared = previous.iter().zip(key.iter()).take_while(|(a, b)| a == b).count();
        wire::put_varint(out, shared as u64);
        wire::put_bytes(out, &key[shared..]);
        previous = key;
    });
    out
}

pub(crate) fn parse(bytes: &[u8]) -> Result<(LayerId, Vec<Key>), Flaw> {
    let mut fields = Fields(bytes);
    let (layer, mut keys) = (LayerId(fields.u32()?), Vec::<Key>::new());
    for _ in 0..fields.at_most(PAGE_KEYS)? {
        let previous = keys.last().map_or(&[][..], |key| key);
        let shared = &previous[..fields.at_most(previous.len())?];
        let key = Key::of_digits(&[shared, &fields.key()?].concat());
        if layer > LayerId::LAST || !key.is_of(layer) {
            return Err(Flaw("a page of changes is malformed"));
        }
        keys.push(key);
    }
    Ok((layer, keys))
}
