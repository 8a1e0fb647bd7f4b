//! The handle to a bucket.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::engine::error::{ErrorKind, Result};
use crate::engine::progress::Progress;
use crate::engine::remote::Host;
use crate::engine::remote::collect::{self, Collected};

/// The place of one world in object storage, or on a web server.
///
/// Clones share its connections and caches. Every call blocks, and works on a plain thread as inside
/// any async runtime.
///
/// ```
/// use regionstore::{Bucket, Database};
/// # let folder = tempfile::tempdir()?;
/// # let (world, save) = (Database::in_memory()?, folder.path().join("save"));
///
/// let bucket = Bucket::in_memory(); // or Bucket::new("s3://worlds/valley")?
/// world.backup_to_bucket(&bucket)?;
///
/// let db = Database::open_over_bucket(save, &bucket)?;
/// let mut tx = db.write()?;
/// tx.put(&db.layer("terrain")?, [0, 0, 0], b"a tower")?;
/// tx.commit()?; // local, also while the store is down
/// db.publish()?;
///
/// assert_eq!(Database::open_read_only(&bucket)?.layer("terrain")?.count()?, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// Whatever needs the store may fail with [`Unavailable`](ErrorKind::Unavailable), and a read of a
/// commit that has been collected fails with [`Expired`](ErrorKind::Expired). A password that is wrong,
/// missing, or given for a bucket that is not encrypted is [`Password`](ErrorKind::Password).
#[derive(Clone)]
pub struct Bucket {
    pub(super) host: Arc<Host>,
    /// Set if the URL names a single region file.
    pub(super) file: Option<String>,
    pub(super) progress: Option<Progress>,
    /// Whether it is someone else's disk, and nobody has said whether to encrypt it.
    pub(super) guards_servers: bool,
}

/// The requests that a [`Bucket`] and its clones have made, retries included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BucketStats {
    /// Requests. A listing counts as one.
    pub requests: u64,
    /// Times that a thread has waited for requests which went out together.
    pub round_trips: u64,
    /// Bytes that were put.
    pub bytes_sent: u64,
    /// Bytes that were got.
    pub bytes_received: u64,
}

/// What [`Bucket::collect_garbage`] has deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GarbageReport {
    /// Objects.
    pub objects: u64,
    /// Their total length.
    pub bytes: u64,
    /// What the store goes on keeping, and billing, as earlier versions. Those are its owner's to
    /// expire, with a lifecycle rule.
    pub bytes_retained: u64,
}

impl Bucket {
    pub(in crate::engine) fn on(host: Arc<Host>) -> Self {
        Self { host, file: None, progress: None, guards_servers: false }
    }

    /// A clone whose [`restore`](Self::restore) and `encrypt` report bytes to `progress`, and are
    /// cancelled by it.
    #[must_use]
    pub fn with_progress(&self, progress: &Progress) -> Self {
        Self { progress: Some(progress.clone()), ..self.clone() }
    }

    /// For the calls that need more than a single file.
    pub(super) fn world_host(&self) -> Result<&Arc<Host>> {
        let Some(name) = &self.file else { return Ok(&self.host) };
        let cause = "a URL that ends with .rgn is a single file, which can only be read";
        Err(crate::Error::at(ErrorKind::InvalidUse, &self.host.link.path(name), cause))
    }

    /// Deletes the objects that the last `keep` commits of the bucket do not need, where a commit is
    /// a backup or a publish. The newest always stays, and with it every checkpoint.
    ///
    /// Others may go on meanwhile: a backup or publish that is under way sends its objects again. It
    /// first does the merges that were too large for a publish to take on.
    ///
    /// # Errors
    /// [`NotFound`](ErrorKind::NotFound) without a world, and [`Damaged`](ErrorKind::Damaged) if it
    /// cannot read what a kept commit needs. Nothing is deleted then.
    pub fn collect_garbage(&self, keep: u64) -> Result<GarbageReport> {
        Ok(self.report(collect::collect(self.world_host()?, keep)?))
    }

    pub(super) fn report(&self, collected: Collected) -> GarbageReport {
        let Collected { objects, bytes, bytes_retained } = collected;
        if bytes_retained > 0 {
            log::warn!("{self:?} keeps {bytes_retained} deleted bytes as earlier versions");
        }
        GarbageReport { objects, bytes, bytes_retained }
    }

    /// Counts since it was made.
    pub fn stats(&self) -> BucketStats {
        let traffic = &self.host.link.traffic;
        BucketStats {
            requests: traffic.requests.load(Relaxed),
            round_trips: traffic.round_trips.load(Relaxed),
            bytes_sent: traffic.sent.load(Relaxed),
            bytes_received: traffic.received.load(Relaxed),
        }
    }
}

impl fmt::Debug for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Bucket").field(&self.host.link.url).finish()
    }
}
