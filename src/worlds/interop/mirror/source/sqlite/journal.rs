//! Tells from a writer's rollback journals which parts of a database its commits have changed.
//!
//! A journal has the old content of the pages that its transaction changes. By default SQLite
//! deletes it to commit, and on Unix whoever has it open can still read it then.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::interop::luanti::connect::side_file;
use crate::interop::mirror::source::sighting::{changed, since_epoch};

const MAGIC: [u8; 8] = [0xD9, 0xD5, 0x05, 0xF9, 0x20, 0xA1, 0x63, 0xD7];
/// Where the first page has the number that each commit raises by one.
const COUNTER_AT: usize = 24;
/// Journals are read under the lock. Past these limits, all of the database counts as changed.
const MAX_LEN: u64 = 64 << 20;
const MAX_HELD: usize = 32;
const MAX_PAGES: usize = 1 << 18;

/// A database file between two transactions.
#[derive(Clone, Copy)]
pub(super) struct Commit {
    counter: u32,
    pub len: u64,
    modified: Duration,
}

impl Commit {
    pub fn of(header: &[u8], metadata: &Metadata) -> Self {
        let modified = metadata.modified().map(since_epoch).unwrap_or_default();
        Self { counter: u32_at(header, COUNTER_AT).unwrap_or(0), len: metadata.len(), modified }
    }
}

/// Keeps each journal of a database open until it has been read.
pub(super) struct Journals {
    path: PathBuf,
    held: Vec<File>,
}

impl Journals {
    pub fn of(database: &Path) -> Self {
        Self { path: side_file(database, "-journal"), held: Vec::new() }
    }

    /// Gets hold of the journal that is there now. One that is missed only costs time. On Windows
    /// an open file would keep the writer from making its next journal.
    pub fn look(&mut self) {
        let is_held = self.held.last().is_some_and(|last| !is_deleted(last));
        if cfg!(unix) && !is_held && self.held.len() < MAX_HELD && self.path.is_file() {
            self.held.extend(File::open(&self.path));
        }
    }

    /// All that may differ between two commits, or `None` unless the journals vouch for every
    /// commit in between. No writer may be at work.
    pub fn changes(&mut self, last: Commit, now: Commit) -> Option<Vec<Range<u64>>> {
        let finished: Vec<_> = self.held.extract_if(.., |file| is_deleted(file)).collect();
        if now.counter == last.counter {
            return (now.len == last.len).then(Vec::new);
        }
        let (mut ranges, mut counters) = (Vec::new(), BTreeSet::new());
        let (mut shortest, mut last_deleted, mut room) = (last.len, Duration::ZERO, MAX_LEN);
        for mut file in finished {
            let (metadata, mut bytes) = (file.metadata().ok()?, Vec::new());
            room = room.checked_sub(metadata.len())?;
            file.read_to_end(&mut bytes).ok()?;
            // One that was rolled back early is not even a journal yet.
            let Some(journal) = Journal::parse(&bytes) else { continue };
            let range = |page: &u64| (page - 1) * journal.page_len..page * journal.page_len;
            ranges.extend(journal.pages.iter().map(range));
            counters.extend(journal.counter);
            shortest = shortest.min(journal.database_len);
            last_deleted = last_deleted.max(changed(&metadata));
        }
        ranges.push(shortest..now.len);
        let mut commits = 0..now.counter.wrapping_sub(last.counter);
        let has_all = commits.all(|step| counters.contains(&last.counter.wrapping_add(step)));
        // A transaction that was rolled back has the same counter as the next, which we may have
        // missed. That one then wrote to the database after the last journal went.
        (has_all && now.modified <= last_deleted).then_some(ranges)
    }
}

fn is_deleted(file: &File) -> bool {
    #[cfg(unix)]
    return file.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::nlink(&it) == 0);
    #[cfg(not(unix))]
    return file.metadata().is_err();
}

/// What one transaction's journal says.
struct Journal {
    page_len: u64,
    /// The database's length and counter before the transaction.
    database_len: u64,
    counter: Option<u32>,
    /// The pages within that length that it may have written, numbered from 1.
    pages: BTreeSet<u64>,
}

impl Journal {
    /// A journal is a row of segments, each a sector of header and then records: a page's number,
    /// its content and a checksum.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let size_at = |at| u32_at(bytes, at).filter(|size| (32..=65_536).contains(size));
        let (page_count, sector_len) = (u32_at(bytes, 16)?, size_at(20)? as usize);
        let page_len = size_at(24).filter(|_| bytes.starts_with(&MAGIC))? as usize;
        let (mut pages, mut counter, mut at) = (BTreeSet::new(), None, 0);
        while let Some(segment) = bytes.get(at..).filter(|rest| rest.starts_with(&MAGIC)) {
            // A writer that does not sync gives the highest count, for all that follow.
            let count = u32_at(segment, 8)? as usize;
            let records = segment.get(sector_len..)?.chunks_exact(page_len + 8).take(count);
            at = (at + sector_len + records.len() * (page_len + 8)).next_multiple_of(sector_len);
            for record in records {
                let (number, page) = (u32_at(record, 0)?, &record[4..][..page_len]);
                counter = counter.or(u32_at(page, COUNTER_AT).filter(|_| number == 1));
                let written = free_pages_in(page, page_count).chain([number]);
                pages.extend(written.filter(|it| (1..=page_count).contains(it)).map(u64::from));
                if pages.len() > MAX_PAGES {
                    return None;
                }
            }
        }
        let page_len = page_len as u64;
        Some(Self { page_len, database_len: u64::from(page_count) * page_len, counter, pages })
    }
}

/// SQLite reuses a free page without a record of it, but has one of the page that listed it: a
/// link to the next such page, a count, and the numbers. Another page that looks so does no harm.
fn free_pages_in(page: &[u8], page_count: u32) -> impl Iterator<Item = u32> {
    let numbers = page.as_chunks::<4>().0;
    let [next, count] = [0, 1].map(|index| u32::from_be_bytes(numbers[index]));
    let listed = numbers[2..].get(..count as usize).filter(|_| next <= page_count);
    listed.into_iter().flatten().map(|number| u32::from_be_bytes(*number))
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// Parses `bytes` as what follows a journal's magic number.
#[cfg(fuzzing)]
pub(super) fn fuzz_journal(bytes: &[u8]) {
    drop(Journal::parse(&[&MAGIC, bytes].concat()));
}

#[cfg(all(test, unix))]
mod tests {
    use rusqlite::Connection;

    use super::*;

    struct Server {
        folder: tempfile::TempDir,
        connection: Connection,
    }

    impl Server {
        fn new(settings: &str) -> Self {
            let folder = tempfile::tempdir().unwrap();
            let connection = Connection::open(folder.path().join("db")).unwrap();
            let start = format!("{settings}; CREATE TABLE entries (key PRIMARY KEY, value)");
            connection.execute_batch(&start).unwrap();
            Self { folder, connection }
        }

        fn state(&self) -> (Vec<u8>, Commit) {
            let path = self.folder.path().join("db");
            let bytes = std::fs::read(&path).unwrap();
            let commit = Commit::of(&bytes, &path.metadata().unwrap());
            (bytes, commit)
        }

        /// Leaves the transaction open.
        fn change(&self, random: &mut fastrand::Rng) {
            self.connection.execute_batch("BEGIN").unwrap();
            for _ in 0..random.u32(1..20) {
                let (key, len) = (random.u32(..60), random.u32(..3).pow(4) * random.u32(..2000));
                let row = (key, vec![random.u8(..); len as usize]);
                self.connection.execute("REPLACE INTO entries VALUES (?1, ?2)", row).unwrap();
            }
        }
    }

    #[test]
    fn the_journals_name_every_byte_that_commits_change() {
        for settings in [
            "PRAGMA synchronous = 0",
            "PRAGMA synchronous = 1; PRAGMA cache_size = 2; PRAGMA page_size = 1024",
            "PRAGMA synchronous = 0; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA cache_size = 2",
        ] {
            let (server, mut random) = (Server::new(settings), fastrand::Rng::with_seed(1));
            let mut journals = Journals::of(&server.folder.path().join("db"));
            for _ in 0..30 {
                let (mut copy, last) = server.state();
                for _ in 0..random.u32(1..4) {
                    server.change(&mut random);
                    journals.look();
                    server.connection.execute_batch("COMMIT").unwrap();
                }
                let (bytes, now) = server.state();
                copy.resize(bytes.len(), 0);
                for range in journals.changes(last, now).expect(settings) {
                    let range = range.start as usize..range.end as usize;
                    copy[range.clone()].copy_from_slice(&bytes[range]);
                }
                assert!(copy == bytes, "{settings}");
            }
        }
    }

    #[test]
    fn nothing_is_vouched_for_after_a_commit_whose_journal_was_not_seen() {
        for (mode, endings) in [
            ("DELETE", [("COMMIT", false), ("COMMIT", true)]),
            ("DELETE", [("ROLLBACK", true), ("COMMIT", false)]),
            ("TRUNCATE", [("COMMIT", true); 2]),
            ("PERSIST", [("COMMIT", true); 2]),
        ] {
            let server =
                Server::new(&format!("PRAGMA synchronous = 0; PRAGMA journal_mode = {mode}"));
            let mut journals = Journals::of(&server.folder.path().join("db"));
            let last = server.state().1;
            for (ending, is_seen) in endings {
                server.change(&mut fastrand::Rng::with_seed(1));
                if is_seen {
                    journals.look();
                }
                server.connection.execute_batch(ending).unwrap();
                std::thread::sleep(Duration::from_millis(25));
            }
            assert!(journals.changes(last, server.state().1).is_none(), "{mode} {endings:?}");
        }
    }
}
