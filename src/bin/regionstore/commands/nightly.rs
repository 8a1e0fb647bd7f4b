//! `run` and `status`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::console::Console;
use crate::failure::{Result, Status};
use crate::job::round::{self, Orders, tell_of_failure};
use crate::job::settings::parse_positive_duration;
use crate::job::verdict::{Verdict, judge};
use crate::job::{Job, Which, environment, every};
use crate::open::Opener;
use crate::signals::end_gently;

/// Do one round of the nightly job: snapshot, thin, back up, collect, and check a part
#[derive(clap::Args)]
#[command(after_help = "\
A step that fails does not stop the others. The exit status is then 1, or 4 for damage.

Examples:
  regionstore run
  regionstore run /backups/regionstore.toml --every 1d")]
pub struct Run {
    #[command(flatten)]
    which: Which,
    /// Start a round now and then at this pace, such as 6h or 1d, until stopped
    #[arg(long, value_name = "TIME", value_parser = parse_positive_duration)]
    every: Option<Duration>,
    /// First give the database the nights that only a copy has, or bring a lost one back. Its own
    /// nights stay
    #[arg(long, conflicts_with = "every")]
    take_back: bool,
    /// Create the database or a copy again, if it is gone for good
    #[arg(long, conflicts_with = "every")]
    start_anew: bool,
    /// This is one of the rounds of --every
    #[arg(long, hide = true)]
    once: bool,
}

impl Run {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        if open.network.passwords.file().is_some() {
            return Err(Status::Usage.because("name that file as password_file in the job's file"));
        }
        let file = self.which.file()?;
        let job = Job::load(&file).map_err(|failure| tell_of_failure(&file, None, failure))?;
        if let Some(interval) = self.every.filter(|_| !self.once) {
            end_gently();
            return every::repeat(&job, interval);
        }
        environment::enter(&job).map_err(|failure| tell_of_failure(&file, Some(&job), failure))?;
        end_gently();
        let orders = Orders {
            takes_back: self.take_back,
            starts_anew: self.start_anew,
            interval: self.every.map(|it| it.as_millis().try_into().unwrap_or(u64::MAX)),
        };
        round::run(&job, orders, open, console)
    }
}

/// Say whether the nightly job keeps you safe: last snapshot, copies, checks, growth and room
#[derive(clap::Args)]
#[command(after_help = "\
The exit status is 0 if all is well, 4 if damage was found, and otherwise 1. Without JOB it judges all.

Example:
  regionstore status")]
pub struct JobStatus {
    #[command(flatten)]
    which: Which,
}

impl JobStatus {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let verdict = |file: &std::path::PathBuf| {
            Job::load(file).and_then(|job| judge(&job, open)).unwrap_or_else(|failure| Verdict {
                is_safe: false,
                found_damage: false,
                lines: vec![format!("NOT SAFE: {}", failure.message)],
                json: json!({
                    "safe": false,
                    "problems": [failure.message],
                    "job": file.to_string_lossy(),
                }),
            })
        };
        let verdicts: Vec<_> = self.which.files()?.iter().map(verdict).collect();
        let is_safe = verdicts.iter().all(|verdict| verdict.is_safe);
        let jobs: Value = verdicts.iter().map(|verdict| verdict.json.clone()).collect();
        let lines: Vec<_> = verdicts.iter().map(|verdict| verdict.lines.clone()).collect();
        console.report(lines.join(&String::new()), json!({ "safe": is_safe, "jobs": jobs }));
        if verdicts.iter().any(|verdict| verdict.found_damage) {
            console.found_damage();
        } else if !is_safe {
            console.found_fault();
        }
        Ok(())
    }
}
