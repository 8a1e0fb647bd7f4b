//! What a chunk of Minecraft or Luanti holds: blocks, what is in them, and entities.
//!
//! Reading borrows from the payload and unpacks only what is asked for. Names are never looked up,
//! so a mod's blocks work like the game's. Time and memory follow the payload's length, and whatever
//! is broken gives [`Unreadable`].

mod block;
mod entity;
mod item;
pub(crate) mod luanti;
pub(crate) mod minecraft;
mod section;
pub(crate) mod splice;

use std::borrow::Cow;

pub use self::block::Block;
pub(crate) use self::block::StoredBlock;
pub(crate) use self::entity::Entity;
pub use self::item::Item;
pub(crate) use self::section::{CELLS, Grid, SIDE, Section, cell_at, place_of};
use crate::{Bounds, Position};

/// Of a block's name and state. Each change is told with a copy of them.
const MAX_BLOCK_LEN: usize = 2048;

/// Why a chunk cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unreadable(pub &'static str);

pub(crate) type Result<T, E = Unreadable> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Game {
    Minecraft,
    Luanti,
}

impl Game {
    /// By the name of one of a dimension's layers.
    pub fn of_layer(name: &str) -> Self {
        if name.rsplit('/').next() == Some("map") { Self::Luanti } else { Self::Minecraft }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Biome<'a> {
    Named(Cow<'a, str>),
    /// Before Minecraft 1.18.
    Numbered(u32),
}

/// What a block holds beyond its name and state.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct BlockEntity {
    pub position: Position,
    pub items: Vec<Item>,
    /// The lines of a sign, front and back.
    pub text: Vec<String>,
    /// Whether the game will fill it when it is first opened.
    pub has_loot: bool,
}

/// A chunk of a dimension's terrain.
pub(crate) struct Terrain<'a> {
    /// Whether the game has finished generating it.
    pub is_generated: bool,
    /// Minecraft's `DataVersion`, which is 0 before 1.9, or the version of Luanti's format.
    pub version: i32,
    /// Those that have blocks, from the lowest up. All else is air.
    pub sections: Vec<Section<'a>>,
    /// Its block at y = 0 in Minecraft, and its lowest in Luanti.
    pub origin: Position,
    rest: Rest<'a>,
}

enum Rest<'a> {
    Minecraft(minecraft::Fields<'a>),
    Luanti(luanti::Attached<'a>),
}

impl<'a> Terrain<'a> {
    pub fn read(game: Game, chunk: Position, payload: &'a [u8]) -> Result<Self> {
        let origin = origin_of(chunk)?;
        Ok(match game {
            Game::Minecraft => {
                let fields = minecraft::Fields::of(payload)?;
                Self {
                    is_generated: fields.is_generated(),
                    version: fields.version,
                    sections: fields.sections()?,
                    origin,
                    rest: Rest::Minecraft(fields),
                }
            }
            Game::Luanti => {
                let block = luanti::MapBlock::read(payload)?;
                Self {
                    is_generated: block.is_generated(),
                    version: block.version.into(),
                    sections: vec![Section::of_nodes(chunk[1], block.nodes)],
                    origin,
                    rest: Rest::Luanti(block.attached),
                }
            }
        })
    }

    /// The box of its sections.
    pub fn bounds(&self) -> Bounds {
        let ([x, y, z], sections) = (self.origin, &self.sections);
        let [low, high] =
            [sections.first(), sections.last()].map(|it| it.map_or(y, |it| it.y * 16));
        Bounds::new([x, low, z], [x + 15, high + 15, z + 15])
    }

    /// Whether it is of Minecraft, and has not got the depths that 1.18 adds below 0.
    pub fn is_shallow(&self) -> bool {
        matches!(&self.rest, Rest::Minecraft(fields) if fields.is_shallow())
    }

    /// A section's blocks, which are air if it is not stored.
    pub fn grid(&self, y: i32) -> Result<Grid<'_>> {
        match self.section(y) {
            Some(section) => section.blocks()?.unpack(),
            None => Ok(Grid::air(self.version < minecraft::NAMED_BLOCKS)),
        }
    }

    pub fn section(&self, y: i32) -> Option<&Section<'a>> {
        self.sections.get(self.sections.binary_search_by_key(&y, |it| it.y).ok()?)
    }

    /// `x` and `z` count within the chunk, and `y` is the world's. Luanti stores no biomes.
    pub fn biome(&self, [x, y, z]: Position) -> Option<Biome<'a>> {
        let Rest::Minecraft(fields) = &self.rest else { return None };
        fields.biome(self.section(y >> 4), [x & 15, y, z & 15])
    }

    pub fn block_entities(&self) -> Result<Vec<BlockEntity>> {
        match &self.rest {
            Rest::Minecraft(fields) => Ok(fields.block_entities(self.origin)),
            Rest::Luanti(attached) => attached.block_entities(self.origin),
        }
    }

    /// From 1.17 on, Minecraft keeps them in a layer of their own: see [`entities_in`].
    pub fn entities(&self) -> Result<Vec<Entity>> {
        match &self.rest {
            Rest::Minecraft(fields) => Ok(fields.entities()),
            Rest::Luanti(attached) => attached.entities(),
        }
    }
}

/// The entities of a chunk of terrain, or of Minecraft's layer `entities`.
pub(crate) fn entities_in(game: Game, payload: &[u8]) -> Result<Vec<Entity>> {
    match game {
        Game::Minecraft => Ok(minecraft::Fields::of(payload)?.entities()),
        Game::Luanti => luanti::MapBlock::read(payload)?.attached.entities(),
    }
}

pub(crate) fn is_generated(game: Game, payload: &[u8]) -> bool {
    Terrain::read(game, [0; 3], payload).is_ok_and(|terrain| terrain.is_generated)
}

/// A quick test for a chunk that was only saved again. It may miss some.
pub(crate) fn hold_the_same(game: Game, before: &[u8], after: &[u8]) -> bool {
    match game {
        _ if before == after => true,
        Game::Minecraft => {
            minecraft::Fields::of(before).is_ok_and(|it| Ok(it) == minecraft::Fields::of(after))
        }
        Game::Luanti => false,
    }
}

/// A chunk's lowest block. Room is left to add to it.
pub(crate) fn origin_of(chunk: Position) -> Result<Position> {
    match chunk.iter().all(|axis| axis.unsigned_abs() < 1 << 26) {
        true => Ok(chunk.map(|axis| axis * SIDE as i32)),
        false => Err(Unreadable("it lies beyond the edge of any world")),
    }
}
