//! Brings the files that are not chunks up to date.

use std::io::{self, Read};
use std::path::Path;

use super::Run;
use super::layers::Leftovers;
use super::report::Findings;
use crate::engine::hash::Xxh3Default;
use crate::interop::error::{InteropError, Result};
use crate::interop::files::{open_regular, read_start};
use crate::interop::luanti::link::{self, Link};
use crate::interop::luanti::world::{MAX_SETTINGS_LEN, SETTINGS_FILE};
use crate::interop::mirror::path::InnerPath;
use crate::interop::mirror::source::listing::{Listing, Node, mode_of};
use crate::interop::mirror::source::sighting::{Sighting, Steadiness, read_steadily, since_epoch};
use crate::interop::mirror::source::sqlite::{self, with_journals};
use crate::interop::mirror::source::vital::{WORLD_HEADS, is_blank};
use crate::interop::mirror::store::content::{Content, FileValues, unless_lost};
use crate::interop::mirror::store::manifest::{FileRecord, Gap, Item};
use crate::interop::mirror::store::pool::Pool;
use crate::interop::mirror::store::unused::free_unused;
use crate::interop::notice::Notice;
use crate::{Database, ErrorKind};

const ATTEMPTS: u32 = 3;

pub(super) fn update(run: &mut Run, listing: &Listing, leftovers: &Leftovers) -> Result<()> {
    let pool = &mut Pool::new(run.db.values());
    for (inner, node) in &listing.nodes {
        match node {
            Node::Folder => _ = run.next.items.insert(inner.clone(), Item::Folder),
            Node::Link(to) => _ = run.next.items.insert(inner.clone(), Item::Link(to.clone())),
            Node::File(path) if sqlite::is_side_file(path) => {}
            Node::File(path) => update_file(run, pool, inner, path)?,
        }
    }
    for (inner, path) in &leftovers.damaged_files {
        update_file(run, pool, inner, path)?;
    }
    for (inner, item) in &run.last.items {
        let is_kept = || {
            listing.hides(inner) || leftovers.kept_folders.iter().any(|kept| inner.is_within(kept))
        };
        match (item, run.next.items.get(inner)) {
            (_, None) if is_kept() => _ = run.next.items.insert(inner.clone(), item.clone()),
            (Item::File(_), None | Some(Item::Folder | Item::Link(_))) => {
                FileValues::of(inner).remove(&mut run.tx)?;
                run.report.file_tally.removed += 1;
                if WORLD_HEADS.contains(&inner.name()) && is_left_headless(run, inner) {
                    let message = "it is gone, so the game cannot load its world as it was; \
                                   earlier checkpoints have it";
                    let path = listing.root.join(inner.to_string());
                    run.report.warnings.push(Notice::new(&path, message));
                }
            }
            _ => {}
        }
    }
    run.report.pieces_healed = pool.healed;
    Ok(())
}

/// What is left to do for the pieces once the checkpoint is made. Damage does not undo that.
pub(super) fn tidy(db: &Database, report: &mut Findings) -> Result<()> {
    // Until sealing, the latest checkpoints would go on reading the damaged records.
    let sealed = if report.pieces_healed > 0 { db.seal().map_err(Into::into) } else { Ok(()) };
    for done in [sealed, free_unused(db)] {
        match done {
            Err(InteropError::Database(error)) if error.kind() == ErrorKind::Damaged => {
                report.warnings.push(Notice::new(db.path(), error));
            }
            done => done?,
        }
    }
    Ok(())
}

/// Whether the world of the vanished file `head` is still there.
fn is_left_headless(run: &Run, head: &InnerPath) -> bool {
    let world = head.parent();
    !run.may_lose(head)
        && !run.next.excluded.covers(head)
        && run.next.layers.values().any(|layer| layer.path().parent() == world)
}

fn update_file(run: &mut Run, pool: &mut Pool, inner: &InnerPath, path: &Path) -> Result<()> {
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
        match store(run, pool, inner, path, last) {
            Ok((record, is_changed)) => {
                let tally = &mut run.report.file_tally;
                *if last.is_some() { &mut tally.changed } else { &mut tally.added } +=
                    u64::from(is_changed);
                Some(record)
            }
            Err(error @ InteropError::Database(_)) => return Err(error),
            Err(error) => {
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

/// Fails if a vital file that has gone blank would replace a better one unasked.
fn check_blank(
    run: &mut Run,
    inner: &InnerPath,
    path: &Path,
    last: Option<&FileRecord>,
) -> Result<()> {
    if last.is_some_and(|last| last.len > 0) && !run.may_lose(inner) {
        let cause = "it is empty, and its last version is kept; put that back, or confirm it \
                     (snapshot --yes)";
        return Err(InteropError::Unconfirmed { path: path.into(), cause: cause.into() });
    }
    run.report.warnings.push(Notice::new(path, "it is empty, so the game cannot load it"));
    Ok(())
}

/// Gives the file's record, and whether the database had other bytes for it. After an error the
/// path has what it had.
fn store(
    run: &mut Run,
    pool: &mut Pool,
    inner: &InnerPath,
    path: &Path,
    last: Option<&FileRecord>,
) -> Result<(FileRecord, bool)> {
    let healed_before = pool.healed;
    let (Reading { content, hash }, steadiness) = match sqlite::is_database(path) {
        true => read_database(run, pool, path)?,
        false if inner.name().contains(SETTINGS_FILE) => read_settings(run, pool, path)?,
        false => read_plain(run, pool, path)?,
    };
    let (stored, values, len) = (FileValues::of(inner), run.db.values(), content.len());
    let is_same = || match (stored.tree(&values)?, &content) {
        (Some(old), Content::Pieces(new)) => Ok(old == *new),
        _ if last.is_none_or(|last| last.len != len) => Ok(false),
        _ => stored.digest(&values, len).map(|old| old == hash),
    };
    let is_changed = pool.healed > healed_before || unless_lost(is_same())? != Some(true);
    if is_changed && is_blank(inner, path) {
        check_blank(run, inner, path, last)?;
    }
    let metadata = path.metadata().map_err(InteropError::io(path))?;
    let modified = metadata.modified().map(since_epoch).unwrap_or_default().as_millis() as u64;
    let record = FileRecord { len, modified, mode: mode_of(path), sighting: steadiness.sighting() };
    stored.store(&mut run.tx, &content).map(|()| (record, is_changed))
}

struct Reading {
    content: Content,
    hash: u128,
}

fn read(run: &mut Run, pool: &mut Pool, source: impl Read, path: &Path) -> Result<Reading> {
    let mut source = Hashing::new(source);
    let content = Content::read((pool, &mut run.tx), &mut source, path, &run.progress)?;
    Ok(Reading { content, hash: source.hasher.digest128() })
}

fn read_plain(run: &mut Run, pool: &mut Pool, path: &Path) -> Result<(Reading, Steadiness)> {
    let (reading, steadiness) = read_steadily(&with_journals(path), ATTEMPTS, || {
        let (file, len) = open_regular(path)?;
        read(run, pool, file.take(len), path)
    })?;
    if steadiness == Steadiness::Changing {
        // A log only grows, so what was read of it is what it was at one moment.
        let mut again = Hashing::new(open_regular(path)?.0.take(reading.content.len()));
        io::copy(&mut again, &mut io::sink()).map_err(InteropError::io(path))?;
        if again.hasher.digest128() != reading.hash {
            let cause = "it changed each time that it was read, so what is stored may be a mixture";
            run.report.add_problems([InteropError::io(path)(io::Error::other(cause))]);
        }
    }
    Ok((reading, steadiness))
}

/// A copy of a world must never lead its server to the live map, nor have that one's password.
fn read_settings(run: &mut Run, pool: &mut Pool, path: &Path) -> Result<(Reading, Steadiness)> {
    let (text, steadiness) =
        read_steadily(&with_journals(path), ATTEMPTS, || read_start(path, MAX_SETTINGS_LEN))?;
    match Link::find(&text).filter(|_| (text.len() as u64) < MAX_SETTINGS_LEN) {
        Some(_) => Ok((read(run, pool, &*link::unlinked(&text), path)?, steadiness)),
        None => read_plain(run, pool, path),
    }
}

fn read_database(run: &mut Run, pool: &mut Pool, path: &Path) -> Result<(Reading, Steadiness)> {
    let watched = with_journals(path);
    let (at_rest, steadiness) = read_steadily(&watched, 1, || {
        sqlite::is_at_rest(path).then(|| read(run, pool, open_regular(path)?.0, path)).transpose()
    })?;
    if let Some(reading) = at_rest.filter(|_| steadiness != Steadiness::Changing) {
        return Ok((reading, steadiness));
    }
    let in_place = || sqlite::read_in_place(path, |source| read(run, pool, source, path));
    if let (Some(reading), steadiness) = read_steadily(&watched, 1, in_place)? {
        return Ok((reading, steadiness));
    }
    let duplicate = || sqlite::duplicate(path, run.db.path(), &run.progress);
    let (copy, steadiness) = read_steadily(&watched, 1, duplicate)?;
    Ok((read(run, pool, &copy.file, path)?, steadiness))
}

/// Hashes what is read through it.
struct Hashing<R> {
    source: R,
    hasher: Xxh3Default,
}

impl<R> Hashing<R> {
    fn new(source: R) -> Self {
        Self { source, hasher: Xxh3Default::new() }
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.source.read(bytes).inspect(|&len| self.hasher.update(&bytes[..len]))
    }
}
