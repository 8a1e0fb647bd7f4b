//! A drawn map, and its encoding as a PNG.

use std::{fmt, io};

use super::MapOptions;
use super::canvas::Canvas;
use super::colours::Palette;
use super::frame::{self, Frame};
use crate::{Bounds, Position};

/// A drawn map, and the key to it. It takes up to 16 bytes a pixel.
#[derive(Clone)]
#[non_exhaustive]
pub struct Picture {
    /// Width and height in pixels, with the frame if it has one.
    pub size: [u32; 2],
    /// The box that it shows. The lowest x and z are at the top left, or on Luanti's terrain at the
    /// bottom left.
    pub bounds: Bounds,
    /// Chunks along the side of one pixel; less than 1 if a small world was magnified.
    pub chunks_per_pixel: f64,
    /// The bytes or milliseconds at the blue and the yellow end of the scale. Up to 1% of
    /// pixels lie beyond each. `None` if no whole chunk is shown.
    pub range: Option<[u64; 2]>,
    /// How many chunks it shows.
    pub chunks: u64,
    /// How many chunks [`draw_changes`](super::draw_changes) shows as new, gone or changed.
    pub changes: u64,
    /// How many damaged chunks it shows, plus damaged parts of the index, which it cannot show.
    pub damaged: u64,
    /// The first 1,000 chunks whose terrain could not be drawn, and why. They count as damaged.
    pub unreadable: Vec<(Position, String)>,
    pub(super) canvas: Canvas,
    pub(super) palette: Palette,
    frame: Option<Frame>,
}

impl Picture {
    pub(super) fn new(canvas: Canvas, options: &MapOptions) -> Self {
        let frame = |blocks_per_chunk| Frame { blocks_per_chunk, title: String::new(), ends: None };
        let frame = options.frame_scale().map(frame);
        Self {
            size: size(&canvas, frame.as_ref()),
            bounds: canvas.bounds,
            chunks_per_pixel: canvas.chunks_per_pixel(),
            range: None,
            chunks: 0,
            changes: 0,
            damaged: 0,
            unreadable: Vec::new(),
            canvas,
            palette: Palette::Scale([0; 2]),
            frame,
        }
    }

    pub(super) fn mark_damaged(&mut self, position: Position) {
        self.canvas.mark_damaged(position);
        self.damaged += 1;
    }

    /// Gives a [framed](MapOptions::framed) picture its title, and the words for the two ends of
    /// its [range](Self::range). Letters outside ASCII are drawn as question marks.
    #[must_use]
    pub fn with_legend(self, title: &str, ends: Option<[String; 2]>) -> Self {
        Self { frame: self.frame.map(|frame| Frame { title: title.into(), ends, ..frame }), ..self }
    }

    /// Encodes it as a PNG.
    ///
    /// # Errors
    /// Only if `out` fails.
    pub fn write_png(&self, out: impl io::Write) -> io::Result<()> {
        use io::Write;
        let [width, height] = size(&self.canvas, self.frame.as_ref());
        let mut encoder = png::Encoder::new(out, width, height);
        encoder.set_color(png::ColorType::Rgb);
        // Land is too varied to gain much from the slower kind.
        if self.canvas.backdrop.is_some() {
            encoder.set_compression(png::Compression::Fast);
        }
        let mut writer = encoder.write_header()?;
        let mut pixels = writer.stream_writer()?;
        match &self.frame {
            Some(frame) => pixels.write_all(&frame.paint(self))?,
            None => self.canvas.rows(self.palette).try_for_each(|row| pixels.write_all(&row))?,
        }
        pixels.finish()?;
        Ok(writer.finish()?)
    }
}

fn size(canvas: &Canvas, frame: Option<&Frame>) -> [u32; 2] {
    if frame.is_some() { frame::size(canvas.size()) } else { canvas.size() }
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Picture").field("size", &self.size).finish_non_exhaustive()
    }
}
