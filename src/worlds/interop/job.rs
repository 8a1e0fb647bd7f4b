//! One export, as a format sees it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::error::{InteropError, Result};
use super::format::Format;
use crate::{Layer, Position, Progress, Snapshot};

/// What each format's export is given.
#[derive(Clone)]
pub(super) struct Job<'a> {
    pub snapshot: Snapshot,
    /// The snapshot's layers that are to be exported.
    pub layers: Vec<Layer>,
    pub destination: &'a Path,
    pub format: Format,
    pub overwrite: bool,
    pub dry_run: bool,
    /// Files that stay though their folder is replaced, by their paths within the destination.
    pub spared: BTreeSet<PathBuf>,
    /// The Unix permissions of the folder that the chunks came from, if those are known.
    pub mode: Option<u32>,
    #[cfg(any(feature = "anvil", feature = "luanti"))]
    pub server: super::open_files::Server,
    pub progress: Progress,
    pub threads: usize,
}

impl Job<'_> {
    pub fn sole_layer(&self) -> Result<&Layer> {
        match &self.layers[..] {
            [layer] => Ok(layer),
            all => Err(InteropError::WhichLayer {
                layers: all.iter().map(|l| l.name().into()).collect(),
            }),
        }
    }

    pub fn refuse(&self, layer: &Layer, position: Position, cause: impl ToString) -> InteropError {
        let (layer, cause) = (Some(layer.name().into()), cause.to_string());
        InteropError::CannotHold { format: self.format, layer, position, cause }
    }
}

pub(super) fn in_parallel<'t, T: Sync, R: Send>(
    threads: usize,
    tasks: &'t [T],
    work: impl Fn(&'t T) -> Result<R> + Send + Sync,
) -> Result<Vec<R>> {
    let threads = threads.min(tasks.len());
    // If the system has no threads to spare, this one does it all.
    match (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build()) {
        Some(Ok(pool)) => pool.install(|| tasks.par_iter().map(work).collect()),
        _ => tasks.iter().map(work).collect(),
    }
}

/// A chunk that is damaged in the database is one that an export does not bring.
pub(super) fn unless_damaged<T>(read: crate::Result<Option<T>>) -> Result<Option<T>> {
    match read {
        Err(error) if error.kind() == crate::ErrorKind::Damaged => Ok(None),
        read => Ok(read?),
    }
}
