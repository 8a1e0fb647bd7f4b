//! Exports a layer of step chunks as a `.swb` file.

use std::io;
use std::path::Path;

use super::header::MAGIC;
use super::writer::TOO_MANY_STRATA;
use super::{Writer, kept};
use crate::Layer;
use crate::interop::destination::{Destination, Replaced};
use crate::interop::error::{InteropError, Result};
use crate::interop::files::read_start;
use crate::interop::job::Job;
use crate::steps::{Follower, compact, stored};

pub(in crate::worlds::interop) fn export(job: &Job) -> Result<Replaced> {
    let (layer, path) = (job.sole_layer()?, job.destination);
    if path.is_dir() {
        return Err(InteropError::io(path)(io::Error::other(
            "it is a folder; name the file to write",
        )));
    }
    if path.exists() && !MAGIC.starts_with(&read_start(path, MAGIC.len() as u64)?) {
        let cause = "it is not a .swb, so it is never replaced; choose another name";
        return Err(InteropError::io(path)(io::Error::other(cause)));
    }
    let (folder, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
    Destination::new(job, folder)
        .write_over(Path::new(name), |folder| write_file(job, layer, &folder.join(name)))
}

fn write_file(job: &Job, layer: &Layer, path: &Path) -> Result<()> {
    let mut file = Writer::create(path, kept::current(&job.snapshot, layer)?)?;
    let mut follower = Follower::default();
    for entry in layer.iter() {
        let entry = entry?;
        let chunk = entry.read()?;
        file.add_with(Some(layer.name()), entry.position(), |body| {
            let foreign = |cause| format!("it is not a step chunk of this release ({cause})");
            let (bytes, origin) = stored::parts(&chunk, chunk.stamp()).map_err(foreign)?;
            follower.follow_origin(layer, origin);
            if !follower.trusts(entry.position(), origin) {
                return Err("it may be older than its voxel world's edits; start that world, \
                            bake, and export while it runs"
                    .into());
            }
            compact::to_planar(bytes, body).map_err(foreign)?.ok_or(TOO_MANY_STRATA.into())
        })?;
        job.progress.advance(1)?;
    }
    file.finish()
}
