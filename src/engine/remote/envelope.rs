//! Roots, manifests and pages are compressed, and checked by themselves.

use crate::engine::codec::{self, Encoder, Undecoded};
use crate::engine::format::record::{Encoding, Payload};
use crate::engine::format::wire::{self, Fields};
use crate::engine::format::{Flaw, checksum};

const LEVEL: i32 = 3;

pub(crate) fn wrap(bytes: &[u8]) -> Vec<u8> {
    // A fuzzer gets nowhere with compressed bytes.
    let (mut out, frame) =
        (Vec::new(), Encoder::new(LEVEL).compress(bytes).filter(|_| !cfg!(fuzzing)));
    wire::put_varint(&mut out, bytes.len() as u64);
    out.extend_from_slice(frame.as_deref().unwrap_or(bytes));
    let sum = checksum::hash(&out);
    wire::put_u64(&mut out, sum);
    out
}

pub(super) fn unwrap(stored: &[u8], limit: usize) -> Result<Vec<u8>, Undecoded> {
    let (body, _) = (stored.split_last_chunk())
        .filter(|(body, sum)| checksum::matches(u64::from_le_bytes(**sum), checksum::hash(body)))
        .ok_or(Flaw("a part of the bucket's index fails its checksum"))?;
    let mut fields = Fields(body);
    let (raw_len, bytes, mut out) = (fields.at_most(limit)?, fields.0, Vec::new());
    let encoding = if bytes.len() == raw_len { Encoding::Raw } else { Encoding::Zstd };
    codec::decode(Payload { encoding, raw_len, bytes }, None, &mut out).map(|()| out)
}
