//! The variables that a job needs, kept in a file: a timer has none of those that the owner's shell had.
//!
//! The stores' clients read the environment, and a process cannot safely change its own. So `run`
//! starts itself anew with them, and a round by hand works exactly as the timer's does.

use std::collections::BTreeMap;
use std::process::Command;

use super::Job;
use super::settings::parse_toml;
use crate::failure::{Result, Status};
use crate::hook::JOB_KEYS_VARIABLE;
use crate::text::read_typed;

pub type Variables = BTreeMap<String, String>;

/// The start of the names of each store's variables, by the scheme of its URLs.
pub const STORES: [(&str, &str); 3] = [("s3:", "AWS_"), ("gs:", "GOOGLE_"), ("az:", "AZURE_")];
/// What is no secret, and what the owner's commands may need.
pub const GENERAL: [&str; 12] = [
    "PATH",
    "HOME",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];

/// Returns only if this process has the job's variables.
pub fn enter(job: &Job) -> Result {
    let file = job.environment_file().filter(|_| std::env::var_os(JOB_KEYS_VARIABLE).is_none());
    let Some(file) = file else { return Ok(()) };
    let variables: Variables =
        parse_toml(&read_typed(&file)?, &file, |_| "expected NAME = \"value\"".into())?;

    let mut command = this_command()?;
    // A token or an endpoint of the shell's must not be mixed with the job's keys.
    let is_of_job = |start: &&str| variables.keys().any(|name| name.starts_with(start));
    for start in STORES.map(|(_, start)| start).into_iter().filter(is_of_job) {
        let names = std::env::vars_os().map(|(name, _)| name);
        for name in names.filter(|name| name.to_string_lossy().starts_with(start)) {
            command.env_remove(name);
        }
    }
    let keys: Vec<_> = variables.keys().map(String::as_str).collect();
    let keys: Vec<_> = keys.into_iter().filter(|name| !GENERAL.contains(name)).collect();
    // Windows takes an empty variable for none.
    command.envs(&variables).env(JOB_KEYS_VARIABLE, keys.join(",") + ",");
    Err(cannot_start(become_it(&mut command)))
}

/// This program, with the arguments that it was given.
pub fn this_command() -> Result<Command> {
    let mut command = Command::new(std::env::current_exe().map_err(cannot_start)?);
    command.args(std::env::args_os().skip(1));
    Ok(command)
}

pub fn cannot_start(error: std::io::Error) -> crate::failure::Failure {
    Status::Error.because(format!("cannot start a round: {error}"))
}

#[cfg(unix)]
fn become_it(command: &mut Command) -> std::io::Error {
    std::os::unix::process::CommandExt::exec(command)
}

#[cfg(not(unix))]
fn become_it(command: &mut Command) -> std::io::Error {
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(Status::Error as i32)),
        Err(error) => error,
    }
}
