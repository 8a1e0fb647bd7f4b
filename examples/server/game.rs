//! The game's own data and rules. Nothing here knows how it is saved.
//!
//! Items move between players, chests and carts, and are never made or used up.

use regionstore::Position;
use regionstore::stream::Streamer;
use regionstore::typed::TypedSource;
use serde::{Deserialize, Serialize};

pub type Chunks<T> = Streamer<TypedSource<T>>;

const STONE: u8 = 1;
const LAVA: u8 = 2;

#[derive(Clone, Serialize, Deserialize)]
pub struct Terrain {
    pub blocks: Vec<u8>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum Entity {
    Chest { items: u32 },
    Cart { items: u32 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Player {
    pub position: Position,
    pub view_radius: u32,
    pub items: u32,
}

/// What a player can do in a tick.
#[derive(Clone, Copy)]
pub enum Action {
    Walk {
        x: i32,
        z: i32,
    },
    /// Puts up to this many items into the chest.
    Store(u32),
    /// Empties the chest and the carts.
    Loot,
    /// Sends what is in the chest to the next chunk.
    SendCart,
    PourLava,
}

impl Terrain {
    pub fn generate(_: Position) -> Self {
        Self { blocks: vec![STONE; 256] }
    }

    pub fn lava(&self) -> usize {
        self.blocks.iter().filter(|&&block| block == LAVA).count()
    }
}

impl Entity {
    /// Every chunk has one chest, which comes first.
    pub fn generate(_: Position) -> Vec<Self> {
        vec![Self::Chest { items: 0 }]
    }

    pub fn items(&self) -> u32 {
        let (Self::Chest { items } | Self::Cart { items }) = self;
        *items
    }
}

/// An action in a chunk that has not been loaded yet does nothing.
pub fn act(
    player: &mut Player,
    action: Action,
    terrain: &mut Chunks<Terrain>,
    entities: &mut Chunks<Vec<Entity>>,
) -> Option<()> {
    let [x, y, z] = player.position;
    match action {
        Action::Walk { x: dx, z: dz } => player.position = [x + dx, y, z + dz],
        Action::Store(most) => {
            let (chest, count) = (chest(entities, player.position)?, most.min(player.items));
            player.items -= count;
            *chest += count;
        }
        Action::Loot => {
            let here = entities.get_mut(player.position)?;
            player.items += here.iter().map(Entity::items).sum::<u32>();
            *here = Entity::generate(player.position);
        }
        Action::SendCart => {
            let next = [x + 1, y, z];
            entities.get(next)?;
            let items = std::mem::take(chest(entities, player.position)?);
            entities.get_mut(next)?.push(Entity::Cart { items });
        }
        Action::PourLava => {
            let blocks = &mut terrain.get_mut(player.position)?.blocks;
            *blocks.iter_mut().find(|block| **block == STONE)? = LAVA;
        }
    }
    Some(())
}

fn chest(entities: &mut Chunks<Vec<Entity>>, position: Position) -> Option<&mut u32> {
    match entities.get_mut(position)?.first_mut()? {
        Entity::Chest { items } => Some(items),
        Entity::Cart { .. } => None,
    }
}
