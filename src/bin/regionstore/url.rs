//! Databases at URLs.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use regionstore::interop::mirror::RECORDS_PREFIX;
use regionstore::{Bucket, BucketOptions, Database, ErrorKind};

use crate::failure::{Result, Status};
use crate::password::{self, Choice, Passwords, Secret};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "For URLs")]
pub struct Network {
    /// Where to keep what is fetched [default: `regionstore` in your folder for caches]
    #[arg(long, global = true, display_order = 120, value_name = "FOLDER")]
    disk_cache: Option<PathBuf>,
    /// Megabytes to keep there; 0 for none [default: 1074]
    #[arg(long, global = true, display_order = 121, value_name = "MB")]
    disk_cache_mb: Option<u64>,
    /// Seconds for which the store may fail or stay silent [default: 30]
    #[arg(long, global = true, display_order = 122, value_name = "SECONDS")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    deadline: Option<u64>,
    /// Without keys in the environment, get some from the cloud that this machine runs in
    #[arg(long, global = true, display_order = 123)]
    pub machine_credentials: bool,
    #[command(flatten)]
    pub passwords: Passwords,
    /// So that a command asks once.
    #[arg(skip)]
    typed: OnceCell<Secret>,
}

/// Names that other tools put before a colon to name a store.
const SCHEMES: [&str; 11] =
    ["s3", "gs", "az", "http", "https", "file", "b2", "azure", "sftp", "rest", "rclone"];

/// The text of `path`, if that starts like a URL, even a mistyped one: a local folder called `s3:`
/// would pass for a copy that is safe elsewhere. One letter is a drive of Windows.
pub fn as_url(path: &Path) -> Option<&str> {
    let (scheme, rest) = path.to_str()?.trim_start().split_once(':')?;
    let is_scheme = scheme.len() > 1 && scheme.chars().all(char::is_alphanumeric);
    let is_known = SCHEMES.iter().any(|known| scheme.eq_ignore_ascii_case(known));
    path.to_str().filter(|_| is_known || is_scheme && rest.starts_with("//"))
}

impl Network {
    /// `None` for a local path.
    pub fn bucket_at(&self, path: &Path) -> Result<Option<Bucket>> {
        as_url(path).map(|url| self.bucket(url)).transpose()
    }

    /// At a terminal, it asks for the password if the bucket has one.
    pub fn bucket(&self, url: &str) -> Result<Bucket> {
        self.bucket_asking(url, |is_encrypted| (is_encrypted == Some(true)).then(password::ask))
    }

    /// The same for a backup of `db`. Unless it is told to, no server's goes to others in the clear.
    pub fn bucket_for_backup(&self, db: &Database, url: &str) -> Result<Bucket> {
        let is_guarded = || {
            let is_local = url::Url::parse(url.trim()).is_ok_and(|url| url.scheme() == "file");
            !is_local && db.values().list(RECORDS_PREFIX).next().is_some()
        };
        self.bucket_asking(url, |is_encrypted| match is_encrypted {
            Some(true) => Some(password::ask()),
            _ if !is_guarded() => None,
            Some(false) => password::confirm_clear().err().map(Err),
            None => Some(password::ask_new()),
        })
    }

    /// Without a password or a refusal of one, `ask` is told whether the bucket is encrypted.
    pub fn bucket_asking(
        &self,
        url: &str,
        ask: impl FnOnce(Option<bool>) -> Option<Result<Secret>>,
    ) -> Result<Bucket> {
        let choice = match self.typed.get() {
            Some(typed) => Choice::Password(typed.clone()),
            None => self.passwords.given()?,
        };
        let bucket = self.bucket_with(url, &choice)?;
        if matches!(choice, Choice::Unsaid)
            && password::can_ask()
            && let Some(typed) = ask(bucket.is_encrypted()?).transpose()?
        {
            let typed = self.typed.get_or_init(|| typed).clone();
            return self.bucket_with(url, &Choice::Password(typed));
        }
        Ok(bucket)
    }

    /// One that keeps nothing on disk, so that what it reads is what the store has.
    pub fn uncached(&self, asks_machine: bool) -> Self {
        let machine_credentials = self.machine_credentials || asks_machine;
        Self { disk_cache_mb: Some(0), machine_credentials, ..self.clone() }
    }

    /// It never asks.
    pub fn bucket_with(&self, url: &str, choice: &Choice) -> Result<Bucket> {
        let options = BucketOptions::new(url).machine_credentials(self.machine_credentials);
        let mut options = match choice {
            Choice::Password(password) => options.password(password),
            Choice::Refused => options.unencrypted(),
            Choice::Unsaid => options,
        };
        if let Some(folder) = &self.disk_cache {
            options = options.disk_cache(folder);
        }
        if let Some(megabytes) = self.disk_cache_mb {
            options = options.disk_cache_bytes(megabytes.saturating_mul(1_000_000));
        }
        if let Some(seconds) = self.deadline {
            options = options.deadline(Duration::from_secs(seconds));
        }
        Bucket::new(options).map_err(|error| match error.kind() {
            ErrorKind::Password => error.into(),
            _ => Status::Usage.because(error),
        })
    }
}

/// For an argument that only a local path will do for. It does not quote what may hold a secret.
pub fn refuse_url(path: &Path) -> Result {
    let cause = "this takes a local path; copy the world with `bucket restore`, or change it \
                 through an overlay with --base URL";
    as_url(path).map_or(Ok(()), |_| Err(Status::Usage.because(cause)))
}
