//! What is found.

use serde::Serialize;

use super::patch::Source;
use super::step::Step;
use super::survey::Found;
use super::{Block, ChangesOptions, Item, blocks, places};
use crate::interop::InteropError;
use crate::{Bounds, Checkpoint, Database, Position};

/// The places that [`find`](super::find) has found. It keeps their checkpoints open.
#[non_exhaustive]
pub struct Report {
    /// The layer of the dimension's terrain.
    pub terrain: String,
    /// The most destructive first.
    pub places: Vec<Place>,
    /// Chunks that differ, but of which nothing more can be said.
    pub unreadable: Vec<UnreadableChunk>,
    steps: Vec<Step>,
    area: Bounds,
    all: bool,
}

impl Report {
    pub(super) fn new(terrain: &str, options: &ChangesOptions) -> Self {
        let (places, unreadable, steps) = Default::default();
        let (area, all) = (options.area, options.all);
        Self { terrain: terrain.into(), places, unreadable, steps, area, all }
    }

    pub(super) fn add(&mut self, step: Step, found: Found) {
        let places = places::gather(found.patches, &step, self.steps.len(), self.all);
        self.unreadable.extend(found.unreadable);
        if !places.is_empty() {
            self.places.extend(places);
            self.steps.push(step);
        }
    }

    /// Each changed block of one of its places. They are read again as you iterate, so that a
    /// report stays small however much has changed. New and removed chunks have none.
    pub fn blocks<'a>(
        &'a self,
        place: &'a Place,
    ) -> impl Iterator<Item = Result<BlockChange, InteropError>> + 'a {
        let by_chunk = place.sources.chunk_by(|one, next| one.chunk == next.chunk);
        let steps = self.steps.get(place.step).into_iter().cycle();
        steps.zip(by_chunk).flat_map(|(step, sources)| {
            let (found, error) = match blocks::list(step, sources, self.area) {
                Ok(found) => (Some(found), None),
                Err(error) => (None, Some(Err(error.into()))),
            };
            found.into_iter().flatten().map(Ok).chain(error)
        })
    }
}

impl std::fmt::Debug for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut report = f.debug_struct("Report");
        report.field("places", &self.places).field("unreadable", &self.unreadable);
        report.finish_non_exhaustive()
    }
}

/// Changes that lie together, and happened between two neighbouring checkpoints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// A block where the worst of it happened, in the coordinates that a player sees.
    pub position: Position,
    /// The low corner of a box around it, with what flowed, fell or decayed there.
    pub min: Position,
    /// The high corner, which is inside the box.
    pub max: Position,
    /// The last state before it: the one to roll back to.
    pub from: Moment,
    /// The first state that has it.
    pub to: Moment,
    /// How destructive it is, for ranking. A block of wild stone counts 1.
    pub harm: u64,
    /// The deeds, in plain words.
    pub summary: String,
    /// The worst first.
    pub deeds: Vec<Deed>,
    /// Chests, signs and the like whose contents differ.
    pub containers: Vec<ContainerChange>,
    /// Animals, vehicles and the like.
    pub entities: Vec<EntityChange>,
    #[serde(skip)]
    pub(super) step: usize,
    /// By chunk.
    #[serde(skip)]
    pub(super) sources: Vec<Source>,
}

impl Place {
    pub(super) fn size(&self) -> u64 {
        let by_players = self.deeds.iter().filter(|deed| deed.verb < Verb::Changed);
        by_players.map(|deed| deed.count).sum()
    }
}

/// A state of the world.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Moment {
    /// `None` for what the database holds now.
    pub checkpoint: Option<String>,
    /// In milliseconds since 1970.
    pub time: u64,
}

impl Moment {
    pub(super) fn of(checkpoint: &Checkpoint) -> Self {
        Self { checkpoint: Some(checkpoint.name().into()), time: checkpoint.time() }
    }

    pub(super) fn now(db: &Database) -> Self {
        Self { checkpoint: None, time: db.snapshot().time() }
    }
}

/// So many blocks, items or entities of one name, and what happened to them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Deed {
    /// What happened.
    pub verb: Verb,
    /// Such as `minecraft:oak_log`, or `chunk`.
    pub name: String,
    /// How many.
    pub count: u64,
}

/// What happened to something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verb {
    /// Whole chunks are gone.
    Removed,
    /// Entities that do not despawn are nowhere in the world.
    Killed,
    /// Items have left their containers, and are in no other of the place.
    Took,
    /// Blocks are gone.
    Broke,
    /// Fire burns.
    Lit,
    /// Lava or water has a new source.
    Poured,
    /// Crops are gone, or younger than they were.
    Harvested,
    /// Farmland is dirt again.
    Trampled,
    /// Signs say something else.
    Rewrote,
    /// A wither has appeared.
    Summoned,
    /// Blocks are new.
    Built,
    /// Blocks have been turned, opened or set otherwise.
    Altered,
    /// Items have gone from one container of the place to another.
    Moved,
    /// Items are new in their containers.
    Stored,
    /// Chests whose loot had not been seen.
    Opened,
    /// By itself: it grew, decayed, flowed, was smelted, wandered, spawned or despawned.
    Changed,
    /// Chunks are new.
    Generated,
}

/// A block before and after.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BlockChange {
    /// Where it is.
    pub position: Position,
    /// What it was.
    pub before: Block,
    /// What it became.
    pub after: Block,
}

/// What a block or an entity held before and after.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ContainerChange {
    /// Where it is.
    pub position: Position,
    /// That of the block or the entity.
    pub name: String,
    /// The items that it held.
    pub before: Vec<Item>,
    /// The items that it holds.
    pub after: Vec<Item>,
    /// A sign's lines as they were.
    pub text_before: Vec<String>,
    /// A sign's lines as they are.
    pub text_after: Vec<String>,
}

/// An entity that has gone, come or moved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct EntityChange {
    /// [`Killed`](Verb::Killed), [`Summoned`](Verb::Summoned) or [`Changed`](Verb::Changed).
    pub verb: Verb,
    /// Such as `minecraft:cow`.
    pub name: String,
    /// The name that a player gave it.
    pub label: Option<String>,
    /// Where it was last seen.
    pub position: Position,
}

/// A chunk that is damaged in the database, or that the game could not read either.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct UnreadableChunk {
    /// Its layer.
    pub layer: String,
    /// In chunks.
    pub position: Position,
    /// The state in which it is unreadable; `None` for now.
    pub checkpoint: Option<String>,
    /// What is wrong with it.
    pub cause: String,
}
