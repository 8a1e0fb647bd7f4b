//! What `setup` asks at a terminal. Nothing is asked that an option has said.

use std::io::{ErrorKind, Write};

use dialoguer::Password;
use jiff::civil::Time;

use super::plan::{Wishes, parse_copy};
use super::text::DEFAULT_RULES;
use super::timer::parse_clock;
use crate::failure::{Failure, Result, Status};
use crate::job::environment::Variables;
use crate::job::settings::{Line, LocalPath};
use crate::password::{self, Choice};
use crate::text::escape;

type Parsed<T> = std::result::Result<T, &'static str>;

fn unanswered(error: impl std::fmt::Display) -> Failure {
    Status::Usage.because(format!("nothing was done, since there was no answer: {error}"))
}

fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", escape(line));
}

/// Asks until `parse` takes the answer. `None` for an empty one.
fn ask<T>(question: &str, parse: impl Fn(&str) -> Parsed<T>) -> Result<Option<T>> {
    loop {
        // The terminal's own line editing copes with a URL that is longer than its width.
        let _ = write!(std::io::stderr(), "{}: ", escape(question));
        let line = std::io::stdin().lines().next().unwrap_or(Err(ErrorKind::UnexpectedEof.into()));
        match line.map_err(unanswered)?.trim() {
            "" => return Ok(None),
            // Pasted from a shell or a file manager, it may come in quotes.
            answer => match parse(unquoted(answer)) {
                Ok(answer) => return Ok(Some(answer)),
                Err(cause) => say(cause),
            },
        }
    }
}

fn unquoted(answer: &str) -> &str {
    let inside =
        |quote| answer.strip_prefix(quote)?.strip_suffix(quote).filter(|it| !it.contains(quote));
    inside('"').or(inside('\'')).unwrap_or(answer)
}

fn ask_text(question: &str) -> Result<Option<String>> {
    ask(question, |answer| Ok(answer.to_owned()))
}

/// A whole line, so that the Enter after a `y` does not answer the next question.
fn confirm(question: &str, default: bool) -> Result<bool> {
    let question = format!("{question} [{}]", if default { "Y/n" } else { "y/N" });
    let answer = ask(&question, |answer| match &*answer.to_lowercase() {
        "y" | "yes" => Ok(true),
        "n" | "no" => Ok(false),
        _ => Err("answer y or n"),
    });
    Ok(answer?.unwrap_or(default))
}

pub fn places(wishes: &mut Wishes, default_database: &str) -> Result {
    if wishes.database.is_none() {
        let parse = |answer: &str| Ok(LocalPath::try_from(Line::try_from(answer.to_owned())?)?.0);
        wishes.database = ask(&format!("Folder for the backups [{default_database}]"), parse)?;
    }
    if wishes.copies.is_empty() {
        say(
            "A copy saves you if this machine is lost: a folder on another disk, or s3://bucket/path.",
        );
        wishes.copies.extend(ask("Place for a copy [none]", parse_copy)?);
    }
    Ok(())
}

pub fn s3_keys(variables: &mut Variables) -> Result {
    let Some(id) = ask_text("The store's access key ID [none]")? else { return Ok(()) };
    let secret = Password::new().with_prompt("Its secret key").interact().map_err(unanswered)?;
    variables.insert("AWS_ACCESS_KEY_ID".into(), id);
    variables.insert("AWS_SECRET_ACCESS_KEY".into(), secret.trim().into());
    let places =
        [("AWS_ENDPOINT", "Its endpoint [Amazon's]"), ("AWS_REGION", "Its region [default]")];
    for (name, question) in places {
        if !variables.contains_key(name) {
            variables.extend(ask_text(question)?.map(|answer| (name.into(), answer)));
        }
    }
    Ok(())
}

pub fn password() -> Result<Choice> {
    if !confirm("A server's folder holds passwords and tokens. Encrypt the copy?", true)? {
        return Ok(Choice::Refused);
    }
    let password = password::ask_new()?;
    while !confirm(
        "Are the password and the store's keys also kept away from this machine?",
        false,
    )? {
        say(
            "If this machine is lost, nothing else opens the copy. Put them in a password manager \
             or on paper now.",
        );
    }
    Ok(Choice::Password(password))
}

pub fn habits(wishes: &mut Wishes) -> Result {
    wishes.keep_all = wishes.keep_all || !confirm(&format!("Keep only {DEFAULT_RULES}?"), true)?;
    if wishes.on_failure.is_none() {
        wishes.on_failure =
            ask_text("A URL, such as a Discord webhook, or a command to tell of failure [none]")?;
    }
    if wishes.on_success.is_none() {
        say(
            "Only a service that expects a daily ping can notice that the job has stopped running.",
        );
        wishes.on_success = ask_text("A URL or a command to tell of success [none]")?;
    }
    Ok(())
}

pub fn wants_timer() -> Result<bool> {
    confirm("Install a timer that runs it every night?", true)
}

pub fn time_of_day(default: Time) -> Result<Time> {
    let question = format!("At what time [{}]", default.strftime("%H:%M"));
    Ok(ask(&question, parse_clock)?.unwrap_or(default))
}

pub fn go_ahead(intent: &[String]) -> Result<bool> {
    say("");
    intent.iter().for_each(|line| say(&format!("  {line}")));
    confirm("Go ahead?", true)
}
