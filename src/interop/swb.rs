//! `.swb` step caches, by way of [`crate::steps::swb`].

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;

use super::detect::file_len;
use super::error::{Error, Result};
use super::export::Job;
use super::export::staging::Staging;
use super::source::{Format, Found, Packed, PackedChunks, Reader};
use crate::steps::swb;
use crate::{Database, Position, Progress, Stamp};

struct StepCache {
    path: Arc<Path>,
    reader: Mutex<swb::Reader>,
}

pub(super) fn open_file(path: &Path, start: &[u8]) -> Result<Option<Found>> {
    // The signature is also a possible first location of an Anvil region. A small version number
    // after it is not a possible second one.
    if !swb::has_magic(start) || start.get(5..8).is_some_and(|version| version != [0; 3]) {
        return Ok(None);
    }
    let reader = Mutex::new(swb::Reader::open(path).map_err(|error| convert(path, error))?);
    let reader = Box::new(StepCache { path: path.into(), reader });
    Ok(Some(Found { reader, layers: vec!["steps".into()], left_alone: Vec::new() }))
}

/// The layer gets the step cache's own encoding, not the file's bodies.
pub(super) fn import(
    path: &Path,
    db: &Database,
    layer: &str,
    progress: &Progress,
    mut on_damage: impl FnMut(Error),
) -> Result<u64> {
    let on_damage = |error| on_damage(convert(path, error));
    swb::Reader::open(path)
        .and_then(|mut reader| swb::import(&mut reader, db, layer, progress, on_damage))
        .map_err(|error| convert(path, error))
}

pub(super) fn export(job: &Job) -> Result<u64> {
    let (layer, path) = (job.sole_layer()?, job.destination);
    if path.is_dir() {
        return Err(Error::io(path)(io::Error::other("it is a folder; name the file to write")));
    }
    let exists = fs::symlink_metadata(path).is_ok();
    if exists && !job.overwrite {
        return Err(Error::Exists { path: path.into() });
    }
    let folder = path.parent().unwrap_or(path);
    let mut staging = Staging::begin(&Path::new(".").join(folder), job.overwrite)?;
    let staged = staging.folder(&[], |_| false)?.join(path.file_name().unwrap_or_default());
    let mut first_refusal = None;
    let note = |error| _ = first_refusal.get_or_insert(error);
    let written = swb::export(job.db, layer.name(), &staged, &job.progress, note);
    match first_refusal.or(written.err()) {
        None => staging.publish().map(|_| exists.into()),
        Some(swb::Error::Refused { position, cause, .. }) => {
            Err(job.refuse(layer, position, cause))
        }
        Some(error) => Err(convert(path, error)),
    }
}

fn convert(path: &Path, error: swb::Error) -> Error {
    match error {
        swb::Error::Database(error) => Error::Database(error),
        swb::Error::Io { source, .. } => Error::io(path)(source),
        swb::Error::NotSwb { .. } => Error::UnknownFormat { path: path.into() },
        swb::Error::Version { version, .. } => Error::Unsupported {
            path: path.into(),
            what: format!(".swb version {version}"),
            advice: "bake it again as version 9",
        },
        swb::Error::DamagedFile { cause, .. } => Error::damaged(path, None, cause),
        swb::Error::DamagedChunk { position, cause, .. } => {
            Error::damaged(path, Some(position), cause)
        }
        other => Error::io(path)(io::Error::other(other)),
    }
}

impl Reader for StepCache {
    fn format(&self) -> Format {
        Format::Swb
    }

    fn size_on_disk(&self) -> Result<u64> {
        file_len(&self.path)
    }

    fn estimate_count(&self, _: usize) -> u64 {
        self.reader.lock().positions().len() as u64
    }

    fn chunks(&self, layer: usize) -> PackedChunks<'_> {
        let positions: Vec<_> = self.reader.lock().positions().collect();
        Box::new(
            positions.into_iter().filter_map(move |[x, y]| self.get(layer, [x, 0, y]).transpose()),
        )
    }

    fn get(&self, _: usize, position: Position) -> Result<Option<Packed>> {
        let [x, 0, y] = position else { return Ok(None) };
        let mut reader = self.reader.lock();
        // Only a body that parses is whole.
        let body = reader.chunk(x, y).and_then(|_| reader.body(x, y));
        let stamp = Stamp::new().with_time(reader.header().bake_time());
        let packed = |bytes| Packed { file: self.path.clone(), position, stamp, bytes, unpack: Ok };
        Ok(body.map_err(|error| convert(&self.path, error))?.map(packed))
    }
}
