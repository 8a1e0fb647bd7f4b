//! Tells whether files have changed, without reading them.
//!
//! A file system's clock ticks, and a second write within one tick leaves the times as they were.
//! So a sighting only counts if the files were read after the tick of their last change was over.
//!
//! On Windows a file keeps its old time for as long as its writer has it open, so there the start
//! of the file counts too: that is where a region has its chunks' times, and SQLite its counter.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::engine::hash::Xxh64;
use crate::interop::error::Result;
use crate::interop::files::read_start;

const FINE_TICK: Duration = Duration::from_millis(20);
/// FAT's, and enough for file systems that keep whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// An Anvil region's header: a table of locations, and then one of times in seconds.
const START_LEN: usize = 8192;

/// A hash of the names, sizes and times of some files, any of which may be absent.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::worlds::interop::mirror) struct Sighting([u8; 8]);

impl Sighting {
    pub fn of(paths: &[PathBuf]) -> Self {
        look(paths).0
    }
}

/// What became of files while they were read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::worlds::interop::mirror) enum Steadiness {
    /// They did not change. With a sighting, any later change will show.
    Steady(Option<Sighting>),
    /// They changed during every attempt.
    Changing,
}

impl Steadiness {
    pub fn sighting(self) -> Option<Sighting> {
        if let Self::Steady(sighting) = self { sighting } else { None }
    }
}

/// Calls `read` until the files do not change meanwhile, at most `attempts` times.
pub(in crate::worlds::interop::mirror) fn read_steadily<T>(
    paths: &[PathBuf],
    mut attempts: u32,
    mut read: impl FnMut() -> Result<T>,
) -> Result<(T, Steadiness)> {
    loop {
        let (before, tick_ends) = look(paths);
        let wait = tick_ends.saturating_sub(since_epoch(SystemTime::now()));
        let is_settled = wait <= FINE_TICK;
        if is_settled {
            std::thread::sleep(wait);
        }
        let outcome = read()?;
        attempts -= 1;
        if Sighting::of(paths) == before {
            return Ok((outcome, Steadiness::Steady(is_settled.then_some(before))));
        } else if attempts == 0 {
            return Ok((outcome, Steadiness::Changing));
        }
    }
}

/// The sighting, and when the tick of the latest change is over.
fn look(paths: &[PathBuf]) -> (Sighting, Duration) {
    let (mut hasher, mut tick_ends) = (Xxh64::new(0), Duration::ZERO);
    for path in paths {
        // A file that cannot be looked at cannot be read either, and reading reports it.
        let Ok(metadata) = path.metadata() else { continue };
        let times = [metadata.modified().map(since_epoch).unwrap_or_default(), changed(&metadata)];
        hasher.update(path.file_name().unwrap_or_default().as_encoded_bytes());
        hasher.update(&metadata.len().to_le_bytes());
        times.iter().for_each(|time| hasher.update(&time.as_nanos().to_le_bytes()));
        let is_coarse = times.iter().all(|time| time.subsec_nanos() == 0);
        let tick = if is_coarse { COARSE_TICK } else { FINE_TICK };
        tick_ends = tick_ends.max(times[0].max(times[1]).saturating_add(tick));
        if cfg!(windows) {
            tick_ends = tick_ends.max(look_inside(path, &mut hasher));
        }
    }
    (Sighting(hasher.digest().to_le_bytes()), tick_ends)
}

/// Hashes the start of a file, and says until when it may change without that showing.
fn look_inside(path: &Path, hasher: &mut Xxh64) -> Duration {
    let start = read_start(path, START_LEN as u64).unwrap_or_default();
    hasher.update(&start);
    let name = path.as_os_str().as_encoded_bytes().to_ascii_lowercase();
    if name.ends_with(b"-wal") && !start.is_empty() {
        // It is written over in place, anywhere.
        return Duration::MAX;
    }
    let is_anvil = name.ends_with(b".mca") || name.ends_with(b".mcr");
    let times = start.get(START_LEN / 2..).filter(|_| is_anvil).unwrap_or_default();
    let times = times.as_chunks().0.iter().map(|time| u64::from(u32::from_be_bytes(*time)));
    // Tools leave times that lie far ahead.
    let now = since_epoch(SystemTime::now()).as_secs();
    times.filter(|&time| time <= now).max().map_or(Duration::ZERO, |it| Duration::from_secs(it + 1))
}

/// Unlike the time of modification, no program can set this back.
#[cfg(unix)]
pub(super) fn changed(metadata: &Metadata) -> Duration {
    use std::os::unix::fs::MetadataExt;
    Duration::from_secs(metadata.ctime().try_into().unwrap_or(0))
        .saturating_add(Duration::from_nanos(metadata.ctime_nsec().try_into().unwrap_or(0)))
}

/// The nearest that the standard library offers: a file that was replaced has another.
#[cfg(not(unix))]
pub(super) fn changed(metadata: &Metadata) -> Duration {
    metadata.created().map(since_epoch).unwrap_or_default()
}

pub(in crate::worlds::interop::mirror) fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_while_growing(writes: usize) -> (usize, Steadiness) {
        let folder = tempfile::tempdir().unwrap();
        let (paths, mut reads) = ([folder.path().join("file")], 0);
        std::fs::write(&paths[0], "").unwrap();
        let read = || {
            reads += 1;
            if reads <= writes {
                std::fs::write(&paths[0], vec![0; reads]).unwrap();
            }
            Ok(reads)
        };
        read_steadily(&paths, 3, read).unwrap()
    }

    #[test]
    fn a_save_shows_in_a_regions_header_unless_it_is_within_the_same_second() {
        let folder = tempfile::tempdir().unwrap();
        let look_at = |name: &str, seconds: u64| {
            let (path, mut bytes) = (folder.path().join(name), vec![0; 3 * 4096]);
            bytes[START_LEN - 4..START_LEN].copy_from_slice(&(seconds as u32).to_be_bytes());
            std::fs::write(&path, bytes).unwrap();
            let mut hasher = Xxh64::new(0);
            (look_inside(&path, &mut hasher), hasher.digest())
        };
        assert_ne!(look_at("r.0.0.mca", 1000).1, look_at("r.0.0.mca", 1001).1);
        assert_eq!(look_at("r.0.0.mca", 1000).0, Duration::from_secs(1001));
        assert_eq!(look_at("map.sqlite-wal", 1000).0, Duration::MAX);
    }

    #[test]
    fn a_file_that_changes_while_it_is_read_is_read_again_or_reported() {
        assert!(matches!(read_while_growing(0), (1, Steadiness::Steady(_))));
        assert!(matches!(read_while_growing(2), (3, Steadiness::Steady(_))));
        assert!(matches!(read_while_growing(3), (3, Steadiness::Changing)));
    }
}
