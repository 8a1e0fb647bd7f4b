//! `ls`.

use regionstore::{Bounds, Layer};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use crate::boxes::{fit_to, missed_by, parse_box};
use crate::console::{Console, warn};
use crate::failure::Result;
use crate::open::{LayerArguments, Opener};
use crate::when::When;

/// The most lines sorted at once, at 48 bytes each. A fuller box is halved.
const MAX_SORTED: usize = 1 << 18;

/// List chunks, sorted: x, y, z, length, xxh3-64 of the payload, time in Unix ms
#[derive(clap::Args)]
#[command(after_help = "Example:\n  regionstore ls world.db --layer region --box -8,0,-8:7,0,7")]
pub struct Ls {
    #[command(flatten)]
    layer: LayerArguments,
    /// Only this box; both corners are inside it
    #[arg(long = "box", value_name = "X,[Y,]Z:X,[Y,]Z", value_parser = parse_box, allow_hyphen_values = true)]
    bounds: Option<Bounds>,
    #[command(flatten)]
    when: When,
}

impl Ls {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let snapshot = self.when.open(&open.read(&self.layer.db)?)?;
        if self.layer.layer.is_none() && snapshot.layers().is_empty() {
            console.begin_list();
            return Ok(());
        }
        let layer = self.layer.find(&snapshot)?;
        let layers = std::slice::from_ref(&layer);
        let bounds = fit_to(layers, self.bounds.unwrap_or(Bounds::ALL))?;
        missed_by(layers, bounds).into_iter().for_each(warn);
        console.begin_list();
        let mut boxes = vec![bounds];
        while let Some(bounds) = boxes.pop().filter(|_| !console.is_closed()) {
            match layer.iter_box(bounds).nth(MAX_SORTED).and_then(|_| halves(bounds)) {
                Some([low, high]) => boxes.extend([high, low]),
                None => list(&layer, bounds, console)?,
            }
        }
        Ok(())
    }
}

/// Two boxes of which the first sorts wholly before the second.
fn halves(bounds: Bounds) -> Option<[Bounds; 2]> {
    let (min, max) = (bounds.min(), bounds.max());
    let axis = (0..3).find(|&axis| min[axis] < max[axis])?;
    let (mut low_max, mut high_min) = (max, min);
    low_max[axis] = min[axis].wrapping_add_unsigned(max[axis].abs_diff(min[axis]) / 2);
    high_min[axis] = low_max[axis] + 1;
    Some([Bounds::new(min, low_max), Bounds::new(high_min, max)])
}

fn list(layer: &Layer, bounds: Bounds, console: &mut Console) -> Result {
    let mut lines = Vec::new();
    for entry in layer.iter_box(bounds) {
        let read = entry.and_then(|entry| Ok((entry.position(), entry.read()?)));
        if let Some((position, chunk)) = console.past_damage(read)? {
            lines.push((position, chunk.len(), xxh3_64(&chunk), chunk.stamp()));
        }
    }
    lines.sort_unstable_by_key(|line| line.0);
    for ([x, y, z], length, hash, stamp) in lines {
        let (hash, time) = (format!("{hash:016x}"), stamp.time());
        console.row(&[&x, &y, &z, &length, &hash, &time], || {
            let (version, flags) = (stamp.version(), stamp.flags());
            json!({
                "x": x, "y": y, "z": z, "length": length, "xxh3": hash,
                "time": time, "version": version, "flags": flags,
            })
        });
    }
    Ok(())
}
