//! The land of a Minecraft or Luanti world, as one sees it from above.
//!
//! A `Tile` lists the columns of chunks in a square, a `Surveyor` finds what shows in each, and the
//! `Atlas` remembers that, scales it and has it lit. A whole picture is made of tiles too.

mod atlas;
mod colours;
mod descent;
mod likeness;
mod memory;
mod relief;
mod sample;
mod surveyor;
mod tile;

use std::time::Duration;

use parking_lot::Mutex;

pub use self::atlas::{Atlas, DrawnTile};
pub use self::colours::BlockColours;
pub use self::descent::Top;
pub use self::tile::Tile;
use super::canvas::{Backdrop, Canvas};
use super::colours::{EMPTY, Palette};
use super::{MapOptions, Picture};
use crate::interop::mirror::inhabited_time;
use crate::worlds::contents::{Game, Terrain};
use crate::{Bounds, Error, ErrorKind, Layer, Result};

/// So many chunks are tried before a layer counts as no game's.
const CHUNKS_TO_TRY: usize = 16;
const MAX_NAMED_FAULTS: usize = 1000;

/// Whether `layer` has the terrain of a Minecraft or Luanti world, which
/// [`Colouring::Terrain`](super::Colouring::Terrain) needs. This reads a few of its chunks.
pub fn has_terrain(layer: &Layer) -> bool {
    game_by_content(layer).is_some()
}

/// Whether z grows upwards on a map of this layer's terrain, as it does towards Luanti's north.
pub fn z_grows_upwards(layer: &Layer) -> bool {
    game_of(layer).is_ok_and(|game| game == Game::Luanti)
}

fn game_by_content(layer: &Layer) -> Option<Game> {
    layer.iter().take(CHUNKS_TO_TRY).find_map(|entry| {
        let entry = entry.ok()?;
        let chunk = entry.read().ok()?;
        if inhabited_time(&chunk).is_some() {
            return Some(Game::Minecraft);
        }
        [Game::Minecraft, Game::Luanti].into_iter().find(|&game| {
            let terrain = Terrain::read(game, entry.position(), &chunk);
            terrain.is_ok_and(|it| it.sections.first().is_some_and(|it| it.blocks().is_ok()))
        })
    })
}

/// By its name, or if it was imported under another, by its content.
fn game_of(layer: &Layer) -> Result<Game> {
    let by_name = match layer.name().rsplit('/').next() {
        Some("region") => Some(Game::Minecraft),
        Some("map") => Some(Game::Luanti),
        _ => None,
    };
    by_name.or_else(|| game_by_content(layer)).ok_or_else(|| {
        let cause = format!("the layer {:?} has no terrain of Minecraft or Luanti", layer.name());
        Error::new(ErrorKind::InvalidUse, cause)
    })
}

/// A picture of the land in `bounds`, whose cells are free for what is drawn over it.
pub(super) fn draw(layer: &Layer, bounds: Bounds, options: &MapOptions) -> Result<Picture> {
    let game = game_of(layer)?;
    let canvas = Canvas::for_land(bounds, options, game == Game::Luanti);
    let (level, [width, height]) = canvas.land_scale();
    let side = Tile::PIXELS as usize;
    let pixels = vec![EMPTY; width * height];
    let shared = Mutex::new((Picture::new(canvas, options), pixels));

    let rows = 0..height.div_ceil(side);
    let tiles: Vec<_> = rows.flat_map(|z| (0..width.div_ceil(side)).map(move |x| [x, z])).collect();
    let atlas = Atlas::forgetful(options.colours.clone());
    options.progress.start(layer.count().unwrap_or(0));
    let drawn = layer.threads().map(&tiles, |&[x, z]| {
        let corner = [(x, 0), (z, 2)]
            .map(|(tiles, axis)| i64::from(bounds.min()[axis]) + tiles as i64 * tile::span(level));
        let tile = Tile::plan(layer, game, level, corner, bounds)?;
        let drawn = match tile.columns.is_empty() {
            true => None,
            false => {
                Some(atlas.draw_until_cancelled(layer, &tile, Duration::MAX, &options.progress)?)
            }
        };
        let (picture, pixels) = &mut *shared.lock();
        picture.chunks += tile.chunks;
        picture.damaged += tile.gaps;
        let Some(mut drawn) = drawn else { return Ok(()) };
        if game == Game::Luanti {
            drawn.pixels.as_chunks_mut::<{ Tile::PIXELS as usize }>().0.reverse();
        }
        for (row, sources) in pixels.chunks_mut(width).skip(z * side).zip(drawn.pixels.chunks(side))
        {
            let pairs = row[x * side..].iter_mut().zip(sources);
            pairs
                .filter(|(_, source)| source[3] > 0)
                .for_each(|(it, &[r, g, b, _])| *it = [r, g, b]);
        }
        picture.damaged += drawn.faults.len() as u64;
        let room = MAX_NAMED_FAULTS.saturating_sub(picture.unreadable.len());
        picture.unreadable.extend(drawn.faults.into_iter().take(room));
        options.progress.advance(tile.chunks)
    });
    drawn.into_iter().collect::<Result<()>>()?;
    let (mut picture, pixels) = shared.into_inner();
    picture.unreadable.sort_unstable();
    picture.palette = Palette::Land;
    picture.canvas.backdrop = Some(Backdrop { width, pixels });
    Ok(picture)
}
