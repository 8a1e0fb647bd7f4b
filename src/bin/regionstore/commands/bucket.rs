//! `bucket`.

use std::path::{Path, PathBuf};

use regionstore::{ErrorKind, GarbageReport};
use serde_json::json;

use super::overlay::show_address;
use super::upkeep::offer_ways_on;
use crate::console::{Console, LongWork, warn};
use crate::failure::{Result, Status};
use crate::open::{Opener, no_database};
use crate::password;
use crate::text::{count, show_bytes};
use crate::url::refuse_url;

/// Work with a world in object storage
#[derive(clap::Subcommand)]
#[command(after_help = "\
`backup` sends a world to a URL, and every command that reads takes one. Keys come from the variables
that start with AWS_, GOOGLE_ or AZURE_, or from ~/.aws. An overlay follows its bucket whenever a
command opens it. A password encrypts a new bucket; it comes from --password-file,
REGIONSTORE_PASSWORD or a prompt.

Examples:
  regionstore backup world.db s3://worlds/valley
  regionstore bucket restore s3://worlds/valley world.db
  regionstore bucket publish save.db --base s3://worlds/valley
  regionstore bucket collect s3://worlds/valley --keep 1000
  regionstore bucket encrypt s3://worlds/valley --password-file secret.txt")]
pub enum Bucket {
    /// Copy the world to a folder, with its checkpoints and all that has been published
    Restore {
        /// The bucket
        url: String,
        /// A new folder, or with --yes a copy of this world
        db: PathBuf,
        /// Bring the copy in DB up to date, unless it has commits that the bucket lacks
        #[arg(long)]
        yes: bool,
        /// Replace the copy in DB even then, and lose those
        #[arg(long)]
        replace: bool,
    },
    /// Make an overlay's changes one commit of its base; if they clash, list where
    Publish {
        /// The overlay
        db: PathBuf,
    },
    /// Delete what neither a checkpoint nor one of the last commits needs
    Collect {
        /// The bucket
        url: String,
        /// Backups and publishes to keep; whoever still reads an older one has to move on
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
        keep: u64,
    },
    /// Encrypt a bucket that is in the clear; if that is interrupted, run it again
    Encrypt {
        /// The bucket
        url: String,
    },
    /// Change an encrypted bucket's password, without sending its data again
    Password {
        /// The bucket
        url: String,
        /// A file with the new password [default: a prompt]
        #[arg(long, value_name = "FILE")]
        new_password_file: Option<PathBuf>,
    },
}

impl Bucket {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        match self {
            Self::Restore { url, db, yes, replace } => {
                refuse_url(&db)?;
                if !(yes || replace)
                    && db.read_dir().is_ok_and(|mut entries| entries.next().is_some())
                {
                    let cause = format!(
                        "{}: this is not empty; --yes brings the world in it up to date",
                        db.display()
                    );
                    return Err(Status::Usage.because(cause));
                }
                let bucket = open.network.bucket(&url)?;
                let report = open.options.restore(
                    &bucket.with_progress(&LongWork::start("copying bytes").progress),
                    regionstore::Backup::from(&db).replace(replace),
                );
                let commit = report
                    .map_err(|error| match error.kind() {
                        ErrorKind::Forked => offer_ways_on(&error, url.as_ref(), &db),
                        _ => no_database(error),
                    })?
                    .commit_number;
                let bytes = bucket.stats().bytes_received;
                console.report(
                    [format!("Restored commit {commit}: fetched {}", show_bytes(bytes))],
                    json!({ "commit": commit, "bytes_fetched": bytes }),
                );
            }
            Self::Publish { db } => {
                let db = open.write(&db)?;
                let report = db.publish().inspect_err(|error| {
                    if error.kind() == ErrorKind::Clash {
                        console.begin_list();
                        error.clashes().iter().for_each(|address| show_address(address, console));
                    }
                });
                let report = report.map_err(no_database)?;
                let (changes, commit) = (report.changes, report.commit_number);
                console.report(
                    [format!(
                        "Published {}; the bucket has commit {commit}",
                        count(changes, "change")
                    )],
                    json!({ "count": changes, "commit": commit }),
                );
                open.close(db)?;
            }
            Self::Collect { url, keep } => {
                let report =
                    open.network.bucket(&url)?.collect_garbage(keep).map_err(no_database)?;
                let GarbageReport { objects, bytes, bytes_retained, .. } = report;
                if bytes_retained > 0 {
                    warn(format!(
                        "the store keeps {} of what was deleted as earlier versions, and bills \
                         them; give the bucket a lifecycle rule that expires noncurrent versions",
                        show_bytes(bytes_retained)
                    ));
                }
                console.report(
                    [format!("Deleted {} in {}", show_bytes(bytes), count(objects, "object"))],
                    json!({ "objects": objects, "bytes": bytes, "bytes_retained": bytes_retained }),
                );
            }
            Self::Encrypt { url } => encrypt(&url, open, console)?,
            Self::Password { url, new_password_file } => {
                change_password(&url, new_password_file.as_deref(), open, console)?;
            }
        }
        Ok(())
    }
}

fn encrypt(url: &str, open: &Opener, console: &mut Console) -> Result {
    let bucket = open.network.bucket_asking(url, |is_encrypted| {
        Some(if is_encrypted? { password::ask() } else { password::ask_new() })
    })?;
    let report = bucket.with_progress(&LongWork::start("encrypting bytes").progress).encrypt();
    let GarbageReport { objects, bytes, bytes_retained, .. } = report.map_err(no_database)?;
    if bytes_retained > 0 {
        return Err(Status::Error.because(format!(
            "the bucket is encrypted, but the store keeps {} in the clear as earlier versions; \
             delete its noncurrent versions",
            show_bytes(bytes_retained)
        )));
    }
    let deleted = format!("{} in {}", show_bytes(bytes), count(objects, "object"));
    console.report(
        [format!("The bucket is encrypted; deleted {deleted}")],
        json!({ "objects": objects, "bytes": bytes }),
    );
    Ok(())
}

fn change_password(url: &str, file: Option<&Path>, open: &Opener, console: &mut Console) -> Result {
    if file.is_none() && !password::can_ask() {
        return Err(Status::Usage.because("give the new password with --new-password-file"));
    }
    let bucket = open.network.bucket(url)?;
    // A wrong old one is told before the new one is typed.
    open.options.open(&bucket).map_err(no_database)?;
    let new = file.map_or_else(password::ask_new, password::read_file)?;
    bucket.change_password(&new).map_err(no_database)?;
    let line = "Changed the password. The key behind it is the same: if the old password has \
                leaked, back up to a new URL instead";
    console.report([line.into()], json!({}));
    Ok(())
}
