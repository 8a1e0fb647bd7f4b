//! The world's moments and dimensions, and where its land lies.

use std::collections::HashSet;
use std::path::Path;

use axum::Json;
use parking_lot::Mutex;
use regionstore::interop::mirror::{Dimension, Files};
use regionstore::{Bounds, Database, Layer, Position, Selection, Snapshot, map};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Site, source};
use crate::failure::Result;
use crate::text::BLOCKS_PER_CHUNK;

const BUILT_IN: [(&str, &str); 3] = [
    ("minecraft:overworld", "Overworld"),
    ("minecraft:the_nether", "Nether"),
    ("minecraft:the_end", "End"),
];
/// Land is counted in squares of 2 to this power chunks, to tell the bulk from lone outposts.
const SQUARE_BITS: u32 = 3;

/// Those of every moment that has been looked at, since a deleted one may be what is sought.
#[derive(Default)]
pub struct Dimensions(Mutex<Vec<Dimension>>);

impl Dimensions {
    /// The main world's first, and in each world the overworld.
    pub fn with_those_of(&self, snapshot: &Snapshot) -> Vec<Dimension> {
        let mut known = self.0.lock();
        let layers = snapshot.layers();
        for found in layers.iter().filter_map(|it| Dimension::find([it.name()], None).ok()) {
            if !known.iter().any(|it| it.is_same_as(&found)) {
                known.push(found);
            }
        }
        known.sort_by_cached_key(|it| {
            let rank = BUILT_IN.iter().position(|(name, _)| *name == it.name());
            (!matches!(it.world(), "" | "world"), it.world().to_owned(), rank.unwrap_or(usize::MAX))
        });
        known.clone()
    }
}

#[derive(Deserialize)]
pub struct WorldTerms {
    at: String,
}

pub fn world(site: &Site, db: &Database, terms: WorldTerms) -> Result<Json<Value>> {
    let now = db.snapshot();
    // Damage in the list hides some checkpoints, and `verify` names it.
    let checkpoints: Vec<_> = db.list_checkpoints().filter_map(|it| it.ok()).collect();
    let mut moments: Vec<_> =
        checkpoints.iter().map(|it| json!({ "name": it.name(), "time": it.time() })).collect();
    let is_now = |last: Snapshot| {
        last.diff(&now, &Selection::all_layers()).is_ok_and(|mut changes| changes.next().is_none())
    };
    if !checkpoints.last().is_some_and(|it| db.open_checkpoint(it.name()).is_ok_and(is_now)) {
        moments.push(json!({ "name": "", "time": now.time() }));
    }

    let mut dimensions = site.dimensions.with_those_of(&now);
    let looked_at =
        checkpoints.iter().enumerate().filter(|it| it.0 == 0 || it.1.name() == terms.at);
    for snapshot in looked_at.filter_map(|(_, it)| db.open_checkpoint(it.name()).ok()) {
        dimensions = site.dimensions.with_those_of(&snapshot);
    }
    let has_several_worlds = dimensions.iter().any(|it| it.world() != dimensions[0].world());
    let describe = |dimension: &Dimension| {
        let name = dimension.name();
        let known = BUILT_IN.iter().find(|known| known.0 == name);
        let mut label = known.map_or(name.clone(), |known| known.1.into());
        if has_several_worlds && !dimension.world().is_empty() {
            label = format!("{}: {label}", dimension.world());
        }
        let north_is_up = dimension.terrain_in(&now).is_some_and(|it| map::z_grows_upwards(&it));
        json!({ "id": dimension.terrain(), "label": label, "northIsUp": north_is_up })
    };
    let name = site.source.path.as_deref().and_then(Path::file_name);
    Ok(Json(json!({
        "name": name.map_or("World".into(), |name| name.to_string_lossy()),
        "moments": moments,
        "dimensions": dimensions.iter().map(describe).collect::<Value>(),
    })))
}

#[derive(Deserialize)]
pub struct ExtentTerms {
    dimension: String,
    at: String,
}

/// The corners of the land, and where to start: at spawn, or else near the origin.
pub fn extent(_: &Site, db: &Database, terms: ExtentTerms) -> Result<Json<Value>> {
    let (snapshot, dimension) =
        (source::moment(db, &terms.at)?, source::dimension(&terms.dimension)?);
    let spawn = Files::of(&snapshot).ok().and_then(|files| files.spawn(&dimension).ok()?);
    let layer = dimension.terrain_in(&snapshot);
    let (bounds, nearest) =
        layer.as_ref().and_then(survey).unwrap_or((Bounds::around([0; 3], 8), [0; 3]));
    let side = i64::from(BLOCKS_PER_CHUNK);
    let block = |[x, _, z]: Position, offset: i64| [x, z].map(|it| i64::from(it) * side + offset);
    Ok(Json(json!({
        "min": block(bounds.min(), 0),
        "max": block(bounds.max(), side - 1),
        "home": spawn.map_or(block(nearest, 0), |[x, _, z]| [x.into(), z.into()]),
        "isSpawn": spawn.is_some(),
    })))
}

/// The box around all but the farthest hundredth of the land, and the chunk nearest the origin.
fn survey(layer: &Layer) -> Option<(Bounds, Position)> {
    let distance = |[x, _, z]: Position| x.unsigned_abs().max(z.unsigned_abs());
    let (mut squares, mut last, mut nearest) = (HashSet::new(), None, None);
    for at in layer.iter().filter_map(|entry| Some(entry.ok()?.position())) {
        nearest = nearest.filter(|&known| distance(known) <= distance(at)).or(Some(at));
        let square = [at[0] >> SQUARE_BITS, at[2] >> SQUARE_BITS];
        if last.replace(square) != Some(square) {
            squares.insert(square);
        }
    }
    let nearest = nearest?;
    let [[west, east], [north, south]] = [0, 1].map(|axis| {
        let mut along: Vec<_> = squares.iter().map(|square| square[axis] << SQUARE_BITS).collect();
        along.sort_unstable();
        let outliers = along.len() / 200;
        [along[outliers], along[along.len() - 1 - outliers] | ((1 << SQUARE_BITS) - 1)]
    });
    Some((Bounds::new([west, 0, north], [east, 0, south]), nearest))
}
