//! The base that an overlay is opened over.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use regionstore::{Database, ErrorKind, Options, Snapshot};

use crate::console::warn;
use crate::failure::{Result, Status};
use crate::open::{Opener, no_database};
use crate::url::as_url;

#[derive(clap::Args, Clone)]
pub struct Base {
    /// The database or URL that the overlay lies over. A new database becomes an overlay of it
    #[arg(long, global = true, display_order = 110, value_name = "DB")]
    base: Option<PathBuf>,
    /// The base as it was at this checkpoint
    #[arg(long, global = true, display_order = 111, value_name = "NAME", requires = "base")]
    base_checkpoint: Option<String>,
    /// Take a patch of an unnamed base; `overlay clashes` lists what both have changed
    #[arg(long, global = true, display_order = 112, requires = "base")]
    accept_patched_base: bool,
    #[arg(skip)]
    was_needed: Cell<bool>,
}

impl Base {
    /// Opens `path` over the base if it is an overlay or new, and otherwise by itself, since a
    /// command may take one database of each kind.
    pub fn open(&self, opener: &Opener, options: Options, path: &Path) -> Result<Database> {
        let options = options.accept_patched_base(self.accept_patched_base);
        let alone =
            if self.base.is_some() { options.clone().create(false) } else { options.clone() };
        let error = match alone.open(path) {
            Err(error) if matches!(error.kind(), ErrorKind::WrongBase | ErrorKind::NotFound) => {
                error
            }
            opened => return Ok(opened?),
        };
        self.was_needed.set(true);
        let newest = self.base.as_ref().filter(|_| self.base_checkpoint.is_none());
        if let Some(bucket) = newest.map_or(Ok(None), |base| opener.network.bucket_at(base))? {
            return options.open_over(path, &bucket).map_err(no_database);
        }
        match self.snapshot(opener)? {
            Some(base) => options.open_over(path, &base).map_err(no_database),
            None if error.kind() == ErrorKind::NotFound => Err(no_database(error)),
            None => Err(Status::Usage.because(format!("{error}, with --base"))),
        }
    }

    pub fn is_url(&self) -> bool {
        self.base.as_deref().and_then(as_url).is_some()
    }

    /// Says so if a base was given and nothing has been opened over it.
    pub fn warn_if_unused(&self) {
        if self.base.is_some() && !self.was_needed.get() {
            warn("--base had no effect: this opened no overlay that needs one");
        }
    }

    fn snapshot(&self, opener: &Opener) -> Result<Option<Snapshot>> {
        let Some(path) = &self.base else { return Ok(None) };
        let base = opener.read_alone(path)?;
        Ok(Some(match &self.base_checkpoint {
            Some(name) => base.open_checkpoint(name).map_err(no_database)?,
            None => base.snapshot(),
        }))
    }
}
