//! `rollback`.

use std::path::PathBuf;

use regionstore::interop::mirror::{self, RollbackOptions};
use regionstore::{Bounds, ChangeKind};
use serde_json::json;

use crate::console::{Console, LongWork, warn};
use crate::failure::Result;
use crate::open::Opener;
use crate::text::{BLOCKS_PER_CHUNK, count, notices_json, parse_area};
use crate::when::When;

/// Put an area of a world back as it was, in the game's own files; only says how without --yes
#[derive(clap::Args)]
#[command(after_help = "\
Terrain, entities and points of interest go back together. A line is `modified`, `added` (gone
since) or `removed` (did not exist then), then a chunk's layer, x, y and z. What is replaced is
kept in a checkpoint first. Players and their inventories are not touched.

Examples:
  regionstore rollback world.db world --at 1d --area 100,200:400,500
  regionstore rollback world.db world --at 2h --area -50,-50:50,50 --dimension nether --yes")]
pub struct Rollback {
    /// The database
    db: PathBuf,
    /// The folder that `snapshot` was given
    world: PathBuf,
    #[command(flatten)]
    when: When,
    /// Two corners, in the coordinates that a player sees; rounded out to whole chunks. In Luanti,
    /// X,Y,Z:X,Y,Z limits the height too
    #[arg(long, value_name = "X,Z:X,Z", value_parser = parse_area, allow_hyphen_values = true)]
    area: Bounds,
    /// nether, end, a name such as mymod:moon, or a folder in WORLD [default: the overworld]
    #[arg(long, value_name = "NAME")]
    dimension: Option<String>,
    /// Make the changes
    #[arg(long)]
    yes: bool,
    /// Confirm that the Luanti server is stopped, which no lock shows
    #[arg(long)]
    server_stopped: bool,
}

impl Rollback {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let db = open.write_if(self.yes, &self.db)?;
        let checkpoint = self.when.required_name(&db)?;
        let report = {
            let work = LongWork::start("rolling back");
            let mut options = RollbackOptions::new(&checkpoint, self.area)
                .dry_run(!self.yes)
                .server_is_stopped(self.server_stopped)
                .progress(&work.progress);
            if let Some(name) = &self.dimension {
                options = options.dimension(name);
            }
            mirror::roll_back(&db, &self.world, options)?
        };
        report.warnings().iter().for_each(warn);
        console.begin_list_in_report("changes");
        let (mut changes, mut removed) = (0, 0);
        for (layer, position, kind) in report.changes() {
            console.chunk_row(kind, layer, position);
            changes += 1;
            removed += u64::from(kind == ChangeKind::Removed);
        }

        let (area, chunks) = (show_area(self.area), count(changes, "chunk"));
        let mut lines = vec![match (changes, self.yes) {
            (0, _) => format!("{area} is as it was at {checkpoint}"),
            (_, true) => format!("Rolled {chunks} in {area} back to {checkpoint}"),
            (_, false) => {
                format!("Would roll {chunks} in {area} back to {checkpoint}; add --yes to do it")
            }
        }];
        if removed > 0 {
            lines.push(format!(
                "The {removed} listed as removed did not exist then; the game generates them anew"
            ));
        }
        let undo = report.undo_checkpoint();
        lines.extend(undo.map(|undo| format!("To undo it, roll back to --checkpoint {undo}")));
        let json = json!({
            "count": changes,
            "applied": self.yes,
            "checkpoint": checkpoint,
            "undo_checkpoint": undo,
            "warnings": notices_json(report.warnings()),
        });
        console.report(lines, json);
        open.close(db)
    }
}

/// The blocks that whole chunks cover, seen from above.
fn show_area(chunks: Bounds) -> String {
    let side = i64::from(BLOCKS_PER_CHUNK);
    let [x, _, z] = chunks.min().map(|axis| i64::from(axis) * side);
    let [far_x, _, far_z] = chunks.max().map(|axis| (i64::from(axis) + 1) * side - 1);
    format!("{x},{z}:{far_x},{far_z}")
}
