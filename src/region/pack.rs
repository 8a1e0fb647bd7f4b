//! Copies a layer's chunks into a new file, in key order, as small as the effort allows.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::{Located, Region};
use crate::codec::training::{self, Effort, MAX_SAMPLE_LEN};
use crate::error::Result;
use crate::format::catalog::LayerSpec;
use crate::format::checksum;
use crate::format::key::Key;
use crate::format::record::{Encoding, Payload};
use crate::parallel::Threads;

/// Records drawn for training at most.
const MAX_SAMPLES: usize = 16 << 10;
/// Chunks between two reports of progress, unless this many bytes come first.
const REPORT_CHUNKS: u64 = 256;
const REPORT_BYTES: usize = 1 << 20;

/// How a rewrite is to go about it.
#[derive(Clone, Copy)]
pub(crate) struct Packer<'a> {
    pub(crate) effort: Effort,
    pub(crate) threads: Threads,
    /// Counts chunks as done, and fails if the work is to stop.
    pub(crate) advance: &'a (dyn Fn(u64) -> Result<()> + Sync),
}

impl Packer<'_> {
    /// Packs `chunks()` as the layer `spec`. With `keep`, that region's dictionary stays and its
    /// records are copied as they are; without, a dictionary is chosen afresh.
    pub(crate) fn pack<I: Iterator<Item = Result<(Key, Located)>>>(
        &self,
        draft: &mut Draft,
        spec: &LayerSpec,
        keep: Option<&Region>,
        chunks: impl Fn() -> I,
    ) -> Result<()> {
        let dictionary = match keep {
            Some(region) => {
                region.dictionary(spec.id)?.map(|dictionary| dictionary.bytes().to_vec())
            }
            None if spec.compressed => self.train(&chunks)?,
            None => None,
        };
        draft.note_layers()?;
        draft.set_codec(spec.id, self.effort.level, dictionary.as_deref())?;
        let (mut unreported, mut unreported_bytes) = (0, 0);
        for chunk in chunks() {
            let (key, located) = chunk?;
            let kept = spec.compressed
                && keep.is_some_and(|region| region.reader.id() == located.region.reader.id());
            unreported_bytes += copy(draft, spec, key, &located, |_| kept)?;
            unreported += 1;
            if unreported == REPORT_CHUNKS || unreported_bytes >= REPORT_BYTES {
                (self.advance)(unreported)?;
                (unreported, unreported_bytes) = (0, 0);
            }
        }
        draft.reset_codec()?;
        (self.advance)(unreported)
    }

    fn train<I: Iterator<Item = Result<(Key, Located)>>>(
        &self,
        chunks: impl Fn() -> I,
    ) -> Result<Option<Vec<u8>>> {
        // The records whose offsets hash lowest are a fair draw in which a shared one counts once,
        // and how low they hash says how many records there are.
        let lot = |located: &Located| checksum::hash(&located.stored.record.offset.to_le_bytes());
        let (mut drawn, mut drawn_len, mut cutoff) = (BTreeMap::<u64, usize>::new(), 0, u64::MAX);
        self.visit(chunks(), |located| {
            if lot(located) < cutoff && !drawn.contains_key(&lot(located)) {
                let header = located.region.reader.unchecked_header(located.stored.record.offset);
                drawn_len +=
                    *drawn.entry(lot(located)).or_insert(header.map_or(0, |header| header.raw_len));
            }
            while drawn.len() > MAX_SAMPLES || drawn_len > self.effort.sample_bytes {
                let (last, len) = drawn.pop_last().unwrap_or_default();
                (cutoff, drawn_len) = (last, drawn_len - len);
            }
        })?;
        let records = (drawn.len() as f64 * (u64::MAX as f64 / cutoff as f64)) as u64;
        // By content, which leaves out repeats and mixes the rest.
        let mut samples = BTreeMap::new();
        self.visit(chunks(), |located| {
            // Copying will report any damage.
            if let Some(Ok(raw)) = (lot(located) < cutoff)
                .then(|| drawn.remove(&lot(located)).map(|_| located.read()))
                .flatten()
            {
                samples.insert(checksum::hash(&raw), raw[..raw.len().min(MAX_SAMPLE_LEN)].to_vec());
            }
        })?;
        let samples: Vec<Vec<u8>> = samples.into_values().collect();
        training::choose(&samples, records, self.effort, self.threads, &|| (self.advance)(0))
    }

    fn visit(
        &self,
        chunks: impl Iterator<Item = Result<(Key, Located)>>,
        mut visit: impl FnMut(&Located),
    ) -> Result<()> {
        chunks.enumerate().try_for_each(|(index, chunk)| {
            visit(&chunk?.1);
            if (index as u64).is_multiple_of(REPORT_CHUNKS) { (self.advance)(0) } else { Ok(()) }
        })
    }
}

/// Copies a chunk without compressing it again, unless it needs its own file's dictionary.
pub(crate) fn carry(draft: &mut Draft, spec: &LayerSpec, key: Key, from: &Located) -> Result<()> {
    let portable = |encoding: Encoding| {
        encoding == if spec.compressed { Encoding::Zstd } else { Encoding::Raw }
    };
    copy(draft, spec, key, from, portable).map(drop)
}

/// Says how long the chunk is. Damage in a cache layer makes it a removal.
fn copy(
    draft: &mut Draft,
    spec: &LayerSpec,
    key: Key,
    from: &Located,
    verbatim: impl Fn(Encoding) -> bool,
) -> Result<usize> {
    let mut raw = Vec::new();
    let read = from.record().and_then(|record| {
        let as_it_is = verbatim(record.header.encoding);
        if !as_it_is {
            from.region.decode(from.layer, &record, &mut raw)?;
        }
        Ok((record, as_it_is))
    });
    match read {
        Ok((record, as_it_is)) => {
            let payload = if as_it_is { record.payload() } else { Payload::raw(&raw) };
            draft.put(spec.id, key, from.stored.stamp, payload, as_it_is).map(|()| payload.raw_len)
        }
        Err(error) if error.is_damage() && spec.is_cache() => {
            draft.remove(spec.id, key).map(|()| 0)
        }
        Err(error) => Err(error),
    }
}
