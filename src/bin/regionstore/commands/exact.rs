//! `rollback --exact`.

use regionstore::interop::mirror::{self, RollbackOptions};

use super::rollback::{Target, list_changes, report_json};
use crate::boxes::{TypedArea, show_blocks};
use crate::console::{Console, LongWork};
use crate::failure::Result;
use crate::open::{Opener, find_dimension};
use crate::text::count;
use crate::when::{When, no_time_given};

pub fn run(
    target: &Target,
    when: &When,
    area: TypedArea,
    open: &Opener,
    console: &mut Console,
) -> Result {
    let db = open.write_if(target.yes, &target.db)?;
    let checkpoint = when.choose(&db)?.ok_or_else(no_time_given)?;
    let blocks =
        area.blocks(find_dimension(&db.snapshot(), target.dimension.as_deref()).ok().as_ref());
    let options = RollbackOptions::exact(&checkpoint.name, blocks)
        .dry_run(!target.yes)
        .server_is_stopped(target.server_stopped);
    let options = target.dimension.iter().fold(options, RollbackOptions::dimension);
    let report = mirror::roll_back(
        &db.with_progress(&LongWork::start("rolling back").progress),
        &target.world,
        options,
    )?;
    list_changes(&report, console);

    let (area, chunks) = (show_blocks(blocks), count(report.changes.len() as u64, "chunk"));
    let what = match report.blocks {
        0 => format!("what lies in {area}, in {chunks},"),
        blocks => format!("{} and all else in {area}, in {chunks},", count(blocks, "block")),
    };
    let mut lines = vec![match (report.changes.is_empty(), target.yes) {
        (true, _) if report.chunks_left > 0 => {
            format!("Nothing in {area} can go back to {checkpoint}")
        }
        (true, _) => format!("{area} is as it was at {checkpoint}"),
        (false, true) => format!("Rolled {what} back to {checkpoint}"),
        (false, false) => format!("Would roll {what} back to {checkpoint}; add --yes to do it"),
    }];
    if report.chunks_left > 0 {
        lines.push(format!("Left {} alone, as said above", count(report.chunks_left, "chunk")));
    }
    let undo = |checkpoint| target.undo_line(checkpoint, &format!("--area {area} --exact"));
    lines.extend(report.undo_checkpoint.as_deref().map(undo));
    let mut json = report_json(&report, target.yes);
    json["checkpoint"] = checkpoint.name.into();
    json["blocks"] = report.blocks.into();
    console.report(lines, json);
    open.close(db)
}
