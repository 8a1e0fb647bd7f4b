//! The places that changed between two moments, and one of them before and after.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use axum::Json;
use regionstore::Database;
use regionstore::changes::{self, ChangesOptions, ContainerChange, Place};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Site;
use super::players::stacks;
use super::recent::Recent;
use super::source::{self, MomentKey};
use crate::boxes::TypedArea;
use crate::failure::{Result, Status};
use crate::open::dimension_argument;

/// Past these, a list is no longer read, and `changes` has the rest.
const MAX_PLACES: usize = 300;
const MAX_ROWS: usize = 100;
const MAX_PROBLEMS: usize = 10;
const MAX_BLOCKS: usize = 2_000_000;
const MAX_COLUMNS: usize = 20_000;

/// Weighed in places.
pub type Cache = Recent<([MomentKey; 2], String, bool), Arc<Value>, 5_000>;

#[derive(Deserialize)]
pub struct Terms {
    dimension: String,
    since: String,
    at: String,
    all: bool,
    /// The corners of the place that is asked for.
    #[serde(default)]
    area: String,
}

impl Terms {
    fn options(&self, db: &Database) -> Result<ChangesOptions> {
        let mut options = ChangesOptions::since(&self.since).all(self.all);
        if !self.at.is_empty() {
            options = options.until(&self.at);
        }
        let layer = source::terrain(&source::moment(db, &self.at)?, &self.dimension)?;
        let name = layer.as_ref().map_or(&*self.dimension, |layer| layer.name());
        Ok(options.dimension(dimension_argument(name)))
    }
}

pub fn list(site: &Site, db: &Database, terms: Terms) -> Result<Json<Value>> {
    let [since, at] = [source::moment(db, &terms.since)?, source::moment(db, &terms.at)?];
    if [&since, &at].iter().all(|it| matches!(source::terrain(it, &terms.dimension), Ok(None))) {
        return Ok(Json(json!({ "places": [], "count": 0, "problems": [] })));
    }
    let key = ([&since, &at].map(source::key_of), terms.dimension.clone(), terms.all);
    let answer = site.places.get_or_make(key, || {
        let report = changes::find(db, terms.options(db)?)?;
        let places: Vec<_> = report.places.iter().take(MAX_PLACES).map(describe).collect();
        let unreadable = report.unreadable.iter().take(MAX_PROBLEMS).map(|chunk| {
            let [x, _, z] = chunk.position.map(|axis| i64::from(axis) * 16);
            format!("The chunk at {x}, {z} is unreadable: {}", chunk.cause)
        });
        let rest = report.unreadable.len().saturating_sub(MAX_PROBLEMS);
        let more = (rest > 0).then(|| format!("So are {rest} more."));
        let (weight, problems) = (places.len() + 10, Vec::from_iter(unreadable.chain(more)));
        let answer =
            json!({ "places": places, "count": report.places.len(), "problems": problems });
        Ok((Arc::new(answer), weight))
    })?;
    Ok(Json(Value::clone(&answer)))
}

fn describe(place: &Place) -> Value {
    let [x, y, z] = place.position;
    json!({
        "id": format!("{x}_{y}_{z}_{}", place.to.time),
        "centre": place.position,
        "min": place.min,
        "max": place.max,
        "summary": place.summary,
        "isHarm": place.harm > 0,
        "since": place.from.checkpoint.as_deref().unwrap_or_default(),
        "until": place.to.checkpoint.as_deref().unwrap_or_default(),
    })
}

/// It is found again in its own corners, since a report that was kept would hold the database open.
pub fn details(site: &Site, db: &Database, terms: Terms) -> Result<Json<Value>> {
    let area = TypedArea::parse(&terms.area).map_err(|cause| Status::Usage.because(cause))?;
    let report = changes::find(db, terms.options(db)?.area(area.blocks(None)))?;

    let (mut kinds, mut columns) = (HashMap::new(), BTreeMap::new());
    let blocks = report.places.iter().flat_map(|place| report.blocks(place));
    let mut count = 0;
    for change in blocks.take(MAX_BLOCKS) {
        let change = change?;
        let [before, after] = [change.before, change.after].map(|block| block.name);
        let is_loss = site.atlas.colours().of(&before).is_some();
        let [x, _, z] = change.position;
        if columns.len() < MAX_COLUMNS {
            *columns.entry((x, z)).or_insert(false) |= is_loss;
        }
        *kinds.entry((before, after)).or_insert(0_u64) += 1;
        count += 1;
    }
    let mut kinds = Vec::from_iter(kinds);
    kinds.sort_by(|one, other| other.1.cmp(&one.1).then_with(|| one.0.cmp(&other.0)));
    let block = |name: &str| {
        let colour = site.atlas.colours().of(name).map(|[r, g, b]| format!("rgb({r} {g} {b})"));
        json!({ "name": name, "colour": colour })
    };
    let kind = |((before, after), count): &((String, String), u64)| json!({ "before": block(before), "after": block(after), "count": count });

    let containers: Vec<_> = report.places.iter().flat_map(|place| &place.containers).collect();
    let entities: Vec<_> = report.places.iter().flat_map(|place| &place.entities).collect();
    let longest = kinds.len().max(containers.len()).max(entities.len());
    Ok(Json(json!({
        "kinds": kinds.iter().take(MAX_ROWS).map(kind).collect::<Value>(),
        "containers": containers.into_iter().take(MAX_ROWS).map(container).collect::<Value>(),
        "entities": entities[..entities.len().min(MAX_ROWS)],
        "columns": Vec::from_iter(columns.into_iter().map(|((x, z), is_loss)| (x, z, is_loss))),
        "isCut": count == MAX_BLOCKS || longest > MAX_ROWS,
    })))
}

fn container(change: &ContainerChange) -> Value {
    json!({
        "position": change.position,
        "name": change.name,
        "before": stacks(&change.before),
        "after": stacks(&change.after),
        "text": [change.text_before.join("\n"), change.text_after.join("\n")],
    })
}
