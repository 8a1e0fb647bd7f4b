//! The database behind the page.
//!
//! A reader keeps the files that it may need from being deleted, so a page left open for weeks
//! would hold a copy of the world's disk space. Therefore a local database is open only while
//! something is being answered, and no cache holds a snapshot.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use regionstore::interop::mirror::Dimension;
use regionstore::{Database, Layer, Snapshot};

use crate::failure::Result;
use crate::open::Opener;
use crate::url::as_url;

/// Questions that overlap share one opening, but not for longer than this.
const LOCAL_AGE: Duration = Duration::from_secs(1);
/// Each look at a bucket is a request that its owner pays for.
const REMOTE_AGE: Duration = Duration::from_secs(60);

pub struct Source {
    /// As a command in another folder would need it. `None` for a URL.
    pub path: Option<PathBuf>,
    opened: Mutex<(Instant, Opening)>,
}

enum Opening {
    Local { opener: Box<Opener>, path: PathBuf, db: Weak<Database> },
    Remote(Arc<Database>),
}

impl Source {
    pub fn open(opener: &Opener, path: &Path) -> Result<(Self, Arc<Database>)> {
        let db = Arc::new(opener.read(path)?);
        let local =
            as_url(path).is_none().then(|| std::path::absolute(path).unwrap_or(path.into()));
        let opening = match local.clone() {
            Some(path) => {
                Opening::Local { opener: Box::new(opener.clone()), path, db: Arc::downgrade(&db) }
            }
            None => Opening::Remote(db.clone()),
        };
        Ok((Self { path: local, opened: Mutex::new((Instant::now(), opening)) }, db))
    }

    pub fn lend(&self) -> Result<Arc<Database>> {
        let (since, opening) = &mut *self.opened.lock();
        match opening {
            Opening::Remote(db) => {
                if since.elapsed() > REMOTE_AGE {
                    *since = Instant::now();
                    db.refresh()?;
                }
                Ok(db.clone())
            }
            Opening::Local { opener, path, db } => {
                if let Some(shared) = db.upgrade().filter(|_| since.elapsed() < LOCAL_AGE) {
                    return Ok(shared);
                }
                // Not `Opener::read`, which would repeat its warnings.
                let options = opener.options.clone().read_only(true);
                let fresh = Arc::new(opener.base.open(opener, options, path)?);
                (*since, *db) = (Instant::now(), Arc::downgrade(&fresh));
                Ok(fresh)
            }
        }
    }
}

/// The state that the page calls `at`: a checkpoint, or with no name the present.
pub fn moment(db: &Database, at: &str) -> Result<Snapshot> {
    Ok(if at.is_empty() { db.snapshot() } else { db.open_checkpoint(at)? })
}

/// Tells a state from all others, also if its name is given to another, without holding it.
pub type MomentKey = (u64, u64);

pub fn key_of(snapshot: &Snapshot) -> MomentKey {
    (snapshot.commit_number(), snapshot.time())
}

/// The page knows a dimension by the name of its terrain's layer.
pub fn dimension(id: &str) -> Result<Dimension> {
    Ok(Dimension::find([id], None)?)
}

pub fn terrain(snapshot: &Snapshot, id: &str) -> Result<Option<Layer>> {
    Ok(dimension(id)?.terrain_in(snapshot))
}
