//! `prune`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use regionstore::interop::mirror::inhabited_time;
use regionstore::{Bounds, ChangeKind, Database, Layer, Position, Progress, Snapshot};
use serde_json::json;

use crate::console::{Console, LongWork, warn};
use crate::failure::{Result, Status};
use crate::open::{LayerArguments, Opener, find_dimension};
use crate::text::{count, parse_box};
use crate::time::{parse_duration, parse_time};

/// Remove the chunks that meet every condition; only says which without --yes
#[derive(clap::Args)]
#[command(after_help = "\
Boxes are in chunks. With --inhabited-under, --margin or --dimension, the conditions are about the
terrain, and a chunk's entities and points of interest go with it.

Examples:
  regionstore prune world.db --inhabited-under 1m --margin 4
  regionstore prune world.db --layer region --outside -500,-500:500,500 --older-than 90d")]
pub struct Prune {
    #[command(flatten)]
    layer: LayerArguments,
    /// Trim this dimension: nether, end, or its folder [default: the overworld]
    #[arg(long, value_name = "NAME", conflicts_with = "layer")]
    dimension: Option<String>,
    #[command(flatten)]
    conditions: Conditions,
    /// Keep also the chunks within this many of one that stays, along x and z
    #[arg(long, value_name = "CHUNKS", value_parser = clap::value_parser!(u16).range(..=1024))]
    margin: Option<u16>,
    /// Remove them, and free their space
    #[arg(long)]
    yes: bool,
}

#[derive(clap::Args)]
#[group(required = true)]
struct Conditions {
    /// Chunks in this box
    #[arg(long = "box", visible_alias = "inside", value_name = "X,[Y,]Z:X,[Y,]Z")]
    #[arg(value_parser = parse_box, allow_hyphen_values = true)]
    inside: Option<Bounds>,
    /// Chunks outside this box
    #[arg(long, value_name = "X,[Y,]Z:X,[Y,]Z", value_parser = parse_box, allow_hyphen_values = true)]
    outside: Option<Bounds>,
    /// Chunks last changed before this: a date, Unix ms, or an age such as 90d. A chunk whose
    /// time is 0, as all from Luanti are, is of unknown age and stays
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    older_than: Option<u64>,
    /// Minecraft chunks near which players have spent less than this, such as 30s or 5m, by their
    /// InhabitedTime. A chunk without one stays
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    inhabited_under: Option<Duration>,
}

impl Prune {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let db = open.write_if(self.yes, &self.layer.db)?;
        let layers = self.layers(&db.snapshot())?;
        let doomed = self.find(&layers[0], &LongWork::start("looking").progress)?;

        console.begin_list_in_report("changes");
        let mut found = 0;
        for layer in &layers {
            for &position in &doomed {
                if layer.contains(position)? {
                    console.chunk_row(ChangeKind::Removed, layer.name(), position);
                    found += 1;
                }
            }
        }
        let line = if self.yes {
            remove(&db, &layers, &doomed)?;
            format!("Removed {}", count(found, "chunk"))
        } else {
            format!("Would remove {}; add --yes to do it", count(found, "chunk"))
        };
        console.report([line], json!({ "count": found, "applied": self.yes }));
        if self.yes && found > 0 {
            db.with_progress(&LongWork::start("freeing space").progress).seal()?;
        }
        open.close(db)
    }

    /// The layer that the conditions are about, and then those whose chunks go with its own.
    fn layers(&self, snapshot: &Snapshot) -> Result<Vec<Layer>> {
        let is_trim = self.dimension.is_some()
            || self.margin.is_some()
            || self.conditions.inhabited_under.is_some();
        let dimension = match self.layer.find(snapshot) {
            named if !is_trim => return Ok(vec![named?]),
            Err(absent) if self.layer.layer.is_some() => return Err(absent),
            Ok(layer) if self.dimension.is_none() => {
                let folder = layer.name().rsplit_once('/').map_or("", |(folder, _)| folder);
                match find_dimension(snapshot, Some(folder)) {
                    Ok(dimension) if dimension.terrain() == layer.name() => dimension,
                    _ => return Ok(vec![layer]),
                }
            }
            _ => find_dimension(snapshot, self.dimension.as_deref())?,
        };
        dimension.layers().map(|name| Ok(snapshot.layer(name)?)).collect()
    }

    fn find(&self, layer: &Layer, progress: &Progress) -> Result<Vec<Position>> {
        let Conditions { inside, outside, older_than, inhabited_under } = self.conditions;
        let mut prune = regionstore::Prune::new().within(inside.unwrap_or(Bounds::ALL));
        if let Some(bounds) = outside {
            prune = prune.outside(bounds);
        }
        if let Some(time) = older_than {
            prune = prune.older_than(time);
        }
        let (mut doomed, mut without_time) = (Vec::new(), 0);
        for entry in prune.find(layer) {
            let entry = entry?;
            if progress.is_cancelled() {
                return Err(Status::Interrupted.because("interrupted; nothing was removed"));
            }
            if let Some(limit) = inhabited_under {
                let time = inhabited_time(&entry.read()?);
                without_time += u64::from(time.is_none());
                if time.is_none_or(|time| time >= limit) {
                    continue;
                }
            }
            doomed.push(entry.position());
        }
        if without_time > 0 {
            warn(format!("kept {} without an InhabitedTime", count(without_time, "chunk")));
        }
        if let Some(margin) = self.margin {
            spare_margin(layer, &mut doomed, margin.into())?;
        }
        Ok(doomed)
    }
}

/// Takes those out of `doomed` that lie within `margin` of a chunk that stays.
fn spare_margin(layer: &Layer, doomed: &mut Vec<Position>, margin: i32) -> Result {
    doomed.sort_unstable();
    let mut kept = BTreeMap::<i32, BTreeSet<i32>>::new();
    for entry in layer.iter() {
        let position @ [x, _, z] = entry?.position();
        if doomed.binary_search(&position).is_err() {
            kept.entry(x).or_default().insert(z);
        }
    }
    let around = |axis: i32| axis.saturating_sub(margin)..=axis.saturating_add(margin);
    doomed.retain(|&[x, _, z]| {
        kept.range(around(x)).all(|(_, column)| column.range(around(z)).next().is_none())
    });
    Ok(())
}

/// In one commit, so that no entities are left without their terrain.
fn remove(db: &Database, layers: &[Layer], positions: &[Position]) -> Result {
    let mut tx = db.write()?;
    for layer in layers {
        let layer = db.layer(layer.name())?;
        positions.iter().try_for_each(|&position| tx.remove(&layer, position))?;
    }
    Ok(tx.commit()?)
}
