//! Chooses a dictionary: trains a few sizes on a sample, and keeps the one that wins, if any does.

use super::Encoder;
use crate::engine::error::Result;
use crate::engine::parallel::Threads;
use crate::engine::storage::train_dictionary;

/// How hard a rewrite works for a small file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    pub(crate) level: i32,
    pub(crate) sample_bytes: usize,
    dictionaries: &'static [Shape],
    /// Whether records that are compressed well enough already are compressed again.
    pub(crate) thorough: bool,
    /// Whether a result is dropped if it is larger than what it would replace.
    pub(crate) only_shrinks: bool,
}

/// A dictionary's length, and that of the pieces it is made of. Data that gains from a long one
/// has long stretches in common.
type Shape = (usize, u32);
const SHORT: Shape = (4 << 10, 64);
const MEDIUM: Shape = (32 << 10, 100);
/// Remainders have little in common, and longer references into a dictionary cost them more.
const FOR_REMAINDERS: &[Shape] = &[(8 << 10, 200), (16 << 10, 400), SHORT];

impl Effort {
    /// For sealing, which has to keep up with a writer.
    pub(crate) const STEADY: Self = Self {
        level: 6,
        sample_bytes: 2 << 20,
        dictionaries: &[SHORT, MEDIUM],
        thorough: false,
        only_shrinks: false,
    };
    /// For moving records into regions that compaction is about to write again.
    pub(crate) const LEAST: Self =
        Self { level: 1, sample_bytes: 0, dictionaries: &[], ..Self::STEADY };
    /// For compaction. A higher level or a longer dictionary would make reads slower, and a larger
    /// sample would take as long as compressing, for no gain.
    pub(crate) const SMALLEST: Self =
        Self { level: 10, sample_bytes: 10 << 20, thorough: true, ..Self::STEADY };

    pub(crate) fn only_shrinking(self) -> Self {
        Self { only_shrinks: true, ..self }
    }

    /// For choosing the dictionary of what the dense form leaves of chunks.
    pub(crate) fn for_remainders(self) -> Self {
        let dictionaries = if self.thorough { FOR_REMAINDERS } else { &FOR_REMAINDERS[..1] };
        Self { sample_bytes: self.sample_bytes / 2, dictionaries, ..self }
    }
}

/// Dictionaries rank the same at this level as at the slow ones.
const JUDGING_LEVEL: i32 = 6;
/// A dictionary helps the start of a chunk; the rest has its own history.
pub(crate) const MAX_SAMPLE_LEN: usize = 128 << 10;
const MIN_SAMPLES: usize = 24;
/// One sample in this many is kept from training, to judge by.
const HELD_OUT: usize = 8;

fn judges(samples: &[Vec<u8>]) -> impl Iterator<Item = &Vec<u8>> {
    samples.iter().step_by(HELD_OUT)
}

fn encoder(level: i32, dictionary: Option<&[u8]>) -> Option<Encoder> {
    dictionary
        .map_or_else(|| Some(Encoder::new(level)), |bytes| Encoder::with_dictionary(level, bytes))
}

fn packed_len(encoder: &Encoder, sample: &[u8]) -> usize {
    encoder.encode(sample).map_or(sample.len(), |(_, payload)| payload.len())
}

/// The best dictionary for `records` payloads of which `samples` are a fair draw, unless they do
/// better without, or are too few to tell.
pub(crate) fn choose(
    samples: &[Vec<u8>],
    records: u64,
    effort: Effort,
    threads: Threads,
    go_on: &(dyn Fn() -> Result<()> + Sync),
) -> Result<Option<Vec<u8>>> {
    let pupils: Vec<&[u8]> =
        samples.chunks(HELD_OUT).flat_map(|run| &run[1..]).map(Vec::as_slice).collect();
    let pupils_len: usize = pupils.iter().map(|pupil| pupil.len()).sum();
    let fitting = effort.dictionaries.iter().copied().filter(|shape| shape.0 * 4 <= pupils_len);
    let candidates: Vec<Option<Shape>> = fitting.rev().map(Some).chain([None]).collect();
    if samples.len() < MIN_SAMPLES || candidates.len() == 1 {
        return Ok(None);
    }
    let trials = threads.map(&candidates, |&shape| {
        go_on()?;
        let dictionary = shape.and_then(|shape| train_dictionary(&pupils, shape, JUDGING_LEVEL));
        let Some(encoder) = encoder(JUDGING_LEVEL, dictionary.as_deref()) else { return Ok(None) };
        let judged: usize = judges(samples).map(|sample| packed_len(&encoder, sample)).sum();
        let frames_len = (judged as u64).saturating_mul(records) / judges(samples).count() as u64;
        // The dictionary is paid for twice: parity is sized to bring all of it back.
        let own_len = 2 * dictionary.as_ref().map_or(0, Vec::len) as u64;
        Ok(Some((frames_len.saturating_add(own_len), shape.zip(dictionary))))
    });
    let trials = trials.into_iter().collect::<Result<Vec<_>>>()?;
    let best = trials.into_iter().flatten().min_by_key(|trial| trial.0).and_then(|trial| trial.1);
    Ok(best.and_then(|(shape, dictionary)| match effort.level {
        JUDGING_LEVEL => Some(dictionary),
        level => train_dictionary(&pupils, shape, level),
    }))
}

/// What is left of the length of payloads like `samples`, with the dictionary chosen from them.
pub(crate) fn ratio(samples: &[Vec<u8>], encoder: &Encoder, threads: Threads) -> f64 {
    let unseen: Vec<&Vec<u8>> = match encoder.dictionary() {
        None if samples.len() < MIN_SAMPLES * HELD_OUT => samples.iter().collect(),
        _ => judges(samples).collect(),
    };
    let raw_len: usize = unseen.iter().map(|sample| sample.len()).sum();
    let lens = threads.map(&unseen, |sample| packed_len(encoder, sample));
    if raw_len == 0 { 1.0 } else { lens.iter().sum::<usize>() as f64 / raw_len as f64 }
}
