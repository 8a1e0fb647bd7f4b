//! `run --every`. Each round is a process of its own, so that it reads the settings afresh, gives
//! all its memory back, and cannot take the schedule down with it.

use std::process::{Child, ExitStatus};
use std::time::Duration;

use super::environment::{cannot_start, this_command};
use super::round::tell_of_failure;
use super::{Job, now};
use crate::console::warn;
use crate::failure::{Result, Status};
use crate::signals::is_interrupted;

const TICK: Duration = Duration::from_millis(50);

/// Goes on until it is stopped.
pub fn repeat(job: &Job, interval: Duration) -> Result {
    // Found once: after an upgrade, the running program no longer has a path.
    let mut command = this_command()?;
    command.arg("--once");
    while !is_interrupted() {
        let start = now();
        let ended = command.spawn().and_then(|mut round| wait(&mut round)).map_err(cannot_start)?;
        let told =
            [Status::Done, Status::Error, Status::Usage, Status::Damage, Status::Interrupted];
        if !told.iter().any(|&status| ended.code() == Some(status as i32)) {
            job.pausing().mend(&job.server, &job.database).iter().for_each(warn);
            let failure = Status::Error.because(format!("a round was cut short ({ended})"));
            warn(tell_of_failure(&job.file, Some(job), failure).message);
        }
        // By the clock, which goes on while a machine sleeps, and which may be set back.
        while u128::from(now().abs_diff(start)) < interval.as_millis() && !is_interrupted() {
            std::thread::sleep(TICK);
        }
    }
    Ok(())
}

fn wait(round: &mut Child) -> std::io::Result<ExitStatus> {
    while !is_interrupted() {
        if let Some(status) = round.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep(TICK);
    }
    // A container's stop reaches only its first process.
    #[cfg(unix)]
    rustix::process::kill_process(
        rustix::process::Pid::from_child(round),
        rustix::process::Signal::TERM,
    )?;
    round.wait()
}
