//! Two neighbouring states of one dimension, and the chunks in which they differ.

use std::collections::BTreeSet;

use super::{Moment, UnreadableChunk};
use crate::interop::mirror::Dimension;
use crate::worlds::contents::{Game, Unreadable};
use crate::{
    Bounds, ChangeKind, Database, ErrorKind, Layer, Position, Result, Selection, Snapshot,
};

#[derive(Clone)]
pub(super) struct State {
    pub moment: Moment,
    pub snapshot: Snapshot,
}

impl State {
    pub fn at(db: &Database, checkpoint: Option<&str>) -> Result<Self> {
        let Some(name) = checkpoint else {
            return Ok(Self { moment: Moment::now(db), snapshot: db.snapshot() });
        };
        let snapshot = db.open_checkpoint(name)?;
        let listed = db.list_checkpoints().rev().flatten().find(|it| it.name() == name);
        let time = listed.map_or(snapshot.time(), |checkpoint| checkpoint.time());
        Ok(Self { moment: Moment { checkpoint: Some(name.into()), time }, snapshot })
    }
}

pub(super) struct Step {
    pub game: Game,
    pub terrain: Layers,
    pub entities: Layers,
}

impl Step {
    pub fn new(states: [State; 2], dimension: &Dimension) -> Self {
        let terrain = states.each_ref().map(|state| dimension.terrain_in(&state.snapshot));
        let entities = [0, 1].map(|side| {
            let folder = terrain[side].as_ref()?.name().strip_suffix("region")?;
            states[side].snapshot.find_layer(&format!("{folder}entities"))
        });
        Self {
            game: Game::of_layer(dimension.terrain()),
            entities: Layers { states: states.clone(), sides: entities },
            terrain: Layers { states, sides: terrain },
        }
    }

    pub fn moments(&self) -> [Moment; 2] {
        self.terrain.states.each_ref().map(|state| state.moment.clone())
    }

    pub fn snapshots(&self) -> [&Snapshot; 2] {
        self.terrain.states.each_ref().map(|state| &state.snapshot)
    }

    /// Where an entity may be that has gone through a portal.
    pub fn other_dimensions(&self) -> Vec<Layers> {
        let own = [&self.terrain, &self.entities].map(|it| it.sides[1].as_ref().map(Layer::name));
        let all = self.terrain.states[1].snapshot.layers();
        let has_own_layer = self.entities.sides.iter().any(Option::is_some);
        let kind = if has_own_layer { "entities" } else { "region" };
        let names = all.iter().map(Layer::name).filter(|name| !own.contains(&Some(name)));
        let fitting = names.filter(|name| name.rsplit('/').next() == Some(kind));
        fitting.map(|name| Layers::new(&self.terrain.states, name)).collect()
    }

    /// The chunks that a box of blocks touches.
    pub fn chunks_of(&self, blocks: Bounds) -> Bounds {
        if blocks == Bounds::ALL {
            return blocks;
        }
        Bounds::new(self.chunk_of(blocks.min()), self.chunk_of(blocks.max()))
    }

    pub fn chunk_of(&self, [x, y, z]: Position) -> Position {
        [x >> 4, if self.game == Game::Luanti { y >> 4 } else { 0 }, z >> 4]
    }
}

/// Why one side of a chunk cannot be compared.
pub(super) enum Failure {
    Unreadable { side: usize, cause: String },
    Database(crate::Error),
}

impl Failure {
    pub fn on(side: usize) -> impl Fn(Unreadable) -> Self {
        move |cause| Self::Unreadable { side, cause: cause.to_string() }
    }
}

/// Applies a reader to the earlier side and to the later.
pub(super) fn on_both<T, R>(
    [before, after]: [T; 2],
    read: impl Fn(T) -> Result<R, Unreadable>,
) -> Result<[R; 2], Failure> {
    Ok([read(before).map_err(Failure::on(0))?, read(after).map_err(Failure::on(1))?])
}

/// One layer, before and after.
pub(super) struct Layers {
    states: [State; 2],
    sides: [Option<Layer>; 2],
}

impl Layers {
    fn new(states: &[State; 2], name: &str) -> Self {
        Self {
            sides: states.each_ref().map(|state| state.snapshot.find_layer(name)),
            states: states.clone(),
        }
    }

    pub fn differing(&self, bounds: Bounds) -> Result<Vec<(Position, ChangeKind)>> {
        let name = match &self.sides {
            [Some(old), Some(new)] if old.name() != new.name() => {
                return Self::moved(old, new, bounds);
            }
            [_, Some(layer)] | [Some(layer), _] => layer.name(),
            [None, None] => return Ok(Vec::new()),
        };
        let selection = Selection::area(bounds).in_layers([name]);
        let mut differing = Vec::new();
        for change in self.states[0].snapshot.diff(&self.states[1].snapshot, &selection)? {
            let change = change?;
            differing.extend(change.address().position().map(|at| (at, change.kind())));
        }
        Ok(differing)
    }

    /// Any chunk may differ between layers of two names.
    fn moved(old: &Layer, new: &Layer, bounds: Bounds) -> Result<Vec<(Position, ChangeKind)>> {
        let positions = |layer: &Layer| -> Result<BTreeSet<_>> {
            layer.iter_box(bounds).map(|entry| Ok(entry?.position())).collect()
        };
        let (old, new) = (positions(old)?, positions(new)?);
        let kind = |at| match (old.contains(at), new.contains(at)) {
            (true, true) => ChangeKind::Modified,
            (true, false) => ChangeKind::Removed,
            (false, _) => ChangeKind::Added,
        };
        Ok(old.union(&new).map(|at| (*at, kind(at))).collect())
    }

    /// The earlier is mostly stored as a difference from the later, so that is read first, and
    /// into the cache.
    pub fn read(&self, position: Position) -> Result<[Option<Vec<u8>>; 2], Failure> {
        let read = |side: usize| {
            let (Some(layer), mut payload) = (&self.sides[side], Vec::new()) else {
                return Ok(None);
            };
            let read = match side {
                0 => layer.read_into(position, &mut payload).map(|stamp| stamp.map(|_| payload)),
                _ => layer.read_with(position, <[u8]>::to_vec),
            };
            match read {
                Ok(payload) => Ok(payload),
                Err(error) if error.kind() == ErrorKind::Damaged => {
                    Err(Failure::Unreadable { side, cause: "it is damaged in the database".into() })
                }
                Err(error) => Err(Failure::Database(error)),
            }
        };
        let later = read(1)?;
        Ok([read(0)?, later])
    }

    /// Only an error of the database ends the work.
    pub fn unreadable(&self, position: Position, failure: Failure) -> Result<UnreadableChunk> {
        match failure {
            Failure::Database(error) => Err(error),
            Failure::Unreadable { side, cause } => Ok(UnreadableChunk {
                layer: self.sides[side].as_ref().map_or("", Layer::name).into(),
                position,
                checkpoint: self.states[side].moment.checkpoint.clone(),
                cause,
            }),
        }
    }
}
