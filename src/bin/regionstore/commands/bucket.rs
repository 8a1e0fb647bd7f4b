//! `bucket`.

use std::path::PathBuf;

use regionstore::{ErrorKind, GarbageReport};
use serde_json::json;

use super::overlay::show_address;
use super::upkeep::offer_ways_on;
use crate::console::{Console, LongWork, warn};
use crate::failure::{Result, Status};
use crate::open::{Opener, no_database};
use crate::text::{count, show_bytes};
use crate::url::refuse_url;

/// Work with a world in object storage
#[derive(clap::Subcommand)]
#[command(after_help = "\
`backup` sends a world to a URL, and every command that reads takes one. Keys come from the variables
that start with AWS_, GOOGLE_ or AZURE_, or from ~/.aws. An overlay follows its bucket whenever a
command opens it.

Examples:
  regionstore backup world.db s3://worlds/valley
  regionstore bucket restore s3://worlds/valley world.db
  regionstore bucket publish save.db --base s3://worlds/valley
  regionstore bucket collect s3://worlds/valley --keep 1000")]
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
        }
        Ok(())
    }
}
