//! The `rollback` line for what the page has chosen. It is only ever shown.

use axum::Json;
use regionstore::Database;
use regionstore::interop::mirror::Files;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Site, players, source};
use crate::boxes::{TypedArea, show_blocks};
use crate::failure::{Result, Status};
use crate::text::{BLOCKS_PER_CHUNK, escape, quote};

/// What the line calls the local copy that a rollback from a URL needs.
const COPY: &str = "restored.db";

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Terms {
    at: String,
    dimension: String,
    area: String,
    exact: bool,
    player: String,
    inventory: bool,
}

pub fn rollback(site: &Site, db: &Database, terms: Terms) -> Result<Json<Value>> {
    let no_mirror = "Only a checkpoint of a world that `regionstore snapshot` took can be put back";
    let files = Files::of(&db.snapshot()).ok().filter(|_| !terms.at.is_empty());
    let files = files.ok_or_else(|| Status::Usage.because(no_mirror))?;
    let database = site.source.path.as_deref().unwrap_or(COPY.as_ref());
    let mut words = vec!["regionstore rollback".into()];
    for path in [database, files.source()] {
        words.push(word(&path.to_string_lossy())?);
    }
    words.push(option("--checkpoint", &terms.at)?);

    let mut answer = json!({});
    if terms.player.is_empty() {
        let dimension = source::dimension(&terms.dimension)?;
        let area = TypedArea::parse(&terms.area).map_err(|cause| Status::Usage.because(cause))?;
        let blocks = area.blocks(Some(&dimension));
        words.push(format!("--area {}", show_blocks(blocks)));
        // The rollback looks for it in today's folders.
        let now = dimension.terrain_in(&db.snapshot());
        let folder = now.as_ref().map_or(dimension.terrain(), |it| it.name()).rsplit_once('/');
        words.extend(folder.map(|(folder, _)| option("--dimension", folder)).transpose()?);
        words.extend(terms.exact.then(|| "--exact".into()));
        let rest = if terms.exact { 0 } else { i32::from(BLOCKS_PER_CHUNK) - 1 };
        let ([x, _, z], [far_x, _, far_z]) = (blocks.min(), blocks.max());
        answer = json!({ "min": [x & !rest, z & !rest], "max": [far_x | rest, far_z | rest] });
    } else {
        let everyone = players::everyone(site, db, &terms.at)?;
        let player = everyone.iter().find(|it| players::key_of(it) == terms.player);
        let player = player.ok_or_else(|| Status::Absent.because("They had not played by then"))?;
        words.push(option("--player", &player.id)?);
        if everyone.iter().filter(|it| it.id == player.id).count() > 1 {
            words.push(option("--dimension", &player.world)?);
        }
        words.extend(terms.inventory.then(|| "--inventory".into()));
    }

    let mut advice = "It lists what would change. Then stop the server, and add --yes.".to_owned();
    if site.source.path.is_none() {
        advice =
            format!("First copy the backup: regionstore bucket restore URL {COPY} --yes. {advice}");
    }
    (answer["line"], answer["advice"]) = (words.join(" ").into(), advice.into());
    Ok(Json(answer))
}

/// Joined with `=`, a value that starts with a dash is not taken for an option.
fn option(name: &str, value: &str) -> Result<String> {
    Ok(format!("{name}{}{}", if value.starts_with('-') { '=' } else { ' ' }, word(value)?))
}

/// Refuses what quotes do not make safe to paste: controls anywhere, in fish a backslash before a
/// quote or another backslash, and what the shells of Windows expand.
fn word(text: &str) -> Result<String> {
    let is_active = match cfg!(windows) {
        true => text.contains(['"', '%', '$', '`', '!', '\u{201c}', '\u{201d}', '\u{201e}']),
        false => text.ends_with('\\') || text.contains("\\'") || text.contains(r"\\"),
    };
    if is_active || escape(text) != text || text.contains(char::REPLACEMENT_CHARACTER) {
        let cause = format!("{text:?} has characters that cannot be pasted safely; type the line");
        return Err(Status::Usage.because(cause));
    }
    Ok(quote(text))
}
