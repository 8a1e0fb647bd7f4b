//! Draws a fair sample of a layer's records, to choose a dictionary by.

use std::collections::BTreeMap;

use super::Located;
use crate::engine::codec::training::MAX_SAMPLE_LEN;
use crate::engine::error::Result;
use crate::engine::format::checksum;

const MAX_SAMPLES: usize = 16 << 10;

pub(crate) struct Sample {
    pub(crate) payloads: Vec<Vec<u8>>,
    /// About how many records they were drawn from.
    pub(crate) records: u64,
}

/// Goes through `chunks()` twice, and draws about `bytes`. Damaged records are passed over.
pub(crate) fn draw<I: Iterator<Item = Result<Located>>>(
    chunks: impl Fn() -> I,
    bytes: usize,
) -> Result<Sample> {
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
            drawn_len +=
                *drawn.entry(lot(located)).or_insert(header.map_or(0, |header| header.raw_len));
        }
        while drawn.len() > MAX_SAMPLES || drawn_len > bytes {
            let (last, len) = drawn.pop_last().unwrap_or_default();
            (cutoff, drawn_len) = (last, drawn_len - len);
        }
    }
    let records = (drawn.len() as f64 * (u64::MAX as f64 / cutoff as f64)) as u64;
    // By content, which leaves out repeats and mixes the rest.
    let mut payloads = BTreeMap::new();
    for located in chunks() {
        let located = &located?;
        if lot(located) < cutoff
            && drawn.remove(&lot(located)).is_some()
            && let Ok(mut raw) = located.read()
        {
            let hash = checksum::hash(&raw);
            raw.truncate(MAX_SAMPLE_LEN);
            payloads.insert(hash, raw);
        }
    }
    Ok(Sample { payloads: payloads.into_values().collect(), records })
}
