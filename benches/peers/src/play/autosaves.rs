//! Play on a Minecraft world, generated after what the game does: players roam, and each autosave
//! writes every loaded chunk again with new times, whether or not a block in it has changed.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use regionstore::Position;

use super::GENERATED_SAVE_LEN;
use crate::Result;
use crate::plan::Plan;
use crate::stores::Put;

const PLAYERS: usize = 2;
const VIEW_DISTANCE: i32 = 8;
/// The most chunks that a player moves along an axis between two autosaves.
const STRIDE: i32 = 4;
/// Five minutes.
const TICKS: u64 = 6000;
/// One loaded chunk in this many has changed by an autosave, and one change in this many makes
/// its chunk longer, as a new kind of block does.
const EDIT_EVERY: usize = 8;
const GROW_EVERY: usize = 4;
/// How NBT starts the two numbers.
const TIMES: [&[u8]; 2] = [b"\x04\x00\x0aLastUpdate", b"\x04\x00\x0dInhabitedTime"];

#[derive(Clone)]
pub struct Autosaves {
    world: Vec<Put>,
    indices: HashMap<Position, usize>,
    /// Where each chunk has its times.
    times: Vec<Vec<usize>>,
    players: Vec<Position>,
    /// Chunks to write in all.
    writes: usize,
}

impl Autosaves {
    /// `None` unless every chunk has a time.
    pub fn new(plan: &Plan, writes: usize) -> Option<Self> {
        let times_in = |(_, bytes): &Put| {
            let after = |name: &&[u8]| {
                let start = bytes.windows(name.len() + 8).position(|at| at.starts_with(name))?;
                Some(start + name.len())
            };
            Some(TIMES.iter().filter_map(after).collect::<Vec<_>>()).filter(|all| !all.is_empty())
        };
        Some(Self {
            times: plan.chunks.iter().map(times_in).collect::<Option<_>>()?,
            world: plan.chunks.clone(),
            indices: plan.chunks.iter().enumerate().map(|(index, put)| (put.0, index)).collect(),
            players: plan.scattered(PLAYERS, 7).iter().map(|&at| plan.chunks[at].0).collect(),
            writes,
        })
    }

    /// An autosave comes in several saves, as a server spreads it over ticks.
    pub fn run(&mut self, mut commit: impl FnMut(&[Put]) -> Result<()>) -> Result<()> {
        let (mut rng, mut written) = (Rng::with_seed(8), 0);
        while written < self.writes {
            let loaded = self.roam(&mut rng);
            for indices in loaded.chunks(GENERATED_SAVE_LEN) {
                indices.iter().for_each(|&index| self.age(index, &mut rng));
                // Lent, since copying them would count as every store's processor time.
                let lend = |&index: &usize| {
                    let (position, bytes) = &mut self.world[index];
                    (*position, std::mem::take(bytes))
                };
                let save: Vec<Put> = indices.iter().map(lend).collect();
                commit(&save)?;
                indices.iter().zip(save).for_each(|(&index, put)| self.world[index] = put);
            }
            written += loaded.len();
        }
        Ok(())
    }

    /// Moves the players, and gives the chunks that they keep loaded.
    fn roam(&mut self, rng: &mut Rng) -> Vec<usize> {
        let mut loaded = BTreeSet::new();
        for player in &mut self.players {
            let mut step = || rng.i32(-STRIDE..=STRIDE);
            let next = [player[0] + step(), player[1], player[2] + step()];
            if self.indices.contains_key(&next) {
                *player = next;
            }
            let ([x, y, z], sight) = (*player, -VIEW_DISTANCE..=VIEW_DISTANCE);
            let seen =
                sight.clone().flat_map(|dx| sight.clone().map(move |dz| [x + dx, y, z + dz]));
            loaded.extend(seen.filter_map(|position| self.indices.get(&position)));
        }
        loaded.into_iter().collect()
    }

    fn age(&mut self, index: usize, rng: &mut Rng) {
        let (bytes, times) = (&mut self.world[index].1, &mut self.times[index]);
        if rng.usize(..EDIT_EVERY) == 0 {
            let at = rng.usize(..=bytes.len() - 8);
            if rng.usize(..GROW_EVERY) == 0 {
                let added: Vec<u8> = (0..32).map(|_| rng.u8(b'a'..=b'z')).collect();
                times.iter_mut().filter(|time| **time >= at).for_each(|time| *time += added.len());
                bytes.splice(at..at, added);
            }
            rng.fill(&mut bytes[at..at + 8]);
        }
        for &at in &*times {
            let time = bytes[at..].first_chunk_mut().expect("a time was found there");
            *time = u64::from_be_bytes(*time).wrapping_add(TICKS).to_be_bytes();
        }
    }
}
