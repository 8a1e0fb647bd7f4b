//! Brings the files that are not chunks up to date.

use std::io;
use std::path::Path;

use super::Run;
use super::layers::Leftovers;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{open_regular, read_start};
use crate::interop::luanti::connect::{SIDE_FILES, copy_consistently};
use crate::interop::luanti::world::SIGNATURE;
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::source::listing::{Listing, Node, mode_of};
use crate::interop::mirror::source::sighting::{Sighting, Steadiness, read_steadily, since_epoch};
use crate::interop::mirror::source::survey::with_journals;
use crate::interop::mirror::store::blob::{Blob, Stored};
use crate::interop::mirror::store::manifest::{FileRecord, Gap, Item};

const ATTEMPTS: u32 = 3;

pub(super) fn update(run: &mut Run, listing: &Listing, leftovers: &Leftovers) -> Result<()> {
    for (inner, node) in &listing.nodes {
        match node {
            Node::Folder => _ = run.next.items.insert(inner.clone(), Item::Folder),
            Node::Link(to) => _ = run.next.items.insert(inner.clone(), Item::Link(to.clone())),
            Node::File(path) if is_part_of_database(path) => {}
            Node::File(path) => update_file(run, inner, path)?,
        }
    }
    for (inner, path) in &leftovers.damaged_files {
        update_file(run, inner, path)?;
    }
    for (inner, item) in &run.last.items {
        let is_kept = || {
            listing.hides(inner) || leftovers.kept_folders.iter().any(|kept| inner.is_within(kept))
        };
        match (item, run.next.items.get(inner)) {
            (_, None) if is_kept() => _ = run.next.items.insert(inner.clone(), item.clone()),
            (Item::File(_), None | Some(Item::Folder | Item::Link(_))) => {
                Blob::of_file(inner).remove(&mut run.tx)?;
                run.report.file_tally.removed += 1;
            }
            _ => {}
        }
    }
    Ok(())
}

/// What a journal holds goes into the copy of its database.
fn is_part_of_database(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or("");
    let database = SIDE_FILES.iter().find_map(|end| name.strip_suffix(end));
    database.is_some_and(|database| is_database(&path.with_file_name(database)))
}

fn is_database(path: &Path) -> bool {
    read_start(path, SIGNATURE.len() as u64).is_ok_and(|start| start == SIGNATURE)
}

fn update_file(run: &mut Run, inner: &InnerPath, path: &Path) -> Result<()> {
    let last = match run.last.items.get(inner) {
        Some(Item::File(last)) => Some(last),
        _ => None,
    };
    let sighting = last.and_then(|last| last.sighting);
    let record = if sighting.is_some_and(|seen| seen == Sighting::of(&with_journals(path))) {
        last.cloned()
    } else {
        run.progress.advance(1)?;
        run.report.files_read += 1;
        let blob = Blob::of_file(inner);
        match store(run, &blob, path) {
            Ok((record, is_changed)) => {
                let tally = &mut run.report.file_tally;
                *if last.is_some() { &mut tally.changed } else { &mut tally.added } +=
                    u64::from(is_changed);
                Some(record)
            }
            Err(error @ InteropError::Database(_)) => return Err(error),
            Err(error) => {
                blob.restore(&mut run.tx, &run.before.values())?;
                // A server makes and deletes temporary files all the time.
                if last.is_some() || path.exists() {
                    run.report.add_problems([error]);
                    run.next.gaps.insert(inner.clone(), Gap::Unreadable);
                }
                last.map(|last| FileRecord { sighting: None, ..last.clone() })
            }
        }
    };
    run.next.items.extend(record.map(|record| (inner.clone(), Item::File(record))));
    Ok(())
}

/// Gives the file's record, and whether the database had other bytes for it.
fn store(run: &mut Run, blob: &Blob, path: &Path) -> Result<(FileRecord, bool)> {
    let (watched, is_database) = (with_journals(path), is_database(path));
    let mut is_changed = false;
    let mut copy = |from: &Path| {
        let Stored { len, is_changed: changed } =
            blob.store(&mut run.tx, open_regular(from)?.0, from)?;
        is_changed |= changed;
        Ok::<_, InteropError>(len)
    };
    // At rest a database is whole in its own file, and is taken byte for byte like any other.
    let has_journal = || watched[1..].iter().any(|it| it.metadata().is_ok_and(|it| it.len() > 0));
    let attempts = if is_database { 1 } else { ATTEMPTS };
    let (mut len, mut steadiness) = read_steadily(&watched, attempts, || {
        if is_database && has_journal() { Ok(None) } else { copy(path).map(Some) }
    })?;
    if is_database && (len.is_none() || steadiness == Steadiness::Changing) {
        let folder = tempfile::tempdir().map_err(InteropError::io(&std::env::temp_dir()))?;
        let whole = folder.path().join("copy.sqlite");
        ((), steadiness) = read_steadily(&watched, 1, || copy_consistently(path, &whole))?;
        len = Some(copy(&whole)?);
    } else if steadiness == Steadiness::Changing {
        let cause = "it changed each time that it was read, so what is stored may be a mixture";
        run.report.add_problems([InteropError::io(path)(io::Error::other(cause))]);
    }
    let metadata = path.metadata().map_err(InteropError::io(path))?;
    let mode = mode_of(path);
    let modified = metadata.modified().map(since_epoch).unwrap_or_default().as_millis() as u64;
    let (len, sighting) = (len.unwrap_or(0), steadiness.sighting());
    Ok((FileRecord { len, modified, mode, sighting }, is_changed))
}
