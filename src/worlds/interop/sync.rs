//! SYNC records, one to a file named `x.y.z.sync`. The folder is listed anew for each pass, so
//! that memory does not grow with it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::destination::{Destination, Replaced};
use super::error::{InteropError, Result};
use super::files::{file_len, read_start};
use super::format::Format;
use super::job::Job;
use super::reader::{Found, LeftAlone, Packed, PackedChunks, Reader, leave};
use crate::limits::MAX_CHUNK_LEN;
use crate::sync_record::{Header, SyncRecord};
use crate::{Layer, Position};

/// The largest chunk, with room for the framing of a payload that did not shrink.
const MAX_FILE_LEN: u64 = (MAX_CHUNK_LEN + MAX_CHUNK_LEN / 64) as u64;

enum Records {
    Folder { path: PathBuf, count: u64 },
    File(Position, PathBuf),
}

pub(super) fn open_folder(root: &Path) -> Result<Option<Found>> {
    let (mut count, mut left_alone, mut misnamed) = (0, Vec::new(), None);
    for entry in fs::read_dir(root).map_err(InteropError::io(root))? {
        let name = entry.map_err(InteropError::io(root))?.file_name();
        if position_of_record(&name).is_some() {
            count += 1;
        } else if has_extension(Path::new(&name)) {
            misnamed = Some(root.join(&name));
            leave(&mut left_alone, name.into(), Some("its name has no coordinates (x.y.z.sync)"));
        } else {
            leave(&mut left_alone, name.into(), None);
        }
    }
    match misnamed {
        _ if count > 0 => Ok(Some(found(Records::Folder { path: root.into(), count }, left_alone))),
        Some(path) => Err(no_coordinates(path)),
        None => Ok(None),
    }
}

pub(super) fn open_file(path: &Path, start: &[u8]) -> Result<Option<Found>> {
    if !start.starts_with(b"SYNC") && !has_extension(path) {
        return Ok(None);
    }
    let (position, _) =
        path.file_name().and_then(split_name).ok_or_else(|| no_coordinates(path.into()))?;
    Ok(Some(found(Records::File(position, path.into()), Vec::new())))
}

pub(super) fn export(job: &Job) -> Result<Replaced> {
    let layer = job.sole_layer()?;
    let mut destination = Destination::new(job, job.destination);
    destination.claim_folder(Path::new(""), |name| position_of_record(name).is_some())?;
    destination.write(|folder| write_records(job, layer, folder))
}

fn write_records(job: &Job, layer: &Layer, folder: &Path) -> Result<()> {
    for entry in layer.iter() {
        let entry = entry?;
        let ([x, y, z], record) = (entry.position(), SyncRecord::from(&entry.read()?));
        let bytes = record.encode().map_err(|cause| job.refuse(layer, [x, y, z], cause))?;
        let path = folder.join(format!("{x}.{y}.{z}.sync"));
        fs::write(&path, bytes).map_err(InteropError::io(&path))?;
        job.progress.advance(1)?;
    }
    Ok(())
}

fn found(records: Records, left_alone: Vec<LeftAlone>) -> Found {
    Found { left_alone, ..Found::one_layer(Box::new(records), "sync") }
}

fn no_coordinates(path: PathBuf) -> InteropError {
    InteropError::NoCoordinates { path, pattern: "x.y.z.sync".into() }
}

fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("sync"))
}

fn split_name(name: &OsStr) -> Option<(Position, &str)> {
    let mut parts = name.to_str()?.splitn(4, '.');
    let mut axis = || parts.next()?.parse().ok();
    Some(([axis()?, axis()?, axis()?], parts.next().unwrap_or("")))
}

fn position_of_record(name: &OsStr) -> Option<Position> {
    split_name(name).filter(|(_, rest)| rest.eq_ignore_ascii_case("sync")).map(|(at, _)| at)
}

fn read(position: Position, path: &Path) -> Result<Packed> {
    let bytes = read_start(path, MAX_FILE_LEN)?;
    let header = Header::decode(&bytes)
        .map_err(|cause| InteropError::damaged(path, Some(position), cause))?;
    let unpack = |bytes: Vec<u8>| {
        SyncRecord::decode(&bytes).map(SyncRecord::into_payload).map_err(|cause| cause.to_string())
    };
    Ok(Packed { file: path.into(), position, stamp: header.stamp, bytes, unpack })
}

impl Records {
    fn files(&self) -> Box<dyn Iterator<Item = Result<(Position, PathBuf)>> + Send + '_> {
        let (path, entries) = match self {
            Self::File(at, path) => return Box::new(std::iter::once(Ok((*at, path.clone())))),
            Self::Folder { path, .. } => (path, fs::read_dir(path)),
        };
        match entries {
            Ok(entries) => Box::new(entries.filter_map(|entry| match entry {
                Ok(entry) => Some(Ok((position_of_record(&entry.file_name())?, entry.path()))),
                Err(error) => Some(Err(InteropError::io(path)(error))),
            })),
            Err(error) => Box::new(std::iter::once(Err(InteropError::io(path)(error)))),
        }
    }
}

impl Reader for Records {
    fn format(&self) -> Format {
        Format::Sync
    }

    fn size_on_disk(&self) -> Result<u64> {
        self.files().map(|file| file_len(&file?.1)).sum()
    }

    fn estimate_count(&self, _: usize) -> u64 {
        match self {
            Self::Folder { count, .. } => *count,
            Self::File(..) => 1,
        }
    }

    fn chunks(&self, _: usize) -> PackedChunks<'_> {
        Box::new(self.files().map(|file| file.and_then(|(position, path)| read(position, &path))))
    }

    fn get(&self, _: usize, position @ [x, y, z]: Position) -> Result<Option<Packed>> {
        let path = match self {
            Self::File(at, path) => (*at == position).then(|| path.clone()),
            Self::Folder { path, .. } => {
                let names = ["sync", "SYNC"].map(|end| path.join(format!("{x}.{y}.{z}.{end}")));
                names.into_iter().find(|path| !matches!(path.try_exists(), Ok(false)))
            }
        };
        path.map(|path| read(position, &path)).transpose()
    }
}
