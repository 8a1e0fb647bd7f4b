//! `verify`, `repair`, `compact` and `backup`.

use std::path::PathBuf;

use regionstore::{Address, Damage, Fate};
use serde_json::{Value, json};

use crate::console::{Console, LongWork};
use crate::failure::Result;
use crate::open::{Opener, no_database};
use crate::text::{box_json, count, show_bytes};

/// Check every byte that the database relies on; the exit status is 4 if there is damage
#[derive(clap::Args)]
#[command(after_help = "Example:\n  regionstore verify world.db")]
pub struct Verify {
    /// The database
    db: PathBuf,
}

impl Verify {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let report = open.read(&self.db)?.verify_with(&LongWork::start("verifying").progress)?;
        let (chunks, files) = (count(report.chunks(), "chunk"), count(report.files(), "file"));
        let verdict = if report.is_sound() {
            "all is sound".into()
        } else {
            console.found_damage();
            let places = count(report.damage().len() as u64, "place");
            format!("damage in {places}; `regionstore repair` saves what is left")
        };
        let json = json!({
            "sound": report.is_sound(),
            "chunks": report.chunks(),
            "files": report.files(),
            "damage": report.damage().iter().map(damage_json).collect::<Value>(),
        });
        let lines = report.damage().iter().map(Damage::to_string);
        console.report(lines.chain([format!("Checked {chunks} in {files}: {verdict}")]), json);
        Ok(())
    }
}

pub fn address_json(address: &Address) -> Value {
    match address {
        Address::Chunk { layer, position: [x, y, z] } => {
            json!({ "layer": layer, "x": x, "y": y, "z": z })
        }
        Address::Value(name) => json!({ "value": name }),
        _ => json!({}),
    }
}

fn damage_json(damage: &Damage) -> Value {
    let mut json =
        damage.address().map_or_else(|| json!({ "layer": damage.layer() }), address_json);
    json["bounds"] = damage.bounds().map(box_json).into();
    json["path"] = damage.path().to_string_lossy().into();
    json["cause"] = damage.cause().into();
    json
}

/// Save what is left of a database into a new one; the exit status is 4 if anything is lost
#[derive(clap::Args)]
#[command(
    after_help = "Stop the server first.\n\nExample:\n  regionstore repair world.db repaired.db"
)]
pub struct Repair {
    /// The damaged database, which is only read
    db: PathBuf,
    /// The new database, which must not exist
    out: PathBuf,
}

impl Repair {
    pub fn run(self, console: &mut Console) -> Result {
        let report =
            regionstore::repair_with(&self.db, &self.out, &LongWork::start("repairing").progress);
        let report = report.map_err(no_database)?;
        let mut lines: Vec<_> =
            report.chunks().map(|(address, fate)| format!("{address}: {fate}")).collect();
        if report.unlisted() > 0 {
            lines.push(format!("and {} more", report.unlisted()));
        }
        lines.extend(report.gaps().iter().map(|gap| format!("chunks may be missing: {gap}")));
        let left = report.checkpoints_left_behind();
        lines.extend(left.iter().map(|name| format!("checkpoint \"{name}\" is not carried over")));
        lines.push(format!(
            "Saved {} and rebuilt {}: {}",
            count(report.saved(), "chunk"),
            count(report.rebuilt_blocks(), "block"),
            if report.is_complete() { "nothing is lost" } else { "see above for what is lost" },
        ));
        if !report.is_complete() {
            console.found_damage();
        }
        let affected = report.chunks().map(|(address, fate)| {
            let mut json = address_json(address);
            json["fate"] = json!(match fate {
                Fate::Lost => "lost",
                Fate::Older => "older",
                _ => "unconfirmed",
            });
            json
        });
        let json = json!({
            "complete": report.is_complete(),
            "saved": report.saved(),
            "rebuilt_blocks": report.rebuilt_blocks(),
            "affected": affected.collect::<Value>(),
            "unlisted": report.unlisted(),
            "gaps": report.gaps().iter().map(damage_json).collect::<Value>(),
            "checkpoints_left_behind": left,
        });
        console.report(lines, json);
        Ok(())
    }
}

/// Rewrite the database in its smallest form
#[derive(clap::Args)]
#[command(after_help = "Example:\n  regionstore compact world.db")]
pub struct Compact {
    /// The database
    db: PathBuf,
}

impl Compact {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let db = open.write(&self.db)?;
        let before = db.disk_usage()?.bytes();
        db.compact_with(&LongWork::start("compacting").progress)?;
        let (after, checkpoints) = (db.disk_usage()?.bytes(), db.checkpoints().len() as u64);
        db.close()?;
        let mut line = format!("Compacted {} to {}", show_bytes(before), show_bytes(after));
        if checkpoints > 0 {
            line += &format!(", with the old files of {}", count(checkpoints, "checkpoint"));
        }
        console.report([line], json!({ "bytes_before": before, "bytes_after": after }));
        Ok(())
    }
}

/// Copy the database, also beside a running server; run again, it copies only what is new
#[derive(clap::Args)]
#[command(after_help = "Example:\n  regionstore backup world.db /mnt/backups/world.db")]
pub struct Backup {
    /// The database
    db: PathBuf,
    /// A new folder, or an earlier backup of this database
    dest: PathBuf,
}

impl Backup {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let db = open.read(&self.db)?;
        let report = db.backup_with(&self.dest, &LongWork::start("copying bytes").progress)?;
        let (commit, files, bytes) =
            (report.commit_number(), report.files_copied(), report.bytes_copied());
        let line = format!(
            "Backed up commit {commit}: copied {} in {}",
            show_bytes(bytes),
            count(files, "file")
        );
        console.report(
            [line],
            json!({ "commit": commit, "files_copied": files, "bytes_copied": bytes }),
        );
        Ok(())
    }
}
