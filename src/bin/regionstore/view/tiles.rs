//! Squares of the map, and the block under the pointer.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use regionstore::Database;
use regionstore::map::{Tile, Top};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Site;
use super::recent::Recent;
use super::source::{self, MomentKey};
use crate::failure::{Result, Status};

const MAX_PATIENCE: Duration = Duration::from_secs(1);
/// What a tile takes to list one column, and what any entry of a cache takes.
const COLUMN_BYTES: usize = 48;
const ENTRY_BYTES: usize = 256;

#[derive(Default)]
pub struct Cache {
    listed: Recent<(MomentKey, String, u8, [i32; 2]), Arc<Tile>, { 32 << 20 }>,
    /// By version, so moments share those in which nothing differs.
    finished: Recent<u64, Bytes, { 32 << 20 }>,
}

#[derive(Deserialize)]
pub struct TileTerms {
    dimension: String,
    at: String,
    level: u8,
    x: i32,
    z: i32,
    /// Milliseconds to spend on reading chunks.
    patience: u64,
    /// The version that the page has already.
    have: String,
}

/// A PNG, or no content if the square is empty or the page has it.
pub fn tile(site: &Site, db: &Database, terms: TileTerms) -> Result<Response> {
    let answer = |version: String, missing: usize, gaps: u64, png: Option<Bytes>| {
        let facts = [
            ("tile-version", version),
            ("tile-missing", missing.to_string()),
            ("tile-gaps", gaps.to_string()),
        ];
        Ok(match png {
            Some(png) => (facts, [(header::CONTENT_TYPE, "image/png")], png).into_response(),
            None => (StatusCode::NO_CONTENT, facts).into_response(),
        })
    };
    let snapshot = source::moment(db, &terms.at)?;
    let Some(layer) = source::terrain(&snapshot, &terms.dimension)? else {
        return answer("empty".into(), 0, 0, None);
    };
    let square = [terms.x, terms.z];
    let key = (source::key_of(&snapshot), terms.dimension, terms.level, square);
    let tile = site.tiles.listed.get_or_make(key, || {
        let tile = Tile::at(&layer, terms.level, square)?;
        let weight = tile.columns() * COLUMN_BYTES + ENTRY_BYTES;
        Ok((Arc::new(tile), weight))
    })?;

    let version = format!("{:x}", tile.version());
    if tile.columns() == 0 || version == terms.have {
        return answer(version, 0, tile.gaps(), None);
    }
    if let Some(png) = site.tiles.finished.get(&tile.version()) {
        return answer(version, 0, tile.gaps(), Some(png));
    }
    let patience = Duration::from_millis(terms.patience).min(MAX_PATIENCE);
    let (drawn, mut png) = (site.atlas.draw(&layer, &tile, patience)?, Vec::new());
    drawn.write_png(&mut png).map_err(|error| Status::Error.because(error))?;
    let png = Bytes::from(png.into_boxed_slice());
    if drawn.missing > 0 {
        return answer("rough".into(), drawn.missing, tile.gaps(), Some(png));
    }
    site.tiles.finished.keep(tile.version(), png.clone(), png.len() + ENTRY_BYTES);
    answer(version, 0, tile.gaps(), Some(png))
}

#[derive(Deserialize)]
pub struct TopTerms {
    dimension: String,
    at: String,
    x: i32,
    z: i32,
}

pub fn top(site: &Site, db: &Database, terms: TopTerms) -> Result<Json<Value>> {
    let layer = source::terrain(&source::moment(db, &terms.at)?, &terms.dimension)?;
    let top = layer.map(|layer| site.atlas.top(&layer, [terms.x, terms.z])).transpose()?;
    Ok(Json(match top {
        Some(Top::Block { name, y }) => json!({ "name": name, "y": y }),
        Some(Top::Unreadable(cause)) => json!({ "unreadable": cause }),
        _ => json!({}),
    }))
}
