//! A world being played: a row of saves, gone through lap after lap.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::Result;
use crate::key::key;
use crate::plan::{Plan, RAW_LEN};
use crate::stores::Put;

/// What all laps come to once compressed, which takes regionstore through more than 20 seals.
const VOLUME: usize = 176 << 20;
const RAW_LAPS: usize = 4;
/// A mark at the end of a chunk this long leaves its middle byte alone.
const LEAST_LEN: usize = 32;
const GENERATED_SAVES: usize = 128;
const GENERATED_SAVE_LEN: usize = 32;

#[derive(Clone)]
pub struct Play {
    pub saves: Vec<Vec<Put>>,
    pub laps: usize,
}

/// The play, and the world that it leaves.
pub struct Played {
    pub play: Play,
    /// The same for the world of raw chunks.
    pub raw_play: Play,
    pub plan: Plan,
}

impl Played {
    /// Without `real` saves, they are edits to an eighth of the world.
    pub fn new(before: &Plan, real: Option<Vec<Vec<Put>>>) -> Result<Self> {
        let mut saves = real.unwrap_or_else(|| {
            let area = &before.chunks[..before.chunks.len().div_ceil(8)];
            crate::plan::edits(area, GENERATED_SAVES, GENERATED_SAVE_LEN)
        });
        let (mut compressor, mut lap_len) = (zstd::bulk::Compressor::new(1)?, 1);
        for (_, bytes) in saves.iter_mut().flatten() {
            bytes.resize(bytes.len().max(LEAST_LEN), 0);
            lap_len += compressor.compress(bytes)?.len();
        }
        let mut rng = Rng::with_seed(6);
        let mut raw = |put: &Put| (put.0, (0..RAW_LEN).map(|_| rng.u8(..)).collect());
        let raw_saves = saves.iter().map(|save| save.iter().map(&mut raw).collect()).collect();
        let play = Play { saves, laps: VOLUME.div_ceil(lap_len) };
        let raw_play = Play { saves: raw_saves, laps: RAW_LAPS };
        let mut plan = Plan::new(before.game, play.outcome(&before.chunks))?;
        plan.raw_chunks = raw_play.outcome(&before.raw_chunks);
        Ok(Self { play, raw_play, plan })
    }

    /// `count` more saves of `len` chunks that play has changed. Only their marks are new.
    pub fn more_saves(&self, compressed: bool, count: usize, len: usize) -> Vec<Vec<Put>> {
        let chunks = if compressed { &self.plan.chunks } else { &self.plan.raw_chunks };
        let changed = self.play.saves.iter().flatten().filter_map(|put| self.plan.index(put.0));
        let mut puts = changed.cycle().map(|index| chunks[index].clone());
        let saves = (0..count).map(|_| puts.by_ref().take(len).collect()).collect();
        let mut more = Play { saves, laps: 1 };
        more.mark(self.play.laps.max(RAW_LAPS));
        more.saves
    }
}

impl Play {
    /// Gives each chunk last bytes that no other has, on this lap or any.
    pub fn mark(&mut self, lap: usize) {
        for ((_, bytes), serial) in self.saves.iter_mut().flatten().zip((lap as u64 + 1) << 32..) {
            *bytes.last_chunk_mut().expect("no chunk is that short") = serial.to_le_bytes();
        }
    }

    /// What `chunks` are after the last lap, in key order.
    fn outcome(&self, chunks: &[Put]) -> Vec<Put> {
        let mut last = self.clone();
        last.mark(self.laps - 1);
        let puts = chunks.iter().cloned().chain(last.saves.into_iter().flatten());
        puts.map(|put| (key(put.0), put)).collect::<BTreeMap<_, _>>().into_values().collect()
    }
}
