//! Runs a command of the owner's in the shell, for a limited time.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::signals::is_interrupted;

const DEFAULT_LIMIT: Duration = Duration::from_secs(10 * 60);
const TICK: Duration = Duration::from_millis(10);
/// Names the variables that a job has taken from its file of keys, with commas between them.
pub const JOB_KEYS_VARIABLE: &str = "REGIONSTORE_JOB_KEYS";

pub struct Hook<'a> {
    /// What messages call it. They never quote the line, which may hold a secret.
    pub label: &'a str,
    pub line: &'a str,
    pub limit: Option<Duration>,
    pub folder: Option<&'a Path>,
    /// It runs to its end also after Ctrl-C.
    pub is_cleanup: bool,
    /// No more than a pipe holds, so that writing it never waits.
    pub input: &'a str,
    pub variables: &'a [(&'a str, &'a str)],
}

impl Hook<'_> {
    pub fn run(&self) -> Result<(), String> {
        let mut command = shell(self.line);
        // Standard output is for our own report, which may be JSON.
        command.stdin(Stdio::piped()).stdout(io::stderr()).envs(self.variables.iter().copied());
        if let Some(folder) = self.folder {
            command.current_dir(folder);
        }
        // It may start a server, whose plugins have no business with these.
        let keys = std::env::var(JOB_KEYS_VARIABLE).unwrap_or_default();
        let own = ["REGIONSTORE_PASSWORD", crate::pause::PASSWORD_VARIABLE, JOB_KEYS_VARIABLE];
        for name in keys.split(',').filter(|name| !name.is_empty()).chain(own) {
            command.env_remove(name);
        }
        match command.spawn().and_then(|mut child| self.wait(&mut child)) {
            Ok(None) => Ok(()),
            Ok(Some(end)) => Err(format!("{} {end}", self.label)),
            Err(error) => Err(format!("{} cannot be run: {error}", self.label)),
        }
    }

    /// Says how it ended, unless that was well.
    fn wait(&self, child: &mut Child) -> io::Result<Option<String>> {
        // It need not read its input.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(self.input.as_bytes()));
        let (start, limit) = (Instant::now(), self.limit.unwrap_or(DEFAULT_LIMIT));
        let end = loop {
            if let Some(status) = child.try_wait()? {
                return Ok((!status.success()).then(|| format!("has failed ({status})")));
            } else if start.elapsed() >= limit {
                break format!("was ended, since it still ran after {limit:?}");
            } else if !self.is_cleanup && is_interrupted() {
                break "was interrupted".into();
            }
            std::thread::sleep(TICK);
        };
        kill(child)?;
        child.wait().map(|_| Some(end))
    }
}

/// In a process group of its own, so that all that it starts can be ended with it.
#[cfg(unix)]
fn shell(line: &str) -> Command {
    use std::os::unix::process::CommandExt;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).process_group(0);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut command = Command::new("cmd");
    command.args(["/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}

#[cfg(unix)]
fn kill(child: &mut Child) -> io::Result<()> {
    use rustix::process::{Pid, Signal, kill_process_group};
    Ok(kill_process_group(Pid::from_child(child), Signal::KILL)?)
}

#[cfg(windows)]
fn kill(child: &mut Child) -> io::Result<()> {
    let tree = ["/F", "/T", "/PID", &child.id().to_string()];
    let ended = Command::new("taskkill").args(tree).output();
    if ended.is_ok_and(|it| it.status.success()) { Ok(()) } else { child.kill() }
}
