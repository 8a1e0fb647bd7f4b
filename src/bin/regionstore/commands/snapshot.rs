//! `snapshot`.

use std::path::PathBuf;

use regionstore::interop::mirror::{self, UpdateOptions};
use serde_json::{Value, json};

use crate::console::{Console, LongWork, warn};
use crate::failure::Result;
use crate::open::Opener;
use crate::text::{count, notices_json};

/// Back up a whole Minecraft or Luanti world, and make a checkpoint of it
#[derive(clap::Args)]
#[command(after_help = "\
Only files that have changed are read. What WORLD no longer has is removed from the database, and
stays in earlier checkpoints. What cannot be read is named and kept as it was, and the exit status
is 4. WORLD is never changed. Only its owner can read the database.

Examples:
  regionstore snapshot world world.db
  regionstore snapshot /srv/minecraft server.db --exclude logs --exclude '*.zip'")]
pub struct Snapshot {
    /// A world's folder, or a server's folder with several worlds
    world: PathBuf,
    /// The database to create or bring up to date
    db: PathBuf,
    /// Leave this out from now on: a path in WORLD, which may have wildcards. A lone name with
    /// wildcards matches in every folder. May be given several times
    #[arg(long, value_name = "PATH")]
    exclude: Vec<PathBuf>,
    /// Lift an earlier --exclude
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    /// Read also the files whose size and times are unchanged
    #[arg(long)]
    read_all: bool,
    /// Confirm that another or a nearly empty world is meant, and that emptied regions and vanished
    /// dimensions are to go. Keep it out of a nightly job
    #[arg(long)]
    yes: bool,
}

impl Snapshot {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let options = UpdateOptions::new().read_everything(self.read_all).confirmed(self.yes);
        let options = self.exclude.iter().fold(options, UpdateOptions::exclude);
        let options = self.include.iter().fold(options, UpdateOptions::include);
        let report = open.create(&self.db, |db| {
            let work = LongWork::start("reading");
            let report = mirror::update(&db.with_progress(&work.progress), &self.world, options)?;
            drop(work);
            // Before the sealing that follows, which may fail.
            report.warnings.iter().for_each(warn);
            report.problems.iter().for_each(warn);
            Ok(report)
        })?;

        let line = |all, noun, written: u64, removed: u64| {
            format!("  {}: {written} new or changed, {removed} removed", count(all, noun))
        };
        let mut lines = vec![
            format!("Made the checkpoint {}", report.checkpoint),
            line(report.chunks, "chunk", report.chunks_written, report.chunks_removed),
            line(report.files, "other file", report.files_written, report.files_removed),
        ];
        for (label, names) in
            [("dimensions gone", &report.dimensions_removed), ("excluded", &report.excluded)]
        {
            lines.extend((!names.is_empty()).then(|| format!("  {label}: {}", names.join(", "))));
        }
        if !report.problems.is_empty() {
            console.found_damage();
            let problems = count(report.problems.len() as u64, "problem");
            lines.push(format!("{problems}, named above; what was not read is kept as it was"));
        }
        let json = json!({
            "checkpoint": report.checkpoint,
            "chunks": report.chunks,
            "chunks_written": report.chunks_written,
            "chunks_removed": report.chunks_removed,
            "files": report.files,
            "files_written": report.files_written,
            "files_removed": report.files_removed,
            "files_read": report.files_read,
            "dimensions_removed": report.dimensions_removed,
            "excluded": report.excluded,
            "problems": report.problems.iter().map(ToString::to_string).collect::<Value>(),
            "warnings": notices_json(&report.warnings),
        });
        console.report(lines, json);
        Ok(())
    }
}
