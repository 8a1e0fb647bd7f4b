//! Exports a layer of step chunks as a `.swb` file.

use std::path::Path;
use std::{fs, io};

use super::header::MAGIC;
use super::writer::TOO_MANY_STRATA;
use super::{Writer, kept};
use crate::interop::error::{InteropError, Result};
use crate::interop::files::read_start;
use crate::interop::job::Job;
use crate::interop::staging::Staging;
use crate::steps::{compact, stored};

pub(in crate::interop) fn export(job: &Job) -> Result<u64> {
    let (layer, path) = (job.sole_layer()?, job.destination);
    if path.is_dir() {
        return Err(InteropError::io(path)(io::Error::other(
            "it is a folder; name the file to write",
        )));
    }
    let exists = fs::symlink_metadata(path).is_ok();
    if path.exists() && !MAGIC.starts_with(&read_start(path, MAGIC.len() as u64)?) {
        let cause = "it is not a .swb, so it is never replaced; choose another name";
        return Err(InteropError::io(path)(io::Error::other(cause)));
    }
    if exists && !job.overwrite {
        return Err(InteropError::Exists { path: path.into() });
    }
    let folder = path.parent().unwrap_or(path);
    let mut staging = Staging::begin(&Path::new(".").join(folder), job.overwrite)?;
    let staged = staging.folder(&[], |_| false)?.join(path.file_name().unwrap_or_default());

    let mut file = Writer::create(staged, kept::current(&job.snapshot, layer)?)?;
    for entry in layer.iter() {
        let entry = entry?;
        let chunk = entry.read()?;
        file.add_with(Some(layer.name()), entry.position(), |body| {
            match stored::bytes(&chunk).and_then(|bytes| compact::to_planar(bytes, body)) {
                Ok(fits) => fits.ok_or(TOO_MANY_STRATA.into()),
                Err(cause) => Err(format!("it is not a step chunk of this release ({cause})")),
            }
        })?;
        job.progress.advance(1)?;
    }
    file.finish()?;
    staging.publish(&job.progress).map(|_| exists.into())
}
