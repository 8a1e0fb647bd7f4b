//! `rollback --file` and `rollback --player`.

use std::path::PathBuf;

use regionstore::interop::mirror::{self, Belongings, PutBackOptions};
use serde_json::json;

use super::files::show_change;
use super::rollback::Target;
use crate::console::{Console, LongWork, warn};
use crate::failure::Result;
use crate::open::Opener;
use crate::text::{count, notices_json, quote};
use crate::when::{When, no_time_given};

/// What `rollback` can put back besides an area.
#[derive(clap::Args)]
pub struct PutBack {
    /// A file or a folder in WORLD, which may have wildcards. May be given several times
    #[arg(long, value_name = "PATH", group = "what", conflicts_with = "dimension")]
    file: Vec<PathBuf>,
    /// A player. If several worlds have them, name one with --dimension
    #[arg(long, value_name = "NAME|UUID", group = "what")]
    player: Option<String>,
    /// Of the player, only what they carry and wear
    #[arg(long, requires = "player", conflicts_with_all = ["area", "file"])]
    inventory: bool,
}

impl PutBack {
    pub fn run(self, target: &Target, when: &When, open: &Opener, console: &mut Console) -> Result {
        let db = open.write_if(target.yes, &target.db)?;
        let checkpoint = when.choose(&db)?.ok_or_else(no_time_given)?;
        let paths = || self.file.iter().map(|path| path.to_string_lossy());
        let (what, name) = match self.player.clone() {
            Some(who) if self.inventory => {
                (Belongings::Inventory(who.clone()), format!("the inventory of {who}"))
            }
            Some(who) => (Belongings::Player(who.clone()), format!("the player {who}")),
            None => (Belongings::Files(self.file.clone()), Vec::from_iter(paths()).join(", ")),
        };
        let options = PutBackOptions::new(&checkpoint.name, what)
            .dry_run(!target.yes)
            .server_is_stopped(target.server_stopped);
        let options = target.dimension.iter().fold(options, PutBackOptions::world);
        let work = LongWork::start("rolling back");
        let report = mirror::put_back(&db.with_progress(&work.progress), &target.world, options)?;
        drop(work);

        report.warnings.iter().chain(&report.problems).for_each(warn);
        if !report.problems.is_empty() {
            console.found_damage();
        }
        console.begin_list_in_report("changes");
        report.changes.iter().for_each(|change| show_change(change, console));
        let mut lines = vec![match (report.changes.len(), target.yes) {
            (0, _) if report.files_left > 0 => {
                format!("Nothing of {name} can go back to {checkpoint}")
            }
            (0, _) => format!("Nothing of {name} has changed since {checkpoint}"),
            (_, true) => format!("Rolled {name} back to {checkpoint}"),
            (_, false) => format!("Would roll {name} back to {checkpoint}; add --yes to do it"),
        }];
        if report.changes.iter().any(|change| change.kind == regionstore::ChangeKind::Removed) {
            lines.push("What is listed as removed did not exist then".into());
        }
        if report.files_left > 0 {
            lines.push(format!("Left {} alone, as said above", count(report.files_left, "file")));
        }
        let mut what: Vec<_> = paths().map(|path| format!("--file={}", quote(&path))).collect();
        what.extend(report.player.iter().map(|id| format!("--player={}", quote(id))));
        what.extend(self.inventory.then(|| "--inventory".into()));
        lines.extend(
            report.undo_checkpoint.iter().map(|undo| target.undo_line(undo, &what.join(" "))),
        );
        let json = json!({
            "checkpoint": checkpoint.name,
            "player": report.player,
            "count": report.changes.len(),
            "left": report.files_left,
            "applied": target.yes,
            "undo_checkpoint": report.undo_checkpoint,
            "warnings": notices_json(&report.warnings),
            "problems": notices_json(&report.problems),
        });
        console.report(lines, json);
        open.close(db)
    }
}
