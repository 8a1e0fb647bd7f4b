//! A world being played: a long row of saves, the same for every store.

mod autosaves;

use std::collections::BTreeMap;

use autosaves::Autosaves;
use fastrand::Rng;
use regionstore::Position;

use crate::Result;
use crate::key::key;
use crate::plan::{Game, Plan, RAW_LEN};
use crate::stores::Put;

/// What all saves come to as zstd frames, which takes every store through its background work.
const VOLUME: usize = 176 << 20;
const RAW_LAPS: usize = 4;
/// A mark at the end of a chunk this long leaves its middle byte alone.
const LEAST_LEN: usize = 32;
const GENERATED_SAVES: usize = 128;
const GENERATED_SAVE_LEN: usize = 32;
/// No play has as many.
const LAP_AFTER_PLAY: usize = 1 << 30;

#[derive(Clone)]
pub enum Play {
    /// These saves, this many times, with other last bytes each time.
    Laps(Vec<Vec<Put>>, usize),
    Autosaves(Autosaves),
}

/// The play, and the world that it leaves.
pub struct Played {
    pub play: Play,
    /// Its first lap, or first saves, in the world of raw chunks.
    pub raw_play: Play,
    pub plan: Plan,
    /// What those first saves write.
    changed: Vec<Position>,
}

impl Played {
    /// Without `real` saves, they are Minecraft's autosaves, or edits to an eighth of another world.
    pub fn new(before: &Plan, real: Option<Vec<Vec<Put>>>) -> Result<Self> {
        let play = Play::new(before, real)?;
        let most = if let Play::Laps(saves, _) = &play { saves.len() } else { GENERATED_SAVES };
        let (mut rng, mut raw_saves) = (Rng::with_seed(6), Vec::<Vec<Put>>::new());
        let mut raw = |put: &Put| (put.0, (0..RAW_LEN).map(|_| rng.u8(..)).collect());
        let chunks = play.outcome(&before.chunks, |save| {
            raw_saves.extend((raw_saves.len() < most).then(|| save.iter().map(&mut raw).collect()));
        })?;
        let changed = raw_saves.iter().flatten().map(|put| put.0).collect();
        let (raw_play, mut plan) =
            (Play::Laps(raw_saves, RAW_LAPS), Plan::new(before.game, chunks)?);
        plan.raw_chunks = raw_play.outcome(&before.raw_chunks, |_| {})?;
        Ok(Self { play, raw_play, plan, changed })
    }

    /// `count` more saves of `len` chunks that play has changed. Only their marks are new.
    pub fn more_saves(&self, compressed: bool, count: usize, len: usize) -> Vec<Vec<Put>> {
        let chunks = if compressed { &self.plan.chunks } else { &self.plan.raw_chunks };
        let changed = self.changed.iter().filter_map(|&position| self.plan.index(position));
        let mut puts = changed.cycle().map(|index| chunks[index].clone());
        let mut saves: Vec<_> = (0..count).map(|_| puts.by_ref().take(len).collect()).collect();
        mark(&mut saves, LAP_AFTER_PLAY);
        saves
    }
}

impl Play {
    fn new(before: &Plan, real: Option<Vec<Vec<Put>>>) -> Result<Self> {
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        let mut times_in_volume = |puts: &mut dyn Iterator<Item = &Put>| -> Result<usize> {
            let lens = puts.map(|put| compressor.compress(&put.1).map(|frame| frame.len()));
            Ok(VOLUME.div_ceil(1 + lens.sum::<std::io::Result<usize>>()?))
        };
        if real.is_none() && before.game == Game::Minecraft {
            let writes = times_in_volume(&mut before.chunks.iter())? * before.chunks.len();
            if let Some(autosaves) = Autosaves::new(before, writes) {
                return Ok(Self::Autosaves(autosaves));
            }
        }
        let mut saves = real.unwrap_or_else(|| {
            let area = &before.chunks[..before.chunks.len().div_ceil(8)];
            crate::plan::edits(area, GENERATED_SAVES, GENERATED_SAVE_LEN)
        });
        for (_, bytes) in saves.iter_mut().flatten() {
            bytes.resize(bytes.len().max(LEAST_LEN), 0);
        }
        let laps = times_in_volume(&mut saves.iter().flatten())?;
        Ok(Self::Laps(saves, laps))
    }

    /// Gives `commit` each save in turn. That uses the play up, so it takes a clone.
    pub fn run(&mut self, mut commit: impl FnMut(&[Put]) -> Result<()>) -> Result<()> {
        match self {
            Self::Autosaves(autosaves) => autosaves.run(commit),
            Self::Laps(saves, laps) => (0..*laps).try_for_each(|lap| {
                mark(saves, lap);
                saves.iter().try_for_each(|save| commit(save))
            }),
        }
    }

    /// What `chunks` are after the last save, in key order. `watch` sees each save.
    fn outcome(&self, chunks: &[Put], mut watch: impl FnMut(&[Put])) -> Result<Vec<Put>> {
        let mut world: BTreeMap<_, _> =
            chunks.iter().map(|put| (key(put.0), put.clone())).collect();
        self.clone().run(|save| {
            watch(save);
            world.extend(save.iter().map(|put| (key(put.0), put.clone())));
            Ok(())
        })?;
        Ok(world.into_values().collect())
    }
}

/// Gives each chunk last bytes that no other has, on this lap or any.
fn mark(saves: &mut [Vec<Put>], lap: usize) {
    for ((_, bytes), serial) in saves.iter_mut().flatten().zip((lap as u64 + 1) << 32..) {
        *bytes.last_chunk_mut().expect("no chunk is that short") = serial.to_le_bytes();
    }
}
