//! The world and what is asked of it. All is drawn from fixed seeds, once, for every store alike.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use fastrand::Rng;
use regionstore::interop::Format;
use regionstore::{Bounds, Position};
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::key::{REACH, key};
use crate::stores::Put;
use crate::world::World;

const VIEW_RADIUS: u32 = 12;
/// How many chunks are tried as the centre of the fullest view.
const CENTRES: usize = 512;
pub const RAW_LEN: usize = 256;
const PLAYERS: usize = 4;
const STEPS: usize = 128;

/// Some targets depend on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Game {
    Minecraft,
    Luanti,
    Other,
}

pub struct Plan {
    pub game: Game,
    /// The world's largest layer, in key order.
    pub chunks: Vec<Put>,
    /// Of each chunk's bytes.
    pub hashes: Vec<u64>,
    /// The same positions with 256 bytes each that neither repeat nor compress.
    pub raw_chunks: Vec<Put>,
    /// One index for each content, shuffled.
    pub distinct: Vec<usize>,
    /// Every position in sight of a point in a full area, with a chunk or not, in key order.
    pub view: Vec<Position>,
    indices: HashMap<Position, usize>,
    bounds: Bounds,
}

impl Plan {
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let world = World::open(path)?;
        let mut layers = BTreeMap::<String, Vec<Put>>::new();
        world.for_each(|layer, position, _, bytes| {
            layers.entry(layer.into()).or_default().push((position, bytes.to_vec()));
            Ok(())
        })?;
        let game = match world {
            World::Generated => Game::Other,
            World::OnDisk(source) if source.format() == Format::Luanti => Game::Luanti,
            World::OnDisk(_) => Game::Minecraft,
        };
        Self::new(game, layers.into_values().max_by_key(Vec::len).unwrap_or_default())
    }

    pub fn new(game: Game, mut chunks: Vec<Put>) -> Result<Self> {
        let first = chunks.first().ok_or("the world has no chunks")?.0;
        let bounds = chunks.iter().fold(Bounds::new(first, first), |all, put| all.including(put.0));
        if !bounds.min().iter().chain(&bounds.max()).all(|at| (-REACH..REACH).contains(at)) {
            return Err(format!("the peers' keys reach only {REACH} chunks from the origin").into());
        }
        chunks.sort_by_key(|put| key(put.0));
        let mut rng = Rng::with_seed(1);
        let hashes: Vec<u64> = chunks.iter().map(|put| xxh3_64(&put.1)).collect();
        let mut distinct: Vec<usize> = (0..chunks.len()).collect();
        let mut seen = HashSet::new();
        distinct.retain(|&index| seen.insert(hashes[index]));
        rng.shuffle(&mut distinct);
        let raw = |put: &Put| (put.0, (0..RAW_LEN).map(|_| rng.u8(..)).collect());
        let mut plan = Self {
            raw_chunks: chunks.iter().map(raw).collect(),
            indices: chunks.iter().enumerate().map(|(index, put)| (put.0, index)).collect(),
            view: Vec::new(),
            game,
            chunks,
            hashes,
            distinct,
            bounds,
        };
        let centres = plan.chunks.iter().step_by(plan.chunks.len() / CENTRES + 1).map(|put| put.0);
        let centre = centres.max_by_key(|&centre| plan.chunks_around(centre, VIEW_RADIUS).count());
        plan.view = plan.around(centre.unwrap_or(first), VIEW_RADIUS).collect();
        plan.view.sort_by_key(|&position| key(position));
        Ok(plan)
    }

    pub fn index(&self, position: Position) -> Option<usize> {
        self.indices.get(&position).copied()
    }

    /// All chunks' length, decoded.
    pub fn bytes(&self) -> usize {
        self.chunks.iter().map(|put| put.1.len()).sum()
    }

    /// Tells this world from any other.
    pub fn fingerprint(&self) -> u64 {
        digest(self.chunks.iter().zip(&self.hashes).flat_map(|(put, &hash)| [key(put.0), hash]))
    }

    /// The cube around `centre`, cut off where the world ends, as a game knows its world's height.
    fn around(&self, centre: Position, radius: u32) -> impl Iterator<Item = Position> + use<> {
        let (cube, world) = (Bounds::around(centre, radius), self.bounds);
        let axis = move |axis: usize| {
            cube.min()[axis].max(world.min()[axis])..=cube.max()[axis].min(world.max()[axis])
        };
        axis(2).flat_map(move |z| axis(1).flat_map(move |y| axis(0).map(move |x| [x, y, z])))
    }

    fn chunks_around(&self, centre: Position, radius: u32) -> impl Iterator<Item = usize> {
        self.around(centre, radius).filter_map(|position| self.index(position))
    }

    /// `count` indices, drawn evenly from the whole world.
    pub fn scattered(&self, count: usize, seed: u64) -> Vec<usize> {
        let mut rng = Rng::with_seed(seed);
        (0..count).map(|_| rng.usize(..self.chunks.len())).collect()
    }

    /// What players read, a list for each step of each, the players taking turns.
    ///
    /// A player keeps to a level, mostly goes straight on, and reads all in sight at every step.
    /// Sight is the widest at which the players' views fill at most 60% of a cache that holds
    /// one in `cache_share` chunks.
    pub fn walk(&self, cache_share: usize) -> Vec<Vec<usize>> {
        let mut rng = Rng::with_seed(3);
        let height = (self.bounds.max()[1] - self.bounds.min()[1] + 1) as usize;
        let fits = |radius: &u32| {
            let side = 2 * *radius as usize + 1;
            PLAYERS * side * side * side.min(height) * cache_share * 10 <= self.chunks.len() * 6
        };
        let radius = (1..=VIEW_RADIUS).rev().find(fits).unwrap_or(1);
        let turn = |rng: &mut Rng| [[1, 0], [0, 1], [-1, 0], [0, -1]][rng.usize(..4)];
        let starts = self.scattered(PLAYERS, 4);
        let mut players: Vec<(Position, [i32; 2])> =
            starts.into_iter().map(|index| (self.chunks[index].0, turn(&mut rng))).collect();
        let step = |index: usize| {
            let (at, heading) = &mut players[index % PLAYERS];
            let ahead = [at[0] + heading[0], at[1], at[2] + heading[1]];
            let open = self.index(ahead).is_some();
            if open {
                *at = ahead;
            }
            if !open || rng.usize(..8) == 0 {
                *heading = turn(&mut rng);
            }
            self.chunks_around(*at, radius).collect()
        };
        (0..PLAYERS * STEPS).map(step).collect()
    }
}

/// `count` saves of `len` of `chunks` each, scattered. Every chunk has a change that no other has,
/// so none can be shared or skipped.
pub fn edits(chunks: &[Put], count: usize, len: usize) -> Vec<Vec<Put>> {
    let mut rng = Rng::with_seed(2);
    let mut order: Vec<&Put> = chunks.iter().collect();
    rng.shuffle(&mut order);
    let mut edits = order.iter().cycle().map(|&put| {
        let (position, mut bytes) = put.clone();
        bytes.resize(bytes.len().max(8), 0);
        let at = rng.usize(..=bytes.len() - 8);
        rng.fill(&mut bytes[at..at + 8]);
        (position, bytes)
    });
    (0..count).map(|_| edits.by_ref().take(len.min(order.len())).collect()).collect()
}

/// One hash for a sequence of them.
pub fn digest(words: impl Iterator<Item = u64>) -> u64 {
    xxh3_64(&words.flat_map(u64::to_le_bytes).collect::<Vec<u8>>())
}
