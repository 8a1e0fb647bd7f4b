//! Draws tiles, and reads each version of a column only once for all of them.

use std::time::{Duration, Instant};
use std::{array, fmt, io};

use parking_lot::Mutex;

use super::colours::BlockColours;
use super::descent::{Surface, Top};
use super::memory::{Memory, Recalled};
use super::relief::shade;
use super::sample::{Kind, Sample, mean};
use super::surveyor::{Fault, Surveyor};
use super::tile::{Column, Tile, column_pixels, grid_side};
use crate::worlds::contents::{Game, SIDE};
use crate::{Bounds, Layer, Progress, Result};

/// A column is also kept this many pixels wide, which is enough for all but the two nearest levels.
const SMALL_SIDE: usize = 4;
/// About 55 and 85 MB. Either holds the tiles that several threads draw at once.
const MAX_LARGE: usize = 26_000;
const MAX_SMALL: usize = 380_000;

/// Draws a game's land in [tiles](Tile), for a map that pans, zooms and moves through time.
///
/// It remembers the columns that it has read, in at most 150 MB, so a tile of another moment costs
/// only the chunks that differ. Use one for each database. North is up: z grows downwards in
/// Minecraft, and upwards in Luanti.
///
/// ```no_run
/// use regionstore::map::{Atlas, BlockColours, Tile};
/// use std::time::Duration;
///
/// let layer = regionstore::Database::open_read_only("world.db")?.snapshot().layer("region")?;
/// let atlas = Atlas::new(BlockColours::new());
/// let drawn = atlas.draw(&layer, &Tile::at(&layer, 0, [0, -1])?, Duration::MAX)?;
/// drawn.write_png(std::fs::File::create("tile.png")?)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Atlas {
    colours: BlockColours,
    large: Mutex<Memory<{ SIDE * SIDE }>>,
    small: Mutex<Memory<{ SMALL_SIDE * SMALL_SIDE }>>,
}

/// The pixels of a tile.
#[non_exhaustive]
pub struct DrawnTile {
    /// How many columns there was no time to read. Each shows as it was at another moment, or in
    /// the colour of one near it. Drawing the tile again goes on with them.
    pub missing: usize,
    pub(super) pixels: Vec<[u8; 4]>,
    /// Those among the chunks that this drawing has read.
    pub(super) faults: Vec<Fault>,
}

impl Atlas {
    /// One that has read nothing yet.
    pub fn new(colours: BlockColours) -> Self {
        Self { colours, large: Memory::new(MAX_LARGE).into(), small: Memory::new(MAX_SMALL).into() }
    }

    /// For drawing each tile once.
    pub(super) fn forgetful(colours: BlockColours) -> Self {
        Self { colours, large: Memory::new(0).into(), small: Memory::new(0).into() }
    }

    /// Its colours.
    pub fn colours(&self) -> &BlockColours {
        &self.colours
    }

    /// Draws `tile` from the layer that it was made of, and stops reading chunks after `patience`.
    ///
    /// # Errors
    /// If a read fails. A chunk that is damaged or makes no sense is drawn in red stripes instead.
    pub fn draw(&self, layer: &Layer, tile: &Tile, patience: Duration) -> Result<DrawnTile> {
        self.draw_until_cancelled(layer, tile, patience, &Progress::new())
    }

    pub(super) fn draw_until_cancelled(
        &self,
        layer: &Layer,
        tile: &Tile,
        patience: Duration,
        progress: &Progress,
    ) -> Result<DrawnTile> {
        let mut sheet = Sheet::new(tile);
        let unread = match column_pixels(tile.level) > SMALL_SIDE {
            true => sheet.recall(&mut self.large.lock(), &tile.columns),
            false => sheet.recall(&mut self.small.lock(), &tile.columns),
        };
        let mut surveyor = Surveyor::new(layer, tile.game, &self.colours);
        let (start, mut faults, mut rest) = (Instant::now(), Vec::new(), &unread[..]);
        while let [(column, _), later @ ..] = rest {
            progress.advance(0)?;
            let surface = surveyor.surface(column.bounds)?.unwrap_or_else(|fault| {
                faults.extend((!column.cell.contains(&0)).then_some(fault));
                [Sample::UNREADABLE; _]
            });
            self.keep_and_put(column, surface, &mut sheet);
            rest = later;
            if start.elapsed() >= patience {
                break;
            }
        }
        rest.iter().filter(|(_, is_blank)| *is_blank).for_each(|(column, _)| sheet.guess(column));
        let pixels = shade(&sheet.samples, sheet.pixels, tile.level);
        Ok(DrawnTile { missing: rest.len(), pixels, faults })
    }

    fn keep_and_put(&self, column: &Column, mut surface: Surface, sheet: &mut Sheet) {
        if sheet.is_flipped {
            surface.as_chunks_mut::<SIDE>().0.reverse();
        }
        let small = array::from_fn(|index| {
            mean(&surface, SIDE / SMALL_SIDE, [index % SMALL_SIDE, index / SMALL_SIDE])
        });
        self.small.lock().keep(column, small);
        if sheet.pixels > SMALL_SIDE {
            self.large.lock().keep(column, surface);
            sheet.put(column, &surface);
        } else {
            sheet.put(column, &small);
        }
    }

    /// What shows at a block's `x` and `z`.
    ///
    /// # Errors
    /// If a read fails, or the layer has no game's terrain.
    pub fn top(&self, layer: &Layer, [x, z]: [i32; 2]) -> Result<Top> {
        let column = Bounds::new([x >> 4, i32::MIN, z >> 4], [x >> 4, i32::MAX, z >> 4]);
        let cell = [x, z].map(|block| (block & 15) as usize);
        Surveyor::new(layer, super::game_of(layer)?, &self.colours).top(column, cell)
    }
}

/// The samples of a tile, with a row and a column of its neighbours' chunks before its own.
struct Sheet {
    samples: Vec<Sample>,
    width: usize,
    /// Along the side of a column.
    pixels: usize,
    is_flipped: bool,
}

impl Sheet {
    fn new(tile: &Tile) -> Self {
        let pixels = column_pixels(tile.level);
        let (width, is_flipped) = (grid_side(tile.level) * pixels, tile.game == Game::Luanti);
        Self { samples: vec![Sample::default(); width * width], width, pixels, is_flipped }
    }

    /// Puts in what is remembered. Gives the columns to read, and whether each is still blank.
    fn recall<'a, const N: usize>(
        &mut self,
        memory: &mut Memory<N>,
        columns: &'a [Column],
    ) -> Vec<(&'a Column, bool)> {
        let mut unread = Vec::new();
        for column in columns {
            match memory.recall(column) {
                Recalled::Exact(samples) => self.put(column, samples),
                Recalled::Similar(samples) => {
                    self.put(column, samples);
                    unread.push((column, false));
                }
                Recalled::Nothing => unread.push((column, true)),
            }
        }
        unread.sort_by_key(|(_, is_blank)| !is_blank);
        unread
    }

    fn start_of(&self, cell: [u16; 2]) -> usize {
        (usize::from(cell[1]) * self.width + usize::from(cell[0])) * self.pixels
    }

    fn fill(&mut self, column: &Column, sample_at: impl Fn([usize; 2]) -> Sample) {
        let start = self.start_of(column.cell);
        for row in 0..self.pixels {
            let targets = &mut self.samples[start + row * self.width..][..self.pixels];
            targets.iter_mut().enumerate().for_each(|(x, target)| *target = sample_at([x, row]));
        }
    }

    fn put(&mut self, column: &Column, samples: &[Sample]) {
        let side = samples.len().isqrt() / self.pixels;
        self.fill(column, |at| mean(samples, side, at));
    }

    /// Takes the colour of the nearest column among those that come before it in a tile's order.
    fn guess(&mut self, column: &Column) {
        let near = (1..=8).map(|bits| column.cell.map(|along| along >> bits << bits));
        let mut samples = near.map(|cell| self.samples[self.start_of(cell)]);
        let known = samples.find(|it| !matches!(it.kind, Kind::Void | Kind::Unreadable));
        let colour = known.map_or([52, 60, 62], |it| it.colour);
        self.fill(column, |_| Sample { colour, kind: Kind::Rough, height: 0.0 });
    }
}

impl DrawnTile {
    /// Encodes it as a PNG that is transparent where there is no land.
    ///
    /// # Errors
    /// Only if `out` fails.
    pub fn write_png(&self, out: impl io::Write) -> io::Result<()> {
        let mut encoder = png::Encoder::new(out, Tile::PIXELS, Tile::PIXELS);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fastest);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }
}

impl fmt::Debug for Atlas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Atlas").finish_non_exhaustive()
    }
}

impl fmt::Debug for DrawnTile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DrawnTile").field("missing", &self.missing).finish_non_exhaustive()
    }
}
