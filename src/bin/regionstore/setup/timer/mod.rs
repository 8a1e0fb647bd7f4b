//! Has the system run a job every night, as the user who sets it up.

#[cfg(unix)]
mod cron;
#[cfg(unix)]
mod systemd;

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use jiff::civil::Time;

use super::plan::plain_name;
use crate::failure::{Result, Status};
use crate::job::environment::cannot_start;
use crate::job::{Job, folder_of, jobs_folder};
use crate::text::quote_path;

pub struct Timer {
    pub at: Time,
    /// The same for the same job, so that installing it again replaces it.
    name: String,
    /// For a shell.
    command: String,
    kind: Kind,
}

enum Kind {
    #[cfg(unix)]
    Systemd(systemd::Manager),
    #[cfg(unix)]
    Cron,
    #[cfg(not(unix))]
    Task,
}

pub fn parse_clock(text: &str) -> std::result::Result<Time, &'static str> {
    Time::strptime("%H:%M", text.trim()).map_err(|_| "expected a time such as 04:00 or 16:30")
}

/// By its name on the path, if it has one: an upgrade keeps that, and may move what it leads to.
pub fn this_program() -> Result<PathBuf> {
    let own = std::env::current_exe().map_err(cannot_start)?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let named = std::env::split_paths(&path).map(|folder| folder.join("regionstore"));
    let is_own = |it: &PathBuf| it.is_absolute() && it.canonicalize().is_ok_and(|it| it == own);
    Ok(named.into_iter().find(is_own).unwrap_or(own))
}

impl Timer {
    /// Changes nothing yet.
    pub fn for_job(job: &Job, at: Option<Time>, unit_folder: Option<PathBuf>) -> Result<Self> {
        let paths = [this_program()?, job.file.clone()];
        // No two versions of cron agree on a backslash.
        let is_odd = |c: char| c.is_control() || cfg!(unix) && c == '\\';
        if let Some(path) = paths.iter().find(|it| it.to_str().is_none_or(|it| it.contains(is_odd)))
        {
            let cause = "a timer cannot take this path; choose a plainer one";
            return Err(Status::Error.because(format!("{}: {cause}", path.display())));
        }
        let kind = Kind::of_this_system(unit_folder).ok_or_else(|| {
            Status::Error.because(format!(
                "this machine has neither systemd nor cron. Keep this running instead: {} --every 1d",
                job.command("run")
            ))
        })?;
        Ok(Self {
            at: at.unwrap_or(Time::constant(4, 0, 0, 0)),
            name: name_for(&job.file),
            command: format!("{} run {}", quote_path(&paths[0]), quote_path(&paths[1])),
            kind,
        })
    }

    /// Gives lines for the report.
    pub fn install(self) -> Result<Vec<String>> {
        let removal = match &self.kind {
            #[cfg(unix)]
            Kind::Systemd(manager) => manager.install(&self)?,
            #[cfg(unix)]
            Kind::Cron => cron::install(&self)?,
            #[cfg(not(unix))]
            Kind::Task => {
                let at = self.at.strftime("%H:%M").to_string();
                let when = ["/Create", "/F", "/SC", "DAILY", "/ST", &at];
                let what = ["/TN", &self.name, "/TR", &self.command];
                must("schtasks", &[&when[..], &what].concat(), b"")?;
                format!("schtasks /Delete /TN {}", self.name)
            }
        };
        Ok(vec![format!("Installed {self}"), format!("To remove it: {removal}")])
    }
}

impl Kind {
    /// A timer of systemd makes up for a night on which the machine was off.
    #[cfg(unix)]
    fn of_this_system(unit_folder: Option<PathBuf>) -> Option<Self> {
        match systemd::Manager::of_this_user(unit_folder) {
            Some(manager) if manager.outlasts_logins() => Some(Self::Systemd(manager)),
            _ if cron::is_installed() => Some(Self::Cron),
            manager => manager.map(Self::Systemd),
        }
    }

    #[cfg(not(unix))]
    fn of_this_system(_: Option<PathBuf>) -> Option<Self> {
        Some(Self::Task)
    }
}

impl fmt::Display for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            #[cfg(unix)]
            Kind::Systemd(_) => write!(f, "the systemd timer {}", self.name)?,
            #[cfg(unix)]
            Kind::Cron => f.write_str("a line in your crontab")?,
            #[cfg(not(unix))]
            Kind::Task => write!(f, "the task {}, which runs while you are logged on", self.name)?,
        }
        write!(f, ", for {} each day", self.at.strftime("%H:%M"))
    }
}

/// Jobs in other folders may have the same name, and must not take each other's timer.
fn name_for(job: &Path) -> String {
    let stem = job.file_stem().unwrap_or_default();
    let name = plain_name(stem);
    if *stem == *name && jobs_folder().is_ok_and(|folder| folder == folder_of(job)) {
        return format!("regionstore-{name}");
    }
    let hash = xxhash_rust::xxh3::xxh3_64(job.as_os_str().as_encoded_bytes());
    format!("regionstore-{name}-{:08x}", hash as u32)
}

fn call(program: &str, arguments: &[&str], input: &[u8]) -> std::io::Result<Output> {
    let mut command = Command::new(program);
    command.args(arguments).env("LC_ALL", "C");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let fed = child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input));
    let output = child.wait_with_output()?;
    if output.status.success() { fed.map(|()| output) } else { Ok(output) }
}

fn must(program: &str, arguments: &[&str], input: &[u8]) -> Result {
    let cause = match call(program, arguments, input) {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Status::Error.because(format!("`{program} {}` has failed: {cause}", arguments.join(" "))))
}
