//! `log`, and `value log`.

use regionstore::{Address, Database};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::checkpoints::checkpoint_json;
use super::chunks::Place;
use crate::console::Console;
use crate::failure::{Result, Status};
use crate::open::Opener;
use crate::time::show_time;

/// List a chunk's kept versions, newest first
#[derive(clap::Args)]
#[command(after_help = "\
A line is the last checkpoint that has the version and its date, or `(now)` and the last commit's; then
the version's length, its xxh3-64 and its own time in Unix ms, or `absent`. `get --checkpoint` reads it.

Example:
  regionstore log world.db -3 0 7 --layer region")]
pub struct Log {
    #[command(flatten)]
    place: Place,
}

impl Log {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let (arguments, position) = (&self.place.layer, self.place.position());
        let db = open.read(&arguments.db)?;
        // A layer that is named may be one that only checkpoints still have.
        let layer = match &arguments.layer {
            Some(name) => name.clone(),
            None => arguments.find_or_overworld(&db.snapshot())?.name().into(),
        };
        list_versions(&db, &Address::Chunk { layer, position }, console)
    }
}

pub fn list_versions(db: &Database, address: &Address, console: &mut Console) -> Result {
    let versions = db.versions(address)?;
    if versions.iter().all(|version| version.stamp().is_none()) {
        return Err(Status::Absent.because(format!("no version of {address} is kept")));
    }
    let now = db.snapshot().time();
    console.begin_list();
    for version in versions {
        let name = version.checkpoint().map_or("(now)", |checkpoint| checkpoint.name());
        let date = show_time(version.checkpoint().map_or(now, |checkpoint| checkpoint.time()));
        let checkpoint = version.checkpoint().map(checkpoint_json);
        let state = match console.past_damage(version.read())? {
            Some(Some(chunk)) => {
                let (length, time) = (chunk.len(), chunk.stamp().time());
                let hash = format!("{:016x}", xxh3_64(&chunk));
                console.row(&[&name, &date, &length, &hash, &time], || {
                    json!({
                        "checkpoint": checkpoint, "state": "present",
                        "length": length, "xxh3": hash, "time": time,
                    })
                });
                continue;
            }
            Some(None) => "absent",
            None => "damaged",
        };
        console
            .row(&[&name, &date, &state], || json!({ "checkpoint": checkpoint, "state": state }));
    }
    Ok(())
}
