//! `map`.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use regionstore::Bounds;
use regionstore::map::{self, Colouring, MapOptions};
use serde_json::json;

use crate::console::{Console, LongWork};
use crate::failure::{Result, Status, io_failure};
use crate::open::{LayerArguments, Opener};
use crate::text::{box_json, count, parse_box, show_box, show_bytes, show_time};

/// Draw a layer from above as a PNG: x to the right, z downwards
#[derive(clap::Args)]
#[command(after_help = "\
Colours run from blue (small, old) to yellow (large, new). Red is damage.

Example:
  regionstore map world.db world.png --layer region --by age")]
pub struct Map {
    #[command(flatten)]
    layer: LayerArguments,
    /// The picture to write; it replaces an earlier PNG, and nothing else
    out: PathBuf,
    /// What the colours stand for
    #[arg(long, default_value = "size")]
    by: By,
    /// Only this box [default: all chunks]
    #[arg(long = "box", value_name = "X,Y,Z:X,Y,Z", value_parser = parse_box, allow_hyphen_values = true)]
    bounds: Option<Bounds>,
    /// The most pixels on either side
    #[arg(long, value_name = "PIXELS", default_value_t = 2048)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=4096))]
    max_side: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Size,
    Age,
    Damage,
}

impl Map {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let layer = self.layer.find(&open.read(&self.layer.db)?.snapshot())?;
        refuse_other_files(&self.out)?;
        let (colouring, show) = match self.by {
            By::Size => (Colouring::Size, Some(show_bytes as fn(u64) -> String)),
            By::Age => (Colouring::Age, Some(show_time as _)),
            By::Damage => (Colouring::Damage, None),
        };
        let picture = {
            let work = LongWork::start("drawing");
            let mut options = MapOptions::new().colouring(colouring).max_side(self.max_side);
            if let Some(bounds) = self.bounds {
                options = options.within(bounds);
            }
            map::draw(&layer, options.progress(&work.progress))?
        };
        let mut png = Vec::new();
        let written = picture.write_png(&mut png).and_then(|()| fs::write(&self.out, png));
        written.map_err(io_failure(&self.out))?;

        let ([width, height], range) = (picture.size(), show.and(picture.range()));
        let (chunks, bounds) = (count(picture.chunks(), "chunk"), show_box(picture.bounds()));
        let mut lines = vec![format!("Drew {chunks} of {bounds} in {width} x {height} pixels")];
        lines.extend(show.zip(range).map(|(show, [low, high])| match low == high {
            true => format!("All are alike: {}", show(low)),
            false => format!("Blue is {}, yellow is {}", show(low), show(high)),
        }));
        if picture.damaged() > 0 {
            console.found_damage();
            lines.push(format!(
                "Found damage in {}; red where it is a chunk's own",
                count(picture.damaged(), "place")
            ));
        }
        let json = json!({
            "width": width,
            "height": height,
            "bounds": box_json(picture.bounds()),
            "chunks_per_pixel": picture.chunks_per_pixel(),
            "chunks": picture.chunks(),
            "damaged": picture.damaged(),
            "range": range,
        });
        console.report(lines, json);
        Ok(())
    }
}

/// A slip of the arguments must not put a picture in place of a database.
fn refuse_other_files(path: &Path) -> Result {
    let mut start = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(4).read_to_end(&mut start));
        read.map_err(io_failure(path))?;
    }
    if !b"\x89PNG".starts_with(&start) {
        let message =
            format!("{}: it exists and is not a PNG; choose another name", path.display());
        return Err(Status::Error.because(message));
    }
    Ok(())
}
