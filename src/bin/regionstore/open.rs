//! Opens databases as each command needs them, and finds the layer that it means.

use std::path::{Path, PathBuf};
use std::{fs, io};

use regionstore::interop::mirror::Dimension;
use regionstore::{Database, ErrorKind, Layer, Options, Snapshot};

use crate::base::Base;
use crate::console::{LongWork, warn};
use crate::failure::{Failure, Result, Status, which_layer};
use crate::password;
use crate::serve::loan;
use crate::url::{Network, as_url, refuse_url};

/// What every command may use of the machine.
#[derive(clap::Args)]
pub struct Resources {
    /// Threads to work on [default: one for each core]
    #[arg(long, global = true, display_order = 101, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Read the database without mapping it into memory, which is the default on network drives
    #[arg(long, global = true, display_order = 102)]
    plain_reads: bool,
    /// Megabytes of memory in which to keep decoded chunks
    #[arg(long, global = true, display_order = 103, value_name = "MB")]
    cache_mb: Option<usize>,
    #[command(flatten)]
    base: Base,
    #[command(flatten)]
    network: Network,
}

#[derive(Clone)]
pub struct Opener {
    pub options: Options,
    /// For work that opens its database itself.
    pub threads: Option<usize>,
    pub base: Base,
    pub network: Network,
    /// Whether a game that runs on the database has to be stopped first.
    changes_map: bool,
}

impl Opener {
    pub fn new(resources: &Resources) -> Self {
        // The process would end before sealing in the background did.
        let mut options = Options::new().auto_seal(false);
        let threads = resources.threads.map(usize::from);
        if let Some(threads) = threads {
            options = options.threads(threads);
        }
        if let Some(megabytes) = resources.cache_mb {
            options = options.cache_bytes(megabytes.saturating_mul(1_000_000));
        }
        let options = if resources.plain_reads { options.mapped(false) } else { options };
        Self {
            options,
            threads,
            base: resources.base.clone(),
            network: resources.network.clone(),
            changes_map: true,
        }
    }

    /// For brief work that leaves all chunks as they are.
    pub fn beside_game(&self) -> Self {
        Self { changes_map: false, ..self.clone() }
    }

    /// Works beside a running server.
    pub fn read(&self, path: &Path) -> Result<Database> {
        if as_url(path).is_some() {
            return self.read_alone(path);
        }
        self.open(self.options.clone().read_only(true), path)
    }

    /// For a base, which takes none itself.
    pub fn read_alone(&self, path: &Path) -> Result<Database> {
        let opened = match self.network.bucket_at(path)? {
            Some(bucket) => self.options.open(&bucket),
            None => self.options.clone().read_only(true).open(path),
        };
        opened.map_err(no_database)
    }

    pub fn write(&self, path: &Path) -> Result<Database> {
        loan::borrow(path, self.changes_map, || self.open(self.options.clone().create(false), path))
    }

    /// Has `fill` write to a database that may be new. If it fails, a new one is removed again.
    pub fn create<T>(&self, path: &Path, fill: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        if self.network.passwords.is_file_unused() && !self.base.is_url() {
            return Err(password::not_for_folder(path));
        }
        let is_absent = |it: &&Path| !it.as_os_str().is_empty() && it.symlink_metadata().is_err();
        let absent: Vec<_> = path.ancestors().take_while(is_absent).collect();
        let was_empty = fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
        let db = loan::borrow(path, self.changes_map, || self.open(self.options.clone(), path))?;
        // Another process may have been quicker to create it, and have filled it since.
        let is_new = (was_empty || !absent.is_empty())
            && db.layers().is_empty()
            && db.values().count()? == 0;
        let filled = fill(&db);
        if filled.is_err() && is_new {
            drop(db);
            if let Err(error) = remove_new(path, &absent) {
                warn(format!("{}: cannot remove the empty database: {error}", path.display()));
            }
        } else if filled.is_ok() {
            self.close(db)?;
        }
        filled
    }

    /// Ends a command that may have written, with the sealing that keeps the database small.
    pub fn close(&self, db: Database) -> Result {
        // `serve` seals in the background, and its game waits for the database.
        if !db.is_read_only() && !loan::is_served(db.path()) {
            db.with_progress(&LongWork::start("freeing space").progress).seal_due().map_err(
                |error| {
                    let Failure { status, message } = error.into();
                    status.because(format!("the change is stored, but in freeing space: {message}"))
                },
            )?;
        }
        Ok(db.close()?)
    }

    /// For commands that only say what they would do unless told `--yes`.
    pub fn write_if(&self, yes: bool, path: &Path) -> Result<Database> {
        if yes { self.write(path) } else { self.read(path) }
    }

    fn open(&self, options: Options, path: &Path) -> Result<Database> {
        refuse_url(path)?;
        let db = self.base.open(self, options, path)?;
        if let Some(recovery) = db.recovery() {
            warn(format!("{}: {recovery}", path.display()));
        }
        Ok(db)
    }
}

/// Empties the database's folder, and removes the `folders` that were made for it.
fn remove_new(db: &Path, folders: &[&Path]) -> io::Result<()> {
    for entry in fs::read_dir(db)? {
        let path = entry?.path();
        if path.is_dir() { fs::remove_dir_all(path)? } else { fs::remove_file(path)? }
    }
    folders.iter().try_for_each(fs::remove_dir)
}

/// A script must not take a mistyped path for an absent chunk.
pub fn no_database(error: regionstore::Error) -> Failure {
    if error.kind() == ErrorKind::NotFound { Status::Error.because(error) } else { error.into() }
}

/// A database, and a layer of it.
#[derive(clap::Args)]
pub struct LayerArguments {
    /// The database: a folder or a single region file
    pub db: PathBuf,
    /// The layer; may be left out when there is one
    #[arg(long, value_name = "L")]
    pub layer: Option<String>,
}

impl LayerArguments {
    pub fn find(&self, snapshot: &Snapshot) -> Result<Layer> {
        match (&self.layer, &snapshot.layers()[..]) {
            (Some(name), _) => Ok(snapshot.layer(name)?),
            (None, [only]) => Ok(only.clone()),
            (None, all) => Err(which_layer(all.iter().map(Layer::name))),
        }
    }

    /// Where no layer is named among several, the overworld's terrain is meant.
    pub fn find_or_overworld(&self, snapshot: &Snapshot) -> Result<Layer> {
        self.find(snapshot).or_else(|which| match find_dimension(snapshot, None) {
            Ok(overworld) if self.layer.is_none() => Ok(snapshot.layer(overworld.terrain())?),
            _ => Err(which),
        })
    }
}

pub fn find_dimension(snapshot: &Snapshot, wanted: Option<&str>) -> Result<Dimension> {
    Ok(Dimension::find(snapshot.layers().iter().map(Layer::name), wanted)?)
}

/// What `--dimension` takes for the dimension whose terrain is in that layer.
pub fn dimension_argument(terrain: &str) -> &str {
    terrain.rsplit_once('/').map_or("overworld", |(folder, _)| folder)
}
