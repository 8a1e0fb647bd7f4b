//! `checkpoint`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use regionstore::CheckpointKind;
use regionstore::retention::Retention;
use serde_json::{Value, json};

use crate::console::Console;
use crate::failure::{Result, Status};
use crate::open::Opener;
use crate::text::{count, show_bytes};
use crate::time::show_time;

/// Make, list, drop and thin checkpoints
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  regionstore checkpoint make world.db before-update
  regionstore checkpoint drop world.db before-update
  regionstore checkpoint thin world.db --keep-daily 7 --keep-weekly 8 --keep-monthly 24")]
pub enum Checkpoint {
    /// Keep the database as it is now under a name; this copies nothing
    #[command(alias = "create")]
    Make {
        /// The database
        db: PathBuf,
        /// The checkpoint's name
        name: String,
    },
    /// List checkpoints, oldest first: name, time in Unix ms
    #[command(alias = "ls")]
    List {
        /// The database
        db: PathBuf,
        /// Add each one's date and kind, and say what history takes [default on a terminal]
        #[arg(long, short)]
        long: bool,
    },
    /// Drop a checkpoint, and free what only it needed
    #[command(alias = "rm")]
    Drop {
        /// The database
        db: PathBuf,
        /// The checkpoint's name
        name: String,
    },
    Thin(Thin),
}

impl Checkpoint {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        match self {
            Self::Make { db, name } => {
                let db = open.write(&db)?;
                db.checkpoint(&name)?;
                open.close(db)
            }
            Self::List { db, long } => {
                let is_for_a_person = io::stdout().is_terminal() && !console.is_json();
                list(&db, long || is_for_a_person, open, console)
            }
            Self::Drop { db, name } => {
                let db = open.write(&db)?;
                if db.drop_checkpoints([&name])? == 0 {
                    return Err(
                        Status::Absent.because(format!("there is no checkpoint \"{name}\""))
                    );
                }
                open.close(db)
            }
            Self::Thin(thin) => thin.run(open, console),
        }
    }
}

fn list(db: &Path, long: bool, open: &Opener, console: &mut Console) -> Result {
    let db = open.read(db)?;
    if long {
        console.begin_list_in_report("checkpoints")
    } else {
        console.begin_list()
    }
    let mut listed = 0;
    for checkpoint in db.list_checkpoints() {
        if let Some(checkpoint) = console.past_damage(checkpoint)? {
            show(&checkpoint, long, console);
            listed += 1;
        }
        if console.is_closed() {
            return Ok(());
        }
    }
    if long && let Some(disk) = console.past_damage(db.disk_usage())? {
        let [history, all] = [disk.history(), disk.bytes()].map(show_bytes);
        let line =
            format!("{}; history takes about {history} of {all}", count(listed, "checkpoint"));
        let json = json!({ "history_bytes": disk.history(), "disk_bytes": disk.bytes() });
        console.report([line], json);
    }
    Ok(())
}

fn show(checkpoint: &regionstore::Checkpoint, long: bool, console: &mut Console) {
    let (name, time) = (checkpoint.name(), checkpoint.time());
    let json = || checkpoint_json(checkpoint);
    if long {
        console.row(&[&name, &time, &show_time(time), &kind_name(checkpoint.kind())], json);
    } else {
        console.row(&[&name, &time], json);
    }
}

pub fn checkpoint_json(checkpoint: &regionstore::Checkpoint) -> Value {
    let kind = kind_name(checkpoint.kind());
    json!({ "name": checkpoint.name(), "time": checkpoint.time(), "kind": kind })
}

fn kind_name(kind: CheckpointKind) -> &'static str {
    match kind {
        CheckpointKind::Automatic => "automatic",
        CheckpointKind::Undo => "undo",
        _ => "named",
    }
}

/// Drop the checkpoints that no rule keeps; only says which without --yes
#[derive(clap::Args)]
#[command(after_help = "\
Days, weeks and months are local, and only those that have a checkpoint count. The checkpoint that
undoes a rollback stays as long as one from before it does.

Example:
  regionstore checkpoint thin world.db --keep-daily 7 --keep-weekly 8 --keep-monthly 24 --yes")]
pub struct Thin {
    /// The database
    db: PathBuf,
    #[command(flatten)]
    rules: Rules,
    /// Thin also the checkpoints that a person named, as all of release 0.1 count
    #[arg(long)]
    include_named: bool,
    /// Drop them, and free their space
    #[arg(long)]
    yes: bool,
}

#[derive(clap::Args)]
#[group(required = true)]
struct Rules {
    /// Keep the last N
    #[arg(long, value_name = "N")]
    keep_last: Option<u32>,
    /// Keep the last one of each of the last N hours
    #[arg(long, value_name = "N")]
    keep_hourly: Option<u32>,
    /// The same for days
    #[arg(long, value_name = "N")]
    keep_daily: Option<u32>,
    /// The same for weeks
    #[arg(long, value_name = "N")]
    keep_weekly: Option<u32>,
    /// The same for months
    #[arg(long, value_name = "N")]
    keep_monthly: Option<u32>,
}

impl Thin {
    fn run(self, open: &Opener, console: &mut Console) -> Result {
        let policy = self.policy()?;
        let db = open.write_if(self.yes, &self.db)?;
        let all = db.list_checkpoints().collect::<regionstore::Result<Vec<_>>>()?;
        let expired = policy.expired(&all);
        console.begin_list_in_report("dropped");
        expired.iter().for_each(|checkpoint| show(checkpoint, true, console));

        let (dropped, kept) =
            (count(expired.len() as u64, "checkpoint"), all.len() - expired.len());
        let mut lines = vec![if self.yes {
            db.drop_checkpoints(expired.iter().map(|checkpoint| checkpoint.name()))?;
            format!("Dropped {dropped} and kept {kept}")
        } else {
            format!("Would drop {dropped} and keep {kept}; add --yes to do it")
        }];
        let named = all.iter().filter(|it| it.kind() == CheckpointKind::Named).count();
        if named > 0 && !self.include_named {
            lines.push(format!(
                "Spared {named} that a person named; --include-named thins those too"
            ));
        }
        console.report(lines, json!({ "count": expired.len(), "kept": kept, "applied": self.yes }));
        open.close(db)
    }

    fn policy(&self) -> Result<Retention> {
        let Rules { keep_last, keep_hourly, keep_daily, keep_weekly, keep_monthly } = self.rules;
        let counts = [keep_last, keep_hourly, keep_daily, keep_weekly, keep_monthly];
        match counts.map(Option::unwrap_or_default) {
            [0, 0, 0, 0, 0] => {
                Err(Status::Usage.because("these rules keep nothing; give one above 0"))
            }
            [last, hours, days, weeks, months] => {
                let policy = Retention::new().thin_named(self.include_named).last(last);
                Ok(policy.hourly(hours).daily(days).weekly(weeks).monthly(months))
            }
        }
    }
}
