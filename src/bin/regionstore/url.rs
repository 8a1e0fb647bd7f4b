//! Databases at URLs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use regionstore::{Bucket, BucketOptions};

use crate::failure::{Result, Status};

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
    machine_credentials: bool,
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

    pub fn bucket(&self, url: &str) -> Result<Bucket> {
        let mut options = BucketOptions::new(url).machine_credentials(self.machine_credentials);
        if let Some(folder) = &self.disk_cache {
            options = options.disk_cache(folder);
        }
        if let Some(megabytes) = self.disk_cache_mb {
            options = options.disk_cache_bytes(megabytes.saturating_mul(1_000_000));
        }
        if let Some(seconds) = self.deadline {
            options = options.deadline(Duration::from_secs(seconds));
        }
        Bucket::new(options).map_err(|error| Status::Usage.because(error))
    }
}

/// For an argument that only a local path will do for. It does not quote what may hold a secret.
pub fn refuse_url(path: &Path) -> Result {
    let cause = "this takes a local path; copy the world with `bucket restore`, or change it \
                 through an overlay with --base URL";
    as_url(path).map_or(Ok(()), |_| Err(Status::Usage.because(cause)))
}
