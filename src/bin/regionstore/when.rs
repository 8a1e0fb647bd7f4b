//! Which state of a database a command means: now, a checkpoint, or the checkpoint of a time.

use regionstore::{Checkpoint, CheckpointKind, Database, Snapshot};

use crate::console::warn;
use crate::failure::{Failure, Result, Status};
use crate::time::{parse_latest_time, show_time};

#[derive(clap::Args, Clone, Default)]
pub struct When {
    /// As it was at this checkpoint
    #[arg(long, value_name = "NAME")]
    pub checkpoint: Option<String>,
    /// As it was at the latest checkpoint not after TIME: an age such as 2h or 7d, yesterday, or
    /// a date such as "2026-03-01 18:30"
    #[arg(long, value_name = "TIME", value_parser = parse_latest_time, conflicts_with = "checkpoint")]
    pub at: Option<u64>,
}

/// A checkpoint that was named, or chosen by a time.
pub struct Chosen {
    pub name: String,
    /// When it was made, if a time chose it.
    time: Option<u64>,
}

impl std::fmt::Display for Chosen {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)?;
        self.time.map_or(Ok(()), |time| write!(f, " of {}", show_time(time)))
    }
}

pub fn no_time_given() -> Failure {
    Status::Usage.because("say when, with --at TIME or --checkpoint NAME")
}

impl When {
    /// The checkpoint that is meant, or `None` for now. The command's report must name it.
    pub fn choose(&self, db: &Database) -> Result<Option<Chosen>> {
        let Some(time) = self.at else {
            return Ok(self.checkpoint.clone().map(|name| Chosen { name, time: None }));
        };
        let checkpoint = checkpoint_at(db, time)?;
        Ok(Some(Chosen { name: checkpoint.name().into(), time: Some(checkpoint.time()) }))
    }

    /// For commands whose output is data: a choice by time is told on standard error.
    pub fn checkpoint_name(&self, db: &Database) -> Result<Option<String>> {
        let chosen = self.choose(db)?;
        if let Some(chosen) = chosen.as_ref().filter(|chosen| chosen.time.is_some()) {
            warn(format!("chose the checkpoint {chosen}"));
        }
        Ok(chosen.map(|chosen| chosen.name))
    }

    /// For commands that have nothing to do without a checkpoint.
    pub fn required_name(&self, db: &Database) -> Result<String> {
        self.checkpoint_name(db)?.ok_or_else(no_time_given)
    }

    pub fn open(&self, db: &Database) -> Result<Snapshot> {
        Ok(match self.checkpoint_name(db)? {
            Some(name) => db.open_checkpoint(&name)?,
            None => db.snapshot(),
        })
    }
}

fn checkpoint_at(db: &Database, time: u64) -> Result<Checkpoint> {
    if let Some(checkpoint) = db.checkpoint_at(time)? {
        return Ok(checkpoint);
    }
    let mut listed = db.list_checkpoints();
    let earliest = listed.find(|it| !it.as_ref().is_ok_and(|it| it.kind() == CheckpointKind::Undo));
    let hint = earliest.transpose()?.map_or("there is none to choose from".into(), |earliest| {
        format!("the earliest is of {}", show_time(earliest.time()))
    });
    Err(Status::Absent.because(format!("no checkpoint is as old as {}; {hint}", show_time(time))))
}
