//! The players at a moment, and what one of them had.

use std::sync::Arc;

use axum::Json;
use regionstore::Database;
use regionstore::changes::Item;
use regionstore::interop::mirror::{self, Dimension, Player};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Site;
use super::recent::Recent;
use super::source::{self, MomentKey};
use crate::failure::Result;

/// Weighed in players and their stacks, of about 200 bytes each.
pub type Cache = Recent<MomentKey, Arc<Vec<Player>>, 150_000>;

#[derive(Deserialize)]
pub struct Terms {
    at: String,
    #[serde(default)]
    player: String,
}

pub fn everyone(site: &Site, db: &Database, at: &str) -> Result<Arc<Vec<Player>>> {
    let snapshot = source::moment(db, at)?;
    site.players.get_or_make(source::key_of(&snapshot), || {
        let players = mirror::players(&snapshot)?;
        let weight = players.iter().fold(1, |sum, player| sum + 1 + player.inventory.len());
        Ok((Arc::new(players), weight))
    })
}

/// Each world of a server may have its own file of one player.
pub fn key_of(player: &Player) -> String {
    [&*player.world, &*player.id].join("/").trim_start_matches('/').into()
}

pub fn list(site: &Site, db: &Database, terms: Terms) -> Result<Json<Value>> {
    let dimensions = site.dimensions.with_those_of(&source::moment(db, &terms.at)?);
    let describe = |player: &Player| {
        let name = player.dimension.as_deref().unwrap_or("minecraft:overworld");
        let fitting = || dimensions.iter().filter(|it| it.name() == name);
        let dimension =
            fitting().find(|it| it.world() == player.world).or_else(|| fitting().next());
        json!({
            "id": key_of(player),
            "name": player.name.as_ref().unwrap_or(&player.id),
            "dimension": dimension.map(Dimension::terrain),
            "position": player.position.filter(|at| at.iter().all(|axis| axis.is_finite())),
            "problem": player.unreadable,
        })
    };
    Ok(Json(everyone(site, db, &terms.at)?.iter().map(describe).collect()))
}

/// Null for one who was not there yet, or whose file cannot be read.
pub fn belongings(site: &Site, db: &Database, terms: Terms) -> Result<Json<Value>> {
    let players = everyone(site, db, &terms.at)?;
    let player = players.iter().find(|it| key_of(it) == terms.player && it.unreadable.is_none());
    Ok(Json(player.map_or(Value::Null, |player| {
        let items = |is_stored: bool| {
            let own = player.inventory.iter().filter(|it| (it.list == "EnderItems") == is_stored);
            stacks(own)
        };
        json!({ "carried": items(false), "stored": items(true) })
    })))
}

/// What is in a shulker box or a bundle follows it.
pub fn stacks<'a>(items: impl IntoIterator<Item = &'a Item>) -> Vec<Value> {
    let with_contents = |item: &'a Item| {
        let own = json!({ "item": item.name, "label": item.label, "count": item.count });
        std::iter::once(own).chain(stacks(&item.contents[..]))
    };
    items.into_iter().flat_map(with_contents).collect()
}
