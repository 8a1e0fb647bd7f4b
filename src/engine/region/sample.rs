//! Draws a fair sample of a layer's records, to choose a dictionary by.

use std::collections::BTreeMap;

use super::Located;
use crate::engine::codec::training::MAX_SAMPLE_LEN;
use crate::engine::codec::{Encoder, Form};
use crate::engine::error::Result;
use crate::engine::format::checksum;
use crate::engine::format::record::RecordHeader;

const MAX_SAMPLES: usize = 16 << 10;
/// About how long a remainder is, against the record of its whole chunk.
const REMAINDER_PER_STORED_BYTE: usize = 2;

pub(crate) struct Sample {
    pub(crate) payloads: Vec<Vec<u8>>,
    /// About how many records they were drawn from.
    pub(crate) records: u64,
}

/// Goes through `chunks()` twice, and draws about `bytes` of what `form` leaves to zstd. Damaged
/// records are passed over.
pub(crate) fn draw<I: Iterator<Item = Result<Located>>>(
    chunks: impl Fn() -> I,
    (bytes, form): (usize, Form),
) -> Result<Sample> {
    let weight = |header: RecordHeader| match form {
        Form::Zstd => header.raw_len,
        _ => header.raw_len.min(header.len * REMAINDER_PER_STORED_BYTE),
    };
    // The records whose places hash lowest are a fair draw in which a shared one counts once, and
    // how low they hash says how many records there are.
    let lot = |located: &Located| {
        let place = located.stored.record.offset ^ located.region.reader.id().0;
        checksum::hash(&place.to_le_bytes())
    };
    let (mut drawn, mut drawn_len, mut cutoff) = (BTreeMap::<u64, usize>::new(), 0, u64::MAX);
    for located in chunks() {
        let located = &located?;
        if lot(located) < cutoff && !drawn.contains_key(&lot(located)) {
            let header = located.region.reader.unchecked_header(located.stored.record.offset);
            drawn_len += *drawn.entry(lot(located)).or_insert(header.map_or(0, weight));
        }
        while drawn.len() > MAX_SAMPLES || drawn_len > bytes {
            let (last, len) = drawn.pop_last().unwrap_or_default();
            (cutoff, drawn_len) = (last, drawn_len - len);
        }
    }
    let records = (drawn.len() as f64 * (u64::MAX as f64 / cutoff as f64)) as u64;
    // By content, which leaves out repeats and mixes the rest.
    let (mut payloads, mut len, plain) = (BTreeMap::new(), 0, Encoder::new(1));
    for located in chunks() {
        let located = &located?;
        // The weights of remainders are only guesses.
        if lot(located) < cutoff
            && len <= 2 * bytes
            && drawn.remove(&lot(located)).is_some()
            && let Ok(raw) = located.read()
        {
            let hash = checksum::hash(&raw);
            let mut payload = form.remainder(&raw, &plain).unwrap_or(raw);
            payload.truncate(MAX_SAMPLE_LEN);
            len += payload.len();
            payloads.insert(hash, payload);
        }
    }
    Ok(Sample { payloads: payloads.into_values().collect(), records })
}
