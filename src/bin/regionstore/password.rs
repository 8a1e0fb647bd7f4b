//! The password of an encrypted bucket: from a file, the environment or a prompt. No message shows one.

use std::cell::OnceCell;
use std::env::VarError;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

use crate::console::warn;
use crate::failure::{Failure, Result, Status, io_failure};

pub const VARIABLE: &str = "REGIONSTORE_PASSWORD";
/// For an error about a password.
pub const WAYS: &str =
    "The password comes from --password-file or REGIONSTORE_PASSWORD; --no-password goes without";
const MAX_FILE_LEN: u64 = 4096;

pub type Secret = Zeroizing<String>;

#[derive(Clone)]
pub enum Choice {
    Password(Secret),
    /// The user wants none.
    Refused,
    Unsaid,
}

#[derive(clap::Args, Clone)]
pub struct Passwords {
    /// A file with the password that encrypts the bucket [default: REGIONSTORE_PASSWORD, or a prompt]
    #[arg(long, global = true, display_order = 124, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Go without a password, also for a new copy of a server and if REGIONSTORE_PASSWORD is set
    #[arg(long, global = true, display_order = 125, conflicts_with = "password_file")]
    no_password: bool,
    /// The file may be a pipe, which can be read only once.
    #[arg(skip)]
    given: OnceCell<Choice>,
}

impl Passwords {
    pub fn file(&self) -> Option<&Path> {
        self.password_file.as_deref()
    }

    /// What the options and the environment say. It never asks.
    pub fn given(&self) -> Result<Choice> {
        if let Some(choice) = self.given.get() {
            return Ok(choice.clone());
        }
        let choice = match (&self.password_file, std::env::var(VARIABLE)) {
            _ if self.no_password => Choice::Refused,
            (Some(file), _) => Choice::Password(read_file(file)?),
            (None, Ok(text)) => Choice::Password(one_line(&Zeroizing::new(text), VARIABLE)?),
            (None, Err(VarError::NotPresent)) => Choice::Unsaid,
            (None, Err(_)) => return Err(Status::Usage.because(format!("{VARIABLE} is not UTF-8"))),
        };
        Ok(self.given.get_or_init(|| choice).clone())
    }

    /// Whether a file was given, and nothing has needed it so far.
    pub fn is_file_unused(&self) -> bool {
        self.password_file.is_some() && self.given.get().is_none()
    }

    pub fn warn_if_unused(&self) {
        if self.is_file_unused() {
            warn("--password-file had no effect: only a world at a URL is encrypted");
        }
    }
}

/// For a password that would have no effect on what is written to `folder`.
pub fn not_for_folder(folder: &Path) -> Failure {
    Status::Usage.because(format!(
        "{}: a password was given, but a folder is never encrypted. Back up to a URL such as \
         file:///mnt/backups/world for an encrypted copy, or give --no-password instead",
        folder.display()
    ))
}

/// An empty one is refused: it is what a script passes on when it has failed to get the password.
fn one_line(text: &str, source: &str) -> Result<Secret> {
    let line = text.trim_end_matches(['\r', '\n']);
    let refuse = |cause| Err(Status::Usage.because(format!("{source}: {cause}")));
    if line.trim().is_empty() {
        refuse("the password is empty")
    } else if line.contains(['\r', '\n', '\0']) {
        refuse("a password is one line of text, in UTF-8 or with a byte-order mark")
    } else {
        Ok(Zeroizing::new(line.into()))
    }
}

pub fn read_file(path: &Path) -> Result<Secret> {
    let (mut bytes, source) = (Zeroizing::new(Vec::new()), path.display().to_string());
    let read = File::open(path).and_then(|it| it.take(MAX_FILE_LEN + 1).read_to_end(&mut bytes));
    if read.map_err(io_failure(path))? as u64 > MAX_FILE_LEN {
        let cause = format!("{source}: a password's file has at most {MAX_FILE_LEN} bytes");
        return Err(Status::Usage.because(cause));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => one_line(&text, &source),
        _ => Err(Status::Usage.because(format!("{source}: this is not text; save it as UTF-8"))),
    }
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

fn unanswered(error: dialoguer::Error) -> Failure {
    Status::Usage.because(format!("cannot ask: {error}"))
}

fn typed(prompt: dialoguer::Password<'_>) -> Result<Secret> {
    let text = prompt.allow_empty_password(true).report(false).interact().map_err(unanswered)?;
    one_line(&Zeroizing::new(text), "the prompt")
}

pub fn ask() -> Result<Secret> {
    typed(dialoguer::Password::new().with_prompt("Password"))
}

pub fn ask_new() -> Result<Secret> {
    let prompt = "New password (without it, nothing can be restored)";
    typed(dialoguer::Password::new().with_prompt(prompt).with_confirmation("Again", "They differ"))
}

/// Whoever expects a prompt for the password must notice if a store has made the bucket a clear one.
pub fn confirm_clear() -> Result {
    let prompt = "This copy is not encrypted. Send the server's files in the clear?";
    match dialoguer::Confirm::new().with_prompt(prompt).default(false).interact() {
        Ok(true) => Ok(()),
        Ok(false) => Err(Status::Usage.because("nothing was sent; `bucket encrypt` encrypts it")),
        Err(error) => Err(unanswered(error)),
    }
}
