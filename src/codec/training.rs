//! Chooses a dictionary: trains a few sizes on a sample, and keeps the one that wins, if any does.

use super::Encoder;
use crate::error::Result;
use crate::parallel::Threads;

/// How hard a rewrite works for a small file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Effort {
    pub(crate) level: i32,
    pub(crate) sample_bytes: usize,
    dictionary_lens: &'static [usize],
    /// Whether records that are compressed well enough already are compressed again.
    pub(crate) thorough: bool,
}

impl Effort {
    /// For sealing, which has to keep up with a writer.
    pub(crate) const STEADY: Self = Self {
        level: 6,
        sample_bytes: 2 << 20,
        dictionary_lens: &[4 << 10, 32 << 10],
        thorough: false,
    };
    /// For moving records into regions that compaction is about to write again.
    pub(crate) const LEAST: Self =
        Self { level: 1, sample_bytes: 0, dictionary_lens: &[], thorough: false };
    /// For telling, in a fraction of the time, how small compaction would get.
    pub(crate) const ESTIMATE: Self =
        Self { sample_bytes: 6 << 20, dictionary_lens: &[16 << 10, 64 << 10], ..Self::SMALLEST };
    /// For compaction.
    pub(crate) const SMALLEST: Self = Self {
        level: 16,
        sample_bytes: 12 << 20,
        dictionary_lens: &[4 << 10, 16 << 10, 32 << 10, 64 << 10, 110 << 10],
        thorough: true,
    };
}

/// A dictionary helps the start of a chunk; the rest has its own history.
pub(crate) const MAX_SAMPLE_LEN: usize = 128 << 10;
const MIN_SAMPLES: usize = 24;
/// One sample in this many is kept from training, to judge by.
const HELD_OUT: usize = 8;

/// A dictionary or none, and about how many bytes all payloads take with it.
pub(crate) struct Choice {
    pub(crate) dictionary: Option<Vec<u8>>,
    total_len: u64,
    /// What is left of a payload's length.
    pub(crate) ratio: f64,
}

/// The best dictionary for `records` payloads of which `samples` are a fair draw; `None` if they
/// are too few to tell.
pub(crate) fn choose(
    samples: &[Vec<u8>],
    records: u64,
    effort: Effort,
    threads: Threads,
    go_on: &(dyn Fn() -> Result<()> + Sync),
) -> Result<Option<Choice>> {
    if samples.len() < MIN_SAMPLES {
        return Ok(None);
    }
    let judges: Vec<&Vec<u8>> = samples.iter().step_by(HELD_OUT).collect();
    let pupils = || {
        samples
            .iter()
            .enumerate()
            .filter(|(index, _)| index % HELD_OUT != 0)
            .map(|(_, sample)| sample)
    };
    let lens: Vec<usize> = pupils().map(Vec::len).collect();
    let joined: Vec<u8> = pupils().map(Vec::as_slice).collect::<Vec<_>>().concat();

    let fitting = effort.dictionary_lens.iter().copied().filter(|len| len * 4 <= joined.len());
    let candidates: Vec<usize> = fitting.rev().chain([0]).collect();
    if candidates.len() == 1 {
        return Ok(None);
    }
    let trials = threads.map(&candidates, |&len| -> Result<Option<Choice>> {
        go_on()?;
        let dictionary =
            (len > 0).then(|| zstd::dict::from_continuous(&joined, &lens, len).ok()).flatten();
        let encoder = match &dictionary {
            Some(dictionary) => Encoder::with_dictionary(effort.level, dictionary),
            None => (len == 0).then(|| Encoder::new(effort.level)),
        };
        let Some(encoder) = encoder else { return Ok(None) };
        let mut judged = 0;
        for sample in &judges {
            go_on()?;
            judged += encoder.compress(sample).map_or(sample.len(), |frame| frame.len()) as u64;
        }
        // The dictionary is paid for twice: parity is sized to bring all of it back.
        let own_cost = 2 * dictionary.as_ref().map_or(0, Vec::len) as u64;
        let total_len = judged.saturating_mul(records) / judges.len() as u64 + own_cost;
        let ratio =
            judged as f64 / judges.iter().map(|sample| sample.len()).sum::<usize>().max(1) as f64;
        Ok(Some(Choice { dictionary, total_len, ratio }))
    });
    let trials = trials.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(trials.into_iter().flatten().min_by_key(|choice| choice.total_len))
}
