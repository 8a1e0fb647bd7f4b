//! Looks down a column of chunks for the first block that shows.

use std::collections::HashSet;

use super::colours::{BlockColours, Look};
use super::sample::{Kind, Sample};
use crate::worlds::contents::{Game, SIDE, Terrain, Unreadable};
use crate::worlds::map::colours::{Rgb, mix};
use crate::{Bounds, ErrorKind, Layer, Position, Result};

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

/// A chunk that cannot be read, and why.
pub(super) type Fault = (Position, String);

/// Reads columns of one layer.
pub(super) struct Surveyor<'a> {
    layer: &'a Layer,
    game: Game,
    colours: &'a BlockColours,
    /// The chunks known to show nothing. Most of a Luanti column is copies of one block of air.
    blanks: HashSet<u64>,
    buffer: Vec<u8>,
}

impl<'a> Surveyor<'a> {
    pub fn new(layer: &'a Layer, game: Game, colours: &'a BlockColours) -> Self {
        Self { layer, game, colours, blanks: HashSet::new(), buffer: Vec::new() }
    }

    pub fn surface(&mut self, column: Bounds) -> Result<Result<Surface, Fault>> {
        let mut descent = Descent::new(None);
        Ok(self.descend(column, &mut descent)?.map(|()| descent.finish()))
    }

    /// `cell` is x and z within the column.
    pub fn top(&mut self, column: Bounds, [x, z]: [usize; 2]) -> Result<Top> {
        let mut descent = Descent::new(Some(z * SIDE + x));
        let outcome = self.descend(column, &mut descent)?;
        Ok(outcome.map_or_else(|(_, cause)| Top::Unreadable(cause), |()| descent.top))
    }

    fn descend(&mut self, column: Bounds, descent: &mut Descent) -> Result<Result<(), Fault>> {
        let mut position = column.max();
        let outcome = if column.min() == position {
            let read = self.layer.read_into(position, &mut self.buffer);
            read.map(|_| descent.through(self.game, position, &self.buffer, self.colours).map(drop))
        } else {
            self.descend_stack(column, descent, &mut position)
        };
        match outcome {
            Ok(outcome) => Ok(outcome.map_err(|cause| (position, cause.to_string()))),
            Err(error) if error.kind() == ErrorKind::Damaged => {
                Ok(Err((position, error.to_string())))
            }
            Err(error) => Err(error),
        }
    }

    /// Leaves `position` at the last chunk that it has tried.
    fn descend_stack(
        &mut self,
        column: Bounds,
        descent: &mut Descent,
        position: &mut Position,
    ) -> Result<Result<(), Unreadable>> {
        let mut entries = self.layer.iter_box(column).collect::<Result<Vec<_>>>()?;
        entries.sort_unstable_by_key(|entry| entry.position()[1]);
        for entry in entries.iter().rev() {
            if descent.open.is_empty() {
                break;
            }
            if self.blanks.contains(&entry.identity()) {
                continue;
            }
            *position = entry.position();
            match descent.through(self.game, *position, &entry.read()?, self.colours) {
                Ok(true) => {}
                Ok(false) => drop(self.blanks.insert(entry.identity())),
                Err(cause) => return Ok(Err(cause)),
            }
        }
        Ok(Ok(()))
    }
}

/// How far the eye has come in one of a column's cells.
#[derive(Clone, Copy)]
enum Sight {
    /// In the rock under a roof, which hides nothing.
    InRoof,
    InAir,
    InWater {
        surface: i32,
        colour: Rgb,
    },
}

struct Descent {
    /// The cells that have not met the ground.
    open: Vec<(usize, Sight)>,
    surface: Surface,
    /// The cell whose top block is asked for.
    watched: Option<usize>,
    top: Top,
}

impl Descent {
    fn new(watched: Option<usize>) -> Self {
        let open = (0..CELLS).map(|cell| (cell, Sight::InAir)).collect();
        Self { open, surface: [Sample::default(); CELLS], watched, top: Top::Void }
    }

    /// Goes down through a chunk, and says whether it has anything that shows.
    fn through(
        &mut self,
        game: Game,
        position: Position,
        payload: &[u8],
        colours: &BlockColours,
    ) -> Result<bool, Unreadable> {
        let terrain = Terrain::read(game, position, payload)?;
        let mut sections = &terrain.sections[..];
        if let Some(roof) = find_roof(&terrain)? {
            sections = &sections[..=roof];
            self.open.iter_mut().for_each(|(_, sight)| *sight = Sight::InRoof);
        }
        let mut shows = false;
        for section in sections.iter().rev() {
            if self.open.is_empty() {
                break;
            }
            let blocks = section.blocks()?;
            let looks: Vec<_> = blocks.palette.iter().map(|block| colours.look(block)).collect();
            if !self.is_in_roof() && looks.iter().all(|look| matches!(look, Look::Hidden)) {
                continue;
            }
            shows = true;
            let floor = section.y.saturating_mul(SIDE as i32);
            'cells: for (cell, mut sight) in std::mem::take(&mut self.open) {
                let (x, z) = (cell % SIDE, cell / SIDE);
                for level in (0..SIDE).rev() {
                    let index = blocks.index([x, level, z])?;
                    let y = floor.saturating_add(level as i32);
                    let (paint, is_water) = match (looks[index], sight) {
                        (Look::Hidden, Sight::InRoof) => {
                            sight = Sight::InAir;
                            continue;
                        }
                        (Look::Hidden, _) => continue,
                        (Look::Water(_), Sight::InWater { surface, .. })
                            if surface.saturating_sub(y) < MAX_DEPTH =>
                        {
                            continue;
                        }
                        (Look::Water(paint), _) => (paint, true),
                        (Look::Solid(paint), _) => (paint, false),
                    };
                    // Solid rock from the roof to the floor shows as what lies halfway.
                    if matches!(sight, Sight::InRoof) && y != ROOF / 2 {
                        continue;
                    }
                    if self.watched == Some(cell) && !matches!(sight, Sight::InWater { .. }) {
                        self.top = Top::Block { name: blocks.palette[index].name.to_string(), y };
                    }
                    let colour = paint.at(y, || terrain.biome([x as i32, y, z as i32]));
                    self.surface[cell] = seen(sight, colour, y);
                    match sight {
                        Sight::InRoof => {}
                        Sight::InAir if is_water => sight = Sight::InWater { surface: y, colour },
                        _ => continue 'cells,
                    }
                }
                self.open.push((cell, sight));
            }
        }
        Ok(shows)
    }

    fn is_in_roof(&self) -> bool {
        self.open.iter().any(|(_, sight)| matches!(sight, Sight::InRoof))
    }

    fn finish(mut self) -> Surface {
        for (cell, sight) in self.open {
            if let Sight::InWater { surface, colour } = sight {
                self.surface[cell] = seen(sight, colour, surface.saturating_sub(MAX_DEPTH));
            }
        }
        self.surface
    }
}

/// A block of `colour` at height `y`, after what the eye has passed through.
fn seen(sight: Sight, colour: Rgb, y: i32) -> Sample {
    let (colour, kind) = match sight {
        Sight::InAir => (colour, Kind::Land),
        Sight::InRoof => (mix(colour, [0; 3], 0.5), Kind::Land),
        Sight::InWater { surface, colour: water } => {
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
