//! A small software renderer: flat triangles, a depth buffer and haze. The eye is at the origin,
//! and looks along x and a little down.

use std::error::Error;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

pub type Point = [f32; 3];
pub type Colour = [f32; 3];

const WIDTH: usize = 960;
const HEIGHT: usize = 420;
const FOCAL_LENGTH: f32 = 640.0;
const PITCH: f32 = 0.27;
const SKY: Colour = [200.0, 222.0, 242.0];
const HAZE_STEPS: f32 = 24.0;

pub struct Canvas {
    pixels: Vec<[u8; 3]>,
    /// One over the depth, which is linear across a triangle on screen.
    nearness: Vec<f32>,
    horizon: f32,
}

impl Canvas {
    /// An empty sky, into which things fade until they are gone at `horizon`.
    pub fn new(horizon: f32) -> Self {
        let pixels = vec![SKY.map(|channel| channel as u8); WIDTH * HEIGHT];
        Self { pixels, nearness: vec![0.0; WIDTH * HEIGHT], horizon }
    }

    pub fn triangle(&mut self, corners: [Point; 3], colour: Colour) {
        let [Some(a), Some(b), Some(c)] = corners.map(project) else { return };
        let haze = (corners[0][0].hypot(corners[0][2]) / self.horizon).min(1.0).powi(2);
        // Few distinct colours keep the file small.
        let haze = (haze * HAZE_STEPS).round() / HAZE_STEPS;
        let colour = [0, 1, 2].map(|i| (colour[i] + (SKY[i] - colour[i]) * haze) as u8 & !3);

        let span = |axis: usize, limit: usize| {
            let (low, high) =
                (a[axis].min(b[axis]).min(c[axis]), a[axis].max(b[axis]).max(c[axis]));
            low as usize..(high.ceil() as usize).min(limit)
        };
        let area = |p: Point, q: Point, r: Point| {
            (q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0])
        };
        for (x, y) in span(1, HEIGHT).flat_map(|y| span(0, WIDTH).map(move |x| (x, y))) {
            let at = [x as f32 + 0.5, y as f32 + 0.5, 0.0];
            let shares =
                [area(b, c, at), area(c, a, at), area(a, b, at)].map(|part| part / area(a, b, c));
            let nearness = shares[0] * a[2] + shares[1] * b[2] + shares[2] * c[2];
            if shares.iter().all(|&share| share >= -1e-4) && nearness > self.nearness[y * WIDTH + x]
            {
                self.nearness[y * WIDTH + x] = nearness;
                self.pixels[y * WIDTH + x] = colour;
            }
        }
    }

    pub fn save(&self, path: &Path) -> Result<(), Box<dyn Error>> {
        path.parent().map(fs::create_dir_all).transpose()?;
        let file = BufWriter::new(File::create(path)?);
        let mut encoder = png::Encoder::new(file, WIDTH as u32, HEIGHT as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::High);
        encoder.set_filter(png::Filter::NoFilter);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }
}

/// The point's place on screen and its nearness, unless it is behind the eye.
fn project([x, y, z]: Point) -> Option<Point> {
    let (sin, cos) = PITCH.sin_cos();
    let (depth, up) = (x * cos - y * sin, x * sin + y * cos);
    let scale = FOCAL_LENGTH / depth;
    (depth > 0.0)
        .then(|| [WIDTH as f32 / 2.0 + z * scale, HEIGHT as f32 / 2.0 - up * scale, 1.0 / depth])
}
