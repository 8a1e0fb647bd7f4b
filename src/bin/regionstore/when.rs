//! Which state of a database a command means: now, a checkpoint, or the checkpoint of a time.

use regionstore::{CheckpointKind, Database, Snapshot};

use crate::failure::{Result, Status};
use crate::time::{parse_time, show_time};

#[derive(clap::Args, Clone, Default)]
pub struct When {
    /// As it was at this checkpoint
    #[arg(long, value_name = "NAME")]
    pub checkpoint: Option<String>,
    /// As it was at the latest checkpoint not after TIME: an age such as 2h or 7d, or a date such
    /// as "2026-03-01 18:30"
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "checkpoint")]
    pub at: Option<u64>,
}

impl When {
    /// The name of the checkpoint that is meant, or `None` for now.
    pub fn checkpoint_name(&self, db: &Database) -> Result<Option<String>> {
        self.at
            .map_or_else(|| Ok(self.checkpoint.clone()), |time| checkpoint_at(db, time).map(Some))
    }

    /// For commands that have nothing to do without a checkpoint.
    pub fn required_name(&self, db: &Database) -> Result<String> {
        let missing = || Status::Usage.because("say when, with --at TIME or --checkpoint NAME");
        self.checkpoint_name(db)?.ok_or_else(missing)
    }

    pub fn open(&self, db: &Database) -> Result<Snapshot> {
        Ok(match self.checkpoint_name(db)? {
            Some(name) => db.open_checkpoint(&name)?,
            None => db.snapshot(),
        })
    }
}

fn checkpoint_at(db: &Database, time: u64) -> Result<String> {
    if let Some(checkpoint) = db.checkpoint_at(time)? {
        return Ok(checkpoint.name().into());
    }
    let mut listed = db.list_checkpoints();
    let earliest = listed.find(|it| !it.as_ref().is_ok_and(|it| it.kind() == CheckpointKind::Undo));
    let hint = earliest.transpose()?.map_or("there is none to choose from".into(), |earliest| {
        format!("the earliest is of {}", show_time(earliest.time()))
    });
    Err(Status::Absent.because(format!("no checkpoint is as old as {}; {hint}", show_time(time))))
}
