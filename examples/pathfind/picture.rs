//! The map from above, with the paths on it.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use regionstore::voxel::World;

use crate::valley::{DECK, MAP};
use crate::{Place, Result};

type Colour = [u8; 3];

/// Pixels along the side of a cell.
const SCALE: usize = 4;
const PATHS: [Colour; 3] = [[220, 40, 40], [130, 40, 170], [255, 255, 255]];

pub fn draw(world: &World, paths: &[Vec<Place>], to: &Path) -> Result<()> {
    let [width, height] = MAP.max.map(|last| last as usize + 1);
    let (mut cells, mut has_deck) = (Vec::new(), Vec::new());
    for (x, y) in (0..height as i64).flat_map(|y| (0..width as i64).map(move |x| (x, y))) {
        let (name, top) = highest_block(world, x, y)?;
        cells.push(colour(name, top));
        has_deck.push(name == "plank");
    }
    for (path, colour) in paths.iter().zip(PATHS) {
        for &[x, y, z] in path {
            let cell = y as usize * width + x as usize;
            if !(has_deck[cell] && z < DECK) {
                cells[cell] = colour;
            }
        }
    }

    let rows = cells.chunks(width).flat_map(|row| [row; SCALE]);
    let pixels: Vec<u8> = rows.flatten().flat_map(|&colour| [colour; SCALE]).flatten().collect();
    to.parent().map(fs::create_dir_all).transpose()?;
    let file = BufWriter::new(File::create(to)?);
    let mut encoder = png::Encoder::new(file, (width * SCALE) as u32, (height * SCALE) as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}

fn highest_block(world: &World, x: i64, z: i64) -> Result<(&str, i64)> {
    for y in (0..world.reader().chunk_blocks()[1].into()).rev() {
        let block = world.block([x, y, z])?;
        if !block.is_air() {
            return Ok((world.palette().name(block).unwrap_or_default(), y));
        }
    }
    Ok(("air", 0))
}

fn colour(block: &str, y: i64) -> Colour {
    match block {
        "water" => [64, 120, 190],
        "sand" => [222, 205, 150],
        "tree" => [30, 80, 45],
        "plank" => [130, 90, 50],
        _ => [40, 90, 30].map(|dark| dark + 8 * y.min(20) as u8),
    }
}
