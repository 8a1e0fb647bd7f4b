//! Looks down through chunks for the first block that shows.

use std::collections::HashMap;

use super::colours::{BlockColours, Look};
use super::sample::{Kind, Sample};
use crate::Position;
use crate::worlds::contents::{Game, SIDE, StoredBlock, Terrain, Unreadable};
use crate::worlds::map::colours::{Rgb, mix};

const CELLS: usize = SIDE * SIDE;
/// Through more water than this, nothing shows.
const MAX_DEPTH: i32 = 32;
/// What any water leans towards where it is shallow, and where it is deep.
const SHALLOWS: Rgb = [50, 170, 230];
const DEPTHS: Rgb = [8, 20, 60];
/// The Nether has a sheet of bedrock at this height.
const ROOF: i32 = 127;

/// What one sees of a column from above, in rows of growing z.
pub(super) type Surface = [Sample; CELLS];

/// What the map shows at one x and z.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Top {
    /// Nothing is there, or nothing yet.
    Void,
    /// The highest block that shows, or in the Nether the highest below the roof.
    Block {
        /// As the game calls it, or its number before Minecraft 1.13.
        name: String,
        /// Its height.
        y: i32,
    },
    /// The chunk cannot be read, for this reason.
    Unreadable(String),
}

/// Spares guessing at the same name for each chunk.
pub(super) struct Looks<'a> {
    colours: &'a BlockColours,
    known: HashMap<String, Look>,
}

impl<'a> Looks<'a> {
    const MAX_KNOWN: usize = 4096;

    pub fn new(colours: &'a BlockColours) -> Self {
        Self { colours, known: HashMap::new() }
    }

    fn of(&mut self, block: &StoredBlock) -> Look {
        if let Some(&look) = self.known.get(&*block.name) {
            return look;
        }
        let look = self.colours.look(block);
        // The look of a numbered block depends on more than its name.
        if block.number().is_none() && self.known.len() < Self::MAX_KNOWN {
            self.known.insert(block.name.to_string(), look);
        }
        look
    }
}

/// How far the eye has come in one of a column's cells.
#[derive(Clone, Copy)]
enum Sight {
    /// In the rock under a roof, which hides nothing.
    Roof,
    Air,
    Water {
        surface: i32,
        colour: Rgb,
    },
}

pub(super) struct Descent {
    /// The cells that have not met the ground.
    open: Vec<(usize, Sight)>,
    surface: Surface,
    /// The cell whose top block is asked for.
    watched: Option<usize>,
    pub top: Top,
}

impl Descent {
    pub fn new(watched: Option<usize>) -> Self {
        let open = (0..CELLS).map(|cell| (cell, Sight::Air)).collect();
        Self { open, surface: [Sample::default(); CELLS], watched, top: Top::Void }
    }

    /// Goes down through a chunk, and says whether it has anything that shows.
    pub fn through(
        &mut self,
        game: Game,
        position: Position,
        payload: &[u8],
        known: &mut Looks,
    ) -> Result<bool, Unreadable> {
        let terrain = Terrain::read(game, position, payload)?;
        let mut sections = &terrain.sections[..];
        if let Some(roof) = find_roof(&terrain)? {
            sections = &sections[..=roof];
            self.open.iter_mut().for_each(|(_, sight)| *sight = Sight::Roof);
        }
        let mut shows = false;
        for section in sections.iter().rev() {
            if self.open.is_empty() {
                break;
            }
            let blocks = section.blocks()?;
            let looks: Vec<_> = blocks.palette.iter().map(|block| known.of(block)).collect();
            if !self.is_in_roof() && looks.iter().all(|look| matches!(look, Look::Hidden)) {
                continue;
            }
            shows = true;
            let floor = section.y.saturating_mul(SIDE as i32);
            // Biomes come in cubes of 4, and finding one costs more than all else in a cell.
            let mut tints = [[None; 4]; 64];
            'cells: for (cell, mut sight) in std::mem::take(&mut self.open) {
                let (x, z) = (cell % SIDE, cell / SIDE);
                for level in (0..SIDE).rev() {
                    let index = blocks.index([x, level, z])?;
                    let y = floor.saturating_add(level as i32);
                    let (paint, is_water) = match (looks[index], sight) {
                        (Look::Hidden, Sight::Roof) => {
                            sight = Sight::Air;
                            continue;
                        }
                        (Look::Hidden, _) => continue,
                        (Look::Water(_), Sight::Water { surface, .. })
                            if surface.saturating_sub(y) < MAX_DEPTH =>
                        {
                            continue;
                        }
                        (Look::Water(paint), _) => (paint, true),
                        (Look::Solid(paint), _) => (paint, false),
                    };
                    // Solid rock from the roof to the floor shows as what lies halfway.
                    if matches!(sight, Sight::Roof) && y != ROOF / 2 {
                        continue;
                    }
                    if self.watched == Some(cell) && !matches!(sight, Sight::Water { .. }) {
                        self.top = Top::Block { name: blocks.palette[index].name.to_string(), y };
                    }
                    let tint = &mut tints[level / 4 * 16 + z / 4 * 4 + x / 4][index % 4];
                    let colour = match *tint {
                        Some((block, colour)) if block == index => colour,
                        _ => paint.at(y & !3, || terrain.biome([x as i32, y, z as i32])),
                    };
                    *tint = Some((index, colour));
                    self.surface[cell] = seen(sight, colour, y);
                    match sight {
                        Sight::Roof => {}
                        Sight::Air if is_water => sight = Sight::Water { surface: y, colour },
                        _ => continue 'cells,
                    }
                }
                self.open.push((cell, sight));
            }
        }
        Ok(shows)
    }

    pub fn is_over(&self) -> bool {
        self.open.is_empty()
    }

    fn is_in_roof(&self) -> bool {
        self.open.iter().any(|(_, sight)| matches!(sight, Sight::Roof))
    }

    pub fn finish(mut self) -> Surface {
        for (cell, sight) in self.open {
            if let Sight::Water { surface, colour } = sight {
                self.surface[cell] = seen(sight, colour, surface.saturating_sub(MAX_DEPTH));
            }
        }
        self.surface
    }
}

/// A block of `colour` at height `y`, after what the eye has passed through.
fn seen(sight: Sight, colour: Rgb, y: i32) -> Sample {
    let (colour, kind) = match sight {
        Sight::Air => (colour, Kind::Land),
        Sight::Roof => (mix(colour, [0; 3], 0.5), Kind::Land),
        Sight::Water { surface, colour: water } => {
            let depth = f64::from(surface.saturating_sub(y).min(MAX_DEPTH));
            let water = mix(water, SHALLOWS, 0.6 / (1.0 + depth / 4.0));
            let murky = mix(colour, water, (0.5 + depth / 20.0).min(1.0));
            (mix(murky, DEPTHS, depth / 70.0), Kind::Water)
        }
    };
    Sample { colour, kind, height: y as f32 }
}

/// The index of the section that ends in a roof. It goes by the blocks, since mods and servers give
/// such a dimension any name. Players break a few holes into it.
fn find_roof(terrain: &Terrain) -> Result<Option<usize>, Unreadable> {
    let Some(index) = terrain.sections.iter().position(|it| it.y == ROOF / SIDE as i32) else {
        return Ok(None);
    };
    let blocks = terrain.sections[index].blocks()?;
    let is_bedrock =
        |index: usize| matches!(&*blocks.palette[index].name, "minecraft:bedrock" | "7");
    if !(0..blocks.palette.len()).any(is_bedrock) {
        return Ok(None);
    }
    let mut bedrock = 0;
    for cell in 0..CELLS {
        bedrock += usize::from(is_bedrock(blocks.index([cell % SIDE, SIDE - 1, cell / SIDE])?));
    }
    Ok((bedrock > CELLS / 2).then_some(index))
}
