//! Writes a mirror out again as the folder that it was.

mod chunks;
mod chunks_alone;
mod identity;
mod kept;
mod parts;
mod plan;
mod servers;
mod undo;

use std::path::Path;

pub(in crate::worlds::interop) use self::chunks_alone::heed_mirror;
use self::kept::Kept;
use self::parts::Parts;
use self::plan::Plan;
pub use self::undo::{UndoReport, undo_export};
use super::past::Past;
use super::served::{self, Standing};
use super::store::manifest::Manifest;
use crate::interop::destination::Replaced;
use crate::interop::error::{InteropError, Result};
use crate::interop::export::{ExportOptions, ExportReport};
use crate::interop::format::Format;
use crate::interop::job::Job;
use crate::interop::notice::Notice;
use crate::{Database, Selection};

/// Writes the whole mirror to `destination`, ready for a server: each chunk in the folder and the
/// kind of file that it came from, and every other file as it was, with its permissions. With a
/// [`layer`](ExportOptions::layer), other layers are left out.
///
/// With [`overwrite`](ExportOptions::overwrite) the folder becomes that state, and keeps its owner.
/// Only what the checkpoint excluded, could not read or has lost stays as it is. All else is
/// [set aside](ExportReport::set_aside), and [`undo_export`] brings it back. On Unix, a folder that
/// the snapshots reached by a link goes back where it lies.
///
/// Chunks and files that are damaged in the database are among the report's
/// [problems](ExportReport::problems), and do not stop the rest.
///
/// # Errors
/// [`InteropError::NoMirror`]; [`InteropError::Unconfirmed`] for another world or the wrong folder;
/// [`InteropError::Unsupported`] for a stored name that would not stay inside the destination; and
/// those of [`export`](crate::interop::export). The destination is then as it was.
pub fn export(
    db: &Database,
    destination: impl AsRef<Path>,
    options: ExportOptions,
) -> Result<ExportReport, InteropError> {
    let name = options.checkpoint.clone();
    let mut job = options.into_job(db, destination.as_ref(), Format::Anvil)?;
    if Manifest::load(&job.snapshot)?.is_none() {
        return Err(InteropError::NoMirror { path: db.path().into() });
    }
    let past = Past::of(db, job.snapshot.clone(), name.as_deref())?;
    job.layers.retain(|layer| past.manifest.layers.contains_key(layer.name()));
    // An old checkpoint may be all that is sound in the database.
    let now = Manifest::load(&db.snapshot()).ok().flatten().unwrap_or_default();
    identity::check(&job, &past.manifest, &now, db.path())?;

    let kept =
        if job.overwrite { Kept::find(&job, &past, &now, db.path())? } else { Kept::default() };
    let plan = Plan::new(&job, &past, &kept)?;
    let mut report = ExportReport::of(&job, plan.files(), || carry_out(&job, &plan, &kept))?;
    report.checkpoint = name.or_else(|| checkpoint_that_is(&past));
    Ok(report)
}

fn carry_out(job: &Job, plan: &Plan, kept: &Kept) -> Result<Replaced> {
    let mut replaced = Replaced { warnings: kept.warnings.clone(), ..Replaced::default() };
    if job.overwrite && matches!(served::standing(job.destination), Ok(Standing::Served(_))) {
        let message = "this world then runs on a map.sqlite; `serve --yes` moves it in again";
        replaced.warnings.push(Notice::new(job.destination, message));
    }
    let (parts, mut kept) = (Parts::new(job, &kept.links), kept.paths.clone());
    let outgoing = parts.outgoing(&kept)?;
    let locks = servers::keep_out(job.destination, &outgoing, job.server)?;
    replaced.files = outgoing.len() as u64;
    replaced.losses = plan.losses(&outgoing)?;
    if job.dry_run {
        return Ok(replaced);
    }
    let (stagings, missed) = parts.stage(plan)?;
    replaced.warnings.extend(missed.warnings);
    replaced.problems = missed.problems;
    if job.overwrite {
        kept.extend(missed.files);
        // Only a lock keeps a server from starting while the files are written.
        servers::refuse_open_files(job.destination, &outgoing, job.server)?;
    }
    let _locks = servers::while_moving(locks);
    parts.publish(stagings, &kept, &mut replaced).map(|()| replaced)
}

/// The last snapshot's, unless the database has been changed since.
fn checkpoint_that_is(now: &Past) -> Option<String> {
    let (name, taken) = now.taken.as_ref()?;
    let mut changes = taken.diff(&now.snapshot, &Selection::everything()).ok()?;
    changes.next().is_none().then(|| name.clone())
}
