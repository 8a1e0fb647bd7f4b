//! A picture of a layer from above: x to the right, z downwards. With the feature `land`, also a
//! game's terrain, which has north at the top.

mod canvas;
mod changes;
mod colours;
#[cfg(feature = "land")]
mod deeds;
mod frame;
mod picture;
#[cfg(feature = "land")]
mod terrain;

use self::canvas::Canvas;
pub use self::changes::draw_changes;
use self::colours::Palette;
pub use self::picture::Picture;
#[cfg(feature = "land")]
pub use self::terrain::{Atlas, BlockColours, DrawnTile, Tile, Top, has_terrain, z_grows_upwards};
use crate::{Bounds, Entry, ErrorKind, Layer, Progress, Result};

const DEFAULT_SIDE: u32 = 2048;
/// A picture this large takes 400 MB while it is drawn.
const MAX_SIDE: u32 = 4096;
/// The same for terrain at several pixels a chunk, which takes less for each.
const MAX_LAND_SIDE: u32 = 8192;

/// What the colours of a map stand for. In all of them, red is damage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Colouring {
    /// The bytes on disk of all chunks under a pixel, from blue (few) to yellow (many).
    #[default]
    Size,
    /// The latest time of change under a pixel, from blue (old) to yellow (new).
    Age,
    /// One colour for all that is whole. This decodes every chunk; the others only check it.
    Damage,
    /// The land of a Minecraft or Luanti world, with relief, water and the tints of biomes, and in
    /// the Nether below the roof. North is up, so in Luanti z grows upwards.
    #[cfg(feature = "land")]
    Terrain,
    /// How long players have been near a chunk of Minecraft: grey for under 10 seconds, then blue,
    /// teal and green for under a minute, 10 minutes and an hour, and yellow for longer.
    #[cfg(feature = "land")]
    Inhabited,
}

/// How to [`draw`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MapOptions {
    colouring: Colouring,
    bounds: Option<Bounds>,
    max_side: Option<u32>,
    blocks_per_chunk: Option<u32>,
    progress: Progress,
    #[cfg(feature = "land")]
    colours: BlockColours,
    #[cfg(feature = "land")]
    deeds: Option<deeds::Deeds>,
}

impl MapOptions {
    /// The whole layer by size, in at most 2,048 pixels a side, or 8,192 for terrain.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the colours stand for.
    pub fn colouring(self, colouring: Colouring) -> Self {
        Self { colouring, ..self }
    }

    /// Draws this box, rather than the smallest around the layer's chunks.
    pub fn within(self, bounds: Bounds) -> Self {
        Self { bounds: Some(bounds), ..self }
    }

    /// The most pixels on either side, from 1 to 4,096, or to 8,192 for terrain. A wider world has
    /// several blocks or chunks a pixel.
    pub fn max_side(self, pixels: u32) -> Self {
        Self { max_side: Some(pixels.clamp(1, MAX_LAND_SIDE)), ..self }
    }

    /// The colours of [terrain](Colouring::Terrain), in place of the built-in ones.
    #[cfg(feature = "land")]
    pub fn colours(self, colours: BlockColours) -> Self {
        Self { colours, ..self }
    }

    /// Has [`draw_changes`] show as changed only what lies in the places of `report`. Where leaves
    /// have merely decayed or water has flowed then shows as visited.
    #[cfg(feature = "land")]
    pub fn places(self, report: &crate::changes::Report) -> Self {
        Self { deeds: Some(deeds::Deeds::of(report)), ..self }
    }

    /// Adds axes, a grid of regions (32 by 32 chunks) and a [legend](Picture::with_legend), to the
    /// right of the map and below it. The axes count blocks, of which a chunk has
    /// `blocks_per_chunk` along a side. A picture of under 480 pixels a side has no room for them.
    pub fn framed(self, blocks_per_chunk: u16) -> Self {
        Self { blocks_per_chunk: Some(blocks_per_chunk.into()), ..self }
    }

    /// Counts chunks on `progress`, and stops if it is cancelled.
    pub fn progress(self, progress: &Progress) -> Self {
        Self { progress: progress.clone(), ..self }
    }

    fn frame_scale(&self) -> Option<u32> {
        self.blocks_per_chunk.filter(|_| self.max_side.is_none_or(|it| it >= frame::MIN_SIDE))
    }

    /// The most pixels on either side of the map within its frame.
    fn canvas_side(&self) -> u32 {
        self.within_frame(self.max_side.unwrap_or(DEFAULT_SIDE).min(MAX_SIDE))
    }

    fn within_frame(&self, side: u32) -> u32 {
        side - self.frame_scale().map_or(0, |_| frame::MARGIN)
    }
}

/// Draws `layer` from above. Time follows the number of chunks and memory the picture's size;
/// neither follows the world's extent.
///
/// ```
/// use regionstore::map::{self, Colouring, MapOptions};
///
/// # let db = regionstore::Database::in_memory()?;
/// let picture = map::draw(&db.layer("terrain")?, MapOptions::new().colouring(Colouring::Age))?;
/// let mut png = Vec::new();
/// picture.write_png(&mut png)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If a read fails or the work is cancelled. Damage is drawn and counted instead. Terrain is
/// [`InvalidUse`](ErrorKind::InvalidUse) for a layer that has none.
pub fn draw(layer: &Layer, options: MapOptions) -> Result<Picture> {
    let MapOptions { colouring, bounds, ref progress, .. } = options;
    let bounds = bounds.map_or_else(|| readable_bounds([layer], progress), Ok)?;
    #[cfg(feature = "land")]
    if colouring == Colouring::Terrain {
        return terrain::draw(layer, bounds, &options);
    }
    let mut picture = Picture::new(Canvas::new(bounds, options.canvas_side()), &options);
    progress.start(layer.count().unwrap_or(0));
    for entry in layer.iter_box(bounds) {
        progress.advance(1)?;
        let Some(entry) = unless_damaged(entry)? else {
            picture.damaged += 1;
            continue;
        };
        picture.chunks += 1;
        let fold = if colouring == Colouring::Size { u64::saturating_add } else { u64::max };
        match unless_damaged(measure(&entry, colouring))? {
            Some(value) => picture.canvas.add(entry.position(), value, fold),
            None => picture.mark_damaged(entry.position()),
        }
    }
    picture.range = picture.canvas.range();
    picture.palette = Palette::Scale(picture.range.unwrap_or_default());
    #[cfg(feature = "land")]
    if colouring == Colouring::Inhabited {
        picture.palette = Palette::Stays;
    }
    Ok(picture)
}

fn measure(entry: &Entry, colouring: Colouring) -> Result<u64> {
    match colouring {
        Colouring::Size => entry.meta().map(|meta| meta.stored_size() as u64),
        Colouring::Age => entry.meta().map(|_| entry.stamp().time()),
        Colouring::Damage => entry.read().map(|_| 0),
        #[cfg(feature = "land")]
        Colouring::Terrain | Colouring::Inhabited => {
            let time = crate::interop::mirror::inhabited_time(&entry.read()?);
            Ok(time.unwrap_or_default().as_millis() as u64)
        }
    }
}

/// Like [`Layer::bounds`], but goes on past a damaged index.
fn readable_bounds<'a>(
    layers: impl IntoIterator<Item = &'a Layer>,
    progress: &Progress,
) -> Result<Bounds> {
    let mut bounds: Option<Bounds> = None;
    for entry in layers.into_iter().flat_map(Layer::iter) {
        progress.advance(0)?;
        if let Some(at) = unless_damaged(entry)?.map(|entry| entry.position()) {
            bounds = Some(bounds.unwrap_or(Bounds::new(at, at)).including(at));
        }
    }
    Ok(bounds.unwrap_or(Bounds::new([0; 3], [0; 3])))
}

fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::Damaged => Ok(None),
        result => result.map(Some),
    }
}
