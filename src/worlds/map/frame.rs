//! Axes, a grid and a legend. They lie to the right of the map and below it, so that the map
//! itself starts at the first pixel whether it has a frame or not.

use std::convert::Infallible;

use embedded_graphics::mono_font::{MonoTextStyle, ascii::FONT_7X13};
use embedded_graphics::pixelcolor::BinaryColor;
use embedded_graphics::prelude::{DrawTarget, Drawable, OriginDimensions, Pixel, Point, Size};
use embedded_graphics::text::{Baseline, Text};

use super::Picture;
use super::colours::{DAMAGED, DIFFERENCES, Palette, Rgb, STAYS, along_scale, mix};

/// Room for the longest coordinate at the right, and for an axis and the legend below.
pub(super) const MARGIN: u32 = 100;
/// The width that the legend needs. A smaller picture gets no frame.
pub(super) const MIN_SIDE: u32 = 480;

const REGION_CHUNKS: i64 = 32;
const MIN_GRID_PIXELS: f64 = 16.0;
const LETTER: [u32; 2] = [FONT_7X13.character_size.width, FONT_7X13.character_size.height];
const LINE_HEIGHT: u32 = 18;
const TICK: u32 = 5;
const BACKGROUND: Rgb = [32, 32, 38];
const INK: Rgb = [225, 225, 225];

#[derive(Clone)]
pub(super) struct Frame {
    pub blocks_per_chunk: u32,
    pub title: String,
    /// What the two ends of the colour scale stand for.
    pub ends: Option<[String; 2]>,
}

pub(super) fn size([width, height]: [u32; 2]) -> [u32; 2] {
    [(width + MARGIN).max(MIN_SIDE), height + MARGIN]
}

impl Frame {
    /// All pixels of the framed picture, row by row.
    pub fn paint(&self, picture: &Picture) -> Vec<u8> {
        let [width, height] = size(picture.canvas.size());
        let mut sheet = Sheet { width, pixels: vec![BACKGROUND; (width * height) as usize] };
        let rows = picture.canvas.rows(picture.palette);
        for (target, row) in sheet.pixels.chunks_mut(width as usize).zip(rows) {
            target.as_flattened_mut()[..row.len()].copy_from_slice(&row);
        }
        let grid_chunks = spacing(picture, REGION_CHUNKS, MIN_GRID_PIXELS);
        draw_grid(&mut sheet, picture, grid_chunks);
        self.draw_axes(&mut sheet, picture);
        self.draw_legend(&mut sheet, picture, grid_chunks);
        sheet.pixels.into_flattened()
    }

    fn draw_axes(&self, sheet: &mut Sheet, picture: &Picture) {
        let [width, height] = picture.canvas.size();
        let label = |chunk: i64| (chunk * i64::from(self.blocks_per_chunk)).to_string();
        let corners = [picture.canvas.bounds.min(), picture.canvas.bounds.max()];
        let letters = corners.iter().map(|corner| label(corner[0].into()).len()).max().unwrap_or(0);
        let every = spacing(picture, 1, f64::from((letters as u32 + 3).max(7) * LETTER[0]));
        for (chunk, x) in marks(picture, 0, every) {
            sheet.fill([x, height], [1, TICK], |_| INK);
            sheet.write([x, height + TICK + 1], &label(chunk));
        }
        for (chunk, y) in marks(picture, 2, every) {
            sheet.fill([width, y], [TICK, 1], |_| INK);
            sheet.write([width + TICK + 3, y.saturating_sub(LETTER[1] / 2)], &label(chunk));
        }
    }

    fn draw_legend(&self, sheet: &mut Sheet, picture: &Picture, grid_chunks: i64) {
        let line = |number: u32| picture.canvas.size()[1] + 30 + number * LINE_HEIGHT;
        let unit = if self.blocks_per_chunk == 1 { "chunks" } else { "blocks" };
        let grid = match grid_chunks / REGION_CHUNKS {
            1 => "regions".into(),
            regions => format!("{regions} regions"),
        };
        sheet.write([TICK, line(0)], &self.title);
        let z = if picture.canvas.is_flipped { "up" } else { "down" };
        sheet.write([TICK, line(2)], &format!("x across, z {z}, in {unit}. Grid: {grid}"));

        let (mut x, y) = (TICK, line(1));
        let mut swatches = Vec::new();
        match (picture.palette, &self.ends) {
            (Palette::Differences, _) => swatches.extend(DIFFERENCES),
            (Palette::Stays, _) => swatches.extend(STAYS),
            (Palette::Land, _) => {}
            (Palette::Scale([low, high]), Some([first, last])) if low < high => {
                const STEPS: u32 = 48;
                x = sheet.write([x, y], first) + TICK;
                for step in 0..STEPS {
                    let colour = along_scale(f64::from(step) / f64::from(STEPS - 1));
                    sheet.fill([x + step, y], [1, LETTER[1]], |_| colour);
                }
                x = sheet.write([x + STEPS + TICK, y], last) + 2 * TICK;
            }
            (palette @ Palette::Scale([low, _]), ends) => {
                let name = ends.as_ref().map_or("whole", |[first, _]| first);
                swatches.push((name, palette.colour(low)));
            }
        }
        swatches.extend((picture.damaged > 0).then_some(("damaged", DAMAGED)));
        for (name, colour) in swatches {
            sheet.fill([x, y], [LETTER[1]; 2], |_| colour);
            x = sheet.write([x + LETTER[1] + TICK, y], name) + 2 * TICK;
        }
    }
}

fn draw_grid(sheet: &mut Sheet, picture: &Picture, every: i64) {
    let [width, height] = picture.canvas.size();
    // Faint, so that the chunks under a line still show.
    let strength = if picture.canvas.backdrop.is_some() { 0.15 } else { 0.3 };
    let lighten = |colour| mix(colour, INK, strength);
    marks(picture, 0, every).for_each(|(_, x)| sheet.fill([x, 0], [1, height], lighten));
    marks(picture, 2, every).for_each(|(_, y)| sheet.fill([0, y], [width, 1], lighten));
}

/// `chunks`, doubled until that many cover `pixels`.
fn spacing(picture: &Picture, mut chunks: i64, pixels: f64) -> i64 {
    while (chunks as f64) < pixels * picture.canvas.chunks_per_pixel() {
        chunks *= 2;
    }
    chunks
}

/// The multiples of `every` along an axis of the map, each with the pixel at which it starts.
fn marks(picture: &Picture, axis: usize, every: i64) -> impl Iterator<Item = (i64, u32)> {
    let bounds = picture.canvas.bounds;
    let [low, high] = [bounds.min(), bounds.max()].map(|corner| i64::from(corner[axis]));
    let first = low + (-low).rem_euclid(every);
    let pixel = move |chunk: i64| picture.canvas.pixel(axis, (chunk - low) as u64);
    (first..=high).step_by(every as usize).map(move |chunk| (chunk, pixel(chunk)))
}

/// Pixels to draw on. What falls outside them is cut off.
struct Sheet {
    width: u32,
    pixels: Vec<Rgb>,
}

impl Sheet {
    fn fill(&mut self, [left, top]: [u32; 2], [width, height]: [u32; 2], new: impl Fn(Rgb) -> Rgb) {
        let rows = self.pixels.chunks_mut(self.width as usize);
        for row in rows.skip(top as usize).take(height as usize) {
            for pixel in row.iter_mut().skip(left as usize).take(width as usize) {
                *pixel = new(*pixel);
            }
        }
    }

    /// Writes a line of text, and gives the x at which it ends.
    fn write(&mut self, [x, y]: [u32; 2], text: &str) -> u32 {
        let style = MonoTextStyle::new(&FONT_7X13, BinaryColor::On);
        let text = Text::with_baseline(text, Point::new(x as i32, y as i32), style, Baseline::Top);
        let Ok(end) = text.draw(self);
        end.x as u32
    }
}

impl OriginDimensions for Sheet {
    fn size(&self) -> Size {
        Size::new(self.width, self.pixels.len() as u32 / self.width)
    }
}

impl DrawTarget for Sheet {
    type Color = BinaryColor;
    type Error = Infallible;

    fn draw_iter<I>(&mut self, pixels: I) -> Result<(), Infallible>
    where
        I: IntoIterator<Item = Pixel<BinaryColor>>,
    {
        for Pixel(at, _) in pixels {
            self.fill([at.x as u32, at.y as u32], [1, 1], |_| INK);
        }
        Ok(())
    }
}
